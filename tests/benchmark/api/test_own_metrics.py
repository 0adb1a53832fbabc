import csv
import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import attribution_benchmark as benchmark
from attribution_benchmark import BenchmarkError
from support import TABLE, command, write

HIT = "def hit(heat, region):\n    return region.flat[heat.argmax()]\n"
FEW = {"task": "windmill", "trials": 1, "samples": 4, "progress": False}


@pytest.mark.slow
def test_a_metric_gets_a_column_an_interval_and_a_place_everywhere():
    write("mine.py", HIT)
    run = ["evaluate", "--method", "gradient", "--metric", "mine.py:hit", "--task", "windmill", "--out", "run"]
    rows = command(*run, "--json").rows
    hit, pointing = (rows["gradient"]["metrics"][name] for name in ("hit", "pointing"))
    assert (hit["mean"], hit["low"]) == (pointing["mean"], pointing["low"]) and hit["low"] < hit["mean"]
    assert hit["chance"] == approx(1 / 8, abs=0.02) and hit["chance"] == rows["oracle"]["metrics"]["hit"]["chance"]
    Path("mine.py").unlink()
    lines = command("report", "run", "--format", "text", "--against", "random").out.splitlines()
    assert any(line.startswith("Method") and "hit" in line for line in lines)
    listed = csv.DictReader(command("report", "run", "--format", "csv").out.splitlines())
    assert float(next(listed)["hit_low"]) == hit["low"]
    command("report", "run")
    assert ">hit</th>" in Path("run/report.html").read_text()
    assert benchmark.load_run("run").to_dataframe(per_sample=True).query("method == 'oracle'").hit.min() == 1
    command("leaderboard", "submit", "run")
    command("leaderboard", "build")


def test_editing_a_metric_changes_its_scores_and_runs_no_method_again(home):
    outcomes = []
    for factor in (1, 7):
        write("mine.py", HIT.replace("return", f"return {factor} *"))
        outcomes.append(command("evaluate", "--method", "gradient", "--metric", "mine.py:hit", *TABLE, "--json"))
    assert [each.rows["oracle"]["metrics"]["hit"]["mean"] for each in outcomes] == [1, 7]
    assert ["Scoring" in each.err for each in outcomes] == [True, False]


def test_a_described_metric_sees_signs_and_may_skip_inputs():
    @benchmark.metric(title="Sign", range=(-1, 1), chance=0)
    def sign(heat, region, details):
        """the sign of the region's attribution, where that is not the largest."""
        heat[:] = 0  # which must not reach the next metric
        return -1 if details.signed[region].sum() < 0 else None

    def alternating(model, inputs, target):
        return np.where(target[:, None] == 1, -1.0, 1).repeat(8, axis=1)

    evaluation = benchmark.evaluate(alternating, metrics=[sign, lambda heat, region: heat.sum()], **FEW)
    found = evaluation.rows[0]["metrics"]
    assert found["sign"] == {"mean": -1, "low": -1, "high": -1, "chance": 0} and found["lambda"]["mean"] == 8
    assert "-100.0" in repr(evaluation) and "Sign: the sign of" in repr(evaluation)
    assert benchmark.load_run().to_dataframe(per_sample=True).query("method == 'alternating'").sign.count() == 2


def test_an_all_zero_map_scores_chance_whatever_a_metric_does_with_ties():
    first_feature = benchmark.metric("first")(lambda heat, region: heat.argmax() == 0)
    (row, *_) = benchmark.evaluate(lambda model, inputs, target: inputs * 0, metrics=first_feature, **FEW).rows
    assert row["metrics"]["first"]["mean"] == row["metrics"]["first"]["chance"] < 0.3


@pytest.mark.parametrize(
    ("metric", "cause"),
    [
        (benchmark.metric("precision")(lambda heat, region: 1), "is taken"),
        (benchmark.metric("index")(lambda heat, region: 1), "is taken"),
        (lambda heat: 1, "function of (heat, region)"),
        (lambda heat, region: np.nan, "returned nan"),
        (lambda heat, region: heat, "not a finite number"),
        (lambda heat, region: 1 / 0, "ZeroDivisionError"),
        (benchmark.metric("big", range=(0, 1))(lambda heat, region: 2), "from 0 to 1"),
        ("pointng", "Did you mean pointing"),
        ("absent.py:hit", "no file"),
    ],
)
def test_a_bad_metric_is_named(metric, cause):
    with pytest.raises(BenchmarkError) as raised:
        benchmark.evaluate("magnitude", metrics=[metric], **FEW)
    assert cause in str(raised.value)


def test_the_standard_metrics_are_listed_and_stored():
    assert "average_precision" in command("list", "metrics").out
    row = json.loads(command("evaluate", "--method", "oracle", "--metric", "pointing", *TABLE, "--json").out)["rows"][0]
    assert row["metrics"]["average_precision"]["mean"] == row["metrics"]["pointing"]["mean"] == 1
