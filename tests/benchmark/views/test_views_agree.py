"""Every view of one run, and of one board, gives the same scores, intervals, ranks and leaders."""

import csv
import html
import json
import re
from pathlib import Path

import pytest

from attribution_benchmark._store.records import Result
from attribution_benchmark._store.run_folder import read_record
from attribution_benchmark._views.names import method_title
from boards import built_leaderboard
from support import PLUGIN, command, write

LABELS = ("mine", "shap", "occlusion")
RUN = ("evaluate", "--method", "mine.py", "--method", "shap", "--method", "occlusion", "--task", "windmill")
SCORE = r"(-?[\d.]+) \((-?[\d.]+), (-?[\d.]+)\)"
RANK = r"(\d+)(?:-(\d+))? of (\d+)"


def as_plain_text(page):
    """A line for each row of a table, with bars between its cells and stars around bold."""
    page = re.sub(r"</?strong>", "**", re.sub(r"</t[hd]>", " | ", page))
    return html.unescape(re.sub(r"<[^>]*>", "", page))


def latex_as_plain_text(latex):
    latex = re.sub(r"\\textbf\{(.*?)\}", r"**\1**", re.sub(r"\\,\{\\tiny (.*?)\}", r" \1", latex))
    return latex.replace("$-$", "-").replace("--", "-").replace("&", "|")


def read(text, name, column=0):
    """From the first row under that name: the score in a column of scores, the rank, and whether it has bold."""
    line = next(each for each in text.splitlines() if re.match(rf"\W*(windmill\W+)?{re.escape(name)} .*{RANK}", each))
    best, worst, out_of = re.search(RANK, line).groups()
    score = re.findall(SCORE, line.replace("**", ""))[column]
    return tuple(map(float, score)), (int(best), int(worst or best), int(out_of)), "**" in line


def from_record(record):
    score = record["metrics"]["precision"]
    ends = tuple(100 * score[key] for key in ("mean", "low", "high"))
    return ends, (*record["rank_with_published"], record["out_of"]), record["is_leader"]


def from_csv(text, name, keys):
    record = next(
        each for each in csv.DictReader(text.splitlines()) if name in (each.get("method"), each.get("Method"))
    )
    leader = record.get("is_leader", record.get("Leader")) == "True"
    return tuple(100 * float(record[key]) for key in keys[:3]), tuple(int(record[key]) for key in keys[3:]), leader


FULL = (
    "precision",
    "precision_low",
    "precision_high",
    "rank_with_published_best",
    "rank_with_published_worst",
    "out_of",
)
SHOWN = (
    "Precision (fraction)",
    "Precision low (fraction)",
    "Precision high (fraction)",
    "Rank best",
    "Rank worst",
    "Rank out of",
)


def assert_same(expected, views, without_bold):
    for view, (score, rank, leader) in views.items():
        assert score == pytest.approx(expected[0], abs=0.051), view
        assert rank == expected[1], view
        assert view in without_bold or leader == expected[2], view


@pytest.mark.slow
def test_every_view_of_a_run_agrees():
    write("mine.py", PLUGIN)
    records = command(*RUN, "--json").rows
    details, screen = command(*RUN, "--details").out, command(*RUN, "--out", "run").out
    formats = {kind: command("report", "run", "--format", kind).out for kind in ("markdown", "csv", "latex", "paper")}
    report = as_plain_text(Path("run/report.html").read_text(encoding="utf-8"))
    first, metrics = latex_as_plain_text(formats["latex"]).split(r"\end{tabular}}", 1)
    chosen = command("report", "run", "--format", "paper", "--metric", "precision", "--budget", 500).out
    for label in LABELS:
        title = method_title(label)
        views = {
            "screen": read(screen, label),
            "details": read(details, label, column=1),
            "report": read(report, label),
            "report's metrics": read(report.partition("All metrics")[2], label),
            "markdown": read(formats["markdown"], label, column=1),
            "latex first": read(first, title, column=1),
            "csv": from_csv(formats["csv"], label, FULL),
            "paper, as chosen": read(latex_as_plain_text(chosen), title),
            "latex metrics": read(metrics, title),
            "paper": read(latex_as_plain_text(formats["paper"]), title, column=1),
        }
        assert_same(from_record(records[label]), views, {"screen", "details"})
    assert [records[label]["is_leader"] for label in LABELS] == [False, True, False]
    assert records["mine"]["out_of"] > 3 and records["occlusion"]["rank"] == [3, 3]  # that key is among the run's own


@pytest.mark.slow
@pytest.mark.parametrize("width", [360, 1280])
def test_the_report_begins_with_the_screens_words_and_shows_the_rule_that_fails(width, browser):
    screen = command("evaluate", "--method", "gradient", "--task", "photos-votes", "--out", "run").out
    browser.set_viewport_size({"width": width, "height": 700})
    browser.goto(Path("run/report.html").resolve().as_uri())
    said = [word for word in screen.partition("Report:")[0].split() if word.strip("-")]
    assert browser.locator("#summary").inner_text().split() == said and screen.count("\n- ") > 3
    last = browser.locator("#summary li").last.bounding_box()
    assert last["y"] + last["height"] < 700 and browser.evaluate("document.documentElement.scrollWidth") <= width
    assert browser.evaluate(
        "[...document.querySelectorAll('#summary .scroll')].every(e => e.scrollWidth <= e.clientWidth)"
    )
    worst = re.search(r"rule '(\w+)'", " ".join(screen.split()))[1]
    assert f"Its rule, {worst}, is the one on which" in browser.locator("h3 + p").inner_text()
    assert re.match(
        r'The model ranks "[a-d] .*" above "[a-d] .*", and the map gives', browser.locator(".fault").last.inner_text()
    )
    text = browser.locator("main").inner_text()
    assert "benchmark evaluate --method gradient --task photos-votes@2" in text and "Four values, the logits" in text
    assert browser.locator(".ranking .published").count() > 10 and re.search(
        r"Saved on \d{4}-\d\d-\d\d, by .* 0\.", text
    )


@pytest.mark.slow
def test_every_view_of_a_board_agrees():
    """In its leading division, which holds all three methods."""
    write("mine.py", PLUGIN)
    write("blind.py", "def explain(model, inputs, target):\n    return inputs * model(inputs).sum()\n")
    labels = ("mine", "gradient", "blind")
    command("evaluate", "--method", "mine.py", "--method", "gradient", "--method", "blind.py", "--task", "windmill")
    command("leaderboard", "submit")
    command("leaderboard", "build")

    def text(pattern):
        (file,) = Path("leaderboards").glob(pattern)
        return file.read_text(encoding="utf-8")

    published = json.loads(text("tables/leaderboard.json"))
    (board,) = published["boards"]
    (overall,) = [each for each in published["overall"] if (each["suite"], each["division"]) == ("causal", 5)]
    name, records = board["board"], {row["method"]: row for row in board["rows"]}
    overall_markdown, board_markdown = text("tables/overall.md"), text(f"tables/boards/{name}.md")
    overall_latex, _, board_latex = latex_as_plain_text(text("tables/leaderboard.tex")).partition(r"\clearpage")
    headline = as_plain_text(text(f"site/tasks/{name}.html"))
    for label in labels:
        title, expected = method_title(label), from_record(records[label])
        views = {
            "markdown": read(board_markdown, title),
            "csv": from_csv(text("tables/leaderboard.csv"), label, FULL),
            "latex": read(board_latex, title),
            "task page": read(headline, title),
            "front page": read(as_plain_text(text("site/index.html")), title),
            "method page": read(as_plain_text(text(f"site/methods/{label}.html")), "Windmill"),
            "csv download": from_csv(text(f"site/downloads/{name}-5.csv"), title, SHOWN),
            "full download": from_csv(text(f"site/downloads/{name}-5.full.csv"), label, FULL),
            "latex download": read(latex_as_plain_text(text(f"site/downloads/{name}-5.tex")), title),
        }
        assert_same(expected, views, ())
        if expected[2]:
            for front in ("tables/leaderboard.md", "site/index.html"):
                assert f"{title} {expected[0][0]:.1f}" in text(front)
        assert records[label]["rank"] == records[label]["rank_with_published"]

        keys = [key.replace("Precision", "Overall") for key in SHOWN]
        views = {
            "markdown": read(overall_markdown, title),
            "latex": read(overall_latex, title),
            "front page": read(as_plain_text(text("site/index.html").partition("Overall scores")[2]), title),
            "csv download": from_csv(text("site/downloads/overall-*-5.csv"), title, keys),
            "latex download": read(latex_as_plain_text(text("site/downloads/overall-*-5.tex")), title),
        }
        score = tuple(100 * each for each in (overall["scores"][label], *overall["intervals"][label]))
        assert_same((score, (*overall["ranks"][label], len(labels)), label == "gradient"), views, ())


def test_the_front_pages_table_of_the_papers_benchmark_has_the_results_own_means(tmp_path_factory):
    folder = built_leaderboard(tmp_path_factory)
    markdown = (folder / "tables/leaderboard.md").read_text(encoding="utf-8")
    page = as_plain_text((folder / "site/index.html").read_text(encoding="utf-8"))
    for pattern, title in [
        ("birds-v2*/shap-budget-500-*", "SHAP"),
        ("birds-v2*/gradcam.*", "Grad-CAM"),
        ("beer-v2*/attention.*", "Attention"),
        ("beer-rationale-cr-*/rationale.*", "Rationale"),
    ]:
        metrics = read_record(Result, next(folder.glob(f"results/{pattern}"))).summary.metrics
        cells = " | ".join([title, *(f"{100 * metrics[name].mean:.1f}" for name in ("attr", "precision", "recall"))])
        assert cells in markdown and cells in page
