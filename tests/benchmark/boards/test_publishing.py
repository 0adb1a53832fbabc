"""Reports and leaderboards."""

import csv
import json
import shutil
import subprocess
from pathlib import Path

import pytest

import attribution_benchmark as benchmark
from attribution_benchmark._boards.review import place_of
from attribution_benchmark._store.records import Result
from attribution_benchmark._store.run_folder import RunFolder, read_record
from boards import NAMES, add_copy, built_leaderboard, file_of
from support import PLUGIN, ROOT, TABLE, command, write


def published(board):
    command("leaderboard", "build")
    return json.loads((board / "tables/leaderboard.json").read_text())


@pytest.mark.parametrize(
    ("tamper", "cause"),
    [
        (lambda result: result["summary"]["metrics"]["attr"].update(mean=0.999), "summary.metrics.attr.mean is 0.999"),
        (lambda result: result["trials"].pop(), "claims to be complete"),
        (lambda result: result["trials"][0].update(counted=False), "left out, though certified"),
        (lambda result: result["trials"][0]["scores"]["samples"]["metrics"].update(attr=7), "out of range"),
        (lambda result: result["trials"][0]["scores"]["samples"]["index"].pop(), "is damaged"),
        (lambda result: result.update(format_version=99), "Upgrade"),
        (lambda result: result.update(format_version="1"), "whole number from 1, not '1'"),
    ],
)
def test_verify_and_build_reject_an_edited_result(board, tamper, cause):
    content = json.loads(file_of(board).read_text())
    tamper(content)
    file_of(board).write_text(json.dumps(content))
    assert cause in command("leaderboard", "verify", expect=1).err
    assert cause in command("leaderboard", "build").err


def test_rerun_rejects_another_methods_scores(board):
    command("leaderboard", "verify", file_of(board), "--rerun")
    add_copy(board, "input-x-gradient")
    assert (
        "differs by"
        in command("leaderboard", "verify", file_of(board, method="input-x-gradient"), "--rerun", expect=1).err
    )


def test_submit_names_no_file_that_it_left_alone(board, tabular_run):
    file_of(board).unlink()
    lines = command("leaderboard", "submit", tabular_run).out.splitlines()
    assert [line for line in lines if line.startswith("Wrote")] == [f"Wrote {file_of(board)}"]
    assert sum(line.endswith("holds this result already") for line in lines) == 3
    assert sum(line.startswith("The files give the name") for line in lines) == 2 == len(lines) - 4


@pytest.mark.slow
def test_a_plugin_is_run_again_only_when_its_code_is_given():
    write("mine.py", PLUGIN)
    command("evaluate", "--method", "mine.py", "--task", "windmill")
    command("leaderboard", "submit")
    mine = file_of(Path("leaderboards"), method="mine")
    assert "give it with --method" in command("leaderboard", "verify", mine, "--rerun", expect=1).err
    command("leaderboard", "verify", mine, "--rerun", "--method", "mine.py")


def test_standings(board):
    add_copy(board, "lazy", task="circles")
    trials = read_record(Result, file_of(board)).trials
    add_copy(board, "retrained", trials=tuple(trial.model_copy(update={"weights": "0" * 64}) for trial in trials))
    command("evaluate", "--method", "smoothgrad", *TABLE)
    command("leaderboard", "submit")
    found = published(board)
    rows = {row["method"]: row for each in found["boards"] for row in each["rows"] if row["task"] == "windmill"}
    assert rows["gradient"]["beats_controls"] and rows["gradient"]["level_with_leader"]
    assert rows["gradient"]["rank"][0] == 1 < rows["occlusion"]["rank"][0] and rows["random"]["rank"] is None
    assert not rows["occlusion"]["level_with_leader"] and rows["random"]["beats_controls"] is None
    reasons = {each["method"]: each["reason"] for each in found["left_out"]}
    assert reasons.keys() == {"retrained", "smoothgrad"} and reasons.keys().isdisjoint(rows)
    assert "numbers of trials" in reasons["smoothgrad"] and "other weights" in reasons["retrained"]
    (overall,) = [each["scores"] for each in found["overall"] if (each["suite"], each["division"]) == ("causal", 50)]
    assert overall["gradient"] == pytest.approx(
        (rows["gradient"]["metrics"]["precision"]["mean"] - 1 / 8) / (7 / 8), abs=1e-4
    )
    assert "lazy" not in overall and overall["oracle"] == 1  # circles does not count


def test_submit_replaces_nothing_unasked_and_check_sees_stale_tables(board):
    command("leaderboard", "build")
    command("leaderboard", "build", "--check")
    command("evaluate", "--method", "gradient", "--task", "windmill", "--force")
    assert "--replace" in command("leaderboard", "submit", expect=2).err
    add_copy(board, "newcomer")
    assert "Out of date" in command("leaderboard", "build", "--check", expect=1).err


@pytest.mark.slow
def test_check_needs_only_the_markdown_but_holds_every_built_file_to_the_results(board):
    def stale():
        return command("leaderboard", "build", "--check", expect=1).err

    assert "leaderboard.md" in stale()
    command("leaderboard", "build")
    (board / "site/methods/gradient.html").unlink()
    assert "gradient.html" in stale()
    shutil.rmtree(board / "site")
    for kind in ("tex", "csv", "json"):
        (board / f"tables/leaderboard.{kind}").unlink()
    command("leaderboard", "build", "--check")
    for name in ("tables/leaderboard.csv", "site/index.html", "tables/leaderboard.md"):
        write(board / name, "old")
        assert name in stale()


@pytest.mark.slow
def test_the_repositorys_markdown_follows_from_its_results(tmp_path_factory):
    """If this fails, run `benchmark leaderboard build`."""
    folders = (ROOT / "leaderboards", built_leaderboard(tmp_path_factory))
    kept, built = ((folder / "tables/leaderboard.md").read_bytes() for folder in folders)
    assert kept == built


def test_names_stay_text_in_every_table(board):
    for name in NAMES:
        add_copy(board, name)
    assert set(NAMES) <= {row["method"] for each in published(board)["boards"] for row in each["rows"]}
    with (board / "tables/leaderboard.csv").open() as file:
        assert {"'=1+1", "<script>", "a|b", "50%_x"} <= {row["method"] for row in csv.DictReader(file)}
    markdown = "".join(page.read_text() for page in board.glob("tables/**/*.md"))
    assert "<script>" not in markdown and "| &lt;script&gt; |" in markdown and r"| a\|b |" in markdown
    assert r"50\%\_x &" in (board / "tables/leaderboard.tex").read_text()


def test_the_latex_compiles(board):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not on the path")
    for name in NAMES:
        add_copy(board, name)
    published(board)
    subprocess.run(
        ["pdflatex", "-halt-on-error", board / "tables/leaderboard.tex"],
        check=True,
        capture_output=True,
        stdin=subprocess.DEVNULL,
    )
    assert Path("leaderboard.pdf").stat().st_size > 10_000


@pytest.mark.slow
def test_the_report_is_self_contained_and_keeps_text_as_text(browser):
    @benchmark.method(r"<b>$\bad$")
    def odd(model, inputs, target):
        return inputs

    tasks = ["photos", "reviews", "windmill-shortcut"]
    benchmark.evaluate(odd, task=tasks, trials=2, samples=3, out="run", progress=False)
    command("report", "run")
    browser.goto(Path("run/report.html").resolve().as_uri())
    assert [each.split()[0] for each in browser.locator("h3").all_inner_texts()] == [r"<b>$\bad$"] * 3
    assert browser.locator(".pair img").count() == 6 and browser.locator(".words .region").count() >= 6
    assert browser.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert len(list(Path("run/figures").glob("*.pdf"))) == len(list(Path("run/figures").glob("*.png"))) == 4


def test_report_formats_and_paired_differences(tabular_run):
    assert r"\toprule" in command("report", tabular_run, "--format", "latex").out
    assert "minus gradient" in command("report", tabular_run, "--format", "markdown", "--against", "gradient").out
    listed = command("report", tabular_run, "--format", "csv", "--against", "gradient").out.splitlines()
    rows = {row["method"]: row for row in csv.DictReader(listed) if row["task"] == "windmill"}
    assert float(rows["occlusion"]["attr_difference"]) == pytest.approx(
        float(rows["occlusion"]["attr"]) - float(rows["gradient"]["attr"])
    )
    assert "Did you mean gradient" in command("report", tabular_run, "--against", "gradien", expect=2).err


def test_a_report_refuses_results_that_do_not_belong_together(tabular_run):
    shutil.copytree(tabular_run, "mixed")
    command("evaluate", "--method", "smoothgrad", *TABLE, "--out", "other")
    shutil.copy("other/windmill/smoothgrad.json", "mixed/windmill")
    assert "different data, versions, trials or samples" in command("report", "mixed", expect=2).err


@pytest.mark.slow
def test_experiments_are_reported_without_a_method():
    command("train", "--task", "circles-ratio", "--task", "causal-boundaries", "--trials", "2", "--out", "run")
    command("report")
    names = {file.name for file in Path("run/figures").glob("*.png")}
    assert names == {
        "circles-ratio-drop-by-ratio.png",
        "circles-ratio-rois-by-ratio.png",
        "causal-boundaries-models.png",
    }
    assert "RoIS against ratio" in command("report", "--format", "text").out


def test_preview(tmp_path):
    shown = command(
        "preview", "--task", "photos-twins", "--task", "reviews-twins", "--trials", "1", "--samples", "1"
    ).out
    assert "[[the]]" in shown and "[[a]]" in shown and "((" in shown
    assert (tmp_path / "preview-photos-twins.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
@pytest.mark.parametrize("task", ["photos", "reviews", "windmill"])
def test_every_built_in_still_gives_its_published_scores(task):
    """On the first inputs of the first shipped model, within the tolerance that docs/leaderboard.md states."""
    run = benchmark.evaluate("all", task=task, trials=1, samples=4, budget=50, progress=False)
    scored = [result for result in RunFolder(run.path).results() if result.status == "ok"]
    assert run.ok and len(scored) >= 10
    for result in scored:
        (trial,), theirs = result.trials, read_record(Result, place_of(result, ROOT / "leaderboards")).trials[0]
        ours, published = ([sample.metrics["attr"] for sample in each.scores.samples[:4]] for each in (trial, theirs))
        assert trial.weights == theirs.weights and ours == pytest.approx(published, abs=0.001), result.method.label


def test_a_tilde_in_the_reports_folder_is_the_home_folder(tabular_run, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    command("report", tabular_run, "--format", "csv", "--out=~/tables")
    assert (tmp_path / "user/tables/report.csv").is_file()
