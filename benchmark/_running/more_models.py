"""`--seeds`: more independent models than a task has."""

from collections import Counter
from itertools import count

from .._core.digests import derive_seed
from .._core.errors import BenchmarkError
from .._core.records import CORRELATION
from .._core.task import Task, Trial, evidence_units


def with_models(task: Task, wanted: int) -> Task:
    """Repeat the task's models in turn, on data with new seeds, until each stratum has `wanted` of them.

    A smaller number's models are all among a larger number's, so the cache keeps its use.
    """
    if task.plots or task.headline == CORRELATION:
        raise BenchmarkError(f"--seeds does not apply to {task.name}, whose models differ by design.")
    names = evidence_units(task.trials)
    units = [[trial for trial in task.trials if names[trial.name] == unit] for unit in dict.fromkeys(names.values())]
    had = Counter(stratum for unit in units for stratum in _strata(unit))
    if wanted < min(had.values()):
        raise BenchmarkError(
            f"--seeds only adds models, and {task.name} has {min(had.values())} a stratum. --trials runs fewer."
        )
    trials = list(task.trials)
    for repeat in count(2):
        if min(had.values()) >= wanted:
            break
        for unit in units:
            if any(had[stratum] < wanted for stratum in _strata(unit)):
                had.update(_strata(unit))
                trials += [_again(trial, repeat) for trial in unit]
    return task.model_copy(update={"trials": tuple(trials)})


def _strata(unit: list[Trial]) -> set[str]:
    return {trial.manipulation for trial in unit}


def _again(trial: Trial, repeat: int) -> Trial:
    data = trial.data.model_copy(update={"seed": derive_seed(trial.data.seed, "again", repeat)})
    pair = trial.pair and f"{trial.pair}.{repeat}"
    return trial.model_copy(update={"name": f"{trial.name}.{repeat}", "pair": pair, "data": data})
