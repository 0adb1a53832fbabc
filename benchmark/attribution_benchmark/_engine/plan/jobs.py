"""From a request to the jobs that it means. Bad input is refused here, before any work."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

from ..._base import registry
from ..._base.errors import BenchmarkError
from ..._base.files import derive_seed
from ..._base.progress import Progress
from ..._code.importing import forget_files
from ..._code.own import registered_name
from ..._contracts.modality import modality_named
from ..._contracts.model import Pretrained
from ..._contracts.source import LocatedSource
from ..._contracts.task import Task, Trial, evidence_units, models_of, remarks_on, truth_of, twin_groups
from ..._scores.metric_lookup import across_models, task_metrics
from ..._store.cache import Store
from ..._store.given_data import as_paths
from ..._store.keys import model_key, own_classes
from ..._store.locate import Locator
from ..._store.records import TaskInfo
from .repeating import Option, model_option, plain_options
from .task_loading import load_task, task_for_model


def with_models(task: Task, wanted: int) -> Task:
    """Repeat the task's models in turn, on data with new seeds, until each stratum has `wanted` of them.

    A smaller number's models are all among a larger number's, so the cache keeps its use.
    """
    if task.plots or across_models(task.headline):
        raise BenchmarkError(f"--seeds does not apply to {task.name}, whose models differ by design.")
    unit_names = evidence_units(task.trials)
    units = []
    for name in dict.fromkeys(unit_names.values()):
        units.append([trial for trial in task.trials if unit_names[trial.name] == name])
    per_stratum: Counter[str] = Counter()
    for unit in units:
        per_stratum.update(_strata(unit))
    fewest = min(per_stratum.values())
    if wanted < fewest:
        raise BenchmarkError(
            f"--seeds only adds models, and {task.name} has {fewest} per manipulation. --trials runs fewer."
        )
    trials = list(task.trials)
    for repeat in count(2):
        if min(per_stratum.values()) >= wanted:
            break
        for unit in units:
            if any(per_stratum[stratum] < wanted for stratum in _strata(unit)):
                per_stratum.update(_strata(unit))
                trials += [_again(trial, repeat) for trial in unit]
    return task.model_copy(update={"trials": tuple(trials)})


def is_pretrained(task: Task) -> bool:
    return all(isinstance(trial.recipe, Pretrained) for trial in task.trials)


def provided_by(trials: Sequence[Trial]) -> frozenset[str]:
    """Return what a method may require of all these trials."""
    provided = [trial.recipe.provides | truth_of(trial).provides for trial in trials]
    return frozenset.intersection(*provided)


def _strata(unit: list[Trial]) -> set[str]:
    return {trial.manipulation for trial in unit}


def _again(trial: Trial, repeat: int) -> Trial:
    data = trial.data.model_copy(update={"seed": derive_seed(trial.data.seed, "again", repeat)})
    pair = f"{trial.pair}.{repeat}" if trial.pair else trial.pair
    return trial.model_copy(update={"name": f"{trial.name}.{repeat}", "pair": pair, "data": data})


MOST_SEEDS = 1000
DEFAULT_SUITE = "quick"


@dataclass(frozen=True)
class Job:
    """A task on a source, cut down or enlarged as the user asked."""

    task: Task
    source: LocatedSource
    groups: Sequence[tuple[Trial, ...]]
    samples: int
    options: tuple[Option, ...] = ()
    """Those of `evaluate` that make this job, beside its task's name."""

    @property
    def trials(self) -> list[Trial]:
        trials: list[Trial] = []
        for group in self.groups:
            trials.extend(group)
        return trials

    @cached_property
    def model_keys(self) -> dict[str, str]:
        """The cache key of each trial's model, by the trial's name.

        They are computed once, so that a file which is saved during the run cannot change a model's key.
        """
        return {trial.name: model_key(trial, self.source) for trial in self.trials}

    def first_of_each_stratum(self, scored: Collection[str]) -> list[str]:
        """Return the names of each stratum's first scored trial and its twin.

        Pictures are drawn and a built-in's cost is counted only on these, since both take time.
        """
        first: dict[str, tuple[Trial, ...]] = {}
        for group in self.groups:
            if group[0].name in scored:
                first.setdefault(group[0].manipulation, group)
        names: list[str] = []
        for group in first.values():
            names.extend(trial.name for trial in group)
        return names

    @cached_property
    def has_users_classes(self) -> bool:
        """Whether a user's recipe, truth, modality or the like runs with every method."""
        plugins = [registered_name("metric", name) for name in self.info.metrics]
        plugins.append(registered_name("modality", self.task.modality))
        return any(plugins) or any(own_classes(trial) for trial in self.trials)

    @property
    def provides(self) -> frozenset[str]:
        return provided_by(self.trials)

    @cached_property
    def info(self) -> TaskInfo:
        task = self.task
        has_every_trial = {trial.name for trial in self.trials} == {trial.name for trial in task.trials}
        return TaskInfo(
            name=task.name,
            version=task.version,
            modality=task.modality,
            headline=task.headline,
            ranked=task.ranked,
            failures=task.failures,
            model=models_of(self.trials),
            remarks=remarks_on(task, self.trials),
            metrics=task_metrics(task),
            across_models=across_models(task.headline) is not None,
            plots=task.plots,
            own_data=task.own_data,
            pretrained=is_pretrained(task),
            complete=has_every_trial and self.samples == task.samples,
        )


@dataclass(frozen=True, kw_only=True)
class Request:
    tasks: Sequence[str | Path | Task] = ()
    suite: str | None = None
    data: Mapping[str, Any] | None = None
    samples: int | None = None
    trials: int | None = None
    seeds: int | None = None
    text_column: str | None = None
    encoding: str | None = None
    header: bool | None = None
    axes: str | None = None
    model: Any = None
    model_settings: Mapping[str, Any] | None = None
    source: LocatedSource | None = None
    """Set if the task's data are built already, so that nothing needs to be found."""
    originals: Mapping[str, Any] | None = None
    """The data as they were given in Python, before any were written to the files in `data`."""

    def jobs(self, store: Store, progress: Progress) -> list[Job]:
        for name, number in {"samples": self.samples, "trials": self.trials}.items():
            if number is not None and number < 1:
                raise BenchmarkError(f"The number of {name} must be at least 1, not {number}.")
        if self.seeds is not None and self.seeds > MOST_SEEDS:
            raise BenchmarkError(f"--seeds is at most {MOST_SEEDS:,}.")
        try:
            "a".encode(self.encoding or "ascii")
        except LookupError:
            raise BenchmarkError(
                f"Unknown encoding {self.encoding!r}. Use a name such as utf-8, cp1252 or gbk."
            ) from None
        forget_files()  # what a file reads as it is imported may have changed
        tasks = self._tasks()
        if self.seeds is not None:
            for task in tasks:
                if is_pretrained(task):
                    raise BenchmarkError(f"--seeds does not apply to {task.name}, whose models are not trained.")
        store.require_writable()
        options = {"header": self.header, "axes": self.axes}
        given = {name: value for name, value in options.items() if value is not None}
        locator = Locator(self.data or {}, store, self.encoding, given)
        jobs = []
        for general in tasks:
            modality_named(general.modality)  # an unknown one is refused before any work
            source = self.source or locator.source_for(general)
            for located in (source, *source.companions):
                for note in located.survey.notes:
                    progress.note_once(note)
            task = general.suited_to(source, self.text_column)
            samples = task.samples
            if samples and self.samples:  # a task with no samples studies models alone, and stays so
                samples = self.samples
            enlarged = task if self.seeds is None else with_models(task, self.seeds)
            jobs.append(Job(task, source, twin_groups(enlarged, self.trials), samples, self._options_for(task)))
        _refuse_unused(locator)
        return jobs

    def _options_for(self, task: Task) -> tuple[Option, ...]:
        options = [] if self.model is None else [model_option(self.model, self.model_settings or {})]
        for name in self.data or {}:
            if name in (*task.sources, *task.companions):
                options.append(("--data", f"{name}=PATH"))
        names = ("text_column", "encoding", "header", "axes", "trials", "samples", "seeds")
        return (*options, *plain_options({name: getattr(self, name) for name in names}))

    def _tasks(self) -> list[Task]:
        if self.model is not None:
            if self.tasks or self.suite:
                raise BenchmarkError("--model defines its own task. Leave out --task and --suite.")
            task = task_for_model(
                self.model,
                self.model_settings or {},
                self.originals or self.data or {},
                samples=self.samples,
                text_column=self.text_column,
                encoding=self.encoding,
                header=self.header,
            )
            return [task]
        if self.model_settings:
            raise BenchmarkError("model_settings needs a model.")
        names = list(self.tasks)
        if self.suite or not names:
            names = [*registry.load("suite", self.suite or DEFAULT_SUITE).tasks, *names]
        distinct: dict[int | str, str | Path | Task] = {}
        for given in names:
            identity = id(given) if isinstance(given, Task) else str(given)
            distinct[identity] = given
        tasks = [load_task(given) for given in distinct.values()]
        if len({task.name for task in tasks}) < len(tasks):
            raise BenchmarkError("Two of the tasks have one name. Give one of them another `name`.")
        return tasks


@contextmanager
def with_data_in_files(request: Request, store: Store) -> Iterator[Request]:
    """Yield the request with a path in place of any data that are Python objects. It is valid until the block ends."""
    if request.data is None:
        yield request
        return
    with as_paths(request.data, store) as paths:
        yield replace(request, data=paths, originals=request.data)


def _refuse_unused(locator: Locator) -> None:
    """Raise for the first --data, or else the first source option, that no chosen task uses."""
    unused_data = locator.unused()
    if unused_data:
        name = unused_data[0]
        users = [task for task in registry.entries("task") if name in registry.load("task", task).sources]
        hint = f"Add --task {min(users, key=len)}, or leave it out." if users else "Leave it out."
        raise BenchmarkError(f"None of the selected tasks uses --data {name}. {hint}")
    unused_options = locator.unused_options()
    if unused_options:
        raise BenchmarkError(f"None of the selected tasks uses --{unused_options[0]}. Leave it out.")
