"""The verdict that ends a run on a user's own model or data. It is written for a reader who has seen nothing else."""

from collections import defaultdict
from collections.abc import Iterator

from .._contracts.method import control_declaration
from .._contracts.truth import Certificate
from .._scores.choice import Choice, Lead, choices, deciding_lead, is_mostly_empty
from .._scores.conclusions import NEGLIGIBLE, Outcome, Verdict, reliance
from .._scores.divisions import CAPS, divisions_of
from .._scores.rows import ScoredStanding
from .._scores.standings import TaskStandings
from .._store.records import Result
from .table import percent, shown
from .wording import division_name, listed

_TERMS = (
    'Terms: "Identified" means ahead of every control, at 95% over these samples. "Missed" means at most '
    f"{NEGLIGIBLE * 100:.0f} points above a control that never sees the model."
)
_EMPTY_MAPS = "Look for a flat output in the model, or for a step of the method that leaves nothing"
_ADVICE_ON_A_DATASET = (
    "Train for longer, or make the manipulation stronger. The model must take inputs exactly as the dataset yields "
    "them, so put any normalisation inside it."
)


def verdict_heading(standings: TaskStandings) -> str:
    reference = standings.reference
    return f"Verdict on {reference.task.model if reference.has_a_measured_truth else reference.task.name}"


def verdict_lines(standings: TaskStandings) -> list[str]:
    """Return the verdict's paragraphs. There are none unless the task is on a user's own data."""
    if not standings.task.own_data:
        return []
    if standings.reference.has_a_measured_truth:
        return _on_a_given_model(standings)
    return _on_planted_manipulations(standings)


def _on_a_given_model(standings: TaskStandings) -> list[str]:
    """Return the method to use at each budget, then the other methods, and then how they were tested."""
    reference = standings.reference
    if not standings.scored and reference.trials and not reference.trials[0].counted:
        reason = reference.trials[0].certificate.reason
        return [
            f"There is no verdict, since {reason}. Give more inputs, or a larger --samples.",
            *standings.task.remarks,
        ]

    lines = []
    described: set[str] = set()
    for choice in choices(standings):
        lines.append(_choice_line(choice, standings, is_repeat=choice.best.label in described))
        described.add(choice.best.label)
    lines += [_method_line(row, standings) for row in standings.methods if row.label not in described]
    if standings.scored:
        lines += [_basis(standings), *standings.task.remarks, *_untested_budgets(standings)]
    return [*lines, *_unscored_lines(standings)]


def _choice_line(choice: Choice, standings: TaskStandings, *, is_repeat: bool) -> str:
    budget = f"Within {choice.cap} forward passes" if choice.cap else "With no limit on cost"
    best = choice.best
    if choice.lead.is_clear:
        line = f"{budget}: use {best.label}{' again' if is_repeat else ''}."
    else:
        line = f"{budget}: no method is recommended. The highest score is that of {best.label}."
    if not is_repeat:
        line += f" It {_standing(best, choice.lead, standings)}"
    if choice.level:
        line += f" It is statistically tied with {listed(row.label for row in choice.level)}."
    return line


def _method_line(row: ScoredStanding, standings: TaskStandings) -> str:
    summary = row.summary
    if is_mostly_empty(row):
        return (
            f"{row.label} gets no verdict: {summary.degenerate} of its {summary.samples} maps are all zero. "
            f"{_EMPTY_MAPS}."
        )
    lead = deciding_lead(row, standings)
    return f"{row.label} {_standing(row, lead, standings)}" if lead else f"{row.label} has no control to compare with."


def _standing(row: ScoredStanding, lead: Lead, standings: TaskStandings) -> str:
    """Say what a method scores and whether it beats the controls, in words that follow its name."""
    is_best = lead.control.label == (standings.best_control or lead.control).label
    control = f"the best control, {lead.control.label}," if is_best else f"the {lead.control.label} control"
    words = f"scores {_score(row, standings)}, and its lead over {control} is {_lead(lead, standings)}"
    if lead.is_clear:
        return f"{words}."
    if lead.difference.is_negative:
        return f"{words}, so it is behind a trivial map."
    words += ", so it is not shown to beat a trivial map."
    for verdict in row.verdicts:
        if verdict.outcome is Outcome.TOO_LITTLE_EVIDENCE and verdict.samples_needed:
            words += f" --samples {verdict.samples_needed} may settle this."
    return words


def _basis(standings: TaskStandings) -> str:
    samples = standings.scored[0].summary.samples
    tried = standings.reference.trials[0].certificate.held_out
    return (
        f"Brackets hold 95% intervals over {samples} inputs, of {tried} that were tried. A lead is a paired "
        "difference. A budget counts the forward passes of the model that explaining one input takes."
    )


def _untested_budgets(standings: TaskStandings) -> Iterator[str]:
    smallest_budgets = {divisions_of(row.cost)[0] for row in standings.methods if divisions_of(row.cost)}
    missing = [cap for cap in CAPS if cap not in smallest_budgets]
    if missing:
        budgets = " or ".join(map(str, missing))
        yield f"No method was run with a budget of {budgets} forward passes. Try --method all --budget {missing[-1]}."


def _on_planted_manipulations(standings: TaskStandings) -> list[str]:
    task = standings.task
    reference = standings.reference
    if task.pretrained and not standings.scored and reference.trials and not reference.trials[0].counted:
        reason = reference.trials[0].certificate.reason
        return [f"The model is not certified, so no method is scored: {reason}.", _ADVICE_ON_A_DATASET, *task.remarks]

    def named(*parts: str) -> str:
        if task.failures:
            return f"the ground truth under the rule{'s' if len(parts) > 1 else ''} {listed(parts)}"
        return f"the manipulation{'s' if len(parts) > 1 else ''} {listed(map(repr, parts))}"

    lines = []
    if len(standings.methods) > 1:
        chosen = choices(standings)
        lines += [_best_line(choice, standings, alone=len(chosen) == 1) for choice in chosen]
    for row in standings.methods:
        found_parts = [verdict.part for verdict in row.verdicts if verdict.outcome is Outcome.FOUND]
        if found_parts:
            lines.append(f"{row.label} identified {named(*found_parts)}.")
        for verdict in row.verdicts:
            if verdict.outcome is not Outcome.FOUND:
                lines.append(f"{row.label} {_not_found(verdict, named(verdict.part))}.")
    lines += _unscored_lines(standings)
    if reference.is_on_a_dataset:
        lines = [*_certificate_lines(reference.trials[0].certificate), *lines]
    else:
        lines += _reliance_lines(reference)
    return [*lines, _TERMS] if standings.methods else lines


def _best_line(choice: Choice, standings: TaskStandings, *, alone: bool) -> str:
    if choice.cap:
        cost = f" of {division_name(choice.cap)}"
    elif alone:
        cost = ""
    else:
        cost = " at any cost"
    control = _control_name(choice.lead.control.row_name.name)
    line = f"Best{cost}: {choice.best.label}, with {_score(choice.best, standings)}. "
    line += f"Its lead over {control} is {_lead(choice.lead, standings)}"
    if choice.lead.is_clear:
        line += "."
    elif choice.lead.difference.is_negative:
        line += ", so it is behind that control."
    else:
        line += ", which is not significant."
    if choice.level:
        line += f" It is statistically tied with {listed(row.label for row in choice.level)}."
    return line


def _not_found(verdict: Verdict, manipulation: str) -> str:
    if verdict.empty:
        empty, maps = verdict.empty
        return f"gets no verdict on {manipulation}: {empty} of its {maps} maps are all zero. {_EMPTY_MAPS}"
    control = _control_name(str(verdict.control))
    if verdict.outcome is Outcome.MATCHED:
        return f"is above chance on {manipulation}, but not significantly ahead of {control}, which is a trivial map"
    if verdict.outcome is Outcome.MISSED:
        return f"missed {manipulation}: it did no better than {control}"
    if verdict.samples_needed is None:
        return f"has too little evidence on {manipulation}, which {control} finds too. Make the manipulation fainter"
    return f"has too little evidence on {manipulation}, against {control}. Try --samples {verdict.samples_needed}"


def _certificate_lines(certificate: Certificate) -> Iterator[str]:
    accuracy = f"its accuracy is {certificate.accuracy:.1%} on {certificate.held_out:,} test inputs"
    if certificate.p_value is None:
        yield f"The model is certified, as {accuracy}. But p* is 100%, so this does not show that it uses the region."
    else:
        yield f"The model is certified: {accuracy}, significantly above p* = {certificate.natural_accuracy:.1%}."
    yield f"{certificate.flip_rate:.0%} of its predictions follow when an input gets another class's manipulation."


def _reliance_lines(result: Result) -> Iterator[str]:
    rates = reliance(result)
    tested = [f"{percent(rate, 0)}% for {part}" for part, rate in rates.items() if rate is not None]
    if tested:
        yield f"Reliance, as the share of predictions that change with the manipulation: {', '.join(tested)}."
    untested = [part for part, rate in rates.items() if rate is None]
    if untested:
        yield f"No model was certified for {', '.join(sorted(untested))}, so nothing is known there."


def _unscored_lines(standings: TaskStandings) -> Iterator[str]:
    unscored = defaultdict(list)
    for result in standings.results:
        if result.status != "ok" and not result.method.control:
            unscored[result.reason].append(result.method.label)
    for reason, labels in unscored.items():
        subject = f"Each of {listed(labels)}" if len(labels) > 1 else listed(labels)
        yield f"{subject} was not scored: {reason}."


def _control_name(name: str) -> str:
    return control_declaration(name).called or f"the {name} control"


def _score(row: ScoredStanding, standings: TaskStandings) -> str:
    return _with_interval(row.score.mean, row.score.low, row.score.high, standings)


def _lead(lead: Lead, standings: TaskStandings) -> str:
    mean = lead.difference.mean
    half_width = lead.difference.half_width
    if half_width is None:
        return _with_interval(mean, None, None, standings)
    return _with_interval(mean, mean - half_width, mean + half_width, standings)


def _with_interval(mean: float, low: float | None, high: float | None, standings: TaskStandings) -> str:
    metric = standings.metric
    if low is None or high is None:
        return shown(mean, metric)
    return f"{shown(mean, metric)} ({shown(low, metric)} to {shown(high, metric)})"
