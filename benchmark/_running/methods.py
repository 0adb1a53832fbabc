"""The methods of a run: parsed, described and given distinct labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from .._core import registry
from .._core.errors import BenchmarkError
from .._core.method import MODALITIES
from .._core.records import MethodInfo
from .._core.store import Store
from .._methods.description import Description, description_key
from .._methods.reference import Reference, parse, registered
from .executor import Executor, Failure
from .plan import Job
from .units import Describe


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

    def labelled(self, label: str) -> "Method":
        info = self.info.model_copy(update={"label": label})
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
    return _with_distinct_labels(methods)


def describe(reference: Reference, store: Store, executor: Executor) -> Method:
    key = None if reference.given is not None else description_key(reference)
    if key and (known := store.read(Description, key)) and known.is_current():
        return Method(reference, known, asked_for=True)
    ((_, outcome),) = executor.run([Describe(reference)])
    if isinstance(outcome, Failure):
        info = MethodInfo(
            label=reference.label(), control=False, parameters={}, version=None, citation=None, code=None, libraries={}
        )
        return Method(reference, Description(info=info, modalities=MODALITIES, requires=(), files={}), True, outcome)
    if key:
        store.write(key, outcome)
    return Method(reference, outcome, asked_for=True)


def _same(first: Reference, second: Reference) -> bool:
    if first.given is not None or second.given is not None:
        return first is second
    return replace(first, text="") == replace(second, text="")


def _with_distinct_labels(methods: Sequence[Method]) -> list[Method]:
    """Where labels clash, a user's method is called what they typed, and numbered if that clashes too."""
    counts = Counter(method.info.label for method in methods)
    taken = {method.info.label for method in methods if method.reference.registered}
    distinct = []
    for method in methods:
        label = method.info.label
        if not method.reference.registered:
            label = stem = method.reference.text if counts[label] > 1 else label
            number = 1
            while label in taken:
                label = f"{stem}-{(number := number + 1)}"
            taken.add(label)
        distinct.append(method.labelled(label))
    return distinct
