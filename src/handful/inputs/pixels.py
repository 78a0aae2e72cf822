"""A decoded picture becomes what a network looks at.

An export holds a copy of this file, so it imports nothing of handful's.
"""

from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageOps

# A little more than the encoders look at.
_SHORT_SIDE, _LONG_SIDE = 256, 768

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in the upright picture's pixels or as shares of its size."""


def drafted(image: Image.Image) -> Image.Image:
    """Have a large JPEG decode at down to an eighth of its size, which is many times faster."""
    image.draft("RGB", (_SHORT_SIDE, _SHORT_SIDE))
    return image


def prepared(image: Image.Image, box: Box | None = None) -> Image.Image:
    """Return the picture upright, in RGB and reduced."""
    upright = ImageOps.exif_transpose(image)
    return _reduce(_to_rgb(_crop(upright, box) if box else upright))


def squashed(images: Iterable[Image.Image], side: int) -> np.ndarray:
    """Return (pictures, side, side, 3) bytes. Each picture is kept whole, never cropped."""
    return np.stack(
        [np.asarray(each.resize((side, side), Image.Resampling.BICUBIC)) for each in images]
    )


def from_array(pixels: np.ndarray) -> Image.Image:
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
        image = from_array(np.asarray(image))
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
