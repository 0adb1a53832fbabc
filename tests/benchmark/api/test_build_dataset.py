"""`benchmark.build_dataset`: its labels, its regions, its settings, and its three forms."""

import json
import pickle
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.stats import binomtest
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder

import attribution_benchmark as benchmark
from attribution_benchmark import BenchmarkError
from attribution_benchmark._engine.plan.task_loading import load_task
from attribution_benchmark.data import edit
from attribution_manipulations.marks import Tint
from support import built, command, sentences, write, write_photographs

ARTIFACTS = ["watermark", "blur", "brightness", "hue", "noise"]
TAG = """
import numpy as np

def region(side):
    return np.add.outer(np.arange(side), np.arange(side)) < 8

def apply(image, rng, *, level=255):
    image[region(len(image))] = level
    return image
"""
few = settings(max_examples=6)


def build(source, **arguments):
    return benchmark.build_dataset(source, progress=False, **arguments)


def column(split, key):
    return [item[key] for item in split]


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    file = tmp_path_factory.mktemp("texts") / "texts.csv"
    reviews = sentences(900)
    pandas.DataFrame({"text": reviews, "stars": [1 + at % 3 for at in range(900)]}).to_csv(file, index=False)
    return file


@few
@given(r=st.floats(0, 1), seed=st.integers(0, 1000))
def test_the_share_of_kept_labels_is_r(r, seed, photographs, texts):
    images = build("images", path=photographs, r=r, seed=seed, resolution=32)
    words = build("texts", path=texts, r=r, seed=seed, label_column="stars", classes=[1, [2, 3]])
    for dataset in (images, words):
        items = [item for split in dataset.values() for item in split]
        kept = sum(item["label"] == item["original_label"] for item in items)
        assert binomtest(kept, len(items), r).pvalue > 1e-4
        assert {item["original_label"] for item in items} == {0, 1}
        assert dataset.accuracy_bound == pytest.approx(max(r, 1 - r))


@few
@given(seed=st.integers(0, 1000))
def test_labels_follow_a_reassignment_matrix(seed, texts):
    matrix = np.random.default_rng(seed).dirichlet(np.ones(3), 3)
    manipulation = edit("shortcut-word", words=["tiger", "violin", "castle"])
    dataset = build("texts", path=texts, r=matrix, seed=seed, label_column="stars", manipulation=manipulation)
    counts = np.zeros((3, 3), dtype=int)
    for split in dataset.values():
        for item in split:
            counts[item["original_label"], item["label"]] += 1
            assert item["input"][item["region"].index(True)] == manipulation.parameters["words"][item["label"]]
    for (old, new), count in np.ndenumerate(counts):
        assert binomtest(count, counts[old].sum(), matrix[old, new]).pvalue > 1e-5
    assert (dataset.num_classes, dataset.accuracy_bound) == (3, matrix.max())


@pytest.mark.parametrize("manipulation", ARTIFACTS)
@settings(max_examples=2)
@given(seed=st.integers(0, 1000))
def test_pixels_outside_the_region_are_the_photographs_own(manipulation, seed, photographs):
    # Padding takes no margin, so a square photograph at its own size is the file's pixels.
    dataset = build("images", path=photographs, manipulation=manipulation, seed=seed, resolution=40, fit="pad")
    originals = np.stack([np.asarray(Image.open(file)) for file in sorted(photographs.glob("*/*.png"))])
    for item in dataset["validation"]:
        pixels, region = as_bytes(item["input"]), item["region"].numpy()
        (match,) = np.flatnonzero((originals[:, ~region] == pixels[~region]).all((1, 2)))
        assert (originals[match] != pixels).any() == (item["label"] == 1)
        assert item["original_label"] == (match >= len(originals) // 2)


@pytest.mark.parametrize("manipulation", ["article", "CN", "NC", "shortcut-word", "shortcut-order"])
@settings(max_examples=2)
@given(seed=st.integers(0, 1000))
def test_words_outside_the_region_are_the_texts_own(manipulation, seed, texts):
    def without_articles(words):
        return tuple("ARTICLE" if word in ("a", "an", "the") else word for word in words)

    originals = {without_articles(text.split()) for text in sentences(900)}
    for item in build("texts", path=texts, manipulation=manipulation, seed=seed, max_words=500)["validation"]:
        words, region = np.array(item["input"]), np.array(item["region"])
        if manipulation.startswith("shortcut"):
            assert without_articles(words[~region]) in originals
            assert words[region][0] == ["window", "garden"][item["label"]]
            continue
        first_half = np.arange(len(words)) < len(words) // 2
        half = {"article": True, "CN": first_half, "NC": ~first_half}[manipulation]
        assert without_articles(words) in originals
        assert (region == (np.isin(words, ["a", "an", "the"]) & half)).all()
        assert set(words[region]) == {["a", "the"][item["label"]]}


def as_bytes(image):
    assert image.dtype == torch.float32
    return (image * 255).round().byte().permute(1, 2, 0).numpy()


def from_files(folder, split):
    """Read a saved split without the package."""
    if (folder / "index.csv").exists():
        rows = pandas.read_csv(folder / "index.csv").query("split == @split").to_dict("records")
        for row in rows:
            row["input"] = np.asarray(Image.open(folder / row["input"]))
            row["region"] = np.asarray(Image.open(folder / row["region"])) == 255
        return rows
    if (folder / f"{split}.csv").exists():
        table = pandas.read_csv(folder / f"{split}.csv")
        inputs, regions = table.filter(regex="^x").to_numpy(np.float32), table.filter(like="region").to_numpy(bool)
        return table.assign(input=list(inputs), region=list(regions)).to_dict("records")
    return [json.loads(line) for line in (folder / f"{split}.jsonl").read_text(encoding="utf-8").splitlines()]


@pytest.mark.parametrize("source", ["images", "texts", "windmill"])
@settings(max_examples=2)
@given(seed=st.integers(0, 1000))
def test_the_three_forms_hold_the_same_values(source, seed, photographs, texts, tmp_path_factory):
    arguments = {
        "images": {"path": photographs, "r": 0.7, "resolution": 32, "manipulation": ARTIFACTS[seed % 5]},
        "texts": {"path": texts, "r": 0.7, "label_column": "stars"},
        "windmill": {"beta": 0.5, "train_size": 100},
    }
    dataset = build(source, seed=seed, **arguments[source])
    hugging, folder = dataset.to_huggingface(), dataset.save(tmp_path_factory.mktemp("saved"))
    assert list(hugging) == list(dataset) == ["train", "validation", "test"]
    for name, split in dataset.items():
        for item, *others in zip(split, hugging[name], from_files(folder, name), strict=True):
            assert list(item) == ["input", "label", "original_label", "region"]
            item["input"] = as_bytes(item["input"]) if source == "images" else item["input"]
            assert all(np.array_equal(item[key], other[key]) for other in others for key in item)
    record = json.loads((folder / "dataset.json").read_text())
    assert (record["format_version"], record["accuracy_bound"]) == (1, dataset.accuracy_bound)
    assert hugging["train"].info.license == record["terms"] == dataset.terms


@pytest.mark.parametrize(
    ("task", "position", "source", "arguments"),
    [
        ("photos", 8, "photos", {"manipulation": "hue", "r": 0.5, "resolution": 64, "seed": 2}),
        ("reviews", 0, "reviews", {"manipulation": "article", "seed": 1}),
        ("reviews-twins", 1, "reviews", {"manipulation": "NC", "seed": 1}),
        ("windmill", 1, "windmill", {"beta": 0.5, "seed": 1}),
    ],
)
def test_the_same_settings_give_a_tasks_data(task, position, source, arguments):
    assert_same_data(build(source, **arguments), *built(task, position)[:2])


def assert_same_data(dataset, trial, data):
    for name, split in dataset.items():
        examples, items = data.examples(name, range(12), trial.labelling), [split[index] for index in range(12)]
        assert len(split) == data.size(name) and column(items, "label") == examples.labels
        for item, content, region in zip(items, examples.content, examples.regions, strict=True):
            content = content / 255 if torch.is_tensor(content) else content
            assert np.array_equal(item["input"], content) and np.array_equal(item["region"], region)


@cache
def species(folder):
    """A folder in CUB's layout, in which a species' photographs are of one brightness."""
    lines = {"images": [], "image_class_labels": [], "train_test_split": []}
    for number in range(180):
        kind = number % 3
        name = f"{['029.American_Crow', '030.Fish_Crow', '023.Brandt_Cormorant'][kind]}/{number}.png"
        (folder / "images" / name).parent.mkdir(parents=True, exist_ok=True)
        pixels = np.random.default_rng(number).integers(80 * kind, 80 * kind + 60, (20, 20, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(folder / "images" / name)
        for file, value in zip(lines, (name, int(name[:3]), number // 3 % 2), strict=True):
            lines[file].append(f"{number + 1} {value}")
    for file, content in lines.items():
        write(folder / f"{file}.txt", "\n".join(content))
    return folder


def test_species_are_named_in_python_and_in_a_task_file(tmp_path):
    cub, classes = species(tmp_path / "cub"), ["brandt cormorant", "American_Crow"]
    dataset = build("cub", path=cub, classes=classes, r=0.8, manipulation="noise[probability=0.1]", seed=3)
    assert all(item["original_label"] == (item["input"].median() < 0.3) for item in dataset["train"])
    content = f"""
        format_version = 1
        seeds = [3]
        r = 0.8
        source = {{ name = "cub", path = "cub", classes = {classes} }}
        manipulations = [{{ name = "noise", probability = 0.1 }}]
    """
    assert_same_data(dataset, *built(load_task(write("crows.toml", content)))[:2])
    with pytest.raises(BenchmarkError, match=r"Unknown class 'American_Crown'\. The nearest names: 'American_Crow'"):
        build("cub", path=cub, classes=["American_Crown", "Fish_Crow"])
    with pytest.raises(BenchmarkError, match="Classes 0 and 1 both hold"):
        build("cub", path=cub, classes=["030.Fish_Crow", ["American_Crow", "fish-crow"]])


RATED = {
    "lei.txt": lambda text, stars: f"0.20 0.20 0.20 0.20 {stars / 5:.2f}\t{text}",
    "mcauley.json": lambda text, stars: repr({"review/overall": stars, "review/text": text}),
    "snap.txt": lambda text, stars: f"review/overall: {stars}\nreview/text: {text}\n",
    "table.csv": lambda text, stars: f'{stars},"{text}"',
}


@pytest.mark.parametrize("name", RATED)
def test_a_beer_reviews_original_label_is_its_rating(name):
    stars = [1, 3.5, 4, 5]
    lines = [RATED[name](f"rated {stars[at % 4]} {text}", stars[at % 4]) for at, text in enumerate(sentences(300))]
    file = write(name, "\n".join(["review/overall,review/text"] * name.endswith(".csv") + lines))
    dataset = build("beer", path=file, r=1)
    assert all(item["label"] == (float(item["input"][1]) >= 4) for item in dataset["train"])
    content = 'format_version = 1\nseeds = [0]\nr = 1\nmanipulations = [{ name = "article" }]\n[source]\nname = "beer"'
    assert_same_data(dataset, *built(load_task(write("beer.toml", content)), beer=file)[:2])


def test_a_users_manipulation_is_a_file_an_object_or_a_function(photographs, texts):
    namespace = {}
    exec(TAG, namespace)
    functions = SimpleNamespace(region=namespace["region"], apply=namespace["apply"])
    for manipulation in (write("tag.py", TAG), "tag.py[level=255]", {"name": "tag.py"}, functions):
        split = build("images", path=photographs, manipulation=manipulation, resolution=16)["test"]
        assert all((item["input"][:, item["region"]] == 1).all() == item["label"] for item in split)
    tints = [Tint(colour=colour, opacity=1, bottom=0.25) for colour in np.eye(3, dtype=int) * 255]
    split = build("images", path=photographs, manipulation=tints, resolution=16)["test"]
    assert all(item["input"][:, 0, 0].argmax() == item["label"] for item in split)

    def ending(word):
        return lambda words, rng: ([*words, word], [False] * len(words) + [True])

    split = build("texts", path=texts, manipulation=[ending("no"), ending("yes")])["test"]
    assert all(item["input"][-1] == ["no", "yes"][item["label"]] for item in split)


@pytest.mark.parametrize("start", ["fork", pytest.param("spawn", marks=pytest.mark.slow)])
def test_workers_give_the_same_batches(start, photographs, texts):
    images = build("images", path=photographs, manipulation=write("tag.py", TAG), resolution=16)
    for dataset in (images, build("texts", path=texts), build("circles", train_size=50)):
        split = pickle.loads(pickle.dumps(dataset["train"]))
        batches = list(DataLoader(split, 7, num_workers=2, multiprocessing_context=start))
        for key in ("input", "label", "original_label", "region"):
            batched = [value for batch in batches for value in batch[key]]
            assert all(np.array_equal(a, b) for a, b in zip(batched, column(dataset["train"], key), strict=True))


def test_an_item_is_the_same_however_it_is_reached(photographs, monkeypatch):
    split = build("images", path=photographs, resolution=32)["train"]
    last = list(split)[-1]
    split[-1]["input"].zero_(), split[-1]["region"].zero_()
    monkeypatch.setattr("attribution_tasks.image.pool._MOST_BYTES_KEPT", 10_000)
    too_large_for_memory = build("images", path=photographs, resolution=32)["train"]
    in_a_worker = pickle.loads(pickle.dumps(too_large_for_memory))
    for item in (split[-1], split[torch.tensor(len(split) - 1)], too_large_for_memory[-1], in_a_worker[-1]):
        assert torch.equal(item["input"], last["input"]) and torch.equal(item["region"], last["region"])
    with pytest.raises(IndexError):
        split[len(split)]


def test_the_command_saves_what_python_builds_and_states_the_terms(tmp_path):
    cub = species(tmp_path / "cub")
    options = ["--class", "American_Crow,Fish_Crow", "--class", "Brandt_Cormorant", "--r", "[[0.9,0.1],[0.3,0.7]]"]
    options += ["--source", "cub", "--path", cub, "--manipulation", write("tag.py", TAG).resolve(), "--out", "saved"]
    printed = command("data", "build", *options).out
    readme = " ".join(Path("saved/README.md").read_text().split())
    assert "p* = 0.9" in printed and all("non-commercial research" in " ".join(t.split()) for t in (printed, readme))
    assert str(tmp_path) not in readme + Path("saved/dataset.json").read_text()

    classes = [["American_Crow", "Fish_Crow"], "Brandt_Cormorant"]
    split = build("cub", path=cub, classes=classes, r=[[0.9, 0.1], [0.3, 0.7]], manipulation="tag.py")["test"]
    for image, (file, label) in ((Image.open(each[0]), each) for each in ImageFolder("saved/test").samples):
        item = split[int(Path(file).stem)]
        assert label == item["label"] and np.array_equal(image, as_bytes(item["input"]))


def test_saving_overwrites_nothing_and_leaves_nothing_half_written(monkeypatch):
    dataset = build("circles", train_size=10)
    write("full/.hidden", "mine")
    with pytest.raises(BenchmarkError, match="not empty"):
        dataset.save("full")
    assert "is a file" in command("data", "build", "--source", "circles", "--out", "full/.hidden", expect=2).err
    assert [file.read_text() for file in Path("full").iterdir()] == ["mine"]

    def full_disk(*arguments):
        raise OSError("No space left on device")

    monkeypatch.setattr("attribution_benchmark._api.datasets.dataset.description_files", full_disk)
    with pytest.raises(OSError, match="No space"):
        dataset.save("new")
    assert not list(Path("new").iterdir())


@pytest.mark.parametrize(
    ("source", "arguments", "cause"),
    [
        ("birds", {}, "Unknown source 'birds'"),
        ("cub", {}, "Give its path, or run `benchmark data fetch cub`"),
        ("reviews", {"r": 50}, "from 0 to 1"),
        ("reviews", {"r": True}, "from 0 to 1"),
        ("reviews", {"r": [[0.9, 0.2], [0.5, 0.5]]}, "Row 1 of the reassignment matrix"),
        ("reviews", {"r": [0.5, 0.5]}, "K x K"),
        ("reviews", {"resolution": 64}, "resolution does not apply to reviews"),
        ("reviews", {"manipulation": "watermark"}, "name one of article"),
        ("reviews", {"manipulation": edit("article", words=["a", "a"])}, "must differ"),
        ("windmill", {"r": 0.5}, "r does not apply to windmill"),
        ("images", {"manipulation": "watermak"}, "Did you mean watermark"),
        ("images", {"manipulation": "noise[chance=1]"}, "noise.chance: no such key"),
        ("images", {"manipulation": "watermark[font=0.9]"}, "does not fit"),
        ("images", {"manipulation": "blur[radius=1]"}, "region of blur is empty"),
        ("images", {"manipulation": 3}, "not a manipulation"),
        ("images", {"r": np.eye(3)}, "give a list of 3 manipulations"),
        ("images", {"classes": "cats"}, "two or more classes"),
        ("images", {"classes": ["cats", []]}, "Class 1 is empty"),
    ],
)
def test_bad_settings_are_refused_by_their_cause(source, arguments, cause, photographs):
    with pytest.raises(BenchmarkError, match=cause):
        build(source, **arguments, **({"path": photographs} if source == "images" else {}))


def test_an_r_that_needs_original_classes_is_refused_without_them(tmp_path):
    flat = write_photographs(tmp_path / "flat", 100, [""])
    assert build("images", path=flat, r=0.5).accuracy_bound == 0.5
    with pytest.raises(BenchmarkError, match="2 original classes, and the source has 1"):
        build("images", path=flat, r=0.9)


@pytest.mark.slow
def test_standard_data_give_the_leaderboards_trials(real_data):
    cub, beer = real_data / "CUB_200_2011", real_data / "beer"
    assert_same_data(build("cub", path=cub, seed=1, standard_data=True), *built("birds", cub=cub)[:2])
    reviews = load_task("reviews").model_copy(update={"sources": ("beer",), "standard_data": True})
    assert reviews.trials[0].data == load_task("beer").trials[0].data
    assert_same_data(build("beer", path=beer, seed=1, standard_data=True), *built(reviews, beer=beer)[:2])
