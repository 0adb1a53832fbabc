"""`benchmark compare`: several methods' maps on one trial."""

from collections.abc import Sequence
from contextlib import closing

from matplotlib.figure import Figure

from .._core.errors import BenchmarkError, MethodFailed
from .._running.executor import LocalExecutor
from .._running.methods import describe_all, parse_all
from .trial import LoadedTrial


def compare_methods(trial: LoadedTrial, methods: Sequence[str], rows: Sequence[int] | None) -> Figure:
    """A method that does not suit the trial is an error, unless `all` brought it."""
    rows, place = trial._rows(rows, 4), trial._place
    with closing(LocalExecutor(place)) as executor:
        described = [each for each in describe_all(parse_all(methods), place.store, executor) if each.asked_for]
    suited = []
    for method in described:
        if method.failure:
            raise MethodFailed(f"Method {method.info.label} failed: {method.failure.reason}")
        reason = method.description.unsuited_to(trial._task.modality, trial._exhibit.trial.recipe.provides)
        if reason is None:
            suited.append(method)
        elif "all" not in methods or method.reference.text in methods:
            raise BenchmarkError(f"{method.info.label} does not run on {trial._task.name}: {reason}.")
    return trial.compare({each.info.label: trial._explain(each.reference) for each in suited}, rows=rows)
