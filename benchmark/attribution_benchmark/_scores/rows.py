"""One method's row in the standings: its score, its cost and its rank."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean

from .._contracts.metric import MetricInfo
from .._store.records import Estimate, Result, Summary
from .._store.row_name import RowName
from .comparison import Rank
from .conclusions import Verdict, WeakSpot
from .costs import MethodCost
from .divisions import Apart
from .evidence import Evidence, counted
from .intervals import Array, UnitMeans
from .published import PublishedMethod


@dataclass(frozen=True, kw_only=True)
class Standing:
    """One method's row."""

    row_name: RowName
    score: Estimate | None
    """None where a method has not earned an overall score."""
    control: bool = False
    parts: Mapping[str, Estimate] = field(default_factory=dict)
    """The score in each part of a task, or on each board of an overall score."""
    cost: MethodCost | None = None
    """Unknown for supplied maps."""
    units: Sequence[UnitMeans] = ()
    """For each task, the scores over which ranks are paired."""
    contends: bool = False
    """Whether it takes part in the ranks."""
    rank: Rank | None = None
    may_lead: bool = True
    """False if a metric that checks the headline does not show it to be above chance."""
    leader: bool = False

    @cached_property
    def label(self) -> str:
        return self.row_name.label

    def estimate(self, metric: MetricInfo) -> Estimate | None:
        """Return the row's mean on any metric that it has."""
        return None

    def sample_scores(self, metric: MetricInfo) -> Array | None:
        """Return the score of each sample that counts, if those are known."""
        return None

    @property
    def unit_scores(self) -> list[float]:
        """The method's score on each independent model, from low to high."""
        scores = defaultdict(list)
        for task_means in self.units:
            for stratum in task_means.values():
                for unit, score in stratum.items():
                    scores[unit].append(score)
        return sorted(map(fmean, scores.values()))


@dataclass(frozen=True, kw_only=True)
class ScoredStanding(Standing):
    """A row whose result is at hand, with what is concluded from it."""

    score: Estimate
    result: Result
    summary: Summary
    beats_controls: bool | None = None
    """Whether it is ahead of the best control, at 95%. None for a control, and on a task that is not ranked."""
    apart: Apart | None = None
    """Set if it has no rank in any division, though its task is ranked."""
    level_with_leader: bool | None = None
    """Whether the first method is not ahead of it, at 95%. None too if that method's result is not at hand."""
    verdicts: Sequence[Verdict] = ()
    """Only on a user's own data."""
    weak_spots: Sequence[WeakSpot] = ()

    def estimate(self, metric: MetricInfo) -> Estimate | None:
        return self.summary.metrics.get(metric.name)

    def sample_scores(self, metric: MetricInfo) -> Array | None:
        if metric.name not in self.summary.metrics:
            return None
        return Evidence(counted(self.result.trials)).scores(metric.name)[0]


@dataclass(frozen=True, kw_only=True)
class PublishedStanding(Standing):
    """A published method that joins a run's rows, with its scores on the run's own samples."""

    score: Estimate
    method: PublishedMethod

    def estimate(self, metric: MetricInfo) -> Estimate | None:
        return self.method.estimates.get(metric.name)

    def sample_scores(self, metric: MetricInfo) -> Array | None:
        return self.method.sample_scores(metric)
