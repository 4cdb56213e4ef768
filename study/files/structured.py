"""Rows of files that have their own structure: workbooks, JSON Lines and statistical formats."""

import json
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd

from study.errors import StudyError, listed, suggestion
from study.files.delimited import Row
from study.files.header import HEADER_WITHIN, find_header, folded
from study.files.text import read_text

# Labelled values are read as their codes, since a score labelled "full credit" is still a 2.
FRAME_READERS: dict[str, Callable[[Path], pd.DataFrame]] = {
    ".parquet": pd.read_parquet,
    ".dta": lambda path: pd.read_stata(path, convert_categoricals=False),
    ".sav": lambda path: pd.read_spss(path, convert_categoricals=False),
    ".zsav": lambda path: pd.read_spss(path, convert_categoricals=False),
    ".sas7bdat": lambda path: _pyreadstat("read_sas7bdat", path),
    ".xpt": lambda path: _pyreadstat("read_xport", path),
}
WORKBOOKS = (".xlsx", ".xlsm")
JSON_LINES = (".jsonl", ".ndjson")


def frame_rows(path: Path) -> Iterator[Row]:
    """Numbered as if the header were line 1."""
    frame = _opened(FRAME_READERS[path.suffix.lower()], path)
    frame = frame.reset_index(drop=frame.index.name in (None, *frame.columns))
    columns = [list(map(_spelled, column.array)) for _, column in frame.items()]
    return enumerate(
        chain([list(map(str, frame.columns))], map(list, zip(*columns, strict=True))), 1
    )


def workbook_rows(path: Path, columns: Sequence[str], sheet: str | None) -> Iterator[Row]:
    sheets = _opened(
        lambda at: pd.read_excel(at, None, header=None, dtype=object, na_filter=False), path
    )
    rows = {
        name: [list(map(_spelled, row)) for row in cells.to_numpy()]
        for name, cells in sheets.items()
    }
    if sheet is None:
        wanted = set(map(folded, columns))
        held = {
            name: max(len(wanted & set(map(folded, row))) for row in cells[:HEADER_WITHIN])
            for name, cells in rows.items()
            if cells
        }
        best = [name for name in held if held[name] == max(held.values())] or list(rows)[:1]
        if len(best) > 1 and held[best[0]]:
            cause = f"Several sheets hold these columns: {listed(best)}."
            raise StudyError(cause, "Name one with `sheet`, or put all rows on one.", path)
        sheet = best[0]
    if sheet not in rows:
        raise StudyError(f"There is no sheet '{sheet}'.", suggestion(sheet, rows), path)
    header = find_header(rows[sheet][:HEADER_WITHIN], columns, path)
    return islice(enumerate(rows[sheet], 1), header, None)


def json_rows(path: Path, encoding: str | None) -> Iterator[Row]:
    records = {}
    for line, text in enumerate(read_text(path, encoding).split("\n"), 1):
        try:
            # Numbers keep their spelling, so that prompt 11.10 is not 11.1.
            records[line] = json.loads(text.strip() or "{}", parse_int=str, parse_float=str)
        except (ValueError, RecursionError):
            records[line] = None
        if not isinstance(records[line], dict):
            raise StudyError("This is not a JSON object.", "Give one on each line.", path, line)
    header = list(dict.fromkeys(chain.from_iterable(records.values())))
    yield 1, header
    for line, record in records.items():
        yield line, [_spelled(record.get(name)) for name in header]


def _opened(reader: Callable[[Path], Any], path: Path) -> Any:
    try:
        return reader(path)
    except Exception as error:  # Each library has its own exceptions for a damaged file.
        raise StudyError(f"Cannot read this file: {error}", "Export it again.", path) from None


def _pyreadstat(reader: str, path: Path) -> pd.DataFrame:
    import pyreadstat

    return getattr(pyreadstat, reader)(str(path))[0]


def _spelled(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if pd.isna(cell) is True:
        return ""
    return str(cell).removesuffix(".0")
