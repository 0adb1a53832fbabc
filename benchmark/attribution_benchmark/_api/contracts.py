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
    faults = [f"{job.task.name} {trial.name}: {fault}" for trial in job.trials for fault in _faults(job, trial)]
    if faults:
        raise AssertionError("\n".join(faults))


def check_manipulation(*edits: Edit, modality: str) -> None:
    """Raise AssertionError unless these edits, one for each class, keep the contract on a modality's probe.

    For example, `check_manipulation(edit("blank"), edit("tag.py", channel=0), modality=...)`.
    """
    probes = [
        each for each in modality_named(modality).probes().values() if isinstance(each.trials[0].data, LabelledData)
    ]
    if not probes or len(edits) < 2:
        raise BenchmarkError("Give two edits or more, and a modality that has a probe with labellings.")
    (trial,) = probes[0].trials
    data = trial.data.model_copy(update={"labellings": (Labelling.one_edit_a_class(*edits),)})
    trial = trial.model_copy(update={"name": edits[-1].name, "data": data})
    check_task(probes[0].model_copy(update={"trials": (trial,)}))


def _faults(job: Job, trial: Trial) -> Iterator[str]:
    try:
        data, again = (trial.data.build(job.source, Progress()) for _ in range(2))
        model = own_part(trial, as_built(trial, data, torch.device("cpu")).eval())
        planted = isinstance(truth_of(trial), PlantedRegions)
        opened = OpenTrial(trial, modality_named(job.task.modality), data, model)
        for index in range(min(_INPUTS, data.size("test"))):
            if faults := [
                *_repeat_faults(opened, again, index),
                *(_region_faults(opened, index) if planted else ()),
                *_model_faults(opened, index),
            ]:
                yield from faults
                return
        if planted:
            opened.illustrate(0, np.ones(_one(opened, 0).regions[0].shape))
    except BenchmarkError as error:
        yield str(error)


def _repeat_faults(opened: OpenTrial, again: ModifiedData, index: int) -> Iterator[str]:
    one, among_others = _one(opened, index), again.examples("test", [int(index == 0), index], opened.trial.labelling)
    same = np.array_equal(np.asarray(among_others.content[1]), np.asarray(one.content[0]))
    if not (same and among_others.labels[1] == one.labels[0] and np.array_equal(among_others.regions[1:], one.regions)):
        yield "an input differs when it is made again, or among others. Draw from generator_for(seed, index)"


def _region_faults(opened: OpenTrial, index: int) -> Iterator[str]:
    one, other = _one(opened, index), _one(opened, index, swapped=True)
    region, inputs = one.regions[0], _inputs(opened, one)
    if (shape := _by_feature(opened, inputs, one).shape) != region.shape or region.dtype != bool:
        yield f"a region must be a boolean mask of shape {shape}, not {region.dtype} of shape {region.shape}"
    elif not region.any():
        yield "a region is empty. It must cover what any class's edit may change, on unedited inputs too"
    elif (noncorrelating := one.noncorrelating_at(0)) is not None and (noncorrelating & region).any():
        yield "a region overlaps the non-correlating one"
    elif other.labels[0] == one.labels[0]:
        yield "with `swapped`, an input keeps its class"
    elif (swapped := _inputs(opened, other)).shape == inputs.shape:
        changed = _by_feature(opened, np.where(np.isclose(swapped, inputs, atol=1e-5), 0.0, 1.0), one) > 0
        if (changed & ~region & ~other.regions[0]).any():
            yield "an input's class changes features outside its region"


def _model_faults(opened: OpenTrial, index: int) -> Iterator[str]:
    one = _one(opened, index)
    inputs = opened.trial.recipe.inputs(opened.model, one)
    with torch.no_grad():
        alone, together = opened.model(inputs), opened.model(torch.cat([inputs, inputs * 0]))
        certified = opened.trial.recipe.logits(opened.model, one)
    if not isinstance(alone, torch.Tensor) or alone.ndim != 2 or alone.shape[1] < 2:
        yield "the model must map a batch to logits (B, classes)"
    elif not torch.allclose(alone, together[:1], atol=1e-4):
        yield "in eval mode, the model's logits are random or depend on the rest of the batch"
    elif not torch.allclose(alone, certified, atol=1e-4):
        yield "`logits`, which the certificate tests, differs from the model on `inputs`, which methods explain"
    context = opened.context(opened.model, one, (0,), 1)
    if context.baseline.shape != inputs.shape or context.background.shape[1:] != inputs.shape[1:]:
        yield "the context's baseline and background must be shaped like the inputs"


def _one(opened: OpenTrial, index: int, *, swapped: bool = False) -> Examples:
    return opened.data.examples("test", [index], opened.trial.labelling, swapped=swapped)


def _inputs(opened: OpenTrial, examples: Examples) -> Any:
    return opened.trial.recipe.inputs(opened.model, examples).detach().double().numpy()


def _by_feature(opened: OpenTrial, values: Any, examples: Examples) -> Any:
    return opened.trial.recipe.features(opened.model, pooled(values, opened.modality.channel_axis), examples)[0]
