"""From image files, as people really have them, to square RGB arrays."""

import io
import warnings
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from ..sources.base import Photo

MAX_PIXELS = 100_000_000
UNREADABLE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)


def decode(photo: Photo, side: int) -> NDArray[np.uint8]:
    """The central square, as (3, side, side)."""
    if photo.crop:
        image = _open_shared(photo.path, photo.path.stat().st_mtime_ns).crop(photo.crop)
    else:
        image = _open(io.BytesIO(photo.read()) if photo.read else photo.path, side)
    return np.asarray(ImageOps.fit(image, (side, side), Image.Resampling.BICUBIC)).transpose(2, 0, 1)


@lru_cache(maxsize=16)
def _open_shared(path: Path, modified: int) -> Image.Image:
    return _open(path)


def _open(source: Path | io.BytesIO, side: int | None = None) -> Image.Image:
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning), Image.open(source) as file:
        if file.width * file.height > MAX_PIXELS:
            raise ValueError(f"{file.width} x {file.height} px is over the limit of {MAX_PIXELS // 10**6} megapixels")
        if side:  # a large JPEG decodes far faster at a fraction of its size
            file.draft(None, (4 * side, 4 * side))
        image = ImageOps.exif_transpose(file)
    if image.mode == "F" or image.mode.startswith("I"):
        return _eight_bits(image).convert("RGB")
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    return image.convert("RGB")


def _eight_bits(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips at 255, which turns a 16-bit image white."""
    values = np.asarray(image, dtype=np.float64)
    top = 1 if image.mode == "F" else 65535
    if not (values.min() >= 0 and values.max() <= top):
        raise ValueError(f"its values do not lie between 0 and {top}")
    return Image.fromarray(np.rint(values * 255 / top).astype(np.uint8))
