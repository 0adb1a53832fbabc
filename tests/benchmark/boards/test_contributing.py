"""An outsider follows CONTRIBUTING.md in a clone, and the pull request passes its checks."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest

from support import ROOT, code_blocks, command

GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("git"), reason="git is not on the path")
def test_a_submission_changes_only_its_own_files_and_passes_the_checks(monkeypatch, home, tmp_path):
    shutil.copytree(ROOT, "clone", ignore=shutil.ignore_patterns(".git", ".venv", ".*_cache", "build", "__pycache__"))
    monkeypatch.chdir("clone")
    for step in (["init", "-q"], ["add", "-A"], ["commit", "-q", "-m", "Start"]):
        subprocess.run([*GIT, *step], check=True)

    command("new", "outsider")
    _, evaluate, submit = code_blocks("CONTRIBUTING.md", "sh")[0].splitlines()
    # One board that needs no download, as the page allows.
    command(*shlex.split(evaluate.replace("mine.py", "outsider.py").replace("--suite standard", "--task windmill"))[1:])
    command(*shlex.split(submit)[1:])
    command("leaderboard", "build")

    status = subprocess.run(
        [*GIT, "status", "--porcelain", "-uall", "leaderboards"], check=True, capture_output=True, text=True
    )
    assert sorted(re.sub(r"-v\d\.\d-\w+", "", line) for line in status.stdout.splitlines()) == [
        " M leaderboards/tables/boards/windmill.md",
        " M leaderboards/tables/overall.md",
        "?? leaderboards/examples/windmill/outsider.json.gz",
        "?? leaderboards/results/windmill/outsider.json",
    ]
    workflow = (ROOT / ".github/workflows/verify.yml").read_text(encoding="utf-8")
    checks = re.findall(r"run: benchmark (.*)", workflow)
    assert len(checks) == 2
    for check in checks:
        command(*check.split())
    # The tests that read the whole of a published board.
    tests = ["tests/benchmark/views/test_screen.py", "-k", "publish or shipped"]
    done = subprocess.run([sys.executable, "-m", "pytest", "-q", "-n0", *tests], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
