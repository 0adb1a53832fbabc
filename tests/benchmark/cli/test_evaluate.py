import functools
import json
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy
import torch
from pytest import approx

import attribution_benchmark as benchmark
from attribution_benchmark._base import registry
from attribution_methods.gradient import gradient
from support import TABLE, command, finish, start, write


def rows_of(*methods, **options):
    return {row["method"]: row for row in benchmark.evaluate(list(methods), progress=False, **options).rows}


@pytest.mark.parametrize("task", ["photos", "reviews", "windmill"])
def test_oracle_is_perfect_and_random_scores_chance(task):
    rows = command("evaluate", "--method", "gradient", "--task", task, "--json").rows
    assert rows["gradient"]["certified"] == rows["gradient"]["trials"]
    assert rows["gradient"]["samples"] == 16 * rows["gradient"]["trials"]
    for name in ("attr", "precision"):
        assert rows["oracle"]["metrics"][name]["mean"] == 1
        chance = rows["random"]["metrics"][name]["chance"]
        assert rows["random"]["metrics"][name]["mean"] == approx(chance, abs=0.01 if task == "photos" else 0.06)
        assert chance <= 0.5
    assert rows["gradient"]["metrics"]["precision"]["low"] > rows["random"]["metrics"]["precision"]["chance"]


def test_the_table_has_controls_chance_presence_and_the_path(tmp_path):
    shown = command("evaluate", "--method", "gradient", "--task", "photos", "--out", "mine", "--details").out
    for expected in (
        "demo data",
        "edges",
        "mean-gradient",
        "chance",
        "present",
        "absent",
        "watermark",
        str(tmp_path / "mine"),
    ):
        assert expected in shown


@pytest.mark.slow
@pytest.mark.parametrize("task", ["photos-twins", "reviews-twins"])
def test_what_ignores_the_model_has_no_contrast(task):
    def blind(model, inputs, target):
        return inputs * torch.rand_like(inputs) + target.reshape(-1, *[1] * (inputs.ndim - 1))

    def pooled_gradient(model, inputs, target, *, power=1):
        return gradient(model, inputs, target).double().abs().sum(1 if inputs.ndim == 4 else 2) ** power

    rows = rows_of(blind, pooled_gradient, functools.partial(pooled_gradient, power=4), task=task)
    found = {name: {metric: value["mean"] for metric, value in row["metrics"].items()} for name, row in rows.items()}
    for name in {"blind", "random", "edges", "center", "position", "frequency"} & found.keys():
        assert found[name]["contrast"] == 0
    assert abs(found.get("mean-gradient", found["random"])["contrast"]) < 0.1
    plain, raised = found["pooled_gradient"], found["pooled_gradient[power=4]"]
    assert found["oracle"]["contrast"] == 1 and plain["contrast"] > 0.1
    assert (raised["precision"], raised["contrast"]) == (plain["precision"], plain["contrast"])
    assert raised["attr"] > plain["attr"] + 0.05


@pytest.mark.parametrize("arguments", [["--help"], ["evaluate", "--help"], ["new", "mine"]])
def test_help_and_new_start_without_torch(arguments):
    assert not {"torch", "numpy"} & imported_by(arguments)[0]


@pytest.mark.slow
def test_a_repeat_gives_the_same_numbers_and_leaves_the_slowest_libraries_alone():
    arguments = ["evaluate", "--method", "gradient", *TABLE, "--json"]
    first = command(*arguments)
    slowest = {"transformers", "timm", "shap", "sklearn"}
    assert not {*slowest, "matplotlib"} & imported_by(["list"])[0]
    imported, printed = imported_by(arguments)  # Captum, which the fork server preloads, imports matplotlib
    assert not slowest & imported
    assert json.loads(printed)["rows"] == json.loads(first.out)["rows"]


def imported_by(arguments):
    """Run the command as a process. Return the modules that it imported, and what it printed."""
    python = [sys.executable, "-X", "importtime", "-m", "attribution_benchmark"]
    process = subprocess.run([*python, *arguments], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "typer" in imported
    return imported, process.stdout


def test_what_sets_cached_scores_aside(home, monkeypatch):
    def scores(*extra, method="gradient"):
        return "Scoring" in command("evaluate", "--method", method, *TABLE, *extra).err

    assert scores() and not scores()
    assert scores("--force") and scores("--samples", "5") and not scores()
    assert scores(method="smoothgrad[samples=2]") and scores(method="smoothgrad[samples=3]")
    monkeypatch.setattr("attribution_benchmark._store.keys.package_digest", lambda: "another release")
    assert scores() and not scores()
    installed = registry.installed_version
    monkeypatch.setattr(registry, "installed_version", lambda name: "99" if name == "torch" else installed(name))
    assert scores() and not scores()


def test_a_changed_source_is_trained_on_again(home, photographs, tmp_path):
    import shutil

    from support import photograph

    shutil.copytree(photographs, "copy")
    settings = (
        'format_version = 1\nsource = { name = "images" }\nmodel = { resolution = 16 }\ntraining = { steps = 10 }\n'
    )
    task = write("t.toml", settings + 'seeds = [1]\nmanipulations = [{ name = "noise" }]')

    def trains(folder):
        return "accuracy" in command("train", "--task", task, "--data", f"images={folder}").err

    assert trains(photographs) and not trains("copy")
    photograph(999).save(next((tmp_path / "copy/cats").iterdir()))
    assert trains("copy")


def test_a_method_that_does_not_apply_is_skipped():
    rows = command("evaluate", "--method", "gradcam", "--method", "gradient", *TABLE, "--json").rows
    assert (rows["gradcam"]["status"], rows["gradcam"]["reason"]) == ("skipped", "it is for image tasks")


def test_a_run_in_which_no_method_applies_is_refused_before_any_work_and_names_tasks_that_would_do(home):
    arguments = ["--method", "gradcam", "--method", "rationale", "--task", "reviews", "--retrain"]
    error = command("evaluate", *arguments, expect=2).err
    assert "gradcam: it is for image tasks. Try --task with one of: photos," in error
    assert "rationale: it needs a model with a rationale. Try --task with one of: reviews-rationale," in error
    assert not (home / "models").exists() and not (home / "runs").exists()
    assert "No installed task has such a model" in command("evaluate", "--method", "tree-shap", expect=2).err


@pytest.mark.slow
def test_dry_run_lists_the_work_and_does_none(home):
    arguments = ["evaluate", "--method", "gradient", "--task", "windmill-shortcut", "--trials", "2", "--samples", "2"]
    (before,) = json.loads(command(*arguments, "--dry-run", "--json").out)["rows"]
    assert (len(before["to_train"]), before["to_score"]) == (2, 2) and not (home / "models").exists()
    assert "correlation" in command(*arguments, "--json").rows["gradient"]["metrics"]
    (after,) = json.loads(command(*arguments, "--dry-run", "--json").out)["rows"]
    assert (after["cached"], after["to_train"], after["to_score"]) == (before["to_train"], [], 0)


def test_an_estimate_grows_with_the_budget_and_knows_a_cheap_method(home):
    def seconds(*method):
        arguments = ("--task", "photos", "--trials", "1", "--samples", "100", "--dry-run", "--json")
        return json.loads(command("evaluate", "--method", *method, *arguments).out)["rows"][0]["seconds"]

    assert seconds("gradient") < seconds("lime", "--budget", "50") < seconds("lime", "--budget", "500")
    few, some, many = (seconds(f"smoothgrad[samples={samples}]") for samples in (5, 5000, 50_000))
    assert (many - few) / (some - few) == pytest.approx(10, rel=0.01) and many > 3600


def test_a_long_run_says_so_at_its_start(home, photographs):
    task = write("long.toml", 'format_version = 1\nsource = { name = "images" }\ntraining = { steps = 1000000 }')
    process = start("train", "--task", task, "--data", f"images={photographs}")
    first_line = process.stderr.readline()
    process.kill()
    finish(process, expect=-9)
    assert "This run trains 10 models and would take about" in first_line


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--method", "smothgrad"], "Did you mean smoothgrad"),
        (["--method", "shap", "--task", "foto-twins"], "photos-twins"),
        (["--method", "gradient", "--task", "birds"], "benchmark data fetch cub"),
        (["--method", "gradient", "--task", "birds", "--data", "cub=."], "no images.txt"),
        (["--method", "gradient", "--data", "cub"], "SOURCE=PATH"),
        (["--method", "gradient", "--samples", "0"], "at least 1"),
        (["--method", "gradient", "--device", "tpu"], "auto, cpu, cuda"),
        (["--method", "gradient", *TABLE, "--force", "--device", "cuda:99"], "CUDA devices"),
        (["--method", "smoothgrad[sample=3]", *TABLE], "Did you mean samples"),
        (["--method", "smoothgrad[samples=many]", *TABLE], "must be like 50"),
        (["--method", "smoothgrad[10]"], "key=value"),
        (["--method", "absent.py"], "no file"),
    ],
)
def test_bad_usage_gets_one_message(arguments, message):
    outcome = command("evaluate", *arguments, expect=2)
    assert message in outcome.err and "Traceback" not in outcome.err and not outcome.out


def test_the_python_api_never_caches_a_callable_and_leaves_global_state_alone():
    calls = []

    def counted(model, inputs, target):
        calls.append(len(inputs))
        return gradient(model, inputs, target)

    options = {"task": "windmill", "trials": 1, "samples": 4, "progress": False}
    state = torch.get_rng_state()
    with torch.no_grad():
        evaluations = [benchmark.evaluate(counted, **options, save_maps=True) for _ in range(2)]
    # The inputs, the check of its batch, and the count of its cost.
    assert calls == [4, 2, 1] * 2 and torch.equal(torch.get_rng_state(), state)
    evaluation = evaluations[0]
    frame, samples = evaluation.to_dataframe().set_index("method"), evaluation.to_dataframe(per_sample=True)
    mine = samples[samples.method == "counted"]
    assert frame.loc["counted", "attr"] == approx(mine.attr.mean()) and "counted" in evaluation._repr_html_()
    maps = safetensors.numpy.load_file(next(evaluation.path.glob("windmill/counted.maps/*")))
    for sample in mine.itertuples():
        assert np.isclose(maps[str(sample.index)] / maps[str(sample.index)].sum(), sample.attr, atol=1e-6).any()


@pytest.mark.slow
def test_running_out_of_memory_retries_with_a_smaller_batch():
    def greedy(model, inputs, target, *, context):
        if context.batch_size > 2:
            raise torch.OutOfMemoryError("out of memory")
        return gradient(model, inputs, target)

    rows = rows_of(greedy, "gradient", task="windmill", trials=1, samples=4)
    assert rows["greedy"]["metrics"]["attr"] == approx(rows["gradient"]["metrics"]["attr"], abs=1e-5)
