"""What is public or stored is permanent. These snapshots may grow, and never shrink."""

import ast
import inspect
import json
import re
import runpy
import shutil
import subprocess
import sys
import tomllib

import pytest
import typer.main

import benchmark
from benchmark._cli.main import app
from benchmark._core import registry
from benchmark._core.digests import digest
from benchmark._core.store import Store, TrainedModel
from benchmark._running.keys import training_key
from benchmark._running.plan import Selection
from benchmark.tasks import causal
from benchmark.tasks.shelf import REFERENCE_MODELS
from support import ROOT, SILENT, code_blocks, command, write

STORED = ROOT / "tests/stored"


def public_surface():
    def commands(group, path):
        yield from (f"{path} {option}" for parameter in group.params for option in parameter.opts)
        for name, each in getattr(group, "commands", {}).items():
            yield from commands(each, f"{path} {name}")

    def signatures(module):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            yield path
            if inspect.isfunction(value):
                for parameter in inspect.signature(value).parameters.values():
                    yield f"{path}({parameter.replace(annotation=parameter.empty)})"
            else:
                members = {*vars(value), *getattr(value, "__dataclass_fields__", ())}
                yield from (f"{path}.{member}" for member in members if not member.startswith("_"))

    kinds = ("method", "control", "manipulation", "source", "task", "suite")
    names = [f"{kind} {name}" for kind in kinds for name in registry.entries(kind)]
    return sorted(
        [*commands(typer.main.get_command(app), "benchmark"), *signatures(benchmark), *signatures(causal), *names]
    )


def task_meanings():
    tasks = [registry.load("task", name) for name in sorted(registry.entries("task"))]
    return {
        f"{task.name} {task.version}": digest(task.samples, [(t.name, t.bar, t.stored_spec()) for t in task.trials])[
            :12
        ]
        for task in tasks
    }


def test_the_public_surface_is_the_snapshots():
    assert public_surface() == (STORED / "public.txt").read_text().splitlines()


def test_a_task_that_changes_raises_its_version():
    assert task_meanings().items() <= json.loads((STORED / "tasks.json").read_text()).items()


def test_version_1_files_still_open(home):
    assert "1 of 1 results verified" in command("leaderboard", "verify", STORED / "run-v1/windmill/gradient.json").out
    command("report", STORED / "run-v1", "--out", "report")
    assert "Imported 1 models" in command("cache", "import", STORED / "models-v1.zip").out
    assert json.loads(command("train", "--task", STORED / "task-v1.toml", "--dry-run", "--json").out)["rows"][0][
        "to_train"
    ]


def test_the_reference_models_match_their_tasks(home):
    jobs = [
        job for suite in ("quick", "causal") for job in Selection(suite=suite).jobs(Store(), SILENT) if job.task.ranked
    ]
    keys = {training_key(trial, job.source) for job in jobs for trial in job.trials}
    assert keys == {file.stem for file in REFERENCE_MODELS.glob("*.json")}
    assert all(Store().read_weights(Store().read(TrainedModel, key).weights) for key in keys)
    assert sum(file.stat().st_size for file in REFERENCE_MODELS.iterdir()) <= 10**7


def test_every_reference_model_is_certified_here():
    rows = json.loads(command("train", "--suite", "quick", "--task", "circles", "--json").out)["rows"]
    assert [row["trial"] for row in rows if not row["certified"]] == []
    assert {row["weights"] for row in rows} == {file.stem for file in REFERENCE_MODELS.glob("*.safetensors")}


FAMILIES = ("attributions", "manipulations", "tasks")


@pytest.mark.parametrize("folder", ["benchmark", *FAMILIES])
def test_the_kernel_imports_no_family_and_no_family_another(folder):
    for file in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [getattr(node, "module", None) or "", *(alias.name for alias in node.names)]
                assert not {part for name in names for part in name.split(".")} & set(FAMILIES), file


def test_python_started_in_a_clone_finds_that_clones_families(tmp_path):
    for folder in ("benchmark", *FAMILIES):
        shutil.copytree(ROOT / folder, folder, ignore=shutil.ignore_patterns("reference_models", "__pycache__"))
    script = "import benchmark.tasks.suites as suites; print(suites.__file__)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).startswith(str(tmp_path))


def test_every_package_is_in_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = [
        file.parent.relative_to(ROOT).parts
        for name in ("benchmark", *FAMILIES)
        for file in (ROOT / name).rglob("__init__.py")
    ]
    assert sorted(listed) == sorted(
        ".".join(parts if parts[0] == "benchmark" else ("benchmark", *parts)) for parts in found
    )


@pytest.mark.parametrize("page", ["docs/commands.md", "docs/causal.md"])
def test_the_manuals_python_runs(page, capsys):
    (block,) = code_blocks(page, "python")
    runpy.run_path(str(write("example.py", block)))
    assert capsys.readouterr().out


def test_the_manuals_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
