"""The sentences that go with standings: weak spots, notes and legends. Each is worded here alone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

from .._contracts.illustration import Illustration
from .._contracts.metric import PRECISION, MetricInfo
from .._scores.conclusions import Weakness, WeakSpot
from .._scores.divisions import CAPS, Apart, Cause
from .._scores.metric_lookup import metrics_of
from .._scores.rows import ScoredStanding, Standing
from .._scores.standard_metrics import CONTRAST
from .._scores.standings import Standings, TaskStandings
from .._store.records import Case, Certificates, Estimate, Gallery, Result, Summary, TaskInfo
from .names import data_name, in_todays_words, method_title, model_name, paper_of
from .table import percent, shown

PASSES = "Passes: the cost of explaining one input, in forward passes of the model. A gradient takes about 2."
CONTROL = "A control is a trivial map, such as noise or one fixed map for all inputs."
SHAP = "SHAP (shap) is expected gradients, as in Zhou et al."
_READING = "Reading: whether a map's absolute or signed values were summed. The one that scores higher counts."
_ADVICE = (
    "To get a trial certified, use a task file to make its manipulation stronger or larger, to train for longer, "
    "or to start from pretrained weights. If accuracy is high but not above that from natural features, add data."
)


def rank_legend(rivals: str = "methods") -> str:
    return f"Rank: a 95% interval for the rank, among {rivals} with the same compute budget. 1 is best."


def weak_spot_lines(rows: Sequence[ScoredStanding]) -> list[str]:
    """Describe one method's weak spots, from its rows on one task or on several. The most serious come first."""
    spots: dict[Weakness, list[tuple[ScoredStanding, WeakSpot]]] = defaultdict(list)
    for row in rows:
        for spot in row.weak_spots:
            spots[spot.kind].append((row, spot))
    lines = list(_rule_lines([*spots[Weakness.FAILS_RULE], *spots[Weakness.REVERSES_RULE]]))

    where = _controls_on_tasks(spots[Weakness.BEHIND_CONTROL])
    if where:
        lines.append(f"It scores significantly below a control: {where}.")

    where = _controls_on_tasks(spots[Weakness.MATCHED_BY_CONTROL])
    if where:
        lines.append(f"It is statistically tied with a control: {where}.")

    where = listed(_missed_part(row, spot) for row, spot in spots[Weakness.MISSES_PART])
    if where:
        lines.append(f"It gets less than a third of the way from chance to a perfect score on {where}.")

    where = listed(_noncorrelating(row, spot) for row, spot in spots[Weakness.CREDITS_NONCORRELATING])
    if where:
        lines.append(f"It puts too much attribution on distractors (added features, unrelated to the label): {where}.")

    where = listed(_empty_maps(row) for row, _ in spots[Weakness.EMPTY_MAPS])
    if where:
        lines.append(f"Some of its maps are all zero, and score chance: {where}.")
    return lines


def _controls_on_tasks(spots: Sequence[tuple[ScoredStanding, WeakSpot]]) -> str:
    tasks = defaultdict(list)
    for row, spot in spots:
        tasks[spot.name].append(row.result.task.name)
    return "; ".join(f"{control} on {listed(names)}" for control, names in tasks.items())


def _rule_lines(spots: Sequence[tuple[ScoredStanding, WeakSpot]]) -> Iterator[str]:
    scores: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for row, spot in spots:
        task = in_todays_words(row.result.task)
        failure = "reverses the truth" if spot.kind is Weakness.REVERSES_RULE else task.failures[spot.name]
        scores[spot.name, failure][task.name] = _score(spot).mean
    for (rule, failure), by_task in sorted(scores.items(), key=lambda item: min(item[1].values())):
        where = listed(f"{percent(score, 0)} on {task}" for task, score in by_task.items())
        yield f"It often {failure}: under the rule '{rule}' it scores {where}."


def _missed_part(row: ScoredStanding, spot: WeakSpot) -> str:
    task = row.result.task
    score = _score(spot)
    metric = metrics_of(row.result)[task.headline]
    return f"{spot.name} in {task.name} ({shown(score.mean, metric, 0)}; chance {shown(score.chance, metric, 0)})"


def _noncorrelating(row: ScoredStanding, spot: WeakSpot) -> str:
    return f"{percent(_score(spot).mean)}% on {row.result.task.name} (chance {percent(_score(spot).chance)}%)"


def _empty_maps(row: ScoredStanding) -> str:
    return f"{row.summary.degenerate} of {row.summary.samples} on {row.result.task.name}"


def _score(spot: WeakSpot) -> Estimate:
    assert spot.score
    return spot.score


def listed(items: Iterable[str]) -> str:
    """Join items as "a, b and c". No items give an empty string."""
    *most, last = list(items) or [""]
    return f"{', '.join(most)} and {last}" if most else last


def stratum_noun(task: TaskInfo) -> str:
    """Say what a task's strata are: the rules of a votes task, or else manipulations."""
    return "rule" if task.failures else "manipulation"


def division_name(cap: int | None) -> str:
    return f"at most {cap} forward passes"


def apart_words(apart: Apart) -> str:
    """Say why a method has no rank, in words that follow its name."""
    because = f", since {apart.detail}" if apart.detail else ""
    return {
        Cause.DOES_NOT_APPLY: f"does not apply{because}",
        Cause.OLDER_VERSION: f"is version {apart.detail} of its method, which has changed",
        Cause.BELOW_CHANCE: apart.detail,
        Cause.SUPPLIED: "has maps that were made elsewhere, so its cost is not measured",
        Cause.NOT_MEASURED: f"has a cost that is not measured{because}",
        Cause.TOO_DEAR: f"costs more than {CAPS[-1]} forward passes",
        Cause.ANOTHER_ROW: "is represented by another row of the same method",
    }[apart.cause]


def division_lines(tasks: Sequence[TaskStandings]) -> list[str]:
    """Say at which compute budget each of a run's methods is ranked, and why any has no rank."""
    # For each method: what is said of it, and on which tasks.
    statements: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for task in tasks:
        for row in task.methods:
            if row.apart:
                statements[row.label][f"{apart_words(row.apart)}, and has no rank"].append(task.task.name)
            elif row.contends and not task.reference.has_a_measured_truth:  # its verdict goes through the budgets
                words = f"is ranked at a compute budget of {task.cap} forward passes per input"
                statements[row.label][words].append(task.task.name)

    # Methods with the same statement share a sentence. Tasks are named only if a method's statements differ.
    subjects = defaultdict(list)
    for label, tasks_by_words in statements.items():
        for words, names in tasks_by_words.items():
            where = listed(names) if len(tasks_by_words) > 1 else ""
            subjects[words, where].append(label)

    lines = []
    for (words, where), labels in subjects.items():
        opening = f"On {where}, " if where else ""
        if len(labels) > 1:
            opening += "each of " if where else "Each of "
        lines.append(f"{opening}{listed(labels)} {words}.")
    return lines


def division_notes(standings: Standings) -> list[str]:
    names = [method_title(row.row_name.without_budget()) for row in standings.tied]
    return [f"At this budget, {listed(names)} are statistically tied for first place."] if names else []


def task_title(record: Result | Certificates) -> str:
    return f"{record.task.name}: {model_name(record.task)} on {data_name(record.source)}"


def task_notes(standings: TaskStandings) -> list[str]:
    """Return the notes under a task's main table."""
    reference = standings.reference
    notes = []
    if reference.summary:
        notes.append(_extent(standings, reference.summary))
        if not (reference.task.own_data and reference.has_a_measured_truth):  # or else the verdict has them
            notes += in_todays_words(reference.task).remarks
    if standings.published and standings.cap:
        among = f"this run's methods and the published ones that cost {division_name(standings.cap)}"
        notes.append(f"Ranks are among {among}. {best_published(standings)}.")
    for row in standings.methods:
        if row.apart and row.apart.cause is not Cause.ANOTHER_ROW:
            notes.append(f"{row.label} {apart_words(row.apart)}, and has no rank.")
    skipped = defaultdict(list)
    for result in standings.results:
        if result.status == "failed":
            notes.append(f"{result.method.label} failed: {result.reason}")
        elif result.status == "skipped" and not result.method.control:
            skipped[result.reason].append(result.method.label)
    notes += [f"Skipped {', '.join(labels)}: {reason}." for reason, labels in skipped.items()]
    for row in standings.scored:
        summary = row.summary
        if summary.degenerate:
            notes.append(
                f"{row.label}: {summary.degenerate} of {summary.samples} maps were all zero, and score chance."
            )
    return notes + certification_notes(reference)


def best_published(standings: TaskStandings) -> str:
    best = standings.published[0]
    assert best.score
    return f"Best other method: {best.label} {shown(best.score.mean, standings.metric)}"


def rival_name(task: TaskStandings, rival: Standing) -> str:
    """Name a row without its budget, unless the run has that method too, with another score."""
    name = rival.row_name.without_budget()
    is_in_the_run = any(row.row_name.without_budget() == name for row in task.methods)
    return rival.label if is_in_the_run else name.label


def best_control_lines(tasks: Sequence[TaskStandings]) -> list[str]:
    """Say what map each task's best control gives."""
    lines = []
    for name in dict.fromkeys(task.best_control.row_name.name for task in tasks if task.best_control):
        described = paper_of(name)
        if described:
            lines.append(f"{name} (a control): {described.summary[0].lower()}{described.summary[1:]}")
    return lines


def _extent(standings: TaskStandings, summary: Summary) -> str:
    trials = standings.reference.trials
    certified = sum(trial.certificate.certified for trial in trials)
    remarks = [f"{certified} of {len(trials)} trials certified; {summary.samples} samples."]
    shares = [trial.certificate.confirmed for trial in trials if trial.certificate.confirmed is not None]
    if shares:
        pairs = {trial.pair or trial.name: trial.counted for trial in trials}
        if trials[0].pair:
            remarks.append(f"{sum(pairs.values())} of {len(pairs)} pairs of twins count.")
        remarks.append(f"The measured truth held on {percent(fmean(shares), 0)}% of the candidate inputs.")
    if standings.counts_uncertified:
        remarks.append("All count here, certified or not.")
    if summary.interval_over == "samples":
        remarks.append("Too few trials: intervals are over samples.")
    if not standings.task.complete:
        remarks.append("The task was not run at its full size.")
    return " ".join(remarks)


def certification_notes(record: Result | Certificates) -> list[str]:
    # A study with plots expects uncertified trials, and draws them.
    left_out = [trial for trial in record.trials if not trial.counted and not record.task.plots]
    notes = []
    for trial in left_out:
        reason = trial.certificate.reason or "its twin is not certified"
        notes.append(f"Trial {trial.name} does not count: {reason}.")
    if left_out and record.task.own_data and not record.task.pretrained:
        notes.append(_ADVICE)
    for trial in record.trials:
        if trial.counted:
            notes += [f"Trial {trial.name}: {caveat}." for caveat in trial.certificate.caveats]
    return notes


def legend(tasks: Sequence[TaskStandings]) -> list[str]:
    by_name = {}
    for task in tasks:
        for metric in task.columns:
            by_name[metric.name] = metric
    metrics = by_name.values()
    if not metrics:
        return []
    plain = ", ".join(str(metric.title) for metric in metrics if not metric.is_share)
    exception = f", except {plain}" if plain else ""
    lines = [
        f"Scores are percentages{exception}, with 95% intervals. Higher is better, unless a line below says otherwise.",
        *(metric.legend for metric in metrics if metric.legend),
    ]
    if any(metric.readings for metric in metrics):
        lines.append(_READING)
    lines.append(PASSES)
    if any(task.out_of > 1 for task in tasks):
        lines.append(rank_legend())
    return [
        *lines,
        f"The last rows are controls. {CONTROL} The exceptions, oracle and rival, are given a ground truth.",
    ]


def fault_in(case: Case, metric: MetricInfo) -> str:
    """Say what one attribution map got wrong, or return an empty string."""
    sample = case.sample
    if sample.degenerate:
        return "The map is all zero."
    if case.fault:
        return case.fault
    if metric.name not in (PRECISION, CONTRAST):
        return ""
    outside = 1 - sample.metrics[PRECISION]
    contrast = sample.metrics.get(CONTRAST)
    if metric.name == CONTRAST and contrast is not None and contrast <= 0:
        return "Its top features lie no more in this model's region than in its twin's."
    if outside >= 0.005:  # anything less would show as 0%
        return f"{percent(outside, 0)}% of its top features lie outside the region."
    return ""


def gallery_caption(gallery: Gallery, result: Result, metric: MetricInfo) -> str:
    """Say which inputs a gallery's cases were chosen from."""
    trial_names = list(dict.fromkeys(case.trial for case in gallery.cases))
    if gallery.inputs is None:
        return f"Maps from {listed(trial_names)}."
    (trial,) = [trial for trial in result.trials if trial.name == trial_names[0]]
    title = metric.title or metric.name
    caption = f"The best, median and worst of the {gallery.inputs} maps on the model {trial.name}, by {title}."
    if len({other.manipulation for other in result.trials}) > 1 and not result.task.across_models:
        caption += f" Its {stratum_noun(result.task)}, {trial.manipulation}, is the one on which the method does worst."
    return caption


def illustration_key(illustration: Illustration, *, signed: bool = False) -> str:
    """Return the key to what `Modality.illustrate` or `illustrate_signed` has drawn."""
    has_a_map = len(illustration.pictures) > 1 or any(token.weight is not None for token in illustration.tokens)
    if illustration.pictures:
        outlines = "Green outlines what the model relies on, and blue what is unrelated to the label."
        sizes = "Brighter means more attribution, of either sign."
    else:
        outlines = "A solid outline marks what the model relies on, and a dashed one what is unrelated to the label."
        sizes = "Darker means more attribution, of either sign."
    if not has_a_map:
        return outlines
    return f"{outlines} {'Red is positive attribution, and blue is negative.' if signed else sizes}"
