"""`benchmark export`: each trial's inputs and model, with a text that describes them, and nothing of its truth."""

import io
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from .._base.errors import BenchmarkError
from .._base.files import write_atomically
from .._engine.certify.prepared_trial import PreparedTrial
from .._engine.certify.preparer import Preparer
from .._engine.exchange import ID, MANIFEST, MAPS, manifest_id, trial_folder
from .._engine.executors.local import LocalExecutor
from .._engine.open_trial import OpenTrial
from .._engine.plan.jobs import Job
from .._engine.step import Runtime
from .._engine.train.training import weights_of
from .onnx_model import OnnxError, as_onnx


def export(jobs: Sequence[Job], out: Path, runtime: Runtime) -> Iterator[str]:
    """Write a folder for each certified trial, and yield a line to print for each task.

    Nothing is written if a folder already holds maps that were made for another export.
    """
    with closing(LocalExecutor(runtime)) as executor:
        preparer = Preparer(runtime.store, executor, runtime.progress)
        planned = [(job, preparer.prepared(job, preparer.certified(job))) for job in jobs]
    for job, prepared_trials in planned:
        if not prepared_trials:
            raise BenchmarkError(f"Task {job.task.name} has no certified trial with inputs to explain.")
        for name, prepared in prepared_trials.items():
            folder = trial_folder(out, job.task.name, name)
            if (folder / MAPS).exists() and manifest_id(folder) != prepared.export_id:
                raise BenchmarkError(f"{folder / MAPS} was made for another export. Move it, or give another --out.")
    for job, prepared_trials in planned:
        with runtime.progress.bar(f"Exporting {job.task.name}", len(prepared_trials)) as advance:
            for name, prepared in prepared_trials.items():
                _write_trial(trial_folder(out, job.task.name, name), prepared, runtime)
                advance(1)
        left_out = len(job.trials) - len(prepared_trials)
        remark = f"; {left_out} more are not certified" if left_out else ""
        folder = trial_folder(out, job.task.name, "x").parent
        yield f"{job.task.name}: wrote {len(prepared_trials)} trials to {folder}{remark}"


def _write_trial(folder: Path, prepared: PreparedTrial, runtime: Runtime) -> None:
    opened = prepared.load(runtime)
    count = len(prepared.indices)
    reason = opened.trial.recipe.why_not_exported(opened.model)
    if reason:
        raise BenchmarkError(f"{opened.trial.recipe.description} cannot be exported, since {reason}.")
    arrays = {ID: np.array(prepared.export_id), **_arrays(opened, prepared.indices)}
    archive = io.BytesIO()
    np.savez_compressed(archive, **arrays)
    files = {"inputs.npz": archive.getvalue(), "model.safetensors": weights_of(opened.model)}
    try:
        files["model.onnx"] = as_onnx(opened.model, [arrays[f"input_{position}"] for position in range(count)])
    except OnnxError as error:
        runtime.progress.note(f"Warning: {folder} has no model.onnx, since {error}")
        (folder / "model.onnx").unlink(missing_ok=True)
    files["README.txt"] = readme(opened, arrays, count, has_onnx="model.onnx" in files).encode()
    manifest = {"format": "export", "format_version": 1, ID: prepared.export_id, "inputs": count}
    files[MANIFEST] = json.dumps(manifest).encode()
    for name, content in files.items():
        write_atomically(folder / name, content)


def _arrays(opened: OpenTrial, indices: Sequence[int]) -> dict[str, Any]:
    """Return the arrays of inputs.npz: those that all inputs share, and then `NAME_N` for each input N."""
    rows: list[dict[str, Any]] = []
    for batch_indices in opened.batches(indices, opened.batch_size):
        batch = opened.present(batch_indices)
        context = opened.context(opened.model, batch.examples, batch.seeds, opened.batch_size)
        per_input: dict[str, Any] = {
            "input": batch.inputs,
            "target": batch.target,
            "baseline": context.baseline,
            "seed": batch.seeds,
            "tokens": context.tokens,
            "token_ids": context.token_ids,
        }
        background = _as_array(context.background)
        for position in range(len(batch_indices)):
            row = {name: _as_array(values[position]) for name, values in per_input.items() if values is not None}
            row["background"] = background
            rows.append(row)

    shared = {}
    if context.mean is not None:
        shared["mean"] = _as_array(context.mean)
    if context.std is not None:
        shared["std"] = _as_array(context.std)
    # The background differs between inputs where it is fitted to each one's length.
    if all(np.array_equal(row["background"], background) for row in rows):
        shared["background"] = background

    arrays = dict(shared)
    for position, row in enumerate(rows):
        for name, array in row.items():
            if name not in shared:
                arrays[f"{name}_{position}"] = array
    return arrays


def _as_array(value: Any) -> Any:
    return value.detach().cpu().numpy() if hasattr(value, "detach") else np.asarray(value)


_MEANINGS = {
    "input_0": "an input as the model reads it, without the batch axis",
    "target_0": "the class to explain, which is the one that the model predicts",
    "baseline_0": 'the "absent" input',
    "seed_0": "a seed for whatever your method draws for this input",
    "tokens_0": "the input's tokens",
    "token_ids_0": "their numbers in the model's vocabulary",
    "background": "a batch of other inputs, for methods that need a distribution",
    "background_0": "a batch of other inputs, cut or repeated to this one's length",
    "mean": "input * std + mean is the input before normalisation",
    "std": "see mean",
    ID: "names this model and these inputs",
}
_TEXT = """\
One trial of attribution-benchmark, with {count} inputs to explain. The model: {model}.
{modality}

inputs.npz holds these arrays, for N from 0 to {last}. The shapes are those for N = 0.
{arrays}

model.safetensors holds the model's weights, under their names in PyTorch.
{onnx}
export.json says which export this is. Keep it here.

Explain the logit of target_N for each input_N, and save the maps in this folder as maps.npz:

    inputs = numpy.load("inputs.npz")
    maps = {{f"map_{{n}}": explain(inputs[f"input_{{n}}"], inputs[f"target_{{n}}"]) for n in range({count})}}
    numpy.savez("maps.npz", export_id=inputs["export_id"], **maps)

A map is shaped like its input{pooled}. Keep its signs. Zero means irrelevant.
When every trial has its maps, run `benchmark evaluate --method maps:DIR` with the options that `export` had.
"""


def readme(opened: OpenTrial, arrays: Mapping[str, Any], count: int, *, has_onnx: bool) -> str:
    lines = [
        f"    {name.replace('_0', '_N'):<13} {arrays[name].shape!s:<18} {meaning}"
        for name, meaning in _MEANINGS.items()
        if name in arrays
    ]
    onnx = 'model.onnx is the whole model. It maps a float32 batch "inputs" to "logits".'
    axis = opened.modality.channel_axis
    modality_summary = (opened.modality.__doc__ or "arrays").strip().splitlines()[0]
    return _TEXT.format(
        count=count,
        last=count - 1,
        model=opened.trial.recipe.description,
        modality=f"A batch of inputs: {modality_summary}",
        arrays="\n".join(lines),
        onnx=onnx if has_onnx else "There is no model.onnx, since this model could not be converted.",
        pooled="" if axis is None else f", or has its axis {axis - 1} pooled",
    )
