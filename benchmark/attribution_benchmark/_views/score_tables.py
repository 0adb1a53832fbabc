"""Standings as tables: methods first, then the controls that calibrate them."""

from collections.abc import Mapping, Sequence

from .._contracts.metric import ATTR, PRECISION, MetricInfo
from .._scores.against import Comparison, compared_with
from .._scores.metric_lookup import metrics_of
from .._scores.rows import ScoredStanding, Standing
from .._scores.standard_metrics import RECALL
from .._scores.standings import Standings, TaskStandings
from .._store.records import Estimate, Summary
from .names import in_todays_words
from .table import Cell, Number, Passes, Place, PValue, Row, Score, Table, Value
from .wording import stratum_noun, task_notes, task_title

BOARD_HEADINGS = ("Beats controls", "Seconds")


def name_cell(row: ScoredStanding, link: str | None = None) -> Cell:
    return Cell(row.row_name, link, remark="(maps supplied)" if row.result.method.supplied else "")


def score_cell(standings: Standings, row: Standing, link: str | None = None) -> Cell:
    return Cell(Score.of(row.score, standings.metric), link if row.score else None, bold=row.leader)


def check_cells(standings: TaskStandings, row: Standing) -> list[Value]:
    """Return a row's scores on the metrics that check the headline."""
    return [Score.of(row.estimate(metric), metric) for metric in standings.checks]


def rank_cell(standings: Standings, row: Standing) -> Value:
    """Return a row's rank interval. A method that has no rival has no rank to show."""
    if row.rank is None or standings.out_of < 2:
        return ""
    return Place(row.rank, standings.out_of, standings.place_by_score(row))


def passes_cell(row: Standing) -> Value:
    """Return a row's forward passes, with those spent on fitting beside them. A control's cost decides nothing."""
    if row.cost is None or row.cost.passes is None:
        is_a_scored_method = isinstance(row, ScoredStanding) and not row.control
        return "not measured" if is_a_scored_method else None
    return Passes(row.cost.passes, row.cost.fit_passes)


def passes_value(row: Standing) -> Value:
    """Return the passes without the fitting, and without words, for which a summary has no room."""
    cost = passes_cell(row)
    return Passes(cost.per_input) if isinstance(cost, Passes) else None


def seconds_cell(row: Standing) -> Value:
    return None if row.cost is None else Number(row.cost.seconds, ".3f", "per input")


def board_cells(row: ScoredStanding) -> Row:
    """Return a row's cells under BOARD_HEADINGS."""
    beats_controls = "" if row.beats_controls is None else row.beats_controls
    return beats_controls, seconds_cell(row)


def without_blank_columns(header: Sequence[str], rows: Sequence[Row]) -> tuple[list[str], list[Row]]:
    """Drop the columns that are blank in every row, such as the ranks on a task that has none."""
    kept = [column for column in range(len(header)) if any(row[column] != "" for row in rows)]
    kept_header = [header[column] for column in kept]
    kept_rows: list[Row] = [[row[column] for column in kept] for row in rows]
    return kept_header, kept_rows


def task_tables(standings: TaskStandings) -> list[Table]:
    """Return a task's main table and its breakdowns, or else one table that says why nothing was scored."""
    if standings.scored:
        return [metrics_table(standings), *part_tables(standings), *_selection_tables(standings)]
    reference = standings.reference
    methods = [result for result in standings.results if not result.method.control]
    rows: list[Row] = [[result.method.row_name, result.status] for result in methods]
    title = task_title(reference) if reference.trials else reference.task.name
    return [Table(["Method", "Status"], rows, title, task_notes(standings), left=2)]


def metrics_table(standings: TaskStandings, *, on_a_board: bool = False) -> Table:
    """Make the table of every metric. A board's also says who beats the controls, and in what time."""
    header = ["Method", "Rank", "Passes"]
    rows: list[list[Cell | Value]] = [
        [name_cell(row), rank_cell(standings, row), passes_cell(row)] for row in standings.scored
    ]
    chance: list[Cell | Value] = ["chance", "", ""]
    for metric in standings.columns:
        header += [str(metric.title), "Reading"]
        chance += [Score(standings.chance[metric.name], metric), ""]
        for cells, row in zip(rows, standings.scored, strict=True):
            score = Score.of(row.summary.metrics.get(metric.name), metric)
            cells.append(Cell(score, bold=row.leader and metric.name == standings.metric.name))
            cells.append(row.summary.readings.get(metric.name) if metric.readings and not metric.checks else "")
    if on_a_board:
        header += BOARD_HEADINGS
        chance += [""] * len(BOARD_HEADINGS)
        for cells, row in zip(rows, standings.scored, strict=True):
            cells += board_cells(row)
    rows.append(chance)
    title = task_title(standings.reference)
    notes = task_notes(standings)

    # The headline and its reading come first. So far, each metric has two columns after Method, Rank and Passes.
    names = [metric.name for metric in standings.columns]
    headline = names.index(standings.metric.name) if standings.metric.name in names else 0
    first = 3 + 2 * headline
    order = list(dict.fromkeys([0, first, first + 1, *range(len(header))]))
    header = [header[column] for column in order]
    rows = [[cells[column] for column in order] for cells in rows]
    return Table(*without_blank_columns(header, rows), title, notes, rule_before=len(standings.methods))


def part_tables(standings: TaskStandings) -> list[Table]:
    """Make tables of the headline metric and of Attr% in each part of the task, if it has several."""
    assert standings.reference.summary
    task = in_todays_words(standings.task)
    parts = _parts(standings.reference.summary)
    presence = "Present and absent: whether the input has the manipulation." if "absent" in parts else ""
    failures = [f"A low score on {name} means that a method {failure}." for name, failure in task.failures.items()]
    tables = []
    for name in dict.fromkeys([task.headline, ATTR]):
        if len(parts) < 2 or not any(name in part for part in parts.values()):
            continue
        metric = metrics_of(standings.reference)[name]
        rows: list[Row] = []
        for row in standings.scored:
            row_parts = _parts(row.summary)
            estimates = [row_parts.get(part_name, {}).get(name) for part_name in parts]
            scores = [Score.of(estimate, metric, interval=False) for estimate in estimates]
            rows.append([row.row_name, *scores])
        chances = [Score(part[name].chance, metric) if name in part else None for part in parts.values()]
        rows.append(["chance", *chances])
        title = f"{task.name}: {metric.title or name} for each {stratum_noun(task)}"
        notes = [presence] if presence else []
        if name == task.headline:
            notes += failures
        tables.append(Table(["Method", *parts], rows, title, notes, rule_before=len(standings.methods)))
    return tables


def _parts(summary: Summary) -> dict[str, Mapping[str, Estimate]]:
    presence = {"present": summary.present, "absent": summary.absent} if summary.present and summary.absent else {}
    return {**presence, **summary.by_manipulation}


def _selection_tables(standings: TaskStandings) -> list[Table]:
    known = metrics_of(*standings.results)
    selection_metrics = [metric for metric in known.values() if metric.for_selections]
    metrics = [known[PRECISION], known[RECALL], *selection_metrics]
    rows: list[Row] = []
    for row in standings.methods:
        for name, part in row.summary.by_manipulation.items():
            if all(metric.name in part for metric in metrics):
                scores = [Score(part[metric.name].mean, metric) for metric in metrics]
                rows.append([row.row_name, name, *scores])
    if not selection_metrics or not rows:
        return []
    header = ["Method", "Data", *(metric.title or metric.name for metric in metrics)]
    title = f"{standings.task.name}: rationales, each scored on its own selection in place of the top 5%"
    legends = [metric.legend for metric in selection_metrics if metric.legend]
    return [Table(header, rows, title, legends, left=2)]


def comparison_in_a_run(standings: TaskStandings, against: str) -> Comparison | None:
    """Compare each of a run's rows with one method, on every metric that both have."""
    return compared_with(against, standings, standings.scored, standings.columns)


def difference_tables(standings: TaskStandings, against: str) -> list[Table]:
    """Make the table of paired differences from one method. There is none if that method has no scores here."""
    comparison = comparison_in_a_run(standings, against)
    if comparison is None or not comparison.differences:
        return []
    listed = [row for row in standings.scored if row.label != comparison.reference.label]
    rows: list[list[Cell | Value]] = [[row.row_name] for row in listed]
    header = ["Method"]
    for metric in comparison.differences:
        header += [str(metric.title), "p"]
        for cells, row in zip(rows, listed, strict=True):
            cells += difference_cells(comparison, row, metric)
    title = f"{standings.task.name}: each method minus {comparison.reference.label}"
    note = f"Differences are in percentage points, with 95% intervals. {p_value_sentence(comparison)}"
    return [Table(header, rows, title, [note], rule_before=sum(not row.control for row in listed))]


def difference_cells(comparison: Comparison, row: Standing, metric: MetricInfo) -> list[Value]:
    """Return a row's difference from the reference with its interval, and then the corrected p-value."""
    difference = comparison.differences.get(metric, {}).get(row.label)
    if difference is None:
        return [None, None]
    ends = None
    if difference.half_width is not None:
        ends = (difference.mean - difference.half_width, difference.mean + difference.half_width)
    p_value = None if difference.p_value is None else PValue(difference.p_value)
    return [Score(difference.mean, metric, ends), p_value]


def p_value_sentence(comparison: Comparison) -> str:
    unpaired = set()
    for by_label in comparison.differences.values():
        unpaired |= {label for label, difference in by_label.items() if not difference.paired}
    sentence = "p: two-sided paired t-test"
    if comparison.tests > 1:
        sentence += f", with Holm's correction for {comparison.tests} comparisons"
    if unpaired:
        sentence += f". It is Welch's unpaired test for {', '.join(sorted(unpaired))}, whose models differ"
    return f"{sentence}."
