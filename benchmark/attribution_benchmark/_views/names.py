"""What readers call the built-in methods and tasks, and where the methods' papers are."""

from dataclasses import dataclass, replace
from functools import cache

from .._base import registry
from .._contracts.task import Task
from .._methods.reference import built_in_papers
from .._store.records import TaskInfo
from .table import Table


@dataclass(frozen=True)
class Paper:
    title: str
    summary: str
    link: str | None = None


@cache
def _papers() -> dict[str, Paper]:
    return {name: Paper(each["title"], each["summary"], each.get("link")) for name, each in built_in_papers().items()}


def paper_of(label: str) -> Paper | None:
    """None unless the row is a built-in's."""
    return _papers().get(label.partition("[")[0])


def method_title(label: str) -> str:
    """Such as "SmoothGrad (samples=10)". A user's method keeps the name that they gave it."""
    name, _, parameters = label.partition("[")
    title = paper.title if (paper := paper_of(label)) else name
    if name and "=" in parameters and parameters.endswith("]"):
        return f"{title} ({parameters[:-1].replace(',', ', ')})"
    return label if parameters else title


def with_titles(table: Table) -> Table:
    """With readable names in place of the methods' labels, save where two rows would read the same."""
    if table.header[0] != "Method":
        return table
    titles = [method_title(str(row[0].value)) for row in table.cells]
    rows = [
        [replace(name, value=title) if titles.count(title) == 1 else name, *others]
        for title, (name, *others) in zip(titles, table.cells, strict=True)
    ]
    return replace(table, rows=rows)


def installed_task(task: TaskInfo) -> Task | None:
    """None for a user's own, even if it has a registered one's name."""
    return None if task.own_data or task.name not in registry.entries("task") else registry.load("task", task.name)


def task_heading(task: TaskInfo) -> str:
    installed = installed_task(task)
    return (installed and installed.title) or task.name
