"""A saved run as one HTML file with its figures, or as tables in another format."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._base.errors import BenchmarkError
from .._base.files import slug, write_atomically
from .._contracts.metric import ATTR
from .._scores.metric_lookup import metrics_of
from .._scores.standings import TaskStandings, run_standings
from .._scores.summary import by_task
from .._store.records import Certificates, Result
from .._store.run_folder import RunFolder
from .evaluation import flattened, record
from .latex import as_latex
from .names import with_titles
from .score_tables import difference_tables, paper_latex, paper_tables, task_tables
from .table import Table, as_csv
from .trial_tables import certificate_table, experiment_tables
from .wording import VERDICT_BASIS, illustration_key, legend, task_title, verdict_lines, weak_spot_lines

FORMATS = {"html": "html", "text": "txt", "markdown": "md", "latex": "tex", "paper": "tex", "csv": "csv"}


@dataclass(frozen=True)
class _Section:
    record: Result | Certificates
    """Whichever holds the task's trials."""
    standings: TaskStandings | None
    """None if the task was only trained."""
    certificates: Certificates | None


class Report:
    def __init__(self, folder: RunFolder, against: str | None, results: Sequence[Result] | None = None) -> None:
        """Of all that the folder holds, unless `results` are given."""
        self._folder, self._against = folder, against
        trained = {each.task.name: each for each in folder.certificates()} if results is None else {}
        results = folder.results() if results is None else results
        scored = by_task(results)
        for members in scored.values():
            require_comparable(members)
        standings = run_standings(results)
        self.tasks = list(standings.values())
        self._sections = []
        for name in sorted({*scored, *trained}):
            records: list[Result | Certificates] = [*scored.get(name, []), *filter(None, [trained.get(name)])]
            fullest = max(records, key=lambda each: len(each.trials))
            self._sections.append(_Section(fullest, standings.get(name), trained.get(name)))
        if not self._sections:
            raise BenchmarkError(f"{folder.path} holds no results. Give the folder that `evaluate` or `train` names.")
        labels = {row.label for task in self.tasks for row in task.scored}
        if against is not None and against not in labels:
            raise BenchmarkError.unknown("method", against, labels)

    def tables(self, kind: str) -> str:
        if kind == "csv":
            return as_csv([row for section in self._sections for row in self._rows(section)]).rstrip("\n")
        if kind == "paper":
            return paper_latex(self.tasks)
        tables = [table for section in self._sections for table in self._tables(section)]
        if kind == "latex":
            summaries = paper_tables(self.tasks, with_published=False)
            return "\n\n".join(as_latex(with_titles(table)) for table in [*summaries, *tables])
        return "\n\n".join(getattr(table, kind)() for table in tables)

    def write_html(self, out: Path, *, with_plots: bool = True) -> Path:
        """Plots take seconds to draw, so `evaluate` leaves them to `report`."""
        from .pages import render

        sections = [
            self._page_section(section, self._plots(section, out / "figures") if with_plots else {})
            for section in self._sections
        ]
        page = render(
            "report.html", sections=sections, legend=legend(self.tasks), basis=VERDICT_BASIS, plots=with_plots
        )
        write_atomically(out / "report.html", page)
        return out / "report.html"

    def _tables(self, section: _Section) -> list[Table]:
        tables = task_tables(section.standings) if section.standings else []
        if section.certificates:
            tables += experiment_tables(section.certificates) or ([] if tables else [certificate_table(section.record)])
        if section.standings and self._against:
            tables += difference_tables(section.standings, self._against)
        return tables

    def _rows(self, section: _Section) -> list[dict[str, object]]:
        if section.standings is None:
            return [
                {"task": section.record.task.name, "trial": trial.name, "manipulation": trial.manipulation}
                | trial.factors
                | trial.certificate.model_dump(exclude={"measurements", "caveats"})
                | trial.certificate.measurements
                for trial in section.record.trials
            ]
        compared = section.standings.differences(self._against) if self._against else {}
        rows = [flattened(record(result, section.standings)) for result in section.standings.results]
        for row in rows:
            for metric, found in compared.get(row["method"], {}).items():
                key = f"{metric.name}_difference"
                row |= {key: found.mean, f"{key}_half_width": found.half_width}
        return rows

    def _plots(self, section: _Section, figure_folder: Path) -> dict[str, bytes]:
        from .figures import as_file, portrait_figure, ranking_figure, study_figure

        task = section.record.task
        methods = section.standings.results if section.standings else []
        rows = {each.method.label: each.trials for each in methods if each.status == "ok" and not each.method.control}
        figures = {
            f"{plot.y}-by-{plot.x}": study_figure(task.name, plot, rows or {"": section.record.trials})
            for plot in task.plots
        }
        if not task.plots and section.standings and section.standings.scored:
            figures["ranking"] = ranking_figure(section.standings)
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
        return {
            "name": section.record.task.name,
            "title": task_title(section.record),
            "verdicts": verdict_lines(section.standings) if section.standings else [],
            "tables": self._tables(section),
            "pictures": pictures,
            "certificates": certificate_table(section.record) if section.record.trials else None,
        } | (self._cases(section.standings) if section.standings else {"methods": [], "key": None})

    def _cases(self, standings: TaskStandings) -> dict[str, Any]:
        """Each method's weak spots and gallery. A study's method has a gallery even if no trial was certified."""
        methods, key = [], None
        for result in standings.results:
            if result.status == "ok" and not result.method.control:
                row, gallery = standings.row_of(result.method.label), self._folder.gallery(result)
                spots = weak_spot_lines([row]) if row else []
                methods.append({"label": result.method.label, "weak_spots": spots, "gallery": gallery})
                if gallery and gallery.cases:
                    key = illustration_key(gallery.cases[0].illustration)
        known = metrics_of(*standings.results)
        own = [metric.name for result in standings.results for metric in result.metrics if metric.title]
        shown = [known[name] for name in dict.fromkeys([ATTR, standings.input_metric.name, *own]) if name in known]
        return {"methods": methods, "key": key, "case_metrics": shown}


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
