"""What a stranger can add: the manual's audio package, and tasks and manipulations made in Python."""

import ast
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from attribution_benchmark._base import registry
from attribution_benchmark.data import edit
from attribution_benchmark.testing import check_manipulation, check_task
from attribution_tasks.causal.mlp import Mlp
from support import ROOT, code_blocks, write

# One process for all the commands, since each would spend seconds on importing torch.
COMMANDS = """
import contextlib, io, json, shlex, sys
from attribution_benchmark._cli.main import main
from attribution_benchmark.testing import check_task

check_task("beeps")
outputs = []
for line in sys.stdin:
    sys.argv = shlex.split(line)
    with contextlib.redirect_stdout(io.StringIO()) as out:
        try:
            main()
        except SystemExit as ending:
            assert not ending.code, line + out.getvalue()
    outputs.append(out.getvalue())
print(json.dumps(outputs))
"""


@pytest.mark.slow
def test_the_audio_package_goes_from_check_to_a_board(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs/examples/audio", "package")
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", "site", "./package"], check=True, capture_output=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    _, *lines = code_blocks("docs/extending.md", "sh")[-1].splitlines()
    done = subprocess.run([sys.executable, "-c", COMMANDS], input="\n".join(lines), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "audio: ok" in json.loads(done.stdout)[0] and Path("preview-beeps.png").exists()
    assert Path("beeps-run/report.html").read_text().count('alt="Its map"') == 9
    (board,) = json.loads(Path("beeps-board/tables/leaderboard.json").read_text())["boards"]
    rows = {row["method"]: row for row in board["rows"]}
    assert rows.keys() == {"gradient", "shap", "occlusion", "random", "oracle", "magnitude"}
    assert all(row["certified"] == 3 for row in rows.values()) and rows["oracle"]["metrics"]["attr"]["mean"] == 1
    assert rows["shap"]["metrics"]["attr"]["mean"] > rows["random"]["metrics"]["attr"]["high"]


@pytest.mark.slow
def test_the_guides_python_runs(capsys, monkeypatch):
    monkeypatch.syspath_prepend(".")
    metric, manipulation, checking, task, truth = code_blocks("docs/extending.md", "python")
    write("my_metrics.py", metric)
    write("corner.py", manipulation)
    runpy.run_path(str(write("guide.py", checking + task)))
    assert "Spill" in (shown := capsys.readouterr().out) and "1 of 1 trials certified" in shown
    with mock.patch.object(sys, "path", [str(ROOT / "docs/examples"), *sys.path]):
        runpy.run_path(str(write("with_a_truth.py", truth)))
    assert re.search(r"input-x-gradient +[\d.]+ \(.*?\) +100.0 \(100.0, 100.0\) .* 1 of 2", capsys.readouterr().out)


@pytest.mark.slow
@pytest.mark.parametrize("task", registry.load("suite", "quick").tasks)
def test_the_built_in_tasks_keep_the_contract(task):
    check_task(task, trials=2)


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("image // 2", "outside its region"),
        (
            "np.where(region(len(image))[..., None], np.uint8(np.random.randint(255)), image)",
            "changes when it is generated again",
        ),
    ],
)
def test_a_faulty_manipulation_is_named(body, fault):
    write(
        "bad.py", f"import numpy as np\ndef region(side): return np.eye(side) > 0\ndef apply(image, rng): return {body}"
    )
    with pytest.raises(AssertionError, match=fault):
        check_manipulation(edit("blank"), edit("bad.py"), modality="image")


def test_a_recipe_whose_certificate_would_test_another_function_is_named():
    class Shifted(Mlp):
        def logits(self, model, examples):
            return super().logits(model, examples) + 1

    task = registry.load("task", "circles")
    trial = task.trials[0].model_copy(update={"recipe": Shifted(depth=1, width=4)})
    with pytest.raises(AssertionError, match="which the certificate tests, differs"):
        check_task(task.model_copy(update={"trials": (trial,)}))


def test_the_kernel_names_no_modality_control_or_task():
    names = {name for kind in ("modality", "control", "task") for name in registry.entries(kind)}
    found = set()
    for file in (ROOT / "benchmark/attribution_benchmark").glob("_*/**/*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Constant) and node.value in names:
                found.add((file.name, node.value))
            elif isinstance(node, ast.ClassDef) and re.match("Image|Text|Tabular", node.name):
                found.add((file.name, node.name))
    # The same words with other meanings: an output format, tables of scores, a kind of chance level and an alignment.
    homonyms = {("report.py", "text"), ("report.py", "tables"), ("publish.py", "tables"), ("metric.py", "random")}
    homonyms |= {(file, "center") for file in ("sheet.py", "modality.py")}
    homonyms |= {(file, "tables") for file in ("contents.py", "leaderboard.py", "markdown_pages.py")}
    assert found == homonyms
