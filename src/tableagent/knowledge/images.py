"""Pictures that cells name, taken from one folder and nowhere else."""

from __future__ import annotations

import base64
import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from tableagent.errors import TableAgentError, require

SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff", ".avif")
_UNREADABLE_SUFFIXES = (".heic", ".svg")
"""Known too, so that such a picture is reported and not judged by its name."""
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")
LONGEST_SIDE = 1024


class PictureError(TableAgentError):
    """A cell names a picture that can't be had."""


@dataclass(frozen=True)
class Picture:
    name: str
    file: Path
    stamp: tuple[int, int]
    """Size and time of change, so that a replaced picture is judged afresh."""
    tokens: ClassVar[int] = 1000
    """About what providers charge for a picture."""

    def data_url(self) -> str:
        """Upright, scaled down and without its metadata, which can hold a place or a name."""
        pillow = require("PIL.Image", extra="images")
        upright = require("PIL.ImageOps", extra="images").exif_transpose
        try:
            with pillow.open(self.file, formats=_FORMATS) as original:
                original.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
                image = upright(original).convert("RGBA")
        except (OSError, ValueError, SyntaxError, pillow.DecompressionBombError) as error:
            raise PictureError(f"'{self.name}' can't be read as a picture.") from error
        page = pillow.new("RGB", image.size, "white")
        page.paste(image, mask=image)
        encoded = io.BytesIO()
        page.save(encoded, "JPEG", quality=90)
        return f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"


class Images:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._folder = Path(folder).resolve()
        if not self._folder.is_dir():
            raise TableAgentError(f"There is no folder of images at {folder}.")

    def named_by(self, cell: str) -> Picture | None:
        """The picture that a cell names, or None if the cell isn't the name of an image file."""
        name = cell.strip()
        if not name.lower().endswith(SUFFIXES + _UNREADABLE_SUFFIXES):
            return None
        try:
            file = (self._folder / name.replace("\\", "/")).resolve(strict=True)
            if file.is_relative_to(self._folder) and file.is_file():
                status = file.stat()
                return Picture(name, file, (status.st_size, status.st_mtime_ns))
        except (OSError, ValueError, RuntimeError):
            pass
        # One message for absent and outside alike: a cell mustn't learn what lies elsewhere.
        raise PictureError(f"'{name}' is not a file in the folder of images.")
