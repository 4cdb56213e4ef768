"""An encoder in whole numbers, run by ONNX Runtime on the CPU.

Weights are rounded once. Activations are rounded to their own range, and each window is run alone,
so a text's vectors never depend on the texts beside it.
"""

from collections.abc import Sequence
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from study.features.encoding.checkpoint import TOKENIZER, Checkpoint
from study.features.encoding.network import Ids, Network, Output, marks_around
from study.metrics.scale import Singles
from study.threads import in_threads

# Seven bits. With eight, sums overflow on processors that lack the VNNI instructions.
LARGEST_WEIGHT = 63
DISTANCE_TABLE = "encoder.relative_attention_bias.weight"
FARTHEST = 128  # MPNet tells no greater distances apart.
RUNTIME = "com.microsoft"  # The domain of ONNX Runtime's own operators.


def rounded(weights: Singles) -> tuple[NDArray[np.int8], Singles]:
    """A linear layer's weights, outputs by inputs, as whole numbers and each output's step."""
    steps = np.maximum(np.abs(weights).max(axis=1), 1e-30) / np.float32(LARGEST_WEIGHT)
    return np.rint(weights / steps[:, None]).astype(np.int8), steps


class QuantisedNetwork(Network):
    def __init__(self, checkpoint: Checkpoint, prompt: str) -> None:
        from tokenizers import Tokenizer

        self.tokenizer = Tokenizer.from_file(str(checkpoint.folder / TOKENIZER))
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        word = self.tokenizer.encode("a")
        marks, self.after = marks_around(word.ids, word.special_tokens_mask)
        self.before = marks + self.pieces([prompt.rstrip()])[0]
        self.depth, self.longest = checkpoint.depth, checkpoint.longest
        self._checkpoint, self._building = checkpoint, Lock()
        self._sessions: dict[tuple[int, ...], Any] = {}

    def pieces(self, texts: list[str]) -> list[Ids]:
        return [self.tokenizer.encode(text, add_special_tokens=False).ids for text in texts]

    def run(self, windows: Sequence[Ids], layers: Sequence[int], threads: int) -> list[Output]:
        distinct = tuple(sorted(set(layers)))
        with self._building:
            tables = self._tables
            if distinct not in self._sessions:
                self._sessions[distinct] = _session(self._checkpoint, tables, distinct)
        session, first = self._sessions[distinct], self._checkpoint.first_position

        def alone(ids: Ids) -> Output:
            vectors = tables["embeddings.word_embeddings.weight"][ids]
            vectors += tables["embeddings.position_embeddings.weight"][first : first + len(ids)]
            if (kinds := tables.get("embeddings.token_type_embeddings.weight")) is not None:
                vectors += kinds[0]
            inputs = {"vectors": vectors[None]}
            if DISTANCE_TABLE in tables:
                inputs["bias"] = _distance_bias(tables[DISTANCE_TABLE], len(ids))
            found = dict(zip(distinct, session.run(None, inputs), strict=True))
            return Output([found[layer][0] for layer in layers], self._pooled(found))

        return in_threads(alone, windows, threads)

    @cached_property
    def _tables(self) -> dict[str, Singles]:
        return self._checkpoint.weights("embeddings.", DISTANCE_TABLE)

    def _pooled(self, layers: dict[int, Singles]) -> Singles | None:
        if self.depth not in layers:
            return None
        [last] = layers[self.depth]
        return last[0] if self._checkpoint.pooling == "cls" else last.mean(axis=0)


def _distance_bias(table: Singles, length: int) -> Singles:
    """MPNet adds this to attention. Near distances have a bucket each, and far ones share."""
    offsets, half = np.arange(1 - length, length), len(table) // 2
    distances, exact = np.abs(offsets), half // 2
    growth = np.log(np.maximum(distances, 1) / exact, dtype=np.float32) / np.log(FARTHEST / exact)
    far = np.minimum(exact + (growth * (half - exact)).astype(int), half - 1)
    by_offset = table[half * (offsets > 0) + np.where(distances < exact, distances, far)].T
    rows = np.lib.stride_tricks.sliding_window_view(by_offset, length, axis=1)
    return np.ascontiguousarray(rows[None, :, ::-1])


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> list[str]:
        """Inputs are names or arrays. The result names the outputs."""
        from onnx import helper, numpy_helper

        names = [f"{len(self.nodes)}.input.{at}" for at in range(len(inputs))]
        for at, each in enumerate(inputs):
            if isinstance(each, str):
                names[at] = each
            else:
                self.constants.append(numpy_helper.from_array(each, names[at]))
        made = [f"{len(self.nodes)}.output.{at}" for at in range(outputs)]
        self.nodes.append(helper.make_node(operator, names, made, **attributes))
        return made

    def linear(self, source: str, weights: Singles, bias: Singles | str) -> str:
        whole, steps = rounded(weights)
        no_zero_point = ""
        inputs = source, whole.T, steps, no_zero_point, bias
        return self.add("DynamicQuantizeMatMul", *inputs, domain=RUNTIME)[0]

    def linear_by_piece(self, source: str, weights: Singles, bias: Singles) -> str:
        """Each piece on its own scale. One piece's outlier would blur all the others."""
        [largest] = self.add("ReduceMax", self.add("Abs", source)[0], np.array([-1]))
        [scale] = self.add("Max", largest, np.array(1e-6, np.float32))
        [scaled] = self.add("Div", source, scale)
        [product] = self.add("Mul", self.linear(scaled, weights, ""), scale)
        return self.add("Add", product, bias)[0]

    def norm(self, source: str, weights: Singles, bias: Singles, epsilon: float) -> str:
        return self.add("LayerNormalization", source, weights, bias, epsilon=epsilon)[0]


def _layer(graph: _Graph, source: str, checkpoint: Checkpoint, number: int, biased: bool) -> str:
    names, start = checkpoint.family, f"{checkpoint.family.layer}.{number}."
    weights = checkpoint.weights(start)

    def part(name: str) -> tuple[Singles, Singles]:
        return weights[f"{start}{name}.weight"], weights[f"{start}{name}.bias"]

    def added(first: str, second: str, norm: str) -> str:
        return graph.norm(graph.add("Add", first, second)[0], *part(norm), checkpoint.epsilon)

    three = zip(part(names.query), part(names.key), part(names.value), strict=True)
    joined = graph.linear(source, *map(np.concatenate, three))
    inputs = graph.add("Split", joined, outputs=3, axis=-1, num_outputs=3)
    inputs += ["", "", "bias"] if biased else []
    [attended] = graph.add(
        "MultiHeadAttention", *inputs, domain=RUNTIME, num_heads=checkpoint.heads
    )
    mixed = added(source, graph.linear(attended, *part(names.mixing)), names.first_norm)
    [wide] = graph.add("Gelu", graph.linear_by_piece(mixed, *part(names.widening)))
    return added(mixed, graph.linear_by_piece(wide, *part(names.narrowing)), names.second_norm)


def _session(checkpoint: Checkpoint, tables: dict[str, Singles], layers: Sequence[int]) -> Any:
    """It stops at the last layer that is asked for."""
    import onnxruntime
    from onnx import TensorProto, helper

    graph, biased = _Graph(), DISTANCE_TABLE in tables
    norm = tables["embeddings.LayerNorm.weight"], tables["embeddings.LayerNorm.bias"]
    states = [graph.norm("vectors", *norm, checkpoint.epsilon)]
    for number in range(max(layers)):
        states.append(_layer(graph, states[-1], checkpoint, number, biased))
    inputs, outputs = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
        for names in (["vectors", "bias"][: 1 + biased], [states[layer] for layer in layers])
    )
    model = helper.make_model(
        helper.make_graph(graph.nodes, "encoder", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid(RUNTIME, 1)],
        ir_version=9,
    )
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Windows run side by side instead.
    # Higher levels fuse each sum with its layer norm, into a kernel that is ten times slower.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
