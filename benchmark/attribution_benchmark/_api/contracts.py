"""The checks behind `benchmark.testing`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .._base.errors import BenchmarkError
from .._base.progress import Progress
from .._contracts.data import LabelledData
from .._contracts.examples import Examples, ModifiedData
from .._contracts.labels import Labelling
from .._contracts.manipulation import Edit
from .._contracts.modality import modality_named
from .._contracts.planted import PlantedRegions
from .._contracts.task import Task, Trial, truth_of
from .._engine.explain.attributor import pooled
from .._engine.open_trial import OpenTrial
from .._engine.plan.jobs import Job, Request
from .._engine.train.training import as_built, own_part
from .._store.cache import Store

_INPUTS = 8


def check_task(
    task: str | Path | Task, *, data: Mapping[str, str | Path] | None = None, trials: int | None = None
) -> None:
    """Raise AssertionError, naming each fault, unless a task's data and models keep their contracts.

    Nothing is trained. On a few inputs of each of the first `trials`, it checks that the data are repeatable,
    that an input's class changes nothing outside its region, that regions fit the model's inputs, that the
    model gives logits which do not depend on the batch, and that an input can be drawn. Regions are checked only
    where they are planted.
    """
    (job,) = Request(tasks=[task], data=data, trials=trials).jobs(Store(), Progress())
    faults = []
    for trial in job.trials:
        for fault in _faults(job, trial):
            faults.append(f"{job.task.name} {trial.name}: {fault}")
    if faults:
        raise AssertionError("\n".join(faults))


def check_manipulation(*edits: Edit, modality: str) -> None:
    """Raise AssertionError unless these edits, one for each class, keep the contract on a modality's probe.

    For example, `check_manipulation(edit("blank"), edit("tag.py", channel=0), modality=...)`.
    """
    all_probes = modality_named(modality).probes().values()
    probes = [probe for probe in all_probes if isinstance(probe.trials[0].data, LabelledData)]
    if not probes or len(edits) < 2:
        raise BenchmarkError("Give at least two manipulations, and a modality whose probe task has labellings.")
    (trial,) = probes[0].trials
    data = trial.data.model_copy(update={"labellings": (Labelling.one_edit_a_class(*edits),)})
    trial = trial.model_copy(update={"name": edits[-1].name, "data": data})
    check_task(probes[0].model_copy(update={"trials": (trial,)}))


def _faults(job: Job, trial: Trial) -> Iterator[str]:
    """Yield the faults of a trial's first faulty input, or the message of a BenchmarkError."""
    try:
        data = trial.data.build(job.source, Progress())
        rebuilt = trial.data.build(job.source, Progress())
        whole_model = as_built(trial, data, torch.device("cpu")).eval()
        model = own_part(trial, whole_model)
        planted = isinstance(truth_of(trial), PlantedRegions)
        opened = OpenTrial(trial, modality_named(job.task.modality), data, model)
        for index in range(min(_INPUTS, data.size("test"))):
            faults = list(_repeat_faults(opened, rebuilt, index))
            if planted:
                faults.extend(_region_faults(opened, index))
            faults.extend(_model_faults(opened, index))
            if faults:
                yield from faults
                return
        if planted:
            # Only to check that an input can be drawn with a map.
            uniform_map = np.ones(_one(opened, 0).regions[0].shape)
            opened.illustrate(0, uniform_map)
    except BenchmarkError as error:
        yield str(error)


def _repeat_faults(opened: OpenTrial, rebuilt: ModifiedData, index: int) -> Iterator[str]:
    """Compare an input made alone with the same input made from rebuilt data, as the second of a batch."""
    alone = _one(opened, index)
    other_index = 1 if index == 0 else 0
    in_batch = rebuilt.examples("test", [other_index, index], opened.trial.labelling)
    is_repeatable = (
        np.array_equal(np.asarray(in_batch.content[1]), np.asarray(alone.content[0]))
        and in_batch.labels[1] == alone.labels[0]
        and np.array_equal(in_batch.regions[1:], alone.regions)
    )
    if not is_repeatable:
        yield "an input changes when it is generated again, or in another batch. Draw from generator_for(seed, index)"


def _region_faults(opened: OpenTrial, index: int) -> Iterator[str]:
    """Yield the first fault of an input's effective region, if it has any."""
    example = _one(opened, index)
    swapped = _one(opened, index, swapped=True)
    region = example.regions[0]
    inputs = _inputs(opened, example)
    shape = _by_feature(opened, inputs, example).shape
    if shape != region.shape or region.dtype != bool:
        yield f"a region must be a boolean mask of shape {shape}, not {region.dtype} of shape {region.shape}"
        return
    if not region.any():
        yield "a region is empty. It must cover what any class's manipulation may change, even on inputs without one"
        return
    noncorrelating = example.noncorrelating_at(0)
    if noncorrelating is not None and (noncorrelating & region).any():
        yield "a region overlaps the non-correlating one"
        return
    if swapped.labels[0] == example.labels[0]:
        yield "with `swapped`, an input keeps its class"
        return
    swapped_inputs = _inputs(opened, swapped)
    if swapped_inputs.shape == inputs.shape:
        differs = np.where(np.isclose(swapped_inputs, inputs, atol=1e-5), 0.0, 1.0)
        changed = _by_feature(opened, differs, example) > 0
        if (changed & ~region & ~swapped.regions[0]).any():
            yield "an input's class changes features outside its region"


def _model_faults(opened: OpenTrial, index: int) -> Iterator[str]:
    example = _one(opened, index)
    inputs = opened.trial.recipe.inputs(opened.model, example)
    with torch.no_grad():
        alone = opened.model(inputs)
        together = opened.model(torch.cat([inputs, inputs * 0]))
        certified = opened.trial.recipe.logits(opened.model, example)
    if not isinstance(alone, torch.Tensor) or alone.ndim != 2 or alone.shape[1] < 2:
        yield "the model must map a batch to logits (B, classes)"
    elif not torch.allclose(alone, together[:1], atol=1e-4):
        yield "in eval mode, the model's logits are random or depend on the rest of the batch"
    elif not torch.allclose(alone, certified, atol=1e-4):
        yield "`logits`, which the certificate tests, differs from the model on `inputs`, which methods explain"
    context = opened.context(opened.model, example, (0,), 1)
    if context.baseline.shape != inputs.shape or context.background.shape[1:] != inputs.shape[1:]:
        yield "the context's baseline and background must be shaped like the inputs"


def _one(opened: OpenTrial, index: int, *, swapped: bool = False) -> Examples:
    return opened.data.examples("test", [index], opened.trial.labelling, swapped=swapped)


def _inputs(opened: OpenTrial, examples: Examples) -> Any:
    return opened.trial.recipe.inputs(opened.model, examples).detach().double().numpy()


def _by_feature(opened: OpenTrial, values: Any, examples: Examples) -> Any:
    """Reduce values shaped like a batch of one input to one value for each feature, as is done with a map."""
    without_channels = pooled(values, opened.modality.channel_axis)
    return opened.trial.recipe.features(opened.model, without_channels, examples)[0]
