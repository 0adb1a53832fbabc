"""Any copy of the standard data is on the same boards, and anything else is told why it is not."""

import gzip
import hashlib
import zipfile
from pathlib import Path

import pytest
from PIL import Image, ImageFilter, ImageOps

import attribution_benchmark as benchmark
from attribution_benchmark._base import registry
from attribution_benchmark._boards.review import place_of
from attribution_benchmark._engine.plan.task_loading import load_task
from attribution_benchmark._store.cache import Store
from attribution_benchmark._store.keys import model_key, trial_key
from attribution_benchmark._store.locate import Locator
from attribution_benchmark._store.records import Result
from attribution_benchmark._store.run_folder import RunFolder, read_record
from attribution_tasks.image.sources import standard_birds
from attribution_tasks.text.sources import beer as standard_reviews
from attribution_tasks.text.sources.base import Columns
from attribution_tasks.text.sources.pretrained import EncoderSource
from support import ROOT, command, photograph, write

NAMES = [f"{species:03}.Bird/Bird_{number}" for species in (1, 2) for number in range(3)]
REVIEWS = {
    name: [f"0.5 0.5 0.5 0.5 0.5\ta café beer {name[14]} {at}" for at in range(3)] for name in standard_reviews.HELD_OUT
}


def write_birds(folder, names=NAMES, side=144, ending=".jpg", change=lambda image: image, **saving):
    for name in names:
        (file := Path(folder, "images", name + ending)).parent.mkdir(parents=True, exist_ok=True)
        change(photograph(sum(name.encode()), 144).resize((side * 4 // 3, side))).save(file, **saving)
    for index, column in {"images": "{}" + ending, "image_class_labels": "1", "train_test_split": "1"}.items():
        write(f"{folder}/{index}.txt", "".join(f"{at} {column.format(name)}\n" for at, name in enumerate(names, 1)))
    return folder


@pytest.fixture
def birds(monkeypatch, home):
    """Six generated photographs stand in for the standard ones."""
    files = sorted(Path(write_birds("original", quality=95)).glob("images/*/*"))
    seen = list(map(standard_birds.appearance, files))
    rows = [
        {
            "species": file.parent.name[2],
            "name": standard_birds.name_digest(file),
            "colour": bytes(map(round, each.colour)).hex(),
            "layout": f"{each.layout:x}",
        }
        for file, each in zip(files, seen, strict=True)
    ]
    monkeypatch.setattr(standard_birds, "DETAIL", sum(each.detail for each in seen) / len(seen))
    monkeypatch.setattr(standard_birds, "_fingerprints", lambda: rows)
    return lambda folder, task="birds": Locator({"cub": folder}, Store()).source_for(load_task(task))


def test_a_copy_at_another_size_with_more_species_shares_the_models_but_not_the_scores(birds):
    original = birds("original")
    copy = birds(write_birds("copy", ["051.Other/Other_1", *NAMES[::-1]], side=90, ending=".webp", quality=60))
    assert copy.standard and copy.info == original.info and not copy.survey.notes
    assert [photo.path.stem for photo in copy.reader.photos(copy.path)] == [Path(name).name for name in NAMES]
    trial = load_task("birds").trials[0]
    assert model_key(trial, copy) == model_key(trial, original)
    assert trial_key(trial, copy, "", "cpu", "") != trial_key(trial, original, "", "cpu", "")
    assert len({birds(folder, "birds@1").info.digest for folder in ("original", "copy")} - {copy.info.digest}) == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"names": NAMES[:-1]}, "lacks 1 of the 6 photographs"),
        ({"side": 60}, "a side of 60 px"),
        ({"change": ImageOps.grayscale}, "mean colour of Bird_0.jpg"),
        ({"change": lambda image: image.crop((0, 0, 80, 80))}, "mean colour"),
        ({"change": ImageOps.mirror}, "mirrored"),
        ({"change": lambda image: image.filter(ImageFilter.GaussianBlur(14))}, "not blurred"),
    ],
)
def test_other_birds_start_their_own_board_and_the_run_says_why(birds, options, cause):
    other = birds(write_birds("other", **options))
    assert not other.standard and other.info.digest != birds("original").info.digest
    said = command("train", "--task", "birds", "--data", "cub=other", "--dry-run").err
    assert "a board of its own" in said and cause in said


def test_one_photograph_in_two_formats_is_ambiguous(birds):
    Image.open(f"original/images/{NAMES[0]}.jpg").save(f"original/images/{NAMES[0]}.png")
    assert "Keep one format" in birds("original").survey.notes[-1]


@pytest.fixture
def reviews(monkeypatch, home):
    for name, lines in REVIEWS.items():
        digests = tuple(hashlib.sha256(text.encode()).hexdigest() for text in (lines[0], "\n".join(lines)))
        monkeypatch.setitem(standard_reviews.HELD_OUT, name, digests)
        Path("original").mkdir(exist_ok=True)
        Path("original", name).write_bytes(gzip.compress("\n".join(lines).encode()))
    task = load_task("beer-decoder").model_copy(update={"standard_data": True})
    return lambda folder: Locator({"beer": folder}, Store()).source_for(task)


def test_reviews_are_known_by_their_unpacked_text(reviews):
    with zipfile.ZipFile("copy.zip", "w") as archive:
        for name, lines, encoding in zip("cba", REVIEWS.values(), ("utf-8", "utf-8-sig", "utf-16"), strict=True):
            archive.writestr(f"{name}.txt", "\r\n".join([*lines, "", ""]).encode(encoding))
        archive.writestr("more.txt", "0.1 0.1 0.1 0.1 0.1\tanother")
    original, copy = reviews("original"), reviews("copy.zip")
    assert copy.standard and copy.info == original.info and "not the 1 beside them" in copy.survey.notes[0]
    texts = [text.text for text in copy.reader.texts(copy.path, Columns())]
    assert texts == [line.partition("\t")[2] for lines in REVIEWS.values() for line in lines]


def test_one_changed_review_starts_another_board(reviews):
    name, lines = next(iter(REVIEWS.items()))
    Path("original", name).write_bytes(gzip.compress("\n".join([*lines[:2], lines[2] + "!"]).encode()))
    other = reviews("original")
    assert not other.standard and f"has the text of {name}" in other.survey.notes[-1]


def test_other_word_vectors_start_another_board(reviews):
    task = load_task("beer")
    located = Locator({"beer": "original", "vectors": write("own.txt", "the 1 2\n")}, Store()).source_for(task)
    assert located.standard and "--data vectors=google/" in located.companions[0].survey.notes[0]


def test_fetched_word_vectors_do_not_displace_those_of_the_boards(reviews, home, monkeypatch):
    default, fetched = (
        write("default/v.txt", "the 1 2\n").parent.resolve(),
        write(home / "data/vectors/v.txt", "the 3 4\n").parent,
    )
    monkeypatch.setattr(EncoderSource, "bundled_path", lambda self: default)
    found = [
        Locator({"beer": "original"}, Store()).source_for(load_task(name)) for name in ("beer", "beer-seeds-paper")
    ]
    assert [each.companions[0].path for each in found] == [default, fetched]


def test_the_real_reviews_are_standard(real_data):
    reader = registry.load("source", "beer").standard
    assert sum(1 for _ in reader.texts(real_data / "beer", Columns())) == 30_000


@pytest.mark.slow
def test_the_real_birds_join_the_published_board(real_data, home):
    data = {"cub": real_data / "CUB_200_2011"}
    run = benchmark.evaluate("gradient", task="birds", data=data, trials=1, progress=False)
    ours = next(result for result in RunFolder(run.path).results() if result.method.label == "gradient")
    published = read_record(Result, place_of(ours, ROOT / "leaderboards")).trials[0]
    assert (ours.trials[0].weights, ours.trials[0].certificate) == (published.weights, published.certificate)
    found, expected = ([each.metrics["attr"] for each in trial.scores.samples] for trial in (ours.trials[0], published))
    assert found == pytest.approx(expected, abs=0.01)
