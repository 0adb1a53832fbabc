"""A saved run as one HTML file with its figures, or as tables in another format."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._base.errors import BenchmarkError
from .._base.files import slug, write_atomically
from .._base.progress import Progress
from .._base.registry import DISTRIBUTION
from .._contracts.metric import ATTR
from .._scores.metric_lookup import metrics_of
from .._scores.standings import TaskStandings, run_standings
from .._scores.summary import by_task
from .._store.privacy import for_a_report
from .._store.records import Certificates, Result
from .._store.run_folder import RunFolder, require_comparable
from .commands import command_for
from .evaluation import flattened, record
from .latex import as_latex
from .names import paper_of, with_titles
from .paper_format import paper_latex, paper_tables
from .ranking import ranking_bars
from .region_table import region_tables
from .score_tables import difference_tables, task_tables
from .summary import summary_of
from .table import Table, as_csv
from .trial_tables import certificate_table, experiment_tables
from .wording import fault_in, illustration_key, legend, task_title

FORMATS = {"html": "html", "text": "txt", "markdown": "md", "latex": "tex", "paper": "tex", "csv": "csv"}
_MOST_COLUMNS = 6


@dataclass(frozen=True)
class _Section:
    record: Result | Certificates
    """Whichever holds the task's trials."""
    standings: TaskStandings | None
    """None if the task was only trained."""
    certificates: Certificates | None


class Report:
    def __init__(self, folder: RunFolder, against: str | None, results: Sequence[Result] | None = None) -> None:
        """Of all that the folder holds, unless `results` are given. People send it on, so it has no path or secret."""
        trained = {each.task.name: for_a_report(each) for each in folder.certificates()} if results is None else {}
        saved = folder.results() if results is None else results
        results = list(map(for_a_report, saved))
        labels = {own.method.label: shown.method.label for own, shown in zip(saved, results, strict=True)}
        self._folder, self._against = folder, against and labels.get(against, against)
        self._saved = {(shown.task.name, shown.method.label): own for own, shown in zip(saved, results, strict=True)}
        scored = by_task(results)
        for members in scored.values():
            require_comparable(members)
        standings = run_standings(results)
        self._tasks = list(standings.values())
        self._sections = []
        for name in sorted({*scored, *trained}):
            records: list[Result | Certificates] = [*scored.get(name, []), *filter(None, [trained.get(name)])]
            fullest = max(records, key=lambda each: len(each.trials))
            self._sections.append(_Section(fullest, standings.get(name), trained.get(name)))
        if not self._sections:
            raise BenchmarkError(f"{folder.path} holds no results. Give the folder that `evaluate` or `train` names.")
        with_scores = {result.method.label for result in saved if result.summary}
        if against is not None and against not in with_scores:
            raise BenchmarkError.unknown("method", against, with_scores)

    def tables(self, kind: str) -> str:
        if kind == "csv":
            return as_csv([row for section in self._sections for row in self._rows(section)]).rstrip("\n")
        if kind == "paper":
            return paper_latex(self._tasks)
        tables = [table for section in self._sections for table in self._tables(section)]
        if kind == "latex":
            summaries = paper_tables(self._tasks, with_published=False)
            return "\n\n".join(as_latex(with_titles(table)) for table in [*summaries, *tables])
        tables = [*region_tables(self._tasks, all_intervals=True), *tables]
        return "\n\n".join(getattr(table, kind)() for table in tables)

    def write_html(self, out: Path, *, with_files: bool = True) -> Path:
        """The page is the same either way. Its plots take seconds to draw as files, so `evaluate` does without."""
        from .pages import render

        results = [result for task in self._tasks for result in task.results]
        asked = [result for result in results if not result.method.control]
        controls = {each.method.label: paper_of(each.method.label) for each in results if each.method.control}
        has_a_command = bool(asked) and not any(result.is_on_a_dataset for result in asked)  # only Python gives one
        page = render(
            "report.html",
            summary=summary_of(self._tasks),
            date=self._folder.saved_on(),
            release=", ".join(dict.fromkeys(str(each.environment.get(DISTRIBUTION)) for each in asked)),
            command=command_for(asked) if has_a_command else None,
            sections=[
                self._page_section(each, self._plots(each, out / "figures", with_files)) for each in self._sections
            ],
            legend=legend(self._tasks),
            controls={label: paper.summary for label, paper in controls.items() if paper},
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

    def _plots(self, section: _Section, figure_folder: Path, with_files: bool) -> dict[str, bytes]:
        """Those that the page shows as pictures. It draws its own ranking."""
        task = section.record.task
        if not (with_files or task.plots or section.certificates):
            return {}
        from .figures import as_file, portrait_figure, ranking_figure, study_figure

        methods = section.standings.results if section.standings else []
        rows = {each.method.label: each.trials for each in methods if each.status == "ok" and not each.method.control}
        figures = {
            f"{plot.y}-by-{plot.x}": study_figure(task.name, plot, rows or {"": section.record.trials})
            for plot in task.plots
        }
        if with_files and not task.plots and section.standings and section.standings.scored:
            figures["ranking"] = ranking_figure(section.standings)
        if section.certificates and section.certificates.portraits:
            figures["models"] = portrait_figure(section.certificates.portraits)
        pictures = {}
        for name, figure in figures.items():
            if figure is not None:
                pictures[name] = as_file(figure, "png")
                for kind in ("png", "pdf") if with_files else ():
                    content = pictures[name] if kind == "png" else as_file(figure, kind)
                    write_atomically(figure_folder / f"{slug(task.name)}-{slug(name)}.{kind}", content)
        return {name: picture for name, picture in pictures.items() if name != "ranking"}

    def _page_section(self, section: _Section, pictures: dict[str, bytes]) -> dict[str, Any]:
        standings, is_study = section.standings, bool(section.record.task.plots)
        return {
            "name": section.record.task.name,
            "title": task_title(section.record),
            "ranking": ranking_bars(standings) if standings and standings.scored and not is_study else None,
            "tables": [piece for table in self._tables(section) for piece in table.in_pieces(_MOST_COLUMNS)],
            "pictures": pictures,
            "certificates": certificate_table(section.record) if section.record.trials else None,
        } | (self._cases(standings) if standings else {"methods": [], "key": None})

    def _cases(self, standings: TaskStandings) -> dict[str, Any]:
        """Each method's gallery. A study's method has one even if no trial was certified."""
        methods, key = [], None
        for result in standings.results:
            gallery = self._folder.gallery(self._saved[result.task.name, result.method.label])
            if result.status == "ok" and not result.method.control and gallery and gallery.cases:
                parts = {trial.name: trial.manipulation for trial in result.trials}
                own = {parts.get(case.trial) for case in gallery.cases}
                cases = [(case, fault_in(case, standings.input_metric)) for case in gallery.cases]
                part = own.pop() if len(own) == 1 < len(set(parts.values())) else None
                methods.append({"label": result.method.label, "part": part, "cases": cases})
                key = illustration_key(gallery.cases[0].illustration)
        known = metrics_of(*standings.results)
        added = [metric.name for result in standings.results for metric in result.metrics if metric.title]
        shown = [known[name] for name in dict.fromkeys([standings.input_metric.name, ATTR, *added]) if name in known]
        return {"methods": methods, "key": key, "case_metrics": shown}


def write_run_report(path: Path, results: Sequence[Result], progress: Progress) -> Path:
    """Of the whole folder. If other files there are at fault, the run that has just ended still gets its report."""
    try:
        report = Report(RunFolder(path), None)
    except BenchmarkError as error:
        progress.note(f"The report shows this run alone. {error}")
        report = Report(RunFolder(path), None, results)
    return report.write_html(path, with_files=False)
