"""The one reader of tables. Every cell is text as typed until a caller asks for numbers."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from study.errors import StudyError, suggestion
from study.files.delimited import Row, delimited_rows
from study.files.header import HEADER_WITHIN, find_header, folded
from study.files.text import read_text

# Only in a column of numbers. In a column of text they are what someone typed.
MISSING_NUMBERS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "."})
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)
MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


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
        with_comma = [each for each in spellings if "," in each]
        if with_comma and all(map(MAYBE_THOUSANDS.fullmatch, with_comma)):
            raise self.error(
                int(np.argmax(codes == spellings.index(with_comma[0]))),
                f"The comma in '{with_comma[0]}' (column '{name}') may mark decimals or thousands.",
                "Save the column with decimal points and without thousands separators.",
            )
        values = [
            np.nan if each.lower() in MISSING_NUMBERS else float(each.replace(",", "."))
            for each in spellings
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

    def error(self, row: int | np.integer, cause: str, remedy: str) -> StudyError:
        return StudyError(cause, remedy, self.path, int(self.lines[row]))


def read_table(
    path: str | PathLike[str],
    columns: Sequence[str] = (),
    *,
    encoding: str | None = None,
    separator: str | None = None,
    quoted: bool = True,
) -> TextTable:
    """Read delimited text (gzipped or not), xlsx or Parquet.

    The header is the first row that holds `columns`. Rows with nothing in them are passed over.
    """
    path = Path(path)
    if path.suffix.lower() in (".xlsx", ".xlsm", ".parquet"):
        rows = _binary_rows(path, columns)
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


def _binary_rows(path: Path, columns: Sequence[str]) -> Iterator[Row]:
    try:
        if path.suffix.lower() == ".parquet":
            frame = pd.read_parquet(path)
            cells = [list(frame.columns), *frame.itertuples(index=False)]
        else:
            cells = pd.read_excel(path, header=None, dtype=object, na_filter=False).to_numpy()
    except Exception as error:  # Each library has its own exceptions for a damaged file.
        raise StudyError(f"Cannot read this file: {error}", "Export it again.", path) from None
    rows = ([_spelled(cell) for cell in row] for row in cells)
    top = list(islice(rows, HEADER_WITHIN))
    return islice(enumerate(chain(top, rows), 1), find_header(top, columns, path), None)


def _spelled(cell: object) -> str:
    if pd.isna(cell) is True:
        return ""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _plain(cell: str) -> str:
    return cell.strip().replace("\N{MINUS SIGN}", "-")


def _is_number_or_missing(spelling: str) -> bool:
    return spelling.lower() in MISSING_NUMBERS or NUMBER.fullmatch(spelling) is not None
