"""How a method or a control describes itself, and what it may know beyond the model, inputs and target."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar, get_args

import torch
from torch import Tensor, nn

from .._base import registry
from .._base.errors import BenchmarkError


class InputForm:
    """How a modality's inputs are laid out and cut up. A method finds it in `context.modality`.

    A *feature* is one place in an input, with all its channels. By default each feature stands alone.
    """

    channel_axis: int | None = None
    """The axis of a batch over which a feature's values lie, and which the engine pools. None if it has one value."""

    def parts(self, single: Tensor, context: Context) -> Tensor:
        """Cut a batch of one input into the parts that are switched on and off together.

        The result numbers them from 0, and broadcasts to `single`. Features that are in no part, such as a text's
        special tokens and prompt, all have the number after the last part's, which `count_parts` gives.
        """
        shape = torch.Size(1 if axis == self.channel_axis else size for axis, size in enumerate(single.shape))
        return torch.arange(shape.numel(), device=single.device).reshape(shape)

    def count_parts(self, parts: Tensor, context: Context) -> int:
        """Count the parts in a result of `parts`. Features that have this number are in none, and need no sample."""
        return int(parts.max()) + 1

    def window(self, inputs: Tensor, fraction: float) -> tuple[int, ...]:
        """Give the shape, without the batch axis, of a sliding window that spans `fraction` of an input.

        The default ignores `fraction`, and covers one feature.
        """
        shape = tuple(size if axis == self.channel_axis else 1 for axis, size in enumerate(inputs.shape))
        return shape[1:]

    def switched_off(self, context: Context) -> Tensor:
        """Give a batch of one input whose parts are all switched off. The default is the baseline."""
        return context.baseline[:1]


@dataclass(frozen=True, kw_only=True, eq=False)
class Context:
    """Given to a method that has a parameter named `context`. It holds no region and no label."""

    background: Tensor
    """Modified validation inputs, the same throughout a trial."""
    baseline: Tensor
    """The "absent" input, shaped like `inputs`."""
    seeds: tuple[int, ...] = ()
    """One for each input. Using them keeps an input's map independent of its batch."""
    batch_size: int = 1
    """The most inputs to pass to the model at once."""
    gradient_passes: float = 2.0
    """What one gradient costs on this model, with its forward pass. It is measured for a method that has a `budget`."""
    train: Iterable[Tensor] = ()
    """Batches of modified training inputs. It can be iterated more than once."""
    layer: nn.Module | None = None
    """Images: the last layer of the method's copy of the model whose output has a place for each part of the image."""
    as_map: Callable[[Tensor], Tensor] = lambda output: output
    """Images: lays out `layer`'s output, or its gradient, as (B, C, H, W). A convolution's is that already."""
    mean: Tensor | None = None
    """Images: `inputs * std + mean` is RGB in 0-1. Shaped (3, 1, 1)."""
    std: Tensor | None = None
    tokens: Sequence[Sequence[str]] | None = None
    """Text: each input's tokens, which may be parts of words."""
    token_ids: Tensor | None = None
    word_ids: Sequence[Sequence[int | None]] | None = None
    """Text: the word that each token belongs to, or None for a special token."""
    embed: Callable[[Tensor], Tensor] | None = None
    """Text: from token ids (B, T) to `inputs` (B, T, D)."""
    native: Any = None
    """The unwrapped model, as an instance of its library's own class, such as `LlamaForCausalLM`, or an estimator."""
    as_rows: Callable[[Tensor], Any] | None = None
    """Estimators and prediction functions: from `inputs` to the DataFrame or array that `native` takes."""
    attentions: Callable[[Tensor], Tensor] | None = None
    """Differentiable weights (B, layers, heads, queries, T). The class is read from query `readout`."""
    with_attentions: Callable[[Tensor], tuple[Tensor, Sequence[Tensor]]] | None = None
    """Transformers: the logits, and each layer's weights (B, heads, T, T) from the same pass, to differentiate by."""
    readout: int | None = None
    """The position that the output is read from: a class token's, or a decoder's last. None if all are pooled."""
    blocks: Sequence[nn.Module] | None = None
    """Transformers: the layers, in order."""
    grid: tuple[int, int] | None = None
    """Vision transformers: the rows and columns of patches."""
    prefix_tokens: int | None = None
    """Vision transformers: how many tokens, such as the class token, come before the patches."""
    tokenizer: Any = None
    """Text transformers: the `transformers` tokenizer, which turns `text` into `token_ids`."""
    text: Sequence[str] | None = None
    """Text: each input as one string."""
    answer_ids: Sequence[int] | None = None
    """Decoders: for each class, the next token that stands for it."""
    predict: Callable[[Iterable[str]], Tensor] | None = None
    """Text: from any strings to their logits (B, classes), without gradients."""
    rationale: Callable[[Tensor], Tensor] | None = None
    """Which tokens a rationale model selects, as booleans (B, T)."""
    modality: InputForm = field(default_factory=InputForm)
    """Which axis holds the channels, and how an input is cut into parts."""


Role = Literal["chance", "truth", "twins-truth", "input", "impostor"]
TOLD_A_TRUTH = ("truth", "twins-truth")
"""The roles of the controls that are references, which no method is expected to beat."""
_ATTRIBUTE = "__benchmark_method__"
_Method = TypeVar("_Method")


@dataclass(frozen=True)
class Declaration:
    name: str | None = None
    modalities: tuple[str, ...] | None = None
    """None for all."""
    requires: tuple[str, ...] = ()
    version: str | None = None
    citation: str | None = None
    role: Role | None = None
    called: str | None = None
    black_box: bool = False
    parallel: bool = False


def method(
    name: str | None = None,
    *,
    modalities: str | Iterable[str] | None = None,
    requires: str | Iterable[str] = (),
    version: str | int | None = None,
    citation: str | None = None,
    black_box: bool = False,
    parallel: bool = False,
) -> Callable[[_Method], _Method]:
    """Mark a function or class as an attribution method.

    `name` heads its rows. If `modalities` is given, it is skipped on other tasks; if not, it runs on every
    modality, also those that other packages add. It is skipped on models that do not provide all that it
    `requires`, such as "layer". Results record its `version` and `citation`. A `black_box` method only calls the
    model, with no gradient and no hook, and so is given a faster copy that has the same logits. A `parallel` method
    may run in several processes at once, so it must not write to a file of a fixed name.
    """
    if name is not None and not isinstance(name, str):
        raise TypeError("write @benchmark.method() with parentheses")
    chosen = None
    if modalities is not None:
        chosen = _names(modalities)
        for modality in chosen:
            if modality not in registry.entries("modality"):
                raise BenchmarkError.unknown("modality", modality, registry.entries("modality"))
    known_as = None if version is None else str(version)
    declared = Declaration(name, chosen, _names(requires), known_as, citation, black_box=black_box, parallel=parallel)
    return _declaring(declared)


def control(
    role: Role, *, requires: str | Iterable[str] = (), called: str | None = None, version: str | int | None = None
) -> Callable[[_Method], _Method]:
    """Mark a method as a control: a map that calibrates a table, and is never ranked.

    - "chance" is noise. It runs on every task.
    - "truth" runs on every task too, and is told the answer in a keyword named `region`.
    - "twins-truth" is told, in the same keyword, the answer for the model's twin.
    - "input" sees only the input. A verdict says that a method found a manipulation only if it beats these.
    - "impostor" may know where regions tend to be, or look at the model, and still explains nothing.

    The last two run on the modalities that list them. `called` is how a verdict names the control.
    """
    if role not in get_args(Role):
        raise BenchmarkError.unknown("role", role, get_args(Role))
    modalities = None if role in ("chance", *TOLD_A_TRUTH) else ()
    known_as = None if version is None else str(version)
    return _declaring(Declaration(None, modalities, _names(requires), known_as, role=role, called=called))


def declaration_of(target: object) -> Declaration | None:
    declared = getattr(target, _ATTRIBUTE, None)
    return declared if isinstance(declared, Declaration) else None


def control_declaration(name: str) -> Declaration:
    """Return what the installed control behind a row declares. One that is not installed here declares nothing."""
    entry = registry.entries("control").get(name)
    if not entry:
        return Declaration()
    return declaration_of(entry.load()) or Declaration()


def _declaring(declaration: Declaration) -> Callable[[_Method], _Method]:
    def declare(target: _Method) -> _Method:
        setattr(target, _ATTRIBUTE, declaration)
        return target

    return declare


def _names(names: str | Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
