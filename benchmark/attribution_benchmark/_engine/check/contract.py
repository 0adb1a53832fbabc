"""`benchmark check`: trying a method on tiny models, and naming each way in which it breaks the contract."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ..._base import registry
from ..._base.copying import copy_model, move_model
from ..._base.errors import MethodError
from ..._base.progress import Progress
from ..._contracts.examples import ModifiedData
from ..._contracts.modality import Modality, modality_named
from ..._contracts.model import Training
from ..._contracts.source import LocatedSource
from ..._contracts.task import Trial
from ..._methods.binding import Binding
from ..._methods.description import CheckResult
from ..._methods.reference import Reference
from ..._store.arrays import cached_array
from ..._store.keys import has_users_code, model_key
from ..devices import allow_recurrent_gradients, seeded
from ..explain.attributor import Attributor
from ..explain.steps import load_method
from ..open_trial import OpenTrial
from ..step import Runtime
from ..train.training import recipe_of

_INPUTS = 2
_OFFSET_RATIO = 4
"""A map counts as mostly offset if its mean, divided by its standard deviation, exceeds this."""
_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")


@dataclass(frozen=True)
class MethodCheck:
    binding: Binding
    trial: Trial
    source: LocatedSource
    modality: Modality
    data: ModifiedData
    device: torch.device

    def run(self) -> CheckResult:
        model = self._model(1)
        attributor = self._attributor(model)
        given = copy_model(attributor.copy)
        hooks = _hooks(attributor.copy)
        try:
            first = self._maps(attributor)
            faults = list(_damage(given, attributor.copy, hooks))
            repeater = self._attributor(model)
            faults += self._faults(model, first, self._maps(repeater))
            warnings = [] if faults else list(self._warnings(model, first))
            return CheckResult(faults, warnings, repeater.meter.last.seconds)
        except MethodError as error:
            return CheckResult([f"It failed: {error}."])

    def _warnings(self, model: nn.Module, first: list[NDArray[Any]]) -> Iterator[str]:
        """Yield a warning for each sign of a common bug, which a few sound methods share by design."""
        if _same(first, self._maps(self._attributor(model), target=1)):
            yield "Its map does not change with `target`, so it explains every class alike."
        if all(abs(values.mean()) > _OFFSET_RATIO * values.std() for values in first):
            yield (
                "Its map is mostly one constant offset, so its Attr% can only be near chance. "
                "Zero must mean irrelevant: subtract the mean score, as RISE needs."
            )

    def _faults(self, model: nn.Module, first: list[NDArray[Any]], second: list[NDArray[Any]]) -> Iterator[str]:
        if not _same(first, second):
            yield "It is not repeatable: two calls with the same seeds differ. Seed your generator from context.seeds."
            return
        if _all_zero(first):
            if _all_zero(self._maps(self._attributor(model), target=1)):
                yield "Its maps are all zero, which scores chance."
            return
        if _same(first, self._maps(self._attributor(self._model(2)))):
            yield "It ignores the model: other weights give the same map. On twin tasks it will score 0."
        if _same(first, self._maps(self._attributor(model), swapped=True)):
            yield "It ignores the input: a changed input gives the same map. On twin tasks it will score about 0."
        if self._zero_is_offset(model):
            yield (
                "Its zero is offset: features that the model cannot see all get one value, which is not 0. "
                "Zero must mean irrelevant, so do not shift a map or rescale it by its minimum."
            )

    def _zero_is_offset(self, model: nn.Module) -> bool:
        """Hide half of the input from the model, and test whether that half gets a constant, nonzero attribution."""
        attributor = self._attributor(model)
        axis = -1 if self.modality.channel_axis == 1 else 1  # any that is not the channels'

        def blind(module: nn.Module, arguments: tuple[Tensor, ...]) -> Tensor:
            seen, unseen = arguments[0].tensor_split(2, dim=axis)
            return torch.cat([seen, unseen * 0], dim=axis)

        attributor.copy.register_forward_pre_hook(blind)
        seen, unseen = np.array_split(self._maps(attributor)[0], 2, axis=axis)
        level = abs(unseen.mean())
        is_constant = unseen.std() < 0.01 * min(level, seen.std())
        return bool(is_constant and level > 0.01 * np.abs(seen).max())

    def _maps(self, attributor: Attributor, *, swapped: bool = False, target: int = 0) -> list[NDArray[Any]]:
        return [attributor.explain([index], swapped=swapped, target=target).attributions for index in range(_INPUTS)]

    def _attributor(self, model: nn.Module) -> Attributor:
        opened = OpenTrial(self.trial, self.modality, self.data, model)
        return Attributor(self.binding, opened, self.trial.recipe.batch_budget)

    def _model(self, seed: int) -> nn.Module:
        """Return the probe's model, briefly trained. The cache keeps the weights of the built-in probes."""
        recipe = recipe_of(self.trial)

        def trained_weights() -> NDArray[np.uint8]:
            recipe.fit(model, self.data, Training(labelling=0, seed=seed, advance=lambda _: None, validate=lambda: 0))
            weights = {name: values.cpu().contiguous().clone() for name, values in model.state_dict().items()}
            return np.frombuffer(safetensors.torch.save(weights), np.uint8)

        with seeded(seed, self.device):
            model = move_model(recipe.build(self.data, 0), self.device)
            if has_users_code(self.trial, self.source):
                trained_weights()
            else:
                name = ["probe", model_key(self.trial, self.source), seed]
                versions = list(map(registry.installed_version, self.trial.data.libraries))
                stored = cached_array(name, versions, trained_weights)
                model.load_state_dict(safetensors.torch.load(stored.tobytes()))
        return allow_recurrent_gradients(model).to(memory_format=torch.contiguous_format).eval()


def _same(first: list[NDArray[Any]], second: list[NDArray[Any]]) -> bool:
    return all(np.abs(a - b).max() <= 1e-5 * np.abs(a).max() for a, b in zip(first, second, strict=True))


def _all_zero(maps: list[NDArray[Any]]) -> bool:
    return not any(values.any() for values in maps)


def _hooks(model: nn.Module) -> int:
    count = 0
    for module in model.modules():
        for kind in _HOOKS:
            count += len(getattr(module, kind))
    return count


def _same_state(original: nn.Module, used: nn.Module) -> bool:
    before, after = original.state_dict(), used.state_dict()
    if before.keys() != after.keys():
        return False
    return all(torch.equal(before[name], after[name].to(before[name])) for name in before)


def _damage(original: nn.Module, used: nn.Module, hooks: int) -> Iterator[str]:
    if not _same_state(original, used):
        yield "It changed the model's weights or buffers, which affects the maps of later inputs. Work on a copy."
    if any(module.training for module in used.modules()):
        yield "It changed the model to training mode, where dropout and batch statistics alter its answers."
    left = _hooks(used) - hooks
    if left > 0:
        yield f"It left {left} hooks on the model. Remove them in a `finally`, or they pile up with each call."


@dataclass(frozen=True)
class Check:
    """Try a method on a probe: a trial so small that it takes a second."""

    trial: Trial
    modality: str
    source: LocatedSource
    method: Reference

    def run(self, runtime: Runtime) -> CheckResult:
        data = self.trial.data.build(self.source, Progress())
        binding = load_method(self.method, runtime)
        modality = modality_named(self.modality)
        device = runtime.pick_device("auto")
        with runtime.threads_for(self.trial, device.type):
            return MethodCheck(binding, self.trial, self.source, modality, data, device).run()
