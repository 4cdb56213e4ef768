"""The networks as scorers, with the search spaces of Eltanbouly, Sayed and Elsayed's Table 3."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar

from study.data.pool import Pool, Rows, Sample
from study.features.essay import SAVED_FEATURES
from study.features.hardware import Hardware, repeatable, require_torch
from study.features.word_vectors import RANDOM
from study.metrics.scale import Floats
from study.scorers.contract import Description, Validation
from study.scorers.essay_scorer import EssayScorer
from study.scorers.neural import settings as types

if TYPE_CHECKING:
    from study.scorers.neural.network import Network
    from study.scorers.neural.training import TrainingLoop

NETWORK_SEARCH: dict[str, list[Any]] = {
    "learning_rate": [0.01, 0.001, 0.0001],
    "dropout": [0.3, 0.4, 0.5],
}
SEQUENCE_SEARCH = NETWORK_SEARCH | {
    "kernel_size": [3, 5],
    "filters": [32, 64, 128],
    "lstm_units": [32, 64, 128],
}


@dataclass(frozen=True)
class FittedNetwork:
    encoding: Any
    network: Network


class NetworkScorer(EssayScorer[types.NetworkSettings, FittedNetwork]):
    stops_early = True
    uses_device = True
    fits_on_a_gpu = 4  # These networks are too small to keep a card busy.
    # By name, since importing them needs torch.
    network: ClassVar[str]
    inputs: ClassVar[str] = "encoded_pool:EncodedPool"
    loop: ClassVar[str] = "training:TrainingLoop"

    def __init__(self, pool: Pool, settings: types.NetworkSettings, hardware: Hardware) -> None:
        super().__init__(pool, settings, hardware)
        self.device = hardware.device if self.uses_device else "cpu"
        self.encoded = _load(self.inputs)(pool, settings, hardware)

    @classmethod
    def resources(cls, settings: types.NetworkSettings) -> dict[str, str]:
        require_torch("A neural scorer")
        return settings.resources()

    def training_loop(
        self, sample: Sample, settings: types.NetworkSettings, seed: int
    ) -> tuple[Any, TrainingLoop]:
        """The encoding learnt from the sample, and a new network ready for its first epoch."""
        from study.scorers.neural.training import gold_scores

        device, encoding = self.device, self.encoded.encoding(sample, settings)
        essays = self.encoded.essays(encoding, sample.rows)
        gold = gold_scores(sample, self.needs_traits, device)
        # Seeded only now, since loading an encoder may draw random numbers and a cached run not.
        with repeatable(device, seed):
            network = _load(self.network)(encoding.start(essays, gold), settings).to(device)
        return encoding, _load(self.loop)(network, essays, gold, settings, seed)

    def fit(
        self,
        sample: Sample,
        settings: types.NetworkSettings,
        seed: int,
        validation: Validation | None,
    ) -> FittedNetwork:
        with repeatable(self.device):
            encoding, loop = self.training_loop(sample, settings, seed)
            held_out = self.encoded.essays(encoding, validation.rows) if validation else None
            return FittedNetwork(encoding, loop.run(held_out, validation))

    def predict(self, fitted: FittedNetwork, rows: Rows) -> Floats:
        from study.scorers.neural.training import predict

        device = self.device
        with repeatable(device):
            # In single precision the last digits of a score would depend on its batch.
            network = deepcopy(fitted.network).to(device).double()
            predicted = predict(network, self.encoded.essays(fitted.encoding, rows))
        return predicted if self.needs_traits else predicted[:, 0]

    @classmethod
    def saved_types(cls) -> Sequence[type]:
        from study.features.topics import SavedCounts

        encodings = _load("encoded_pool:Encoding"), _load("feature_table:Selection")
        return *encodings, SavedCounts, *SAVED_FEATURES

    @classmethod
    def saved_settings(cls, settings: types.NetworkSettings) -> types.NetworkSettings:
        if isinstance(settings, types.WordSettings):  # The vectors are now among the weights.
            return settings.model_copy(update={"word_vectors": RANDOM})
        return settings

    def to_saved(self, fitted: FittedNetwork) -> tuple[Any, dict[str, Any]]:
        weights = {name: each.cpu().numpy() for name, each in fitted.network.state_dict().items()}
        return self.encoded.to_saved(fitted.encoding), weights

    @classmethod
    def from_saved(cls, saved: Any, settings: types.NetworkSettings) -> FittedNetwork:
        import torch

        from study.scorers.neural.network import Start

        encoding, arrays = saved
        weights = {name: torch.from_numpy(each) for name, each in arrays.items()}
        # Only the shapes of the start matter, since every weight is then replaced.
        vectors = torch.tensor(getattr(encoding, "vectors", ()))
        start = Start(weights["mean_features"], weights["mean_logits"].sigmoid(), vectors)
        with repeatable("cpu"):
            network = _load(cls.network)(start, settings)
        network.load_state_dict(weights)
        return FittedNetwork(encoding, network)

    def learnt_settings(self, fitted: FittedNetwork) -> dict[str, Any]:
        return {"n_parameters": sum(each.numel() for each in fitted.network.parameters())}


class FeatureNetwork(NetworkScorer):
    version = 2
    uses_device = False  # Its compiled steps are shorter than a call to a GPU.
    description = Description(
        "Ridley's, Uto's, and Li and Ng's features",
        "Two hidden layers",
        "It is a network with two hidden layers on hand-crafted essay features.",
    )
    network = "fb_nn:FeedForwardNetwork"
    inputs = "feature_table:FeatureTable"
    loop = "compiled_steps:CompiledLoop"
    settings_type = types.FeatureNetworkSettings
    preparation_keys = types.FeatureNetworkSettings.preparation_keys
    # The table's thresholds are the setting's default: validation essays would judge them badly.
    default_search = NETWORK_SEARCH | {"hidden_units": [32, 64, 128]}
    default_rescale = True

    def learnt_settings(self, fitted: FittedNetwork) -> dict[str, Any]:
        return {"threshold": fitted.encoding.threshold} | super().learnt_settings(fitted)

    @classmethod
    def reads_prompts(cls, settings: Any) -> bool:
        return settings.encoder is not None

    @classmethod
    def borrows_device(cls, settings: Any, n_train: int) -> bool:
        return settings.encoder is not None


class HiAtt(NetworkScorer):
    description = Description(
        "Words",
        "CNN, LSTM, attention",
        "It reads words with a convolution and sentences with an LSTM, pooling each by attention.",
    )
    network = "sequence_networks:HiAttNetwork"
    settings_type = types.WordSettings
    preparation_keys = types.WordSettings.preparation_keys
    default_search = SEQUENCE_SEARCH


class AesAug(HiAtt):
    version = 2
    description = Description(
        "Words",
        "CNN, LSTM",
        "It reads words with a convolution and an LSTM, and learns trait scores too.",
    )
    network = "sequence_networks:AesAugNetwork"
    needs_traits = True


class Paes(NetworkScorer):
    description = Description(
        "Tags, Ridley's features",
        "CNN, LSTM, attention",
        "It reads part-of-speech tags with a convolution and an LSTM, beside Ridley's features.",
    )
    network = "sequence_networks:PaesNetwork"
    settings_type = types.TagSettings
    preparation_keys = types.TagSettings.preparation_keys
    default_search = SEQUENCE_SEARCH


class Cts(Paes):
    description = Description(
        "Tags, Ridley's features",
        "CNN, LSTM, trait attention",
        "It reads part-of-speech tags and Ridley's features, with attention between traits.",
    )
    network = "sequence_networks:CtsNetwork"
    needs_traits = True


class Protact(NetworkScorer):
    description = Description(
        "Tags, prompt, Ridley's features",
        "CNN, LSTM, trait attention",
        "It reads tags and Ridley's features, with attention to the prompt and between traits.",
    )
    network = "protact:ProtactNetwork"
    settings_type = types.ProtactSettings
    preparation_keys = types.ProtactSettings.preparation_keys
    default_search = SEQUENCE_SEARCH | {
        "similarity_threshold": [0.5, 0.6, 0.7],
        "mse_weight": [0.5, 0.6, 0.7],
    }
    needs_traits = True

    @classmethod
    def reads_prompts(cls, settings: Any) -> bool:
        return settings.reads_words


def _load(name: str) -> Any:
    return resolve_name(f"{__package__}.{name}")
