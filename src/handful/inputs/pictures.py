"""Pictures of any common format become small upright RGB images."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from handful.errors import DataError
from handful.inputs.limits import MOST_BYTES_IN_ZIP, MOST_PIXELS

SUFFIXES = tuple(
    ".avif .bmp .gif .heic .heif .jfif .jpe .jpeg .jpg .pgm .png .ppm .tif .tiff .webp".split()
)
# Pillow knows others, such as EPS, that it would hand to an outside program.
_FORMATS = ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM"]

# A little more than the encoders look at.
_SHORT_SIDE, _LONG_SIDE = 256, 768
_SAMPLE = 50


File = Path | zipfile.Path
Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in the upright picture's pixels or as shares of its size."""


@dataclass(frozen=True, eq=False)
class Picture:
    """A picture with its name. It is decoded only when it is needed."""

    name: str
    source: File | bytes | Image.Image | np.ndarray
    box: Box | None = None

    def open(self) -> Image.Image:
        """Return the picture upright, in RGB and reduced."""
        try:
            upright = ImageOps.exif_transpose(self._decode())
            return _reduce(_to_rgb(_crop(upright, self.box) if self.box else upright))
        except UnidentifiedImageError as error:
            raise DataError(
                f"{self.name}: not a readable picture. Save it as JPEG or PNG, or remove it."
            ) from error
        except Exception as error:  # Damaged files raise almost anything from within decoders.
            cause = getattr(error, "strerror", None) or error
            raise DataError(
                f"{self.name}: the picture cannot be read ({cause}). Replace or remove it."
            ) from error

    def portable(self) -> Picture:
        """Return the picture in a form that another process can open, from any folder."""
        if isinstance(self.source, Path):
            return replace(self, source=self.source.absolute())
        if isinstance(self.source, zipfile.Path):
            return Picture(self.name, to_png(self.open()))
        return self

    def _decode(self) -> Image.Image:
        if isinstance(self.source, Image.Image):
            return self.source
        if isinstance(self.source, np.ndarray):
            return _from_array(self.source)
        data = self.source if isinstance(self.source, bytes) else read_file(self.source)
        image = Image.open(io.BytesIO(data), formats=_formats())
        if not self.box:  # A large JPEG decodes many times faster at an eighth of its size.
            image.draft("RGB", (_SHORT_SIDE, _SHORT_SIDE))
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


def _from_array(pixels: np.ndarray) -> Image.Image:
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if pixels.ndim != 2 and pixels.shape[2:] not in ((3,), (4,)):
        raise ValueError(f"its shape is {pixels.shape}, not height by width by 1, 3 or 4 channels")
    if pixels.dtype.kind in "fb":
        if not ((pixels >= 0) & (pixels <= 1)).all():
            raise ValueError("floats must lie between 0 and 1")
        pixels = (pixels * 255.0).round().astype(np.uint8)
    if pixels.dtype != np.uint8:
        raise ValueError(f"it holds {pixels.dtype}, not uint8 or floats from 0 to 1")
    return Image.fromarray(pixels)


def _crop(image: Image.Image, box: Box) -> Image.Image:
    size = np.array(image.size * 2)
    left, top, right, bottom = np.clip(size * box if max(box) <= 1 else box, 0, size).round()
    if right <= left or bottom <= top:
        raise ValueError(f"the box {box} holds none of its {image.width} by {image.height} pixels")
    return image.crop((left, top, right, bottom))


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "F":
        image = _from_array(np.asarray(image))
    elif image.mode.startswith("I"):  # Pillow would clip 16-bit greys to white.
        levels = np.asarray(image)
        grey = np.where(levels == image.info.get("transparency"), 255, levels >> 8)
        image = Image.fromarray(grey.clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    return image.convert("RGB")


def _reduce(image: Image.Image) -> Image.Image:
    scale = min(_SHORT_SIDE / min(image.size), _LONG_SIDE / max(image.size))
    if scale >= 1:
        return image
    size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
    return image.resize(size, Image.Resampling.BICUBIC, reducing_gap=3)
