"""What users stored with a release opens in every later one, and a task keeps its meaning."""

import json
import runpy

import pytest

import attribution_benchmark
import attribution_benchmark as benchmark
from attribution_benchmark._base import registry
from attribution_benchmark._base.files import digest
from attribution_benchmark._contracts.task import stored_spec
from attribution_benchmark._engine.plan.task_loading import load_task
from attribution_benchmark._store.records import Result
from attribution_benchmark._store.run_folder import read_record
from attribution_tasks.shipped import REFERENCE_MODELS
from support import ROOT, command

API = runpy.run_path(str(ROOT / "scripts/api_reference.py"))
STORED = ROOT / "tests/stored"


def task_meanings():
    tasks = [registry.load("task", name) for name in sorted(registry.entries("task"))]
    return {
        f"{task.name} {task.version}": digest(task.samples, [(t.name, t.bar, stored_spec(t)) for t in task.trials])[:12]
        for latest in tasks
        for task in map(latest.at_version, range(1, latest.version + 1))
    }


def test_the_reference_has_every_public_name_of_the_package():
    page = API["page"]()
    assert [name for name in attribution_benchmark.__all__ if f"### {name}\n" not in page.replace("`", "")] == []


def test_a_task_that_changes_raises_its_version_and_keeps_the_earlier_ones():
    assert task_meanings() == json.loads((STORED / "tasks.json").read_text())
    assert [len(load_task(f"beer-rationale-cr{at}").trials) for at in ("@1", "@2", "")] == [3, 12, 12]
    assert "Its current version is 2." in command("train", "--task", "beer-rates@3", expect=2).err


def test_version_1_files_still_open(home):
    assert "1 of 1 results verified" in command("leaderboard", "verify", STORED / "run-v1/windmill/gradient.json").out
    command("report", STORED / "run-v1", "--out", "report")
    assert "Imported 1 models" in command("cache", "import", STORED / "models-v1.zip").out
    assert json.loads(command("train", "--task", STORED / "task-v1.toml", "--dry-run", "--json").out)["rows"][0][
        "to_train"
    ]


def test_version_2_files_still_open_with_all_that_they_held():
    assert "4 of 4 results verified" in command("leaderboard", "verify", STORED / "run-v2").out
    command("report", STORED / "run-v2", "--out", "report")
    stored = json.loads((STORED / "run-v2/circles-shortcut/gradient.json").read_text())
    (row,) = (each for each in benchmark.load_run(STORED / "run-v2").rows if each["method"] == "gradient")
    assert stored["format_version"] == 2 and row["metrics"] == stored["summary"]["metrics"]
    assert "Correlation" in command("report", STORED / "run-v2", "--format", "text").out


@pytest.mark.parametrize("version", [1, 2])
def test_stored_rationales_keep_their_own_metrics(version):
    file = STORED / f"rationale-of-task-v{version}.json.gz"
    assert "1 of 1 results verified" in command("leaderboard", "verify", file).out
    result = read_record(Result, file)
    assert {"selected", "any_hit"} <= {each.name for each in result.metrics} & result.summary.metrics.keys()


@pytest.mark.slow
def test_the_reference_models_are_certified_here():
    outcome = command("train", "--suite", "quick", "--task", "circles", "--json")
    rows = json.loads(outcome.out)["rows"]
    assert "measured in full" not in outcome.err
    assert [row["trial"] for row in rows if not row["certified"]] == []
    assert {row["weights"] for row in rows} <= {file.stem for file in REFERENCE_MODELS.glob("*.safetensors")}
