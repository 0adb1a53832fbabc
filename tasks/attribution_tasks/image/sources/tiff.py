"""TIFF files, read as their tags say."""

import io
import struct
import zlib
from typing import Any

import numpy as np
import tifffile
from PIL import Image, ImageOps

from .base import ORIENTATION, Pixels, require_few_pixels, upright

_GDAL_NO_DATA = 42113
_PLAIN = (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.RGB)
_ALPHAS = (tifffile.EXTRASAMPLE.ASSOCALPHA, tifffile.EXTRASAMPLE.UNASSALPHA)


def read_tiff(content: bytes) -> Pixels:
    """Read the first three bands, or the first of two. Raises ValueError if the file is not one picture."""
    try:
        with tifffile.TiffFile(io.BytesIO(content)) as file:
            if not file.series or len(file.series[0].pages) != 1:
                raise ValueError("it holds a stack of pictures, or none; save one image per file")
            page: Any = file.series[0].keyframe
            require_few_pixels(page.imagewidth, page.imagelength, page.samplesperpixel)
            bands, premultiplied = _bands(page, content)
            no_data = page.tags.valueof(_GDAL_NO_DATA)
    except (tifffile.TiffFileError, ArithmeticError, LookupError, TypeError, struct.error, zlib.error) as error:
        raise ValueError(f"it is a damaged TIFF: {error}") from error
    colours = 3 if bands.shape[2] >= 3 else 1
    values, extra = bands[..., :colours], bands[..., colours:]
    if no_data is not None:
        missing = values == float(no_data)
        if values.dtype == np.uint8:  # one band of a real pixel often has that value
            values = np.where(missing.all(2, keepdims=True), 0, values)
        else:
            values = np.where(missing, np.nan, values)
    if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and page.bitspersample > 8:
        values = -values.astype(np.float64)
    opacity = None
    if extra.size and page.extrasamples[:1] and page.extrasamples[0] in _ALPHAS:
        opaque = np.iinfo(extra.dtype).max if extra.dtype.kind in "iu" else 1
        alpha = extra[..., 0] / opaque
        # GDAL tags any fourth band as alpha. Real transparency leaves most of what can be seen opaque.
        if (alpha == 1).sum() >= (alpha > 0).sum() / 2:
            opacity = alpha
            extra = extra[..., 1:]
    if premultiplied and opacity is not None:
        values = (values / np.maximum(opacity, 1e-6)[..., None]).astype(values.dtype)
    return Pixels(values, opacity, whole=bands.dtype.kind in "iu", extra_bands=extra.shape[2])


def _bands(page: Any, content: bytes) -> tuple[Any, bool]:
    """Return the upright (height, width, bands), and whether the colours are still multiplied by their opacity."""
    decodable = page.compression in tifffile.TIFF.DECOMPRESSORS and page.predictor in tifffile.TIFF.UNPREDICTORS
    if decodable and page.photometric in _PLAIN and page.bitspersample in (8, 16, 32, 64):
        planes = page.asarray(squeeze=False)
        bands = np.moveaxis(planes[:, 0], 0, -1).reshape(page.imagelength, page.imagewidth, -1)
        premultiplied = page.extrasamples[:1] == (tifffile.EXTRASAMPLE.ASSOCALPHA,)
        return upright(bands, page.tags.valueof(ORIENTATION, 1)), premultiplied
    deep_bands = page.bitspersample > 8 and page.samplesperpixel > 1
    if deep_bands or (page.photometric == tifffile.PHOTOMETRIC.MINISBLACK and page.samplesperpixel > 2):
        raise ValueError("to unpack its bands, run `pip install imagecodecs`, or save it with Deflate compression")
    # Pillow knows palettes, inks and the codecs that tifffile lacks, and is exact on one band or on 8 bits.
    with Image.open(io.BytesIO(content)) as file:
        image = ImageOps.exif_transpose(file)
    if page.bitspersample <= 8:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return np.atleast_3d(np.asarray(image)), False
