"""Getting a method's scores on some trials, doing only what the cache lacks."""

from collections import defaultdict
from collections.abc import Generator, Mapping
from contextlib import closing
from dataclasses import dataclass, field

from .._base.progress import Progress
from .._store.cache import Store
from .._store.entries import Scored
from .exchange import maps_file
from .executors.local import Executor, Failure
from .methods import Method
from .plan import Job
from .steps import PreparedTrial, Score

MOST_EXAMPLES = 6
Found = tuple[Scored, bytes | None]
"""A trial's scores, and its maps if they were asked for."""


@dataclass(frozen=True)
class Scores:
    store: Store
    executor: Executor
    progress: Progress
    force: bool = False
    _current: dict[str, bool] = field(default_factory=dict)
    """Whether some reads are current. A method's trials mostly have the same ones."""

    def steps(
        self, job: Job, method: Method, trials: Mapping[str, PreparedTrial], *, with_maps: bool, with_curves: bool
    ) -> dict[str, Score]:
        task, folder = job.task, method.reference.maps
        first = job.first_of_each_stratum(trials)
        drawn = first if method.asked_for else []
        public = drawn[:MOST_EXAMPLES] if job.source.reader.built_in and task.ranked else []
        return {
            name: Score(
                title=f"{method.info.label} on {task.name} {name}",
                prepared=prepared,
                method=method.reference,
                description=method.description,
                headline=task.headline,
                metrics=job.info.metrics,
                maps_file=folder and maps_file(folder, task.name, name),
                with_pictures=name in drawn and not method.reference.control,
                with_example=name in public,
                with_cost=name in first,
                with_maps=with_maps,
                with_curves=with_curves,
            )
            for name, prepared in trials.items()
        }

    def cached(self, method: Method, step: Score) -> Found | None:
        if method.reference.stays_here or (self.force and method.asked_for):
            return None
        if (scored := self.store.read(Scored, step.key)) is None or step.with_curves > scored.with_curves:
            return None
        if (reads := scored.reads.model_dump_json()) not in self._current:
            self._current[reads] = scored.reads.are_current()
        if not self._current[reads]:
            return None
        if not step.with_maps:
            return scored, None
        maps = scored.maps and self.store.read_maps(scored.maps)
        return (scored, maps) if maps else None

    def obtain(
        self, job: Job, method: Method, steps: Mapping[str, Score]
    ) -> Generator[tuple[str, Found | Failure], None, None]:
        """Yield each trial's name and outcome. Trials with one key, such as equal checkpoints, are scored once."""
        pending = defaultdict(list)
        for name, step in steps.items():
            if found := self.cached(method, step):
                yield name, found
            else:
                pending[name if step.maps_file else step.key].append(name)
        if not pending:
            return
        keys, title = list(pending), f"Scoring {method.info.label} on {job.task.name}"
        if method.asked_for:
            self.progress.note(title)
        with (
            self.progress.bar(title, len(keys)) as advance,
            closing(self.executor.run([steps[pending[key][0]] for key in keys])) as outcomes,
        ):
            for position, outcome in outcomes:
                advance(1)
                if not (isinstance(outcome, Failure) or method.reference.stays_here):
                    self._keep(method, keys[position], *outcome)
                yield from ((name, outcome) for name in pending[keys[position]])

    def _keep(self, method: Method, key: str, scored: Scored, maps: bytes | None) -> None:
        if scored.reads.doubt:
            self.progress.note_once(
                f"{method.info.label} is scored again in each run, since your code {scored.reads.doubt}."
            )
        elif method.description.is_current():  # or else a file was saved meanwhile, and either form may have run
            kept = self.store.write_maps(maps) if maps else None
            self.store.write(key, scored.model_copy(update={"maps": kept}))
