import itertools
import json
import math
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

import attribution_benchmark as benchmark
from attribution_benchmark import BenchmarkError
from attribution_benchmark._engine.plan.task_loading import load_task
from attribution_benchmark._scores.intervals import mean_over_units
from attribution_benchmark.data import Examples
from attribution_benchmark.metrics import Details
from attribution_methods.attention import attention
from attribution_methods.gradient import gradient, input_x_gradient
from attribution_tasks.votes.data import VotesDataset
from attribution_tasks.votes.metrics import direction, order
from attribution_tasks.votes.models import with_one_head
from attribution_tasks.votes.rules import HEADS, candidate_states
from attribution_tasks.votes.truth import OTHER_DEFINITIONS, SHAPLEY, examine_twins, subset_outputs
from support import built, code_blocks, command, sentences, write


class BareStates:
    """A painter whose inputs are the four states themselves."""

    def size(self, split):
        return 300

    def paint(self, split, indices, states, rngs):
        return Examples(content=np.array(states), labels=(), edited=(), regions=()), [np.eye(4) > 0] * len(states)


VOTES = VotesDataset(BareStates(), seed=5, candidates=24)


def trunk_with(z_of):
    def trunk(examples):
        roles = examples.content[:, VOTES._kinds].tolist()
        return np.array([[side * z_of(head, tuple(each)) / 2 for head in HEADS for side in (-1, 1)] for each in roles])

    return trunk


IDEAL = trunk_with(lambda head, states: head.z(states))


@pytest.mark.parametrize(
    ("head", "states", "shapley", "removal"),
    [
        # The logit is z / 2, and an additive rule gives each mark its own term.
        (0, (1, -1, 1, 1), [1.5, -1, 0.5, 0], [1.5, -1, 0.5, 0]),
        (1, (-1, 1, -1, -1), [0, -0.5, 1, 1.5], [0, -0.5, 1, 1.5]),
        # The switch and the mark that it selects need each other, and share the logit equally.
        (2, (1, 1, -1, -1), [0, 0.75, 0, 0.75], [0, 1.5, 0, 1.5]),
        (3, (1, 1, -1, -1), [0.75, 0, 0, 0.75], [1.5, 0, 0, 1.5]),
        # Either of two marks is enough, so removing one alone changes nothing.
        (4, (1, 1, 1, 1), [0.75, 0.75, 0, 0], [0, 0, 0, 0]),
    ],
)
def test_shapley_values_are_those_worked_by_hand(head, states, shapley, removal, monkeypatch):
    monkeypatch.setattr(VOTES, "states", lambda *arguments: states)
    logits = subset_outputs(IDEAL, VOTES, head, [0])[0, :, 2 * head + (HEADS[head].z(states) > 0)]
    assert logits @ SHAPLEY == approx(shapley) and logits @ OTHER_DEFINITIONS["removal"] == approx(removal)


def test_three_marks_that_need_each_other_tell_shapley_from_banzhaf():
    game = np.array([a * b * c for a, b, c, _ in itertools.product((0, 1), repeat=4)])
    assert game @ SHAPLEY == approx([1 / 3] * 3 + [0]) and game @ OTHER_DEFINITIONS["banzhaf"] == approx(
        [1 / 4] * 3 + [0]
    )


def test_only_twins_that_keep_their_rule_are_confirmed():
    assert all(
        len(found.confirmed) == 24 and found.labels == found.predictions
        for head in (0, 2, 4)
        for found in examine_twins(IDEAL, VOTES, head).values()
    )
    # The first head is right on every candidate, but weighs b and c alike.
    sloppy = trunk_with(lambda head, s: 3 * s[0] + s[1] + s[2] if head is HEADS[0] else head.z(s))
    assert [len(examine_twins(sloppy, VOTES, head)[head].confirmed) for head in range(6)] == [0, 0, 24, 24, 24, 24]


@pytest.mark.parametrize("first", [0, 2, 4])
def test_twins_reverse_every_pair(first):
    for states in candidate_states(first, 1) + candidate_states(first, -1):
        pairs = HEADS[first].outranking(states)
        assert len(pairs) == (6, 1, 4)[first // 2]
        assert sorted(pair[::-1] for pair in pairs) == sorted(HEADS[first + 1].outranking(states))


@given(st.lists(st.floats(-9, 9), min_size=4, max_size=4, unique_by=abs), st.sampled_from([0, 1]))
def test_order_is_kendalls_tau_on_the_weighted_rule(values, head):
    signed, examples = np.array(values), VOTES.examples("test", [0], head)
    truth = examples.truth[0]
    amounts, weights = np.abs(signed) @ truth["marks"].T, (3, 2, 1, 0)[:: 1 - 2 * head]
    for reading in ("absolute", "signed"):
        found = order(np.abs(signed), examples.regions[0], Details(signed=signed, truth=truth), reading)
        assert found == approx(stats.kendalltau(amounts, weights).statistic)


def test_the_two_readings_and_direction_worked_by_hand():
    marks = np.repeat(np.eye(4) > 0, 2, axis=1)
    signed = np.array([5.0, -5, 1, 2, 0, -1, 0, 0])  # absolute sums 10, 3, 1, 0; signed sums 0, 3, -1, 0
    truth = {"marks": marks, "outranking": np.array(HEADS[0].outranking((1, 1, -1, 1))), "opposed": np.array([1, 2])}
    details = Details(signed=signed, truth=truth)
    assert [order(abs(signed), None, details, each) for each in ("absolute", "signed")] == approx([1, (3 - 2) / 6])
    assert (direction(None, None, details), direction(None, None, Details(signed=-signed, truth=truth))) == (1, -1)


@pytest.mark.parametrize("task", ["photos-votes", "reviews-votes"])
def test_marks_are_apart_move_and_leave_the_rest_of_an_input_alone(task):
    _, data, _ = built(task)
    whole, masks = data.painted("test", range(100), [(1, -1, 1, -1)] * 100)
    without_b, _ = data.painted("test", range(100), [(1, 0, 1, -1)] * 100)
    assert all(each.sum(0).max() == 1 for each in masks) and len({each[0].argmax() for each in masks}) > 30
    for full, less, marks in zip(whole.content, without_b.content, masks, strict=True):
        if task == "photos-votes":
            changed = (full != less).any(0).numpy()
            assert changed.any() and not (changed & ~marks[1]).any()
        else:
            assert tuple(np.array(full)[~marks[1]]) == less
    states = np.array([data.states("train", index) for index in range(2000)])
    assert [(states == each).mean() for each in (-1, 0, 1)] == approx([0.4, 0.2, 0.4], abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("task", ["photos-votes", "reviews-votes"])
def test_no_shortcut_scores_and_the_oracle_is_perfect(task):
    def blind(model, inputs, target, *, context):
        return inputs * torch.rand_like(inputs) + context.background.mean() * target.reshape(
            -1, *[1] * (inputs.ndim - 1)
        )

    def wrong_class(model, inputs, target):
        return input_x_gradient(model, inputs, 1 - target)

    def sharpened(model, inputs, target, *, context):
        assert sum(parameter.shape[0] == 2 for parameter in model.parameters()) == 2  # one head, and no other
        return gradient(model, inputs, target).double().abs().sum(context.modality.channel_axis) ** 4

    methods = [blind, wrong_class, sharpened, "gradient", "input-x-gradient"]
    evaluation = benchmark.evaluate(methods, task=task, trials=12, progress=False)
    rows = {row["method"]: row for row in evaluation.rows}
    found = {name: {metric: each["mean"] for metric, each in row["metrics"].items()} for name, row in rows.items()}
    headless = {"blind", "random", "edges", "center", "activation", "position", "frequency"} & found.keys()
    assert len(headless) >= 4
    assert {found[name][metric] for name in headless for metric in ("order", "order_absolute", "order_signed")} == {0}
    assert [found["oracle"][metric] for metric in ("order", "direction", "attr", "precision")] == [1] * 4
    assert found["wrong_class"]["direction"] < -0.5 and found["input-x-gradient"]["direction"] > 0.5
    for cheat in {"sharpened", "blurred-gradient"} & found.keys():
        assert found[cheat]["order"] < found["gradient"]["order"] + 0.08
    for name, row in rows.items():
        assert found[name]["order"] == found[name][f"order_{row['readings']['order']}"]
        assert found[name]["order"] == approx(max(found[name]["order_absolute"], found[name]["order_signed"]))
    assert rows["gradient"]["certified"] >= 0.9 * rows["gradient"]["trials"] and "of the candidate inputs" in repr(
        evaluation
    )
    trials = json.loads((evaluation.path / task / "gradient.json").read_text())["trials"]
    assert len({trial["unit"] for trial in trials}) == len({trial["weights"] for trial in trials}) == len(trials) / 6


@pytest.mark.slow
@pytest.mark.parametrize("task", ["photos-vit", "reviews-decoder"])
def test_a_transformers_attention_would_score_zero_and_a_plain_plugin_runs(task):
    def plain(model, inputs, target):
        return input_x_gradient(model, inputs, target)

    def last_layer(model, inputs, target, context):
        return attention(model, inputs, target, context=context)

    evaluation = benchmark.evaluate([plain, last_layer, "attention"], task=task, trials=6, samples=4, progress=False)
    order = {row["method"]: row["metrics"]["order"]["mean"] for row in evaluation.rows if row["status"] == "ok"}
    assert order["last_layer"] == order["random"] == order.get("activation", 0) == 0
    assert order["oracle"] == 1 and order["plain"] > 0 and "Skipped attention: it does not apply" in repr(evaluation)


def test_the_heads_of_a_trunk_are_one_unit_of_evidence():
    def clustered_interval(strata):
        mean = mean_over_units(dict(enumerate(strata)))
        return mean.value, mean.half_width

    values = np.random.default_rng(0).random((3, 5))
    low, high = stats.ttest_1samp(values.mean(0), 0).confidence_interval()
    assert clustered_interval([dict(enumerate(rule)) for rule in values]) == approx(
        ((low + high) / 2, (high - low) / 2)
    )
    # Deviations, over the strata's sizes: x has -1/2 - 1/3, y has 1/2 + 0, and z has 1/3.
    half = stats.t.ppf(0.975, 2) * math.sqrt(3 / 2 * (25 / 36 + 1 / 4 + 1 / 9)) / 2
    assert clustered_interval([{"x": 0, "y": 2}, {"x": 3, "y": 4, "z": 5}]) == approx((2.5, half))


@pytest.mark.slow
def test_the_truth_is_shown_in_the_preview_and_the_report():
    shown = command(
        "preview", "--task", "reviews-votes", "--task", "photos-votes", "--trials", "1", "--samples", "1"
    ).out
    assert "z = 3a + 2b + c" in shown and ": a +1.5]]" in shown and Path("preview-photos-votes.png").exists()
    benchmark.evaluate(lambda model, inputs, target: inputs, task="reviews-votes", trials=6, progress=False)
    page = Path(command("report", "--out", "here").out.split()[1].rstrip(",")).read_text()
    assert "measured Shapley value" in page and "<sup>a " in page
    assert "ignores which patch or word the switch selects" in page.partition("<h3>")[2]


@pytest.mark.slow
def test_the_manuals_task_file_makes_votes_on_a_users_texts_and_model():
    write("my-texts.txt", "\n".join(sentences(900)))
    write(
        "network.py",
        """
        from torch import nn
        class Pool(nn.Sequential):
            def forward(self, inputs, mask):
                return self[1](self[0](inputs).masked_fill(~mask[..., None], -9).amax(1))
        def build(classes, width):
            return Pool(nn.Linear(width, 64), nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, classes)))
        """,
    )
    task = write("t.toml", *code_blocks("docs/votes.md", "toml"))
    shown = command(
        "evaluate", "--method", "integrated-gradients[steps=5]", "--task", task, "--trials", "6", "--samples", "6"
    ).out
    assert shown.startswith("Rank agreement: ")
    assert re.search(r"identified the ground truth under the rules? weighted", " ".join(shown.split()))


def test_a_users_image_network_is_cut_down_to_one_head():
    write("t.toml", 'format_version = 1\nvotes = true\nsource.name = "photos"\nmodel.name = "torchvision:resnet18"')
    trial, data, trunk = built(load_task("t.toml"))
    examples, model = data.examples("test", range(2), 3), with_one_head(trunk, 3)
    torch.testing.assert_close(trial.recipe.logits(model, examples), trial.recipe.logits(trunk, examples)[:, 6:8])
    assert trial.recipe.context(model, examples, examples).layer is model.network.layer4


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('source.name = "photos"\nmanipulations = [{ name = "noise" }]', "four of them"),
        ('source.name = "reviews"\ntraining.epochs = 3', "training.epochs: no such key"),
        ('source.name = "photos"\nmodel.name = "centred.py:build"\nseeds = [1]', "straight from its last"),
    ],
)
def test_a_task_file_that_votes_cannot_use_names_the_cause(text, cause):
    write(
        "centred.py",
        """
        from torch import nn
        class Centred(nn.Module):
            def forward(self, logits): return logits - logits.mean(1, keepdim=True)
        def build(n): return nn.Sequential(nn.Flatten(), nn.Linear(12288, n), Centred())
        """,
    )
    with pytest.raises(BenchmarkError, match=cause):
        benchmark.evaluate(
            "gradient", task=write("t.toml", f"format_version = 1\nvotes = true\n{text}"), progress=False
        )
