"""A pretrained encoder: which one a setting names, and fetching its files."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

from study.errors import StudyError, missing_extra
from study.features.cache import folder_digest

DEFAULT_ENCODER = "all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "paraphrase-multilingual-MiniLM-L12-v2"
MPNET, ROBERTA = "all-mpnet-base-v2", "FacebookAI/roberta-base"
ORGANISATION = "sentence-transformers/"
# The English encoders of the shipped designs, at the commits that their names stand for.
PINNED = {
    DEFAULT_ENCODER: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MPNET: "e8c3b32edf5434bc2275fc9bab85f82640a19130",
    ROBERTA: "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
}
# The E5 family's cards ask for this before any text that is used as features; its files do not.
E5_PROMPT, E5_NAME = "query: ", re.compile(r"(?<![a-z0-9])e5-(small|base|large)(?!.*instruct)")
SECONDS_TO_REACH_THE_HUB = 15
FIRST_FILES = ["config.json", "modules.json"]  # Every encoder has one, and they are small.
TEXT_FILES = ["*.json", "*.txt", "*.model", "*.codes"]  # Configuration and vocabulary.
Loaded = TypeVar("Loaded")


@dataclass(frozen=True)
class Encoder:
    source: str  # A folder, or a repository of the model hub.
    revision: str | None  # The repository's commit.
    version: str  # What its vectors depend on.

    @property
    def is_pinned(self) -> bool:
        return short_version(self.version) in PINNED


@cache
def find_encoder(name: str) -> Encoder:
    """A folder, or `model` or `model@revision` on the hub. What is on disk needs no network."""
    if not find_spec("onnxruntime"):
        raise missing_extra("Embedding text", "encoders")
    if Path(name).is_dir():
        prompt = f", after '{E5_PROMPT}'" if is_e5(name) else ""
        return Encoder(name, None, f"folder {folder_digest(Path(name))}{prompt}")
    if name.startswith((".", "/", "~")) or name.count("/") > 1:
        remedy = "Correct the path, or give a model's name on the hub."
        raise StudyError(f"The encoder's folder '{name}' does not exist.", remedy)
    model, _, revision = name.removeprefix(ORGANISATION).partition("@")
    if model in PINNED and revision in ("", PINNED[model]):
        source, commit = model if "/" in model else ORGANISATION + model, PINNED[model]
    else:
        with explaining_failure(name):
            source, commit = _on_hub(model, revision or None)
    return Encoder(source, commit, f"{model}@{commit}")


def encoder_version(name: str) -> str:
    return find_encoder(name).version


def short_version(version: str) -> str:
    """Without a commit that the name implies. This is the form in keys and in the text cache."""
    model, _, commit = version.partition("@")
    return model if PINNED.get(model) == commit else version


def from_files(name: str, load: Callable[[Path], Loaded], *patterns: list[str]) -> Loaded:
    """Load from its folder. Each set of files is downloaded only if what is on disk fails."""
    encoder = find_encoder(name)
    with explaining_failure(name):
        if encoder.revision is None:
            return load(Path(encoder.source))
        with suppress(Exception):  # Each file that has not been downloaded fails in its own way.
            return load(_snapshot(encoder.source, encoder.revision, offline=True))
        for each in patterns[:-1]:
            folder = _snapshot(encoder.source, encoder.revision, offline=False, patterns=each)
            with suppress(Exception):
                return load(folder)
        return load(_snapshot(encoder.source, encoder.revision, False, patterns[-1]))


def require_vocabulary(tokenizer: Any) -> None:
    """Without its files, transformers makes a tokenizer to which every word is unknown."""
    if set(tokenizer.get_vocab()) == set(getattr(tokenizer, "all_special_tokens", ())):
        raise FileNotFoundError("its tokenizer's files are missing")


def is_e5(source: str) -> bool:
    return bool(E5_NAME.search(source.lower()))


def _on_hub(model: str, revision: str | None) -> tuple[str, str]:
    """The repository and commit: those already on disk, or else the hub's."""
    from huggingface_hub.errors import RepositoryNotFoundError

    sources = [model] if "/" in model else [ORGANISATION + model, model]
    for offline, source in product([True, False], sources):
        with suppress(FileNotFoundError, RepositoryNotFoundError):
            return source, _snapshot(source, revision, offline).name
    raise FileNotFoundError("it is neither a folder nor a model on the hub")


def _snapshot(
    source: str, revision: str | None, offline: bool, patterns: list[str] | None = None
) -> Path:
    """The folder of a repository's commit. It may not hold the weights yet."""
    from huggingface_hub import model_info, snapshot_download

    if not offline:  # Asked once, the hub fails at once. A download retries each file for minutes.
        model_info(source, revision=revision, timeout=SECONDS_TO_REACH_THE_HUB)
    home = os.environ.get("SENTENCE_TRANSFORMERS_HOME")
    keys: dict[str, Any] = {"revision": revision, "cache_dir": home, "local_files_only": offline}
    return Path(snapshot_download(source, allow_patterns=patterns or FIRST_FILES, **keys))


@contextmanager
def explaining_failure(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        model, _, revision = name.removeprefix(ORGANISATION).partition("@")
        source = model if "/" in model else ORGANISATION + model
        download = f"hf download {source} --revision {revision or PINNED.get(model, 'main')}"
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise StudyError(
            f"The encoder '{name}' could not be loaded: {cause}",
            f"Check the name, give a model's folder, or run this with a network: {download}",
        ) from error
