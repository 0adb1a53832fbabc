"""A saved run as one HTML file with its figures, or as tables in another format."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._base.errors import BenchmarkError
from .._base.files import slug, write_atomically
from .._base.progress import Progress
from .._base.registry import DISTRIBUTION
from .._contracts.metric import ATTR
from .._scores.against import Comparison
from .._scores.metric_lookup import metrics_of
from .._scores.standings import TaskStandings, run_standings
from .._scores.summary import by_task
from .._store.privacy import for_a_report
from .._store.records import Certificates, Gallery, Result
from .._store.run_folder import RunFolder, require_comparable
from .captions import tasks_note
from .commands import commands_for
from .evaluation import flattened, record
from .findings import finding_tables
from .latex import as_latex
from .names import paper_of, with_titles
from .paper_format import paper_latex
from .paper_rows import Selection
from .ranking import ranking_bars
from .region_table import region_tables
from .score_tables import comparison_in_a_run, difference_tables, task_tables
from .summary import summary_of
from .table import Table, as_csv
from .trial_tables import certificate_table, experiment_tables
from .wording import fault_in, gallery_caption, illustration_key, legend, task_title

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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
    def __init__(self, folder: RunFolder, selection: Selection, results: Sequence[Result] | None = None) -> None:
        """Report on all that the folder holds, unless `results` are given.

        People send the report on, so it holds no path or secret.
        """
        trained = {}
        if results is None:
            trained = {certificates.task.name: for_a_report(certificates) for certificates in folder.certificates()}
        saved = folder.results() if results is None else results
        results = [for_a_report(result) for result in saved]

        # Redaction can change a label. The selection and the folder's galleries go by the label as it was saved.
        labels = {}
        self._saved = {}
        for original, redacted in zip(saved, results, strict=True):
            labels[original.method.label] = redacted.method.label
            self._saved[redacted.task.name, redacted.method.label] = original
        self._folder = folder
        self._against = labels.get(selection.against, selection.against) if selection.against else None
        methods = [labels.get(name, name) for name in selection.methods]
        self._selection = replace(selection, methods=methods, against=self._against)

        scored = by_task(results)
        for members in scored.values():
            require_comparable(members)
        standings = run_standings(results)
        self._tasks = list(standings.values())
        self._sections = []
        for name in sorted({*scored, *trained}):
            records: list[Result | Certificates] = list(scored.get(name, []))
            if name in trained:
                records.append(trained[name])
            fullest = max(records, key=lambda candidate: len(candidate.trials))
            self._sections.append(_Section(fullest, standings.get(name), trained.get(name)))
        if not self._sections:
            raise BenchmarkError(f"{folder.path} holds no results. Give the folder that `evaluate` or `train` names.")
        self._selection.check(self._tasks)

    def tables(self, kind: str) -> str:
        if kind == "csv":
            rows = []
            for section in self._sections:
                rows += self._rows(section)
            return as_csv(rows).rstrip("\n")
        if kind == "paper":
            return paper_latex(self._tasks, self._selection)
        tables = []
        for section in self._sections:
            tables += self._tables(section)
        first = region_tables(self._tasks, all_intervals=True)
        if kind == "latex":
            first = [replace(table, notes=[*table.notes, tasks_note(self._tasks)]) for table in first]
        tables = [*finding_tables(self._tasks), *first, *tables]
        if kind == "latex":
            return "\n\n".join(as_latex(with_titles(table)) for table in tables)
        return "\n\n".join(getattr(table, kind)() for table in tables)

    def write_html(self, out: Path, *, with_files: bool = True) -> Path:
        """Write report.html and, if `with_files`, its plots as files.

        The page is the same either way. The plots take seconds to draw as files, so `evaluate` does without.
        """
        from .pages import render

        asked = []
        controls = {}
        for task in self._tasks:
            for result in task.results:
                if result.method.control:
                    controls[result.method.label] = paper_of(result.method.name)
                else:
                    asked.append(result)
        has_a_command = bool(asked) and not any(result.is_on_a_dataset for result in asked)  # only Python gives one
        releases = dict.fromkeys(str(result.environment.get(DISTRIBUTION)) for result in asked)
        page = render(
            "report.html",
            findings=finding_tables(self._tasks),
            summary=summary_of(self._tasks),
            date=self._folder.saved_on(),
            release=", ".join(releases),
            commands=commands_for(asked) if has_a_command else [],
            sections=[
                self._page_section(section, self._plots(section, out / "figures", with_files))
                for section in self._sections
            ],
            legend=legend(self._tasks),
            controls={label: paper.summary for label, paper in controls.items() if paper},
        )
        write_atomically(out / "report.html", page)
        return out / "report.html"

    def _tables(self, section: _Section) -> list[Table]:
        tables = task_tables(section.standings) if section.standings else []
        if section.certificates:
            tables += experiment_tables(section.certificates)
            if not tables:
                tables.append(certificate_table(section.record))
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
        rows = [flattened(record(result, section.standings)) for result in section.standings.results]
        comparison = comparison_in_a_run(section.standings, self._against) if self._against else None
        if comparison:
            for row in rows:
                row |= _difference_fields(row["method"], comparison)
        return rows

    def _plots(self, section: _Section, figure_folder: Path, with_files: bool) -> dict[str, bytes]:
        """Draw a section's plots, and return those that the page shows as pictures. It draws its own ranking."""
        task = section.record.task
        if not (with_files or task.plots or section.certificates):
            return {}
        from .figures import as_file, portrait_figure, ranking_figure, study_figure

        rows = {}
        if section.standings:
            for result in section.standings.results:
                if result.status == "ok" and not result.method.control:
                    rows[result.method.label] = result.trials
        if not rows:  # with no method, the plots show the models' own measurements
            rows[""] = section.record.trials
        figures = {f"{plot.y}-by-{plot.x}": study_figure(task.name, plot, rows) for plot in task.plots}
        if with_files and not task.plots and section.standings and section.standings.scored:
            figures["ranking"] = ranking_figure(section.standings)
        if section.certificates and section.certificates.portraits:
            figures["models"] = portrait_figure(section.certificates.portraits)
        on_the_page = figures.keys() - {"ranking"}
        if with_files and section.standings:
            figures |= self._map_figures(section.standings)

        pictures = {}
        for name, figure in figures.items():
            if figure is None:
                continue
            pictures[name] = as_file(figure, "png")
            if with_files:
                stem = f"{slug(task.name)}-{slug(name)}"
                write_atomically(figure_folder / f"{stem}.png", pictures[name])
                write_atomically(figure_folder / f"{stem}.pdf", as_file(figure, "pdf"))
        return {name: picture for name, picture in pictures.items() if name in on_the_page}

    def _map_figures(self, standings: TaskStandings) -> dict[str, "Figure"]:
        from .map_figures import maps_figure

        figures = {}
        for result in standings.results:
            label = result.method.label
            gallery = self._gallery(result)
            if gallery and gallery.illustrated:
                figures[f"maps-{label}"] = maps_figure(f"{result.task.name}: {label}", gallery.illustrated)
        return figures

    def _gallery(self, result: Result) -> Gallery | None:
        """Return the gallery of a method that has scores. A control's is never shown."""
        if result.status != "ok" or result.method.control:
            return None
        return self._folder.gallery(self._saved[result.task.name, result.method.label])

    def _page_section(self, section: _Section, pictures: dict[str, bytes]) -> dict[str, Any]:
        standings = section.standings
        is_study = bool(section.record.task.plots)
        tables = []
        for table in self._tables(section):
            tables += table.in_pieces(_MOST_COLUMNS)
        contents = {
            "name": section.record.task.name,
            "title": task_title(section.record),
            "ranking": ranking_bars(standings) if standings and standings.scored and not is_study else None,
            "metric": standings.metric if standings else None,
            "cap": standings.cap if standings else None,
            "tables": tables,
            "pictures": pictures,
            "certificates": certificate_table(section.record) if section.record.trials else None,
        }
        if standings:
            return contents | self._cases(standings)
        return contents | {"methods": []}

    def _cases(self, standings: TaskStandings) -> dict[str, Any]:
        """Collect each method's gallery. A study's method has one even if no trial was certified."""
        methods = []
        for result in standings.results:
            gallery = self._gallery(result)
            if gallery and gallery.cases:
                methods.append(
                    {
                        "label": result.method.label,
                        "caption": gallery_caption(gallery, result, standings.input_metric),
                        "headings": ["Best", "Median", "Worst"] if gallery.inputs else ["Example"] * len(gallery.cases),
                        "cases": [(case, fault_in(case, standings.input_metric)) for case in gallery.cases],
                        "key": illustration_key(gallery.cases[0].illustration, signed=gallery.signed),
                    }
                )

        known = metrics_of(*standings.results)
        names = [standings.input_metric.name, ATTR]
        for result in standings.results:
            names += [metric.name for metric in result.metrics if metric.title]
        case_metrics = [known[name] for name in dict.fromkeys(names) if name in known]
        return {"methods": methods, "case_metrics": case_metrics}


def _difference_fields(label: str, comparison: Comparison) -> dict[str, object]:
    fields: dict[str, object] = {"against": comparison.reference.label}
    for metric, by_label in comparison.differences.items():
        if label in by_label:
            key = f"{metric.name}_difference"
            fields[key] = by_label[label].mean
            fields[f"{key}_half_width"] = by_label[label].half_width
            fields[f"{key}_p"] = by_label[label].p_value
    return fields


def write_run_report(path: Path, results: Sequence[Result], progress: Progress) -> Path:
    """Write the report of the whole folder.

    If other files there are at fault, the run that has just ended still gets its report.
    """
    try:
        report = Report(RunFolder(path), Selection())
    except BenchmarkError as error:
        progress.note(f"The report shows this run alone. {error}")
        report = Report(RunFolder(path), Selection(), results)
    return report.write_html(path, with_files=False)
