"""Measure the ground truth of a task on pretrained models, and write it to tasks/reference_models.

Each input is saved in the work folder as soon as it is measured, so a run can be stopped and continued. A process uses
one core. To use more, start the same command several times. A truth that ships is never replaced.

With --check, the first inputs are measured again from an independent, larger sample of coalitions, and the script
prints how many of the confirmed pairs that sample reverses.
"""

import argparse
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock, Timeout

from attribution_benchmark._base.files import write_atomically
from attribution_benchmark._base.tuning import tune_process
from attribution_benchmark._cli.options import data_paths
from attribution_benchmark._contracts.model import Pretrained
from attribution_benchmark._contracts.task import Trial
from attribution_benchmark._contracts.truth import Evidence, TrialModel
from attribution_benchmark._engine.certify.evidence import to_ship, trial_model
from attribution_benchmark._engine.devices import full_precision
from attribution_benchmark._engine.explain.folding import folded_copy
from attribution_benchmark._engine.plan.jobs import Request
from attribution_benchmark._engine.train.training import load_whole
from attribution_benchmark._store.cache import Store
from attribution_benchmark._store.entries import ShippedTruth, decode, encode
from attribution_benchmark._store.keys import shipped_key
from attribution_benchmark._views.console import ConsoleProgress
from attribution_tasks.shared.shapley import default_draws
from attribution_tasks.stock.measuring import ABSENCES, count_parts
from attribution_tasks.stock.truth import MeasuredParts

FOLDER = Path(__file__).parents[1] / "tasks/attribution_tasks/reference_models"
CHECKED_INPUTS = 5
LARGER_SAMPLE = 4


def each_once(indices: Iterable[int], folder: Path, compute: Callable[[int], Any]) -> dict[int, Any]:
    """Return `compute(index)` for each index. Values are kept in `folder`, and processes share the work."""
    folder.mkdir(parents=True, exist_ok=True)
    files = {index: folder / f"{index}.json" for index in indices}
    for timeout in (0, -1):  # first skip what another process is computing, and then wait for it
        for index, file in files.items():
            try:
                with FileLock(file.with_suffix(".lock"), timeout=timeout):
                    if not file.exists():
                        write_atomically(file, json.dumps(compute(index)).encode())
                        print(f"Measured input {index}.", flush=True)
            except Timeout:
                continue
    return {index: json.loads(file.read_bytes()) for index, file in files.items()}


def reversals(
    truth: MeasuredParts, data: Any, twins: Sequence[TrialModel], evidence: Sequence[Evidence], index: int
) -> tuple[int, int]:
    """Return how many of an input's confirmed pairs a larger sample reverses under either absence, and of how many."""
    draws = LARGER_SAMPLE * default_draws(count_parts(data, index))
    reversed_pairs = all_pairs = 0
    for twin, own in zip(twins, evidence, strict=True):
        row = own.inputs.index(index)
        estimates = [values_by(data, index, twin, own.targets[row], draws, repeat=1) for values_by in ABSENCES]
        values = np.array([estimate.values for estimate in estimates])
        amounts = abs(values) if truth.by_size else values
        ahead, behind = np.array(own.values[row]["pairs"]).T
        reversed_pairs += int((amounts[:, ahead] <= amounts[:, behind]).any(0).sum())
        all_pairs += len(ahead)
    return reversed_pairs, all_pairs


def fingerprint(trial: Trial) -> str:
    assert isinstance(trial.recipe, Pretrained), f"{trial.name} is not a pretrained model"
    return trial.recipe.fingerprint()


def loaded(trial: Trial, data: Any, store: Store) -> TrialModel:
    """Load a model with its batch norms folded, which is faster and gives the same logits."""
    twin = trial_model(trial, load_whole(trial, data, store, fingerprint(trial), torch.device("cpu")))
    single = trial.recipe.inputs(twin.module, data.examples("test", [0], 0))
    return replace(twin, module=folded_copy(twin.module, single))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("--data", action="append", metavar="SOURCE=PATH")
    parser.add_argument("--work", type=Path, default=Path("build/truths"), help="default: build/truths")
    parser.add_argument("--check", action="store_true")
    given = parser.parse_args()
    tune_process()
    torch.set_num_threads(1)

    store, progress = Store(), ConsoleProgress()
    (job,) = Request(tasks=[given.task], data=data_paths(given.data)).jobs(store, progress)
    if not job.source.is_public:
        parser.error(f"{given.task} is not on standard data, so nobody else could use its truth.")
    (trials,) = job.groups
    truth = trials[0].truth
    assert isinstance(truth, MeasuredParts)
    key = shipped_key(trials, [job.model_keys[trial.name] for trial in trials], list(map(fingerprint, trials)))
    file = FOLDER / f"{key}.json"
    work = given.work / f"{job.task.name}-{key[:8]}"
    data: Any = trials[0].data.build(job.source, progress)
    twins = [loaded(trial, data, store) for trial in trials]

    if not file.exists():
        margins = truth.margins(data, twins)
        known = each_once(range(truth.wanted), work, lambda index: truth.measure_input(data, index, twins, margins))
        write_atomically(file, encode(to_ship(tuple(truth.establish(data, twins, known)), data, twins)))
        print(f"Wrote {file.name}.")
    if given.check:
        shipped = decode(ShippedTruth, file.read_bytes())
        assert shipped, f"{file} is damaged"
        evidence = shipped.evidence
        indices = evidence[0].inputs[:CHECKED_INPUTS]
        counts = each_once(indices, work / "check", lambda index: reversals(truth, data, twins, evidence, index))
        reversed_pairs, all_pairs = np.sum(list(counts.values()), axis=0)
        print(f"{job.task.name}: {reversed_pairs} of {all_pairs} pairs reversed ({reversed_pairs / all_pairs:.1%}).")


if __name__ == "__main__":
    with full_precision():
        main()
