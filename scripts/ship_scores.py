"""Copy what `evaluate` needs of the published boards into the package. Run it before a release."""

import gzip
from math import isnan
from pathlib import Path

from attribution_benchmark._base import registry
from attribution_benchmark._boards.leaderboard import Board, read_leaderboard
from attribution_benchmark._scores.divisions import Cause
from attribution_benchmark._scores.evidence import Evidence, counted
from attribution_benchmark._scores.published import PublishedBoard, PublishedMethod, reported_metrics
from attribution_benchmark._store.records import Result

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "tasks/attribution_tasks/published_scores"
DECIMALS = 7


def sample_scores(result: Result) -> dict[str, list[float | None]]:
    keys: list[str] = []
    for metric in reported_metrics(result):
        keys += map(metric.key, metric.readings) if metric.readings else [metric.name]
    table = Evidence(counted(result.trials)).scores(*keys)
    rows = [[None if isnan(score) else round(score, DECIMALS) for score in row] for row in table.tolist()]
    return dict(zip(keys, rows, strict=True))


def to_ship(board: Board) -> PublishedBoard:
    methods = {}
    for row in board.standings.methods:
        caps = tuple(cap for cap, division in board.divisions.items() if division.row_of(row.label))
        if caps or (row.apart and row.apart.cause is Cause.ANOTHER_ROW):
            method = row.result.method
            assert row.cost
            estimates = row.summary.metrics
            columns = [metric.name for metric in board.standings.columns if metric.name in estimates]
            methods[row.label] = PublishedMethod(
                name=method.name,
                arguments=method.arguments,
                headline=row.score,
                units=row.units[0],
                divisions=caps,
                may_lead=row.may_lead,
                scores=sample_scores(row.result),
                estimates={name: estimates[name] for name in columns},
                readings=row.summary.readings,
                passes=row.cost.passes,
                fit_passes=row.cost.fit_passes,
            )
    return PublishedBoard(methods=methods, controls=tuple(row.result for row in board.standings.scored if row.control))


def is_joinable(board: Board) -> bool:
    """Whether the task has reference models, so that another machine scores the same weights."""
    task = registry.load("task", board.standard.task.name)
    return bool(task.ranked and task.version == board.standard.task.version) and (
        task.standard_data or registry.load("source", task.sources[0]).built_in
    )


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    for file in FOLDER.glob("*.json.gz"):
        file.unlink()
    for board in filter(is_joinable, read_leaderboard(ROOT / "leaderboards").boards):
        content = gzip.compress(to_ship(board).model_dump_json().encode(), mtime=0)
        (FOLDER / f"{board.name}.json.gz").write_bytes(content)
        print(f"{board.name}: {len(content) / 1000:.0f} kB")


if __name__ == "__main__":
    main()
