"""From a request to the jobs that it means. Bad input is refused here, before any work."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .._core import registry
from .._core.errors import BenchmarkError
from .._core.progress import Progress
from .._core.records import TaskInfo
from .._core.source import LocatedSource
from .._core.store import Store, TrainedModel
from .._core.task import Task, Trial, twin_groups
from .._data.locate import Locator
from .._data.modality import modality_named
from .._data.task_loading import load_task
from .keys import files_at, named_paths, outside_code, settings_key, training_key
from .more_models import with_models

MOST_SEEDS = 1000
DEFAULT_SUITE = "quick"


@dataclass(frozen=True)
class Job:
    """A task on a source, cut down or enlarged as the user asked."""

    task: Task
    source: LocatedSource
    groups: Sequence[tuple[Trial, ...]]
    samples: int

    @property
    def trials(self) -> list[Trial]:
        return [trial for group in self.groups for trial in group]

    @cached_property
    def model_keys(self) -> dict[str, str]:
        """By trial. Taken once, so that a file which is saved during the run cannot move a model."""
        return {trial.name: training_key(trial, self.source) for trial in self.trials}

    def first_of_each_stratum(self, scored: Collection[str]) -> list[str]:
        """The trials that are drawn, with their twins. Drawing every trial would cost more than a cheap method."""
        first: dict[str, tuple[Trial, ...]] = {}
        for group in self.groups:
            if group[0].name in scored:
                first.setdefault(group[0].manipulation, group)
        return [trial.name for group in first.values() for trial in group]

    @property
    def provides(self) -> frozenset[str]:
        return frozenset.intersection(*(trial.recipe.provides for trial in self.trials))

    @property
    def info(self) -> TaskInfo:
        task = self.task
        return TaskInfo(
            **{
                name: getattr(task, name)
                for name in ("name", "version", "modality", "headline", "ranked", "metrics", "failures")
            },
            model=", ".join(dict.fromkeys(trial.recipe.description for trial in self.trials)),
            remarks=tuple(dict.fromkeys(remark for trial in self.trials for remark in trial.recipe.remarks)),
            plots=task.plots,
            own_data=task.own_data,
            complete={trial.name for trial in self.trials} == {trial.name for trial in task.trials}
            and self.samples == task.samples,
        )


@dataclass(frozen=True, kw_only=True)
class Request:
    tasks: Sequence[str | Path | Task] = ()
    suite: str | None = None
    data: Mapping[str, str | Path] | None = None
    samples: int | None = None
    trials: int | None = None
    seeds: int | None = None
    text_column: str | None = None
    encoding: str | None = None

    def jobs(self, store: Store, progress: Progress) -> list[Job]:
        for name, count in {"samples": self.samples, "trials": self.trials}.items():
            if count is not None and count < 1:
                raise BenchmarkError(f"The number of {name} must be at least 1, not {count}.")
        if self.seeds is not None and self.seeds > MOST_SEEDS:
            raise BenchmarkError(f"--seeds is at most {MOST_SEEDS:,}.")
        try:
            "a".encode(self.encoding or "ascii")
        except LookupError:
            raise BenchmarkError(
                f"Unknown encoding {self.encoding!r}. Use a name such as utf-8, cp1252 or gbk."
            ) from None
        names = list(self.tasks)
        if self.suite or not names:
            names = [*registry.load("suite", self.suite or DEFAULT_SUITE).tasks, *names]
        distinct = {id(each) if isinstance(each, Task) else str(each): each for each in names}
        tasks = [load_task(each) for each in distinct.values()]
        if len({task.name for task in tasks}) < len(tasks):
            raise BenchmarkError("Two of the tasks have one name. Give one of them another `name`.")
        store.require_writable()
        locator = Locator(self.data or {}, store, self.encoding)
        jobs = []
        for general in tasks:
            modality_named(general.modality)  # an unknown one is refused before any work
            source = locator.source_for(general)
            for note in (note for each in (source, *source.companions) for note in each.survey.notes):
                progress.note_once(note)
            task = general.suited_to(source, self.text_column)
            samples = task.samples and (self.samples or task.samples)
            enlarged = task if self.seeds is None else with_models(task, self.seeds)
            jobs.append(Job(task, source, twin_groups(enlarged, self.trials), samples))
            _adopt_earlier_models(jobs[-1], store)
        for name in locator.unused():
            users = [each for each in registry.entries("task") if name in registry.load("task", each).sources]
            hint = f"Add --task {min(users, key=len)}, or leave it out." if users else "Leave it out."
            raise BenchmarkError(f"No chosen task uses --data {name}. {hint}")
        return jobs


def _adopt_earlier_models(job: Job, store: Store) -> None:
    """Release 0.2.0's keys left out the files that parameters name. Its model is good if it is newer than they."""
    for trial in job.trials:
        specs = trial.data, trial.recipe
        files = [file for path in named_paths(specs) for file in files_at(path)]
        if not files or any(outside_code(specs)) or store.read(TrainedModel, job.model_keys[trial.name]):
            continue
        earlier = settings_key(trial, job.source)
        trained = store.read(TrainedModel, earlier)
        if trained and max(file.stat().st_ctime for file in files) < store.written_at(TrainedModel, earlier):
            store.write(job.model_keys[trial.name], trained)
