"""Loading a Hugging Face encoder as data: safetensors weights, and none of its own code."""

from functools import cache, partial
from pathlib import Path
from typing import Any

from study.errors import listed
from study.features.encoders import TEXT_FILES, from_files, require_vocabulary

WEIGHTS = ["model.safetensors", "model-*.safetensors"]
AS_DATA: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
UNUSED_PARTS = {"pooler", "decoder"}


@cache
def load_tokenizer(name: str) -> Any:
    return from_files(name, _tokenizer, TEXT_FILES)


def load_config(name: str) -> Any:
    return from_files(name, _config, TEXT_FILES)


def load_transformer(name: str, dropout: float) -> Any:
    """A new copy, in single precision, with every dropout rate replaced."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.disable_progress_bar()
    logging.set_verbosity_error()  # It would list the weights of the pretraining head as unused.
    try:
        return from_files(name, partial(_transformer, dropout=dropout), TEXT_FILES + WEIGHTS)
    finally:
        logging.set_verbosity(verbosity)


def _tokenizer(folder: Path) -> Any:
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(folder, **AS_DATA)
    require_vocabulary(tokenizer)
    return tokenizer


def _config(folder: Path) -> Any:
    from transformers import AutoConfig

    if not (folder / "config.json").is_file():
        raise FileNotFoundError("it has no config.json")
    config = AutoConfig.from_pretrained(folder, **AS_DATA)
    config.transformers_weights = None  # It could name a pickle.
    return config


def _transformer(folder: Path, dropout: float) -> Any:
    import torch
    from transformers import AutoModel

    if not any(any(folder.glob(pattern)) for pattern in WEIGHTS):
        raise FileNotFoundError("it has no model.safetensors, and pickled weights are not read")
    config = _config(folder)
    for key, value in config.to_dict().items():
        if isinstance(value, float) and any(word in key for word in ("dropout", "pdrop")):
            setattr(config, key, dropout)
    model, report = AutoModel.from_pretrained(
        folder,
        config=config,
        use_safetensors=True,
        dtype=torch.float32,
        # Every family has it, and on short texts in bfloat16 it beats a CPU's fused kernel.
        attn_implementation="eager",
        output_loading_info=True,
        **AS_DATA,
    )
    missing = [key for key in report["missing_keys"] if UNUSED_PARTS.isdisjoint(key.split("."))]
    if missing:  # They would be drawn at random.
        raise ValueError(f"its weights lack {listed(sorted(missing), 2)}")
    return model.get_encoder() if config.is_encoder_decoder else model
