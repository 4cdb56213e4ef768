"""The `finetune` scorer: a pretrained encoder, trained on the sample under a new head."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from study.data.pool import Pool, Rows, Sample
from study.features.encoders import encoder_version
from study.features.encoding.scripts import refuse_unknown_script
from study.features.hardware import Hardware, repeatable, require_torch
from study.metrics.scale import Floats
from study.scorers.contract import Description, Scorer, Validation
from study.scorers.finetune.pretrained import load_tokenizer, load_transformer
from study.scorers.finetune.settings import FinetuneSettings
from study.scorers.finetune.windows import in_windows, window_length

if TYPE_CHECKING:
    from study.scorers.finetune.network import EncoderNetwork
    from study.scorers.finetune.training import FineTuner, TokenInputs


@dataclass(frozen=True)
class Setup:
    """What the training sample settles before the first step."""

    prompts: list[str]  # Their names, in the head's order.
    head: str
    head_values: list[Floats]
    lengths: Floats
    window: int


@dataclass(frozen=True)
class FineTuned:
    setup: Setup
    weights: dict[str, NDArray[np.float32]]  # Those that were tuned. The encoder has the rest.
    epoch: int
    precision: str


class Finetune(Scorer[FinetuneSettings, FineTuned]):
    settings_type = FinetuneSettings
    preparation_keys = ("encoder",)
    stops_early = True
    uses_device = True
    default_tuning = "tpe"
    default_rescale = True
    unit_scores = "always"
    reads_prompt_columns = False

    @classmethod
    def describe(cls, settings: FinetuneSettings) -> Description:
        head = "an ordinal" if settings.head == "ordinal" else "a regression"
        return Description(
            "Word pieces, length",
            f"Fine-tuned transformer, {settings.head} head",
            f"It fine-tunes a pretrained transformer under {head} head, which reads the "
            "mean of the whole response's token vectors and its log length.",
        )

    @classmethod
    def resources(cls, settings: FinetuneSettings) -> dict[str, str]:
        require_torch("Fine-tuning")
        return {"encoder": encoder_version(settings.encoder)}

    @classmethod
    def check_texts(cls, texts: Iterable[str], settings: FinetuneSettings) -> None:
        refuse_unknown_script(texts, settings.encoder, load_tokenizer)

    @classmethod
    def named_in_results(cls, settings: FinetuneSettings) -> dict[str, str]:
        return {"encoder": settings.encoder}

    @classmethod
    def bytes_needed(cls, n_train: int, n_test: int, characters: float) -> float:
        return 2e9 + 30 * characters  # With the default encoder.

    @classmethod
    def fill_caches(cls, pool: Pool, settings: FinetuneSettings, hardware: Hardware) -> None:
        """Download once, and stop the run if the encoder cannot serve."""
        load_transformer(settings.encoder, settings.dropout)
        window_length(settings.encoder, settings.window)

    @classmethod
    def saved_types(cls) -> Sequence[type]:
        return FineTuned, Setup

    def tuner(
        self, sample: Sample, settings: FinetuneSettings, seed: int
    ) -> tuple[Setup, FineTuner]:
        """Ready for its first epoch."""
        from study.scorers.finetune.heads import starting_values
        from study.scorers.finetune.network import length_summary
        from study.scorers.finetune.training import FineTuner

        prompts = list(dict.fromkeys(self._prompt_names(sample.rows)))
        window = window_length(settings.encoder, settings.window)
        inputs = self._inputs(sample.rows, prompts, window)
        head_values = starting_values(settings.head, sample.scores, inputs.prompts)
        lengths = length_summary(inputs.responses)
        setup = Setup(prompts, settings.head, head_values, lengths, window)
        network = self._network(setup, settings.dropout)
        return setup, FineTuner(network, inputs, sample.scores, settings, seed)

    def fit(
        self, sample: Sample, settings: FinetuneSettings, seed: int, validation: Validation | None
    ) -> FineTuned:
        with repeatable(self.hardware.device, seed):
            setup, tuner = self.tuner(sample, settings, seed)
            held_out = None
            if validation:
                held_out = self._inputs(validation.rows, setup.prompts, setup.window)
            return FineTuned(setup, *tuner.run(held_out, validation), tuner.precision)

    def predict(self, fitted: FineTuned, rows: Rows) -> Floats:
        import torch

        from study.scorers.finetune.training import predict

        setup = fitted.setup
        with repeatable(self.hardware.device):
            network = self._network(setup, dropout=0.0)
            for name, weight in network.tuned().items():
                weight.data.copy_(torch.tensor(fitted.weights[name]))
            return predict(network, self._inputs(rows, setup.prompts, setup.window))

    def learnt_settings(self, fitted: FineTuned) -> dict[str, Any]:
        return {
            "epoch": fitted.epoch,
            "precision": fitted.precision,
            "window": fitted.setup.window,
        }

    def _network(self, setup: Setup, dropout: float) -> EncoderNetwork:
        from study.scorers.finetune.heads import HEADS
        from study.scorers.finetune.network import EncoderNetwork

        encoder = load_transformer(self.settings.encoder, dropout)
        head = HEADS[setup.head](*setup.head_values)
        return EncoderNetwork(encoder, head, setup.lengths, self.hardware.device)

    def _inputs(self, rows: Rows, prompts: list[str], window: int) -> TokenInputs:
        from study.scorers.finetune.network import NEW_PROMPT
        from study.scorers.finetune.training import TokenInputs

        texts = [self.pool.texts[row] for row in rows]
        number_of = {name: at for at, name in enumerate(prompts)}
        numbers = [number_of.get(name, NEW_PROMPT) for name in self._prompt_names(rows)]
        responses = in_windows(texts, load_tokenizer(self.settings.encoder), window)
        return TokenInputs(responses, np.array(numbers))

    def _prompt_names(self, rows: Rows) -> list[str]:
        return [self.pool.prompts[at].name for at in self.pool.prompt_of[rows]]
