"""The one way to write a folder of outputs: nothing of the user's is lost, nothing stale stays.

A ledger in the folder's workspace says what the outputs were made from, and lists their hashes.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from study.errors import StudyError, listed
from study.files.atomic import replacing, writing

FORMAT_VERSION = 2
MANIFEST, WORKSPACE, DEFAULT_PARENT = "manifest.json", ".study", Path("reports")
REPORT_FILES = (MANIFEST, "report.tex", "report.html", "report.docx", "numbers.tex")
REPORT_FOLDERS = ("tables", "figures")
# These write a few files and no manifest, so they can share a folder with a report.
WITHOUT_REPORT = ("fit", "splits")
# What these write is replaced only by the same command.
COSTLY = {"run": "a study's results", "train": "a trained scorer"}


@dataclass(frozen=True)
class Origin:
    """What outputs are made from."""

    command: str
    sources: Sequence[Path] = ()  # The files that the user named: a design, a plan, a table.
    inputs: Sequence[Path] = ()  # Any other files that are read.

    @property
    def has_report(self) -> bool:
        return self.command not in WITHOUT_REPORT

    def ledger_path(self, folder: Path) -> Path:
        return folder / WORKSPACE / f"{'report' if self.has_report else self.command}.json"

    def places(self, folder: Path) -> list[str]:
        """Relative, so that a project can move with its reports."""
        here = folder.resolve()
        paths = [source.resolve() for source in self.sources]
        return [
            Path(os.path.relpath(path, here) if path.drive == here.drive else path).as_posix()
            for path in paths
        ]

    def contents(self) -> list[str]:
        return [file_hash(path) if path.is_file() else path.name for path in self.sources]


def default_folder(name: str, origin: Origin) -> Path:
    """`reports/NAME`, or a longer name if that holds the outputs of another source."""
    parents = [source.resolve().parent.name for source in origin.sources[:1]]
    longer = "_".join([*filter(None, parents), name])
    numbers = range(2, 2 + len(list(DEFAULT_PARENT.glob("*"))))  # Enough to find a free name.
    names = [name, longer, *(f"{longer}_{number}" for number in numbers)]
    ledgers = {DEFAULT_PARENT / each: _ledger(DEFAULT_PARENT / each, origin) for each in names}
    own = [folder for folder, ledger in ledgers.items() if _is_from(origin, ledger, folder)]
    return own[0] if own else next(folder for folder in ledgers if not ledgers[folder])


def read_manifest(folder: Path) -> dict[str, Any]:
    """Empty if the folder has no manifest of ours."""
    manifest = read_json(folder / MANIFEST)
    version = manifest.get("format_version")
    if manifest.get("written_by") != "study" or not isinstance(version, int):
        return {}
    if version > FORMAT_VERSION:
        raise StudyError("A later release of study wrote this folder.", "Upgrade study.", folder)
    return manifest


def is_intact(folder: Path) -> bool:
    """Whether it has a manifest, and every file is as that lists it."""
    files = read_manifest(folder).get("files")
    return files is not None and len(_unchanged(folder, files)) == len(files)


def paths_among(*given: object) -> list[Path]:
    """Those of a command's arguments that name files, and are not frames or mappings."""
    return [Path(each) for each in given if isinstance(each, str | os.PathLike)]


def claim(folder: Path, origin: Origin) -> None:
    require_fit(folder, origin)
    with writing(folder):
        (folder / WORKSPACE).mkdir(parents=True, exist_ok=True)


def require_fit(folder: Path, origin: Origin, names: Sequence[str] = ()) -> None:
    """Refuse an unfit folder before any long work. `names` are files that will be written."""
    names = [*names, *REPORT_FILES] if origin.has_report else names
    # Listed before the ledger is read, since another writer records a file before it moves it in.
    present = [name for name in names if (folder / name).exists()]
    ledger = _ledger(folder, origin)
    if (command := ledger.get("command")) in COSTLY and command != origin.command:
        raise StudyError(f"This folder holds {COSTLY[command]}.", "Choose another folder.", folder)
    folders = REPORT_FOLDERS if origin.has_report else ()
    _require_inputs_apart(folder, origin, [*names, *ledger.get("files", ()), *folders])
    _require_free(folder, [name for name in present if name not in ledger.get("files", ())])


class Outputs:
    """Files are written under `staging`, and `publish` moves them into the folder."""

    def __init__(self, folder: Path, origin: Origin, about: Mapping[str, Any]) -> None:
        self.folder, self.origin, self.about = folder, origin, about
        self.staging = folder / WORKSPACE / "staging"
        self.drawn_figures = folder / WORKSPACE / "figures"
        self.published: dict[str, str] = {}

    @property
    def paths(self) -> list[Path]:
        return [self.folder / name for name in self.published]

    def publish(self) -> None:
        """Stopped at any point, this leaves no file of ours that the ledger does not list."""
        paths = sorted(path for path in self.staging.rglob("*") if path.is_file())
        new = {path.relative_to(self.staging).as_posix(): file_hash(path) for path in paths}
        if self.origin.has_report:
            new = {MANIFEST: self._stage_manifest(self.published | new)} | new
        earlier = _ledger(self.folder, self.origin).get("files", {})
        _require_inputs_apart(self.folder, self.origin, list(new))
        # An edited table is set aside, but exported splits may since have become someone's data.
        ours = earlier if self.origin.has_report else _unchanged(self.folder, earlier)
        _require_free(self.folder, sorted({*new} - {*ours} - _unchanged(self.folder, new)))
        for name in {*ours} - {*self.published, MANIFEST}:
            path = self.folder / name
            if name in new or path.resolve().is_relative_to(self.folder.resolve()):
                _clear(path, (earlier[name], new.get(name)))
        self.published |= new
        self._write_ledger()
        for name in new:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(self.staging / name, self.folder / name)

    def _stage_manifest(self, files: Mapping[str, str]) -> str:
        head = {"written_by": "study", "format_version": FORMAT_VERSION}
        others = {name: digest for name, digest in files.items() if name != MANIFEST}
        _write_json({**head, **self.about, "files": others}, self.staging / MANIFEST)
        return file_hash(self.staging / MANIFEST)

    def _write_ledger(self) -> None:
        ledger = {
            "command": self.origin.command,
            "sources": self.origin.places(self.folder),
            "contents": self.origin.contents(),
            "files": self.published,
        }
        _write_json(ledger, self.origin.ledger_path(self.folder))


@contextmanager
def outputs(
    folder: Path, origin: Origin, about: Mapping[str, Any] | None = None
) -> Iterator[Outputs]:
    """Publishes what is staged when the block ends well. `about` goes into the manifest.

    One writer at a time holds a folder, so that two never mix their files.
    """
    claim(folder, origin)
    with writing(folder), FileLock(folder / WORKSPACE / "lock"):
        written = Outputs(folder, origin, about or {})
        shutil.rmtree(written.staging, ignore_errors=True)
        written.staging.mkdir()
        try:
            yield written
            if not written.published or any(each.is_file() for each in written.staging.rglob("*")):
                written.publish()
        finally:
            shutil.rmtree(written.staging, ignore_errors=True)


@contextmanager
def output_file(path: Path, inputs: Sequence[Path]) -> Iterator[Path]:
    """A scratch path for one file, which replaces only one that was written here and not edited."""
    ledger = path.parent / WORKSPACE / f"{path.name}.sha256"

    def require_ours() -> None:
        if path.resolve() in [each.resolve() for each in inputs]:
            raise StudyError("This is the input too.", "Give another name with --out.", path)
        ours = path.is_file() and ledger.is_file() and ledger.read_text() == file_hash(path)
        if os.path.lexists(path) and not ours:
            cause = "This already exists, and study did not write it or it was edited."
            raise StudyError(cause, "Move or remove it, or give another name with --out.", path)

    with writing(path):
        require_ours()
        with replacing(path) as scratch:
            yield scratch
            require_ours()
            with replacing(ledger) as record:
                record.write_text(file_hash(scratch))


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _ledger(folder: Path, origin: Origin) -> dict[str, Any]:
    """A folder from the first release, or copied without its workspace, has only a manifest."""
    ledger = read_json(origin.ledger_path(folder))
    if not (origin.has_report and (manifest := read_manifest(folder))):
        return ledger
    files = {MANIFEST: "", **manifest.get("files", {}), **ledger.get("files", {})}
    command = "run" if "design" in manifest else "train" if "saved_scorer" in manifest else None
    return {"command": command} | ledger | {"files": files}


def _is_from(origin: Origin, ledger: Mapping[str, Any], folder: Path) -> bool:
    """A source is known by its place, or by its content if nothing is left in that place."""
    if "sources" not in ledger:
        return bool(ledger) and (ledger["command"] == "run") == (origin.command == "run")
    if ledger["command"] != origin.command or len(ledger["sources"]) != len(origin.sources):
        return False
    pairs = zip(ledger["sources"], origin.places(folder), strict=True)
    moved = [at for at, (then, now) in enumerate(pairs) if then != now]
    return all(
        not (folder / ledger["sources"][at]).exists()
        and ledger["contents"][at] == origin.contents()[at]
        for at in moved
    )


def _require_inputs_apart(folder: Path, origin: Origin, names: Sequence[str]) -> None:
    targets = {(folder / name).resolve() for name in names}
    for path in (*origin.sources, *origin.inputs):
        if targets & {path.resolve(), *path.resolve().parents}:
            cause = f"This input lies where the outputs in {folder} would go."
            raise StudyError(cause, "Move it, or choose another folder.", path)


def _require_free(folder: Path, names: Sequence[str]) -> None:
    if taken := [name for name in names if os.path.lexists(folder / name)]:
        cause = f"This folder holds {listed(taken, 4)}, which study did not write or was edited."
        raise StudyError(cause, "Move or remove what is there, or choose another folder.", folder)


def _unchanged(folder: Path, hashes: Mapping[str, str]) -> set[str]:
    present = [name for name in hashes if (folder / name).is_file()]
    return {name for name in present if file_hash(folder / name) == hashes[name]}


def _clear(path: Path, our_hashes: tuple[str | None, ...]) -> None:
    """Remove a file that we wrote. One that was edited since is only renamed."""
    if path.is_file():
        if (found := file_hash(path)) in our_hashes:
            path.unlink()
        else:
            path.replace(path.with_stem(f"{path.stem}.edited-{found[:8]}"))


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def _write_json(content: Mapping[str, Any], path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(content, indent=1, ensure_ascii=False), encoding="utf-8")
