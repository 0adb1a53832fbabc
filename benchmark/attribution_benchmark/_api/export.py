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
    """Yields a line for each task. Nothing is written if that would orphan some maps."""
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
    opened, count = prepared.load(runtime), len(prepared.indices)
    if reason := opened.trial.recipe.why_not_exported(opened.model):
        raise BenchmarkError(f"{opened.trial.recipe.description} cannot be exported, since {reason}.")
    arrays = {ID: np.array(prepared.export_id), **_arrays(opened, prepared.indices)}
    np.savez_compressed(inputs := io.BytesIO(), **arrays)
    files = {"inputs.npz": inputs.getvalue(), "model.safetensors": weights_of(opened.model)}
    try:
        files["model.onnx"] = as_onnx(opened.model, [arrays[f"input_{position}"] for position in range(count)])
    except OnnxError as error:
        runtime.progress.note(f"Warning: {folder} has no model.onnx, since {error}")
        (folder / "model.onnx").unlink(missing_ok=True)
    files["README.txt"] = readme(opened, arrays, count, has_onnx="model.onnx" in files).encode()
    files[MANIFEST] = json.dumps(
        {"format": "export", "format_version": 1, ID: prepared.export_id, "inputs": count}
    ).encode()
    for name, content in files.items():
        write_atomically(folder / name, content)


def _arrays(opened: OpenTrial, indices: Sequence[int]) -> dict[str, Any]:
    rows: list[dict[str, Any]] = []
    for some in opened.batches(indices, opened.batch_size):
        batch = opened.present(some)
        context = opened.context(opened.model, batch.examples, batch.seeds, opened.batch_size)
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
    return _TEXT.format(
        count=count,
        last=count - 1,
        model=opened.trial.recipe.description,
        modality=f"A batch of inputs: {(opened.modality.__doc__ or 'arrays').strip().splitlines()[0]}",
        arrays="\n".join(lines),
        onnx=onnx if has_onnx else "There is no model.onnx, since this model could not be converted.",
        pooled="" if axis is None else f", or has its axis {axis - 1} pooled",
    )
