"""`benchmark export`: each trial's inputs and model, and nothing of its ground truth."""

import io
import json
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from .._core.errors import BenchmarkError
from .._core.files import write_atomically
from .._running.exchange import ID, MANIFEST, MAPS, manifest_id, trial_folder
from .._running.executor import LocalExecutor
from .._running.models import Models
from .._running.plan import Job
from .._running.steps import Exhibit, Workplace
from .._scoring.subject import Subject
from .._training.train import weights_of
from .onnx_model import OnnxError, as_onnx
from .readme import readme


def export(jobs: Sequence[Job], out: Path, place: Workplace) -> Iterator[str]:
    """Yields a line for each task. Nothing is written if that would orphan some maps."""
    with closing(LocalExecutor(place)) as executor:
        models = Models(place.store, executor, place.progress)
        planned = [(job, models.exhibits(job, models.certifications(job))) for job in jobs]
    for job, exhibits in planned:
        if not exhibits:
            raise BenchmarkError(f"Task {job.task.name} has no certified trial with inputs to explain.")
        for name, exhibit in exhibits.items():
            folder = trial_folder(out, job.task.name, name)
            if (folder / MAPS).exists() and manifest_id(folder) != exhibit.export_id:
                raise BenchmarkError(f"{folder / MAPS} was made for another export. Move it, or give another --out.")
    for job, exhibits in planned:
        with place.progress.bar(f"Exporting {job.task.name}", len(exhibits)) as advance:
            for name, exhibit in exhibits.items():
                _write_trial(trial_folder(out, job.task.name, name), exhibit, place)
                advance(1)
        left_out = len(job.trials) - len(exhibits)
        remark = f"; {left_out} more are not certified" if left_out else ""
        yield f"{job.task.name}: wrote {len(exhibits)} trials to {trial_folder(out, job.task.name, 'x').parent}{remark}"


def _write_trial(folder: Path, exhibit: Exhibit, place: Workplace) -> None:
    subject, count = exhibit.load(place), len(exhibit.indices)
    arrays = {ID: np.array(exhibit.export_id), **_arrays(subject, exhibit.indices)}
    np.savez_compressed(inputs := io.BytesIO(), **arrays)
    files = {"inputs.npz": inputs.getvalue(), "model.safetensors": weights_of(subject.model)}
    try:
        files["model.onnx"] = as_onnx(subject.model, [arrays[f"input_{position}"] for position in range(count)])
    except OnnxError as error:
        place.progress.note(f"Warning: {folder} has no model.onnx, since {error}")
        (folder / "model.onnx").unlink(missing_ok=True)
    files["README.txt"] = readme(subject, arrays, count, has_onnx="model.onnx" in files).encode()
    files[MANIFEST] = json.dumps(
        {"format": "export", "format_version": 1, ID: exhibit.export_id, "inputs": count}
    ).encode()
    for name, content in files.items():
        write_atomically(folder / name, content)


def _arrays(subject: Subject, indices: Sequence[int]) -> dict[str, Any]:
    rows: list[dict[str, Any]] = []
    for some in subject.batches(indices, subject.batch_size):
        batch = subject.present(some)
        context = subject.context(subject.model, batch.examples, batch.seeds, subject.batch_size)
        own: dict[str, Any] = {
            "input": batch.inputs,
            "target": batch.target,
            "baseline": context.baseline,
            "seed": batch.seeds,
        }
        own |= {"tokens": context.tokens, "token_ids": context.token_ids}
        background = _as_array(context.background)
        for at in range(len(some)):
            rows.append({name: _as_array(each[at]) for name, each in own.items() if each is not None})
            rows[-1]["background"] = background
    shared = {
        name: _as_array(each) for name, each in (("mean", context.mean), ("std", context.std)) if each is not None
    }
    if all(np.array_equal(row["background"], background) for row in rows):
        shared["background"] = background
    return shared | {
        f"{name}_{at}": array for at, row in enumerate(rows) for name, array in row.items() if name not in shared
    }


def _as_array(value: Any) -> Any:
    return value.detach().cpu().numpy() if hasattr(value, "detach") else np.asarray(value)
