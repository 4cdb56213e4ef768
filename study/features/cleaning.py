"""Text as the parser should see it."""

import re
from dataclasses import dataclass

# Anonymisers leave marks such as @PERSON1 or STUDENT_NAME, which a tagger reads erratically.
# It is shown a plain word of the same kind instead.
STAND_INS = {
    "@CAPS": "Taylor",
    "@PERSON": "John",
    "@DR": "Smith",
    "@LOCATION": "Boston",
    "@CITY": "Boston",
    "@STATE": "Texas",
    "@ORGANIZATION": "Harvard",
    "@MONTH": "June",
    "@DATE": "Monday",
    "@TIME": "noon",
    "@NUM": "10",
    "@PERCENT": "10",
    "@MONEY": "10",
    "@EMAIL": "email",
    "@URL": "website",
    "@NAME": "Taylor",
}

_PLACEHOLDER = re.compile(f"({'|'.join(STAND_INS)})\\d*")
_MASKED_NAME = re.compile(r"\b(?:Generic_[A-Za-z]+|[A-Z]+_NAME)\b")
_WEB_ADDRESS = re.compile(r"\b(?:https?://|www\.)\S*[\w/]")
_PARAGRAPH_BREAK = re.compile(r"[\n\r\u2029]|\^[pP]")
_QUOTE_BEFORE_WORD = re.compile(r'"(?=[\w@])')
_REPEATED_MARK = re.compile(r"([?!])[?!]+")
# "end.Next" and "one,two", but neither "U.S.A", "e.g." nor "3.5".
_UNSPACED_MARK = re.compile(r"((?<!(?<![\w'])[A-Za-z])\.(?=[A-Z]|[a-z]{2})|[?!,;](?=[A-Za-z]))")
# Quotes as they arrive in UTF-8 that was once read as Windows-1252.
_MISREAD_QUOTE = re.compile("â€[™˜]")
_MISREAD_MARK = re.compile("â€.?")
_PLAIN_MARKS = str.maketrans(
    dict.fromkeys("‘’´`\x91\x92", "'")
    | dict.fromkeys("“”¨\x93\x94", '"')
    | dict.fromkeys("\ufffd\x00", " ")
    | dict.fromkeys("\xad\u200b\ufeff", "")
    | dict.fromkeys("…\x85", "... ")
    | dict.fromkeys("–—\x96\x97", " - ")
)


@dataclass(frozen=True)
class Cleaned:
    text: str  # On one line, singly spaced, with stand-ins for placeholders.
    placeholders: dict[int, str]  # By the offset of the stand-in.
    paragraphs: int


def clean(text: str) -> Cleaned:
    text = text.strip().encode(errors="replace").decode()
    text = _MISREAD_MARK.sub(" ", _MISREAD_QUOTE.sub("'", text)).translate(_PLAIN_MARKS)
    text = _QUOTE_BEFORE_WORD.sub(" ", text).replace('"', "")
    paragraphs = [part for part in _PARAGRAPH_BREAK.split(text) if part.strip()]
    text = _MASKED_NAME.sub("@NAME", _WEB_ADDRESS.sub("@URL", " ".join(paragraphs)))
    text = _UNSPACED_MARK.sub(r"\1 ", _REPEATED_MARK.sub(r"\1", text))
    return Cleaned(*_with_stand_ins(" ".join(text.split())), len(paragraphs))


def _with_stand_ins(text: str) -> tuple[str, dict[int, str]]:
    plain, *rest = _PLACEHOLDER.split(text)
    placeholders = {}
    for placeholder, after in zip(rest[::2], rest[1::2], strict=True):
        if plain and plain[-1] not in " ($":
            plain += " "
        placeholders[len(plain)] = placeholder
        plain += STAND_INS[placeholder] + (" " if after[:1].isalnum() else "") + after
    return plain, placeholders
