"""From a request to the jobs that it means. Bad input is refused here, before any work."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .._core import registry
from .._core.errors import BenchmarkError
from .._core.progress import Progress
from .._core.records import TaskInfo
from .._core.source import LocatedSource
from .._core.store import Store
from .._core.task import Task, Trial
from .._data.locate import Locator

DEFAULT_SUITE = "quick"


@dataclass(frozen=True)
class Job:
    """A task on a source, cut down as the user asked."""

    task: Task
    source: LocatedSource
    groups: Sequence[tuple[Trial, ...]]
    samples: int

    @property
    def trials(self) -> list[Trial]:
        return [trial for group in self.groups for trial in group]

    @property
    def provides(self) -> frozenset[str]:
        return frozenset.intersection(*(trial.recipe.provides for trial in self.trials))

    @property
    def info(self) -> TaskInfo:
        task = self.task
        return TaskInfo(
            **{name: getattr(task, name) for name in ("name", "version", "modality", "headline", "ranked")},
            model=", ".join(dict.fromkeys(trial.recipe.description for trial in self.trials)),
            plots=task.plots,
            own_data=task.own_data,
            complete=len(self.trials) == len(task.trials) and self.samples == task.samples,
        )


@dataclass(frozen=True, kw_only=True)
class Selection:
    tasks: Sequence[str | Path] = ()
    suite: str | None = None
    data: Mapping[str, str | Path] | None = None
    samples: int | None = None
    trials: int | None = None
    text_column: str | None = None

    def jobs(self, store: Store, progress: Progress) -> list[Job]:
        for name, count in {"samples": self.samples, "trials": self.trials}.items():
            if count is not None and count < 1:
                raise BenchmarkError(f"The number of {name} must be at least 1, not {count}.")
        names = list(self.tasks)
        if self.suite or not names:
            names = [*registry.load("suite", self.suite or DEFAULT_SUITE).tasks, *names]
        tasks: list[Task] = [_task(name) for name in dict.fromkeys(map(str, names))]
        if len({task.name for task in tasks}) < len(tasks):
            raise BenchmarkError("Two of the tasks have one name. Give the task file another `name`.")
        locator = Locator(self.data or {}, store)
        jobs = []
        for general in tasks:
            source = locator.source_for(general)
            task = general.suited_to(source, self.text_column)
            samples = task.samples and (self.samples or task.samples)
            jobs.append(Job(task, source, task.groups(self.trials), samples))
        for name in locator.unused():
            progress.note(f"Warning: no chosen task uses --data {name}. `benchmark list tasks` shows which do.")
        return jobs


def _task(name: str) -> Task:
    if name.lower().endswith(".toml"):
        from .._data.task_file import load_task_file

        return load_task_file(Path(name).expanduser())
    return registry.load("task", name)


def check_device(name: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise BenchmarkError(f"Unknown device {name!r}. Valid: auto, cpu, cuda, cuda:N.")
    return name
