"""All that a design says about how to train one scorer."""

import os
from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from study.data.pool import Pool, Prompt
from study.features.encoders import short_version
from study.features.hardware import Hardware, resolve
from study.hashing import digest
from study.metrics.scale import Scale
from study.scorers.contract import Description, Scorer
from study.scorers.source_digest import scorer_digest
from study.spec import Spec


class Tuning(Spec):
    method: Literal["grid", "tpe"] | None = None
    criterion: Literal["mse", "qwk"] | None = None
    folds: int = Field(3, ge=2, le=100)
    trials: int = Field(20, ge=1, le=10_000)
    startup_trials: int = Field(5, ge=0)
    pruning: Literal["median", "none"] = "median"
    seed: int = Field(12, ge=0, lt=2**32)

    def with_defaults(self, default_method: str) -> "Tuning":
        method = self.method or default_method
        criterion = self.criterion or ("mse" if method == "grid" else "qwk")
        return self.model_copy(update={"method": method, "criterion": criterion})


@dataclass(frozen=True)
class Recipe:
    kind: type[Scorer]
    settings: Spec
    search: dict[str, list[Any]]  # Keys in alphabetical order. Empty when there is no tuning.
    tuning: Tuning | None
    rescale: bool = False

    @property
    def description(self) -> Description:
        return self.kind.describe(self.settings)

    @property
    def holds_out(self) -> bool:
        """Whether a validation share is set aside from the training sample."""
        return self.kind.stops_early or (self.tuning is not None and self.tuning.method == "tpe")

    @property
    def is_random(self) -> bool:
        """Whether the seed moves its predictions, if only by choosing the validation share."""
        return self.kind.is_random(self.settings) or self.holds_out

    @property
    def needs_training(self) -> bool:
        return self.kind.needs_training(self.settings) or bool(self.search) or self.rescale

    @property
    def runs(self) -> int:
        return self.kind.runs(self.settings)

    def on_unit_scale(self, scales: Iterable[Scale]) -> bool:
        """Whether it sees scores from 0 to 1, given the scales that it trains and is tested on."""
        when = self.kind.unit_scores
        return when == "always" or (when == "across_scales" and len(set(scales)) > 1)

    def resolved(self) -> dict[str, Any]:
        kind = self.kind
        left_out = set(self.search) | {
            key
            for key in kind.added_settings
            if getattr(self.settings, key) == kind.settings_type.model_fields[key].default
        }
        return {
            "settings": self.settings.model_dump(mode="json", exclude=left_out),
            "search": self.search,
            "tuning": self.tuning.model_dump() if self.tuning else "none",
            "rescale": self.rescale,
        }

    def resources(self) -> dict[str, str]:
        """The scorer's own, and a hash of its code if that is not ours."""
        ours = self.kind.__module__.startswith("study.")
        code = {} if ours else {"code": scorer_digest(self.kind)}
        return self.kind.resources(self.settings) | code

    def identity(self, model: str, resources: dict[str, str]) -> str:
        """What a cell's key must hold of the scorer. Rescaling comes later, and is keyed apart."""
        versions = {name: short_version(version) for name, version in resources.items()}
        resolved = replace(self, rescale=False).resolved()
        for key in self.kind.operating_settings:
            del resolved["settings"][key]
        return digest(model, self.kind.version, resolved, versions)

    def check_texts(self, texts: Iterable[str]) -> None:
        """Refuse one prompt's responses if the scorer cannot read their script."""
        self.kind.check_texts(texts, self.settings)

    def prompt_key(self, prompt: Prompt) -> list[Any]:
        """What a cell's key must hold of a prompt."""
        reads_columns = self.kind.reads_prompt_columns
        text = prompt.text if reads_columns or self.kind.reads_prompts(self.settings) else ""
        key = [prompt.title, text, *map(float, astuple(prompt.scale))]
        labels = [dict(prompt.labels)] if prompt.labels else []
        return [*key, dict(prompt.columns), *labels] if reads_columns else key

    def devices(self, asked: str, n_train: int = 0) -> list[str]:
        """Those of this machine that it can use, given `--device`."""
        wanted = self.kind.uses_device or self.kind.borrows_device(self.settings, n_train)
        return resolve(asked) if wanted else ["cpu"]

    def hardware(self, jobs: int | None, asked: str, n_train: int = 0) -> Hardware:
        """For work in this process alone: its cores, and the first of its devices."""
        import joblib

        return Hardware(joblib.effective_n_jobs(jobs or -1), self.devices(asked, n_train)[0])

    def prepare(self, pool: Pool, hardware: Hardware) -> Scorer:
        return self.kind(pool, self.settings, hardware)

    def settings_with(self, chosen: dict[str, Any]) -> Spec:
        return self.kind.settings_type.model_validate(dict(self.settings) | chosen)

    def located(self, base: Path) -> "Recipe":
        """With the settings that name a file or folder under `base` made absolute."""
        named = {key: getattr(self.settings, key, None) for key in self.kind.path_settings}
        paths = {key: base / name for key, name in named.items() if isinstance(name, str)}
        found = {key: str(path.resolve()) for key, path in paths.items() if os.path.exists(path)}
        return replace(self, settings=self.settings_with(found))

    def fixed_at(self, chosen: dict[str, Any]) -> "Recipe":
        return Recipe(self.kind, self.settings_with(chosen), {}, None, self.rescale)

    @cached_property
    def candidates(self) -> list[Spec]:
        """The settings at each point of the grid, checked once for all cells."""
        return [self.settings_with(point) for point in self.grid()]

    def grid(self) -> list[dict[str, Any]]:
        """In scikit-learn's order, which settles ties. With no search it has one empty point."""
        return [dict(zip(self.search, at, strict=True)) for at in product(*self.search.values())]
