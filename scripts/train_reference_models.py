"""Train the reference models afresh, on the offline data alone, into tasks/reference_models.

Every published score on these tasks rests on these weights: replace them only with new task versions.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from attribution_benchmark._core import registry
from attribution_benchmark._core.files import write_atomically
from attribution_benchmark._core.store import Store
from attribution_benchmark._reporting.console import ConsoleProgress
from attribution_benchmark._running.keys import training_key
from attribution_benchmark._running.plan import Request
from attribution_benchmark._running.run import Run
from attribution_benchmark._running.transfer import model_files

FOLDER = Path(__file__).parents[1] / "tasks/reference_models"


def main() -> None:
    names = [name for suite in ("quick", "causal") for name in registry.load("suite", suite).tasks]
    request = Request(tasks=[name for name in names if registry.load("task", name).ranked])
    with tempfile.TemporaryDirectory() as home:
        store, progress = Store(Path(home)), ConsoleProgress()
        records, _ = Run(request=request, progress=progress, store=store, device="cpu", jobs=2, retrain=True).train()
        if failed := [trial.name for record in records for trial in record.trials if not trial.counted]:
            sys.exit(f"Nothing was written, since these are not certified: {', '.join(failed)}")
        keys = [training_key(trial, job.source) for job in request.jobs(store, progress) for trial in job.trials]
        files = dict(model_files(store, keys))
    shutil.rmtree(FOLDER, ignore_errors=True)
    for name, content in files.items():
        write_atomically(FOLDER / name, content)


if __name__ == "__main__":
    main()
