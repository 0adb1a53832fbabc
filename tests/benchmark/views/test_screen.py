"""The screen in which `evaluate` ends, and the published scores behind it."""

import re
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from attribution_benchmark._base import registry
from attribution_benchmark._engine.score.results import Runner
from attribution_benchmark._scores.divisions import CAPS
from attribution_benchmark._scores.published import published_board, published_control
from attribution_benchmark._scores.standings import board_standings, run_standings
from attribution_benchmark._store.records import Result
from attribution_benchmark._store.run_folder import RunFolder, read_record
from attribution_benchmark._views.names import task_heading
from attribution_benchmark._views.screen import Screen
from attribution_benchmark._views.summary import summary_of
from attribution_benchmark._views.table import Score
from support import PLUGIN, ROOT, TABLE, command, write

BOARDS = ROOT / "leaderboards"


def results_folder(task):
    (folder,) = BOARDS.glob(f"results/{task}-v{registry.load('task', task).version}.*")
    return folder


def ranked_rows(task, cap):
    """By label, from the board's own results. A method that was submitted since the release has not shipped yet."""
    shipped = published_board(results_folder(task).name).methods
    results = [read_record(Result, file) for file in results_folder(task).iterdir()]
    results = [
        each
        for each in results
        if each.method.control or each.method.label in shipped or registry.is_built_in(each.method.name)
    ]
    control = next(each for each in results if each.method.control)
    return {row.label: row for row in board_standings(results, control)[1][cap].rows if row.rank}


def published_run(suite, method):
    """A method's published results with the controls', as if one run had made them."""
    files = []
    for name in registry.load("suite", suite).tasks:
        for label in (method, *registry.entries("control")):
            files += results_folder(name).glob(f"{label}.json.gz")
    return [read_record(Result, file) for file in files]


@pytest.mark.parametrize(("suite", "method"), [("quick", "gradient"), ("standard", "input-x-gradient")])
def test_one_method_takes_one_screen_however_long_its_name(suite, method):
    results = published_run(suite, method)
    renamed = [
        each if each.method.control else each.model_copy(update={"method": each.method.model_copy(update=long)})
        for long in [{"name": "a-long-name-" * 12}]
        for each in results
    ]
    for run in (results, renamed):
        screen = Screen()
        lines = (screen.tables_of(run) + screen.ending(Path("report.html"), ["benchmark", "report"])).splitlines()
        assert len(lines) <= 72 and max(map(len, lines)) <= 100
        assert "Weak spots" in lines and lines[-2:] == ["Report: report.html", "Next:   benchmark report"]
        for task in registry.load("suite", suite).tasks:
            row = next(line for line in lines if line.startswith(f"{task} "))
            rank = r" +\d+(-\d+)? of \d+" if registry.load("task", task).ranked else "$"
            assert re.search(rf"\(.+, .+\)( +[\d.]+)+{rank}", row)


def test_saliency_attention_and_rationales_share_the_first_table_and_no_column_mixes_metrics():
    results = [
        read_record(Result, file)
        for task in registry.load("suite", "quick").tasks
        for label in ("gradient", "attention", "rationale", *registry.entries("control"))
        for file in results_folder(task).glob(f"{label}.json.gz")
    ]
    first, *others = summary_of(list(run_standings(results).values())).tables
    assert first.header == ["Task", "Method", "Attr%", "Precision", "Recall", "Selected", "Passes", "Rank"]
    cells = {(row[0].value, str(row[1].value)): [cell.value for cell in row[2:6]] for row in first.cells}
    assert {task for task, _ in cells} == {"photos", "reviews", "reviews-rationale", "windmill"}
    for task, label in [("photos", "mean-gradient"), ("reviews", "attention"), ("reviews-rationale", "rationale")]:
        stored = read_record(Result, results_folder(task) / f"{label}.json.gz").summary.metrics
        expected = [stored[name].mean for name in ("attr", "precision", "recall", "selected") if name in stored]
        assert [score.value for score in cells[task, label] if score] == expected
    assert [score.value for score in cells["windmill", "chance"][:3]] == [1 / 8] * 3

    for table in (first, *others):
        for column, heading in enumerate(table.header):
            scores = [row[column].value for row in table.cells if isinstance(row[column].value, Score)]
            assert all(heading.startswith(score.metric.title) for score in scores)
    assert {table.title.split()[0] for table in others} == {"Contrast", "Rank"}


def test_a_definition_stands_once_but_each_table_names_its_best_other_method():
    results = [
        read_record(Result, file)
        for task in ("reviews-votes", "reviews-decoder")
        for label in ("gradient", "lime-budget-500-*", *registry.entries("control"))
        for file in results_folder(task).glob(f"{label}.json.gz")
    ]
    first, second = summary_of(list(run_standings(results).values())).tables
    assert second.notes == [first.notes[0]] and first.notes[0].startswith("Best other method")
    assert first.notes[1].startswith("Rank agreement:")


def windmill_screen(*labels):
    results = [read_record(Result, results_folder("windmill") / f"{label}.json.gz") for label in ("random", *labels)]
    screen = Screen()
    return " ".join((screen.tables_of(results) + screen.ending(Path("report.html"), ["benchmark"])).split())


def test_a_cheap_method_beside_a_costly_one_is_said_to_be_ranked_at_the_larger_budget():
    (costly,) = results_folder("windmill").glob("shap-budget-500-*")
    shown = windmill_screen("gradient", costly.name.removesuffix(".json.gz"))
    assert "Each of shap[budget=500] and gradient is ranked at a compute budget of 500 forward" in shown
    assert "No weak spot stands out for gradient and shap[budget=500]." in shown


@pytest.mark.slow
def test_a_rival_keeps_its_budget_in_its_name_beside_an_unranked_run_of_the_same_method():
    shown = " ".join(command("evaluate", "--method", "all", "--task", "windmill").out.split())
    assert "kernel-shap costs more than 500 forward passes" in shown
    assert "Best precision of another method: kernel-shap[budget=500] " in shown
    assert "Each of rationale and rationale-pruned was skipped on windmill: it is for text tasks." in shown


@pytest.mark.parametrize("kind", ["text", "markdown", "latex", "paper"])
def test_every_format_begins_with_the_papers_table(kind, tabular_run):
    lines = command("report", tabular_run, "--format", kind).out.replace("\\", "").splitlines()
    header = next(line for line in lines if "Method" in line)
    assert re.search(r"Attr%\W+Precision\W+Recall", header)


def test_shap_is_said_to_be_expected_gradients():
    assert "shap) is expected gradients" in command("evaluate", "--method", "shap[samples=2]", *TABLE).out


@pytest.mark.slow
def test_a_published_method_gets_its_published_rank_and_a_new_one_joins_them():
    ranked = ranked_rows("windmill", 5)
    best, worst = ranked["gradient"].rank
    shown = command("evaluate", "--method", "gradient", "--task", "windmill").out
    leader = next(iter(ranked.values())).row_name.name
    assert f" {best}{'' if best == worst else f'-{worst}'} of {len(ranked)}\n" in shown
    assert f"Best precision of another method: {leader} " in " ".join(shown.split())
    assert "gradient is ranked at a compute budget of 5 forward passes per input." in shown
    write("mine.py", PLUGIN)
    shown = command("evaluate", "--method", "mine.py", "--task", "windmill").out
    assert f" of {len(ranked) + 1}\n" in shown
    assert Path(re.search(r"^Report: (.*)", shown, re.MULTILINE)[1]).is_file()
    command(*shlex.split(shown.splitlines()[-1])[2:])
    assert Path("comparison.pdf").is_file()


def test_a_run_is_not_ranked_among_the_published_if_one_method_had_other_models():
    results = [read_record(Result, results_folder("windmill") / f"{name}.json.gz") for name in ("random", "gradient")]
    assert run_standings(results)["windmill"].out_of == len(ranked_rows("windmill", 5))
    retrained = tuple(trial.model_copy(update={"weights": "0" * 64}) for trial in results[1].trials)
    results[1] = results[1].model_copy(update={"trials": retrained})
    assert run_standings(results)["windmill"].out_of == 1


@pytest.mark.parametrize("damage", [lambda whole: whole[:500], lambda whole: whole[:20] + whole[:20:-1], bytes.upper])
def test_a_damaged_file_of_shipped_scores_is_named(damage, monkeypatch, request):
    name = f"{results_folder('windmill').name}.json.gz"
    Path(name).write_bytes(damage((ROOT / "tasks/attribution_tasks/published_scores" / name).read_bytes()))
    folders, entries = {"published": SimpleNamespace(load=Path.cwd)}, registry.entries
    monkeypatch.setattr(registry, "entries", lambda kind: folders if kind == "score_folder" else entries(kind))
    published_board.cache_clear()
    request.addfinalizer(published_board.cache_clear)
    error = command("evaluate", "--method", "gradient", *TABLE, expect=2).err
    assert f"{Path(name).resolve()}, which holds published scores, is damaged" in error


def test_a_failed_method_is_sent_to_check():
    write("broken.py", "def explain(model, inputs, target):\n    return inputs[:1, :1]\n")
    shown = command("evaluate", "--method", "broken.py", *TABLE, expect=1).out
    assert "broken failed on windmill" in shown and shown.rstrip().endswith("benchmark check broken.py")


@pytest.mark.slow
@pytest.mark.parametrize("suite", ["quick", "standard"])
def test_the_shipped_scores_are_the_leaderboards(suite):
    """If this fails, run scripts/ship_scores.py."""
    for task in registry.load("suite", suite).tasks:
        if not registry.load("task", task).ranked:
            continue
        folder = results_folder(task)
        shipped = published_board(folder.name)
        for cap in CAPS:
            means = {label: each.headline.mean for label, each in shipped.methods.items() if cap in each.divisions}
            expected = {label: row.score.mean for label, row in ranked_rows(task, cap).items()}
            assert means == pytest.approx(expected, abs=1e-4)
        assert all(each == read_record(Result, folder / f"{each.method.label}.json.gz") for each in shipped.controls)


def test_a_published_control_is_what_measuring_it_gives(home):
    def scores(out, *methods):
        outcome = command("evaluate", *methods, "--task", "windmill", "--out", out)
        (result,) = [each for each in RunFolder(Path(out)).results() if each.method.label == "random"]
        return outcome.err, [sample.metrics["attr"] for trial in result.trials for sample in trial.scores.samples]

    note, taken = scores("taken", "--method", "gradient")
    assert "Reusing the controls' scores" in note
    assert scores("measured", "--method", "random")[1] == pytest.approx(taken, abs=1e-5)
    assert "Reusing the controls' scores" not in command("evaluate", "--method", "gradient", *TABLE).err


def test_a_published_control_is_reused_however_a_certificate_words_its_reason():
    published = read_record(Result, results_folder("windmill") / "random.json.gz")
    inputs = {trial.name: trial.scores.samples.indices for trial in published.trials}

    def with_certificates(**changes):
        trials = [
            trial.model_copy(update={"certificate": trial.certificate.model_copy(update=changes)})
            for trial in published.trials
        ]
        return published.model_copy(update={"trials": trials})

    assert published_control(with_certificates(reason="in other words"), inputs) == published
    assert published_control(with_certificates(accuracy=0.5), inputs) is None


def test_the_papers_table_is_printed_before_the_other_tasks_run(monkeypatch):
    seen = {}
    run_job = Runner.run

    def noting_the_screen(self, job, methods):
        seen[job.task.name] = sys.stdout.getvalue()
        return run_job(self, job, methods)

    monkeypatch.setattr(Runner, "run", noting_the_screen)
    tasks = ["--task", "reviews-votes", "--task", "windmill"]
    out = command("evaluate", "--method", "gradient", *tasks, "--trials", "2", "--samples", "2").out
    assert list(seen) == ["windmill", "reviews-votes"] and seen["windmill"] == ""
    assert seen["reviews-votes"].startswith("Attr%, precision and recall") and out.startswith(seen["reviews-votes"])
    assert out.count("Attr%, precision and recall") == out.count("Rank agreement: gradient") == 1


@pytest.mark.parametrize(
    ("name", "title"),
    [("birds-collage-vit", "Birds, ViT-Tiny and ViT-Small"), ("birds-collage", "Birds, ResNet-18 and ResNet-50")],
)
def test_the_title_of_an_earlier_version_names_its_own_models(name, title):
    (file,) = ROOT.glob(f"leaderboards/results/{name}-v1.*/random.json.gz")
    assert task_heading(read_record(Result, file).task) == title
