import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from attribution_benchmark import BenchmarkError
from attribution_benchmark._base import registry
from attribution_benchmark._base.progress import Progress
from attribution_benchmark._contracts.task import training_spec
from attribution_benchmark._store.cache import Store
from attribution_benchmark._store.locate import Locator
from attribution_benchmark.manipulations.image import ImageManipulation
from attribution_manipulations.lettering import lettering
from attribution_tasks.image.own import IMAGES
from attribution_tasks.image.pool import Wanted, load_pool
from attribution_tasks.image.sources import decode as decoding
from attribution_tasks.image.sources.base import Photo
from attribution_tasks.image.sources.birds import _PAIRS, CUB, ZHOU_BIRDS
from attribution_tasks.image.sources.photos import PHOTOS
from support import built, command, photograph, write, write_photographs


class Notes(Progress):
    said = ""

    def note(self, message):
        self.said += message


def pool(folder, progress=None, **wanted):
    source = Locator({"images": folder}, Store()).source_for(IMAGES)
    fields = {"side": 16, "class_count": 2, "grouping": None, "classes": None, "group": None, "train_size": None}
    return load_pool(source, Wanted(**fields | wanted), progress or Progress())


@pytest.mark.parametrize(
    ("task", "position"), [*(("photos", at) for at in range(5)), ("photos-twins", 0), ("photos-twins", 5)]
)
def test_an_inputs_two_classes_differ_only_in_its_region(task, position):
    trial, data, _ = built(task, position)
    first, second = (data.examples("test", range(40), trial.labelling, swapped=swapped) for swapped in (False, True))
    changed = (first.content != second.content).any(1).numpy()
    assert not (changed & ~np.array(first.regions)).any() and changed.any((1, 2)).mean() > 0.9
    assert np.array_equal(first.labels, 1 - np.array(second.labels))
    assert torch.equal(data.examples("test", [7], trial.labelling).content[0], first.content[7])


def test_twins_share_inputs_and_their_boxes_are_apart_and_move():
    _, data, _ = built("photos-twins")
    a, b = (data.examples("test", range(400), label) for label in (0, 1))
    assert torch.equal(a.content, b.content) and np.array_equal(a.regions, b.noncorrelating)
    assert not np.logical_and(a.regions, b.regions).any() and np.mean(a.regions, axis=0).max() < 0.3
    assert 0.42 < np.equal(a.labels, b.labels).mean() < 0.58


def test_no_crop_is_shared_between_splits():
    columns = {}
    for photo in PHOTOS.photos(PHOTOS.bundled_path()):
        for column in (photo.crop[0], photo.crop[2] - 1):
            assert columns.setdefault((photo.path, column), photo.split) == photo.split


def test_every_tasks_widest_watermark_fits_and_the_paper_has_320_models():
    tasks = [task for name in registry.entries("task") if (task := registry.load("task", name)).modality == "image"]
    for trial in (trial for task in tasks for trial in task.trials if trial.manipulation == "watermark"):
        mark = ImageManipulation.load(trial.data.labellings[0].edits[1])
        widest = max(lettering("IMG" + digit * 4, mark.font * trial.data.side).shape[1] for digit in "0123456789ABCDEF")
        assert widest <= mark.extent(trial.data.side)[1]
    studies = [task for task in tasks if task.name.endswith("-paper") and task.plots]
    assert len({json.dumps(training_spec(trial)) for task in studies for trial in task.trials}) == 320


def rotated(image, file):
    exif = Image.Exif()
    exif[0x0112] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(file, exif=exif)


FORMS = {
    "a.PNG": lambda image, file: image.save(file),
    "b.webp": lambda image, file: image.save(file, lossless=True),
    "c.tiff": lambda image, file: image.convert("CMYK").save(file),
    "alpha.png": lambda image, file: image.convert("RGBA").save(file),
    "palette.png": lambda image, file: image.quantize().save(file),
    "grey é.png": lambda image, file: image.convert("L").save(file),
    "deep.png": lambda image, file: Image.fromarray(np.asarray(image.convert("L")).astype(np.uint16) * 257).save(file),
    "turned.png": rotated,
}


@pytest.mark.parametrize("name", FORMS)
@given(seed=st.integers(0, 999), width=st.sampled_from([16, 20, 32]))
def test_every_form_decodes_as_the_clean_one(tmp_path_factory, name, seed, width):
    image = photograph(seed).resize((width, 16)).convert("L").convert("RGB")
    FORMS[name](image, file := tmp_path_factory.getbasetemp() / name)
    centre = np.asarray(image)[:, (width - 16) // 2 :][:, :16]
    assert np.array_equal(decoding.decode(Photo(file, ""), 16), centre.transpose(2, 0, 1))


def test_transparency_goes_on_white_and_a_huge_image_is_refused(tmp_path, monkeypatch):
    Image.new("RGBA", (20, 20), (9, 9, 9, 0)).save(file := tmp_path / "clear.png")
    assert decoding.decode(Photo(file, ""), 16).min() == 255
    monkeypatch.setattr("attribution_tasks.image.sources.base.MAX_PIXELS", 399)
    with pytest.raises(ValueError, match="over the limit"):
        decoding.decode(Photo(file, ""), 16)


def test_stray_files_change_nothing_and_bad_ones_are_named(photographs):
    messy = Path(shutil.copytree(photographs, "mes photos d'été"))
    for name in (".DS_Store", "cats/._x.jpg", "Thumbs.db", "__MACOSX/cats/x.jpg"):
        write(messy / name, "junk")
    assert all(
        np.array_equal(a.kept, b.kept) for a, b in zip(pool(messy).values(), pool(photographs).values(), strict=True)
    )
    write(messy / "cats/broken.JPG", "junk")
    shutil.copytree(messy / "dogs", messy / "copies")
    found = pool(messy, notes := Notes())
    assert "1 unreadable" in notes.said and "broken.JPG" in notes.said and "Duplicates left out: 120." in notes.said
    assert sum(len(split.classes) for split in found.values()) == 240


def test_own_splits_flat_folders_and_too_few(tmp_path):
    for number in range(120):
        (folder := tmp_path / "split" / ("Train", "Train", "val", "test")[number % 4] / "x").mkdir(
            parents=True, exist_ok=True
        )
        photograph(number).save(folder / f"{number}.png")
    assert {name: len(each.classes) for name, each in pool("split").items()} == {
        "train": 60,
        "validation": 30,
        "test": 30,
    }
    assert len(pool(write_photographs(tmp_path / "flat", 100, [""]))["train"].classes) == 60
    with pytest.raises(BenchmarkError, match="too few"):
        pool(write_photographs(tmp_path / "few", 30))
    with pytest.raises(BenchmarkError, match="finds nothing in"):
        pool("flat", group="subject")


def test_a_datasets_folder_gives_the_same_images(photographs):
    import datasets

    files = sorted(photographs.glob("*/*.png"))
    features = datasets.Features({"picture": datasets.Image(), "kind": datasets.ClassLabel(names=["cats", "dogs"])})
    columns = {
        "picture": [{"bytes": file.read_bytes(), "path": None} for file in files],
        "kind": [f.parent.name for f in files],
    }
    datasets.Dataset.from_dict(columns, features).save_to_disk("saved")
    ours, theirs = pool(photographs)["train"], pool("saved")["train"]
    assert np.array_equal(ours.kept, theirs.kept) and ours.classes == theirs.classes


def test_zhous_layout(tmp_path):
    root = tmp_path / "image_saliency/bird_dataset"
    for split in ("train", "val", "test"):
        for species in sum(_PAIRS, ()):
            write(root / split / species / "0.png", "")
    assert len(ZHOU_BIRDS.photos(tmp_path)) == 24 and ZHOU_BIRDS.files(tmp_path) == ZHOU_BIRDS.files(root)
    shutil.rmtree(root / "val/fish crow")
    with pytest.raises(BenchmarkError, match="no validation images of fish crow"):
        ZHOU_BIRDS.files(root)


def test_cubs_faults_name_the_file(tmp_path):
    for name, text in {
        "images.txt": "1 a/x.jpg\r\n",
        "image_class_labels.txt": "\ufeff1 7\n",
        "train_test_split.txt": "1 0",
    }.items():
        write(name, text)
    with pytest.raises(BenchmarkError, match=r"lists a/x\.jpg"):
        CUB.photos(tmp_path)
    write("images/a/x.jpg", "")
    assert [(photo.category, photo.split) for photo in CUB.photos(tmp_path)] == [("species 7", "test")]
    write("images.txt", "1 a/x.jpg\nrubbish")
    with pytest.raises(BenchmarkError, match=r"images\.txt, line 2"):
        CUB.photos(tmp_path)
    write("images.txt", "")
    with pytest.raises(BenchmarkError, match="lists no images"):
        CUB.photos(tmp_path)


@pytest.mark.slow
def test_real_birds_are_certified(real_data):
    arguments = ["--task", "birds", "--trials", "1", "--data", f"cub={real_data / 'CUB_200_2011'}", "--json"]
    (row,) = json.loads(command("train", *arguments).out)["rows"]
    assert row["certified"] and row["held_out"] == 800
