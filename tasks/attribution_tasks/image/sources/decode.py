"""From image files, as people really have them, to square RGB arrays on one scale."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from attribution_benchmark.data import Survey

from .base import Photo

MAX_PIXELS = 100_000_000
UNREADABLE = (OSError, ValueError, SyntaxError, RuntimeError, Image.DecompressionBombError)
Scale = tuple[float, float]
"""The values that become black and white."""
_ORIENTATION = 0x0112


def decode(photo: Photo, side: int, scale: Scale | None = None, *, pad: bool = False) -> NDArray[np.uint8]:
    """The central square, or the whole image on black, as (3, side, side). `scale` is for images of over 8 bits."""
    if photo.crop:
        image = _open_shared(photo.path, photo.path.stat().st_mtime_ns).crop(photo.crop)
    else:
        image = _as_rgb(photo, side, scale)
    square = (ImageOps.pad if pad else ImageOps.fit)(image, (side, side), Image.Resampling.BICUBIC)
    return np.asarray(square).transpose(2, 0, 1)


def deep_values(photo: Photo) -> NDArray[Any] | None:
    """The values of an image of more than 8 bits, or None for any other. That reads only its header."""
    with _opened(photo) as file:
        return _deep_values(photo, file)


@lru_cache(maxsize=16)
def _open_shared(path: Path, modified: int) -> Image.Image:
    return _as_rgb(Photo(path, ""), None, None)


@contextmanager
def _opened(photo: Photo) -> Iterator[Any]:
    source = io.BytesIO(photo.read()) if photo.read else photo.path
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning), Image.open(source) as file:
        if file.width * file.height > MAX_PIXELS:
            raise ValueError(f"{file.width} x {file.height} px is over the limit of {MAX_PIXELS // 10**6} megapixels")
        yield file


def _as_rgb(photo: Photo, side: int | None, scale: Scale | None) -> Image.Image:
    with _opened(photo) as file:
        if (values := _deep_values(photo, file)) is not None:
            image = _eight_bits(values, scale or (0, 1 if values.dtype.kind == "f" else 65535))
            image.getexif()[_ORIENTATION] = file.getexif().get(_ORIENTATION, 1) if file.format == "PNG" else 1
            return ImageOps.exif_transpose(image).convert("RGB")
        if side:  # a large JPEG decodes far faster at a fraction of its size
            file.draft(None, (4 * side, 4 * side))
        image = ImageOps.exif_transpose(file)
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    return image.convert("RGB")


def _deep_values(photo: Photo, file: Any) -> NDArray[Any] | None:
    if file.mode == "F" or file.mode.startswith("I"):
        return np.asarray(file)
    if file.format not in ("PNG", "TIFF") or not file.tile or ";16" not in str(file.tile[0][3]):
        return None
    # Of 16-bit colour, Pillow keeps only the upper byte, which is nearly black in a 12-bit image.
    content = photo.read() if photo.read else photo.path.read_bytes()
    if file.format == "TIFF":
        import tifffile

        return tifffile.imread(io.BytesIO(content), key=0)[..., :3]
    import torch
    from torchvision.io import ImageReadMode, decode_png

    return (
        decode_png(torch.frombuffer(bytearray(content), dtype=torch.uint8), ImageReadMode.RGB).permute(1, 2, 0).numpy()
    )


def _eight_bits(values: NDArray[Any], scale: Scale) -> Image.Image:
    if not np.isfinite(values).all():
        raise ValueError("some of its values are not finite")
    black, white = scale
    return Image.fromarray(
        np.rint((values.astype(np.float64) - black) * 255 / (white - black)).clip(0, 255).astype(np.uint8)
    )


_LOOKED_AT_FOR_COLOUR = 200
_GREY_TOLERANCE = 3
"""JPEG files of grey pictures differ a little between their channels."""


def survey(photos: Sequence[Photo]) -> Survey:
    settings: dict[str, Any] = {}
    remarks = []
    if scale := _scale(photos):
        remarks.append(f"values from {scale[0]:g} to {scale[1]:g} shown as black to white")
        settings |= {} if scale in ((0, 65535), (0, 1)) else {"scale": list(scale)}
    if _is_grey(photos[:: max(len(photos) // _LOOKED_AT_FOR_COLOUR, 1)], scale):
        remarks.append("in greyscale")
        settings["grey"] = True
    notes = (
        ("The images are grey, so planted edits stay grey, and edits of hue are left out.",)
        if "grey" in settings
        else ()
    )
    return Survey(settings=settings, remarks=tuple(remarks), notes=notes)


def _scale(photos: Sequence[Photo]) -> Scale | None:
    """One for all the images of over 8 bits, since scaling each by itself would hide their differences."""
    lows, highs, floating = [], [], False
    for photo in photos:
        with suppress(*UNREADABLE):  # reading them for a trial names each
            if (values := deep_values(photo)) is not None and np.isfinite(values).all():
                lows.append(float(values.min()))
                highs.append(float(values.max()))
                floating |= values.dtype.kind == "f"
    if not highs:
        return None
    low, high = min(lows), max(highs)
    if low >= 0 and not floating and high <= 65535:
        return 0, next(2**bits - 1 for bits in (8, 10, 12, 14, 16) if high < 2**bits)
    return (0, 1) if (low >= 0 and 0.5 < high <= 1) or low == high else (low, high)


def _is_grey(photos: Sequence[Photo], scale: Scale | None) -> bool:
    spreads = []
    for photo in photos:
        with suppress(*UNREADABLE):
            spreads.append(int(np.ptp(decode(photo, 32, scale), axis=0).max()))
            if spreads[-1] > _GREY_TOLERANCE:
                return False
    return bool(spreads)
