"""From image files, as people really have them, to square RGB arrays on one scale."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageOps
from torchvision.io import ImageReadMode, decode_png

from .base import ORIENTATION, Photo, Pixels, require_few_pixels, upright

UNREADABLE = (OSError, ValueError, SyntaxError, RuntimeError, Image.DecompressionBombError)
Scale = tuple[float, float]
"""The values that become black and white."""
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def decode(photo: Photo, side: int, scale: Scale | None = None, *, pad: bool = False) -> NDArray[np.uint8]:
    """Return the central square, or the whole image on black, as (3, side, side).

    `scale` is for images of over 8 bits.
    """
    if photo.crop:
        image = _open_shared(photo.path, photo.path.stat().st_mtime_ns).crop(photo.crop)
    else:
        image = as_rgb(photo, side, scale)
    return square(image, side, pad=pad)


def square(image: Image.Image, side: int, *, pad: bool = False) -> NDArray[np.uint8]:
    fit = ImageOps.pad if pad else ImageOps.fit
    fitted = fit(image, (side, side), Image.Resampling.BICUBIC)
    return np.asarray(fitted).transpose(2, 0, 1)


def as_rgb(photo: Photo, side: int | None, scale: Scale | None) -> Image.Image:
    """Return the whole image, upright and on white."""
    pixels = stored_pixels(photo)
    if pixels:
        full_scale = (0, 65535) if pixels.whole else (0, 1)
        image = _eight_bits(pixels, scale or full_scale)
    else:
        with _opened(photo) as file:
            if side:  # a large JPEG decodes far faster at a fraction of its size
                file.draft(None, (4 * side, 4 * side))
            image = ImageOps.exif_transpose(file)
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    return image.convert("RGB")


def stored_pixels(photo: Photo) -> Pixels | None:
    """Return the values of a TIFF, or of another image of over 8 bits. Of any other, only the header is read."""
    with io.BytesIO(photo.read()) if photo.read else photo.path.open("rb") as stream:
        start = stream.read(4)
        if start in _TIFF_STARTS:
            from .tiff import read_tiff

            return read_tiff(start + stream.read())
    with _opened(photo) as file:
        if file.mode == "F" or file.mode.startswith("I"):
            values = np.asarray(ImageOps.exif_transpose(file))
            return Pixels(np.atleast_3d(values), whole=file.mode != "F")
        if file.format != "PNG" or not file.tile or ";16" not in str(file.tile[0][3]):
            return None
        orientation = file.getexif().get(ORIENTATION, 1)
    # Of 16-bit colour, Pillow keeps only the upper byte, which is nearly black in a 12-bit image.
    content = photo.read() if photo.read else photo.path.read_bytes()
    encoded = torch.frombuffer(bytearray(content), dtype=torch.uint8)
    values = decode_png(encoded, ImageReadMode.RGB).permute(1, 2, 0).numpy()
    return Pixels(upright(values, orientation))


@lru_cache(maxsize=16)
def _open_shared(path: Path, modified: int) -> Image.Image:
    return as_rgb(Photo(path, ""), None, None)


@contextmanager
def _opened(photo: Photo) -> Iterator[Any]:
    source = io.BytesIO(photo.read()) if photo.read else photo.path
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning), Image.open(source) as file:
        require_few_pixels(file.width, file.height)
        yield file


def _eight_bits(pixels: Pixels, scale: Scale) -> Image.Image:
    """Convert stored pixels to an 8-bit image on the given scale. A pixel with no value is black."""
    values = pixels.values
    black, white = scale
    if values.dtype != np.uint8:
        levels = np.rint((values.astype(np.float64) - black) * 255 / (white - black))
        values = np.nan_to_num(levels).clip(0, 255).astype(np.uint8)
    image = Image.fromarray(values if values.shape[2] == 3 else values[..., 0])
    if pixels.opacity is not None:
        image.putalpha(Image.fromarray(np.rint(pixels.opacity * 255).astype(np.uint8)))
    return image
