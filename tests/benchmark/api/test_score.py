"""`benchmark.score`, and the functions for one map in `benchmark.metrics`."""

import numpy as np
import pandas
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pytest import approx

import attribution_benchmark as benchmark
from attribution_benchmark import BenchmarkError, score
from attribution_benchmark.metrics import Details, attr_percent, precision, recall

COLUMNS = ["attr", "precision", "recall"]
REGION = np.zeros((10, 20), dtype=bool)
REGION[:5, :10] = True
# The top 5% are ten pixels: eight inside the region, of 50, and two outside.
HEAT = np.zeros((10, 20))
HEAT[0, :8], HEAT[9, :2] = 3, 8
EXPECTED = [24 / 40, 8 / 10, 8 / 50]
SIGNED_CHANNELS = np.stack([HEAT / 2, -HEAT / 4, -HEAT / 4])  # their signed sum is zero

MAPS = {
    "array": HEAT,
    "negative": -HEAT,
    "whole numbers": (-16 * HEAT).astype(np.int8),
    "lists": HEAT.tolist(),
    "tensor with a gradient": torch.tensor(HEAT, requires_grad=True),
    "bfloat16": torch.tensor(HEAT).bfloat16(),
    "sparse": torch.tensor(HEAT).to_sparse(),
    "channels first": SIGNED_CHANNELS,
    "channels last": SIGNED_CHANNELS.transpose(1, 2, 0),
    "a batch of one": SIGNED_CHANNELS[None],
}
REGIONS = {
    "booleans": REGION,
    "0 and 1": REGION.astype(np.float32),
    "0 and 255": REGION.astype(np.uint8) * 255,
    "tensor with a channel": torch.tensor(REGION)[None],
    "grey image": Image.fromarray(REGION).convert("L"),
    "colour image": Image.fromarray(REGION).convert("RGB"),
    "one-bit image": Image.fromarray(REGION),
}
FORMS = [(name, "booleans") for name in MAPS] + [("array", name) for name in REGIONS]


@pytest.mark.parametrize(("map_form", "region_form"), FORMS)
def test_every_form_of_a_map_and_a_mask_gives_the_scores_worked_on_paper(map_form, region_form):
    heat, region = MAPS[map_form], REGIONS[region_form]
    scores = score([heat], [region])
    assert list(scores.columns) == [*COLUMNS, "chance"]
    assert scores.iloc[0].tolist() == approx([*EXPECTED, 0.25])
    assert [metric(heat, region) for metric in (attr_percent, precision, recall)] == approx(EXPECTED)


@pytest.mark.parametrize(
    ("task", "method"),
    [("photos", "gradient"), ("reviews", "attention"), ("reviews-rationale", "rationale"), ("windmill", "gradient")],
)
def test_scores_are_those_of_evaluate(task, method):
    trial = benchmark.load_trial(task, samples=5, progress=False)
    regions = [region for batch in trial.batches() for region in batch.regions]
    evaluated = benchmark.evaluate(method, task=task, trials=1, samples=5, progress=False).to_dataframe(per_sample=True)
    expected = evaluated[evaluated.method == method][[*COLUMNS, "attr_chance"]]
    assert score(trial.explain(method), regions).to_numpy() == approx(expected.to_numpy(), abs=1e-6)


def test_a_boolean_map_is_scored_on_its_own_selection():
    region, rationale = [True] * 8 + [False] * 32, [True] * 3 + [False] * 36 + [True]
    assert score([rationale], [region]).iloc[0].tolist() == approx([3 / 4, 3 / 4, 3 / 8, 1 / 5])
    assert recall(rationale, region) == 3 / 8
    assert recall(np.array(rationale, dtype=float), region) == approx(2 * 3 / 4 / 8)  # the top two of four ties


def test_an_all_zero_map_scores_chance():
    for empty in (np.zeros(REGION.shape), np.zeros(REGION.shape, dtype=bool)):
        assert score([empty], [REGION]).iloc[0].tolist() == approx([0.25, 0.25, 0.05, 0.25])
        assert [metric(empty, REGION) for metric in (attr_percent, precision, recall)] == approx([0.25, 0.25, 0.05])


def test_a_text_with_as_many_words_as_channels_is_read_like_the_others():
    square, longer = np.zeros((4, 4)), np.ones((6, 4))
    square[0] = 1
    regions = [np.arange(4) == 0, np.arange(6) == 0]
    assert score([square, longer], regions).attr.tolist() == approx([1, 1 / 6], abs=1e-6)
    with pytest.raises(BenchmarkError, match=r"Map 0 has the ambiguous shape \(4, 4\)"):
        score([square], regions[:1])
    assert [score([square], regions[:1], channel_axis=axis).attr[0] for axis in (0, -1)] == [0.25, 1]


def test_a_table_of_attributions_has_a_map_in_each_row():
    maps = pandas.DataFrame({"age": [3, -1], "height": [1, 0], "weight": [0, 3]})
    assert score(maps, [[1, 0, 0]] * 2).attr.tolist() == [0.75, 0.25]


def test_programs_that_pass_details_and_a_percentage_still_work():
    assert recall(HEAT, REGION, Details(signed=HEAT, selected=2)) == 0
    assert precision(HEAT, REGION, Details(signed=HEAT), 2) == precision(HEAT, REGION, percent=2) == 0.5
    with pytest.raises(BenchmarkError, match="percent=10"):
        precision(HEAT, REGION, 10)
    with pytest.raises(BenchmarkError, match="at most 100"):
        precision(HEAT, REGION, percent=0)


@pytest.mark.parametrize(
    ("maps", "regions", "cause"),
    [
        ([HEAT], [REGION * 0.5], "Region 0 is a soft mask"),
        ([HEAT], [REGION + np.eye(10, 20) * 254], "soft mask"),
        ([REGION], [HEAT], "The map is the first argument"),
        ([HEAT, HEAT], [REGION, REGION & False], "Region 1 is empty"),
        ([HEAT[::2, ::2]], [REGION], r"shape \(5, 10\), and its region \(10, 20\)"),
        ([HEAT.T], [REGION], r"shape \(20, 10\)"),
        (SIGNED_CHANNELS, REGION, "3 maps and 10 regions"),
        (HEAT[:, :10], ~REGION[:, 5:15], "may be one image"),
        (HEAT[0], REGION[0], "holds single values"),
        ([HEAT * np.nan], [REGION], "Map 0 holds 200 non-finite"),
        ([HEAT * 1e307], [REGION], "too large"),
        ([HEAT * 1j], [REGION], "complex"),
        ([torch.empty(10, 20, device="meta")], [REGION], "meta device"),
        ([["the", "beer"]], [[1, 0]], "not a tensor or array of real numbers"),
        ([[[1, 2], [3]]], [[1, 0]], "rows of different lengths"),
        ({"gradient": HEAT}, [REGION], "not a dict"),
    ],
)
def test_what_is_ambiguous_or_no_map_is_refused_by_its_cause(maps, regions, cause):
    with pytest.raises(BenchmarkError, match=cause):
        score(maps, regions)


@given(st.integers(0, 10**6))
def test_scores_depend_on_neither_the_batch_nor_a_maps_scale_and_signs(seed):
    rng = np.random.default_rng(seed)
    maps, regions = rng.normal(size=(4, 3, 9, 9)), rng.random((4, 9, 9)) < 0.4
    together = score(torch.from_numpy(maps), torch.from_numpy(regions))
    changed = maps * rng.choice([-1e6, 1e6], maps.shape)
    for row in range(4):
        alone = score([changed[row]], [regions[row]])
        assert alone.iloc[0].tolist() == approx(together.iloc[row].tolist(), abs=1e-6)
        heat = np.abs(maps[row]).sum(0)
        assert together.attr[row] == approx(heat[regions[row]].sum() / heat.sum(), abs=1e-6)
