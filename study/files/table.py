"""The one reader of tables. Every cell is text as typed until a caller asks for numbers."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from study.errors import StudyError, suggestion
from study.files.delimited import delimited_rows
from study.files.header import folded
from study.files.structured import (
    FRAME_READERS,
    JSON_LINES,
    WORKBOOKS,
    frame_rows,
    json_rows,
    workbook_rows,
)
from study.files.text import read_text

# Only in a column of numbers. In a column of text they are what someone typed.
MISSING_NUMBERS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "."})
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)
MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class TextTable:
    path: Path
    header: list[str]
    header_line: int
    cells: NDArray[np.object_]  # Rows by columns.
    lines: NDArray[np.intp]  # Where each row starts in the file.

    def __len__(self) -> int:
        return len(self.lines)

    def has(self, name: str) -> bool:
        return folded(name) in map(folded, self.header)

    def take(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> "TextTable":
        return TextTable(
            self.path, self.header, self.header_line, self.cells[rows], self.lines[rows]
        )

    def text(self, name: str) -> NDArray[np.object_]:
        """A column exactly as typed."""
        matches = [at for at, each in enumerate(self.header) if each == name] or [
            at for at, each in enumerate(self.header) if folded(each) == folded(name)
        ]
        if len(matches) == 1:
            return self.cells[:, matches[0]]
        if matches:
            cause, remedy = f"{len(matches)} columns are named '{name}'.", "Rename all but one."
        else:
            cause, remedy = f"There is no column '{name}'.", suggestion(name, self.header)
        raise StudyError(cause, remedy, self.path, self.header_line)

    def labels(self, name: str) -> NDArray[np.object_]:
        """A column of names or ids, without the spaces around them."""
        return np.array([cell.strip() for cell in self.text(name)], dtype=object)

    def numbers(
        self, name: str, remedy: str = "", blank: NDArray[np.bool_] | bool = False
    ) -> NDArray[np.float64]:
        """A column of numbers with decimal points or commas; NaN where missing or `blank`."""
        codes, distinct = pd.factorize(np.where(blank, "", self.text(name)))
        spellings = [_plain(each) for each in distinct]
        for at, spelling in enumerate(spellings):
            if not _is_number_or_missing(spelling):
                raise self.error(
                    int(np.argmax(codes == at)),
                    f"'{spelling}' in column '{name}' is not a number.",
                    remedy or "Correct it, or leave the cell empty.",
                )
        for mark, word in ((",", "comma"), (".", "point")):
            marked = [each for each in spellings if mark in each and not is_missing(each)]
            doubtful = marked and all(map(MAYBE_THOUSANDS.fullmatch, marked))
            if doubtful and (mark == "," or self._has_decimal_commas()):
                raise self.error(
                    int(np.argmax(codes == spellings.index(marked[0]))),
                    f"The {word} in '{marked[0]}' (column '{name}') may be for thousands.",
                    "Save the file with decimal points and without thousands separators.",
                )
        values = [
            np.nan if is_missing(each) else float(each.replace(",", ".")) for each in spellings
        ]
        return np.array(values, dtype=float)[codes]

    def frame(self, columns: Sequence[str] = (), text: Collection[str] = ()) -> pd.DataFrame:
        """The named columns (or all), as numbers where every cell is one, else as text.

        Columns in `text` are never read as numbers. An empty cell is missing.
        """
        typed = {}
        for name in columns or filter(None, self.header):
            cells = self.text(name)
            if name not in text and all(_is_number_or_missing(_plain(each)) for each in set(cells)):
                typed[name] = pd.Series(self.numbers(name))
            else:
                typed[name] = pd.Series(self.labels(name), dtype="str").replace("", None)
        return pd.DataFrame(typed)

    def _has_decimal_commas(self) -> bool:
        cells = self.cells.ravel().tolist()
        return any("," in cell and NUMBER.fullmatch(cell.strip()) for cell in cells)

    def error(self, row: int | np.integer, cause: str, remedy: str) -> StudyError:
        return StudyError(cause, remedy, self.path, int(self.lines[row]))


def read_table(
    path: str | PathLike[str],
    columns: Sequence[str] = (),
    *,
    encoding: str | None = None,
    separator: str | None = None,
    sheet: str | None = None,
    quoted: bool = True,
) -> TextTable:
    """Read delimited text or JSON Lines (gzipped or not), xlsx, Parquet, SPSS, SAS or Stata.

    The header is the first row that holds `columns`. Rows with nothing in them are passed over.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix in WORKBOOKS:
        rows = workbook_rows(path, columns, sheet)
    elif suffix in FRAME_READERS:
        rows = frame_rows(path)
    elif path.name.lower().removesuffix(".gz").endswith(JSON_LINES):
        rows = json_rows(path, encoding)
    elif suffix in (".xls", ".ods", ".numbers", ".zip"):
        raise StudyError(f"A {suffix} file cannot be read.", "Save the table as xlsx or CSV.", path)
    else:
        rows = delimited_rows(read_text(path, encoding), path, columns, separator, quoted)
    header_line, header = next(rows)
    header = [name.strip() for name in header]
    while header and not header[-1]:
        header.pop()
    width, kept, lines = len(header), [], []
    for line, fields in rows:
        if not any(map(str.strip, fields)):
            continue
        if len(fields) != width:
            if len(fields) < width or any(map(str.strip, fields[width:])):
                raise StudyError(
                    f"This row has {len(fields)} fields where the header has {width}.",
                    "Put text that holds the separator or a line break in double quotes, "
                    "and remove any notes below the table.",
                    path,
                    line,
                )
            fields = fields[:width]
        kept.append(fields)
        lines.append(line)
    if not kept:
        raise StudyError("There are no rows below the header.", "Check the export.", path)
    return TextTable(path, header, header_line, np.array(kept, dtype=object), np.array(lines))


def _plain(cell: str) -> str:
    return cell.strip().replace("\N{MINUS SIGN}", "-")


def is_missing(spelling: str) -> bool:
    return spelling.lower() in MISSING_NUMBERS


def _is_number_or_missing(spelling: str) -> bool:
    return is_missing(spelling) or NUMBER.fullmatch(spelling) is not None
