"""The speed benchmark: a plain pipeline, ours, and the bare passes, side by side in one process.

Both pipelines get the same photographs, edits, architecture, training steps and sample budgets, and the
methods explain the same weights. The exit status is 1 if their scores differ by more than the tolerance.
"""

import argparse
import os
import sys
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any
from unittest.mock import patch

import numpy as np
import plain_pipeline
import torch
from dataset_speed import compare_datasets
from floors import against_its_floor, now
from torch import nn
from torch.optim.optimizer import register_optimizer_step_post_hook

from attribution_benchmark import load_trial
from attribution_benchmark._base.files import derive_seed
from attribution_benchmark._base.progress import Progress
from attribution_benchmark._base.tuning import tune_process
from attribution_benchmark._contracts.examples import ModifiedData, chunks
from attribution_benchmark._contracts.model import Training
from attribution_benchmark._contracts.task import Trial
from attribution_benchmark._engine.devices import device_name
from attribution_benchmark._engine.open_trial import BACKGROUND_SIZE, OpenTrial
from attribution_benchmark._engine.plan.jobs import Job, Request
from attribution_benchmark._engine.run import Run
from attribution_benchmark._engine.step import Runtime
from attribution_benchmark._engine.train.training import load_whole
from attribution_benchmark._scores.standard_metrics import STANDARD
from attribution_benchmark._store.cache import Store
from attribution_benchmark._store.entries import TrainedModel
from attribution_benchmark._store.keys import model_key
from attribution_benchmark._views.table import Table
from attribution_tasks.image.collages.catalogue import BIRDS
from attribution_tasks.image.modality import IMAGES
from attribution_tasks.shared.training import suits_bfloat16

PAPERS_FIVE = ("gradient", "smoothgrad", "gradcam", "lime", "shap")
SAMPLING = (
    "smoothgrad",
    "integrated-gradients",
    "shap",
    "lime",
    "kernel-shap",
    "leverage-shap",
    "occlusion",
    "rise",
    "hsic",
)
METHODS = ("gradient", "input-x-gradient", "guided-backprop", "deeplift", "gradcam", *SAMPLING)
STOCK_INPUTS, STOCK_BUDGET = 2, 50
TOLERANCE = 0.001
"""Between the two pipelines' mean Attr% on a trial, and their mean precision, as fractions."""
RESNET34_EPOCHS = 3
SILENT = Progress()


@dataclass
class Figures:
    seconds: dict[tuple[str, str], float] = field(default_factory=lambda: defaultdict(float))
    """By stage and pipeline."""
    gaps: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    stock_ratios: dict[str, float] = field(default_factory=dict)
    megabytes: float = 0

    @contextmanager
    def timed(self, stage: str, pipeline: str) -> Iterator[None]:
        started = now()
        yield
        self.seconds[stage, pipeline] += now() - started


class EqualWork(Request):
    """No early stopping, and every trial is explained, certified or not."""

    def jobs(self, store: Store, progress: Progress) -> list[Job]:
        (job,) = super().jobs(store, progress)
        fixed = {"epochs": RESNET34_EPOCHS, "stop_above": 1} if hasattr(job.trials[0].recipe, "epochs") else {}
        groups = [(each.model_copy(update={"recipe": each.recipe.model_copy(update=fixed)}),) for each in job.trials]
        return [replace(job, task=job.task.model_copy(update={"ranked": False}), groups=groups)]


def compare_training(trial: Any, data: ModifiedData, device: torch.device, figures: Figures) -> None:
    recipe = trial.recipe
    steps = getattr(recipe, "steps", None) or round(recipe.epochs * data.size("train") / recipe.batch)
    model = recipe.build(data, 0).to(device)
    with tempfile.TemporaryDirectory() as scratch:
        with figures.timed("data", "plain"):
            plain_pipeline.write_png_files(data, folder := Path(scratch))
        figures.megabytes += sum(file.stat().st_size for file in folder.rglob("*.png")) / 1e6
        with figures.timed("training", "plain"):
            plain_pipeline.train(model, recipe, steps, folder, device)
        with figures.timed("testing", "plain"):
            plain_pipeline.accuracy(model, recipe.batch, folder, device)
    with figures.timed("data", "ours"):
        for split in plain_pipeline.SPLITS:
            for indices in chunks(range(data.size(split)), recipe.batch_budget):
                data.examples(split, indices, 0)
    with Runtime(Store(), str(device), SILENT).threads_for(trial, device.type):  # as many as ours trained with
        train_beside_the_floor(recipe, data, device, figures)


def train_beside_the_floor(recipe: Any, data: Any, device: torch.device, figures: Figures) -> None:
    """Train a model, with a bare step after each of its own, so that the machine's drift touches both alike."""
    model, bare_model = (recipe.build(data, 0).to(device) for _ in range(2))
    bare_model.train().to(memory_format=torch.channels_last)
    encoding = recipe.encoding()
    batch = encoding.laid_out(encoding.normalised(data.examples("train", range(recipe.batch), 0).content, device))
    bfloat16 = suits_bfloat16(device, large=not hasattr(recipe, "steps"))

    def bare_step(optimiser: object, args: object, kwargs: object) -> None:
        with figures.timed("training", "floor"), torch.autocast(device.type, torch.bfloat16, enabled=bfloat16):
            torch.autograd.grad(bare_model(batch).sum(), list(bare_model.parameters()))

    training = Training(labelling=0, seed=0, advance=lambda _: None, validate=lambda: 0)
    with register_optimizer_step_post_hook(bare_step), figures.timed("training", "ours and the floor"):
        recipe.fit(model, data, training)


def compare_methods(job: Job, trial: Trial, data: ModifiedData, model: nn.Module, figures: Figures) -> None:
    samples, recipe = job.samples, trial.recipe
    examples = data.examples("test", range(samples), 0)
    inputs = recipe.inputs(model, examples)
    subject = OpenTrial(trial, IMAGES, data, model)
    budget = subject.batch_size
    background = data.examples("validation", range(min(BACKGROUND_SIZE, data.size("validation"))), 0)
    plain = plain_pipeline.methods(
        model, replace(recipe.context(model, examples, background), modality=IMAGES, batch_size=budget)
    )
    for name in METHODS:
        with Runtime(Store(), str(subject.device), SILENT).threads_for(trial, subject.device.type):
            explained, seconds, floor = against_its_floor(name, job.task, subject, list(range(samples)))
            figures.seconds[name, "ours"] += seconds
            figures.seconds[name, "floor"] += floor
        if name not in plain:
            continue
        theirs = []
        with figures.timed(name, "plain"):
            for index, target in enumerate(target for each in explained for target in each.targets):
                torch.manual_seed(seed := derive_seed("sample", trial.data.seed, index))
                theirs.append(plain[name](inputs[index : index + 1].clone().requires_grad_(), target, seed)[0])
        ours = [each for batch in explained for each in batch.attributions]
        gap = np.abs(_mean_scores(ours, examples.regions) - _mean_scores(theirs, examples.regions)).max()
        figures.gaps[name] = max(figures.gaps[name], float(gap))


def compare_on_stock(cub: str, device: torch.device, figures: Figures) -> None:
    subject = load_trial(BIRDS, "resnet50", data={"cub": cub}, device=str(device), progress=False)._opened
    for name in SAMPLING:
        _, seconds, floor = against_its_floor(name, BIRDS, subject, list(subject.answers)[:STOCK_INPUTS], STOCK_BUDGET)
        figures.stock_ratios[name] = seconds / floor


def _mean_scores(attributions: list[Any], regions: Any) -> Any:
    heats = [torch.as_tensor(each).detach().abs().sum(0).cpu().numpy() for each in attributions]
    pairs = list(zip(heats, regions, strict=True))
    metrics = [metric for metric in STANDARD if metric.name in ("attr", "precision")]
    return np.array([fmean(metric(*pair) or 0 for pair in pairs) for metric in metrics])


def compare(request: Request, store: Store, device: torch.device) -> tuple[Job, Figures]:
    figures, (job,) = Figures(), request.jobs(store, SILENT)
    torch.optim.AdamW([torch.zeros(1)])  # seconds of imports, which would fall to whichever pipeline came first
    # Each pipeline has an empty cache and a Progress of its own, so that it decodes the photographs for itself.
    with patch.dict(os.environ, BENCHMARK_HOME=str(store.home / "plain")), figures.timed("decoding", "plain"):
        job.trials[0].data.build(job.source, SILENT)
    with patch.dict(os.environ, BENCHMARK_HOME=str(store.home)), figures.timed("whole task", "ours"):
        run = Run(request=request, progress=Progress(), store=store, device=str(device), retrain=True)
        run.evaluate(list(PAPERS_FIVE))
    for trial in job.trials:
        data, trained = trial.data.build(job.source, SILENT), store.read(TrainedModel, model_key(trial, job.source))
        assert trained
        figures.seconds["training", "ours"] += trained.seconds
        compare_training(trial, data, device, figures)
        model = load_whole(trial, data, store, trained.weights, device)
        compare_methods(job, trial, data, model, figures)
    stages = ("decoding", "data", "training", "testing", *PAPERS_FIVE)
    figures.seconds["whole task", "plain"] = sum(figures.seconds[stage, "plain"] for stage in stages)
    return job, figures


def as_table(figures: Figures, title: str) -> Table:
    rows = []
    for stage in ("whole task", "data", "training", *METHODS):
        plain, ours, floor = (figures.seconds[stage, pipeline] for pipeline in ("plain", "ours", "floor"))
        beside_the_floor = figures.seconds[stage, "ours and the floor"] - floor if stage == "training" else ours
        ratios = (plain / ours, floor and beside_the_floor / floor, figures.stock_ratios.get(stage))
        gap = f"{figures.gaps[stage]:.0e}" if stage in figures.gaps else ""
        rows.append([stage, f"{ours:.2f}", *(f"{each:.2f}" if each else "" for each in ratios), gap])
    header = ["Stage", "Ours (s)", "Plain / ours", "Ours / floor", "The same on ResNet-50", "Largest gap"]
    notes = [
        f"The plain pipeline wrote {figures.megabytes:.0f} MB of images.",
        "On a CPU, our stages on a small model and their floors have one thread, since each core runs its own model.",
    ]
    return Table(header, rows, title, notes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cub", help="the folder of CUB-200-2011")
    parser.add_argument("--task", default="birds", choices=["birds", "birds-resnet34-112", "birds-resnet34"])
    parser.add_argument("--trials", type=int)
    parser.add_argument("--samples", type=int)
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--datasets", action="store_true", help="time build_dataset, in place of a whole task")
    given = parser.parse_args()
    if given.datasets:
        print(compare_datasets(Path(given.cub)).markdown())
        return
    tune_process()  # for both pipelines, since they share the process
    warnings.filterwarnings("ignore", "Setting (forward, )?backward hooks")
    request = EqualWork(tasks=[given.task], data={"cub": given.cub}, trials=given.trials, samples=given.samples)
    with tempfile.TemporaryDirectory() as home:
        job, figures = compare(request, Store(Path(home)), given.device)
    compare_on_stock(given.cub, given.device, figures)
    title = f"{len(job.trials)} trials of {job.task.name}, {job.samples} samples each, on {device_name(given.device)}"
    print(as_table(figures, title).markdown())
    if max(figures.gaps.values()) > TOLERANCE:
        sys.exit(f"The two pipelines' scores differ by more than {TOLERANCE}.")


if __name__ == "__main__":
    main()
