"""Getting a method's scores on some trials, doing only what the cache lacks."""

from collections import defaultdict
from collections.abc import Generator, Mapping
from contextlib import closing
from dataclasses import dataclass

from .._base.progress import Progress
from .._code.dependencies import are_current
from .._code.own import registered_code
from .._store.cache import Cache, Scored
from .._store.keys import step_key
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
    store: Cache
    executor: Executor
    progress: Progress
    force: bool = False

    def steps(
        self, job: Job, method: Method, prepared_trials: Mapping[str, PreparedTrial], *, with_maps: bool
    ) -> dict[str, Score]:
        task, folder = job.task, method.reference.maps
        code = registered_code("modality", task.modality)
        code += tuple(each for name in job.info.metrics for each in registered_code("metric", name))
        drawn = job.first_of_each_stratum(prepared_trials) if method.asked_for else []
        public = drawn[:MOST_EXAMPLES] if job.source.reader.built_in and task.ranked else []
        return {
            name: Score(
                title=f"{method.info.label} on {task.name} {name}",
                prepared=prepared,
                method=method.reference,
                info=method.renamed("").info,
                headline=task.headline,
                metrics=job.info.metrics,
                registered_code=code,
                files=method.description.files,
                maps_file=folder and maps_file(folder, task.name, name),
                with_cases=name in drawn and not method.reference.control,
                with_example=name in public,
                with_maps=with_maps,
            )
            for name, prepared in prepared_trials.items()
        }

    def cached(self, method: Method, step: Score) -> Found | None:
        if method.reference.stays_here or (self.force and method.asked_for):
            return None
        scored = self.store.read(Scored, step_key(step))
        if scored is None or not are_current(scored.files, scored.libraries):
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
                pending[step_key(step)].append(name)
        if pending and method.asked_for:
            self.progress.note(f"Scoring {method.info.label} on {job.task.name}")
        keys = list(pending)
        with closing(self.executor.run([steps[pending[key][0]] for key in keys])) as outcomes:
            for position, outcome in outcomes:
                # A file that a parameter names may have been read in either form, if it was saved meanwhile.
                if (
                    not (isinstance(outcome, Failure) or method.reference.stays_here)
                    and method.description.is_current()
                ):
                    scored, maps = outcome
                    kept = self.store.write_maps(maps) if maps else None
                    self.store.write(keys[position], scored.model_copy(update={"maps": kept}))
                yield from ((name, outcome) for name in pending[keys[position]])
