"""Reports and leaderboards."""

import csv
import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

import attribution_benchmark as benchmark
from attribution_benchmark._core.records import Result
from attribution_benchmark._leaderboard.review import place_of
from attribution_benchmark._running.run_folder import RunFolder, read_record, write_record
from support import ROOT, TABLE, code_blocks, command

NAMES = ["<script>", "=1+1", "a|b", "50%_x", r"[$\x{#&^~]"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    methods = ["--method", "gradient", "--method", "occlusion"]
    command("evaluate", *methods, "--task", "windmill", "--task", "circles", "--out", folder)
    return folder


@pytest.fixture
def board(run):
    command("leaderboard", "submit", run)
    return Path("leaderboards")


def file_of(board, task="windmill", method="gradient"):
    return next(board.glob(f"results/{task}-v*/{method}.json"))


def add_copy(board, label, task="windmill", **changes):
    result = read_record(Result, file_of(board, task))
    result = result.model_copy(update={"method": result.method.model_copy(update={"label": label}), **changes})
    write_record(place_of(result, board), result)


def published(board):
    command("leaderboard", "build")
    return json.loads((board / "tables/leaderboard.json").read_text())


@pytest.fixture
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the path")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        page = playwright.chromium.launch(executable_path=chromium, args=offline).new_page()
        trouble = []
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or trouble.append(request.url))
        yield page
        assert trouble == []


def test_the_tutorial_from_an_empty_folder():
    for block in code_blocks("docs/tutorial.md", "sh"):
        for line in block.splitlines():
            command(*shlex.split(line)[1:])
    for name in (
        "tables/leaderboard.md",
        "tables/leaderboard.csv",
        "tables/leaderboard.json",
        "tables/leaderboard.tex",
        "site/index.html",
    ):
        assert "mine" in Path("leaderboards", name).read_text()
    mine = next(Path("leaderboards").glob("results/*/mine.json"))
    assert "give its code with --method" in command("leaderboard", "verify", mine, "--rerun", expect=1).err
    command("leaderboard", "verify", mine, "--rerun", "--method", "mine.py")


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
    (overall,) = [each["scores"] for each in found["overall"] if each["suite"] == "causal"]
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


def test_names_stay_text_in_every_table(board):
    for name in NAMES:
        add_copy(board, name)
    assert set(NAMES) <= {row["method"] for each in published(board)["boards"] for row in each["rows"]}
    with (board / "tables/leaderboard.csv").open() as file:
        assert {"'=1+1", "<script>", "a|b", "50%_x"} <= {row["method"] for row in csv.DictReader(file)}
    markdown = (board / "tables/leaderboard.md").read_text()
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


def test_the_site_sorts_and_shows_names_as_text(board, browser):
    for name in NAMES:
        add_copy(board, name)
    published(board)
    browser.goto((board / "site/index.html").resolve().as_uri())
    table = browser.locator("table", has_text="Beats controls").filter(has_text="=1+1")
    assert set(NAMES) <= set(table.locator("td:first-child").all_inner_texts())
    for descending in (True, False):
        table.get_by_role("button", name="Recall").click()
        values = [float(cell.split()[0]) for cell in table.locator("td:nth-child(4)").all_inner_texts()]
        assert values == sorted(values, reverse=descending) and len(set(values)) > 3
    browser.set_viewport_size({"width": 375, "height": 700})
    assert browser.evaluate("document.documentElement.scrollWidth") <= 375


def test_the_report_is_self_contained_and_keeps_text_as_text(browser):
    @benchmark.method(r"<b>$\bad$")
    def odd(model, inputs, target):
        return inputs

    tasks = ["photos", "reviews", "windmill-shortcut"]
    benchmark.evaluate(odd, task=tasks, trials=2, samples=3, out="run", progress=False)
    command("report", "run")
    browser.goto(Path("run/report.html").resolve().as_uri())
    assert browser.locator("h3").all_inner_texts() == [r"<b>$\bad$"] * 3
    assert browser.locator(".pair img").count() == 6 and browser.locator(".words .region").count() >= 6
    assert browser.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert len(list(Path("run/figures").glob("*.pdf"))) == len(list(Path("run/figures").glob("*.png"))) == 3


def test_report_formats_and_paired_differences(run):
    assert r"\toprule" in command("report", run, "--format", "latex").out
    assert "less gradient" in command("report", run, "--format", "markdown", "--against", "gradient").out
    listed = command("report", run, "--format", "csv", "--against", "gradient").out.splitlines()
    rows = {row["method"]: row for row in csv.DictReader(listed) if row["task"] == "windmill"}
    assert float(rows["occlusion"]["attr_difference"]) == pytest.approx(
        float(rows["occlusion"]["attr"]) - float(rows["gradient"]["attr"])
    )
    assert "Did you mean gradient" in command("report", run, "--against", "gradien", expect=2).err


def test_a_report_refuses_results_that_do_not_belong_together(run):
    shutil.copytree(run, "mixed")
    command("evaluate", "--method", "smoothgrad", *TABLE, "--out", "mixed")
    assert "different data, versions, trials or samples" in command("report", "mixed", expect=2).err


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


@pytest.mark.parametrize("task", ["photos", "reviews", "windmill"])
def test_every_built_in_still_gives_its_published_scores(task):
    """On the first inputs of the first shipped model, within the tolerance that docs/leaderboard.md states."""
    run = benchmark.evaluate("all", task=task, trials=1, samples=4, progress=False)
    scored = [result for result in RunFolder(run.path).results() if result.status == "ok"]
    assert run.ok and len(scored) >= 10
    for result in scored:
        (trial,), theirs = result.trials, read_record(Result, place_of(result, ROOT / "leaderboards")).trials[0]
        ours, published = ([sample.metrics["attr"] for sample in each.scores.samples[:4]] for each in (trial, theirs))
        assert trial.weights == theirs.weights and ours == pytest.approx(published, abs=0.001), result.method.label
