"""The checks behind `benchmark.testing`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .._core.data import Examples, ModifiedData
from .._core.edit import Edit
from .._core.errors import BenchmarkError
from .._core.progress import Progress
from .._core.store import Store
from .._core.task import Task, Trial, trained_labelling
from .._data.labels import LabelledData, Labelling
from .._data.modality import modality_named
from .._running.plan import Job, Request
from .._scoring.maps import pooled
from .._scoring.subject import Subject
from .._training.runtime import seeded

_INPUTS = 8


def check_task(
    task: str | Path | Task, *, data: Mapping[str, str | Path] | None = None, trials: int | None = None
) -> None:
    """Raise AssertionError, naming each fault, unless a task's data and models keep their contracts.

    Nothing is trained. On a few inputs of each of the first `trials`, it checks that the data are repeatable,
    that an input's class changes nothing outside its region, that regions fit the model's inputs, that the
    model gives logits which do not depend on the batch, and that an input can be drawn.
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
        with seeded(0, torch.device("cpu")):
            trained = trial.recipe.build(data, trained_labelling(trial)).eval()
        model = trial.recipe.for_labelling(trained, trial.labelling)
        subject = Subject(trial, modality_named(job.task.modality), data, model)
        for index in range(min(_INPUTS, data.size("test"))):
            if faults := [*_data_faults(subject, again, index), *_model_faults(subject, index)]:
                yield from faults
                return
        subject.illustrate(0, np.ones(_one(subject, 0).regions[0].shape))
    except BenchmarkError as error:
        yield str(error)


def _data_faults(subject: Subject, again: ModifiedData, index: int) -> Iterator[str]:
    one, other = _one(subject, index), _one(subject, index, swapped=True)
    region, inputs = one.regions[0], _inputs(subject, one)
    among_others = again.examples("test", [int(index == 0), index], subject.trial.labelling)
    same = np.array_equal(np.asarray(among_others.content[1]), np.asarray(one.content[0]))
    if not (same and among_others.labels[1] == one.labels[0] and np.array_equal(among_others.regions[1], region)):
        yield "an input differs when it is made again, or among others. Draw from generator_for(seed, index)"
    elif (shape := _by_feature(subject, inputs, one).shape) != region.shape or region.dtype != bool:
        yield f"a region must be a boolean mask of shape {shape}, not {region.dtype} of shape {region.shape}"
    elif not region.any():
        yield "a region is empty. It must cover what any class's edit may change, on unedited inputs too"
    elif (noncorrelating := one.noncorrelating_at(0)) is not None and (noncorrelating & region).any():
        yield "a region overlaps the non-correlating one"
    elif other.labels[0] == one.labels[0]:
        yield "with `swapped`, an input keeps its class"
    elif (swapped := _inputs(subject, other)).shape == inputs.shape:
        changed = _by_feature(subject, np.where(np.isclose(swapped, inputs, atol=1e-5), 0.0, 1.0), one) > 0
        if (changed & ~region & ~other.regions[0]).any():
            yield "an input's class changes features outside its region"


def _model_faults(subject: Subject, index: int) -> Iterator[str]:
    one = _one(subject, index)
    inputs = subject.trial.recipe.inputs(subject.model, one)
    with torch.no_grad():
        alone, together = subject.model(inputs), subject.model(torch.cat([inputs, inputs * 0]))
        certified = subject.trial.recipe.logits(subject.model, one)
    if not isinstance(alone, torch.Tensor) or alone.ndim != 2 or alone.shape[1] < 2:
        yield "the model must map a batch to logits (B, classes)"
    elif not torch.allclose(alone, together[:1], atol=1e-4):
        yield "in eval mode, the model's logits are random or depend on the rest of the batch"
    elif not torch.allclose(alone, certified, atol=1e-4):
        yield "`logits`, which the certificate tests, differs from the model on `inputs`, which methods explain"
    context = subject.context(subject.model, one, (0,), 1)
    if context.baseline.shape != inputs.shape or context.background.shape[1:] != inputs.shape[1:]:
        yield "the context's baseline and background must be shaped like the inputs"


def _one(subject: Subject, index: int, *, swapped: bool = False) -> Examples:
    return subject.data.examples("test", [index], subject.trial.labelling, swapped=swapped)


def _inputs(subject: Subject, examples: Examples) -> Any:
    return subject.trial.recipe.inputs(subject.model, examples).detach().double().numpy()


def _by_feature(subject: Subject, values: Any, examples: Examples) -> Any:
    return subject.trial.recipe.features(subject.model, pooled(values, subject.modality.channel_axis), examples)[0]
