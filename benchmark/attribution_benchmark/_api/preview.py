"""`benchmark preview`: some inputs of each of a task's trials. Nothing is trained."""

from pathlib import Path

from .._contracts.modality import modality_named
from .._contracts.task import Trial
from .._engine.open_trial import illustrate
from .._engine.plan import Job
from .._engine.steps import Runtime
from .._engine.train import load_model
from .._store.cache import TrainedModel
from .._views.preview import Shown, preview


def preview_job(job: Job, out: Path, runtime: Runtime) -> str:
    """What to print."""
    shown = {trial.name: _inputs(job, trial, runtime) for trial in job.trials}
    return preview(job.task.name, job.source.info.description, shown, out)


def _inputs(job: Job, trial: Trial, runtime: Runtime) -> list[Shown]:
    """Each input with what its recipe says of it, or else in two classes."""
    data, modality = trial.data.build(job.source, runtime.progress), modality_named(job.task.modality)
    indices = range(min(job.samples or 1, data.size("test")))
    if trial.recipe.annotate(None, data, trial.labelling, 0) is not None:
        trained = runtime.store.read(TrainedModel, job.model_keys[trial.name])
        weights = trained and runtime.store.read_weights(trained.weights_at(trial.checkpoint))
        model = load_model(trial, data, weights, runtime.pick_device("cpu")) if isinstance(weights, bytes) else None
        labels = data.examples("test", indices, trial.labelling).labels
        return [(labels[index], illustrate(trial, modality, data, model, index, None)) for index in indices]
    shown = []
    for index in indices:
        versions = [data.examples("test", [index], trial.labelling, swapped=swapped) for swapped in (False, True)]
        shown += sorted(((each.labels[0], modality.illustrate(each, 0)) for each in versions), key=lambda pair: pair[0])
    return shown
