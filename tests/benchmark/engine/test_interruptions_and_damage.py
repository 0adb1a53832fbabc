"""Real processes that are interrupted, share a cache, or meet a damaged cache or a full disk."""

import json
import signal
import zipfile
from pathlib import Path

import pytest

from support import command, finish, start, write

resource = pytest.importorskip("resource", reason="needs the signals and limits of POSIX")

# A task with no reference models, so that it trains.
RUN = ["evaluate", "--method", "magnitude", "--task", "windmill-shortcut", "--trials", "3", "--samples", "4", "--json"]
TRAIN = ["train", "--task", "windmill-shortcut", "--trials", "3", "--json"]


def numbers(outcome):
    return json.loads(outcome.out)["rows"]


@pytest.fixture(scope="module")
def undisturbed():
    return numbers(command(*TRAIN)), numbers(command(*RUN))


@pytest.mark.slow
@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_interrupted_run_resumes_to_the_same_numbers(home, undisturbed, sent, status):
    process = start(*RUN, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler))
    assert any("(1/3)" in line for line in process.stderr)
    process.send_signal(sent)
    assert "Traceback" not in finish(process, expect=status).err
    resumed = command(*RUN)
    assert "beta-0.0 " not in resumed.err
    assert (numbers(command(*TRAIN)), numbers(resumed)) == undisturbed


@pytest.mark.slow
def test_two_commands_share_a_cache(home, undisturbed):
    processes = [start(*RUN), start(*RUN)]
    assert [numbers(finish(process)) for process in processes] == [undisturbed[1]] * 2
    assert len(list(home.glob("models/*.safetensors"))) == 3


@pytest.mark.slow
def test_damaged_entries_are_noticed_and_rebuilt(home):
    run = [*RUN, "--trials", "1"]
    expected = numbers(command(*run))
    for file in home.glob("scores/*.json"):
        file.write_text(file.read_text().replace("0.", "1.", 1).replace('"precision":0', '"precision":1'))
    (weights,) = home.glob("models/*.safetensors")
    weights.write_bytes(weights.read_bytes()[:-1] + b"\x7f")
    repaired = command(*run)
    assert "Rebuilding windmill-shortcut" in repaired.err and numbers(repaired) == expected
    for file in [*home.glob("models/*.json"), *home.glob("index/*.json")]:
        file.write_bytes(file.read_bytes()[:50])
    assert numbers(command(*run)) == expected


@pytest.mark.slow
def test_a_full_disk_gives_a_clear_error_and_leaves_nothing_half_written(home):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))

    outcome = finish(start(*TRAIN, "--trials", "1", preexec_fn=limit), expect=2)
    assert ".safetensors: File too large" in outcome.err and "Traceback" not in outcome.err
    assert not [*home.rglob("*.partial"), *home.rglob("*.safetensors")]


def test_exported_models_are_imported_and_certified_afresh(undisturbed, tmp_path, monkeypatch):
    assert "Wrote 3 models" in command("cache", "export", "models.zip", "--task", "windmill-shortcut").out
    monkeypatch.setenv("BENCHMARK_HOME", str(tmp_path / "other"))
    with zipfile.ZipFile("models.zip") as whole, zipfile.ZipFile("altered.zip", "w") as altered:
        for name in whole.namelist():
            altered.writestr(name, whole.read(name) + b" " * name.endswith(".safetensors"))
    assert "is damaged" in command("cache", "import", "altered.zip", expect=2).err
    assert "not a complete export" in command("cache", "import", write("x.zip", "text"), expect=2).err
    assert not Path("other/models").exists()
    assert "Imported 3 models" in command("cache", "import", "models.zip").out
    monkeypatch.setattr("attribution_benchmark._engine.train.steps.train", None)
    assert numbers(command(*TRAIN)) == undisturbed[0]


def test_clear_spares_runs_and_whatever_is_not_ours(home):
    saved = Path(json.loads(command(*RUN, "--trials", "1").out)["path"])
    theirs = write(home / "models/thesis.pt", "precious")
    assert str(home) in command("cache", "info").out
    command("cache", "clear")
    assert list((home / "models").iterdir()) == [theirs] and not list((home / "scores").iterdir())
    assert saved.exists()
    command("cache", "clear", "runs")
    assert not saved.exists()
