"""`benchmark preview`: some inputs of each of a task's trials. Nothing is trained."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

from .._base.errors import BenchmarkError
from .._contracts.modality import modality_named
from .._contracts.planted import PlantedRegions
from .._contracts.task import Trial, truth_of
from .._engine.certify.preparer import Preparer
from .._engine.executors.local import LocalExecutor
from .._engine.open_trial import annotated, illustrate
from .._engine.plan.jobs import Job
from .._engine.step import Runtime
from .._engine.train.training import load_whole, own_part
from .._views.preview import Shown, preview


def preview_job(job: Job, out: Path, runtime: Runtime) -> str:
    """Preview every trial of a job, writing any pictures into `out`, and return the text to print."""
    shown = {}
    with closing(LocalExecutor(runtime)) as executor:
        preparer = Preparer(runtime.store, executor, runtime.progress)
        for group in job.groups:
            for trial in group:
                show = _planted_inputs if isinstance(truth_of(trial), PlantedRegions) else _measured_inputs
                shown[trial.name] = show(replace(job, groups=[group]), trial, preparer, runtime)
    return preview(job.task.name, job.source.info.description, shown, out)


def _planted_inputs(job: Job, trial: Trial, preparer: Preparer, runtime: Runtime) -> list[Shown]:
    """Illustrate each input with its truth's annotation, or in two classes if the truth gives no annotation."""
    data = trial.data.build(job.source, runtime.progress)
    modality = modality_named(job.task.modality)
    indices = range(min(job.samples or 1, data.size("test")))
    shown: list[Shown] = []
    if truth_of(trial).annotate(trial.recipe, None, data, trial.labelling, 0) is None:
        for index in indices:
            versions = [data.examples("test", [index], trial.labelling, swapped=swapped) for swapped in (False, True)]
            labelled = [(version.labels[0], modality.illustrate(version, 0)) for version in versions]
            shown += sorted(labelled, key=lambda pair: pair[0])
        return shown
    model = None
    weights = preparer.models.weights(job, trial)
    if weights:
        whole_model = load_whole(trial, data, runtime.store, weights, runtime.pick_device("cpu"))
        model = own_part(trial, whole_model)
    for index in indices:
        examples = data.examples("test", [index], trial.labelling)
        label = examples.labels[0]
        annotated_examples, caption = annotated(trial, data, model, examples, index)
        shown.append((label, illustrate(modality, annotated_examples, caption, None)))
    return shown


def _measured_inputs(job: Job, trial: Trial, preparer: Preparer, runtime: Runtime) -> list[Shown]:
    """Illustrate each input with its measured region, which exists only once the model has been trained."""
    if not all(preparer.models.weights(job, twin) for twin in job.trials):
        raise BenchmarkError(
            f"The ground truth of {job.task.name} is measured on its models. Run `benchmark train` first."
        )
    certified = preparer.certified(job)
    prepared = preparer.prepared(job, certified, uncertified=True).get(trial.name)
    if prepared is None:
        raise BenchmarkError(f"The ground truth of {job.task.name} fails on trial {trial.name}.")
    opened = prepared.load(runtime)
    shown = []
    for index, answer in prepared.answers.items():
        examples, caption = opened.annotated(index)
        illustration = illustrate(opened.modality, examples, caption or "The region is measured on the model.", None)
        shown.append((answer.target, illustration))
    return shown
