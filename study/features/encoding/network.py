"""What every way of running an encoder offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

from study.metrics.scale import Singles

Ids = list[int]


class Output(NamedTuple):
    layers: list[Singles]  # For each layer that was asked for, word pieces by dimensions.
    # By the encoder's own pooling, of any length. Only if the last layer was asked for.
    embedding: Singles | None


class Network(ABC):
    tokenizer: Any  # It has `get_vocab` and `decode`.
    depth: int  # The number of layers.
    longest: int  # The most pieces that it reads at once, marks included.
    before: Ids  # The marks and the prompt that go before a text,
    after: Ids  # and the marks after it.

    @abstractmethod
    def pieces(self, texts: list[str]) -> list[Ids]:
        """Of any length, and without marks."""

    @abstractmethod
    def run(self, windows: Sequence[Ids], layers: Sequence[int], threads: int) -> list[Output]:
        """Layers count from 1. No window's output depends on the others."""


def marks_around(ids: Ids, is_mark: Sequence[int]) -> tuple[Ids, Ids]:
    """What a tokenizer put before and after a text of one word."""
    own = [at for at, marked in enumerate(is_mark) if not marked]
    return ids[: own[0]], ids[own[-1] + 1 :]
