"""Where time series come from."""

from pathlib import Path

from ..numeric.sources import Arrays, ArraySource, OneFile, Roles

_COUNT, _STEPS, _CHANNELS = 3000, 64, ("x", "y", "z")


class Sensors(ArraySource):
    """Stand-in: three channels of slow waves, drift and noise, from a seeded generator."""

    modality = "series"
    built_in = stand_in = True

    def bundled_path(self) -> Path:
        return Path(__file__).parent

    def files(self, path: Path) -> dict[str, Path]:
        return {}

    def describe(self, path: Path) -> str:
        return "stand-in data, generated sensor readings"

    def arrays(self, path: Path, roles: Roles, encoding: str | None) -> Arrays:
        import numpy as np

        rng, shape = np.random.default_rng(0), (_COUNT, _STEPS, len(_CHANNELS))
        period, phase = (rng.uniform(*ends, (_COUNT, 1, len(_CHANNELS))) for ends in ((16, 64), (0, 1)))
        waves = np.sin(2 * np.pi * (np.arange(_STEPS)[:, None] / period + phase))
        return Arrays(waves + rng.normal(0, 0.08, shape).cumsum(1) + rng.normal(0, 0.1, shape), _CHANNELS)


class OwnSeries(OneFile):
    """Your own time series: a table in wide or long form, one long recording, or an .npy array (N, T, F)."""

    modality = "series"

    def arrays(self, path: Path, roles: Roles, encoding: str | None) -> Arrays:
        from .forms import series_in

        return series_in(self.file(path, encoding), roles)

    def describe(self, path: Path) -> str:
        return f"your series in {path.name}"


SENSORS, SERIES = Sensors(), OwnSeries()
