"""What is public or stored is permanent. These snapshots may grow, and never shrink."""

import inspect
import json
import runpy
from importlib import import_module

import typer.main

from attribution_benchmark._cli.main import app
from attribution_benchmark._core import registry
from attribution_benchmark._core.digests import digest
from attribution_benchmark._core.task import stored_spec
from attribution_benchmark._data.task_loading import load_task
from attribution_benchmark.tasks import causal
from attribution_benchmark.tasks.shelf import REFERENCE_MODELS
from support import ROOT, command

API = runpy.run_path(str(ROOT / "scripts/api_reference.py"))
STORED = ROOT / "tests/stored"


def public_surface():
    def commands(group, path):
        yield from (f"{path} {option}" for parameter in group.params for option in parameter.opts)
        for name, each in getattr(group, "commands", {}).items():
            yield from commands(each, f"{path} {name}")

    def signatures(module):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__.removeprefix('attribution_')}.{name}"
            yield path
            if inspect.isfunction(value):
                for parameter in inspect.signature(value).parameters.values():
                    yield f"{path}({parameter.replace(annotation=parameter.empty)})"
            elif inspect.isclass(value):
                members = {
                    *vars(value),
                    *getattr(value, "__dataclass_fields__", ()),
                    *getattr(value, "model_fields", ()),
                } - {"model_config"}
                yield from (f"{path}.{member}" for member in members if not member.startswith("_"))

    kinds = ("method", "control", "manipulation", "source", "task", "suite", "modality", "metric")
    modules = [causal, *(import_module(f"attribution_benchmark{suffix}") for suffix in API["MODULES"])]
    names = [f"{kind} {name}" for kind in kinds for name in registry.entries(kind)]
    return sorted(
        [
            *commands(typer.main.get_command(app), "benchmark"),
            *(line for module in modules for line in signatures(module)),
            *names,
        ]
    )


def task_meanings():
    tasks = [registry.load("task", name) for name in sorted(registry.entries("task"))]
    return {
        f"{task.name} {task.version}": digest(task.samples, [(t.name, t.bar, stored_spec(t)) for t in task.trials])[:12]
        for latest in tasks
        for task in (*latest.earlier, latest)
    }


def test_the_public_surface_is_the_snapshots():
    assert public_surface() == (STORED / "public.txt").read_text().splitlines()


def test_the_reference_follows_from_the_docstrings():
    assert API["page"]() == API["PAGE"].read_text(encoding="utf-8"), "run scripts/api_reference.py"


def test_a_task_that_changes_raises_its_version_and_keeps_the_earlier_ones():
    assert task_meanings() == json.loads((STORED / "tasks.json").read_text())
    assert [len(load_task(f"beer-rationale-cr{at}").trials) for at in ("@1", "@2", "")] == [3, 12, 12]
    assert "It has 1 and 2." in command("train", "--task", "beer-rates@3", expect=2).err


def test_version_1_files_still_open(home):
    assert "1 of 1 results verified" in command("leaderboard", "verify", STORED / "run-v1/windmill/gradient.json").out
    command("report", STORED / "run-v1", "--out", "report")
    assert "Imported 1 models" in command("cache", "import", STORED / "models-v1.zip").out
    assert json.loads(command("train", "--task", STORED / "task-v1.toml", "--dry-run", "--json").out)["rows"][0][
        "to_train"
    ]


def test_the_reference_models_are_certified_here():
    outcome = command("train", "--suite", "quick", "--task", "circles", "--json")
    rows = json.loads(outcome.out)["rows"]
    assert "measured in full" not in outcome.err
    assert [row["trial"] for row in rows if not row["certified"]] == []
    assert {row["weights"] for row in rows} <= {file.stem for file in REFERENCE_MODELS.glob("*.safetensors")}
