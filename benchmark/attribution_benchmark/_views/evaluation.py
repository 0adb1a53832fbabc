"""What `benchmark.evaluate` returns, and the records in which `--json` and the CSV files give a result."""

from __future__ import annotations

import html
import warnings
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._base.text import printable
from .._contracts.metric import ATTR, PRECISION
from .._scores.costs import cost_of
from .._scores.divisions import divisions_of
from .._scores.standings import TaskStandings, run_standings
from .._store.privacy import for_a_report
from .._store.records import Result
from .._store.samples import SampleScore
from .latex import glyph_warning
from .paper_format import paper_latex
from .paper_rows import Selection
from .region_table import region_tables
from .score_tables import task_tables
from .screen import prose_lines
from .summary import Prose
from .table import Table
from .verdict import verdict_heading, verdict_lines
from .wording import apart_words, legend

if TYPE_CHECKING:
    import pandas

_RANKS = ("rank", "rank_with_published")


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
        return [record(result, self._standings[result.task.name]) for result in self._results]

    @property
    def ok(self) -> bool:
        """False if any method failed."""
        return all(result.status != "failed" for result in self._results)

    @property
    def verdict(self) -> str:
        """Which method to use on your own model or data, and how that was tested. It is empty on other tasks."""
        blocks = [Prose(verdict_lines(task), verdict_heading(task), "verdict") for task in self._standings.values()]
        return "\n\n".join("\n".join(prose_lines(block)) for block in blocks if block.lines)

    def to_dataframe(self, *, per_sample: bool = False) -> pandas.DataFrame:
        """Give a row for each method and task, or for each explained input. Metrics are fractions."""
        import pandas

        if not per_sample:
            return pandas.DataFrame(list(map(flattened, self.rows)))
        rows = []
        for result in self._results:
            for trial in result.trials:
                if not trial.scores:
                    continue
                trial_columns = {
                    "method": result.method.label,
                    "task": result.task.name,
                    "trial": trial.name,
                    "manipulation": trial.manipulation,
                    "counted": trial.counted,
                }
                rows += [trial_columns | sample_row(sample) for sample in trial.scores.samples]
        return pandas.DataFrame(rows)

    def to_latex(
        self,
        *,
        methods: Sequence[str] = (),
        metrics: Sequence[str] = (),
        budgets: Sequence[int] = (),
        against: str | None = None,
    ) -> str:
        """Give the tables of `benchmark report --format paper`, whose options these are."""
        tasks = list(run_standings(map(for_a_report, self._results)).values())
        selection = Selection(_as_list(methods), _as_list(metrics), _as_list(budgets), against)
        selection.check(tasks)
        latex = paper_latex(tasks, selection)
        warning = glyph_warning(latex)
        if warning:
            warnings.warn(warning, stacklevel=2)
        return latex

    def __repr__(self) -> str:
        return "\n\n".join([*(table.text() for table in self._tables()), "\n".join(self._footer())])

    def _repr_html_(self) -> str:
        from .pages import as_html

        footer = "<br>".join(map(html.escape, self._footer()))
        return "".join(map(as_html, self._tables())) + f"<p>{footer}</p>"

    @cached_property
    def _standings(self) -> dict[str, TaskStandings]:
        return run_standings(self._results)

    def _tables(self) -> list[Table]:
        tasks = list(self._standings.values())
        tables = region_tables(tasks, all_intervals=True)
        for task in tasks:
            tables += task_tables(task)
        return tables

    def _footer(self) -> list[str]:
        tasks = list(self._standings.values())
        lines = [*legend(tasks), f"Results saved in {self._path}; `benchmark report` draws them."]
        for task in tasks:
            verdicts = verdict_lines(task)
            if verdicts:
                lines += ["", verdict_heading(task), *(f"  {line}" for line in verdicts)]
        return [printable(line) for line in lines]


def _as_list(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | int) else list(given)


def sample_row(sample: SampleScore) -> dict[str, Any]:
    chances = {f"{name}_chance": value for name, value in sample.chance.items()}
    return sample.model_dump(exclude={"metrics", "chance"}, exclude_none=True) | sample.metrics | chances


def record(result: Result, standings: TaskStandings) -> dict[str, Any]:
    """Return a result as the dictionary that `--json` prints.

    `rank` is among the run's own methods. The rank that tables show is `rank_with_published`, of `out_of`.
    Both are in the `division`, which is one of the row's `divisions`.
    """
    summary = result.summary.as_json() if result.summary else {"samples": 0, "metrics": {}}
    row = standings.row_of(result.method.label) if result.summary else None
    rank_in_run = standings.own_ranks.get(row.label) if row else None
    rank = row.rank if row else None
    cost = cost_of(result)
    return {
        "method": result.method.label,
        "task": result.task.name,
        "control": result.method.control,
        "status": result.status,
        "reason": result.reason,
        "trials": len(result.trials),
        "certified": sum(trial.certificate.certified for trial in result.trials),
        **summary,
        "rank": list(rank_in_run) if rank_in_run else None,
        "rank_with_published": list(rank) if rank else None,
        "out_of": standings.out_of if rank else None,
        "is_leader": row.leader if row and rank else None,
        "beats_controls": row.beats_controls if row else None,
        "passes": cost.passes if cost else None,
        "fit_passes": cost.fit_passes if cost and cost.passes is not None else None,
        "divisions": list(divisions_of(cost)) if row and row.contends else [],
        "division": standings.cap if rank else None,
        "unranked": f"it {apart_words(row.apart)}" if row and row.apart else None,
    }


def flattened(nested: dict[str, Any]) -> dict[str, Any]:
    """Flatten a record, so that it has one value for each key."""
    keys = list(nested)
    before_ranks = keys[: keys.index(_RANKS[0])]
    after_ranks = keys[keys.index(_RANKS[-1]) + 1 :]
    flat = {key: nested[key] for key in before_ranks if not isinstance(nested[key], dict)}
    for name, estimate in nested["metrics"].items():
        if "@" not in name:
            for part, value in estimate.items():
                column = name if part == "mean" else f"{name}_{part}"
                flat[column] = value
    flat |= {f"{name}_reading": reading for name, reading in nested.get("readings", {}).items()}
    for side in ("present", "absent"):
        estimates = nested.get(side, {})
        flat |= {f"{name}_{side}": estimates[name]["mean"] for name in (ATTR, PRECISION) if name in estimates}
    for key in _RANKS:
        flat[f"{key}_best"], flat[f"{key}_worst"] = nested[key] or (None, None)
    return flat | {key: nested[key] for key in after_ranks if key != "divisions"}
