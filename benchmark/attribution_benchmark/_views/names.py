"""What readers call the built-in methods and tasks, and where the methods' papers are."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cache

from .._base import registry
from .._contracts.task import Task
from .._methods.names import built_in_papers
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
    if "Method" not in table.header:
        return table
    column = table.header.index("Method")
    titles = {str(row[column].value): method_title(str(row[column].value)) for row in table.cells}
    uses = Counter(titles.values())
    rows = []
    for row in table.cells:
        title = titles[str(row[column].value)]
        name = replace(row[column], value=title) if uses[title] == 1 else row[column]
        rows.append([*row[:column], name, *row[column + 1 :]])
    return replace(table, rows=rows)


def shortened(name: str, longest: int | None) -> str:
    return name if longest is None or len(name) <= longest else f"{name[: longest - 3]}..."


def installed_task(task: TaskInfo) -> Task | None:
    """None for a user's own, even if it has a registered one's name."""
    return None if task.own_data or task.name not in registry.entries("task") else registry.load("task", task.name)


def task_heading(task: TaskInfo) -> str:
    installed = installed_task(task)
    return (installed and installed.title) or task.name
