"""Loading the fastest network that can run an encoder on a device."""

from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from study.errors import StudyError, missing_extra
from study.features.encoders import (
    DEFAULT_ENCODER,
    E5_PROMPT,
    TEXT_FILES,
    explaining_failure,
    find_encoder,
    from_files,
    is_e5,
    require_vocabulary,
)
from study.features.encoding.checkpoint import Checkpoint
from study.features.encoding.network import Network
from study.features.encoding.quantised import QuantisedNetwork
from study.features.hardware import configure

# The second set is fetched only for a model whose weights are not all in the first.
DOWNLOADS = [*TEXT_FILES, "*model*.safetensors"], ["*pytorch_model*.bin"]


@cache
def load_network(name: str, device: str) -> Network:
    checkpoint = from_files(name, _checkpoint, *DOWNLOADS)
    if checkpoint and device == "cpu":
        prompt = _prompt(name, checkpoint.prompts, checkpoint.default_prompt_name)
        with explaining_failure(name):
            return QuantisedNetwork(checkpoint, prompt)
    if not find_spec("sentence_transformers"):
        raise missing_extra(f"The encoder '{name}', on this device,", "neural")
    from study.features.encoding import in_torch

    configure(device)
    model = _sentence_transformer(name)
    prompt = _prompt(name, model.prompts, model.default_prompt_name)
    if checkpoint:
        in_torch.round_weights(model)
    match type(model[0]).__name__:
        case "Transformer":
            return in_torch.TransformerNetwork(model, prompt, device)
        case "StaticEmbedding":
            return in_torch.StaticNetwork(model, prompt)
        case other:
            raise StudyError(
                f"The encoder '{name}' starts with a {other}, which has no word pieces.",
                f"Use a transformer such as {DEFAULT_ENCODER}, or a static model.",
            )


def _checkpoint(folder: Path) -> Checkpoint | None:
    """A download that was cut short must not pass for an encoder of another kind."""
    if not any(any(folder.rglob(each)) for each in ("*.safetensors", "*.bin")):
        raise FileNotFoundError("its weights are missing")
    return Checkpoint.at(folder)


def _prompt(name: str, prompts: Mapping[str, str], default: str | None) -> str:
    if default:
        return prompts[default]
    wanted = is_e5(find_encoder(name).source) or prompts.get("query") == E5_PROMPT
    return E5_PROMPT if wanted else ""


def _sentence_transformer(name: str) -> Any:
    from sentence_transformers import SentenceTransformer
    from transformers.utils.logging import disable_progress_bar

    def from_folder(folder: Path) -> SentenceTransformer:
        model = SentenceTransformer(str(folder), device="cpu", local_files_only=True)
        require_vocabulary(model.tokenizer)
        return model

    disable_progress_bar()
    return from_files(name, from_folder, *DOWNLOADS)
