"""The tables with which a leaderboard opens, on its site and in Markdown: the paper's benchmark, and the leaders."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from .._base import registry
from .._boards.examples import may_be_shown
from .._boards.leaderboard import Board, Leaderboard
from .._scores.divisions import CAPS
from .._scores.metric_lookup import standard_infos
from .._scores.rows import ScoredStanding
from .._scores.standard_metrics import PAPER_METRICS
from .captions import definition
from .names import installed_task, method_title, task_heading
from .score_tables import passes_value
from .table import Cell, Row, Score, Table, Value, shown
from .wording import CONTROL

Link = Callable[[Board, int | None], str]
"""Gives the address of a board, at one compute budget if that is not None."""

_PAPER_NOTE = (
    "Attr% is the share of a map that lies in the effective region. Precision and recall compare the region with the "
    "map's top 5% of features, or with the words that a rationale selects. All are percentages. Passes is the cost of "
    f"one input, in forward passes. {CONTROL}"
)
_LEADERS_NOTE = "A budget limits the forward passes for one input, of which a gradient takes about 2."


@dataclass(frozen=True)
class Section:
    name: str
    heading: str
    introduction: str
    table: Table


def overview(leaderboard: Leaderboard, link: Link) -> list[Section]:
    """Return the sections for which a leaderboard has boards."""
    current = [board for board in leaderboard.boards if not leaderboard.is_superseded(board)]
    sections = []
    paper = _paper_table(_real_or_else_all(filter(_paper_methods, current)), link)
    if paper:
        introduction = "After Zhou et al.: a planted feature predicts the label, and a map should point to its region."
        sections.append(Section("paper", "The paper's benchmark", introduction, paper))

    pretrained = leaderboard.current(registry.load("suite", "stock").tasks)
    if any(board.divisions for board in pretrained):
        introduction = "We measure how much a model relies on each bird or word. A map should rank them the same way."
        heading = "The best methods on pretrained models"
        sections.append(Section("pretrained", heading, introduction, _leaders_table(pretrained, link)))

    votes = [board for board in _unwinnable_by_controls(leaderboard) if board.standard.task.failures]
    if votes:
        introduction = (
            "Each input has four patches or inserted words, and twin models rank them in opposite orders. So a map "
            "that ignores the model cannot win. These models are small, and were trained for the task."
        )
        sections.append(
            Section("votes", "The best methods on the votes task", introduction, _leaders_table(votes, link))
        )

    ranked = [board for board in current if board.divisions]
    if ranked and not sections:
        sections.append(Section("leaders", "The best methods", "", _leaders_table(ranked, link)))
    return sections


def _unwinnable_by_controls(leaderboard: Leaderboard) -> list[Board]:
    """Return the boards that count for an overall score: those on real data, if there are any."""
    counting = {board.name: board for overall in leaderboard.overalls for board in overall.boards}
    return _real_or_else_all(counting.values())


def _real_or_else_all(boards: Iterable[Board]) -> list[Board]:
    listed = list(boards)
    return [board for board in listed if not may_be_shown(board.standard)] or listed


def _paper_methods(board: Board) -> Sequence[str]:
    task = installed_task(board.standard.task)
    return task.paper_methods if task else ()


def _paper_table(boards: Sequence[Board], link: Link) -> Table | None:
    metrics = [standard_infos()[metric.name] for metric in PAPER_METRICS]

    def scores(row: ScoredStanding) -> list[Value]:
        return [Score.of(row.estimate(metric), metric, interval=False) for metric in metrics]

    rows: list[Row] = []
    group_starts = []
    for board in boards:
        standings = board.standings
        shown_rows = _at_full_cost(standings.methods, _paper_methods(board))
        if not shown_rows:
            continue
        group_starts.append(len(rows))
        heading: Cell | Value = Cell(task_heading(standings.task), link(board, None))
        for row in shown_rows:
            rows.append([heading, method_title(row.row_name.without_budget()), *scores(row), passes_value(row)])
            heading = ""
        control = standings.best_control
        if control and standings.task.ranked:
            name = Cell(method_title(control.row_name), remark="(best control)")
            rows.append(["", name, *scores(control), ""])
        rows.append(["", "Chance", *(Score(standings.chance[metric.name], metric) for metric in metrics), ""])
    if not rows:
        return None
    header = ["Data and model", "Method", *(str(metric.title) for metric in metrics), "Passes"]
    return Table(header, rows, notes=[_PAPER_NOTE], left=2, group_starts=group_starts)


def _at_full_cost(rows: Sequence[ScoredStanding], names: Sequence[str]) -> list[ScoredStanding]:
    """Return each named method's most expensive row, in the order of `rows`. Only its budget may have been set."""
    plain = [row for row in rows if row.row_name.name in names and not row.row_name.without_budget().arguments]
    costliest = {}
    for row in sorted(plain, key=lambda row: (row.cost.passes or 0) if row.cost else 0):
        costliest[row.row_name.name] = row.label
    return [row for row in plain if row.label in costliest.values()]


def _leaders_table(boards: Sequence[Board], link: Link) -> Table:
    """Make the table of each board's best method at each compute budget, beside its best control."""
    caps = [cap for cap in CAPS if any(cap in board.divisions for board in boards)]
    rows: list[Row] = []
    for board in boards:
        control = board.standings.best_control
        heading = Cell(task_heading(board.standard.task), link(board, None))
        leaders = [_leader(board, cap, link) for cap in caps]
        rows.append([heading, *leaders, _name_and_score(control, board) if control else None])
    header = ["Data and model", *(f"At most {cap} passes" for cap in caps), "Best control"]
    metrics = {board.standings.metric.name: board.standings.metric for board in boards}
    notes = [*map(definition, metrics.values()), "100 is perfect.", _LEADERS_NOTE]
    return Table(header, rows, notes=[" ".join(notes)], left=len(header))


def _leader(board: Board, cap: int, link: Link) -> Cell | Value:
    division = board.divisions.get(cap)
    if division is None:
        return "not run"
    best = division.best
    if not isinstance(best, ScoredStanding):
        return Cell("none", link(board, cap))
    remark = ""
    if best.beats_controls is False:
        remark = "(does not beat the control)"
    elif division.tied:
        others = len(division.tied) - 1
        remark = f"(tied with {others} other{'s' if others > 1 else ''})"
    return Cell(_name_and_score(best, board), link(board, cap), remark=remark)


def _name_and_score(row: ScoredStanding, board: Board) -> str:
    return f"{method_title(row.row_name.without_budget())} {shown(row.score.mean, board.standings.metric)}"
