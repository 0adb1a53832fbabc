"""What Zhou et al. found on attention and rationales (their sections 6 and 7), each with our test of it.

The paper states most of these in words, so the thresholds are ours.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from attribution_benchmark.protocol import Finding

if TYPE_CHECKING:
    from pandas import DataFrame, Series

Outcome = tuple[bool, str]


def _certified(method: str, *datasets: str) -> dict[str, tuple[Any, ...]]:
    return {"method": (method,), "manipulation": datasets, "certified": (True,)}


def _span(shares: Series) -> str:
    return f"{100 * shares.min():.1f} to {100 * shares.max():.1f}"


def _little_is_on_articles(rows: DataFrame) -> Outcome:
    mean = rows["attr"].mean()
    return mean < 0.5, f"Attr% {100 * mean:.1f} ({_span(rows['attr'])}), at accuracies of {_span(rows['accuracy'])}"


def _near_chance(rows: DataFrame) -> Outcome:
    mean, chance = rows["attr"].mean(), rows["region"].mean()
    return mean < 1.5 * chance, f"{100 * mean:.1f}, chance {100 * chance:.1f}"


def _seeds_differ(rows: DataFrame) -> Outcome:
    scores = rows.groupby("manipulation")["attr"]
    figures = "; ".join(f"{dataset} {_span(seeds)}" for dataset, seeds in scores)
    return (scores.max() - scores.min()).min() >= 0.2, figures


def _some_attend_to_n(rows: DataFrame) -> Outcome:
    above = (rows["attr_noncorrelating"] > rows["attr_noncorrelating_chance"]).sum()
    return above > 0, f"{above} of {len(rows)} models"


def _more_so_on_nc(rows: DataFrame) -> Outcome:
    means = rows.groupby("manipulation")["attr_noncorrelating"].mean()
    return means["NC"] > means["CN"], f"NC {100 * means['NC']:.1f}, CN {100 * means['CN']:.1f}"


def _shortfall(rows: DataFrame, metric: str) -> Series:
    """Return how far each model is below the best score that selections of its sizes could have."""
    return rows[f"best_{metric}"] - rows[metric]


def _holds_an_article(rows: DataFrame) -> Outcome:
    return rows["any_hit"].min() >= 0.95, f"{_span(rows['any_hit'])}%"


def _near_perfect(rows: DataFrame) -> Outcome:
    precision, recall = _shortfall(rows, "precision").max(), _shortfall(rows, "recall").max()
    figures = f"At most {100 * precision:.1f} points below in precision, and {100 * recall:.1f} in recall"
    return max(precision, recall) < 0.05, f"{figures}, over {len(rows)} models"


def _cr_fails_at_its_lowest_rate(rows: DataFrame) -> Outcome:
    lowest = rows.loc[rows["target"].idxmin()]
    figures = f"Precision {100 * lowest['precision']:.1f}, with {lowest['selected']:.1%} of the words selected"
    return lowest["precision"] < lowest["best_precision"] / 2, f"{figures} for a target of {lowest['target']:.0%}"


def _only_articles(rows: DataFrame) -> Outcome:
    shares = rows["attr"] + rows["attr_noncorrelating"]
    return shares.mean() >= 0.9, f"{shares.mean():.1%} ({_span(shares)})"


def _n_displaces_c(rows: DataFrame) -> Outcome:
    misled = (_shortfall(rows, "precision") >= 0.05) & (rows["attr_noncorrelating"] >= 0.05)
    return misled.any(), f"{misled.sum()} of {len(rows)} models"


def _rl_is_worse(rows: DataFrame) -> Outcome:
    means = _shortfall(rows, "precision").groupby(rows["gates"]).mean()
    return means["RL"] > means["CR"], f"RL {100 * means['RL']:.1f} points below, CR {100 * means['CR']:.1f}"


_ON_ARTICLE = _certified("attention", "article")
_ON_HALVES = _certified("attention", "CN", "NC")
ATTENTION_ON_ARTICLE = (
    Finding(
        "6.1",
        "Models with over 97% accuracy put little attention on the articles",
        "The mean Attr% is below 50",
        _ON_ARTICLE,
        _little_is_on_articles,
    ),
    Finding(
        "6.1",
        "That attention is near chance: an Attr% of 8.6, where chance is 7.9",
        "It is below 1.5 times chance",
        _ON_ARTICLE,
        _near_chance,
    ),
)
ATTENTION = (
    *ATTENTION_ON_ARTICLE,
    Finding(
        "6.2",
        "On CN and NC, attention varies widely between seeds",
        "Attr% spans 20 points or more on each",
        _ON_HALVES,
        _seeds_differ,
    ),
    Finding(
        "6.2",
        "Non-correlating articles sometimes get more than their share",
        "They do in some model",
        _ON_HALVES,
        _some_attend_to_n,
    ),
    Finding("6.2", "That is worse on NC than on CN", "Their mean Attr% is higher on NC", _ON_HALVES, _more_so_on_nc),
)
CR_AT_ITS_LOWEST_RATE = Finding(
    "7.1",
    "At its lowest rate, CR fails: it selects a review's first words",
    "Its precision is below half of the best achievable",
    {"method": ("rationale",), "manipulation": ("article",), "gates": ("CR",)},
    _cr_fails_at_its_lowest_rate,
)
RATIONALES_ON_ARTICLE = (
    Finding(
        "7.1",
        "On Article, a rationale holds at least one article",
        "95% or more of each model's rationales do",
        _certified("rationale", "article"),
        _holds_an_article,
    ),
    Finding(
        "7.1",
        "Precision and recall there are nearly the best achievable",
        "Every model is within 5 points of that",
        _certified("rationale", "article"),
        _near_perfect,
    ),
)


def rationales_on_halves(*datasets: str) -> tuple[Finding, ...]:
    """Return the findings on CN and NC, for a task that has one or both."""
    needs = _certified("rationale", *datasets)
    return (
        Finding(
            "7.2",
            "On CN and NC, rationales consist almost only of articles",
            "90% or more of the selected words are articles",
            needs,
            _only_articles,
        ),
        Finding(
            "7.2",
            "They may take non-correlating articles and miss correlating ones",
            "Some model has 5% of its selection on those, and is 5 points below the best achievable precision",
            needs,
            _n_displaces_c,
        ),
        Finding(
            "7.2",
            "That is worse for RL than for CR",
            "RL is further below the best achievable precision",
            needs | {"gates": ("RL", "CR")},
            _rl_is_worse,
        ),
    )
