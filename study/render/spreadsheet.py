"""CSV files whose text a spreadsheet will not run as a formula."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from study.files.atomic import replacing

# Apostrophes that a text starts with count too, so that the guard can be taken off exactly.
NEEDS_GUARD = re.compile(r"(?![-+]?\d+(\.\d+)?\Z)'*\s*[-=+@]")
MAY_NEED_GUARD = "^[^0-9A-Za-z]*[-=+@]"


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write numbers at full precision, and an apostrophe before text such as `=1+1`."""
    with replacing(path) as scratch:
        _guarded(frame).to_csv(scratch, index=False, lineterminator="\r\n")


def csv_text(frame: pd.DataFrame) -> str:
    return _guarded(frame).to_csv(index=False, lineterminator="\r\n")


def _guarded(frame: pd.DataFrame) -> pd.DataFrame:
    guarded = frame.rename(columns=guard)
    for at, dtype in enumerate(frame.dtypes):
        column = frame.iloc[:, at]
        # Most columns of text need no guard, which one quick search shows.
        is_safe = (
            isinstance(dtype, pd.StringDtype) and not column.str.contains(MAY_NEED_GUARD).any()
        )
        if not (is_safe or pd.api.types.is_numeric_dtype(dtype)):
            guarded.isetitem(at, column.astype(object).map(guard))
    return guarded


def guard(value: Any) -> Any:
    """A value as `write_csv` writes it."""
    return f"'{value}" if isinstance(value, str) and NEEDS_GUARD.match(value) else value


def restore_text(series: pd.Series) -> pd.Series:
    """A column of text as it was before `write_csv`."""
    return series.map(_unguarded, na_action="ignore")


def _unguarded(value: Any) -> Any:
    return value[1:] if isinstance(value, str) and guard(value[1:]) == value else value
