"""From what a user gives as a task to the task itself."""

import tomllib
from pathlib import Path

from .._core import registry
from .._core.errors import BenchmarkError
from .._core.task import Task
from .modality import modality_named
from .task_file import TaskFile


def load_task(given: str | Path | Task) -> Task:
    if isinstance(given, Task):
        return given
    if not isinstance(given, str | Path):
        raise BenchmarkError(f"A task is a name, a TOML file or a Task, not a {type(given).__name__}.")
    if str(given).lower().endswith(".toml"):
        return _from_file(Path(given).expanduser())
    return registry.load("task", str(given))


def _from_file(file: Path) -> Task:
    try:
        content = TaskFile.parse(tomllib.loads(file.read_text(encoding="utf-8-sig")))
        modality = registry.load("source", content.source.name).modality
        task = modality and modality_named(modality).read_task_file(content, file.resolve())
        if not task:
            raise BenchmarkError(f"a task file cannot use the source {content.source.name}.")
        return task
    except UnicodeDecodeError as error:
        raise BenchmarkError(f"{file} is not UTF-8, as TOML must be.") from error
    except (BenchmarkError, tomllib.TOMLDecodeError) as error:
        raise BenchmarkError(f"{file}: {error}") from error
