"""Any scikit-learn estimator on raw texts, as a scorer."""

import inspect
import sys
from importlib.metadata import packages_distributions, version
from typing import Any, ClassVar

import numpy as np
from pydantic import create_model
from sklearn.base import clone

from study.hashing import digest
from study.metrics.scale import Floats
from study.scorers.contract import Rows, Sample, Scorer, Validation
from study.spec import Spec


class Plugin(Scorer[Spec, Any]):
    """Its settings are the estimator's parameters, such as `ridge__alpha`."""

    estimator: ClassVar[Any]
    default_tuning = "grid"
    unit_scores = False

    @classmethod
    def resources(cls, settings: Spec) -> dict[str, str]:
        return {"estimator": digest(_described(cls.estimator, packages_distributions()))}

    def fit(self, sample: Sample, settings: Spec, seed: int, validation: Validation | None) -> Any:
        estimator = clone(self.estimator).set_params(**settings.model_dump(exclude_none=True))
        for name, value in estimator.get_params().items():
            if name.rpartition("__")[2] == "random_state" and value is None:
                estimator.set_params(**{name: seed})
        return estimator.fit([self.pool.texts[row] for row in sample.rows], sample.scores)

    def predict(self, fitted: Any, rows: Rows) -> Floats:
        predicted = fitted.predict([self.pool.texts[row] for row in rows])
        return np.asarray(predicted, dtype=float).reshape(len(rows))


def plugin_type(estimator: Any) -> type[Scorer]:
    fields: dict[str, Any] = dict.fromkeys(estimator.get_params(), (Any, None))
    settings_type = create_model("Parameters", __base__=Spec, **fields)
    return type("Plugged", (Plugin,), {"estimator": estimator, "settings_type": settings_type})


def _described(part: Any, distributions: Any) -> Any:
    """Parameters and code, so that editing either one redoes the estimator's cells."""
    if inspect.isclass(part) or inspect.isroutine(part):
        package = (getattr(part, "__module__", None) or "builtins").partition(".")[0]
        versions = [version(name) for name in distributions.get(package, ())]
        if package == "sklearn" or package in sys.stdlib_module_names:
            return [part.__qualname__, versions]
        members = vars(part).values() if inspect.isclass(part) else [part]
        code = [_code(each.__code__) for each in members if inspect.isfunction(each)]
        captured = [repr(cell.cell_contents) for cell in getattr(part, "__closure__", None) or ()]
        bases = [_described(base, distributions) for base in getattr(part, "__bases__", ())]
        return [part.__qualname__, versions, code, captured, bases]
    if hasattr(part, "get_params"):
        return _described([type(part), part.get_params(deep=False)], distributions)
    if isinstance(part, dict):
        return _described(list(part.items()), distributions)
    if isinstance(part, list | tuple):
        return [_described(each, distributions) for each in part]
    if isinstance(part, set | frozenset):
        return sorted(map(repr, part))
    return digest(part) if isinstance(part, np.ndarray) and part.dtype != object else repr(part)


def _code(code: Any) -> Any:
    constants = [_code(each) if inspect.iscode(each) else repr(each) for each in code.co_consts]
    return [code.co_code.hex(), code.co_names, constants]
