"""In plain words: where a method does worst."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from .._scores.comparison import difference
from .._scores.metric_lookup import metrics_of
from .._scores.standard_metrics import ON_NONCORRELATING
from .._store.records import Result
from .score_tables import percent, shown

_POOR, _GOOD = 1 / 3, 2 / 3


def weak_spots(result: Result) -> list[str]:
    """CheckResult beyond the verdict, for a method's author."""
    summary, headline = result.summary, result.task.headline
    if summary is None or result.task.across_models:
        return []
    remarks, metric = [], metrics_of(result)[headline]
    parts = {name: part[headline] for name, part in summary.by_manipulation.items() if headline in part}
    if len(parts) > 1:
        name, worst = min(parts.items(), key=lambda item: item[1].mean - item[1].chance)
        remarks.append(
            f"Weakest on {name}: {headline} {shown(worst.mean, metric)}, where chance is {shown(worst.chance, metric)}."
        )
    for name, failure in result.task.failures.items():
        if name in parts and (mean := parts[name].mean) < _GOOD:
            how = "often" if mean > _POOR else "mostly"
            said = "reverses the truth" if mean < -_POOR else failure
            remarks.append(f"On {name} it scores {shown(mean, metric)}: it {how} {said}.")
    if headline in summary.present and headline in summary.absent:
        present, absent = (shown(part[headline].mean, metric) for part in (summary.present, summary.absent))
        remarks.append(f"Its {headline} is {present} when the edit is present, and {absent} when it is absent.")
    if (wrong := summary.metrics.get(ON_NONCORRELATING)) and wrong.mean > wrong.chance:
        remarks.append(
            f"It gives {percent(wrong.mean)}% to features that say nothing of the label, above their "
            f"{percent(wrong.chance)}% share of the input."
        )
    if summary.degenerate:
        remarks.append(f"{summary.degenerate} of its {summary.samples} maps are all zero.")
    return remarks


def main_weak_spots(runs: Sequence[tuple[Result, Result | None]]) -> list[str]:
    """Over several tasks, the gravest first. Each of a method's results comes with its task's best control."""
    ranked = [(result, control) for result, control in runs if result.summary and result.task.ranked]
    results = [result for result, _ in ranked]
    return [*_failed_rules(results), *_unbeaten_controls(ranked), *_missed_parts(results), *_empty_maps(results)]


def _failed_rules(results: Sequence[Result]) -> Iterator[str]:
    low: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for result in results:
        assert result.summary
        for name, failure in result.task.failures.items():
            score = result.summary.by_manipulation.get(name, {}).get(result.task.headline)
            if score and score.mean < _GOOD:
                low[name, "reverses the truth" if score.mean < -_POOR else failure][result.task.name] = score.mean
    for (name, failure), scores in sorted(low.items(), key=lambda item: min(item[1].values())):
        where = _listed(f"{percent(score, 0)} on {task}" for task, score in scores.items())
        yield f"It often {failure}: under the rule '{name}' it scores {where}."


def _unbeaten_controls(runs: Sequence[tuple[Result, Result | None]]) -> Iterator[str]:
    tasks = defaultdict(list)
    for result, control in runs:
        if control and not difference(result, control, result.task.headline).is_positive:
            tasks[control.method.label].append(result.task.name)
    if where := "; ".join(f"{control} on {_listed(names)}" for control, names in tasks.items()):
        yield f"It is not clearly ahead of a control, which explains nothing: {where}."


def _missed_parts(results: Sequence[Result]) -> Iterator[str]:
    missed = []
    for result in results:
        assert result.summary
        metric = metrics_of(result)[result.task.headline]
        for name, part in result.summary.by_manipulation.items():
            score = part.get(metric.name)
            if not (score and metric.range) or name in result.task.failures:
                continue
            if score.mean - score.chance < _POOR * (metric.range[1] - score.chance):
                figures = f"{shown(score.mean, metric, 0)}; chance {shown(score.chance, metric, 0)}"
                missed.append(f"{name} in {result.task.name} ({figures})")
    if missed:
        yield f"It gets less than a third of the way from chance to a perfect score on {_listed(missed)}."


def _empty_maps(results: Sequence[Result]) -> Iterator[str]:
    empty = [(each.task.name, each.summary) for each in results if each.summary and each.summary.degenerate]
    if where := _listed(f"{summary.degenerate} of {summary.samples} on {task}" for task, summary in empty):
        yield f"Some of its maps are all zero, and score chance: {where}."


def _listed(items: Iterable[str]) -> str:
    *most, last = list(items) or [""]
    return f"{', '.join(most)} and {last}" if most else last
