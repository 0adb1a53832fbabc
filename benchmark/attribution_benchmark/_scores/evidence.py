"""The samples of some trials side by side, and the groups over which their means are taken."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, repeat

import numpy as np

from .._store.records import TrialResult
from .._store.samples import MetricColumns
from .intervals import Array, Means, UnitMeans, codes_of, means_by, stratified_means


def counted(trials: Iterable[TrialResult]) -> list[TrialResult]:
    """Return the trials that a summary includes."""
    return [trial for trial in trials if trial.counted and trial.scores]


class Evidence:
    """The samples of those trials that have scores. A *table* has a row for each metric, and a column for each sample.

    A stratum is a manipulation. A unit is a model, a pair of twins, the heads of one backbone, or inputs that a truth
    puts together. Twins explain the same inputs, so their two samples are one observation.
    """

    def __init__(self, trials: Iterable[TrialResult]) -> None:
        self.trials = [trial for trial in trials if trial.scores]
        self.samples = [trial.scores.samples for trial in self.trials if trial.scores]

    @cached_property
    def metrics(self) -> tuple[str, ...]:
        """The names of all that have a score or a chance level."""
        distinct = dict.fromkeys(table.metrics.names for table in self.samples)
        distinct |= dict.fromkeys(table.chance.names for table in self.samples)
        return tuple(dict.fromkeys(chain.from_iterable(distinct)))

    def scores(self, *metrics: str) -> Array:
        return _side_by_side([table.metrics for table in self.samples], metrics)

    def chances(self, *metrics: str) -> Array:
        return _side_by_side([table.chance for table in self.samples], metrics)

    def sample_at(self, position: int) -> tuple[str, int]:
        """Return the name of a column's trial, and the index of its input."""
        for trial, table in zip(self.trials, self.samples, strict=True):
            if position < len(table):
                return trial.name, table.indices[position]
            position -= len(table)
        raise IndexError(position)

    @cached_property
    def edited(self) -> np.ndarray:
        return np.array(list(chain.from_iterable(table.edited for table in self.samples)), dtype=bool)

    @cached_property
    def degenerate(self) -> np.ndarray:
        return np.array(list(chain.from_iterable(table.degenerate for table in self.samples)), dtype=bool)

    @cached_property
    def groups(self) -> "Groups":
        keys: list[tuple[str, str, int]] = []
        for trial, table in zip(self.trials, self.samples, strict=True):
            units = [unit or trial.unit for unit in table.units] if any(table.units) else repeat(trial.unit)
            keys.extend(zip(repeat(trial.manipulation), units, table.indices, strict=False))
        return Groups(keys)


def _side_by_side(columns: Sequence[MetricColumns], metrics: tuple[str, ...]) -> Array:
    if not columns:
        return np.empty((len(metrics), 0))
    return np.concatenate([of_a_trial.select(metrics) for of_a_trial in columns], axis=1)


class Groups:
    """Samples make up observations, those make up a cell for each unit of each stratum, and cells make up strata."""

    def __init__(self, keys: Iterable[tuple[str, str, int]]) -> None:
        """`keys` has each sample's stratum, unit and input."""
        self._observation_of_sample, self._observations = codes_of(keys)
        self._cell_of_observation, self._cells = codes_of(key[:2] for key in self._observations)
        self._stratum_of_cell, self.strata = codes_of(stratum for stratum, _ in self._cells)
        self._unit_of_cell, _ = codes_of(unit for _, unit in self._cells)
        self._cell_of_sample = self._cell_of_observation[self._observation_of_sample]
        self.stratum_of_sample = self._stratum_of_cell[self._cell_of_sample]

    @property
    def has_repeats(self) -> bool:
        """Whether some stratum has several units."""
        return len(self._cells) > len(self.strata)

    def means(self, table: Array, *, over_units: bool) -> Means:
        """Return each row's mean of the strata's means. Its interval is over units, or else over observations."""
        observations = means_by(self._observation_of_sample, table)
        if not over_units:
            return stratified_means(observations, self._stratum_of_cell[self._cell_of_observation])
        cells = means_by(self._cell_of_observation, observations)
        return stratified_means(cells, self._stratum_of_cell, self._unit_of_cell)

    def means_in_strata(self, table: Array, *, over_units: bool) -> Means:
        """Do as `means` within each stratum. The rows of the first stratum come first."""
        values = means_by(self._observation_of_sample, table)
        strata = self._stratum_of_cell[self._cell_of_observation]
        if over_units:
            values = means_by(self._cell_of_observation, values)
            strata = self._stratum_of_cell
        apart = [np.where(strata == stratum, values, np.nan) for stratum in range(len(self.strata))]
        return stratified_means(np.concatenate(apart), np.zeros_like(strata))

    def chance_levels(self, chances: Array) -> Array:
        """Return each row's chance level in each stratum, where units weigh alike."""
        return means_by(self._stratum_of_cell, means_by(self._cell_of_sample, chances))

    def unit_means(self, row: Array) -> UnitMeans:
        """Return one metric's mean in each unit of each stratum, where it has a value.

        If no stratum has several units, each observation stands for one, as it does in the intervals.
        """
        values = means_by(self._observation_of_sample, row[None])
        if self.has_repeats:
            values = means_by(self._cell_of_observation, values)
            keys = self._cells
        else:
            keys = [(stratum, f"{stratum}/{index}") for stratum, _, index in self._observations]
        means: dict[str, dict[str, float]] = {}
        for (stratum, unit), mean in zip(keys, values[0].tolist(), strict=True):
            if not np.isnan(mean):
                means.setdefault(stratum, {})[unit] = mean
        return means
