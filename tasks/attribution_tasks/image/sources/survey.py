"""What a set of images has in common: one scale, and colour or none."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from attribution_benchmark import BenchmarkError
from attribution_benchmark.data import Survey

from ...reading.files import READER_VERSION
from .base import Photo, Pixels
from .decode import UNREADABLE, Scale, as_rgb, square, stored_pixels

_LOOKED_AT = 200
_FEW_LEVELS = 3
"""So few levels of 255 show nothing. JPEG files of grey pictures differ as much between their channels."""


def survey(photos: Sequence[Photo], *notes: str) -> Survey:
    settings: dict[str, Any] = {}
    remarks = []
    ranges = []
    whole = True
    with_extra_bands = 0
    for photo in photos:
        with suppress(*UNREADABLE):  # reading them for a trial names each
            pixels = stored_pixels(photo)
            if pixels:
                settings["reader"] = READER_VERSION
                if pixels.extra_bands > 0:
                    with_extra_bands += 1
                if pixels.values.dtype != np.uint8 and np.isfinite(pixels.values).any():
                    ranges.append(_range(pixels))
                    whole &= pixels.whole
    if with_extra_bands:
        notes += (f"Images whose last bands are left out, as neither colour nor transparency: {with_extra_bands:,}.",)
    scale = _scale(ranges, whole)
    if scale:
        remarks.append(f"values from {scale[0]:g} to {scale[1]:g} shown as black to white")
        notes += (f"The images are on one scale, with {remarks[0]}.",)
        settings["scale"] = list(scale)
    looks = []
    stride = max(len(photos) // _LOOKED_AT, 1)
    for photo in photos[::stride]:
        with suppress(*UNREADABLE):
            looks.append(_look(photo, scale))
    if sum(blank for blank, _ in looks) > len(looks) / 2:
        scaled = f", with {remarks[0]}" if scale else ""
        raise BenchmarkError(
            f"Most of the images come out nearly blank{scaled}. Stretch their values, or declare in their "
            f"GDAL_NODATA tag any value that marks missing data. The first is {photos[0].path}."
        )
    if looks and all(grey for _, grey in looks):
        remarks.append("in greyscale")
        settings["grey"] = True
        notes += ("The images are grey, so manipulations stay grey, and those of hue are left out.",)
    return Survey(settings=settings, remarks=tuple(remarks), notes=notes)


def _range(pixels: Pixels) -> list[float]:
    """Return the least value, the least and the greatest but for outlying pixels, and the greatest."""
    values = pixels.values[np.isfinite(pixels.values)]
    outlying = min(pixels.values.shape[2] + len(values) // 10_000, (len(values) - 1) // 2)
    ranks = [0, outlying, -1 - outlying, -1]
    return np.partition(values, ranks)[ranks].tolist()


def _scale(ranges: Sequence[Sequence[float]], whole: bool) -> Scale | None:
    """Return one scale for all the images of over 8 bits, since scaling each alone would hide their differences."""
    if not ranges:
        return None
    ends = np.array(ranges, dtype=np.float64)
    usual_low = np.quantile(ends[:, 1], 0.02, method="lower")
    usual_high = np.quantile(ends[:, 2], 0.98, method="higher")
    low, high = _widened((usual_low, usual_high), ends[:, 1:3], 1)  # to all but outlying images
    if low >= 0 and whole and high <= 65535:
        bit_depth = min(bits for bits in (8, 10, 12, 14, 16) if high < 2**bits)
        return 0, 2**bit_depth - 1
    if (low >= 0 and 0.5 < high <= 1) or low == high:
        return 0, 1
    return _widened((low, high), ends, 0.05)


def _widened(scale: tuple[Any, Any], values: Any, share: float) -> Scale:
    """Widen a scale to take in the values that lie outside it by no more than a share of its length."""
    reach = share * (scale[1] - scale[0])
    near = values[(values >= scale[0] - reach) & (values <= scale[1] + reach)]
    return float(near.min()), float(near.max())


def _look(photo: Photo, scale: Scale | None) -> tuple[bool, bool]:
    """Return whether an image is nearly blank, and whether it is grey."""
    image = as_rgb(photo, 32, scale)
    pixels = stored_pixels(photo)
    levels = np.flatnonzero(image.convert("L").histogram())
    # The scale may squeeze many stored values into a few grey levels.
    flattened = pixels is not None and len(levels) <= _FEW_LEVELS + 1 and len(np.unique(pixels.values)) > 16
    blank = flattened or np.ptp(np.asarray(image), axis=(0, 1)).max() <= _FEW_LEVELS
    grey = np.ptp(square(image, 32), axis=0).max() <= _FEW_LEVELS
    return bool(blank), bool(grey)
