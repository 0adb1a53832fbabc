"""What must be known of a whole set of images before any is read: its scale, and whether it has colour."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from attribution_benchmark.data import Survey

from .decode import UNREADABLE, Scale, decode, deep_values
from .photo import Photo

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
