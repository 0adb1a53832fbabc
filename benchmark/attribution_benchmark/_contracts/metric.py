"""The contract of a metric: one number for one map."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal

from numpy.typing import NDArray
from pydantic import Field

from .._base.errors import BenchmarkError
from .._base.spec import Spec

ATTR, PRECISION = "attr", "precision"
"""The two metrics that every result has, and that reports break down."""
SIGNED = "signed"
"""The name of a metric's reading that uses a map's signs."""
Chance = float | Literal["random", "flat"]


class MetricInfo(Spec):
    """What tables need to know of a metric."""

    name: str
    title: str | None = None
    legend: str | None = None
    range: tuple[float, float] | None = None
    readings: tuple[str, ...] = ()
    for_selections: bool = False
    checks: str | None = Field(default=None, exclude_if=lambda name: name is None)

    def key(self, reading: str) -> str:
        return f"{self.name}_{reading}"

    @property
    def is_share(self) -> bool:
        return is_share(self.range)


def is_share(limits: tuple[float, float] | None) -> bool:
    return limits is not None and limits[0] >= -1 and limits[1] <= 1


@dataclass(frozen=True, kw_only=True, eq=False)
class Details:
    """More about one map and its input. It is given to a metric that has a parameter named `details`."""

    signed: NDArray[Any]
    """The attributions summed over channels with their signs, shaped like `heat`."""
    noncorrelating: NDArray[Any] | None = None
    """A mask of the features that are known to say nothing of the label, if there are any."""
    twin: bool = False
    """Whether the model has a twin, which sees the same input and must use other features."""
    selected: int | None = None
    """If the map is a rationale, the number of features that it selects."""
    off_features: float | None = None
    """The map's share on positions that belong to no feature, such as special tokens, if the model has any."""
    truth: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """Whatever else the task knows about this input: its entry in `Examples.truth`."""
    deletion: float | None = None
    """The area under the map's deletion curve, if the run has the metric `deletion`, `insertion` or `srg`."""
    insertion: float | None = None


@dataclass(frozen=True, kw_only=True)
class Metric:
    """A score for one map, with all that tables need to show it. `@benchmark.metric()` makes one."""

    name: str
    """Its key in results."""
    compute: Callable[..., float | None]
    """Takes `heat` and `region`, and `details` if it names that. It returns None where the metric does not apply."""
    title: str | None = None
    """Its column's heading. Without one it is stored, and not shown."""
    legend: str | None = None
    """A sentence that explains the column."""
    range: tuple[float, float] | None = None
    """The least and the greatest value. A metric that stays within -1 and 1 is shown as a percentage."""
    chance: Chance = "random"
    """Its value for a map that knows nothing: a number, "random" for its mean over noise, or "flat" for its
    value on a constant map. "flat" is exact and quick, but right only if it takes ties by their expectation."""
    readings: tuple[str, ...] = ()
    """Ways to read a map, which `compute` takes as the keyword `reading`. Each is stored as `NAME_READING`, and
    the one with the highest mean over a whole task is the method's score there. If that is "signed", the report
    draws maps with their signs."""
    for_selections: bool = False
    """Whether it applies only to maps that select some features outright. Those get a table of their own."""
    below_chance: str | None = None
    """For a task's metric of signs: what it shows of a method that scores far below chance, as in "it ...". Such a
    method gets no rank. Its whole interval must lie a third of the way from chance to the least value, or two thirds
    if its maps have no negative values."""
    checks: str | None = None
    """The name of a headline that a map can partly earn without explaining the model, while it cannot earn this one.
    It then takes the headline's reading, and a method leads only if its whole interval here is above chance."""
    fault: Callable[..., str | None] | None = None
    """For a task's headline: a sentence on what one map got wrong, for the report. It takes `heat`, `details` and the
    input's `tags`, and then `reading` if the metric has any."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[^\W\d][\w@%-]*", self.name):
            raise BenchmarkError(f"{self.name!r} cannot name a metric. Use letters, digits, - and _.")
        if self.range is not None and not self.range[0] < self.range[1]:
            raise BenchmarkError(f"Metric {self.name}: its range must be (least, greatest), not {self.range}.")
        if isinstance(self.chance, str) and self.chance not in ("random", "flat"):
            raise BenchmarkError(f'Metric {self.name}: chance is a number, "random" or "flat", not {self.chance!r}.')

    def __call__(self, heat: NDArray[Any], region: NDArray[Any], details: Details | None = None) -> float | None:
        if self._takes_details:
            return self.compute(heat, region, details=details or Details(signed=heat))
        return self.compute(heat, region)

    @cached_property
    def _takes_details(self) -> bool:
        return "details" in inspect.signature(self.compute).parameters


@dataclass(frozen=True, kw_only=True)
class AcrossModels:
    """A task's headline that is measured over all its models, certified or not, and on no single input."""

    name: str
    title: str
    legend: str
    range: tuple[float, float]
    metric: str
    """The metric of which each model gives its mean."""
    measurement: str
    """What each model's certificate gives."""
    compute: Callable[[Sequence[float], Sequence[float]], tuple[float, float | None, float | None]]
    """From those means and measurements to the score, with the two ends of its 95% interval. Chance must be 0."""


def metric(
    name: str | None = None,
    *,
    title: str | None = None,
    legend: str | None = None,
    range: tuple[float, float] | None = None,
    chance: Chance = "random",
) -> Callable[[Callable[..., float | None]], Metric]:
    """Describe a function of `(heat, region)` as a metric. A plain function works without this.

    `heat` is the absolute attribution of each feature of one input, and `region` is a boolean mask of the
    same shape. The name and the title default to the function's name, and the legend to its docstring's
    first line. `Metric` explains `range` and `chance`.
    """
    if name is not None and not isinstance(name, str):
        raise TypeError("write @benchmark.metric() with parentheses")

    def describe(function: Callable[..., float | None]) -> Metric:
        plain = getattr(function, "func", function)  # a functools.partial has no name
        key = name or getattr(plain, "__name__", type(plain).__name__).strip("<>")
        summary = (plain.__doc__ or "").strip().partition("\n")[0]
        heading = title or key
        default_legend = f"{heading}: {summary}" if summary else None
        explained = legend or default_legend
        return Metric(name=key, compute=function, title=heading, legend=explained, range=range, chance=chance)

    return describe


def by_reading(described: Metric) -> list[Metric]:
    """Return one metric for each reading, or else the metric itself."""
    keys = {reading: info_of(described).key(reading) for reading in described.readings}
    parts = []
    for reading, key in keys.items():
        compute = partial(described.compute, reading=reading)
        parts.append(replace(described, name=key, compute=compute, readings=()))
    return parts or [described]


def info_of(described: Metric | AcrossModels) -> MetricInfo:
    info = MetricInfo(name=described.name, title=described.title, legend=described.legend, range=described.range)
    if isinstance(described, AcrossModels):
        return info
    fields = {"readings": described.readings, "for_selections": described.for_selections, "checks": described.checks}
    return info.model_copy(update=fields)
