"""A run's folder: the manifest, and which of its files are ours."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from study.errors import StudyError
from study.execution.store import FORMAT_VERSION
from study.files.atomic import replacing

MANIFEST = "manifest.json"
RESULTS, PREDICTIONS, PROMPTS = "results.csv", "predictions.parquet", "prompt_summary.csv"
OUR_NAMES = (MANIFEST, RESULTS, PREDICTIONS, PROMPTS, "report.tex", "report.html", "numbers.tex")


def read_manifest(folder: Path) -> dict[str, Any]:
    """Empty if the folder has no manifest of ours."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        version = int(manifest["format_version"]) if manifest["written_by"] == "study" else None
    except (OSError, ValueError, KeyError, TypeError):
        return {}
    if version and version > FORMAT_VERSION:
        raise StudyError("A later release of study wrote this folder.", "Upgrade study.", folder)
    return manifest if version else {}


def claim(folder: Path) -> None:
    """Make the folder ours, unless that would overwrite someone else's files."""
    if read_manifest(folder):
        return
    if not (folder / "cells").is_dir():
        for name in filter(lambda name: (folder / name).exists(), OUR_NAMES):
            cause = f"This folder holds a {name} that study did not write."
            raise StudyError(cause, "Choose another folder with --out.", folder)
    with writing(folder):
        write_manifest(folder, {}, [])


def clear_outputs(folder: Path) -> None:
    """Remove what the last run wrote, so that none of it can pass for current.

    A file that has been edited since is no longer ours, so it is renamed instead.
    """
    for name, written in read_manifest(folder).get("files", {}).items():
        path = folder / name
        if path.is_file() and path.resolve().is_relative_to(folder.resolve()):
            now = _hash(path)
            if now == written:
                path.unlink(missing_ok=True)
            else:
                path.replace(path.with_stem(f"{path.stem}.edited-{now[:8]}"))


def write_manifest(folder: Path, about: dict[str, Any], written: Iterable[Path]) -> None:
    files = {path.relative_to(folder).as_posix(): _hash(path) for path in written}
    manifest = {"written_by": "study", "format_version": FORMAT_VERSION, **about, "files": files}
    with replacing(folder / MANIFEST) as scratch:
        scratch.write_text(json.dumps(manifest, indent=1, ensure_ascii=False), encoding="utf-8")


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StudyError(
            f"Cannot write here: {error.strerror or error}.",
            "Free some space, close any open results, or choose another folder with --out.",
            folder,
        ) from None


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
