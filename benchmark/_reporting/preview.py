"""A look at a task's data."""

import io
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.image import imread

from .._core.files import slug, write_atomically
from .._core.illustration import Illustration
from .._core.store import TrainedModel
from .._core.task import Trial
from .._data.modality import modality_named
from .._running.plan import Job
from .._running.steps import Workplace
from .._scoring.subject import illustrate
from .._training.train import load_model
from .figures import as_file
from .sheet import sheet
from .table import printable

Shown = tuple[int, Illustration]
"""An input's class, and the input."""
_MARKS = {"region": "[[{}]]", "noncorrelating": "(({}))", "other": "{}"}


def preview(job: Job, out: Path, place: Workplace) -> str:
    """What to print."""
    shown = {trial.name: _inputs(job, trial, place) for trial in job.trials}
    title, (_, first) = f"{job.task.name}: {job.source.info.description}", shown[job.trials[0].name][0]
    if not first.pictures:
        return _listing(title, shown, paired=first.caption is None)
    if first.caption is None:
        picture = _contact_sheet(title, shown)
    else:
        cells = [(f"{name}, class {label}", each) for name, inputs in shown.items() for label, each in inputs]
        picture = as_file(sheet(title, cells), "png")
    write_atomically(file := out / f"preview-{slug(job.task.name)}.png", picture)
    return f"{job.task.name}: wrote {file}"


def _inputs(job: Job, trial: Trial, place: Workplace) -> list[Shown]:
    """Each input with what its recipe says of it, or else in two classes."""
    data, modality = trial.data.build(job.source, place.progress), modality_named(job.task.modality)
    indices = range(min(job.samples or 1, data.size("test")))
    if trial.recipe.annotate(None, data, trial.labelling, 0) is not None:
        trained = place.store.read(TrainedModel, job.model_keys[trial.name])
        weights = trained and place.store.read_weights(trained.weights_at(trial.checkpoint))
        model = load_model(trial, data, weights, place.pick_device("cpu")) if isinstance(weights, bytes) else None
        labels = data.examples("test", indices, trial.labelling).labels
        return [(labels[index], illustrate(trial, modality, data, model, index, None)) for index in indices]
    shown = []
    for index in indices:
        versions = [data.examples("test", [index], trial.labelling, swapped=swapped) for swapped in (False, True)]
        shown += sorted(((each.labels[0], modality.illustrate(each, 0)) for each in versions), key=lambda pair: pair[0])
    return shown


def _listing(title: str, shown: Mapping[str, Sequence[Shown]], *, paired: bool) -> str:
    key = "[[This]] is the region; ((this)) says nothing of the label."
    lines = [title, f"Each input in two classes. {key}" if paired else key]
    for name, inputs in shown.items():
        lines += ["", name]
        for label, illustration in inputs:
            words = [_MARKS[t.role].format(f"{t.text}: {t.tag}" if t.tag else t.text) for t in illustration.tokens]
            lines.append(_indented(" ".join(words), f"  class {label}: "))
            lines += [_indented(illustration.caption, "")] if illustration.caption else []
    return "\n".join(lines)


def _indented(text: str, head: str) -> str:
    return textwrap.fill(printable(text), 110, initial_indent=head.ljust(11), subsequent_indent=" " * 11)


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
