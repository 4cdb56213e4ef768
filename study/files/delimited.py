"""Rows of delimited text, each with the line on which it starts."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from study.errors import StudyError
from study.files.header import HEADER_WITHIN, find_header

SEPARATORS = ",;\t|"
LONGEST_FIELD = 10_000_000
QUOTE_REMEDY = 'Close the quote, and write each quote inside a quoted field twice: "".'

Row = tuple[int, list[str]]


def delimited_rows(
    text: str, path: Path, columns: Sequence[str], separator: str | None, quoted: bool
) -> Iterator[Row]:
    """The header, then the rows below it."""
    # With newline="", only CR and LF end a line; str.splitlines would also cut at U+0085.
    lines = io.StringIO(text, newline="")
    top = list(islice(lines, HEADER_WITHIN))
    skipped = find_header([re.split(f"[{SEPARATORS}]", line) for line in top], columns, path)
    separator = separator or _separator(top[skipped])
    lines.seek(sum(map(len, top[:skipped])))
    csv.field_size_limit(LONGEST_FIELD)
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=separator, quoting=quoting, strict=True)  # type: ignore[arg-type]
    start = skipped + 1
    try:
        for fields in reader:
            end = skipped + reader.line_num
            if end > start and _swallows_rows(fields, separator):
                raise csv.Error
            yield start, fields
            start = end + 1
    except csv.Error:
        cause = "A field in this row opens a quote that is not closed where the field ends."
        raise StudyError(cause, QUOTE_REMEDY, path, start) from None


def _separator(header: str) -> str:
    """Taken from the header alone, because responses are full of commas."""
    try:
        return csv.Sniffer().sniff(header.replace("'", ""), SEPARATORS).delimiter
    except csv.Error:  # A table of one column.
        return "\t"


def _swallows_rows(fields: list[str], separator: str) -> bool:
    """Whether a stray quote, closed by chance further down, has joined rows into one field.

    Such a field holds the tail of its own row and the head of another, with numbers where this
    row has them.
    """
    for position, field in enumerate(fields):
        first, *others = field.split("\n")
        if not others:
            continue
        after = len(fields) - position - 1
        head, tail = others[-1].split(separator), first.split(separator)
        if len(head) > position and len(tail) > after:
            theirs = head[:position] + tail[len(tail) - after :]
            ours = fields[:position] + fields[position + 1 :]
            shapes = [_shape(each) for each in ours]
            if "number" in shapes and shapes == [_shape(each) for each in theirs]:
                return True
    return False


def _shape(field: str) -> str:
    if re.fullmatch(r"-?\d+([.,]\d+)?\s*", field):
        return "number"
    return "prose" if field.startswith(" ") else "label"  # In prose a space follows a comma.
