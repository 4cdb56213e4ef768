"""One column of a table, with whatever its file says about it."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from study.files.labels import as_label, as_text
from study.files.numbers import PLAIN, as_programs_write, is_missing, numeral

PADDED = re.compile(r"0\d+")

Mask = NDArray[np.bool_]
Rows = NDArray[np.bool_] | NDArray[np.intp]


class Entry(NamedTuple):
    """A cell of a file whose cells each have their own type."""

    text: str = ""
    number: float = np.nan  # The number behind the text, unrounded.
    fault: tuple[str, str] | None = None  # Why its content is lost, and the remedy.


@dataclass(frozen=True)
class FileColumn:
    cells: pd.Series
    typed: bool = False  # The file declares the column's type, so its text is meant as text.
    stored: NDArray[np.float64] | None = None  # The numbers behind cells that are shown as text.
    faults: NDArray[np.object_] | None = None
    user_missing: Mask | None = None  # Cells that hold one of the file's own missing codes.
    value_labels: Mapping[Any, str] = field(default_factory=dict)
    measure: str = ""  # SPSS's nominal, ordinal or scale.

    @classmethod
    def of_entries(cls, entries: Sequence[Entry]) -> "FileColumn":
        texts, numbers, faults = zip(*entries, strict=True)
        return cls(
            pd.Series(texts, dtype=object),
            stored=np.array(numbers),
            faults=np.fromiter(faults, object) if any(faults) else None,
        )

    def take(self, rows: Rows) -> "FileColumn":
        by_row: dict[str, Any] = {
            name: values[rows]
            for name in ("stored", "faults", "user_missing")
            if (values := getattr(self, name)) is not None
        }
        return replace(self, cells=self.cells.iloc[rows], **by_row)

    @property
    def is_numeric(self) -> bool:
        return self.cells.dtype.kind in "iufb"

    @cached_property
    def distinct(self) -> tuple[NDArray[np.intp], list[Any]]:
        """Each row's position among the distinct values, of which the last is None, for missing."""
        cells = self.cells
        if cells.dtype == object and pd.api.types.infer_dtype(cells) == "mixed":
            cells = cells.map(lambda cell: cell if np.isscalar(cell) else as_text(cell))
        positions, values = pd.factorize(cells)
        return positions, [*(values.to_numpy() if cells.dtype == object else values.array), None]

    def each(self, convert: Callable[[Any], Any], dtype: type = object) -> NDArray:
        """A function of every cell, worked out once for each distinct value."""
        positions, values = self.distinct
        return np.fromiter(map(convert, values), dtype, len(values))[positions]

    @cached_property
    def plain_numbers(self) -> NDArray[np.float64] | None:
        """A quick way through the usual column of a text file."""
        is_text = not self.typed and self.stored is None
        return as_programs_write(self.cells) if is_text else None

    def stored_numbers(self) -> NDArray[np.float64]:
        """The numbers that the file holds as numbers; NaN for other cells."""
        if self.stored is not None:
            return self.stored.copy()
        if self.is_numeric and str(self.cells.dtype).lower() != "float32":
            return self.cells.to_numpy(dtype=float, na_value=np.nan, copy=True)
        return self.each(_as_number, float) if self.typed else np.full(len(self.cells), np.nan)

    def holds_numbers(self) -> bool:
        if self.is_numeric or self.plain_numbers is not None:
            return True
        written = self.take(np.isnan(self.stored_numbers())).distinct[1]
        return all(is_missing(each) or numeral(each) for each in map(as_text, written))

    def is_factor(self) -> bool:
        """By what the file says of the column, or else by whether most of its values are words."""
        if isinstance(self.cells.dtype, pd.CategoricalDtype) or self.cells.dtype.kind == "b":
            return True
        if self.measure in ("nominal", "ordinal"):
            return True
        if self.value_labels and self.measure != "scale":
            return bool(self.cells.dropna().isin(self.value_labels).all())
        if self.is_numeric or self.plain_numbers is not None:
            return False
        stored = ~np.isnan(self.stored_numbers())
        shown = set(self.take(stored).each(as_label))
        written = set(self.take(~stored).each(as_label)) - {""}
        if shown and {each.upper() for each in shown} <= {"TRUE", "FALSE"}:
            return True
        if self.typed and not shown and written and all(map(_is_python_number, written)):
            return True  # Whoever made the column could have made it numeric.
        words = {each for each in written if not is_missing(each)}
        if any(map(PADDED.fullmatch, shown | words)):
            return True
        numeric = shown | set(filter(numeral, words))
        return 2 * len(numeric) < len(shown | words)


@dataclass(frozen=True)
class Contents:
    """What the reader of one format found."""

    header: list[str]
    columns: list[FileColumn]
    lines: NDArray[np.intp]  # Where each row starts in the file.
    header_line: int | None = 1
    notes: list[str] = field(default_factory=list)
    separator: str | None = None
    # Where text is quoted: whether NA never is, as when R writes a missing value.
    bare_na: bool | None = None
    sheets: NDArray[np.object_] | None = None  # Each row's sheet, where several are stacked.


def _as_number(value: object) -> float:
    if isinstance(value, np.float32):  # Widened as it stands, 0.1 would be 0.10000000149.
        return float(np.format_float_positional(value))
    return float(value) if isinstance(value, Real | Decimal | np.bool_) else np.nan


def _is_python_number(text: str) -> bool:
    return "," not in text and PLAIN.fullmatch(text) is not None
