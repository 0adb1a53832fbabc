"""One run, from the request to the saved results. The command and the Python API both come here."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._base.errors import BenchmarkError
from .._base.extras import require_extra
from .._base.files import files_under
from .._base.progress import Progress
from .._contracts.metric import PRECISION, Metric
from .._scores.metric_lookup import input_metrics, standard_infos, users_metrics
from .._scores.proxy_metrics import PROXIES
from .._store.cache import Store
from .._store.records import Certificates, Result
from .._store.run_folder import RunFolder
from .._store.unfinished import RunState, UnfinishedRun, find_unfinished, require_unfinished
from .applicability import require_an_applicable_method, require_an_outcome
from .certify.preparer import Preparer, unscored_trials
from .devices import best_device, check_device
from .estimate import BASIS, LONG_RUN_SECONDS, WorkEstimate, duration, estimate_work, is_much_work
from .exchange import require_exported
from .executors.local import LocalExecutor
from .executors.pool import ProcessPool
from .plan.jobs import Job, Request
from .plan.methods import Method, describe_all, parse_all
from .score.cached_scores import Scores
from .score.results import Runner
from .step import Executor, Runtime


@dataclass(frozen=True, kw_only=True)
class Run:
    request: Request
    progress: Progress
    store: Store = field(default_factory=Store)
    budget: int | None = None
    device: str = "auto"
    jobs: int | None = None
    scheduler: str | None = None
    timeout: float | None = None
    retrain: bool = False
    force: bool = False
    out: Path | None = None
    save_maps: bool = False
    metrics: Sequence[Any] = ()
    debug: bool = False
    resume: bool | Path = False
    """Whether to continue an unfinished run of users' code: the one in this folder, or in `out`, or the latest."""
    options: Mapping[str, Any] | None = None
    """The command's options, which `--resume` repeats."""
    can_resume: bool = False
    """Whether the caller has a way to ask for a run to be resumed."""
    remembered: bool = True
    """Whether it becomes the latest run, which `report` and `submit` take by default."""

    def __post_init__(self) -> None:
        check_device(self.device)
        bad_jobs = self.jobs is not None and self.jobs < 1
        if bad_jobs or (self.timeout is not None and not self.timeout > 0):  # `not >` also refuses NaN
            raise BenchmarkError("The number of jobs and the timeout must be positive.")
        if self.budget is not None and (type(self.budget) is not int or self.budget < 1):
            raise BenchmarkError(f"A budget is a whole number of forward passes, and at least 1, not {self.budget!r}.")
        if self.jobs not in (None, 1) and self.scheduler:
            raise BenchmarkError("Give --jobs or --scheduler, not both: a scheduler has its own workers.")

    def evaluate(
        self, methods: Sequence[Any], on_table: Callable[[Sequence[Result]], None] | None = None
    ) -> tuple[list[Result], Path]:
        """Score the methods, and return the results with their folder.

        `on_table` gets the results of the tasks that share a headline, as soon as the last of those is done.
        """
        unfinished = self._unfinished()
        state = RunState(self.store, unfinished.id) if unfinished else RunState(self.store)
        by_task: dict[str, list[Result]] = {}
        with self._prepared(methods, state) as (jobs, described, runner):
            assert described is not None
            if unfinished:
                unfinished.require_the_same(_sources_of(described))
            out = Path(unfinished.path) if unfinished else self.out
            with self._folder(jobs, described, runner, out) as folder, self._resumable(state, folder, jobs, described):
                for table in _by_headline(jobs):
                    for job in table:
                        by_task[job.task.name] = self._score(job, described, runner, folder)
                    if on_table:
                        on_table([result for job in table for result in by_task[job.task.name]])
        results = [result for job in jobs for result in by_task[job.task.name]]
        require_an_outcome(results, described)
        return results, folder.path

    def _score(self, job: Job, methods: Sequence[Method], runner: Runner, folder: RunFolder) -> list[Result]:
        if job.task.description and not job.task.own_data:
            self.progress.note(f"Task {job.task.name}: {job.task.description}")
        results = []
        for finished in runner.run(job, methods):
            folder.save(finished.result, finished.gallery, finished.maps, finished.examples)
            results.append(finished.result)
            if self.debug and finished.traceback:
                self.progress.note(finished.traceback)
        return results

    def train(self) -> tuple[list[Certificates], Path]:
        records = []
        with self._prepared(None) as (jobs, _, runner), self._folder(jobs, None, runner, self.out) as folder:
            for job in jobs:
                certified = runner.preparer.certified(job)
                trials = tuple(unscored_trials(job, certified).values())
                portraits = {}
                for name, model in certified.items():
                    if model.evidence.portrait:
                        portraits[name] = model.evidence.portrait
                records.append(Certificates(task=job.info, source=job.source.info, trials=trials, portraits=portraits))
                folder.save_certificates(records[-1])
        return records, folder.path

    def dry_run(self, methods: Sequence[Any] | None) -> list[WorkEstimate]:
        with self._prepared(methods) as prepared:
            return _estimates_of(*prepared)

    @contextmanager
    def _prepared(
        self, methods: Sequence[Any] | None, state: RunState | None = None
    ) -> Iterator[tuple[list[Job], list[Method] | None, Runner]]:
        state = state or RunState(self.store)
        references = None if methods is None else parse_all(methods, self.budget)
        metrics = users_metrics(self.metrics)
        jobs = self.request.jobs(self.store, self.progress)
        if references:
            for job in jobs:
                _check_metrics(job, metrics)
                for reference in references:
                    if reference.maps:
                        require_exported(reference.maps, job.task.name)
        with closing(self._executor()) as executor:
            described = None
            if references is not None:
                described = describe_all(references, self.store, executor)
                require_an_applicable_method(jobs, described)
            preparer = Preparer(self.store, executor, self.progress, retrain=self.retrain, run_id=state.id)
            scores = Scores(self.store, executor, self.progress, state, self.force)
            yield jobs, described, Runner(preparer, scores, self.progress, metrics, self.save_maps)

    def _unfinished(self) -> UnfinishedRun | None:
        if isinstance(self.resume, Path):
            if self.out and self.out.expanduser().resolve() != self.resume.expanduser().resolve():
                raise BenchmarkError(f"A resumed run stays in its folder, {self.resume}. Leave out --out.")
            return require_unfinished(self.store, self.resume)
        if not self.resume:
            return None
        # A job that may be pre-empted can then give --resume from its first start.
        unfinished = find_unfinished(self.store, self.out)
        if unfinished is None:
            self.progress.note("There is no unfinished run to resume, so this one starts from the beginning.")
        return unfinished

    @contextmanager
    def _resumable(
        self, state: RunState, folder: RunFolder, jobs: Sequence[Job], methods: Sequence[Method]
    ) -> Iterator[None]:
        """Record a run that has users' code in it as unfinished, until the block ends."""
        asked = [method for method in methods if method.asked_for]
        has_a_plugin = any(not (method.reference.built_in or method.reference.stays_here) for method in asked)
        has_a_secret = any(method.description.secrets for method in asked)
        options = None if has_a_secret else self.options
        is_resumable = self.can_resume and (has_a_plugin or any(job.has_users_classes for job in jobs))
        if is_resumable:
            state.begin(folder.path, _sources_of(methods), options)
        try:
            yield
        except KeyboardInterrupt:
            if is_resumable:
                self.progress.note(_how_to_resume(folder.path, has_options=options is not None))
            raise
        state.finish(folder.path)

    @contextmanager
    def _folder(
        self, jobs: Sequence[Job], methods: Sequence[Method] | None, runner: Runner, out: Path | None
    ) -> Iterator[RunFolder]:
        """Yield the run's folder, which is this run's alone until the block ends."""
        folder = RunFolder.create(out, self.store)
        with folder.locked():
            self._begin(jobs, methods, runner, folder)
            yield folder
            self._end(folder)

    def _begin(self, jobs: Sequence[Job], methods: Sequence[Method] | None, runner: Runner, folder: RunFolder) -> None:
        if methods:
            for job in jobs:
                folder.require_room_for(job.info, [trial.name for trial in job.trials], job.samples)
        if self.remembered:
            folder.remember(self.store)
        estimates = _estimates_of(jobs, methods, runner)
        seconds = sum(estimate.seconds for estimate in estimates)
        if seconds > LONG_RUN_SECONDS:
            models = sum(len(estimate.to_train) for estimate in estimates)
            training = f"trains {models} models and " if models else ""
            self.progress.note(
                f"This run {training}would take about "
                f"{duration(seconds)}. {BASIS} --dry-run shows the parts; an interrupted run can be resumed."
            )
        executor = runner.scores.executor
        if isinstance(executor, ProcessPool):
            executor.has_much_work = is_much_work(estimates, methods or ())
        has_work = any(estimate.to_train or estimate.to_score for estimate in estimates)
        if self.device == "auto" and not self.scheduler and has_work:
            _, choice = best_device()
            self.progress.note(f"Running on {choice}.")

    def _end(self, folder: RunFolder) -> None:
        if self.out is None and folder.path.is_relative_to(self.store.home / "runs"):
            self.store.record_making(files_under(folder.path))
        if any(folder.earlier.glob("*/*.json")):
            self.progress.note(f"The results that this run replaces are kept in {folder.earlier}.")

    def _executor(self) -> Executor:
        runtime = Runtime(self.store, self.device, self.progress)
        if self.scheduler is None:
            return ProcessPool(runtime, self.timeout, self.jobs)
        require_extra("cluster", "--scheduler")
        from .executors.cluster import DaskExecutor

        return DaskExecutor(LocalExecutor(runtime, self.timeout), self.scheduler)


def _by_headline(jobs: Sequence[Job]) -> list[list[Job]]:
    """Group the jobs by their headline. Those of the paper's protocol come first."""
    groups: dict[str, list[Job]] = {PRECISION: []}
    for job in jobs:
        groups.setdefault(job.task.headline, []).append(job)
    return [group for group in groups.values() if group]


def _sources_of(methods: Sequence[Method]) -> dict[str, str | None]:
    return {method.info.label: method.info.code for method in methods if method.asked_for}


def _how_to_resume(path: Path, *, has_options: bool) -> str:
    if has_options:
        return f"Interrupted. To continue: {shlex.join(['benchmark', 'evaluate', '--resume', str(path)])}"
    option = f"--resume {shlex.quote(str(path))}"
    keyword = f"resume={str(path)!r}"
    return f"Interrupted. To continue, repeat the command with {option}, or the call with {keyword}."


def _check_metrics(job: Job, metrics: Sequence[Metric]) -> None:
    task = job.task
    by_name = {metric.name: metric for metric in input_metrics(job.info.metrics)}
    for metric in metrics:
        first_of_its_name = by_name.setdefault(metric.name, metric)
        if first_of_its_name.compute is not metric.compute:
            raise BenchmarkError(f"Task {task.name} has a metric called {metric.name} already. Rename yours.")
    if task.headline in PROXIES:
        raise BenchmarkError(f"Task {task.name}: {task.headline} is a proxy metric, which cannot rank methods.")
    known = [*standard_infos(), *job.info.metrics, *by_name]
    if task.headline not in known:
        raise BenchmarkError(f"Task {task.name}: {BenchmarkError.unknown('headline', task.headline, known)}")


def _estimates_of(jobs: Sequence[Job], methods: Sequence[Method] | None, runner: Runner) -> list[WorkEstimate]:
    counted: set[str] = set()
    return [estimate_work(job, methods, runner, counted) for job in jobs]
