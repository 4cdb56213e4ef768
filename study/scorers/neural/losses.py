"""Losses on essays by outputs, the holistic score first. An absent gold score is NaN."""

from torch import Tensor

# Sums of squares below this come from rounding: the scores are constant.
NO_VARIANCE = 1e-9


def masked_mse(predicted: Tensor, gold: Tensor) -> Tensor:
    """The mean squared error over the scores that are present."""
    present = ~gold.isnan()
    return ((predicted - gold.nan_to_num()) * present).square().sum() / present.sum()


def correlated_pairs(gold: Tensor, threshold: float) -> Tensor:
    """Which pairs of columns reach this Pearson correlation, over the essays that have both."""
    present, scores = (~gold.isnan()).double(), gold.nan_to_num().double()
    counts, sums = (present.T @ present).clamp(min=1), scores.T @ present
    products = scores.T @ scores - sums * sums.T / counts
    squares = scores.square().T @ present - sums.square() / counts
    varies = (squares > NO_VARIANCE) & (squares.T > NO_VARIANCE)
    return (varies & (products >= threshold * (squares * squares.T).sqrt())).triu(1)


def trait_similarity(predicted: Tensor, gold: Tensor, threshold: float) -> Tensor:
    """The mean cosine distance between the predictions for traits whose gold scores correlate."""
    pairs = correlated_pairs(gold[:, 1:], threshold)
    present = (~gold[:, 1:].isnan()).to(predicted.dtype)
    traits = predicted[:, 1:] * present
    squares = traits.square().T @ present
    cosines = (traits.T @ traits) * (squares * squares.T).clamp(min=1e-12).rsqrt()
    return ((1 - cosines) * pairs).sum() / pairs.sum().clamp(min=1)
