"""Train, compact and certify the reference models that tasks/reference_models lacks.

Every published score rests on the weights and the certificates that are there, so this never replaces one.
Pretrained models have `measure_truths.py`.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import torch

from attribution_benchmark._base import registry
from attribution_benchmark._base.files import write_atomically
from attribution_benchmark._base.tuning import tune_process
from attribution_benchmark._cli.options import data_paths
from attribution_benchmark._contracts.task import Trial
from attribution_benchmark._engine.certify.evidence import establish, to_ship, trial_model
from attribution_benchmark._engine.plan.jobs import Job, Request
from attribution_benchmark._engine.train.training import compact_weights, load_whole, train
from attribution_benchmark._store.cache import Store
from attribution_benchmark._store.entries import TrainedModel, decode, encode
from attribution_benchmark._store.keys import shipped_key
from attribution_benchmark._views.console import ConsoleProgress

FOLDER = Path(__file__).parents[1] / "tasks/attribution_tasks/reference_models"
CPU, PROGRESS = torch.device("cpu"), ConsoleProgress()


def ship_model(job: Job, key: str, trial: Trial, store: Store) -> TrainedModel:
    """A model is trained into the cache, and so is resumed after a kill."""
    if (record := FOLDER / f"{key}.json").exists():
        shipped = decode(TrainedModel, record.read_bytes())
        assert shipped, f"{record} is damaged"
        return shipped
    data = trial.data.build(job.source, PROGRESS)
    trained = train(trial, job.source, data, CPU, store=store, key=key, advance=lambda _: None, note=PROGRESS.note)
    content = compact_weights(trial, data, store.require_weights(trained.weights))
    shipped = trained.model_copy(update={"weights": store.write_weights(content)})
    write_atomically(FOLDER / f"{shipped.weights}.safetensors", content)
    write_atomically(record, encode(shipped))
    store.drop_unfinished(key)
    return shipped


def ship_truth(job: Job, twins: Sequence[Trial], store: Store) -> None:
    keys = [job.model_keys[trial.name] for trial in twins]
    weights = [ship_model(job, key, trial, store).weights for key, trial in zip(keys, twins, strict=True)]
    if (file := FOLDER / f"{shipped_key(twins, keys, weights)}.json").exists():
        return
    data = twins[0].data.build(job.source, PROGRESS)
    loaded = {own: load_whole(trial, data, store, own, CPU) for trial, own in zip(twins, weights, strict=True)}
    models = [trial_model(trial, loaded[own]) for trial, own in zip(twins, weights, strict=True)]
    evidence = establish(twins[0], data, models)
    write_atomically(file, encode(to_ship(evidence, data, models)))
    for trial, found in zip(twins, evidence, strict=True):
        # One that is not certified ships all the same, and tables count it.
        outcome = found.certificate.reason or "certified"
        PROGRESS.note(f"{job.task.name} {trial.name}: {outcome}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", action="append", help="default: the tasks of quick and causal that have no plots")
    parser.add_argument("--data", action="append", metavar="SOURCE=PATH")
    given = parser.parse_args()
    tune_process()
    offline = [name for suite in ("quick", "causal") for name in registry.load("suite", suite).tasks]
    tasks, store = given.task or [name for name in offline if not registry.load("task", name).plots], Store()
    for job in Request(tasks=tasks, data=data_paths(given.data)).jobs(store, PROGRESS):
        sources = (job.source, *job.source.companions)
        if not all(each.standard or each.reader.built_in or each.reader.standard is each.reader for each in sources):
            sys.exit(f"{job.task.name} is not on standard data, so nobody else could use its models.")
        for twins in job.groups:
            ship_truth(job, twins, store)


if __name__ == "__main__":
    main()
