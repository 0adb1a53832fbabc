"""The speed benchmark: a plain pipeline, ours, and the bare passes, side by side in one process.

    python scripts/speed.py CUB_FOLDER [--task birds] [--trials 5] [--samples 16] [--device cpu]

Both pipelines get the same photographs, edits, architecture, training steps and sample budgets, and the
methods explain the same weights. The plain one keeps manipulated PNG files on disk, reads them with
ImageFolder and DataLoader, trains in float32, and explains one image at a time by the libraries' usual calls.
"""

import argparse
import itertools
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import shap
import torch
from captum._utils.models.linear_model import SkLearnRidge
from captum.attr import LayerGradCam, Lime, NoiseTunnel, Saliency
from PIL import Image
from torch import Tensor, nn
from torch.utils.data import DataLoader
from torchvision import datasets, transforms

from benchmark._core.data import Split, chunks
from benchmark._core.digests import derive_seed
from benchmark._core.progress import Progress
from benchmark._core.store import Store
from benchmark._core.task import Trial
from benchmark._methods.binding import bind
from benchmark._methods.loading import load
from benchmark._methods.reference import registered
from benchmark._reporting.table import Table
from benchmark._running.allocator import keep_freed_memory
from benchmark._running.plan import Job, Selection
from benchmark._scoring.attribute import Attributor
from benchmark._scoring.metrics import measure
from benchmark._training.runtime import device_name
from benchmark._training.train import load_model, predict, train
from benchmark.attributions._common import quickly
from benchmark.attributions._segments import segments

SPLITS: tuple[Split, ...] = ("train", "validation", "test")
PASSES = {"gradient": 1, "smoothgrad": 50, "gradcam": 0, "lime": 0, "shap": 200}
"""Forward and backward passes for each image, where the method is made of them."""
SILENT = Progress()
seconds: dict[tuple[str, str], float] = defaultdict(float)


@contextmanager
def timed(stage: str, pipeline: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    seconds[stage, pipeline] += time.perf_counter() - started


def write_png_files(data: Any, folder: Path) -> None:
    """From photographs that are already decoded, which favours the plain pipeline."""
    for split in SPLITS:
        for index in range(data.size(split)):
            example = data.examples(split, [index], 0)
            (file := folder / split / str(example.labels[0]) / f"{index}.png").parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(example.content[0].permute(1, 2, 0).numpy()).save(file)


def train_plainly(trial: Any, data: Any, folder: Path, device: torch.device) -> None:
    normalise = transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    transform = transforms.Compose([transforms.ToTensor(), normalise])
    train_set, test_set = (datasets.ImageFolder(folder / split, transform) for split in ("train", "test"))
    recipe = trial.recipe
    steps = getattr(recipe, "steps", None) or recipe.epochs * -(-len(train_set) // recipe.batch)
    model = recipe.build(data, 0).to(device)
    optimiser = torch.optim.AdamW(model.parameters(), recipe.rate)
    epochs = itertools.repeat(DataLoader(train_set, recipe.batch, shuffle=True, drop_last=True))
    for inputs, labels in itertools.islice(itertools.chain.from_iterable(epochs), steps):
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(inputs.to(device)), labels.to(device)).backward()
        optimiser.step()
    with torch.no_grad():
        for inputs, _ in DataLoader(test_set, recipe.batch):
            model.eval()(inputs.to(device))


def plain_methods(model: Any, context: Any) -> dict[str, Callable[[Tensor, int, int], Any]]:
    explainer = shap.GradientExplainer(model, context.background)

    def smoothgrad(image: Tensor, target: int, seed: int) -> Tensor:
        sigma = 0.15 * float((image.max() - image.min()).detach())
        return NoiseTunnel(Saliency(model)).attribute(image, nt_samples=50, stdevs=sigma, target=target)

    def gradcam(image: Tensor, target: int, seed: int) -> Tensor:
        coarse = LayerGradCam(model, model.layer4[-1]).attribute(image, target, relu_attributions=True)
        return nn.functional.interpolate(coarse, image.shape[2:], mode="bicubic").clamp(min=0)

    def lime(image: Tensor, target: int, seed: int) -> Tensor:
        def similarity(original: Tensor, perturbed: Tensor, kept: Tensor, **_: Any) -> Tensor:
            return torch.exp(-8 * (1 - kept.float().mean().sqrt()) ** 2)

        black, parts = (-context.mean / context.std).expand_as(image), segments(image.detach(), context)
        surrogate = Lime(lambda batch: model(batch).softmax(1), SkLearnRidge(), similarity)
        # Batches of 10, as in the lime package; Captum's default of 1 would be slower.
        return surrogate.attribute(image, black, target, feature_mask=parts, n_samples=200, perturbations_per_eval=10)

    return {
        "gradient": lambda image, target, seed: Saliency(model).attribute(image, target),
        "smoothgrad": smoothgrad,
        "gradcam": gradcam,
        "lime": lime,
        "shap": lambda image, target, seed: explainer.shap_values(image.detach(), rseed=seed)[..., target],
    }


def bare_passes(model: nn.Module, inputs: Tensor, count: int, batch: int) -> None:
    for indices in chunks(range(count), batch):
        repeated = inputs[:1].repeat(len(indices), 1, 1, 1).requires_grad_()
        torch.autograd.grad(quickly(model)(repeated)[:, 0].sum(), repeated)


def explain_both_ways(trial: Trial, data: Any, model: nn.Module, samples: int) -> Iterator[tuple[str, float]]:
    """Yields how far the two pipelines' Attr% lie apart on each image."""
    examples = data.examples("test", range(samples), 0)
    inputs, budget = trial.recipe.inputs(model, examples), trial.recipe.batch_budget
    plain = plain_methods(model, trial.recipe.context(model, examples, data.examples("validation", range(100), 0)))
    for name, passes in PASSES.items():
        attributor = Attributor(
            bind(load(registered(name)), registered(name)), trial, data, model, budget, oracle=False
        )
        attributor.explain([0])  # warms both pipelines' libraries
        before = attributor.seconds
        ours = attributor.explain(range(samples))
        seconds[name, "ours"] += attributor.seconds - before
        with timed(name, "plain"):
            theirs = []
            for index, target in enumerate(ours.targets):
                torch.manual_seed(seed := derive_seed("sample", trial.data.seed, index))
                theirs.append(plain[name](inputs[index : index + 1].clone().requires_grad_(), target, seed))
        if passes:
            bare_passes(model, inputs, min(passes * samples, budget), budget)
            with timed(name, "floor"):
                bare_passes(model, inputs, passes * samples, budget)
        for first, second, region in zip(ours.attributions, theirs, examples.regions, strict=True):
            heats = np.abs(first).sum(0), torch.as_tensor(second).detach().abs().sum(1)[0].cpu().numpy()
            yield name, float(np.ptp([measure(heat, region).metrics["attr"] for heat in heats]))


def run(job: Job, store: Store, device: torch.device) -> None:
    gaps: dict[str, float] = dict.fromkeys(PASSES, 0.0)
    megabytes = 0.0
    for trial in job.trials:
        if hasattr(trial.recipe, "stop_above"):  # the same number of epochs for both
            trial = trial.model_copy(update={"recipe": trial.recipe.model_copy(update={"epochs": 3, "stop_above": 1})})
        data = trial.data.build(job.source, SILENT)
        with tempfile.TemporaryDirectory() as scratch:
            with timed("data", "plain"):
                write_png_files(data, Path(scratch))
            megabytes += sum(file.stat().st_size for file in Path(scratch).rglob("*.png")) / 1e6
            with timed("training", "plain"):
                train_plainly(trial, data, Path(scratch), device)
        with timed("data", "ours"):
            for split in SPLITS:
                for indices in chunks(range(data.size(split)), trial.recipe.batch_budget):
                    data.examples(split, indices, 0)
        with timed("training", "ours"):
            weights = train(trial, job.source, data, device, store, lambda amount: None).weights
            model = load_model(trial, data, store.require_weights(weights), device)
            for swapped in (False, True):
                predict(trial, model, data, "test", swapped=swapped)
        for name, gap in explain_both_ways(trial, data, model, job.samples):
            gaps[name] = max(gaps[name], gap)

    stages = ["data", "training", *PASSES]
    seconds["whole task", "plain"] = sum(seconds[stage, "plain"] for stage in stages)
    # Our training makes its own data as it goes, so the data stage is not added again.
    seconds["whole task", "ours"] = sum(seconds[stage, "ours"] for stage in stages[1:])
    rows = []
    for stage in [*stages, "whole task"]:
        plain, ours, floor = (seconds[stage, pipeline] for pipeline in ("plain", "ours", "floor"))
        against_floor = [f"{floor:.2f}", f"{ours / floor:.2f}"] if floor else ["", ""]
        gap_cell = f"{gaps[stage]:.0e}" if stage in gaps else ""
        rows.append([stage, f"{plain:.2f}", f"{ours:.2f}", f"{plain / ours:.2f}", *against_floor, gap_cell])
    header = ["Stage", "Plain (s)", "Ours (s)", "Speed-up", "Floor (s)", "Ours / floor", "Largest gap in Attr%"]
    title = f"{len(job.trials)} trials of {job.task.name}, {job.samples} samples each, on {device_name(device)}"
    print(Table(header, rows, title, [f"The plain pipeline wrote {megabytes:.0f} MB of images."]).markdown())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cub")
    parser.add_argument("--task", default="birds")
    parser.add_argument("--trials", type=int, default=5)
    parser.add_argument("--samples", type=int, default=16)
    parser.add_argument("--device", default="cpu")
    given = parser.parse_args()
    keep_freed_memory()  # for both pipelines, since they share the process
    with tempfile.TemporaryDirectory() as home:
        selection = Selection(tasks=[given.task], data={"cub": given.cub}, trials=given.trials, samples=given.samples)
        (job,) = selection.jobs(Store(Path(home)), SILENT)
        run(job, Store(Path(home)), torch.device(given.device))


if __name__ == "__main__":
    main()
