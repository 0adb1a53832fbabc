"""Loading a method and running it on one trial, in batches only if its maps do not depend on them."""

from dataclasses import dataclass
from typing import Any

from ..._code.own import blamed_on_the_method
from ..._methods.binding import Binding, bind, forget, load
from ..._methods.reference import Reference
from ..certify.prepared_trial import PreparedTrial
from ..open_trial import OpenTrial
from ..step import Runtime
from .attributor import Batching, Explanation, NotRepeatable, explain_all
from .cost import audit_method, with_audited_cost


@dataclass(frozen=True)
class Explain:
    """Compute one method's signed attributions, an array for each input."""

    title: str
    prepared: PreparedTrial
    method: Reference

    def run(self, runtime: Runtime) -> list[Any]:
        with runtime.threads_for_method(self.method, self.prepared.trial, self.prepared.device):
            explanation = run_method(self.title, self.prepared.load(runtime), self.method, runtime)
        maps = []
        for batch in explanation.batches:
            for attributions in batch.attributions:
                maps.append(attributions != 0 if batch.boolean else attributions)
        return maps


def run_method(
    title: str, opened: OpenTrial, method: Reference, runtime: Runtime, *, counts_passes: bool = False
) -> Explanation:
    explanation = _explained(title, opened, method, runtime, counts_passes)
    if method.built_in or not counts_passes or explanation.uncountable:
        return explanation
    binding = load_method(method, runtime)
    recipe = opened.trial.recipe
    audited_as = _known_as(method), type(recipe), recipe.description
    if audited_as not in runtime.audits:
        runtime.audits[audited_as] = audit_method(binding, opened, explanation)
    return with_audited_cost(binding, opened, explanation, runtime.audits[audited_as])


def _known_as(method: Reference) -> object:
    return method.row_name(), method.file, id(method.given)


def _explained(title: str, opened: OpenTrial, method: Reference, runtime: Runtime, counts_passes: bool) -> Explanation:
    name = method.row_name()
    known_as = _known_as(method)

    def explain(batching: Batching) -> Explanation:
        binding = load_method(method, runtime)
        with runtime.progress.bar(f"Running {title}", len(opened.answers)) as advance:
            return explain_all(binding, opened, list(opened.answers), advance, batching, counts_passes=counts_passes)

    if method.built_in:
        return explain("together")
    if known_as not in runtime.unrepeatable:
        try:
            explanation = explain("alone" if known_as in runtime.unbatched else "unknown")
        except NotRepeatable:
            runtime.unrepeatable.add(known_as)
        else:
            if explanation.one_at_a_time:
                runtime.unbatched.add(known_as)
                runtime.progress.note_once(
                    f"{name} gets one input at a time, since its maps change with the rest of their batch."
                )
            return explanation

    # Otherwise a trial's maps would depend on which trials this process happened to run before it.
    forget(method)
    imported = ", and is imported afresh for each trial" if method.given is None else ""
    runtime.progress.note_once(
        f"{name} is not repeatable: it gave two different maps for one input. It gets one input at a time{imported}. "
        "Draw its random numbers from context.seeds."
    )
    return explain("alone")


def load_method(method: Reference, runtime: Runtime) -> Binding:
    runtime.progress._method_starts()
    with blamed_on_the_method():
        return bind(load(method), method)
