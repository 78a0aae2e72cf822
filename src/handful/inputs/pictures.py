"""Pictures of any common format become small upright RGB images."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from handful.errors import DataError
from handful.inputs.limits import MOST_BYTES_IN_ZIP, MOST_PIXELS
from handful.inputs.pixels import Box, drafted, from_array, prepared

SUFFIXES = tuple(
    ".avif .bmp .gif .heic .heif .jfif .jpe .jpeg .jpg .pgm .png .ppm .tif .tiff .webp".split()
)
# Pillow knows others, such as EPS, that it would hand to an outside program.
_FORMATS = ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM"]

_SAMPLE = 50


File = Path | zipfile.Path


@dataclass(frozen=True, eq=False)
class Picture:
    """A picture with its name. It is decoded only when it is needed."""

    name: str
    source: File | bytes | Image.Image | np.ndarray
    box: Box | None = None

    def open(self) -> Image.Image:
        """Return the picture upright, in RGB and reduced."""
        try:
            return prepared(self._decode(), self.box)
        except UnidentifiedImageError as error:
            raise DataError(
                f"{self.name}: not a readable picture. Save it as JPEG or PNG, or remove it."
            ) from error
        except Exception as error:  # Damaged files raise almost anything from within decoders.
            cause = getattr(error, "strerror", None) or error
            raise DataError(
                f"{self.name}: the picture cannot be read ({cause}). Replace or remove it."
            ) from error

    def _decode(self) -> Image.Image:
        if isinstance(self.source, Image.Image):
            return self.source
        if isinstance(self.source, np.ndarray):
            return from_array(self.source)
        data = self.source if isinstance(self.source, bytes) else read_file(self.source)
        image: Image.Image = Image.open(io.BytesIO(data), formats=_formats())
        image = image if self.box else drafted(image)
        if image.width * image.height > MOST_PIXELS:
            raise ValueError(f"it has over {MOST_PIXELS:,} pixels")
        return image


def read_file(file: File) -> bytes:
    if isinstance(file, Path):
        return file.read_bytes()
    if file.root.getinfo(file.at).file_size > MOST_BYTES_IN_ZIP:
        raise OSError(f"it unpacks to over {MOST_BYTES_IN_ZIP // 2**20} MB")
    try:
        return file.read_bytes()
    except Exception as error:  # A password, damage or an odd method each has its own kind.
        raise OSError(error) from error


def has_picture_suffix(name: str) -> bool:
    return name.rstrip().lower().endswith(SUFFIXES)


def usual_shape(pictures: Sequence[Picture]) -> tuple[int, int, int]:
    """Return a sample's channels, 1 if all of it is grey, and its median height and width."""
    sample = [np.asarray(each.open()) for each in pictures[:: max(len(pictures) // _SAMPLE, 1)]]
    height, width, _ = np.median([each.shape for each in sample], axis=0).astype(int).tolist()
    return 3 if any(np.ptp(each, axis=2).any() for each in sample) else 1, height, width


def to_pixels(image: Image.Image, shape: Sequence[int]) -> np.ndarray:
    """Return the picture squashed to (channels, height, width) bytes."""
    channels, height, width = shape
    squashed = image.convert("L" if channels == 1 else "RGB").resize((width, height))
    return np.atleast_3d(np.asarray(squashed)).transpose(2, 0, 1)


def to_png(image: Image.Image) -> bytes:
    """Return the pixels alone, without loss and without the camera's metadata."""
    buffer = io.BytesIO()
    Image.fromarray(np.asarray(image)).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


@cache
def _formats() -> list[str]:
    import pi_heif

    pi_heif.register_heif_opener()
    Image.init()
    return [name for name in _FORMATS if name in Image.OPEN]
