"""What several test files use."""

import io
import json
import os
import re
import subprocess
import sys
import textwrap
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from PIL import Image

from attribution_benchmark._base import registry
from attribution_benchmark._base.progress import Progress
from attribution_benchmark._cli.main import main
from attribution_benchmark._contracts.modality import all_probes, modality_named
from attribution_benchmark._engine.devices import seeded
from attribution_benchmark._engine.explain.attributor import Attributor
from attribution_benchmark._engine.open_trial import OpenTrial
from attribution_benchmark._methods.binding import bind, load
from attribution_benchmark._methods.reference import parse
from attribution_benchmark._scores.measure import Observation, measure
from attribution_benchmark._scores.metric_lookup import input_metrics
from attribution_benchmark._store.cache import Store
from attribution_benchmark._store.locate import Locator
from attribution_benchmark.metrics import Details

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-P", "-m", "attribution_benchmark"]
SOURCE_FOLDERS = ("benchmark", "attributions", "manipulations", "tasks")
PROBES = all_probes()
WITHOUT_A_PROBE = {"rival", "tree-shap"}
"""No probe has the model that they need. test_stock.py and test_estimators.py hold them to exact answers."""
SILENT = Progress()
TABLE = ("--task", "windmill", "--trials", "1", "--samples", "4")
PLUGIN = """
import torch

def explain(model, inputs, target):
    inputs.requires_grad_()
    (grad,) = torch.autograd.grad(model(inputs).gather(1, target[:, None]).sum(), inputs)
    return grad * inputs
"""


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return {row["method"]: row for row in json.loads(self.out)["rows"]}


def command(*arguments, expect=0):
    """Run the command in this process."""
    out, err, status = io.StringIO(), io.StringIO(), 0
    with (
        mock.patch.object(sys, "argv", ["benchmark", *map(str, arguments)]),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as ending:
            status = ending.code or 0
    assert status == expect, out.getvalue() + err.getvalue()
    return Outcome(status, out.getvalue(), err.getvalue())


def start(*arguments, home=None, **options):
    """Start the command as a real process."""
    environment = os.environ | ({"BENCHMARK_HOME": str(home)} if home else {})
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*COMMAND, *map(str, arguments)], env=environment, **pipes, **options)


def finish(process, expect=0):
    out, err = process.communicate(timeout=240)
    assert process.returncode == expect, out + err
    return Outcome(process.returncode, out, err)


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text), encoding="utf-8")
    return path


def code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def photograph(seed, side=40):
    """Smooth random colours."""
    coarse = np.random.default_rng(seed).integers(40, 216, (4, 4, 3), dtype=np.uint8)
    return Image.fromarray(coarse).resize((side, side), Image.Resampling.BICUBIC)


def write_photographs(folder, count, classes=("cats", "dogs")):
    for number in range(count):
        file = folder / classes[number % len(classes)] / f"patient{number // 4}-{number}.png"
        file.parent.mkdir(parents=True, exist_ok=True)
        photograph(number).save(file)
    return folder


def sentences(count):
    from attribution_tasks.text.sources.base import Columns
    from attribution_tasks.text.sources.reviews import REVIEWS

    texts = REVIEWS.texts(REVIEWS.bundled_path(), Columns())
    return [text.text for text, _ in zip((text for text in texts if text.text), range(count), strict=False)]


def built(task, position=0, **data):
    """A trial, its data and an untrained model."""
    task = registry.load("task", task) if isinstance(task, str) else task
    trial = task.trials[position]
    modified = trial.data.build(Locator(data, Store()).source_for(task), SILENT)
    with seeded(0, torch.device("cpu")):
        return trial, modified, trial.recipe.build(modified, trial.labelling).eval()


def subject(trial, data, model):
    folder = type(trial.data).__module__.split(".")[1]
    return OpenTrial(trial, modality_named({"causal": "tabular", "arrays": "series"}.get(folder, folder)), data, model)


def attributor(method, trial, data, model, batch_size=16):
    (reference,) = parse(method)
    return Attributor(bind(load(reference), reference), subject(trial, data, model), batch_size)


def measured(heat, region, noncorrelating=None, *, twin=False, selection=False):
    selected = int(np.count_nonzero(heat)) if selection else None
    details = Details(signed=heat, noncorrelating=noncorrelating, twin=twin, selected=selected)
    return measure(Observation(heat, region, details), input_metrics(modality_named("text").metrics({"rationale"})))
