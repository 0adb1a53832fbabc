"""Which rows are ranked against which, and which stand apart."""

import gzip
import json
import re
from itertools import accumulate
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import attribution_benchmark as benchmark
from attribution_benchmark._boards.leaderboard import read_leaderboard
from attribution_benchmark._boards.rerun import compare
from attribution_benchmark._scores.costs import MethodCost, cost_of
from attribution_benchmark._scores.divisions import CAPS, Cause, divisions_of, is_reversed, rows_made_for, why_apart
from attribution_benchmark._scores.intervals import mean_over_units
from attribution_benchmark._scores.published import published_methods
from attribution_benchmark._scores.standings import board_standings, run_standings
from attribution_benchmark._store.records import Counted, Estimate, Result
from attribution_benchmark._store.run_folder import read_record
from attribution_tasks.votes.metrics import DIRECTION
from support import ROOT, command


@pytest.fixture(scope="module")
def gradient():
    return read_record(Result, next(ROOT.glob("leaderboards/results/windmill-v1*/gradient.json*")))


def costing(result, passes, name="mine", **parameters):
    def at_that_cost(trial):
        counted = Counted(passes=passes, calls=1)
        return trial.model_copy(update={"scores": trial.scores.model_copy(update={"cost": counted})})

    arguments = {parameter: str(value) for parameter, value in parameters.items()}
    method = result.method.model_copy(update={"name": name, "arguments": arguments, "parameters": parameters})
    return result.model_copy(update={"method": method, "trials": tuple(map(at_that_cost, result.trials))})


@pytest.mark.parametrize(
    ("passes", "caps"), [(0, CAPS), (5, CAPS), (5.4, CAPS), (6, (50, 500)), (500, (500,)), (501, ()), (None, ())]
)
def test_a_row_is_in_every_division_whose_cap_it_meets(passes, caps):
    assert divisions_of(MethodCost(0, 0, passes)) == caps


def test_a_method_stands_once_by_its_row_for_that_budget_or_else_its_dearest(gradient):
    rows = [
        costing(gradient, 4, budget=5),
        costing(gradient, 45, budget=50),
        costing(gradient, 49, steps=49),
        costing(gradient, 300),
        costing(gradient, 900, steps=900),
        gradient,
    ]
    assert [rows_made_for(cap, rows)["mine"] for cap in CAPS] == ["mine[budget=5]", "mine[budget=50]", "mine"]
    assert all(rows_made_for(cap, rows)["gradient"] == "gradient" for cap in CAPS)


@given(st.lists(st.floats(0, 1), min_size=3, max_size=3))
def test_a_larger_budget_never_gives_a_worse_best(gradient, means):
    rows = []
    for cap, mean in zip(CAPS, means, strict=True):
        score = gradient.summary.metrics["precision"].model_copy(update={"mean": mean})
        summary = gradient.summary.model_copy(update={"metrics": gradient.summary.metrics | {"precision": score}})
        rows.append(costing(gradient, cap, budget=cap).model_copy(update={"summary": summary}))
    divisions = board_standings(rows, gradient)[1]
    assert [divisions[cap].best.score.mean for cap in CAPS] == pytest.approx(list(accumulate(means, max)))


def test_a_budget_is_shown_only_where_a_method_was_run_at_it(gradient):
    def budgets(*rows):
        return list(board_standings([gradient, *rows], gradient)[1])

    at_50 = costing(gradient, 45, budget=50)
    assert budgets() == [5]
    assert budgets(at_50) == budgets(at_50, costing(gradient, 49, steps=49)) == [5, 50]
    assert budgets(costing(gradient, 300)) == [5, 500]
    assert budgets(at_50, costing(gradient, 45, budget=500)) == [5, 50, 500]


def test_a_run_above_the_published_budgets_is_ranked_among_the_cheaper_rows(gradient, monkeypatch):
    methods = published_methods(gradient)
    cheap = {label: row.model_copy(update={"divisions": (5,)}) for label, row in methods.items() if 5 in row.divisions}
    monkeypatch.setattr("attribution_benchmark._scores.standings.published_methods", lambda result: cheap)
    standings = run_standings([costing(gradient, 300)])["windmill"]
    assert standings.cap == 500 and standings.out_of == len(cheap) + 1 > 2


def test_a_method_that_spends_more_on_the_inputs_that_are_not_counted_pays_for_them(gradient):
    def with_more_calls(trial):
        scores = trial.scores.model_copy(update={"model_calls": 30 * trial.scores.model_calls})
        return trial.model_copy(update={"scores": scores})

    assert cost_of(gradient.model_copy(update={"trials": tuple(map(with_more_calls, gradient.trials))})).passes == 60


def test_a_second_run_checks_the_cost(gradient):
    assert compare(gradient, gradient) == []
    (fault,) = compare(costing(gradient, 1, "gradient"), gradient)
    assert "states a cost of 1 passes, and a second run's is 2" in fault


def test_a_second_run_checks_the_claim_to_have_no_signs(gradient):
    def signless(trial):
        return trial.model_copy(update={"scores": trial.scores.model_copy(update={"signless": True})})

    (fault,) = compare(gradient.model_copy(update={"trials": tuple(map(signless, gradient.trials))}), gradient)
    assert "no negative values" in fault


@pytest.mark.slow
def test_a_board_ranks_each_division_by_itself_and_lists_the_rest_apart():
    methods = ["gradient", "shap[budget=5]", "shap[budget=50]", "lime[budget=50]", "smoothgrad[samples=300]"]
    command("evaluate", *(part for name in methods for part in ("--method", name)), "--task", "windmill")
    command("leaderboard", "submit")
    command("leaderboard", "build")
    leaderboard = read_leaderboard(Path("leaderboards"))
    (board,), overall = leaderboard.boards, leaderboard.overalls[0]
    within_50 = {"gradient", "shap[budget=50]", "lime[budget=50]"}
    for divisions in (board.divisions, overall.divisions):
        ranked = {cap: {row.label for row in each.rows if row.rank} for cap, each in divisions.items()}
        assert ranked == {5: {"gradient", "shap[budget=5]"}, 50: within_50}
    tables = "".join(page.read_text(encoding="utf-8") for page in sorted(Path("leaderboards/tables").rglob("*.md")))
    pages = [page.read_text(encoding="utf-8") for page in Path("leaderboards/site").rglob("*.html")]
    assert not [
        text for text in (tables, *pages) if re.search("t most 500 (forward )?passes", text) or 'value="500"' in text
    ]
    assert "It costs more than 500 forward passes." in tables.partition("without a rank")[2]


def test_a_row_of_the_last_release_opens_and_stands_apart():
    """Its LIME is an older version, and nothing measured its gradient's cost."""
    causes = {}
    for file in ROOT.glob("tests/stored/published-0.4.0/*.json.gz"):
        assert json.loads(gzip.decompress(file.read_bytes()))["format_version"] < 3
        result = read_record(Result, file)
        causes[result.method.label] = why_apart(result, cost_of(result)).cause
    assert causes == {"lime": Cause.OLDER_VERSION, "gradient": Cause.NOT_MEASURED}


def test_attention_in_a_shared_trunk_does_not_apply():
    methods = ["--method", "attention", "--method", "attention-rollout", "--method", "attention-gradient"]
    rows = command("evaluate", *methods, "--task", "reviews-decoder", "--trials", "2", "--samples", "1", "--json").rows
    assert rows["attention-gradient"]["status"] == "ok"
    for name in ("attention", "attention-rollout"):
        assert rows[name]["status"] == "skipped" and "does not apply" in rows[name]["reason"]


@pytest.mark.slow
def test_a_method_that_explains_the_wrong_class_is_listed_as_such():
    methods = ["--method", f"{ROOT}/scripts/cheap_maps.py:wrong_class", "--method", "input-x-gradient"]
    rows = command("evaluate", *methods, "--task", "reviews-votes", "--samples", "4", "--json").rows
    wrong = rows["cheap_maps:wrong_class"]
    assert wrong["rank"] is None and "wrong class" in wrong["unranked"] and rows["input-x-gradient"]["rank"]


@pytest.mark.parametrize("budget", [5, 50])
def test_smoothgrad_on_the_vision_transformer_keeps_its_rank(budget):
    (file,) = ROOT.glob(f"leaderboards/results/birds-vit-v3.*/smoothgrad-budget-{budget}-*")
    result = read_record(Result, file)
    apart = why_apart(result, cost_of(result))
    assert apart is None or apart.cause is not Cause.BELOW_CHANCE


@pytest.mark.parametrize(
    ("mean", "high", "signed", "expected"),
    [
        (-0.21, -0.02, True, False),
        (-0.65, -0.5, True, True),
        (-0.65, -0.5, False, False),
        (-1, -1, False, True),
        (-1, None, True, False),
    ],
)
def test_only_a_direction_that_is_reversed_as_a_rule_shows_the_wrong_class(mean, high, signed, expected):
    score = Estimate(mean=mean, low=None if high is None else 2 * mean - high, high=high, chance=0)
    assert is_reversed(score, DIRECTION, signed=signed) == expected


@pytest.mark.slow
def test_a_clipped_map_of_the_wrong_class_loses_its_rank_and_a_map_of_magnitudes_does_not():
    def product(model, inputs, target):
        (gradient,) = torch.autograd.grad(model(inputs.requires_grad_()).gather(1, target[:, None]).sum(), inputs)
        return (inputs * gradient).sum(2)

    def right_clipped(model, inputs, target):
        return product(model, inputs, target).relu()

    def wrong_clipped(model, inputs, target):
        return product(model, inputs, 1 - target).relu()

    def magnitudes(model, inputs, target):
        return product(model, inputs, 1 - target).abs()

    run = benchmark.evaluate([right_clipped, wrong_clipped, magnitudes], task="reviews-votes", progress=False)
    rows = {row["method"]: row for row in run.rows}
    assert rows["wrong_clipped"]["metrics"]["direction"]["mean"] == -1
    assert rows["wrong_clipped"]["unranked"] == "it explains the wrong class" and not rows["wrong_clipped"]["rank"]
    assert rows["right_clipped"]["rank"] and rows["magnitudes"]["rank"]


def test_with_one_model_for_each_manipulation_ranks_are_over_inputs_as_the_intervals_are():
    labels = ("random", "layercam", "gradcam-plus-plus", "gradient", "rise-budget-5-*")
    results = [read_record(Result, next(ROOT.glob(f"leaderboards/results/photos-twins-v1*/{x}.json*"))) for x in labels]
    standings = board_standings(results, results[0])[1][5]
    assert {row.label: row.rank for row in standings.rows if row.rank} == {
        "layercam": (1, 2),
        "gradcam-plus-plus": (1, 2),
        "gradient": (3, 3),
        "rise[budget=5]": (4, 4),
    }
    for row in standings.methods:
        half_width = mean_over_units(row.units[0]).half_width
        assert half_width == pytest.approx(row.score.high - row.score.mean, abs=1e-5)
