"""Trials in Python, and maps that go out through `export` and come back."""

import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pandas
import pytest
import safetensors.torch
import torch

import attribution_benchmark as benchmark
from attribution_benchmark import BenchmarkError
from support import PLUGIN, TABLE, code_blocks, command, write

FEW = {"samples": 4, "progress": False}


def scores_of(evaluation, method, trial):
    frame = evaluation.to_dataframe(per_sample=True)
    rows = frame[(frame.method == method) & (frame.trial == trial)].dropna(axis=1, how="all")
    return rows.drop(columns=["method", "task", "trial", "manipulation", "counted"]).reset_index(drop=True)


def add_maps(folder, make=lambda inputs, n: inputs[f"input_{n}"], **more):
    with np.load(folder / "inputs.npz") as inputs:
        count = sum(name.startswith("input_") for name in inputs)
        np.savez(
            folder / "maps.npz",
            **{f"map_{n}": make(inputs, n) for n in range(count)} | {"export_id": inputs["export_id"]} | more,
        )


@pytest.mark.slow
@pytest.mark.parametrize("task", ["photos", "reviews", "windmill", "photos-twins", "reviews-twins"])
def test_python_and_an_export_give_the_scores_of_evaluate(task):
    command("export", "--task", task, "--trials", "1", "--samples", "4", "--out", "out")
    trials = [benchmark.load_trial(task, folder.name, **FEW) for folder in sorted(Path("out", task).iterdir())]
    explained = {trial.name: trial.explain("smoothgrad[samples=3]") for trial in trials}
    for name, maps in explained.items():
        add_maps(Path("out", task, name), lambda inputs, n, maps=maps: maps[n])
    evaluation = benchmark.evaluate(["smoothgrad[samples=3]", "maps:out"], task=task, trials=1, **FEW)
    assert len(trials) == 1 + task.endswith("twins")
    for trial in trials:
        expected = scores_of(evaluation, "smoothgrad[samples=3]", trial.name)
        pandas.testing.assert_frame_equal(trial.score(explained[trial.name]), expected, check_exact=True)
        pandas.testing.assert_frame_equal(scores_of(evaluation, "maps:out", trial.name), expected, check_exact=True)

        folder = Path("out", task, trial.name)
        arrays, session = np.load(folder / "inputs.npz"), onnxruntime.InferenceSession(folder / "model.onnx")
        assert not any(array.dtype == bool for array in arrays.values())  # no region
        rows = [(row, batch) for batch in trial.batches() for row in range(len(batch.inputs))]
        for n, (row, batch) in enumerate(rows):
            assert (
                np.array_equal(arrays[f"input_{n}"], batch.inputs[row]) and arrays[f"target_{n}"] == batch.target[row]
            )
            assert np.array_equal(arrays[f"baseline_{n}"], batch.context.baseline[row])
            assert np.array_equal(arrays.get("background", arrays.get(f"background_{n}")), batch.context.background)
            (logits,) = session.run(None, {"inputs": arrays[f"input_{n}"][None]})
            np.testing.assert_allclose(logits[0], trial.model(batch.inputs)[row].detach(), atol=1e-4)
        trial.model.load_state_dict(safetensors.torch.load_file(folder / "model.safetensors"))
        assert all(
            name.replace("_0", "_N") in (folder / "README.txt").read_text() for name in ("input_0", "baseline_0")
        )


@pytest.mark.parametrize("task", ["photos", "reviews", "windmill"])
def test_the_regions_score_perfectly_and_can_be_drawn(task):
    trial = benchmark.load_trial(task, **FEW)
    regions = [region for batch in trial.batches() for region in batch.regions]
    assert trial.certificate.certified and trial.score(regions).precision.tolist() == [1] * 4
    assert trial.show(regions, rows=[3, 0])._repr_png_() != trial.show(rows=[3, 0])._repr_png_()


def test_maps_keep_their_signs_and_the_users_model_is_a_copy():
    trial = benchmark.load_trial("windmill", **FEW)
    (batch,) = trial.batches()
    logits = trial.model(batch.inputs.requires_grad_()).gather(1, batch.target[:, None])
    (expected,) = torch.autograd.grad(logits.sum(), batch.inputs)
    for parameter in trial.model.parameters():
        parameter.data.zero_()
    np.testing.assert_allclose(trial.explain("gradient"), expected, rtol=1e-5)
    assert expected.min() < 0 and trial.score(expected).equals(
        trial.score(trial.explain(write("m.py", PLUGIN.replace(" * inputs", ""))))
    )


def test_mistakes_with_a_trial_are_named():
    trial = benchmark.load_trial("windmill", **FEW)
    with pytest.raises(BenchmarkError, match="Did you mean beta"):
        benchmark.load_trial("windmill", "beta-0.5-l", **FEW)
    with pytest.raises(BenchmarkError, match="3 maps for 4 inputs"):
        trial.score(np.ones((3, 8)))
    with pytest.raises(BenchmarkError, match=r"Map 2 has the shape \(7,\); expected \(8,\)"):
        trial.score([np.ones(8), np.ones(8), np.ones(7), np.ones(8)])
    with pytest.raises(BenchmarkError, match="failed") as raised:
        trial.explain(lambda model, inputs, target: 1 / 0)
    assert isinstance(raised.value.__cause__, ZeroDivisionError)


def test_a_saved_run_opens_as_it_was():
    evaluation = benchmark.evaluate("gradient", task="windmill", trials=1, out="run", **FEW)
    for opened in (benchmark.load_run("run"), benchmark.load_run()):
        assert sorted(opened.rows, key=str) == sorted(evaluation.rows, key=str)
    with pytest.raises(BenchmarkError, match="holds no results"):
        benchmark.load_run("elsewhere")


FOLDER = Path("out/windmill/beta-0.0-1")


def rewrite_without(name):
    with np.load(FOLDER / "maps.npz") as maps:
        kept = {key: array for key, array in maps.items() if key != name}
    np.savez(FOLDER / "maps.npz", **kept)


def from_another_trial():
    command("export", "--task", "windmill", "--trials", "2", "--samples", "4", "--out", "other")
    add_maps(FOLDER, export_id=np.load("other/windmill/beta-0.5-1/inputs.npz")["export_id"])


def for_other_inputs():
    (FOLDER / "maps.npz").unlink()
    command("export", "--task", "windmill", "--trials", "1", "--samples", "5", "--out", "out")
    add_maps(FOLDER)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda: (FOLDER / "maps.npz").unlink(), "is missing"),
        (lambda: rewrite_without("map_1"), "lacks map_1"),
        (lambda: add_maps(FOLDER, map_4=np.ones(8)), "has map_4"),
        (lambda: add_maps(FOLDER, map_1=np.ones(9)), "map_1 has the shape (9,)"),
        (lambda: add_maps(FOLDER, map_2=np.full(8, np.nan)), "map_2 has 8 non-finite"),
        (lambda: add_maps(FOLDER, map_0=np.array([{}])), "plain arrays"),
        (lambda: write(FOLDER / "maps.npz", "text"), "not an .npz file"),
        (lambda: rewrite_without("export_id"), "Copy the array export_id"),
        (from_another_trial, "another export"),
        (for_other_inputs, "another export"),
    ],
)
def test_bad_maps_get_an_error_that_names_the_file(spoil, cause):
    command("export", *TABLE, "--out", "out")
    add_maps(FOLDER)
    spoil()
    message = command("evaluate", "--method", "maps:out", *TABLE, expect=2).err
    assert str(FOLDER / "maps.npz") in message and cause in message


def test_an_export_never_orphans_maps_and_a_task_that_was_not_exported_is_named():
    command("export", *TABLE, "--out", "out")
    add_maps(FOLDER)
    command("export", *TABLE, "--out", "out")
    assert "another export" in command("export", *TABLE, "--samples", "5", "--out", "out", expect=2).err
    assert "holds windmill" in command("evaluate", "--method", "maps:out", expect=2).err


def test_a_board_says_that_maps_were_supplied_and_shows_no_cost():
    command("export", "--task", "windmill", "--out", "theirs")
    for folder in Path("theirs/windmill").iterdir():
        add_maps(folder)
    command("evaluate", "--method", "maps:theirs", "--task", "windmill")
    command("leaderboard", "submit")
    command("leaderboard", "build")
    rows = {
        row["method"]: row
        for row in json.loads(Path("leaderboards/tables/leaderboard.json").read_text())["boards"][0]["rows"]
    }
    assert rows["maps:theirs"]["metrics"] == rows["magnitude"]["metrics"]
    assert rows["maps:theirs"]["maps_supplied"] and rows["maps:theirs"]["seconds_per_sample"] is None
    lines = next(Path("leaderboards/tables/boards").iterdir()).read_text().splitlines()
    assert rows["maps:theirs"]["passes"] is rows["maps:theirs"]["rank"] is None
    assert any(
        line.startswith("| maps:theirs (maps supplied) | It has maps that were made elsewhere") for line in lines
    )


@pytest.mark.slow
def test_a_module_called_maps_is_still_a_method():
    shutil.copy(write("plugin.py", PLUGIN), "maps.py")
    assert command("evaluate", "--method", "maps:explain", *TABLE, "--json").rows["maps:explain"]["status"] == "ok"


def test_a_model_that_traces_wrongly_gets_no_onnx_file():
    from attribution_benchmark._api.onnx_model import OnnxError, as_onnx

    class Branching(torch.nn.Module):
        def forward(self, inputs):
            return inputs * (2 if inputs.sum() > 0 else 3)

    with pytest.raises(OnnxError, match="other logits"):
        as_onnx(Branching(), [np.ones(2, np.float32), -np.ones(2, np.float32)])


def test_the_manuals_script_gives_the_scores_of_occlusion():
    export, _, evaluate = "".join(code_blocks("docs/export.md", "sh")).splitlines()
    command(*export.split()[1:])
    runpy.run_path(str(write("occlude.py", *code_blocks("docs/export.md", "python"))))
    rows = command(*evaluate.split()[1:], "--method", "occlusion", "--json").rows
    assert rows["maps:trials"]["metrics"]["attr"] == pytest.approx(rows["occlusion"]["metrics"]["attr"], abs=1e-4)
