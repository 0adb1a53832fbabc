"""The command's children are forked from a copy of its process, which must look like a new one."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from support import TABLE, finish, start, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the fork server")

REPORTS_ITSELF = """
import json, os, pathlib, sys
import numpy, psutil, torch

def explain(model, inputs, target, *, name):
    report = {
        "forked": psutil.Process().cmdline()[-1] == "--json",
        "marks": sorted(key for key in vars(torch) if key.startswith("mark_") and key != f"mark_{name}"),
        "drawn": DRAWN,
        "threads": torch.get_num_threads(),
        "input": sys.stdin.read(),
    }
    setattr(torch, f"mark_{name}", True)
    pathlib.Path(f"{name}.json").write_text(json.dumps(report))
    print("what a method prints")
    return inputs

DRAWN = [numpy.random.random(), torch.rand(1).item()]
"""


def test_a_forked_child_has_nothing_of_the_users_other_code(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    write("m.py", REPORTS_ITSELF)
    write("metric.py", "import torch\ntorch.mark_metric = True\ndef total(heat, region):\n    return 1.0")
    methods = ["--method", "m.py[name=a]", "--method", "m.py[name=b]"]
    outcome = finish(start("evaluate", *methods, "--metric", "metric.py:total", *TABLE, "--json"))
    assert {outcome.rows[label]["status"] for label in ("m[name=a]", "m[name=b]")} == {"ok"}
    first, second = (json.loads(Path(f"{name}.json").read_text()) for name in "ab")
    assert all(a != b for a, b in zip(first.pop("drawn"), second.pop("drawn"), strict=True))
    assert first == second == {"forked": True, "marks": [], "threads": 1, "input": ""}
    assert "what a method prints" in outcome.err


@pytest.mark.slow
def test_what_is_imported_before_the_fork_asks_nothing_of_a_gpu():
    """Even asking whether there is one starts its driver, which a forked process then cannot use."""
    script = """
import torch
from attribution_benchmark._base import registry
from attribution_benchmark._cli.startup import import_once

def refuse(*arguments):
    raise SystemExit("the driver was started")

torch._C._cuda_getDeviceCount = torch._C._cuda_init = refuse
import_once(registry.entries("task"), methods=registry.entries("method"), every_modality=True)
import attribution_benchmark._engine.executors.worker
"""
    finished = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True, check=False)
    assert (finished.returncode, finished.stderr) == (0, "")
