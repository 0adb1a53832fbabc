"""Getting a method's scores on some trials, doing only what the cache lacks."""

from collections import defaultdict
from collections.abc import Generator, Mapping
from contextlib import closing
from dataclasses import dataclass

from ..._base.progress import Progress
from ..._code.dependencies import are_installed
from ..._store.cache import Store
from ..._store.entries import Scored
from ..._store.unfinished import RunState
from ..certify.prepared_trial import PreparedTrial
from ..exchange import maps_file
from ..plan.jobs import Job
from ..plan.methods import Method
from ..step import Executor, Failure
from .steps import ScoreTrial

MOST_EXAMPLES = 6
Found = tuple[Scored, bytes | None]
"""A trial's scores, and its maps if they were asked for."""


@dataclass(frozen=True)
class Scores:
    store: Store
    executor: Executor
    progress: Progress
    state: RunState
    force: bool = False

    def steps(
        self, job: Job, method: Method, trials: Mapping[str, PreparedTrial], *, with_maps: bool, with_curves: bool
    ) -> dict[str, ScoreTrial]:
        task = job.task
        folder = method.reference.maps
        first = job.first_of_each_stratum(trials)
        drawn = first if method.asked_for else []
        is_a_study = bool(task.plots) or job.info.across_models
        public = drawn[:MOST_EXAMPLES] if job.source.reader.built_in and not is_a_study else []
        runs_users_code = not method.reference.built_in or job.has_users_classes
        return {
            name: ScoreTrial(
                title=f"{method.info.label} on {task.name} {name}",
                prepared=prepared,
                method=method.reference,
                description=method.description,
                headline=task.headline,
                metrics=job.info.metrics,
                maps_file=maps_file(folder, task.name, name) if folder else None,
                with_pictures=name in drawn and not method.reference.control,
                is_illustrated=name in task.illustrated and method.asked_for and not method.reference.control,
                with_example=name in public,
                with_cost=name in first or not method.reference.built_in,  # a built-in spends alike on every model
                with_maps=with_maps,
                with_curves=with_curves,
                runs_users_code=runs_users_code,
            )
            for name, prepared in trials.items()
        }

    def cached(self, method: Method, step: ScoreTrial) -> Found | None:
        if method.reference.stays_here or (self.force and method.asked_for):
            return None
        scored = self.store.read(Scored, self._key_of(step))
        if scored is None or not are_installed(scored.libraries):
            return None
        if step.with_curves and not scored.with_curves:
            return None
        if not step.with_maps:
            return scored, None
        maps = self.store.read_maps(scored.maps) if scored.maps else None
        return (scored, maps) if maps else None

    def obtain(
        self, job: Job, method: Method, steps: Mapping[str, ScoreTrial]
    ) -> Generator[tuple[str, Found | Failure], None, None]:
        """Yield each trial's name and outcome. Trials with one key, such as equal checkpoints, are scored once."""
        pending = defaultdict(list)
        for name, step in steps.items():
            cached = self.cached(method, step)
            if cached:
                yield name, cached
            elif step.maps_file:  # each trial has its own file of maps, which the key does not cover
                pending[name].append(name)
            else:
                pending[step.key].append(name)
        if not pending:
            return
        keys = list(pending)
        title = f"Scoring {method.info.label} on {job.task.name}"
        distinct = [steps[pending[key][0]] for key in keys]
        if method.asked_for:
            self.progress.note(title)
        with (
            self.progress.bar(title, len(keys)) as advance,
            closing(self.executor.run(distinct)) as outcomes,
        ):
            for position, outcome in outcomes:
                advance(1)
                if not (isinstance(outcome, Failure) or method.reference.stays_here):
                    self._keep(distinct[position], *outcome)
                for name in pending[keys[position]]:
                    yield name, outcome

    def _keep(self, step: ScoreTrial, scored: Scored, maps: bytes | None) -> None:
        kept = self.store.write_maps(maps) if maps else None
        self.store.write(self._key_of(step), scored.model_copy(update={"maps": kept}))

    def _key_of(self, step: ScoreTrial) -> str:
        """Return the cache key of a step's scores.

        Users' code may read anything, so its scores serve only their own run, should that be resumed.
        """
        return self.state.own_key(step.key) if step.runs_users_code else step.key
