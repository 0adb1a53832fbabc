"""A look at a task's data."""

import io
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.image import imread

from .._core.files import slug, write_atomically
from .._core.illustration import Illustration
from .._core.progress import Progress
from .._core.task import Trial
from .._data.modality import modality_named
from .._running.plan import Job
from .table import printable

Shown = tuple[int, Illustration]


def preview(job: Job, out: Path, progress: Progress) -> str:
    """What to print."""
    shown = {trial.name: _in_two_classes(job, trial, progress) for trial in job.trials}
    if not any(illustration.pictures for inputs in shown.values() for _, illustration in inputs):
        return _listing(f"{job.task.name}: {job.source.info.description}", shown)
    file = out / f"preview-{slug(job.task.name)}.png"
    write_atomically(file, _contact_sheet(f"{job.task.name}: {job.source.info.description}", shown))
    return f"{job.task.name}: wrote {file}"


def _in_two_classes(job: Job, trial: Trial, progress: Progress) -> list[Shown]:
    data, modality = trial.data.build(job.source, progress), modality_named(job.task.modality)
    shown = []
    for index in range(min(job.samples, data.size("test"))):
        versions = [data.examples("test", [index], trial.labelling, swapped=swapped) for swapped in (False, True)]
        shown += sorted(((each.labels[0], modality.illustrate(each, 0)) for each in versions), key=lambda pair: pair[0])
    return shown


def _listing(title: str, shown: Mapping[str, Sequence[Shown]]) -> str:
    marks = {"region": "[[{}]]", "noncorrelating": "(({}))", "other": "{}"}
    lines = [title, "Each input in two classes. [[This]] is the region; ((this)) says nothing of the label."]
    for name, inputs in shown.items():
        lines += ["", name]
        for label, illustration in inputs:
            text = printable(" ".join(marks[token.role].format(token.text) for token in illustration.tokens))
            lines.append(textwrap.fill(text, 110, initial_indent=f"  class {label}: ", subsequent_indent=" " * 11))
    return "\n".join(lines)


def _contact_sheet(title: str, shown: Mapping[str, Sequence[Shown]]) -> bytes:
    columns = max(map(len, shown.values()))
    height, width = imread(io.BytesIO(next(iter(shown.values()))[0][1].pictures[0])).shape[:2]
    stretch = (width / height) ** 0.5
    figure = Figure(
        figsize=(max(1.6 * stretch * columns, 7), (1.6 / stretch + 0.2) * len(shown) + 0.7), layout="constrained"
    )
    figure.suptitle(f"{title}\nEach input in two classes; the region is outlined in green.", parse_math=False)
    for row, (name, inputs) in zip(figure.subplots(len(shown), columns, squeeze=False), shown.items(), strict=True):
        row[0].set_ylabel(name, parse_math=False)
        for axes, (label, illustration) in zip(row, inputs, strict=False):
            axes.imshow(imread(io.BytesIO(illustration.pictures[0])))
            axes.set(xticks=[], yticks=[])
            axes.set_title(f"class {label}", fontsize=9)
    figure.savefig(file := io.BytesIO(), format="png", dpi=130)
    return file.getvalue()
