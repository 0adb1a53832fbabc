"""Importing a method, and binding a function, a class or a Captum class to its parameters."""

import copy
import importlib
import inspect
import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

from .._base.errors import BenchmarkError
from .._code.importing import forget_files, import_file
from .._contracts.method import TOLD_A_TRUTH, Context, Declaration, Role, declaration_of
from .reference import BUDGET, Reference


def load(reference: Reference) -> Any:
    if reference.given is not None:
        return reference.given
    module = load_module(reference)
    if reference.attribute is None:
        return _only_method(module, reference)
    try:
        target: Any = module
        for part in reference.attribute.split("."):
            target = getattr(target, part)
        return target
    except AttributeError:
        names = [name for name, value in vars(module).items() if callable(value) and not name.startswith("_")]
        raise BenchmarkError(
            f"Method {reference.text}: {BenchmarkError.unknown('object', reference.attribute, names)}"
        ) from None


def load_module(reference: Reference) -> ModuleType:
    if reference.file is not None:
        return import_file(reference.file)
    assert reference.module is not None
    if not reference.registered and str(reference.folder) not in sys.path:
        sys.path.insert(0, str(reference.folder))
    try:
        return importlib.import_module(reference.module)
    except ModuleNotFoundError as error:
        # The module itself or one of its parents is missing, as opposed to something that it imports.
        if f"{reference.module}.".startswith(f"{error.name}."):
            raise BenchmarkError(f"Method {reference.text}: there is no module {error.name}.") from error
        raise


def forget(reference: Reference) -> None:
    """Let a method's modules run again when it is next loaded, so that it starts in its first state."""
    if reference.given is None:
        forget_files(with_helpers=True)
        sys.modules.pop(reference.module or "", None)


def _only_method(module: ModuleType, reference: Reference) -> Any:
    declared = {name: value for name, value in vars(module).items() if declaration_of(value)}
    defined_here = {name: value for name, value in declared.items() if value.__module__ == module.__name__}
    if hasattr(module, "explain"):
        return module.explain
    candidates = defined_here or declared
    if len(candidates) == 1:
        return next(iter(candidates.values()))
    if candidates:
        choices = " or ".join(f"{reference.text}:{name}" for name in candidates)
        raise BenchmarkError(f"{reference.text} holds several methods. Choose {choices}.")
    raise BenchmarkError(
        f"{reference.text} holds no method. Define explain(model, inputs, target), "
        "decorate one with @benchmark.method(), or name one as file.py:object."
    )


Explain = Callable[..., Any]
"""Takes the model, inputs and target, then the context, then any keywords that the engine adds."""


@dataclass(frozen=True)
class Binding:
    parameters: dict[str, Any]
    """All the method's parameters, defaults included."""
    start: Callable[[Any, Context | None], Explain]
    """Readies the method for one trial's model, fitting it if it needs that."""
    requires: tuple[str, ...] = ()
    takes_context: bool = True
    told: Role | None = None
    """Set for a control that is told an answer."""
    black_box: bool = False
    built_in: bool = False


def bind(target: Any, reference: Reference) -> Binding:
    declared = declaration_of(target) or Declaration()
    binding = _bind(target, reference)
    return replace(binding, built_in=reference.built_in, black_box=declared.black_box)


def _bind(target: Any, reference: Reference) -> Binding:
    if inspect.isclass(target) and hasattr(target, "attribute") and not hasattr(target, "explain"):
        return _bind_captum(target, reference)
    if hasattr(target, "explain"):
        return _bind_class(target, reference)
    if inspect.isclass(target) or not callable(target):
        raise BenchmarkError(f"Method {reference.text} is neither a function nor a class with explain().")
    declared = declaration_of(target) or Declaration()
    told: Role | None = None
    supplied = {"context"}
    if reference.control and declared.role in TOLD_A_TRUTH:
        told = declared.role
        supplied.add("region")
    signature = _signature(target, 3, reference, supplied=supplied)
    values = _values(reference, signature)
    explain = _with_context(target, signature.pick(values))
    return Binding(values, lambda model, context: explain, takes_context=_takes_context(target), told=told)


def _bind_class(target: Any, reference: Reference) -> Binding:
    is_class = inspect.isclass(target)
    takes_self = is_class and inspect.isfunction(inspect.getattr_static(target, "explain"))
    making = _signature(target, 0, reference) if is_class else _Signature({}, False)
    leading = 4 if takes_self else 3
    explaining = _signature(target.explain, leading, reference, supplied={"context"})
    values = _values(reference, making, explaining)

    def start(model: Any, context: Context | None) -> Explain:
        instance = target(**making.pick(values, explaining)) if is_class else copy.deepcopy(target)
        if hasattr(instance, "fit"):
            instance.fit(model, context)
        return _with_context(instance.explain, explaining.pick(values, making))

    return Binding(values, start)


def _bind_captum(target: Any, reference: Reference) -> Binding:
    from .captum_classes import SUPPLIED, explain_with_captum, requirements

    making = _signature(target, 1, reference, supplied={"layer"})
    attributing = _signature(target.attribute, 2, reference, supplied=SUPPLIED)
    values = _values(reference, making, attributing)
    constructor_options = making.pick(values, attributing)
    attribute_options = attributing.pick(values, making)

    def start(model: Any, context: Context | None) -> Explain:
        return explain_with_captum(target, constructor_options, attribute_options)

    return Binding(values, start, requirements(target))


@dataclass(frozen=True)
class _Signature:
    defaults: Mapping[str, Any]
    takes_any: bool

    def pick(self, values: Mapping[str, Any], *others: "_Signature") -> dict[str, Any]:
        """Return the values that this signature names and, if it has **kwargs, those that none of `others` names."""
        claimed: set[str] = set()
        for other in others:
            claimed.update(other.defaults)
        picked = {}
        for name, value in values.items():
            if name in self.defaults or (self.takes_any and name not in claimed):
                picked[name] = value
        return picked


def _signature(function: Any, leading: int, reference: Reference, supplied: Collection[str] = ()) -> _Signature:
    """Return the parameters that a user can set: all but the `leading` positional ones and those `supplied`."""
    signature = inspect.signature(function)
    try:
        taken = signature.bind_partial(*range(leading)).arguments
    except TypeError:
        raise BenchmarkError(
            f"Method {reference.text} must take (model, inputs, target), but takes {signature}."
        ) from None
    defaults = {}
    takes_any = False
    for name, parameter in signature.parameters.items():
        if name in taken or name in supplied:
            continue
        if parameter.kind is parameter.VAR_KEYWORD:
            takes_any = True
        elif parameter.kind is not parameter.VAR_POSITIONAL:
            defaults[name] = parameter.default
    return _Signature(defaults, takes_any)


def _values(reference: Reference, *signatures: _Signature) -> dict[str, Any]:
    """Return every parameter's value. The user's values override the presets, which override the defaults."""
    defaults: dict[str, Any] = {}
    for signature in signatures:
        defaults.update(signature.defaults)
    takes_any = any(signature.takes_any for signature in signatures)
    for name, value in reference.parameters.items():
        if name not in defaults and not takes_any:
            raise BenchmarkError(
                f"Method {reference.row_name()}: {BenchmarkError.unknown('parameter', name, defaults)}"
            )
        if isinstance(defaults.get(name), int | float) and isinstance(value, str):
            raise BenchmarkError(f"Method {reference.row_name()}: {name} must be like {defaults[name]}, not {value!r}.")
    given = reference.sized().parameters if BUDGET in defaults else reference.parameters
    values = defaults | reference.presets | given
    for name, value in values.items():
        if value is inspect.Parameter.empty:
            example = f"{reference.as_typed}[{name}=VALUE]"
            raise BenchmarkError(f"Method {reference.row_name()} needs {name}: write --method '{example}'.")
    return values


def _takes_context(function: Any) -> bool:
    return "context" in inspect.signature(function).parameters


def _with_context(function: Any, parameters: Mapping[str, Any]) -> Explain:
    takes_context = _takes_context(function)

    def explain(model: Any, inputs: Any, target: Any, context: Context | None, **told: Any) -> Any:
        extra = {"context": context} if takes_context else {}
        return function(model, inputs, target, **parameters, **extra, **told)

    return explain
