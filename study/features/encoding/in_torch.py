"""An encoder run by sentence-transformers: any kind on a GPU, and the unusual kinds on a CPU."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from study.features.encoding.network import Ids, Network, Output, marks_around
from study.features.encoding.quantised import rounded
from study.lists import grouped

TOKENS_PER_CPU_BATCH = 768  # A processor is fastest while a batch fits its cache.
TOKENS_PER_GPU_BATCH = 16_384


def round_weights(model: Any) -> None:
    """As the CPU has them, so that a scorer trained on one device can be used on the other."""
    for layer in model.modules():
        if isinstance(layer, torch.nn.Linear):
            whole, steps = rounded(layer.weight.detach().float().numpy())
            layer.weight.data = torch.from_numpy(whole * steps[:, None])


class TransformerNetwork(Network):
    def __init__(self, model: Any, prompt: str, device: str) -> None:
        self.tokenizer = model.tokenizer
        word = self.tokenizer("a", return_special_tokens_mask=True)
        marks, self.after = marks_around(word["input_ids"], word["special_tokens_mask"])
        self.before = marks + self.pieces([prompt.rstrip()])[0]
        self._unpooled = {"prompt_length": len(self.before)} if prompt else {}
        transformer = model[0].auto_model
        self.depth, self.longest = transformer.config.num_hidden_layers, model.max_seq_length
        table = getattr(getattr(transformer, "embeddings", None), "position_embeddings", None)
        if (padding := getattr(table, "padding_idx", None)) is not None:  # As in RoBERTa.
            self.longest = min(
                self.longest, transformer.config.max_position_embeddings - padding - 1
            )
        self._model = model.float().eval()
        self._move_to(device)

    def pieces(self, texts: list[str]) -> list[Ids]:
        return self.tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]

    def run(self, windows: Sequence[Ids], layers: Sequence[int], threads: int) -> list[Output]:
        """A GPU that runs out of memory gets smaller batches, and in the end the CPU takes over."""
        outputs: dict[int, Output] = {}
        # Windows of one length need no padding.
        for length, waiting in grouped(range(len(windows)), lambda at: len(windows[at])).items():
            while batch := waiting[: max(1, self._budget // length)]:
                try:
                    found = self._batch([windows[at] for at in batch], layers)
                except torch.cuda.OutOfMemoryError:
                    if self._device == "cpu":
                        raise
                    self._budget //= 2
                    if len(batch) == 1:
                        self._move_to("cpu")
                    continue
                outputs.update(zip(batch, found, strict=True))
                del waiting[: len(batch)]
        return [outputs[at] for at in range(len(windows))]

    def forward(self, ids: torch.Tensor, layers: Sequence[int]) -> list[torch.Tensor]:
        """The layers, then the embeddings, still on the device."""
        output = self._model[0].auto_model(input_ids=ids, output_hidden_states=True)
        states = [*output.hidden_states[:-1], output.last_hidden_state]
        features = {"token_embeddings": states[-1], "attention_mask": torch.ones_like(ids)}
        embeddings = _embeddings(self._model, features | self._unpooled)
        return [*(states[layer] for layer in layers), embeddings]

    def _batch(self, windows: list[Ids], layers: Sequence[int]) -> list[Output]:
        with torch.inference_mode():
            found = self.forward(torch.tensor(windows, device=self._device), layers)
        arrays = (each.cpu().numpy() for each in found)
        return [Output(states, embedding) for *states, embedding in zip(*arrays, strict=True)]

    def _move_to(self, device: str) -> None:
        try:
            self._model.to(device)
        except torch.cuda.OutOfMemoryError:
            self._model.to(device := "cpu")
        self._device = device
        self._budget = TOKENS_PER_CPU_BATCH if device == "cpu" else TOKENS_PER_GPU_BATCH


class StaticNetwork(Network):
    """A piece has one vector wherever it stands. That is too little work for a GPU."""

    depth, longest = 1, np.iinfo(np.int32).max

    def __init__(self, model: Any, prompt: str) -> None:
        self.tokenizer, self._model = model.tokenizer, model.float().eval()
        self.before, self.after = self.pieces([prompt.rstrip()])[0], []

    def pieces(self, texts: list[str]) -> list[Ids]:
        return [self.tokenizer.encode(text, add_special_tokens=False).ids for text in texts]

    @torch.inference_mode()
    def run(self, windows: Sequence[Ids], layers: Sequence[int], threads: int) -> list[Output]:
        outputs = []
        for ids in windows:
            vectors = self._model[0].embedding.weight[ids]
            [mean] = _embeddings(self._model, {"sentence_embedding": vectors.mean(0, keepdim=True)})
            outputs.append(Output([vectors.numpy()] * len(layers), mean.numpy()))
        return outputs


def _embeddings(model: Any, features: dict[str, Any]) -> torch.Tensor:
    for module in list(model)[1:]:
        features = module(features)
    return features["sentence_embedding"]
