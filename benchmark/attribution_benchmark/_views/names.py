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
    entries = built_in_papers()
    return {name: Paper(entry["title"], entry["summary"], entry.get("link")) for name, entry in entries.items()}


def paper_of(label: str) -> Paper | None:
    """Return the paper of a built-in method, or None for any other label."""
    return _papers().get(label.partition("[")[0])


def method_title(label: str) -> str:
    """Return a readable name, such as "SmoothGrad (samples=10)". A user's method keeps the name that they gave it."""
    name, _, parameters = label.partition("[")
    paper = paper_of(label)
    title = paper.title if paper else name
    if name and "=" in parameters and parameters.endswith("]"):
        return f"{title} ({parameters[:-1].replace(',', ', ')})"
    return label if parameters else title


def with_titles(table: Table) -> Table:
    """Replace the methods' labels with readable names, except where two rows would read the same."""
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
    """Return the registered task of this name. A user's own task gives None, even if it has a registered one's name."""
    if task.own_data or task.name not in registry.entries("task"):
        return None
    return registry.load("task", task.name)


def task_heading(task: TaskInfo) -> str:
    installed = installed_task(task)
    if installed and installed.title:
        return installed.title
    return task.name
