"""Each way in which a cached score or model could outlive what it was made from."""

import dataclasses
import os
import py_compile

import pytest

import attribution_benchmark as benchmark
from attribution_benchmark._base import registry
from attribution_benchmark._contracts.truth import Answer
from attribution_benchmark._engine.certify.prepared_trial import PreparedTrial
from attribution_benchmark._engine.plan.jobs import Request
from attribution_benchmark._engine.score.steps import ScoreTrial
from attribution_benchmark._methods.description import describe
from attribution_benchmark._methods.reference import parse
from attribution_benchmark._store.cache import Store
from attribution_benchmark._store.entries import Lineage
from attribution_benchmark._store.keys import trial_key
from attribution_benchmark.data import DataSpec
from attribution_benchmark.models import Recipe
from attribution_tasks.causal.mlp import Mlp
from attribution_tasks.votes.truth import MeasuredVotes
from support import SILENT, TABLE, command, write


def attr(method, *more):
    row = next(iter(command("evaluate", "--method", method, *TABLE, "--json", *more).rows.values()))
    return row["metrics"]["attr"]["mean"]


def job_of(task):
    return Request(tasks=[task]).jobs(Store(), SILENT)[0]


@pytest.mark.slow
def test_a_plugin_that_is_saved_while_it_is_imported():
    plugin = write(
        "m.py",
        """
        import pathlib
        def explain(model, inputs, target): return inputs ** 1
        me = pathlib.Path(__file__)
        me.write_text(me.read_text().replace("** " + "1", "** 5"))
        """,
    )
    assert attr(plugin) == attr("magnitude") != attr(plugin)


@pytest.mark.slow
def test_a_helper_that_is_found_only_as_the_method_runs():
    plugin = write(
        "m.py",
        """
        def explain(model, inputs, target):
            import importlib, os, sys
            sys.path.insert(0, os.path.dirname(__file__) + "/lib")
            return inputs ** importlib.import_module("late").POWER
        """,
    )
    write("lib/late.py", "POWER = 5")
    first = attr(plugin)
    write("lib/late.py", "POWER = 1")
    assert attr(plugin) == attr("magnitude") != first


@pytest.mark.slow
def test_a_helper_whose_bytecode_is_out_of_date():
    helper = write("helper.py", "POWER = 5")
    py_compile.compile(helper)
    stamp = helper.stat().st_mtime
    os.utime(write(helper, "POWER = 1"), (stamp, stamp))
    plugin = write("m.py", "import helper\ndef explain(model, inputs, target): return inputs ** helper.POWER")
    assert attr(plugin) == attr("magnitude")


def test_a_library_that_only_another_library_imports(home, monkeypatch):
    def runs():
        return "Scoring" in command("evaluate", "--method", "lime[samples=9]", *TABLE).err

    assert runs() and not runs()
    installed = registry.installed_version
    monkeypatch.setattr(
        registry, "installed_version", lambda name: "99" if name == "pydantic_core" else installed(name)
    )
    assert runs()


def test_each_field_of_a_trial_is_in_its_key_unless_only_tables_read_it():
    job, other = job_of("reviews-twins"), job_of("photos")
    trial = job.trials[0]

    def key(trial=trial, source=job.source, weights="w", device="cpu", lineage=None):
        return trial_key(trial, source, weights, device, lineage)

    deciding = {
        "data": trial.data.model_copy(update={"seed": 0}),
        "recipe": trial.recipe.model_copy(update={"hidden": 3}),
        "truth": MeasuredVotes(),
        "labelling": 1,
        "bar": 0.99,
        "pair": None,
    }
    shown = {"name": "x", "manipulation": "y", "factors": {"z": 1}, "checkpoint": 0.5}  # a checkpoint picks the weights
    assert {*deciding, *shown} == type(trial).model_fields.keys()
    keys = {key(trial.model_copy(update={name: value})) for name, value in deciding.items()}
    keys |= {key(source=other.source), key(weights="v"), key(device="cuda"), key(lineage=Lineage(digest="other"))}
    assert len(keys - {key()}) == len(deciding) + 4
    assert key(trial.model_copy(update=shown | {"pair": "other"})) == key()


def test_each_field_of_a_scoring_step_is_in_its_key_unless_it_cannot_change_the_entry():
    job, (reference,), (other,) = job_of("windmill"), parse("smoothgrad"), parse("smoothgrad[samples=3]")
    answers = {1: Answer(0, {}, None), 2: Answer(1, {}, None)}
    known = {"trial": job.trials[0], "source": job.source, "weights": "w", "device": "cpu"}
    prepared = PreparedTrial(**known, modality="tabular", key="k", answers=answers)
    step = ScoreTrial(
        title="", prepared=prepared, method=reference, description=describe(reference), headline="attr", metrics=()
    )
    deciding = {
        "method": parse("gradient")[0],
        "description": describe(other),
        "headline": "precision",
        "metrics": ("order",),
        "with_pictures": True,
        "is_illustrated": True,
        "with_example": True,
        "with_cost": True,
    }
    assert {*deciding, "prepared", "title", "maps_file", "with_maps", "with_curves", "runs_users_code"} == {
        each.name for each in dataclasses.fields(ScoreTrial)
    }
    assert {*known, "modality", "key", "answers"} == {each.name for each in dataclasses.fields(PreparedTrial)}
    others = [{"modality": "series"}, {"key": "other"}, {"answers": dict(reversed(answers.items()))}]
    others += [
        {"answers": answers | {2: each}}
        for each in (Answer(0, {}, None), Answer(1, {"a": 1}, None), Answer(1, {}, "u"))
    ]
    steps = [dataclasses.replace(step, **{name: value}) for name, value in deciding.items()]
    steps += [dataclasses.replace(step, prepared=dataclasses.replace(prepared, **each)) for each in others]
    assert len({each.key for each in steps} - {step.key}) == len(steps)


@pytest.mark.slow
def test_a_recipes_class_decides_its_model_and_reaches_a_plugins_process():
    class Untrained(Mlp):
        def fit(self, model, data, training): ...

    task = registry.load("task", "windmill")
    trial = task.trials[0].model_copy(update={"recipe": Untrained(**dict(task.trials[0].recipe))})
    task = task.model_copy(update={"trials": (trial,), "ranked": False})
    plugin = write("m.py", "def explain(model, inputs, target): return inputs")
    (row, *_) = benchmark.evaluate(plugin, task=task, samples=2, progress=False).rows
    assert (row["status"], row["certified"]) == ("ok", 0)


@pytest.mark.parametrize("base", [DataSpec, Recipe])
def test_built_in_specs_differ_in_their_kind(base):
    """Their keys hold that in place of their class, so that models stored by 0.2.0 are still found."""
    specs = [
        spec
        for name in registry.entries("task")
        for t in registry.load("task", name).trials
        for spec in (t.data, t.recipe)
    ]
    classes = {type(spec) for spec in specs if isinstance(spec, base)}
    assert len({kind.model_fields["kind"].default for kind in classes}) == len(classes) > 2


@pytest.mark.parametrize("library", ["transformers", "torchvision"])
def test_a_certificate_is_measured_again_under_another_version_of_its_models_library(home, monkeypatch, library):
    def checks():
        task = {"transformers": "reviews-decoder", "torchvision": "photos-vit"}[library]
        return "passed a spot check" in command("train", "--task", task, "--trials", "2").err

    assert checks() and not checks()
    installed = registry.installed_version
    monkeypatch.setattr(registry, "installed_version", lambda name: "99" if name == library else installed(name))
    assert checks()
