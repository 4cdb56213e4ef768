"""Figures that an earlier report drew, kept so that only those that changed are drawn again."""

import hashlib
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any

import cloudpickle

from study.files.atomic import replacing
from study.hashing import installed_code
from study.render.figures import to_images
from study.render.model import Figure

FORMATS = ("pdf", "png")


class DrawnFigures:
    """With no folder, nothing is kept."""

    def __init__(self, folder: Path | None) -> None:
        self.folder, self._used = folder, set[Path]()

    def images(self, figure: Figure, notice: str, lacking: set[str]) -> dict[str, bytes]:
        if self.folder is None or (key := _key(figure, notice)) is None:
            return to_images(figure, notice, lacking)
        paths = {suffix: self.folder / f"{key}.{suffix}" for suffix in FORMATS}
        self._used.update(paths.values())
        with suppress(FileNotFoundError):
            return {suffix: path.read_bytes() for suffix, path in paths.items()}
        images = to_images(figure, notice, missing := set[str]())
        lacking |= missing
        if not missing:  # Otherwise the user may yet install a font.
            for suffix, path in paths.items():
                with replacing(path) as scratch:
                    scratch.write_bytes(images[suffix])
        return images

    def forget_the_rest(self) -> None:
        for path in {*self.folder.glob("*")} - self._used if self.folder else ():
            path.unlink()


class _SteadyPickler(cloudpickle.Pickler):
    def persistent_id(self, value: Any) -> list[str] | None:
        """A set of names would come in another order in each process."""
        is_names = isinstance(value, set) and all(isinstance(each, str) for each in value)
        return sorted(value) if is_names else None


def _key(figure: Figure, notice: str) -> str | None:
    """A hash of the drawing function and all the data that it holds. No pickle is ever loaded."""
    try:
        _SteadyPickler(drawn := BytesIO()).dump((figure.draw, figure.size, notice))
    except Exception:  # It holds something that has no such form, and so is drawn every time.
        return None
    # It calls other functions, which a pickle only names.
    return hashlib.sha256(installed_code().encode() + drawn.getvalue()).hexdigest()[:32]
