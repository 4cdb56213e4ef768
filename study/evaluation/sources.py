"""A data frame read as a file is, so that both face the same checks."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import TypeAlias

import numpy as np
import pandas as pd

from study.errors import StudyError, suggestion
from study.files.table import TextTable, read_table
from study.metrics.scale import Floats

Data: TypeAlias = pd.DataFrame | str | PathLike[str]


@dataclass(frozen=True)
class FrameTable:
    frame: pd.DataFrame
    path = None

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def header(self) -> list[str]:
        return list(self.frame.columns)

    def take(self, rows: np.ndarray) -> "FrameTable":
        return FrameTable(self.frame.iloc[rows])

    def labels(self, name: str) -> pd.Series:
        if name not in self.header:
            raise StudyError(f"There is no column '{name}'.", suggestion(name, self.header))
        if self.header.count(name) > 1:
            raise StudyError(f"Several columns are named '{name}'.", "Rename all but one.")
        return self.frame[name].reset_index(drop=True)

    def numbers(self, name: str, remedy: str = "") -> Floats:
        cells = self.labels(name)
        if not pd.api.types.is_numeric_dtype(cells):
            cells = cells.astype(object).replace("", None)
        values = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
        if len(bad := np.flatnonzero(np.isnan(values) & cells.notna().to_numpy())):
            raise self.error(
                bad[0], f"'{cells[bad[0]]}' in column '{name}' is not a number.", remedy
            )
        return values

    def error(self, row: int, cause: str, remedy: str) -> StudyError:
        return StudyError(f"Row {self.frame.index[row]}: {cause}", remedy)


Source = FrameTable | TextTable


def open_source(data: Data, columns: Sequence[str]) -> Source:
    if isinstance(data, str | PathLike):
        return read_table(data, columns)
    frame = pd.DataFrame(data)
    if not len(frame):
        raise StudyError("The data frame has no rows.", "Check the filter that made it.")
    return FrameTable(frame)


def labels_of(source: Source, name: str) -> pd.Series:
    labels = source.labels(name)
    return labels if isinstance(labels, pd.Series) else pd.Series(labels, dtype=object)
