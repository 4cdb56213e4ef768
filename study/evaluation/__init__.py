"""Whether a scorer is fit to use: agreement, fairness and verdicts."""

from study.evaluation.api import evaluate

__all__ = ["evaluate"]
