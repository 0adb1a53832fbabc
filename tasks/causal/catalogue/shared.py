"""What all causal tasks share."""

from collections.abc import Iterable
from typing import Any

from attribution_benchmark.protocol import Task, Trial


def causal_task(name: str, description: str, trials: Iterable[Trial], **fields: Any) -> Task:
    shared: dict[str, Any] = {"version": 1, "modality": "tabular", "sources": ("synthetic",)}
    return Task(name=name, title=name.capitalize(), description=description, trials=tuple(trials), **shared | fields)
