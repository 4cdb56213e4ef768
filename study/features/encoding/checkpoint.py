"""The files of an encoder of BERT's design, read without PyTorch."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from study.metrics.scale import Singles

WEIGHTS, TOKENIZER = "model.safetensors", "tokenizer.json"
POOLINGS = {"mean": "mean", "mean_tokens": "mean", "cls": "cls", "cls_token": "cls"}


class Family(NamedTuple):
    """The names of a layer's parts."""

    layer: str = "encoder.layer"
    query: str = "attention.self.query"
    key: str = "attention.self.key"
    value: str = "attention.self.value"
    mixing: str = "attention.output.dense"
    first_norm: str = "attention.output.LayerNorm"
    widening: str = "intermediate.dense"
    narrowing: str = "output.dense"
    second_norm: str = "output.LayerNorm"
    counts_from_padding: bool = False  # Its first position is the one after the padding's id.


ROBERTA = Family(counts_from_padding=True)
FAMILIES = {
    "bert": Family(),
    "roberta": ROBERTA,
    "xlm-roberta": ROBERTA,
    "camembert": ROBERTA,
    "mpnet": Family(
        query="attention.attn.q",
        key="attention.attn.k",
        value="attention.attn.v",
        mixing="attention.attn.o",
        first_norm="attention.LayerNorm",
        counts_from_padding=True,
    ),
    "distilbert": Family(
        layer="transformer.layer",
        query="attention.q_lin",
        key="attention.k_lin",
        value="attention.v_lin",
        mixing="attention.out_lin",
        first_norm="sa_layer_norm",
        widening="ffn.lin1",
        narrowing="ffn.lin2",
        second_norm="output_layer_norm",
    ),
}


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    family: Family
    depth: int
    heads: int
    epsilon: float
    first_position: int
    longest: int
    pooling: str
    prompts: dict[str, str]
    default_prompt_name: str | None

    @classmethod
    def at(cls, folder: Path) -> "Checkpoint | None":
        """None unless it is plain: a known family, then pooling by the mean or the first piece."""
        config, modules = _json(folder / "config.json"), _json(folder / "modules.json")
        reading = _json(folder / "sentence_bert_config.json")
        family = FAMILIES.get(config.get("model_type"))
        pooling = _pooling(folder, modules) if modules else "mean"
        if not (
            family
            and pooling
            and (folder / WEIGHTS).is_file()
            and (folder / TOKENIZER).is_file()
            and config.get("hidden_act", config.get("activation")) == "gelu"
            and config.get("position_embedding_type", "absolute") == "absolute"
            and not any(config.get(key) for key in ("is_decoder", "auto_map"))
            and not reading.get("do_lower_case")
        ):
            return None
        first = config.get("pad_token_id", 1) + 1 if family.counts_from_padding else 0
        positions = config["max_position_embeddings"] - first
        declared = _json(folder / "tokenizer_config.json").get("model_max_length", positions)
        told = _json(folder / "config_sentence_transformers.json")
        return cls(
            folder,
            family,
            depth=config.get("num_hidden_layers") or config["n_layers"],
            heads=config.get("num_attention_heads") or config["n_heads"],
            epsilon=config.get("layer_norm_eps", 1e-12),
            first_position=first,
            longest=int(min(reading.get("max_seq_length") or declared, positions)),
            pooling=pooling,
            prompts=told.get("prompts") or {},
            default_prompt_name=told.get("default_prompt_name"),
        )

    def weights(self, *starts: str) -> dict[str, Singles]:
        """Those whose names start so, once any pretraining model's prefix is dropped."""
        import ml_dtypes  # noqa: F401  # It teaches numpy bfloat16.
        from safetensors import safe_open

        with safe_open(self.folder / WEIGHTS, "numpy") as file:
            stored = file.keys()
            table = "embeddings.word_embeddings.weight"
            prefix = min(name.removesuffix(table) for name in stored if name.endswith(table))
            names = {_current(name.removeprefix(prefix)): name for name in stored}
            return {
                name: file.get_tensor(names[name]).astype(np.float32, copy=False)
                for name in names
                if name.startswith(starts)
            }


def _current(name: str) -> str:
    """The first BERTs had other names for a layer norm's weights."""
    return name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")


def _pooling(folder: Path, modules: list[dict[str, str]]) -> str | None:
    kinds = [module["type"].rpartition(".")[2] for module in modules]
    if kinds[:2] != ["Transformer", "Pooling"] or kinds[2:] not in ([], ["Normalize"]):
        return None
    config = _json(folder / modules[1]["path"] / "config.json")
    older = [key.removeprefix("pooling_mode_") for key, on in config.items() if on is True]
    modes = [config.get("pooling_mode")] if "pooling_mode" in config else older
    modes = [str(mode) for mode in modes if mode != "include_prompt"]
    if modules[0]["path"] or len(modes) != 1 or not config.get("include_prompt", True):
        return None
    return POOLINGS.get(modes[0])


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}
