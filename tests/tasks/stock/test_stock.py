"""The truth of stock models, and their boards. The models are tiny ones of the same classes, made here."""

import hashlib
import itertools
import math
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
import safetensors.torch
import timm
import torch
import torchvision
import transformers
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import attribution_benchmark as benchmark
from attribution_benchmark import BenchmarkError
from attribution_benchmark._base import registry
from attribution_benchmark._boards.verify import faults
from attribution_benchmark._contracts.truth import TrialModel
from attribution_benchmark._scores.standings import _best_control
from attribution_benchmark._store.cache import Store
from attribution_benchmark._store.locate import Locator
from attribution_benchmark._store.row_name import RowName
from attribution_benchmark._store.run_folder import RunFolder
from attribution_benchmark.protocol import GivenModel
from attribution_tasks.image.collages import catalogue
from attribution_tasks.image.collages.layouts import ARRANGEMENTS, drawn_layouts, shipped_layouts
from attribution_tasks.image.collages.own import inspected
from attribution_tasks.image.collages.specs import CollageData
from attribution_tasks.image.sources.base import Photo
from attribution_tasks.shared.shapley import shapley_values, subsets
from attribution_tasks.stock import weights
from attribution_tasks.stock.tasks import stock_task
from attribution_tasks.stock.truth import MeasuredParts
from attribution_tasks.text.sentences.catalogue import BEER_WORDS
from attribution_tasks.text.sentences.networks import Loaded, as_classifier
from attribution_tasks.text.sources.base import Columns
from support import SILENT, command

SIDE = 32


class Linear(nn.Module):
    """Its first logit is ahead on any image, and is a weighted sum of the pixels."""

    def __init__(self, seed):
        super().__init__()
        generator = torch.Generator().manual_seed(seed)
        self.layer = nn.Linear(3 * SIDE**2, 2)
        self.layer.weight.data = 0.1 * torch.randn(2, 3 * SIDE**2, generator=generator)
        self.layer.bias.data = torch.tensor([100.0, 0])

    def forward(self, inputs):
        return self.layer(inputs.flatten(1))


def described(model, weights=None, **settings):
    return inspected(
        GivenModel(model=model, settings=settings, source="photos", weights=weights, samples=None, text_column=None)
    )[0]


@pytest.fixture(scope="module")
def twins():
    models = {f"twin-{seed}": described(Linear(seed), resolution=SIDE) for seed in (1, 2)}
    data = CollageData(seed=0, side=SIDE, candidates=40, by_category=True)
    truth = MeasuredParts(margin=0.3, opposed=True, wanted=12)
    return stock_task(
        "collage", data, models, truth, name="tiny", description="", modality="image", sources=("photos",)
    )


def opened(task):
    data = task.trials[0].data.build(Locator({}, Store()).source_for(task), SILENT)
    modules = [trial.recipe.load(data) for trial in task.trials]
    return data, [
        TrialModel(recipe=trial.recipe, module=module, whole=module, labelling=0, bar=1, natural_accuracy=None)
        for trial, module in zip(task.trials, modules, strict=True)
    ]


@given(st.integers(1, 5), st.integers(0, 999))
def test_shapley_values_are_the_mean_gain_over_all_orders(parts, seed):
    outputs, gains = np.random.default_rng(seed).normal(size=2**parts), np.zeros(parts)
    by_subset = {frozenset(np.flatnonzero(row)): output for row, output in zip(subsets(parts), outputs, strict=True)}
    for order in itertools.permutations(range(parts)):
        for at, part in enumerate(order):
            gains[part] += by_subset[frozenset(order[: at + 1])] - by_subset[frozenset(order[:at])]
    np.testing.assert_allclose(shapley_values(outputs), gains / math.factorial(parts))


@pytest.mark.slow
@given(st.lists(st.sampled_from("abc"), min_size=5, max_size=40), st.sampled_from([5, 12]), st.integers(0, 999))
def test_pieces_lie_apart_and_no_photograph_is_a_piece_twice(categories, count, seed):
    photos = [Photo(Path(str(at)), category) for at, category in enumerate(categories)]
    layouts = list(drawn_layouts(photos, ARRANGEMENTS[count], seed, lambda number: True))
    pieces = [piece.photo for layout in layouts for piece in layout.pieces]
    assert len(pieces) == len(set(pieces)) == len(photos) // count * count
    pure = sum(len({categories[piece.photo] for piece in layout.pieces}) == 1 for layout in layouts)
    assert pure >= sum(categories.count(each) // count for each in "abc")
    for first, second in (pair for layout in layouts for pair in itertools.combinations(layout.pieces, 2)):
        assert max(abs(first.left - second.left), abs(first.top - second.top)) > ARRANGEMENTS[count].piece_side


@pytest.mark.slow
def test_the_truth_of_a_linear_model_is_each_pieces_own_sum_and_only_opposed_pairs_count(twins):
    data, models = opened(twins)
    evidence = twins.trials[0].truth.establish(data, models)
    assert len(evidence[0].inputs) == 12 and all(each.certificate.certified for each in evidence)
    for at, index in enumerate(evidence[0].inputs):
        whole, ahead = data.examples("test", [index], 0), []
        for model, found in zip(models, evidence, strict=True):
            shown = model.recipe.inputs(model.module, whole)[0]
            empty = model.recipe.inputs(model.module, data.with_only(index, np.zeros((1, 5), bool)))[0]
            slopes = model.module.network.layer.weight[0].detach().view_as(shown)
            marks = whole.truth[0]["marks"]
            exact = np.array([[(slopes * (shown - off))[:, mark].sum() for mark in marks] for off in (empty, 0)])
            np.testing.assert_allclose(found.values[at]["shapley"], exact, atol=1e-3)
            ahead.append((exact[:, :, None] - exact[:, None] >= 0.3).all(0))
        assert evidence[0].values[at]["pairs"] == np.argwhere(ahead[0] & ahead[1].T).tolist()
        assert evidence[1].values[at]["pairs"] == np.argwhere(ahead[1] & ahead[0].T).tolist()


@pytest.mark.slow
def test_a_map_that_is_the_same_for_both_twins_scores_0_and_the_rival_minus_100(twins):
    def brightness(model, inputs, target):
        return inputs

    run = benchmark.evaluate([brightness, "input-x-gradient"], task=twins, progress=False)
    scores = {row["method"]: row["metrics"]["order"] for row in run.rows if row["status"] == "ok"}
    for blind in ("brightness", "edges", "center"):
        assert [scores[blind][end] for end in ("mean", "low", "high")] == pytest.approx([0, 0, 0], abs=1e-9)
    assert [scores[each]["mean"] for each in ("rival", "oracle", "input-x-gradient")] == [-1, 1, 1]
    results = RunFolder(run.path).results()
    assert [faults(result) for result in results] == [[]] * len(results)
    units = {sample.unit for trial in results[0].trials for sample in trial.scores.samples}
    assert 1 < len(units) <= 8  # the photographs, which stand for species


def test_shipped_evidence_is_doubted_where_its_values_do_not_hold(twins):
    (data, models), truth = opened(twins), twins.trials[0].truth
    evidence = truth.establish(data, models)
    assert truth.doubt(data, models, evidence) is None
    models[1].module.network.layer.weight.data *= 1.5
    assert "Shapley values here is" in truth.doubt(data, models, evidence)


def test_more_seeds_are_refused():
    assert "not trained" in command("train", "--task", "photos-collage", "--seeds", "2", expect=2).err


def test_timms_resnet_has_the_same_logits_in_torchvisions_class_and_deeplift_is_complete(tmp_path):
    from attribution_methods.backpropagation import deeplift

    torch.manual_seed(0)
    stock = timm.create_model("resnet18", zero_init_last=False).eval()
    safetensors.torch.save_file(stock.state_dict(), tmp_path / "model.safetensors")
    model, inputs = catalogue.RESNETS["resnet18"].loaded_from(tmp_path), torch.randn(2, 3, 64, 64)
    assert isinstance(model.network, torchvision.models.ResNet)
    torch.testing.assert_close(model(inputs), stock(inputs))
    context = benchmark.Context(background=inputs, baseline=torch.zeros_like(inputs), batch_size=4)
    model.network.maxpool = stock.maxpool = nn.AvgPool2d(3, 2, 1)  # Captum's rule for max-pooling is not complete
    maps = deeplift(model, inputs, torch.tensor([3, 3]), context=context)
    torch.testing.assert_close(maps.sum((1, 2, 3)), (stock(inputs) - stock(0 * inputs))[:, 3], rtol=1e-2, atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["resnet18", "vit-small", "vit-base"])
def test_what_the_catalogue_says_of_a_model_is_what_inspecting_it_finds(name, tmp_path):
    said = (catalogue.RESNETS | catalogue.VITS)[name]
    family, _, member = said.name.partition(":")
    if family == "transformers":
        config = transformers.ViTConfig(hidden_size=24, intermediate_size=24, num_labels=1000)  # ViT-B/16, narrower
        transformers.ViTForImageClassification(config).save_pretrained(tmp_path / "vit")
        transformers.ViTImageProcessor().save_pretrained(tmp_path / "vit")
        found = described(f"transformers:{tmp_path / 'vit'}", str(tmp_path / "vit"))
    else:
        safetensors.torch.save_file(timm.create_model(member).state_dict(), tmp_path / "w.st")
        found = described(said.name, str(tmp_path / "w.st"))
    for field in ("layer", "layout", "patches", "tokens", "relu_only", "classes", "takes_channels_last"):
        assert getattr(found, field) == getattr(said, field), field
    assert found.encoding().normalisation("cpu").tolist() == said.encoding().normalisation("cpu").tolist()


def test_a_stock_model_is_pinned_and_checked_and_can_be_supplied_offline(monkeypatch, tmp_path, home):
    asked = []

    def offline(name, **options):
        asked.append((name, options["revision"]))
        raise ConnectionError("no network")

    monkeypatch.setattr(huggingface_hub, "snapshot_download", offline)
    refusal = command("evaluate", "--method", "gradient", "--task", "photos-collage", expect=2).err
    assert "timm/resnet18.a1_in1k" in refusal and "--data resnet18=FOLDER" in refusal
    assert set(asked) == {("timm/resnet18.a1_in1k", weights.RESNET18.commit)}
    (tmp_path / "model.safetensors").write_bytes(b"other")
    refusal = command("train", "--task", "photos-collage", "--data", f"resnet18={tmp_path}", expect=2).err
    assert "is damaged, or is not that of timm/resnet18.a1_in1k" in refusal
    pinned = weights.Pinned("owner/model", "c" * 40, {"model.safetensors": hashlib.sha256(b"other").hexdigest()[:32]})
    assert not pinned.survey(tmp_path, None).notes
    with pytest.raises(BenchmarkError, match=r"lacks model\.safetensors"):
        pinned.files(tmp_path / "home")


@pytest.mark.parametrize(("pieces", "version"), [(5, 1), (12, 2)])
def test_the_shipped_collages_keep_to_a_species_and_take_the_species_in_turn(real_data, pieces, version):
    photos = registry.load("source", "cub").standard.photos(real_data / "CUB_200_2011")
    layouts = shipped_layouts(ARRANGEMENTS[pieces])
    species = [{photos[piece.photo].category for piece in layout.pieces} for layout in layouts]
    assert {len(each) for each in species} == {1} and len(set().union(*species[:50])) == 50
    assert len(species) >= catalogue.BIRDS.at_version(version).trials[0].data.candidates + 32


@pytest.mark.parametrize(("pieces", "expected"), [(5, "ea8bb6914fbe"), (12, "f760c0b0c21a")])
def test_the_shipped_collages_are_those_of_the_boards_version(pieces, expected):
    content = repr([tuple(map(tuple, layout.pieces)) for layout in shipped_layouts(ARRANGEMENTS[pieces])])
    assert hashlib.sha256(content.encode()).hexdigest()[:12] == expected


@pytest.fixture(scope="module")
def twelve_pieces():
    models = {f"twin-{seed}": described(Linear(seed), resolution=SIDE) for seed in (1, 2)}
    data = CollageData(seed=0, side=SIDE, pieces=12, candidates=14, by_category=True)
    truth = MeasuredParts(opposed=False, twins=True, classes=(1,), wanted=12)
    return stock_task(
        "collage", data, models, truth, name="tiny", description="", modality="image", sources=("photos",)
    )


def test_with_twelve_pieces_every_confirmed_pair_counts_and_the_opposed_ones_are_kept_apart(twelve_pieces):
    data, models = opened(twelve_pieces)
    measurements = twelve_pieces.trials[0].truth.measure_input(data, 0, models, [None, None])
    whole = data.examples("test", [0], 0)
    ahead = []
    for model, measurement in zip(models, measurements, strict=True):
        shown = model.recipe.inputs(model.module, whole)[0]
        empty = model.recipe.inputs(model.module, data.with_only(0, np.zeros((1, 12), bool)))[0]
        slopes = model.module.network.layer.weight[1].detach().view_as(shown)
        marks = whole.truth[0]["marks"]
        exact = np.array([[(slopes * (shown - off))[:, mark].sum() for mark in marks] for off in (empty, 0)])
        assert measurement["target"] == 1  # though both models predict 0
        np.testing.assert_allclose(measurement["shapley"], exact, atol=1e-3)
        smallest_lead = 0.02 * abs(exact).max(1)[:, None, None]
        ahead.append((exact[:, :, None] - exact[:, None] > smallest_lead).all(0))
        assert measurement["pairs"] == np.argwhere(ahead[-1]).tolist()
    assert measurements[0]["opposed_pairs"] == np.argwhere(ahead[0] & ahead[1].T).tolist() != []
    assert measurements[1]["opposed_pairs"] == np.argwhere(ahead[1] & ahead[0].T).tolist()


@pytest.mark.slow
def test_a_map_that_ignores_the_model_scores_0_on_opposed_pairs_and_never_leads(twelve_pieces):
    alike = [Linear(1), Linear(1)]
    alike[1].layer.weight.data += 0.7 * Linear(2).layer.weight.data
    trials = [
        trial.model_copy(update={"recipe": described(model, resolution=SIDE)})
        for trial, model in zip(twelve_pieces.trials, alike, strict=True)
    ]
    task = twelve_pieces.model_copy(update={"trials": tuple(trials)})
    slopes = alike[0].layer.weight[1].detach().view(3, SIDE, SIDE)

    def memorised(model, inputs, target):
        return slopes * inputs

    def flat(model, inputs, target):
        return torch.ones_like(inputs)

    def rows_of(*methods):
        run = benchmark.evaluate(list(methods), task=task, progress=False)
        assert not any(faults(result) for result in RunFolder(run.path).results())
        return {row["method"]: row for row in run.rows if row["status"] == "ok"}

    rows = rows_of(memorised, flat)
    assert rows["memorised"]["metrics"]["order"]["low"] > 0.5 and rows["memorised"]["rank"] == [1, 1]
    assert rows["memorised"]["metrics"]["order_opposed"]["high"] == 0 and not rows["memorised"]["is_leader"]
    assert [rows[name]["metrics"]["order_opposed"]["mean"] for name in ("oracle", "rival")] == [1, -1]
    assert rows_of("input-x-gradient", flat)["input-x-gradient"]["is_leader"]


def test_the_rival_is_a_reference_and_not_the_control_to_beat():
    def control(name):
        return SimpleNamespace(control=True, row_name=RowName(name))

    assert _best_control([control("oracle"), control("rival"), control("edges")]).row_name.name == "edges"


def test_the_first_version_of_birds_collage_still_has_five_pieces_and_only_opposed_pairs():
    first = catalogue.BIRDS.at_version(1)
    assert (first.samples, first.trials[0].data.pieces, first.trials[0].truth.opposed) == (200, 5, True)
    assert first.trials[0].truth.as_json().keys() == {"margin", "of_spread", "by_size", "opposed", "wanted"}


def test_the_sentences_of_beer_words_are_distinct_and_come_from_good_and_bad_reviews_in_turn(real_data):
    source = Locator({"beer": real_data / "beer"}, Store()).source_for(BEER_WORDS.model_copy(update={"companions": ()}))
    data = BEER_WORDS.trials[0].data.build(source, SILENT)
    sentences = data.examples("test", range(150), 0).content + data.examples("validation", range(32), 0).content
    assert len(set(sentences)) == 182 and {len(sentence) for sentence in sentences} == set(range(24, 33))
    reviews = list(source.reader.texts(source.path, Columns(label="overall")))
    ratings = [next(text.rating for text in reviews if " ".join(words) in text.text) for words in sentences[:10]]
    assert min(ratings[0::2]) >= 0.9 and max(ratings[1::2]) <= 0.4


def test_two_of_a_classifiers_classes_give_half_their_difference(encoder):
    import transformers

    network = transformers.AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=5).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
    stars = network(**tokenizer("the beer is good", return_tensors="pt")).logits[0]
    model = as_classifier(Loaded(network, tokenizer, ""), None, (), None, between=(0, 4))
    (logits,) = model.logits([model.encode(["the", "beer", "is", "good"])])
    torch.testing.assert_close(logits, torch.stack([stars[0] - stars[4], stars[4] - stars[0]]) / 2)
