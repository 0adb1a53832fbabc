"""The tabular modality."""

from collections.abc import Mapping
from pathlib import Path

from attribution_benchmark.protocol import Modality, Task, TaskFile

from ..probing import probe_of


class Tables(Modality):
    """Rows of standardised features, (B, F)."""

    controls = ("magnitude",)

    def probes(self) -> Mapping[str, Task]:
        from ..causal.catalogue.attribution import CIRCLES

        return {"tabular": probe_of(CIRCLES, 500, steps=30)}

    def read_task_file(self, content: TaskFile, file: Path) -> Task:
        from ..numeric.task_file import array_task
        from .catalogue import EDITS, RECIPE

        return array_task(content, file, "tabular", EDITS, RECIPE)


TABLES = Tables()
