"""Training a trial's model, and moving weights to and from bytes."""

from collections.abc import Callable, Mapping

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from .._base.files import derive_seed
from .._base.progress import Advance
from .._contracts.examples import ModifiedData, Split, chunks
from .._contracts.model import Training
from .._contracts.source import LocatedSource
from .._contracts.task import Trial, trained_labelling, training_spec
from .._store.cache import Cache, TrainedModel
from .resume import PATIENCE_SECONDS, Resumption
from .runtime import allow_recurrent_gradients, device_name, full_precision, seeded


def train(
    trial: Trial,
    source: LocatedSource,
    data: ModifiedData,
    device: torch.device,
    *,
    store: Cache,
    key: str,
    advance: Advance,
    note: Callable[[str], None],
) -> TrainedModel:
    """The weights go into the store: the final ones, and those at each checkpoint that is reached."""
    labelling = trained_labelling(trial)
    seed = derive_seed("training", trial.data.seed, labelling)
    checkpoints: dict[str, str] = {}

    def validate() -> float:
        was_training = model.training
        labels, predictions = predict(trial, trial.recipe.for_labelling(model.eval(), labelling), data, "validation")
        model.train(was_training)
        accuracy = float(np.mean(np.equal(labels, predictions)))
        due = [str(level) for level in trial.recipe.checkpoints if level <= accuracy]
        if due := [level for level in due if level not in checkpoints]:
            checkpoints.update(dict.fromkeys(due, store.write_weights(weights_of(model))))
        return accuracy

    def report(line: str) -> None:
        if resumption.seconds >= PATIENCE_SECONDS:
            note(line)

    with seeded(seed, device):
        model = trial.recipe.build(data, labelling).to(device)
        resumption = Resumption(store, key, device, advance, (model, checkpoints))
        training = Training(
            labelling=labelling,
            seed=seed,
            advance=advance,
            validate=validate,
            resumable=resumption.rounds,
            report=report,
        )
        trial.recipe.fit(model, data, training)
    return TrainedModel(
        spec=training_spec(trial),
        source=source.info.digest,
        weights=store.write_weights(weights_of(model)),
        checkpoints=checkpoints,
        seconds=resumption.seconds,
        device=device_name(device),
    )


def load_trained(trial: Trial, data: ModifiedData, weights: bytes, device: torch.device) -> nn.Module:
    """All that the recipe trained, which several trials may share."""
    trained = _untrained(trial, data, device)
    trained.load_state_dict(expanded(safetensors.torch.load(weights), trained.state_dict()))
    return allow_recurrent_gradients(trained).to(device).eval().requires_grad_()


def compact_weights(trial: Trial, data: ModifiedData, weights: bytes) -> bytes:
    built = _untrained(trial, data, torch.device("cpu")).state_dict()
    return safetensors.torch.save(compacted(safetensors.torch.load(weights), built))


def _untrained(trial: Trial, data: ModifiedData, device: torch.device) -> nn.Module:
    with seeded(0, device):
        return trial.recipe.build(data, trained_labelling(trial))


def load_model(trial: Trial, data: ModifiedData, weights: bytes, device: torch.device) -> nn.Module:
    return trial.recipe.for_labelling(load_trained(trial, data, weights, device), trial.labelling)


def predict(
    trial: Trial, model: nn.Module, data: ModifiedData, split: Split, *, swapped: bool = False
) -> tuple[list[int], list[int]]:
    """A split's labels, and the model's predictions."""
    labels: list[int] = []
    predictions: list[int] = []
    with torch.no_grad(), full_precision():
        for indices in chunks(range(data.size(split)), trial.recipe.batch_budget):
            examples = data.examples(split, indices, trial.labelling, swapped=swapped)
            labels += examples.labels
            predictions += trial.recipe.logits(model, examples).argmax(1).tolist()
    return labels, predictions


def weights_of(model: nn.Module) -> bytes:
    # contiguous() alone leaves a channels-last 1 x 1 kernel as it is.
    state = {
        name: value.to("cpu", memory_format=torch.contiguous_format, copy=True)
        for name, value in model.state_dict().items()
    }
    return safetensors.torch.save(state)


_SCALE = ":scale"
_LARGEST = 127


def compacted(trained: Mapping[str, Tensor], built: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Weights at a quarter of their size, to ship. The rounded model is the one that is certified and explained.

    Matrices get 8 bits, and a scale for each row. Those that are as they were `built`, being frozen, are emptied.
    """
    stored = {}
    for name, value in trained.items():
        if value.ndim < 2 or not value.is_floating_point():
            stored[name] = value
        elif torch.equal(value, built[name]):
            stored[name] = value.new_empty(0)
        else:
            scale = value.abs().amax(tuple(range(1, value.ndim)), keepdim=True).clamp(min=1e-12) / _LARGEST
            stored[name], stored[name + _SCALE] = (value / scale).round().to(torch.int8), scale
    return stored


def expanded(stored: Mapping[str, Tensor], built: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Weights that were never compacted pass as they are."""
    state = {}
    for name, value in stored.items():
        if name + _SCALE in stored:
            state[name] = value.float() * stored[name + _SCALE]
        elif not name.endswith(_SCALE):
            state[name] = value if value.numel() else built.get(name, value)
    return state
