"""The methods of a run: parsed, described and given distinct names."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Any

from .._base import registry
from .._base.errors import BenchmarkError
from .._methods.description import Description, bare_description, description_key
from .._methods.reference import Reference, base_name, parse, registered, reserved_names
from .._store.cache import Store
from .._store.records import MethodInfo
from .executors.local import Executor, Failure
from .plan import Job
from .steps import Describe


@dataclass(frozen=True)
class Method:
    reference: Reference
    description: Description
    asked_for: bool
    failure: Failure | None = None
    """Set if importing it raised."""

    @property
    def info(self) -> MethodInfo:
        return self.description.info

    def unsuited_to(self, job: Job) -> str | None:
        if not job.samples:
            return "this task studies models alone: use `benchmark train`"
        return self.description.unsuited_to(job.task.modality, job.provides)

    def renamed(self, name: str) -> "Method":
        info = self.info.model_copy(update={"label": name})
        return replace(self, description=self.description.model_copy(update={"info": info}))


def parse_all(methods: Sequence[Any]) -> list[Reference]:
    if not methods:
        raise BenchmarkError("Give at least one method, such as --method shap. `benchmark list methods` has them all.")
    references: list[Reference] = []
    for reference in (reference for method in methods for reference in parse(method)):
        if not any(_same(reference, other) for other in references):
            references.append(reference)
    return references


def describe_all(asked: Sequence[Reference], store: Store, executor: Executor) -> list[Method]:
    """The methods that were asked for, then the controls."""
    controls = [registered(name) for name in registry.entries("control")]
    unasked = [control for control in controls if not any(_same(control, reference) for reference in asked)]
    methods = [describe(reference, store, executor) for reference in asked]
    methods += [replace(describe(control, store, executor), asked_for=False) for control in unasked]
    return _with_distinct_names(methods)


def describe(reference: Reference, store: Store, executor: Executor) -> Method:
    key = None if reference.stays_here else description_key(reference)
    if key and (known := store.read(Description, key)) and known.is_current():
        return Method(reference, known, asked_for=True)
    ((_, outcome),) = executor.run([Describe(reference)])
    if isinstance(outcome, Failure):
        return Method(reference, bare_description(reference), True, outcome)
    if key:
        store.write(key, outcome)
    return Method(reference, outcome, asked_for=True)


def _same(first: Reference, second: Reference) -> bool:
    if first.given is not None or second.given is not None:
        return first is second
    return first == second and first.parameters == second.parameters


def _with_distinct_names(methods: Sequence[Method]) -> list[Method]:
    """A user's method whose name is taken, in any letter case, is called what they typed, or else numbered."""
    reserved = reserved_names()
    counts = Counter(method.info.label.casefold() for method in methods)
    taken: set[str] = set()

    def is_free(name: str) -> bool:
        return name.casefold() not in taken and base_name(name) not in reserved

    distinct = []
    for method in methods:
        name = method.info.label
        if not method.reference.registered:
            if counts[name.casefold()] > 1 or not is_free(name):
                _, bracket, parameters = method.reference.row_name().partition("[")
                name = method.reference.text.partition("[")[0] + bracket + parameters
            stem, bracket, parameters = name.partition("[")
            name = next(filter(is_free, chain([name], (f"{stem}-{n}{bracket}{parameters}" for n in count(2)))))
            taken.add(name.casefold())
        distinct.append(method.renamed(name))
    return distinct
