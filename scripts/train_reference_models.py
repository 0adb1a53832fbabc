"""Train the reference models that tasks/reference_models lacks, on the offline data alone.

Every published score on these tasks rests on the weights that are there, so this never replaces one.
"""

import sys
import tempfile
from pathlib import Path

from attribution_benchmark._core import registry
from attribution_benchmark._core.files import write_atomically
from attribution_benchmark._core.store import Store
from attribution_benchmark._reporting.console import ConsoleProgress
from attribution_benchmark._running.plan import Request
from attribution_benchmark._running.run import Run
from attribution_benchmark._running.transfer import model_files

FOLDER = Path(__file__).parents[1] / "tasks/reference_models"


def main() -> None:
    names = [name for suite in ("quick", "causal") for name in registry.load("suite", suite).tasks]
    request = Request(tasks=[name for name in names if registry.load("task", name).ranked])
    with tempfile.TemporaryDirectory() as home:
        store, progress = Store(Path(home)), ConsoleProgress()
        records, _ = Run(request=request, progress=progress, store=store, device="cpu", jobs=2).train()
        for trial in (trial for record in records for trial in record.trials if not trial.counted):
            print(f"Not certified: {trial.name}. It ships all the same, and tables count it.", file=sys.stderr)
        keys = [key for job in request.jobs(store, progress) for key in job.model_keys.values()]
        for name, content in model_files(store, [key for key in keys if not (FOLDER / f"{key}.json").exists()]):
            write_atomically(FOLDER / name, content)


if __name__ == "__main__":
    main()
