"""Delimited text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from study.errors import StudyError
from study.files.column import Contents, FileColumn
from study.files.header import HEADER_WITHIN, find_header
from study.files.options import ReadOptions

Row = tuple[int, list[str]]  # The line on which it starts, and its fields.

SEPARATORS = ",;\t|"
LONGEST_FIELD = 10_000_000
QUOTE_REMEDY = 'Close the quote, and write each quote inside a quoted field twice: "".'


def read_delimited(text: str, path: Path, columns: Sequence[str], options: ReadOptions) -> Contents:
    # With newline="", only CR and LF end a line; str.splitlines would also cut at U+0085.
    lines = io.StringIO(text, newline="")
    [whole] = delimited_pieces(lines, path, columns, options)
    return whole if whole.bare_na is None else replace(whole, bare_na='"NA"' not in text)


def delimited_pieces(
    source: Iterator[str],
    path: Path,
    columns: Sequence[str],
    options: ReadOptions,
    size: int | None = None,
) -> Iterator[Contents]:
    """The table in pieces of `size` rows, or whole. The last piece may be empty."""
    top = list(islice(source, HEADER_WITHIN))
    separators = options.separator or SEPARATORS
    cut = [re.split(f"[{re.escape(separators)}]", line) for line in top]
    skipped = find_header(cut, columns, path)
    separator = options.separator or _separator(top[skipped])
    rows = _rows(chain(top[skipped:], source), path, skipped, separator, options.quoted)
    header_line, header = next(rows)
    while header and not header[-1].strip():
        header.pop()
    bare_na = True if top[skipped].startswith('"') else None
    width = len(header)
    filled = _filled(rows, width, path, options.blank_rows)
    while True:
        # Rows that stayed alive by the thousand would set off the garbage collector.
        numbers, cells = [], []
        for line, fields in islice(filled, size):
            numbers.append(line)
            cells += fields[:width]
        read = [FileColumn(pd.Series(cells[at::width], dtype=object)) for at in range(width)]
        yield Contents(header, read, np.array(numbers), header_line, [], separator, bare_na)
        if len(numbers) != size:
            return


def _filled(rows: Iterable[Row], width: int, path: Path, blank_rows: bool) -> Iterator[Row]:
    blanks: list[Row] = []  # Held back, since those at the end of the file are no rows.
    for line, fields in rows:
        if len(fields) == width and not blanks and fields and fields[0].strip():  # The usual row.
            yield line, fields
            continue
        if not any(map(str.strip, fields)):
            if blank_rows and width == 1 and fields:
                yield from [*blanks, (line, [""])]
                blanks = []
            elif blank_rows and width == 1:
                blanks.append((line, [""]))
            continue
        if len(fields) < width or any(map(str.strip, fields[width:])):
            raise StudyError(
                f"This row has {len(fields)} fields where the header has {width}.",
                "Put text that holds the separator or a line break in double quotes, "
                "and remove any notes below the table.",
                path,
                line,
            )
        yield from [*blanks, (line, fields)]
        blanks = []


def _rows(
    source: Iterable[str], path: Path, skipped: int, separator: str, quoted: bool
) -> Iterator[Row]:
    if len(separator) != 1 or separator in '"\r\n':
        raise StudyError(f"{separator!r} cannot separate fields.", "Give one character, or tab.")
    csv.field_size_limit(LONGEST_FIELD)
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(source, delimiter=separator, quoting=quoting, strict=True)  # type: ignore[arg-type]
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
