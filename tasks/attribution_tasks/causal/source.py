"""The source that stands for the generators of causal data."""

from pathlib import Path

from attribution_benchmark.data import Source


class Synthetic(Source):
    """Circles, Impossible Circles and Windmill, generated from their equations."""

    built_in = True
    terms = (
        'These data are generated from the equations of Sreekumar and Boddeti, "Spurious Correlations and Where to '
        "Find Them\". They are under this project's MIT licence. Please cite the paper."
    )

    def bundled_path(self) -> Path:
        return Path(__file__).parent

    def files(self, path: Path) -> dict[str, Path]:
        return {}

    def describe(self, path: Path) -> str:
        return "synthetic causal data"


SYNTHETIC = Synthetic()
