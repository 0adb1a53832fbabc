"""What `benchmark.evaluate` returns."""

from __future__ import annotations

import html
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._contracts.metric import ATTR, PRECISION
from .._scores.comparison import Rank, ranks_on_a_task
from .._scores.summary import by_task
from .._store.records import Result, SampleScore
from .paper_tables import paper_latex
from .score_tables import legend, task_tables
from .table import Table, printable
from .verdict import BASIS, verdicts

if TYPE_CHECKING:
    import pandas


class Evaluation:
    """The results of one run. It prints as the tables of `--details`, and shows as them in a notebook."""

    def __init__(self, results: Sequence[Result], path: Path) -> None:
        self._results = tuple(results)
        self._path = path

    @property
    def path(self) -> Path:
        """The folder in which the results were saved."""
        return self._path

    @property
    def rows(self) -> list[dict[str, Any]]:
        """A dictionary for each method and task, controls included, as `--json` prints them."""
        return [row(result, rank) for result, rank in with_ranks(self._results)]

    @property
    def ok(self) -> bool:
        """False if any method failed."""
        return all(result.status != "failed" for result in self._results)

    def to_dataframe(self, *, per_sample: bool = False) -> pandas.DataFrame:
        """Give a row for each method and task, or for each explained input. Metrics are fractions."""
        import pandas

        if not per_sample:
            return pandas.DataFrame([flat_row(result, rank) for result, rank in with_ranks(self._results)])
        return pandas.DataFrame(
            {"method": result.method.label, "task": result.task.name, "trial": trial.name}
            | {"manipulation": trial.manipulation, "counted": trial.counted}
            | sample_row(sample)
            for result in self._results
            for trial in result.trials
            for sample in (trial.scores.samples if trial.scores else ())
        )

    def to_latex(self) -> str:
        """Give the tables of `benchmark report --format paper`: these methods beside the published ones."""
        return paper_latex(self._results)

    def __repr__(self) -> str:
        return "\n\n".join([*(table.text() for table in self._tables()), "\n".join(self._footer())])

    def _repr_html_(self) -> str:
        footer = "<br>".join(map(html.escape, self._footer()))
        return "".join(table.html() for table in self._tables()) + f"<p>{footer}</p>"

    def _tables(self) -> list[Table]:
        return [table for results in by_task(self._results).values() for table in task_tables(results)]

    def _footer(self) -> list[str]:
        lines = [*legend(self._results), f"Results saved in {self._path}; `benchmark report` draws them."]
        for name, results in by_task(self._results).items():
            if results[0].task.own_data:
                lines += ["", f"Verdict on {name}. {BASIS}", *(f"  {line}" for line in verdicts(results))]
        return [printable(line) for line in lines]


def sample_row(sample: SampleScore) -> dict[str, Any]:
    chances = {f"{name}_chance": value for name, value in sample.chance.items()}
    return sample.model_dump(exclude={"metrics", "chance"}) | sample.metrics | chances


def with_ranks(results: Sequence[Result]) -> list[tuple[Result, Rank | None]]:
    ranks = {task: ranks_on_a_task(members) for task, members in by_task(results).items()}
    return [(result, ranks[result.task.name].get(result.method.label)) for result in results]


def row(result: Result, rank: Rank | None) -> dict[str, Any]:
    summary = result.summary.as_json() if result.summary else {"samples": 0, "metrics": {}}
    return {
        "method": result.method.label,
        "task": result.task.name,
        "control": result.method.control,
        "status": result.status,
        "reason": result.reason,
        "trials": len(result.trials),
        "certified": sum(trial.certificate.certified for trial in result.trials),
        **summary,
        "rank": rank and list(rank),
    }


def flat_row(result: Result, rank: Rank | None) -> dict[str, Any]:
    nested = row(result, rank)
    flat = {key: value for key, value in nested.items() if not isinstance(value, dict) and key != "rank"}
    for name, estimate in nested["metrics"].items():
        if "@" not in name:
            flat |= {name if part == "mean" else f"{name}_{part}": value for part, value in estimate.items()}
    flat |= {f"{name}_reading": reading for name, reading in nested.get("readings", {}).items()}
    for side in ("present", "absent"):
        estimates = nested.get(side, {})
        flat |= {f"{name}_{side}": estimates[name]["mean"] for name in (ATTR, PRECISION) if name in estimates}
    return flat | dict(zip(("rank_best", "rank_worst"), rank or (None, None), strict=True))
