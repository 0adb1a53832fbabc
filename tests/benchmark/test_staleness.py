"""Each way in which a cached score or model could outlive what it was made from."""

import dataclasses
import os
import py_compile
import time

import pytest

import attribution_benchmark as benchmark
from attribution_benchmark._base import registry
from attribution_benchmark._engine.plan import Request
from attribution_benchmark._engine.steps import PreparedTrial, anonymous
from attribution_benchmark._store.cache import Cache, TrainedModel
from attribution_benchmark._store.keys import settings_key, step_key, training_key
from attribution_benchmark.data import DataSpec
from attribution_benchmark.models import Recipe
from attribution_tasks.causal.specs import Mlp
from support import SILENT, TABLE, command, write


def attr(method, *more):
    row = next(iter(command("evaluate", "--method", method, *TABLE, "--json", *more).rows.values()))
    return row["metrics"]["attr"]["mean"]


def job_of(task):
    return Request(tasks=[task]).jobs(Cache(), SILENT)[0]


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
    assert "Scoring" not in command("evaluate", "--method", plugin, *TABLE).err
    write("lib/late.py", "POWER = 1")
    assert attr(plugin) == attr("magnitude") != first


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


def test_each_field_of_a_step_is_in_its_key_and_a_trials_name_is_not():
    job, other = job_of("reviews-twins"), job_of("photos")
    trial = job.trials[0]
    prepared = PreparedTrial(anonymous(trial), "text", job.source, "weights", (1, 2), "cpu")
    changes = {
        "trial": anonymous(trial.model_copy(update={"pair": None})),
        "modality": "image",
        "source": other.source,
        "weights": "others",
        "indices": (2, 1),
        "device": "cuda",
        "targets": (0, 1),
    }
    assert changes.keys() == {field.name for field in dataclasses.fields(PreparedTrial)}
    keys = {step_key(dataclasses.replace(prepared, **{name: value})) for name, value in changes.items()}
    assert len(keys - {step_key(prepared)}) == len(changes)
    renamed = anonymous(trial.model_copy(update={"name": "x", "pair": "y"}))
    assert step_key(dataclasses.replace(prepared, trial=renamed)) == step_key(prepared)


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


def test_a_file_that_a_parameter_names_decides_the_model(home):
    write("logo.txt", "one")
    write("tag.py", "def region(side): ...\ndef apply(image, rng, *, logo): ...")
    head = 'format_version = 1\nseeds = [1]\nsource = { name = "photos" }\n'
    task = write("t.toml", head + 'manipulations = [{ name = "tag.py", logo = "logo.txt" }]')

    def key_and_model():
        job = job_of(task)
        return (key := training_key(job.trials[0], job.source)), Cache().read(TrainedModel, key)

    time.sleep(0.02)  # the file system's clock is coarse
    earlier = TrainedModel(spec={}, source="", weights="0" * 64, checkpoints={}, seconds=1, device="cpu")
    Cache().write(settings_key(job_of(task).trials[0], job_of(task).source), earlier)  # as 0.2.0 did
    first, found = key_and_model()
    assert found == earlier
    write("logo.txt", "two")
    second, found = key_and_model()
    assert second != first and found is None
