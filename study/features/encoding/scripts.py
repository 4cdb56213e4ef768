"""Refusing texts in a script that an encoder can only spell."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from study.errors import StudyError
from study.features.encoders import MULTILINGUAL_ENCODER, find_encoder
from study.features.encoding.loading import load_network
from study.features.writing_systems import LATIN, script_name, script_of, scripts_in_use

# With fewer word pieces in a script, a vocabulary only spells it. English BERT's has 488 Chinese.
FEWEST_PIECES = 500


def _tokenizer(name: str) -> Any:
    return load_network(name, "cpu").tokenizer


def refuse_unknown_script(
    texts: Iterable[str], name: str, tokenizer_of: Callable[[str], Any] = _tokenizer
) -> None:
    for script in scripts_in_use(texts):
        if script == LATIN:
            continue
        if find_encoder(name).is_pinned or not _knows(name, script, tokenizer_of):
            raise StudyError(
                f"The encoder '{name}' cannot read responses in {script_name(script)}.",
                f"Set `encoder` to a multilingual one, such as {MULTILINGUAL_ENCODER}, or for "
                "`blend` to null.",
            )


@cache
def _knows(name: str, script: str, tokenizer_of: Callable[[str], Any]) -> bool:
    tokenizer = tokenizer_of(name)
    pieces = (tokenizer.decode([number]) for number in tokenizer.get_vocab().values())
    return sum(script in map(script_of, piece) for piece in pieces) >= FEWEST_PIECES
