"""The text that says what an exported trial's files hold."""

from collections.abc import Mapping
from typing import Any

from .._running.exchange import ID
from .._scoring.subject import Subject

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


def readme(subject: Subject, arrays: Mapping[str, Any], count: int, *, has_onnx: bool) -> str:
    lines = [
        f"    {name.replace('_0', '_N'):<13} {arrays[name].shape!s:<18} {meaning}"
        for name, meaning in _MEANINGS.items()
        if name in arrays
    ]
    onnx = 'model.onnx is the whole model. It maps a float32 batch "inputs" to "logits".'
    axis = subject.modality.channel_axis
    return _TEXT.format(
        count=count,
        last=count - 1,
        model=subject.trial.recipe.description,
        modality=f"A batch of inputs: {(subject.modality.__doc__ or 'arrays').strip().splitlines()[0]}",
        arrays="\n".join(lines),
        onnx=onnx if has_onnx else "There is no model.onnx, since this model could not be converted.",
        pooled="" if axis is None else f", or has its axis {axis - 1} pooled",
    )
