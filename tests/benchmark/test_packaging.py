"""The package's two import names, from a wheel in an environment of its own, with and without lime."""

import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest

from support import ROOT, SOURCE_FOLDERS, write

BOTH_NAMES = """
import benchmark.tasks.causal, benchmark._core.errors
from benchmark import BenchmarkError
import attribution_benchmark.tasks.causal

assert benchmark is attribution_benchmark and BenchmarkError is benchmark._core.errors.BenchmarkError
assert attribution_benchmark.tasks.causal.__spec__.name == "attribution_benchmark.tasks.causal"
print(len(benchmark.tasks.causal.circles(7).x))
"""
PIP = [sys.executable, "-m", "pip", "-q"]


def run(*arguments, **options):
    done = subprocess.run(arguments, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel_of(folder):
    run(*PIP, "wheel", "--no-index", "--no-deps", "--no-build-isolation", "-w", folder / "dist", folder)
    return next((folder / "dist").iterdir())


def test_both_names_work_whenever_lime_is_installed_or_removed(tmp_path):
    for name in (*SOURCE_FOLDERS, "compat"):
        shutil.copytree(ROOT / name, tmp_path / "ours" / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, "ours")
    write("ours/build/lib/benchmark/__init__.py", "raise SystemExit('left by an earlier build')")
    # The top-level files of lime 0.2.0.1.
    write("lime/pyproject.toml", '[project]\nname = "lime"\nversion = "0"\n[tool.setuptools]\npackages = ["benchmark"]')
    for name in ("__init__", "table_perf", "text_perf"):
        write(f"lime/benchmark/{name}.py", "\n")
    ours, lime = wheel_of(tmp_path / "ours"), wheel_of(tmp_path / "lime")
    venv.create("env")
    python = tmp_path / "env/bin/python"
    pip = [*PIP, "--python", python]
    run(*pip, "install", "--no-deps", "--no-compile", lime, ours)
    write(next(Path("env").glob("lib/*/site-packages")) / "libraries.pth", sysconfig.get_path("purelib"))
    for step in (None, ["uninstall", "-y", "lime"], ["install", "--no-deps", lime]):
        if step:
            run(*pip, *step)
        assert run(python, "-c", BOTH_NAMES) == "7\n"
        assert run(python, "-m", "benchmark", "--version") == run("env/bin/benchmark", "--version") != ""


@pytest.mark.parametrize("folder", [ROOT, None], ids=["in a clone", "elsewhere"])
def test_both_names_are_one_package(folder):
    assert run(sys.executable, "-c", BOTH_NAMES, cwd=folder) == "7\n"


def test_a_users_own_benchmark_package_stays_theirs():
    write("benchmark/__init__.py", "")
    write("benchmark/data.py", "print('theirs')")
    assert run(sys.executable, "-c", "import attribution_benchmark, benchmark.data") == "theirs\n"


def test_every_package_is_in_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = [file.parent.relative_to(ROOT) for name in SOURCE_FOLDERS for file in (ROOT / name).rglob("__init__.py")]
    inside = [folder.parts[1:] if folder.parts[0] == "benchmark" else folder.parts for folder in found]
    assert sorted(listed) == sorted(".".join(["attribution_benchmark", *parts]) for parts in inside)
