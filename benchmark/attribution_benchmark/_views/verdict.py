"""In plain words: whether each method found each edit, missed it, or left too little evidence to say."""

from collections.abc import Iterator, Sequence
from math import ceil
from statistics import fmean

from .._contracts.method import control_declaration
from .._scores.comparison import Difference, difference
from .._scores.summary import scored_in_order
from .._store.records import Result
from .score_tables import percent

NEGLIGIBLE = 0.1
"""A lead over a control that is too small to count as finding the edit."""
BASIS = (
    "Found: above chance and the controls that see only the input, at 95% over these samples. "
    f"Missed: at most {NEGLIGIBLE * 100:.0f} points above one of them."
)
_MOST_SAMPLES = 512
Rival = tuple[str, Result]
"""A control, with its name in a sentence."""


def verdicts(results: Sequence[Result]) -> list[str]:
    """One task's lines."""
    lines = []
    for result, summary in scored_in_order(results):
        if not result.method.control and not result.task.across_models:
            outcomes = {name: _outcome(result, name, _rivals(results)) for name in summary.by_manipulation}
            found = [name for name, outcome in outcomes.items() if outcome is None]
            lines += [f"{result.method.label} found {_named(result, found)}."] if found else []
            lines += [f"{result.method.label} {outcome}." for outcome in outcomes.values() if outcome]
    for result in results:
        if result.status != "ok" and not result.method.control:
            lines.append(f"{result.method.label} was not scored: {result.reason}.")
    return [*lines, *_reliance(max(results, key=lambda result: len(result.trials)))]


def _named(result: Result, names: Sequence[str]) -> str:
    return f"the truth under {', '.join(names)}" if result.task.failures else ", ".join(names)


def _outcome(result: Result, name: str, rivals: Sequence[Rival]) -> str | None:
    """None if the method found it."""
    headline, edit = result.task.headline, _named(result, [name])
    leads = [
        (
            called,
            control.summary.by_manipulation[name][headline].mean,
            difference(result, control, headline, manipulation=name),
        )
        for called, control in rivals
        if control.summary and headline in control.summary.by_manipulation.get(name, ())
    ]
    if not (unbeaten := [(called, score, lead) for called, score, lead in leads if not lead.is_positive]):
        return None
    for called, score, lead in unbeaten:
        # A control that leaves no room above it shows nothing about a method that equals it.
        most = NEGLIGIBLE if score < 1 - 2 * NEGLIGIBLE else -NEGLIGIBLE
        if lead.half_width is not None and lead.mean + lead.half_width < most:
            return f"missed {edit}: it did no better than {called}"
    called, score, lead = unbeaten[0]
    if score >= 1 - 2 * NEGLIGIBLE:
        return f"has too little evidence on {edit}, which {called} finds too. Make the edit fainter in a task file"
    samples = _samples_needed(result, name, lead)
    return f"has too little evidence on {edit}, against {called}. Run it with --samples {samples}"


def _samples_needed(result: Result, name: str, lead: Difference) -> int:
    """Enough to narrow the interval until it leaves 0 or the negligible lead out, if its middle stays put."""
    now = max(len(trial.scores.samples) for trial in result.trials if trial.manipulation == name and trial.scores)
    wanted = max(lead.mean, NEGLIGIBLE - lead.mean)
    factor = 16 if lead.half_width is None else max(2 * (lead.half_width / wanted) ** 2, 2)
    return max(min(ceil(now * factor), _MOST_SAMPLES), 2 * now)


def _reliance(result: Result) -> Iterator[str]:
    names = dict.fromkeys(trial.manipulation for trial in result.trials if trial.certificate.flip_rate is not None)
    rates = {
        name: [t.certificate.flip_rate or 0 for t in result.trials if t.manipulation == name and t.counted]
        for name in names
    }
    if tested := [f"{percent(fmean(each), 0)}% for {name}" for name, each in rates.items() if each]:
        yield f"The models' reliance, as the share of predictions that change with the edit: {', '.join(tested)}."
    if untested := [name for name, each in rates.items() if not each]:
        yield f"No model was certified for {', '.join(sorted(untested))}, so nothing is known there."


def _rivals(results: Sequence[Result]) -> list[Rival]:
    """The controls that a method must beat. The plainest come first."""
    controls = [
        (control_declaration(each.method.label), each) for each, _ in scored_in_order(results) if each.method.control
    ]
    rivals = [(declared, each) for declared, each in controls if declared.role not in ("truth", "impostor")]
    rivals.sort(key=lambda pair: (pair[0].role != "chance", pair[0].called is None))
    return [(declared.called or f"the {each.method.label} control", each) for declared, each in rivals]
