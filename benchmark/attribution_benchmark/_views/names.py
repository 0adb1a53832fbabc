"""What readers call the built-in methods and tasks, and where the methods' papers are."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cache

from .._base import registry
from .._contracts.source import SourceInfo
from .._contracts.task import Task, models_of, remarks_on
from .._methods.names import built_in_papers
from .._store.records import TaskInfo
from .._store.row_name import RowName
from .table import Cell, Table, Value


@dataclass(frozen=True)
class Paper:
    title: str
    summary: str
    link: str | None = None
    is_baseline: bool = False


@cache
def _papers() -> dict[str, Paper]:
    papers = {}
    for name, entry in built_in_papers().items():
        papers[name] = Paper(entry["title"], entry["summary"], entry.get("link"), entry.get("baseline", False))
    return papers


def paper_of(name: str) -> Paper | None:
    """Return the paper of a built-in method, or None for any other name."""
    return _papers().get(name)


def method_title(row_name: RowName | str) -> str:
    """Return a readable name, such as "SmoothGrad (samples=10)". A user's method keeps the name that they gave it."""
    if isinstance(row_name, str):
        row_name = RowName(row_name)
    paper = paper_of(row_name.name)
    title = paper.title if paper else row_name.name
    if not row_name.arguments:
        return title
    settings = ", ".join(f"{parameter}={text}" for parameter, text in row_name.arguments)
    return f"{title} ({settings})"


def with_titles(table: Table) -> Table:
    """Replace the methods' labels with readable names, except where two rows would read the same."""
    titles: dict[Value, str] = {}
    for row in table.cells:
        titles |= {cell.value: method_title(cell.value) for cell in row if isinstance(cell.value, RowName)}
    uses = Counter(titles.values())

    def titled(cell: Cell) -> Cell:
        if isinstance(cell.value, RowName) and uses[titles[cell.value]] == 1:
            return replace(cell, value=titles[cell.value])
        return cell

    return replace(table, rows=[list(map(titled, row)) for row in table.cells])


def shortened(name: str, longest: int | None) -> str:
    return name if longest is None or len(name) <= longest else f"{name[: longest - 3]}..."


def installed_task(task: TaskInfo) -> Task | None:
    """Return the registered task of this name. A user's own task gives None, even if it has a registered one's name."""
    if task.own_data or task.name not in registry.entries("task"):
        return None
    return registry.load("task", task.name)


def in_todays_words(task: TaskInfo) -> TaskInfo:
    """Return a stored task's description as this release words it, if this release has that task."""
    installed = installed_task(task)
    if installed is None or installed.version != task.version or not task.complete:
        return task
    wording = {
        "model": models_of(installed.trials),
        "remarks": remarks_on(installed, installed.trials),
        "failures": task.failures | installed.failures,
    }
    return task.model_copy(update=wording)


def model_name(task: TaskInfo) -> str:
    return in_todays_words(task).model


def data_name(source: SourceInfo) -> str:
    """Describe a task's data, without the weights and word vectors that follow them in the description."""
    description = source.description.partition(";")[0]
    return description.replace("stand-in data", "demo data") if source.stand_in else description  # up to 0.5.0


def task_heading(task: TaskInfo) -> str:
    """Return a task's current title. Titles name the models, so a version with other models keeps its own."""
    current = installed_task(task)
    scored = task.registered()
    if current is None or scored is None:
        return task.name
    titled = current if models_of(scored.trials) == models_of(current.trials) else scored
    return titled.title or task.name


def task_description(task: TaskInfo) -> str:
    installed = installed_task(task)
    return installed.description if installed and installed.version == task.version else ""
