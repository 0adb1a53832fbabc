"""Images as people have them: deep, grey, oblong or listed in a table."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from attribution_benchmark import BenchmarkError
from attribution_tasks.image.sources.base import Photo
from attribution_tasks.image.sources.decode import decode
from attribution_tasks.image.sources.folder import IMAGES
from support import built, command, photograph, write

RAMP = np.tile(np.linspace(0, 1, 16), (16, 1))


@pytest.mark.parametrize(
    ("black", "white", "kind"),
    [(0, 1023, np.uint16), (0, 4095, np.uint16), (0, 65535, np.uint16), (0, 1, np.float32), (-1000, 400, np.float32)],
)
def test_deep_images_share_one_scale(tmp_path, black, white, kind):
    for name, share in (("bright", 1), ("dim", 0.5)):
        Image.fromarray((black + (white - black) * share * RAMP).astype(kind)).save(f"{name}.tif")
    survey = IMAGES.survey(tmp_path, None)
    assert f"from {black} to {white}" in survey.remarks[0]
    bright, dim = (decode(photo, 16, survey.settings.get("scale")) for photo in IMAGES.photos(tmp_path))
    assert np.abs(bright - 255 * RAMP).max() <= 1 and np.abs(dim - 127.5 * RAMP).max() <= 1


def surveyed(folder):
    """The folder's survey, and its images as (side, side, 3)."""
    survey = IMAGES.survey(Path(folder), None)
    images = [decode(photo, 16, survey.settings.get("scale")) for photo in IMAGES.photos(Path(folder))]
    return survey, [image.transpose(1, 2, 0) for image in images]


@given(
    seed=st.integers(0, 999),
    depth=st.sampled_from([(np.uint8, 1), (np.uint16, 257), (np.float32, 1 / 255)]),
    planes=st.sampled_from(["contig", "separate"]),
    fourth=st.sampled_from([None, "unspecified", "unassalpha"]),
    compression=st.sampled_from([None, "zlib"]),
    byteorder=st.sampled_from("<>"),
    tile=st.sampled_from([None, (16, 16)]),
)
def test_a_tiff_in_any_layout_gives_its_picture(
    tmp_path_factory, seed, depth, planes, fourth, compression, byteorder, tile
):
    bands = np.random.default_rng(seed).integers(256, size=(16, 16, 4 if fourth else 3))
    stored = (bands * depth[1]).astype(depth[0])
    tifffile.imwrite(
        (folder := tmp_path_factory.mktemp("tiff")) / "a.tif",
        stored.transpose(2, 0, 1) if planes == "separate" else stored,
        photometric="rgb",
        planarconfig=planes,
        extrasamples=[fourth] if fourth else None,
        compression=compression,
        byteorder=byteorder,
        tile=tile,
    )
    survey, (image,) = surveyed(folder)
    assert (image == bands[..., :3]).all() and any("bands are left out" in note for note in survey.notes) == bool(
        fourth
    )


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw", "packbits"])
@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA", "P", "1", "CMYK"])
@pytest.mark.parametrize("orientation", [1, 6])
def test_a_tiff_from_an_editor_looks_as_it_did_there(mode, compression, orientation):
    image = photograph(0, 16).convert(mode)
    upright = np.asarray(image.convert("RGB"))
    stored = image.transpose(Image.Transpose.ROTATE_90) if orientation == 6 else image
    stored.save("a.tif", compression=compression, tiffinfo={274: orientation})
    assert (surveyed(".")[1][0] == upright).all()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_of_a_tiff(orientation):
    image = photograph(0, 16)
    tifffile.imwrite("a.tif", np.asarray(image), extratags=[(274, "H", 1, orientation, True)])
    image.getexif()[274] = orientation
    assert (surveyed(".")[1][0] == np.asarray(ImageOps.exif_transpose(image))).all()


def test_real_transparency_in_a_tiff_goes_on_white():
    cut_out = np.array(photograph(0, 16).convert("RGBA"))
    cut_out[:12, :, 3] = 0
    tifffile.imwrite("a.tif", cut_out, extrasamples=["unassalpha"])
    (image,) = surveyed(".")[1]
    assert (image[:12] == 255).all() and (image[12:] == cut_out[12:, :, :3]).all()


@pytest.mark.parametrize(
    ("value", "pixels", "tag"),
    [(-9999, 90, "-9999"), (np.finfo("f4").min, 90, "-3.4028234663852886e+38"), (np.nan, 90, "nan"), (-9999, 1, None)],
)
def test_no_data_and_an_outlying_pixel_do_not_set_the_scale(value, pixels, tag):
    holed = (40 * RAMP).astype(np.float32)
    holed.ravel()[:pixels] = value
    tifffile.imwrite("a.tif", holed, extratags=[(42113, "s", 0, tag, True)] if tag else [])
    tifffile.imwrite("b.tif", (40 * RAMP).astype(np.float32))
    survey, (first, second) = surveyed(".")
    assert survey.settings["scale"] == [0, 40] and np.abs(second[..., 0] - 255 * RAMP).max() <= 1
    assert not first.reshape(-1, 3)[:pixels].any() and (first[8:] == second[8:]).all()


def test_a_hot_pixel_leaves_twelve_bits_at_twelve():
    hot = (4095 * RAMP).astype(np.uint16)
    hot[3, 3] = 65535
    tifffile.imwrite("a.tif", hot)
    assert surveyed(".")[0].settings["scale"] == [0, 4095]


def test_a_set_that_comes_out_blank_is_refused():
    undeclared = np.random.default_rng(0).uniform(0, 40, (16, 16)).astype(np.float32)
    undeclared[:4] = -9999
    Path("tiles").mkdir(), Path("masks").mkdir()
    tifffile.imwrite("tiles/a.tif", undeclared)
    Image.fromarray(RAMP.round().astype(np.uint8)).save("masks/a.png")
    for folder in ("tiles", "masks"):
        with pytest.raises(BenchmarkError, match="nearly blank"):
            surveyed(folder)


@pytest.mark.parametrize("length", [6, 30, 400])
def test_a_tiff_that_is_cut_short_is_unreadable(length):
    tifffile.imwrite("a.tif", np.asarray(photograph(0)), compression="zlib")
    Path("a.tif").write_bytes(Path("a.tif").read_bytes()[:length])
    with pytest.raises(ValueError):
        decode(Photo(Path("a.tif"), ""), 16)


def test_a_stack_is_no_picture_and_other_files_are_counted():
    tifffile.imwrite("stack.tif", np.zeros((5, 16, 16), np.uint8), photometric="minisblack")
    with pytest.raises(ValueError, match="a stack of pictures"):
        decode(Photo(Path("stack.tif"), ""), 16)
    write("a.heic", ""), write("b.HEIC", "")
    assert IMAGES.survey(Path(), None).notes == ("Files left out as hidden or not images, '.heic': 2.",)


def test_edits_of_a_grey_set_stay_grey():
    Path("scans").mkdir()
    for number in range(130):
        Image.fromarray(np.asarray(photograph(number).convert("L"), np.uint16) * 16).save(f"scans/{number}.png")
    planned = command("train", "--task", "images", "--data", "images=scans", "--dry-run").out
    assert "noise-1" in planned and "hue" not in planned
    for position in range(5):
        pictures = np.asarray(built("images", position, images="scans")[1].examples("test", range(8), 0).content)
        assert pictures.mean() > 80 and (pictures == pictures[:, :1]).all()


def test_padding_keeps_the_ends_that_a_crop_loses():
    wide = np.full((16, 64, 3), 100, np.uint8)
    wide[:, :16] = 255
    Image.fromarray(wide).save("wide.png")
    cropped, padded = (decode(Photo(Path("wide.png"), ""), 16, pad=pad) for pad in (False, True))
    assert (cropped == 100).all() and padded[0, 8, 0] == 255 and padded[0, 0, 0] == 0


@pytest.mark.parametrize(
    "table",
    [
        "path,label,group\nin/a.png,cat,p1\nin/b.png,dog,p2\n",
        "\ufeffMy scans;;\r\n\r\nFile Name;Class;Patient_ID\r\nin\\a.png; cat;P1\r\n;;\r\nin\\b.png;dog;P2\r\n",
    ],
)
def test_a_table_of_paths(table):
    listing = write("set/list.csv", table)
    with pytest.raises(BenchmarkError, match=r"line \d: there is no file set/in/a\.png"):
        IMAGES.photos(listing)
    write("set/in/a.png", ""), write("set/in/b.png", "")
    found = [(photo.path.name, photo.category, photo.group) for photo in IMAGES.photos(listing)]
    assert found == [("a.png", "cat", "p1"), ("b.png", "dog", "p2")]
