"""What Zhou et al. found on saliency maps (their section 5), each with our test of it.

The paper states most of these in words, so the thresholds are ours.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from attribution_benchmark.protocol import Band, Finding

if TYPE_CHECKING:
    from pandas import DataFrame

PAPER_METHODS = ("gradient", "smoothgrad", "gradcam", "lime", "shap")
_ALL = {"method": PAPER_METHODS}
_CERTIFIED = {**_ALL, "certified": (True,)}
_SHAP_ON_WATERMARKS = {"method": ("shap",), "manipulation": ("watermark",)}
Outcome = tuple[bool, str]


def shapley_range(accuracy: float, keep: float) -> tuple[float, float] | None:
    """Return the range of the share of accuracy that Shapley's axioms give the manipulation (Zhou et al., B.6)."""
    if accuracy > 0.5:
        lowest = (2 * accuracy - min(keep, accuracy) - 0.5) / (2 * accuracy - 1)
        return lowest, 1
    return None


SHAPLEY_RANGE = Band("Shapley range", shapley_range)


@dataclass(frozen=True)
class Trend:
    """How Attr% follows a factor, averaged over the lines of one panel of a study's figure."""

    correlation: float
    change: float
    """From the factor's lowest level to its highest."""

    @classmethod
    def of(cls, rows: DataFrame, factor: str, series: str, metric: str = "attr") -> Trend:
        correlations, changes = [], []
        for _, line in rows.groupby(series):
            points = line.groupby(factor, as_index=False)[metric].mean()
            # A flat line, or a single point, has no correlation.
            correlations.append(points.corr(method="spearman").fillna(0).loc[factor, metric])
            changes.append(points[metric].iloc[-1] - points[metric].iloc[0])
        return cls(sum(correlations) / len(correlations), sum(changes) / len(changes))

    @property
    def rises(self) -> bool:
        return self.correlation >= 0.8 and self.change >= 0.05

    @property
    def falls(self) -> bool:
        return self.correlation <= -0.8 and self.change <= -0.05

    def __str__(self) -> str:
        return f"{100 * self.change:+.1f} points, correlation {self.correlation:.2f}"


def _most_are_accurate(rows: DataFrame) -> Outcome:
    accuracies = rows.loc[rows["method"] == rows["method"].iloc[0], "accuracy"]
    accurate = (accuracies > 0.95).sum()
    return accurate > len(accuracies) / 2, f"{accurate} of {len(accuracies)}"


def _none_is_near_100(rows: DataFrame) -> Outcome:
    means = rows.groupby("method")["attr"].mean()
    return means.max() < 0.9, f"From {100 * means.min():.0f} to {100 * means.max():.0f}"


def _shap_is_best(rows: DataFrame) -> Outcome:
    means = rows.groupby("method")["attr"].mean().sort_values(ascending=False)
    leaders = ", ".join(f"{method} {100 * mean:.0f}" for method, mean in means.head(2).items())
    return means.index[0] == "shap", f"{leaders}, chance {100 * rows['region'].mean():.0f}"


def _manipulations_differ(rows: DataFrame) -> Outcome:
    leads = (rows["attr"] - rows["region"]).groupby([rows["method"], rows["manipulation"]]).mean()
    spans = leads.groupby("method").max() - leads.groupby("method").min()
    wide = (spans >= 0.1).sum()
    figures = f"{wide} of {len(spans)} methods; spans of {100 * spans.min():.0f} to {100 * spans.max():.0f} points"
    return wide > len(spans) / 2, figures


def _presence_is_easier(rows: DataFrame) -> Outcome:
    leads = (rows["attr_present"] - rows["attr_absent"]).groupby(rows["method"]).mean()
    easier = (leads > 0).sum()
    figures = f"{easier} of {len(leads)} methods; {100 * leads.min():+.0f} to {100 * leads.max():+.0f} points"
    return easier > len(leads) / 2, figures


def _rise_findings(section: str, quantity: str, factor: str, series: str) -> tuple[Finding, ...]:
    """Return the two halves of "only SHAP on watermarks rises consistently"."""

    def shap_rises(rows: DataFrame) -> Outcome:
        trend = Trend.of(rows, factor, series)
        return trend.rises, str(trend)

    def others_do_not(rows: DataFrame) -> Outcome:
        panels = rows.groupby(["method", "manipulation"])
        rising = [Trend.of(panel, factor, series).rises for key, panel in panels if key != ("shap", "watermark")]
        return sum(rising) < len(rising) / 4, f"{sum(rising)} of {len(rising)} rise"

    return (
        Finding(
            section,
            f"SHAP's Attr% on watermarks rises with {quantity}",
            "A rise of 5 points or more, with a Spearman's correlation of 0.8 or more",
            _SHAP_ON_WATERMARKS,
            shap_rises,
        ),
        Finding(
            section,
            "Other pairs of method and manipulation generally show no such rise",
            "Fewer than a quarter of them meet that criterion",
            _ALL,
            others_do_not,
        ),
    )


def _many_are_outside(rows: DataFrame) -> Outcome:
    is_outside = []
    for row in rows.itertuples():
        ends = shapley_range(row.accuracy, row.keep)
        if ends:
            is_outside.append(row.attr < ends[0])
    return sum(is_outside) > len(is_outside) / 4, f"{sum(is_outside)} of {len(is_outside)}"


def _shap_follows(rows: DataFrame) -> Outcome:
    trend = Trend.of(rows, "keep", "classes")
    return trend.falls, str(trend)


def _gradient_follows_where_present(rows: DataFrame) -> Outcome:
    present = Trend.of(rows, "keep", "classes", "attr_present")
    absent = Trend.of(rows, "keep", "classes", "attr_absent")
    return present.falls and not absent.falls, f"Present: {present}. Absent: {absent}"


def _species_matter_little(rows: DataFrame) -> Outcome:
    is_distinct = rows["classes"].str.startswith("distinct")
    distinct = rows[is_distinct].groupby(["method", "keep"])["attr"].mean()
    similar = rows[~is_distinct].groupby(["method", "keep"])["attr"].mean()
    largest = (distinct - similar).groupby("method").mean().abs().max()
    return largest < 0.05, f"At most {100 * largest:.1f} points"


REGION = (
    Finding("5.1", "70% of the models exceed 95% accuracy", "More than half do", {}, _most_are_accurate),
    Finding("5.1", "No method's Attr% is near 100", "Every method's mean is below 90", _CERTIFIED, _none_is_near_100),
    Finding(
        "5.1", "SHAP is best: its Attr% is 69, where chance is 40", "It has the highest mean", _CERTIFIED, _shap_is_best
    ),
    Finding(
        "5.1",
        "Results vary widely between manipulations",
        "For most methods, Attr% minus chance spans 10 points or more",
        _CERTIFIED,
        _manipulations_differ,
    ),
    Finding(
        "5.1",
        "A watermark's presence is easier to find than its absence",
        "Most methods have a higher Attr% where it is present",
        {**_CERTIFIED, "manipulation": ("watermark",)},
        _presence_is_easier,
    ),
)
ACCURACY = _rise_findings("5.2", "accuracy", "accuracy", "model")
VISIBILITY = _rise_findings("5.3", "visibility", "level", "classes")
CORRELATION = (
    Finding(
        "5.4",
        "Many maps fall outside the Shapley range",
        "More than a quarter of the means, one for each method and model, do",
        _ALL,
        _many_are_outside,
    ),
    Finding(
        "5.4",
        "SHAP's Attr% on watermarks falls with the Shapley range, as r rises",
        "A fall of 5 points or more, with a Spearman's correlation of -0.8 or less",
        _SHAP_ON_WATERMARKS,
        _shap_follows,
    ),
    Finding(
        "5.4",
        "The gradient's Attr% falls with the range only where the watermark is present",
        "Such a fall where it is present, and none where it is absent",
        {"method": ("gradient",), "manipulation": ("watermark",)},
        _gradient_follows_where_present,
    ),
    Finding(
        "5.4",
        "Similar and distinct pairs of species differ little",
        "No method's mean Attr% differs by 5 points",
        _ALL,
        _species_matter_little,
    ),
)
