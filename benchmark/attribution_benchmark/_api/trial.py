"""`benchmark.load_trial`: one model with its inputs, to work with by hand."""

from __future__ import annotations

import copy
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from matplotlib.figure import Figure
from numpy.typing import NDArray
from torch import Tensor, nn

from .._base.copying import copy_model
from .._base.errors import BenchmarkError, MethodError, MethodFailed
from .._base.progress import Progress
from .._contracts.method import Context
from .._contracts.metric import ATTR, PRECISION, info_of
from .._contracts.task import Task
from .._contracts.truth import Certificate
from .._engine.certify.prepared_trial import PreparedTrial
from .._engine.certify.preparer import Preparer
from .._engine.devices import check_device
from .._engine.exchange import maps_file, read_maps
from .._engine.executors.local import LocalExecutor
from .._engine.explain.patches import own_patches
from .._engine.explain.steps import Explain
from .._engine.plan.jobs import Request, with_data_in_files
from .._engine.plan.methods import Method, describe_all, parse_all
from .._engine.score.observe import as_explanation, observe_all
from .._engine.step import Failure, Runtime
from .._methods.reference import Reference, parse
from .._methods.settings import check_budget, presets_for
from .._scores.measure import Observation, score_inputs
from .._scores.metric_lookup import described, input_metrics, task_metrics, users_metrics
from .._scores.summary import read_alone
from .._store.cache import Store
from .._store.privacy import public_method
from .._views.console import ConsoleProgress
from .._views.evaluation import sample_row
from .._views.names import method_title
from .._views.table import shown
from .evaluation import as_list

if TYPE_CHECKING:
    import pandas


class _DoesNotApply(BenchmarkError):
    """A method found, as it ran, that the model lacks something that it needs."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Batch:
    """Some of a trial's explained inputs: what a method gets for them, and the regions that it does not."""

    inputs: Tensor
    target: Tensor
    context: Context
    """Its `layer` and its functions belong to the trial's `model`."""
    regions: Sequence[NDArray[Any]]
    """For each input, a boolean mask over its features."""


class LoadedTrial:
    """A trial with its model trained and certified. `benchmark.load_trial` makes one."""

    def __init__(
        self, task: Task, name: str, certificate: Certificate, prepared: PreparedTrial, runtime: Runtime
    ) -> None:
        self._task = task
        self._name = name
        self._certificate = certificate
        self._prepared = prepared
        self._runtime = runtime
        self._opened = prepared.load(runtime)

    @property
    def name(self) -> str:
        """The trial's name within its task."""
        return self._name

    @property
    def certificate(self) -> Certificate:
        """The evidence that the model relies on the region."""
        return self._certificate

    @cached_property
    def model(self) -> nn.Module:
        """Your own copy of the model, in eval mode. Changing it does not change `explain` or `score`."""
        return copy_model(self._opened.model)

    def batches(self) -> Iterator[Batch]:
        """Yield the very inputs that `evaluate` explains, in the same order and the same batches."""
        opened = self._opened
        for indices in opened.batches(self._prepared.indices, opened.batch_size):
            batch = opened.present(indices)
            context = opened.context(self.model, batch.examples, batch.seeds, opened.batch_size)
            regions = [region.copy() for region in batch.examples.regions]
            yield Batch(inputs=batch.inputs, target=batch.target, context=context, regions=regions)

    def explain(self, method: Any) -> list[NDArray[Any]]:
        """Run a method, given as `evaluate` takes it, and return one signed array for each input.

        An array is shaped like its input, with one channel if the method pooled them. If the method fails,
        this raises BenchmarkError. A function's own exception is then its cause, for a debugger.
        """
        reference, *others = parse(method)
        if others:
            raise BenchmarkError("Explain with one method at a time.")
        return self._explain(reference)

    def _explain(self, reference: Reference) -> list[NDArray[Any]]:
        if reference.maps:
            file = maps_file(reference.maps, self._task.name, self._name)
            return read_maps(file, self._prepared.export_id, len(self._prepared.indices))
        check_budget(reference)
        reference = replace(reference, presets=presets_for(reference, self._task))
        step = Explain(f"{reference.row_name()} on {self._name}", self._prepared, reference)
        if reference.given is not None:  # a function or class, which runs in this process
            try:
                with own_patches(reference.given):
                    return step.run(self._runtime)
            except MethodError as error:
                raise MethodFailed(f"Method {reference.text} failed: {error}") from error.__cause__
        with closing(LocalExecutor(self._runtime)) as executor:
            outcome = executor.run_one(step)
        if isinstance(outcome, Failure) and outcome.skipped:
            raise _DoesNotApply(f"{reference.text} does not apply to this model: {outcome.reason}.")
        if isinstance(outcome, Failure):
            failure = MethodFailed(f"Method {reference.text} failed: {outcome.reason}")
            failure.add_note(outcome.traceback)
            raise failure
        return outcome

    def score(self, maps: Sequence[Any], *, metrics: Any = ()) -> pandas.DataFrame:
        """Score one map for each input, as `evaluate` would. The frame has a row for each, and a column a metric.

        Maps are arrays or tensors, as `explain` gives them. `metrics` adds your own. A metric with several
        readings, such as `order`, has a column for each: which of them counts depends on the whole task.
        """
        import pandas

        all_metrics = [*input_metrics(task_metrics(self._task)), *users_metrics(as_list(metrics))]
        samples = score_inputs(self._observed(maps), all_metrics)
        return pandas.DataFrame([sample_row(sample) for sample in samples])

    def show(self, maps: Sequence[Any] | None = None, *, rows: Sequence[int] | None = None) -> Figure:
        """Draw inputs with their regions, and beside them their maps and scores if `maps` is given.

        `rows` are positions in `maps`, or rows of `score`'s frame. The default is the first eight.
        """
        from .._views.sheet import sheet

        opened = self._opened
        chosen = self._rows(rows, 8)
        metrics = input_metrics(task_metrics(self._task))
        observations = {} if maps is None else self._observed(maps)
        infos = described(map(info_of, metrics))
        samples = read_alone(score_inputs(observations, metrics), infos.values())
        listed = [infos[name] for name in (*self._task.metrics, ATTR, PRECISION) if infos[name].title]
        cells = []
        for row in chosen:
            index = self._prepared.indices[row]
            examples = opened.examples([index])
            values = samples[row].metrics if samples else {}
            remarks = [f"{info.title} {shown(values[info.name], info, 0)}" for info in listed if info.name in values]
            heat = observations[index].heat if observations else None
            caption = ", ".join([f"Row {row}: class {examples.labels[0]}", *remarks])
            cells.append((caption, opened.illustrate(index, heat)))
        return sheet(f"{self._task.name} {self._name}", cells)

    def compare(self, maps: Mapping[str, Sequence[Any]], *, rows: Sequence[int] | None = None) -> Figure:
        """Draw the figure of `benchmark compare`: a row for each input, and a column for each named list of maps.

        Colours are signed, and each map has its own scale. `rows` are as in `show`; the default is the first four.
        """
        from .._engine.score.example import scaled
        from .._views.sheet import Line, side_by_side

        if not (isinstance(maps, Mapping) and maps):
            raise BenchmarkError('Give each list of maps under its name, as in {"shap": trial.explain("shap")}.')
        opened = self._opened
        chosen = self._rows(rows, 4)
        metrics = input_metrics(task_metrics(self._task))
        infos = described(map(info_of, metrics))
        cells: dict[int, dict[str, tuple[NDArray[Any], str]]] = {row: {} for row in chosen}
        titles = {name: method_title(str(name)) for name in maps}
        for name, method_maps in maps.items():
            observations = self._observed(method_maps)
            samples = read_alone(score_inputs(observations, metrics), infos.values())
            title = titles[name]
            if list(titles.values()).count(title) > 1:  # columns are keyed by title, so each must be unique
                title = str(name)
            for row in chosen:
                values = samples[row].metrics
                metric_name = self._task.headline if self._task.headline in values else PRECISION
                metric = infos[metric_name]
                caption = f"{metric.title or metric.name} {shown(values[metric.name], metric, 0)}"
                signed_map = observations[samples[row].index].details.signed
                cells[row][title] = (scaled(signed_map), caption)
        lines = []
        for row in chosen:
            index = self._prepared.indices[row]
            examples, _ = opened.annotated(index)
            predicted = int(opened.present([index]).target[0])
            lines.append(Line(examples, f"Predicted: class {predicted}", cells[row]))
        return side_by_side(opened.modality, lines)

    def _with_only(self, rows: Sequence[int]) -> LoadedTrial:
        """Return the trial with only some of its inputs to explain. Each keeps its seed."""
        indices = [self._prepared.indices[row] for row in rows]
        part = copy.copy(self)
        part._prepared = replace(self._prepared, answers={index: self._prepared.answers[index] for index in indices})
        return part

    def _rows(self, rows: Sequence[int] | None, default: int) -> list[int]:
        count = len(self._prepared.indices)
        chosen = list(range(min(default, count)) if rows is None else rows)
        if not chosen or not all(0 <= row < count for row in chosen):
            raise BenchmarkError(f"rows must be positions from 0 to {count - 1}, not {chosen}.")
        return chosen

    def __repr__(self) -> str:
        status = "certified" if self._certificate.certified else "not certified"
        accuracy = "" if self._certificate.accuracy is None else f"accuracy {self._certificate.accuracy:.1%}, "
        extent = f"{accuracy}{status}, {len(self._prepared.indices)} inputs"
        return f"<Trial {self._name} of {self._task.name}: {extent}>"

    def _observed(self, maps: Sequence[Any]) -> dict[int, Observation]:
        indices = self._prepared.indices
        if isinstance(maps, str | Mapping) or not hasattr(maps, "__len__"):
            raise BenchmarkError(f"Give a list of maps, as `explain` returns, not a {type(maps).__name__}.")
        if len(maps) != len(indices):
            raise BenchmarkError(f"There are {len(maps)} maps for {len(indices)} inputs. Give one for each, in order.")
        explanation = as_explanation(self._opened, indices, list(maps), "Map ")
        return observe_all(self._opened, explanation)


def load_trial(
    task: str | Path | Task | None = None,
    trial: str | None = None,
    *,
    model: Any = None,
    model_settings: Mapping[str, Any] | None = None,
    data: Mapping[str, Any] | None = None,
    text_column: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    axes: str | None = None,
    samples: int | None = None,
    device: str = "auto",
    progress: bool = True,
) -> LoadedTrial:
    """Open the named trial of a task, or its first. Its model is trained if the cache lacks it.

    In place of a task, give your own `model` and its `data`. The keywords are those of `evaluate`. A trial that is
    not certified opens too, with a warning.
    """
    if task is None and model is None:
        raise BenchmarkError("Give a task, or your own model with its data.")
    check_device(str(device))
    runtime = Runtime(Store(), str(device), ConsoleProgress() if progress else Progress())
    request = Request(
        tasks=[] if task is None else [task],
        model=model,
        model_settings=model_settings,
        data=data,
        text_column=text_column,
        encoding=encoding,
        header=header,
        axes=axes,
        samples=samples,
    )
    with ExitStack() as files:
        on_files = files.enter_context(with_data_in_files(request, runtime.store))
        loaded = _open(on_files, trial, runtime)
        weakref.finalize(loaded, files.pop_all().close)  # `explain` reads the data again
    return loaded


def _open(request: Request, trial: str | None, runtime: Runtime) -> LoadedTrial:
    (job,) = request.jobs(runtime.store, runtime.progress)
    group_by_trial = {}
    for group in job.groups:
        for member in group:
            group_by_trial[member.name] = group
    name = job.trials[0].name if trial is None else trial
    if name not in group_by_trial:
        raise BenchmarkError.unknown("trial", str(name), group_by_trial)
    job = replace(job, groups=[group_by_trial[name]])
    with closing(LocalExecutor(runtime)) as executor:
        preparer = Preparer(runtime.store, executor, runtime.progress)
        certified = preparer.certified(job)
        prepared_trials = preparer.prepared(job, certified, uncertified=True)
    certificate = certified[name].evidence.certificate
    if name not in prepared_trials:
        reason = certificate.reason or "its task studies models alone"
        raise BenchmarkError(f"Trial {name} has no inputs to explain: {reason}.")
    if not certificate.certified:
        runtime.progress.note(f"Warning: trial {name} is not certified: {certificate.reason}.")
    return LoadedTrial(job.task, name, certificate, prepared_trials[name], runtime)


def compare_methods(trial: LoadedTrial, methods: Sequence[str], rows: Sequence[int] | None) -> Figure:
    """Run the methods on a trial, and draw their maps side by side.

    A method that does not suit the trial is an error, unless it was selected only through `all`.
    """
    rows = trial._rows(rows, 4)
    distinct_rows = sorted(set(rows))
    part = trial._with_only(distinct_rows)
    runtime = trial._runtime
    with closing(LocalExecutor(runtime)) as executor:
        all_methods = describe_all(parse_all(methods), runtime.store, executor)
        requested = [method for method in all_methods if method.asked_for]

    def is_named(method: Method) -> bool:
        return "all" not in methods or method.reference.text in methods

    suited = []
    for method in requested:
        if method.failure:
            raise MethodFailed(f"Method {method.info.label} failed: {method.failure.reason}")
        reason = method.description.unsuited_to(trial._task.modality, trial._prepared.trial.recipe.provides)
        if reason is None:
            suited.append(method)
        elif is_named(method):
            raise BenchmarkError(f"{method.info.label} does not run on {trial._task.name}: {reason}.")
    # A figure is made to be shared, so its titles leave out private arguments, as a report's do.
    names = [public_method(method.info).row_name for method in suited]
    titles = [method_title(name) for name in names]
    maps = {}
    for method, name, title in zip(suited, names, titles, strict=True):
        column = title if titles.count(title) == 1 else name.label
        if method.reference.maps:  # they were exported for the whole trial
            supplied = trial._explain(method.reference)
            maps[column] = [supplied[row] for row in distinct_rows]
            continue
        try:
            maps[column] = part._explain(method.reference)
        except _DoesNotApply:
            if is_named(method):
                raise
    return part.compare(maps, rows=[distinct_rows.index(row) for row in rows])
