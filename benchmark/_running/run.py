"""One run, from the request to the saved results. The command and the Python API both come here."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._core.progress import Progress
from .._core.records import Certificates
from .._core.store import Store
from .._reporting.evaluation import Evaluation
from .._reporting.run_folder import RunFolder
from .executor import Executor, LocalExecutor
from .methods import describe_all, parse_all
from .models import Models, unscored_trials
from .plan import Selection, check_device
from .runner import Runner
from .units import Workplace


@dataclass(frozen=True, kw_only=True)
class Run:
    selection: Selection
    progress: Progress
    device: str = "auto"
    timeout: float | None = None
    retrain: bool = False
    out: Path | None = None

    def evaluate(
        self, methods: Sequence[Any], *, force: bool = False, save_maps: bool = False, debug: bool = False
    ) -> Evaluation:
        store = Store()
        references = parse_all(methods)
        jobs = self.selection.jobs(store, self.progress)
        results = []
        with self._executor(store) as executor:
            described = describe_all(references, store, executor)
            folder = RunFolder.create(self.out, store)
            models = Models(store, executor, self.progress, retrain=self.retrain)
            runner = Runner(store, executor, models, self.progress, force=force, with_maps=save_maps)
            for job in jobs:
                for finished in runner.run(job, described):
                    folder.save(finished.result, finished.cases, finished.maps)
                    results.append(finished.result)
                    if debug and finished.traceback:
                        self.progress.note(finished.traceback)
        return Evaluation(results, folder.path)

    def train(self) -> tuple[list[Certificates], Path]:
        store = Store()
        jobs = self.selection.jobs(store, self.progress)
        folder = RunFolder.create(self.out, store)
        records = []
        with self._executor(store) as executor:
            models = Models(store, executor, self.progress, retrain=self.retrain)
            for job in jobs:
                verdicts = models.verdicts(job)
                trials = tuple(unscored_trials(job, verdicts).values())
                portraits = {name: verdict.portrait for name, verdict in verdicts.items() if verdict.portrait}
                records.append(
                    Certificates(task=job.info, source=job.source.info, trials=trials, portraits=portraits)
                )
                folder.save_certificates(records[-1])
        return records, folder.path

    @contextmanager
    def _executor(self, store: Store) -> Iterator[Executor]:
        place = Workplace(store, check_device(self.device), self.progress)
        with closing(LocalExecutor(place, self.timeout)) as executor:
            yield executor
