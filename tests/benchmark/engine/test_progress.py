"""What long work says of itself. Clocks are mocks."""

import io
import itertools
from types import SimpleNamespace

import pytest
from rich.console import Console

from attribution_benchmark._engine.executors import isolation
from attribution_benchmark._views import console
from support import PLUGIN, TABLE, command, write


def test_piped_progress_gives_the_time_left(monkeypatch, capsys):
    monkeypatch.setattr(console, "time", SimpleNamespace(monotonic=itertools.count(step=60).__next__))
    with console.ConsoleProgress().bar("Scoring", 4) as advance:
        for _ in range(4):
            advance(1)
    assert capsys.readouterr().err.splitlines() == [
        "Scoring: 25%, about 3 min left",
        "Scoring: 50%, about 2 min left",
        "Scoring: 75%, about 60 s left",
    ]


def test_a_bar_inside_another_stands_below_it_and_notes_stay(monkeypatch):
    screen = io.StringIO()
    monkeypatch.setattr(
        console, "Console", lambda stderr, **options: Console(file=screen, force_terminal=True, **options)
    )
    monkeypatch.setenv("TERM", "xterm")
    progress = console.ConsoleProgress()
    for _ in range(2):
        with progress.bar("Outer", 2), progress.bar("Inner", 2):
            progress.note("kept")
    assert screen.getvalue().count("kept") == 2 and "Inner" in screen.getvalue().partition("Outer")[2]


@pytest.mark.slow
def test_a_silent_method_brings_a_hint_and_is_left_to_finish(monkeypatch):
    monkeypatch.setattr(isolation, "_PATIENCE", 0.01)
    outcome = command("evaluate", "--method", write("mine.py", PLUGIN), *TABLE, "--json")
    assert outcome.err.count("--timeout S") == 1 and outcome.rows["mine"]["status"] == "ok"
