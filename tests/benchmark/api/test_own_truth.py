"""A kind of truth from outside the package, on a model that is loaded and never trained."""

import importlib
import json
from pathlib import Path

import pytest
import safetensors.torch
import torch

import attribution_benchmark as benchmark
from attribution_benchmark._api.preview import preview_job
from attribution_benchmark._base import registry
from attribution_benchmark._engine.plan.jobs import Request
from attribution_benchmark._engine.step import Runtime
from attribution_benchmark._store.cache import Store
from attribution_benchmark.models import Findings
from attribution_benchmark.testing import check_task
from attribution_tasks.causal.mlp import Mlp
from support import PLUGIN, ROOT, SILENT, command, write

EXAMPLE = ROOT / "docs/examples/linear_truth.py"


@pytest.fixture
def example(monkeypatch, home):
    monkeypatch.syspath_prepend(EXAMPLE.parent)
    save_model(0)
    return importlib.import_module(EXAMPLE.stem)


def save_model(seed):
    weight = torch.randn(2, 12, generator=torch.Generator().manual_seed(seed))
    safetensors.torch.save_file({"weight": weight, "bias": torch.zeros(2)}, "linear.safetensors")


def rows_of(task, *methods, **options):
    return {row["method"]: row for row in benchmark.evaluate(list(methods), task=task, progress=False, **options).rows}


def test_it_takes_under_100_lines_and_only_public_names():
    text = EXAMPLE.read_text(encoding="utf-8")
    assert len(text.splitlines()) < 100 and "attribution_benchmark._" not in text


@pytest.mark.slow
def test_methods_are_scored_against_what_it_measured(example, home):
    check_task(task := example.linear_task("linear.safetensors"))
    rows = rows_of(task, write("mine.py", PLUGIN), "gradient", out="run")
    precision = {name: row["metrics"]["precision"] for name, row in rows.items()}
    # In a linear model, input times gradient is exactly the effect of removal. The gradient alone is not.
    assert precision["mine"]["mean"] == precision["oracle"]["mean"] == 1
    assert precision["gradient"]["mean"] < 0.7 and precision["random"]["mean"] < 0.3
    assert rows["gradient"]["interval_over"] == "trials" and rows["mine"]["rank"] == [1, 1]
    assert not list(home.rglob("*.safetensors"))

    command("report", "run")
    command("leaderboard", "submit", "run", "--dir", "board")
    assert "5 of 5" in command("leaderboard", "verify", "--dir", "board").out
    command("leaderboard", "build", "--dir", "board")
    (trial,) = json.loads(Path("run/linear/mine.json").read_text())["trials"]
    assert trial["weights"] == task.trials[0].recipe.fingerprint() and trial["certificate"]["accuracy"] is None


def test_it_runs_every_time_and_follows_the_weights_and_its_settings(example, monkeypatch):
    usual, calls = example.LargestEffect.establish, []
    monkeypatch.setattr(example.LargestEffect, "establish", lambda *given: calls.append(1) or usual(*given))
    task = example.linear_task("linear.safetensors")
    first = rows_of(task, "gradient")
    assert rows_of(task, "gradient") == first and len(calls) == 2
    save_model(1)
    assert rows_of(task, "gradient") != first
    strict = task.trials[0].model_copy(update={"truth": example.LargestEffect(margin=9)})
    row = rows_of(task.model_copy(update={"trials": (strict,)}), "gradient")["gradient"]
    assert (row["status"], row["reason"]) == ("skipped", "no trial was certified")


def test_it_can_be_opened_and_previewed(example):
    task = example.linear_task("linear.safetensors")
    trial = benchmark.load_trial(task, progress=False)
    assert trial.score(trial.explain("input-x-gradient")).precision.min() == 1 and "certified" in repr(trial)
    (job,) = Request(tasks=[task], samples=3).jobs(Store(), SILENT)
    assert preview_job(job, Path(), Runtime(Store(), "cpu", SILENT)).count("[[") == 3 + 1  # and one in the key


def test_planted_regions_are_refused_on_data_that_plant_nothing(example):
    trial = example.linear_task("linear.safetensors").trials[0].model_copy(update={"truth": None})
    with pytest.raises(benchmark.BenchmarkError, match="natural_accuracy"):
        example.Task(**dict(example.linear_task("x")) | {"trials": [trial]})


def test_shipped_evidence_is_not_taken_for_another_truth_on_the_same_model(example):
    class Nothing(example.Truth):
        def establish(self, data, twins):
            certificate = example.Certificate.of_checks(1, {"luck": 0}, {"luck": (1, 1)})
            return [example.Evidence(certificate=certificate, inputs=(), targets=())]

    task = registry.load("task", "windmill")
    trial = task.trials[0].model_copy(update={"truth": Nothing()})
    assert rows_of(task.model_copy(update={"trials": (trial,)}), "gradient")["gradient"]["certified"] == 0


def test_a_recipe_may_examine_its_own_model_and_twins_keep_the_inputs_that_both_confirm():
    class Examining(Mlp):
        confirmed: tuple[int, ...]

        def fit(self, model, data, training): ...

        def examine(self, trained, data, labelling):
            right = dict.fromkeys(("labels", "predictions"), [0, 1] * 20)
            swapped = dict.fromkeys(("swapped_labels", "swapped_predictions"), [1, 0] * 20)
            return Findings(**right, **swapped, candidates=8, confirmed=self.confirmed, measurements={"own": 1})

    task = registry.load("task", "circles")
    twins = [
        task.trials[0].model_copy(
            update={"name": name, "pair": "p", "recipe": Examining(depth=1, width=4, confirmed=own)}
        )
        for name, own in {"a": (5, 1, 2, 7), "b": (7, 5, 2)}.items()
    ]
    done = benchmark.evaluate(
        "gradient", task=task.model_copy(update={"trials": tuple(twins)}), samples=2, progress=False
    )
    frame = done.to_dataframe(per_sample=True)
    assert frame[frame.method == "gradient"]["index"].tolist() == [5, 2, 5, 2] and done.rows[0]["certified"] == 2
