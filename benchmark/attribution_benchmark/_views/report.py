"""A saved run as one HTML file with its figures, or as tables in another format."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._base.errors import BenchmarkError
from .._base.files import slug, write_atomically
from .._contracts.metric import ATTR, PRECISION
from .._scores.metric_lookup import metrics_of
from .._scores.summary import by_task
from .._store.records import Certificates, Result
from .._store.run_folder import RunFolder
from .comparison_table import comparison_table, differences
from .evaluation import flat_row, with_ranks
from .latex import as_latex
from .paper_tables import for_a_paper, paper_latex, paper_tables
from .score_tables import certificate_table, legend, task_tables, task_title
from .studies import experiment_tables
from .table import Table, as_csv
from .verdict import BASIS, verdicts
from .weak_spots import weak_spots

FORMATS = {"html": "html", "text": "txt", "markdown": "md", "latex": "tex", "paper": "tex", "csv": "csv"}


@dataclass(frozen=True)
class _Section:
    record: Result | Certificates
    """Whichever holds the task's trials."""
    results: Sequence[Result]
    certificates: Certificates | None

    @property
    def methods(self) -> list[Result]:
        return [result for result in self.results if result.status == "ok" and not result.method.control]


class Report:
    def __init__(self, folder: RunFolder, against: str | None, results: Sequence[Result] | None = None) -> None:
        """Of all that the folder holds, unless `results` are given."""
        self._folder, self._against = folder, against
        self._results = folder.results() if results is None else results
        certificates = folder.certificates() if results is None else []
        scored, trained = by_task(self._results), {each.task.name: each for each in certificates}
        self._sections = []
        for name in sorted({*scored, *trained}):
            results = scored.get(name, [])
            require_comparable(results)
            records: list[Result | Certificates] = [*results, *filter(None, [trained.get(name)])]
            self._sections.append(_Section(max(records, key=lambda r: len(r.trials)), results, trained.get(name)))
        if not self._sections:
            raise BenchmarkError(f"{folder.path} holds no results. Give the folder that `evaluate` or `train` names.")
        labels = {result.method.label for result in self._results if result.summary}
        if against is not None and against not in labels:
            raise BenchmarkError.unknown("method", against, labels)

    def tables(self, kind: str) -> str:
        if kind == "csv":
            return as_csv([row for section in self._sections for row in self._rows(section)]).rstrip("\n")
        if kind == "paper":
            return paper_latex(self._results)
        tables = [table for section in self._sections for table in self._tables(section)]
        if kind == "latex":
            summaries = paper_tables(self._results, with_published=False)
            return "\n\n".join(map(as_latex, [*summaries, *map(for_a_paper, tables)]))
        return "\n\n".join(getattr(table, kind)() for table in tables)

    def write_html(self, out: Path, *, with_plots: bool = True) -> Path:
        """Plots take seconds to draw, so `evaluate` leaves them to `report`."""
        from .pages import render

        sections = [
            self._page_section(section, self._plots(section, out / "figures") if with_plots else {})
            for section in self._sections
        ]
        page = render("report.html", sections=sections, legend=legend(self._results), basis=BASIS, plots=with_plots)
        write_atomically(out / "report.html", page)
        return out / "report.html"

    def _tables(self, section: _Section) -> list[Table]:
        tables = task_tables(section.results) if section.results else []
        if section.certificates:
            tables += experiment_tables(section.certificates) or ([] if tables else [certificate_table(section.record)])
        compared = comparison_table(section.results, self._against) if self._against else None
        return [*tables, *filter(None, [compared])]

    def _rows(self, section: _Section) -> list[dict[str, object]]:
        if not section.results:
            return [
                {"task": section.record.task.name, "trial": trial.name, "manipulation": trial.manipulation}
                | trial.factors
                | trial.certificate.model_dump(exclude={"measurements", "caveats"})
                | trial.certificate.measurements
                for trial in section.record.trials
            ]
        compared = differences(section.results, self._against) if self._against else {}
        rows = [flat_row(result, rank) for result, rank in with_ranks(section.results)]
        for row in rows:
            for metric, found in compared.get(row["method"], {}).items():
                row |= {f"{metric}_difference": found.mean, f"{metric}_difference_half_width": found.half_width}
        return rows

    def _plots(self, section: _Section, figure_folder: Path) -> dict[str, bytes]:
        from .figures import as_file, portrait_figure, ranking_figure, study_figure

        task = section.record.task
        rows = {result.method.label: result.trials for result in section.methods} or {"": section.record.trials}
        figures = {f"{plot.y}-by-{plot.x}": study_figure(task.name, plot, rows) for plot in task.plots}
        if not task.plots and any(result.summary for result in section.results):
            figures["ranking"] = ranking_figure(section.results)
        if section.certificates and section.certificates.portraits:
            figures["models"] = portrait_figure(section.certificates.portraits)
        pictures = {}
        for name, figure in figures.items():
            if figure is not None:
                files = {kind: as_file(figure, kind) for kind in ("png", "pdf")}
                for kind, content in files.items():
                    write_atomically(figure_folder / f"{slug(task.name)}-{slug(name)}.{kind}", content)
                pictures[name] = files["png"]
        return pictures

    def _page_section(self, section: _Section, pictures: dict[str, bytes]) -> dict[str, Any]:
        task = section.record.task
        known, headline = metrics_of(*section.results), PRECISION if task.across_models else task.headline
        own = [metric.name for result in section.results for metric in result.metrics if metric.title]
        return {
            "name": task.name,
            "title": task_title(section.record),
            "case_metrics": [known[name] for name in dict.fromkeys([ATTR, headline, *own])],
            "verdicts": verdicts(section.results) if section.results else [],
            "tables": self._tables(section),
            "pictures": pictures,
            "certificates": certificate_table(section.record) if section.record.trials else None,
            "methods": [
                {"label": each.method.label, "remarks": weak_spots(each), "gallery": self._folder.gallery(each)}
                for each in section.methods
            ],
        }


def require_comparable(results: Sequence[Result]) -> None:
    """A folder that is given as --out twice may hold results that do not belong in one table."""
    kinds = {
        (
            r.task.version,
            r.source.digest,
            r.scoring_version,
            tuple((t.name, t.scores and len(t.scores.samples)) for t in r.trials),
        ): r
        for r in results
        if r.status == "ok"
    }
    if len(kinds) > 1:
        first, second, *_ = kinds.values()
        raise BenchmarkError(
            f"On {first.task.name}, {first.method.label} and {second.method.label} were run with different data, "
            "versions, trials or samples. Evaluate them in one command, with a new --out."
        )
