"""Fitted state as a JSON file and a file of arrays. Reading it runs no code that it names.

State is made of None, numbers, text, arrays, sparse matrices, lists, tuples and dicts, and of the
dataclasses and named tuples that the caller lists. Those are built by calling them with their
fields, so a file chooses only among that list.
"""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile
from zlib import error as ZlibError

import numpy as np
from scipy.sparse import csr_array

from study.errors import StudyError

FORMAT_VERSION = 1
DAMAGE = (OSError, EOFError, BadZipFile, ZlibError, LookupError, TypeError, ValueError)


def state_files(stem: Path) -> tuple[Path, Path]:
    return stem.with_name(f"{stem.name}.json"), stem.with_name(f"{stem.name}.npz")


def write_state(state: Any, stem: Path, types: Iterable[type] = ()) -> None:
    arrays: dict[str, Any] = {}
    tree = {"format_version": FORMAT_VERSION, "state": _encoded(state, arrays, set(types))}
    described, stored = state_files(stem)
    described.parent.mkdir(parents=True, exist_ok=True)
    described.write_text(json.dumps(tree, allow_nan=False))
    # As `savez_compressed` writes it, at a level that is several times as fast.
    with ZipFile(stored, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)


def read_state(stem: Path, types: Iterable[type] = ()) -> Any:
    described, stored = state_files(stem)
    try:
        tree = json.loads(described.read_bytes())
        if tree["format_version"] <= FORMAT_VERSION:
            with stored.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                return _decoded(tree["state"], arrays, {each.__name__: each for each in types})
    except DAMAGE as error:
        cause = f"This saved state cannot be read ({type(error).__name__}: {error})."
        raise StudyError(cause, "Copy the folder again, or train again.", described) from None
    raise StudyError("A later release of study wrote this file.", "Upgrade study.", described)


def _encoded(value: Any, arrays: dict[str, Any], types: set[type]) -> Any:
    def inner(part: Any) -> Any:
        return _encoded(part, arrays, types)

    if isinstance(value, str):
        return str(value)
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        name = f"a{len(arrays)}"
        arrays[name] = value
        return {"array" if isinstance(value, np.ndarray) else "scalar": name}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, csr_array):
        return {"sparse": inner([(value.data, value.indices, value.indptr), value.shape])}
    if type(value) in types:
        names = [each.name for each in fields(value)] if is_dataclass(value) else value._fields
        parts = {name: inner(getattr(value, name)) for name in names}
        return {"type": type(value).__name__, "fields": parts}
    if type(value) is list:
        return list(map(inner, value))
    if type(value) is tuple:
        return {"tuple": list(map(inner, value))}
    if isinstance(value, Mapping):
        return {"dict": [[inner(key), inner(each)] for key, each in value.items()]}
    raise StudyError(
        f"A {type(value).__name__} cannot be saved as JSON and arrays.",
        "Turn it into arrays in the scorer's `to_saved`, or list its dataclass in `saved_types`.",
    )


def _decoded(node: Any, arrays: Mapping[str, Any], types: Mapping[str, type]) -> Any:
    def inner(part: Any) -> Any:
        return _decoded(part, arrays, types)

    match node:
        case list():
            return list(map(inner, node))
        case {"array": name}:
            return arrays[name]
        case {"scalar": name}:
            return arrays[name][()]
        case {"float": text}:
            return float(text)
        case {"sparse": parts}:
            matrix = csr_array(*inner(parts))
            matrix.check_format()
            return matrix
        case {"type": name, "fields": dict(named)}:
            return types[name](**{key: inner(each) for key, each in named.items()})
        case {"tuple": parts}:
            return tuple(map(inner, parts))
        case {"dict": pairs}:
            return dict(inner(pairs))
        case dict():
            raise ValueError(f"unknown entry {list(node)}")
    return node
