"""Images as people have them: deep, grey, oblong or listed in a table."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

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
