"""The sentences that go with standings: verdicts, weak spots, notes and legends. Each is worded here alone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

from .._contracts.illustration import Illustration
from .._contracts.method import control_declaration
from .._contracts.metric import PRECISION, MetricInfo
from .._contracts.truth import Certificate
from .._scores.choice import Choice, choices
from .._scores.conclusions import NEGLIGIBLE, Outcome, Verdict, Weakness, WeakSpot, reliance
from .._scores.divisions import CAPS, Apart, Cause, divisions_of, without_budget
from .._scores.metric_lookup import metrics_of
from .._scores.standard_metrics import CONTRAST
from .._scores.standings import ScoredStanding, Standings, TaskStandings
from .._store.records import Case, Certificates, Estimate, Result, Summary
from .names import method_title
from .table import percent, shown

VERDICT_BASIS = (
    "Found: ahead of every control, at 95% over these samples. "
    f"Missed: at most {NEGLIGIBLE * 100:.0f} points above one that never sees the model."
)
PASSES = "Passes: the arithmetic spent on an input, over that of one forward pass. A gradient takes about 2."
_ADVICE = (
    "To get a trial certified, use a task file to make its edit stronger or larger, to train for longer, "
    "or to start from pretrained weights. If accuracy is high but does not beat natural features, add data."
)
_ADVICE_ON_A_DATASET = (
    "Train for longer, or make the manipulation stronger. The model must take inputs exactly as the dataset yields "
    "them, so put any normalisation inside it."
)


def verdict_lines(standings: TaskStandings) -> list[str]:
    """There are none unless the task is on a user's own data."""
    task = standings.task
    if not task.own_data:
        return []
    reference = standings.reference
    is_measured = reference.has_a_measured_truth
    if task.pretrained and not standings.scored and reference.trials and not reference.trials[0].counted:
        reason = reference.trials[0].certificate.reason
        if is_measured:
            return [f"There is no verdict, since {reason}. Give more inputs, or a larger --samples."]
        return [f"The model is not certified, so no method is scored: {reason}.", _ADVICE_ON_A_DATASET, *task.remarks]

    def named(*parts: str) -> str:
        if is_measured:
            return "what the model relies on"
        return f"the truth under {', '.join(parts)}" if task.failures else ", ".join(parts)

    chosen = choices(standings) if is_measured or len(standings.methods) > 1 else []
    lines = [_choice_line(each, standings, alone=len(chosen) == 1) for each in chosen]
    for row in standings.methods:
        if found := [each.part for each in row.verdicts if each.outcome is Outcome.FOUND]:
            lines.append(f"{row.label} found {named(*found)}.")
        others = [each for each in row.verdicts if each.outcome is not Outcome.FOUND]
        lines += [f"{row.label} {_not_found(each, named(each.part), is_measured)}." for each in others]
    unscored = defaultdict(list)
    for result in standings.results:
        if result.status != "ok" and not result.method.control:
            unscored[result.reason].append(result.method.label)
    for reason, labels in unscored.items():
        lines.append(f"{'Each of ' if len(labels) > 1 else ''}{_listed(labels)} was not scored: {reason}.")
    if reference.is_on_a_dataset:
        return [*_certificate_lines(reference.trials[0].certificate), *lines]
    return [*lines, *(_limits_of_a_verdict(standings) if is_measured else _reliance_lines(reference))]


def _certificate_lines(certificate: Certificate) -> Iterator[str]:
    accuracy = f"its accuracy is {certificate.accuracy:.1%} on {certificate.held_out:,} test inputs"
    if certificate.p_value is None:
        yield f"The model is certified, as {accuracy}. But p* is 100%, so this does not show that it uses the region."
    else:
        yield f"The model is certified: {accuracy}, significantly above p* = {certificate.natural_accuracy:.1%}."
    yield f"{certificate.flip_rate:.0%} of its predictions follow when an input gets another class's manipulation."


def _choice_line(choice: Choice, standings: TaskStandings, *, alone: bool) -> str:
    def with_interval(mean: float, low: float | None, high: float | None) -> str:
        ends = (
            ""
            if low is None or high is None
            else f" ({shown(low, standings.metric)} to {shown(high, standings.metric)})"
        )
        return f"{shown(mean, standings.metric)}{ends}"

    score, lead = choice.best.score, choice.lead
    ends = (None, None) if lead.half_width is None else (lead.mean - lead.half_width, lead.mean + lead.half_width)
    cost = f" of {division_name(choice.cap)}" if choice.cap else "" if alone else " at any cost"
    control = control_declaration(choice.control.label).called or f"the {choice.control.label} control"
    line = f"Best{cost}: {choice.best.label}, with {with_interval(score.mean, score.low, score.high)}. "
    line += f"Its lead over {control} is {with_interval(lead.mean, *ends)}"
    line += "." if lead.is_positive else ", which may be none."
    return f"{line} It is not clearly ahead of {_listed(row.label for row in choice.level)}." if choice.level else line


def _limits_of_a_verdict(standings: TaskStandings) -> Iterator[str]:
    if not standings.scored:
        return
    (trial, *_), run = (
        standings.reference.trials,
        {caps[0] for row in standings.methods if (caps := divisions_of(row.cost))},
    )
    yield from standings.task.remarks
    counted = f"{standings.scored[0].summary.samples} of {trial.certificate.held_out} inputs had a confirmed pair"
    yield f"{counted}. Not tested: whole natural inputs, and anything finer than a part, such as a pixel or a word."
    if missing := [cap for cap in CAPS if cap not in run and cap > 5]:
        yield f"Nor was a method of {' or '.join(map(str, missing))} passes. Try --method all --budget {missing[0]}."


def _not_found(verdict: Verdict, edit: str, is_measured: bool) -> str:
    if verdict.empty:
        return (
            f"gets no verdict on {edit}: {verdict.empty[0]} of its {verdict.empty[1]} maps are all zero. "
            "Look for a flat output in the model, or for a step of the method that leaves nothing"
        )
    control = control_declaration(str(verdict.control)).called or f"the {verdict.control} control"
    if verdict.outcome is Outcome.MATCHED:
        return f"is above chance on {edit}, but not clearly ahead of {control}, which explains nothing"
    if verdict.outcome is Outcome.MISSED:
        return f"missed {edit}: it did no better than {control}"
    if verdict.samples_needed is None and is_measured:
        return f"has too little evidence on {edit}, which {control} finds too"
    if verdict.samples_needed is None:
        return f"has too little evidence on {edit}, which {control} finds too. Make the manipulation fainter"
    return f"has too little evidence on {edit}, against {control}. Run it with --samples {verdict.samples_needed}"


def _reliance_lines(result: Result) -> Iterator[str]:
    rates = reliance(result)
    if tested := [f"{percent(rate, 0)}% for {part}" for part, rate in rates.items() if rate is not None]:
        yield f"The models' reliance, as the share of predictions that change with the edit: {', '.join(tested)}."
    if untested := [part for part, rate in rates.items() if rate is None]:
        yield f"No model was certified for {', '.join(sorted(untested))}, so nothing is known there."


def weak_spot_lines(rows: Sequence[ScoredStanding]) -> list[str]:
    """From one method's rows on one task or on several. The gravest come first."""
    spots: dict[Weakness, list[tuple[ScoredStanding, WeakSpot]]] = defaultdict(list)
    for row in rows:
        for spot in row.weak_spots:
            spots[spot.kind].append((row, spot))
    lines = list(_rule_lines([*spots[Weakness.FAILS_RULE], *spots[Weakness.REVERSES_RULE]]))
    matched = defaultdict(list)
    for row, spot in spots[Weakness.MATCHED_BY_CONTROL]:
        matched[spot.name].append(row.result.task.name)
    if where := "; ".join(f"{control} on {_listed(tasks)}" for control, tasks in matched.items()):
        lines.append(f"It is not clearly ahead of a control, which explains nothing: {where}.")
    if where := _listed(_missed_part(*each) for each in spots[Weakness.MISSES_PART]):
        lines.append(f"It gets less than a third of the way from chance to a perfect score on {where}.")
    if where := _listed(_noncorrelating(*each) for each in spots[Weakness.CREDITS_NONCORRELATING]):
        lines.append(f"It gives features that say nothing of the label more than their share of the input: {where}.")
    if where := _listed(_empty_maps(row) for row, _ in spots[Weakness.EMPTY_MAPS]):
        lines.append(f"Some of its maps are all zero, and score chance: {where}.")
    return lines


def _rule_lines(spots: Sequence[tuple[ScoredStanding, WeakSpot]]) -> Iterator[str]:
    scores: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for row, spot in spots:
        task = row.result.task
        failure = "reverses the truth" if spot.kind is Weakness.REVERSES_RULE else task.failures[spot.name]
        scores[spot.name, failure][task.name] = _score(spot).mean
    for (rule, failure), by_task in sorted(scores.items(), key=lambda item: min(item[1].values())):
        where = _listed(f"{percent(score, 0)} on {task}" for task, score in by_task.items())
        yield f"It often {failure}: under the rule '{rule}' it scores {where}."


def _missed_part(row: ScoredStanding, spot: WeakSpot) -> str:
    task, score = row.result.task, _score(spot)
    metric = metrics_of(row.result)[task.headline]
    return f"{spot.name} in {task.name} ({shown(score.mean, metric, 0)}; chance {shown(score.chance, metric, 0)})"


def _noncorrelating(row: ScoredStanding, spot: WeakSpot) -> str:
    return f"{percent(_score(spot).mean)}% against {percent(_score(spot).chance)}% on {row.result.task.name}"


def _empty_maps(row: ScoredStanding) -> str:
    return f"{row.summary.degenerate} of {row.summary.samples} on {row.result.task.name}"


def _score(spot: WeakSpot) -> Estimate:
    assert spot.score
    return spot.score


def _listed(items: Iterable[str]) -> str:
    *most, last = list(items) or [""]
    return f"{', '.join(most)} and {last}" if most else last


def division_name(cap: int | None) -> str:
    return f"at most {cap} passes"


def apart_words(apart: Apart) -> str:
    """They follow a method's name."""
    because = f", since {apart.detail}" if apart.detail else ""
    return {
        Cause.DOES_NOT_APPLY: f"does not apply{because}",
        Cause.OLDER_VERSION: f"is version {apart.detail} of its method, which has changed",
        Cause.BELOW_CHANCE: apart.detail,
        Cause.SUPPLIED: "has maps that were made elsewhere, so its cost is not measured",
        Cause.NOT_MEASURED: f"has a cost that is not measured{because}",
        Cause.TOO_DEAR: f"costs more than {CAPS[-1]} passes",
        Cause.ANOTHER_ROW: "gives way to another row of its method",
    }[apart.cause]


def division_lines(tasks: Sequence[TaskStandings]) -> list[str]:
    """For a run: the divisions that each method is in, and why any has no rank."""
    places: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for task in tasks:
        for row in task.methods:
            if row.apart:
                places[row.label][f"{apart_words(row.apart)}, and has no rank"].append(task.task.name)
            elif row.contends:
                caps = divisions_of(row.cost)
                words = f"is in the division{'s' * (len(caps) > 1)} of at most {_listed(map(str, caps))} passes"
                places[row.label][words].append(task.task.name)
    subjects = defaultdict(list)
    for label, own in places.items():
        for words, names in own.items():
            subjects[words, _listed(names) if len(own) > 1 else ""].append(label)
    lines = []
    for (words, where), labels in subjects.items():
        each = "" if len(labels) == 1 else "each of " if where else "Each of "
        lines.append(f"{where and f'On {where}, '}{each}{_listed(labels)} {words}.")
    return lines


def division_notes(standings: Standings) -> list[str]:
    if standings.same_as:
        return [f"No row here costs more than {standings.same_as} passes, so this repeats that division."]
    names = [method_title(without_budget(row.label)) for row in standings.tied]
    return [f"This division cannot tell its leaders apart: {_listed(names)} may each be first."] if names else []


def task_title(record: Result | Certificates) -> str:
    return f"{record.task.name}: {record.task.model} on {record.source.description}"


def task_notes(standings: TaskStandings) -> list[str]:
    """What stands under a task's main table."""
    reference = standings.reference
    notes = [_extent(standings, reference.summary), *reference.task.remarks] if reference.summary else []
    if standings.published and standings.cap:
        among = f"this run's methods and the published ones of {division_name(standings.cap)}"
        notes.append(f"Ranks are among {among}. {best_published(standings)}.")
    notes += [
        f"{row.label} {apart_words(row.apart)}, and has no rank."
        for row in standings.methods
        if row.apart and row.apart.cause is not Cause.ANOTHER_ROW
    ]
    skipped = defaultdict(list)
    for each in standings.results:
        if each.status == "failed":
            notes.append(f"{each.method.label} failed: {each.reason}")
        elif each.status == "skipped" and not each.method.control:
            skipped[each.reason].append(each.method.label)
    notes += [f"Skipped {', '.join(labels)}: {reason}." for reason, labels in skipped.items()]
    notes += [
        f"{row.label}: {row.summary.degenerate} of {row.summary.samples} maps were all zero, and score chance."
        for row in standings.scored
        if row.summary.degenerate
    ]
    return notes + certification_notes(reference)


def best_published(standings: TaskStandings) -> str:
    best = standings.published[0]
    assert best.score
    return f"Best published: {best.label} {shown(best.score.mean, standings.metric)}"


def _extent(standings: TaskStandings, summary: Summary) -> str:
    trials = standings.reference.trials
    certified = sum(trial.certificate.certified for trial in trials)
    remarks = [f"{certified} of {len(trials)} trials certified; {summary.samples} samples."]
    if shares := [trial.certificate.confirmed for trial in trials if trial.certificate.confirmed is not None]:
        pairs = {trial.pair or trial.name: trial.counted for trial in trials}
        if trials[0].pair:
            remarks.append(f"{sum(pairs.values())} of {len(pairs)} pairs of twins count.")
        remarks.append(f"The measured truth held on {percent(fmean(shares), 0)}% of the candidate inputs.")
    if standings.counts_uncertified:
        remarks.append("All count here, certified or not.")
    if summary.interval_over == "samples":
        remarks.append("Too few trials: intervals are over samples.")
    if not standings.task.complete:
        remarks.append("These are not the task's own numbers of trials or samples.")
    return " ".join(remarks)


def certification_notes(record: Result | Certificates) -> list[str]:
    # A study with plots expects uncertified trials, and draws them.
    left_out = [trial for trial in record.trials if not trial.counted and not record.task.plots]
    notes = [f"Trial {t.name} does not count: {t.certificate.reason or 'its twin is not certified'}." for t in left_out]
    if left_out and record.task.own_data and not record.task.pretrained:
        notes.append(_ADVICE)
    return notes + [
        f"Trial {trial.name}: {caveat}."
        for trial in record.trials
        if trial.counted
        for caveat in trial.certificate.caveats
    ]


def legend(tasks: Sequence[TaskStandings]) -> list[str]:
    metrics = {metric.name: metric for task in tasks for metric in task.columns}.values()
    if not metrics:
        return []
    plain = ", ".join(str(metric.title) for metric in metrics if not metric.is_share)
    exception = f", except {plain}" if plain else ""
    lines = [
        f"Scores are percentages{exception}, with 95% intervals. Higher is better, unless a line below says otherwise.",
        *(metric.legend for metric in metrics if metric.legend),
    ]
    lines.append(PASSES)
    if any(task.out_of > 1 for task in tasks):
        lines.append("A rank is a range: the places that the evidence allows, at 95%.")
    return [*lines, "The last rows are controls. A good method beats all but the one that is told the answer."]


def fault_in(case: Case, metric: MetricInfo) -> str:
    """What one map got wrong."""
    sample = case.sample
    if sample.degenerate:
        return "The map is all zero."
    if case.fault:
        return case.fault
    if metric.name not in (PRECISION, CONTRAST):
        return ""
    outside, contrast = 1 - sample.metrics[PRECISION], sample.metrics.get(CONTRAST)
    if metric.name == CONTRAST and contrast is not None and contrast <= 0:
        return "Its highest features lie no more in this model's region than in its twin's."
    return f"{percent(outside, 0)}% of its highest features lie outside the region." if outside >= 0.005 else ""


def illustration_key(illustration: Illustration) -> str:
    """For one that `Modality.illustrate` made, whose map has no signs."""
    if illustration.pictures:
        return "Green outlines what the model relies on; blue, anything that says nothing of the label."
    key = "Solid outline: the model relies on it. Dashed: it says nothing of the label."
    if any(token.weight is not None for token in illustration.tokens):
        return f"{key} Darker: more attribution, of either sign."
    return key
