"""The tabular modality."""

from collections.abc import Mapping

from attribution_benchmark.protocol import Modality, Task

from ..probing import probe_of


class Tables(Modality):
    """Rows of standardised features, (B, F)."""

    controls = ("magnitude",)

    def probes(self) -> Mapping[str, Task]:
        from .catalogue.attribution import CIRCLES

        return {"tabular": probe_of(CIRCLES, 500, steps=30)}


TABLES = Tables()
