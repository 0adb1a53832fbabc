"""The leaderboard's site, in a browser."""

import csv
import html
import re
import shlex
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest

from attribution_benchmark._base import registry
from attribution_benchmark._boards.examples import may_be_shown
from attribution_benchmark._store.records import Result
from attribution_benchmark._store.run_folder import read_record
from boards import NAMES, add_copy, built_leaderboard, file_of
from support import ROOT, command

PHONE = {"width": 360, "height": 700}


@pytest.fixture
def site(tmp_path_factory):
    return built_leaderboard(tmp_path_factory) / "site"


def address(pattern, site):
    return next(site.glob(pattern)).resolve().as_uri()


def column(table, number, rows="tbody:not(.controls) tr"):
    return [text.strip() for text in table.locator(f"{rows} > :nth-child({number})").all_inner_texts()]


@pytest.mark.slow
def test_every_link_leads_to_a_file_and_a_place_in_it(site):
    pages = {page: page.read_text(encoding="utf-8") for page in site.rglob("*.html")}
    assert len(pages) > 50
    for page, text in pages.items():
        for attribute, target in re.findall(r'\b(href|src)="([^"]*)"', text):
            parts = urlsplit(html.unescape(target))
            if parts.scheme:
                assert parts.scheme == "data" or (parts.scheme, attribute) == ("https", "href"), target
                continue
            file = (page.parent / parts.path).resolve() if parts.path else page
            assert file.is_file() and file.is_relative_to(site), f"{page.name}: {target}"
            assert not parts.fragment or f'id="{parts.fragment}"' in pages[file], f"{page.name}: {target}"


@pytest.mark.slow
def test_real_data_are_never_pictured(site):
    real = [
        folder.name
        for folder in (ROOT / "leaderboards/results").iterdir()
        if not may_be_shown(read_record(Result, next(folder.iterdir())))
    ]
    assert {name.partition("-")[0] for name in real} == {"birds", "beer"}
    for name in real:
        page = (site / f"tasks/{name}.html").read_text(encoding="utf-8")
        assert "<img" not in page and 'class="words"' not in page
        assert not (ROOT / "leaderboards/examples" / name).exists()


@pytest.mark.slow
def test_a_users_own_data_are_not_copied_into_a_leaderboard():
    np.savetxt(
        "mine.csv", np.random.default_rng(0).normal(size=(3000, 6)), delimiter=",", header="a,b,c,d,e,f", comments=""
    )
    own = ["--task", "tables", "--data", "tables=mine.csv", "--trials", "1", "--samples", "2"]
    command("evaluate", "--method", "gradient", *own, "--out", "run")
    command("leaderboard", "submit", "run", "--dir", "leaderboards")
    assert list(Path("leaderboards/results").rglob("gradient.json")) and not Path("leaderboards/examples").exists()


@pytest.mark.slow
def test_tables_sort_by_mouse_and_by_keyboard(site, browser):
    browser.goto(address("tasks/photos-votes-*.html", site))
    table = browser.locator("table").first
    controls = set(column(table, 1, "tbody.controls tr"))
    heading = table.get_by_role("button", name="switch")
    number = column(table, "n", "thead tr").index("switch") + 1
    for descending, press in ((True, heading.click), (False, lambda: heading.press("Enter"))):
        press()
        values = list(map(float, column(table, number)))
        assert values == sorted(values, reverse=descending) and len(set(values)) > 5
    table.get_by_role("button", name="Method").click()
    assert column(table, 1) == sorted(column(table, 1), key=str.casefold)
    table.get_by_role("button", name="Rank", exact=True).click()
    best = [int(re.match(r"\d+", text)[0]) for text in column(table, 3)]
    assert best == sorted(best) and set(column(table, 1, "tbody.controls tr")) == controls


@pytest.mark.slow
def test_a_score_leads_down_to_its_examples(site, browser):
    browser.goto(address("index.html", site))
    browser.locator("#votes").get_by_role("link", name="Birds, small ViT").click()
    table = browser.locator("form table:visible")
    table.get_by_role("row").filter(has=browser.get_by_text("Grad-CAM", exact=True)).locator("td a").click()
    own = browser.locator("#method-gradcam[open]")
    assert "on Birds, small ViT" in own.locator("summary").inner_text()
    own.get_by_role("button", name="Copy").click()
    assert (
        browser.evaluate("getSelection().toString()").strip()
        == "benchmark evaluate --method gradcam --task birds-vit@3"
    )
    browser.locator("#method-gradcam[open]").get_by_role("link", name="Demo photographs, small ViT").click()
    browser.wait_for_url("**/photos-vit-*#method-gradcam")
    browser.wait_for_function("document.querySelector('#method-gradcam')?.open")
    assert browser.locator("h1").inner_text().startswith("Demo photographs, small ViT")
    section = browser.locator("#method-gradcam")
    assert all(section.get_by_alt_text(name).count() >= 3 for name in ("Input", "Ground truth", "Its map"))
    browser.wait_for_function("document.querySelector('#method-gradcam img').naturalWidth > 0")
    section.get_by_role("link", name="More on Grad-CAM").click()
    assert "arxiv.org" in browser.locator("dd a").first.get_attribute("href")


@pytest.mark.slow
def test_the_first_screen_has_the_papers_table_and_the_best_methods_on_pretrained_models(site, browser):
    browser.set_viewport_size({"width": 1280, "height": 700})
    browser.goto(address("index.html", site))
    for name, words in (("paper", ("Grad-CAM", "Attention", "Rationale")), ("pretrained", ("ViT", "Best control"))):
        table = browser.locator(f"#{name} table")
        box = table.bounding_box()
        assert box["y"] + box["height"] < 700 and all(word in table.inner_text() for word in words)


@pytest.mark.slow
@pytest.mark.parametrize("section", ["pretrained", "votes"])
def test_a_budgets_link_opens_that_budget_where_the_table_and_the_chart_have_the_same_best(site, browser, section):
    browser.goto(address("index.html", site))
    links = browser.locator(f"#{section} td a").all()
    leaders = [(link.inner_text(), link.get_attribute("href")) for link in links]
    assert len(leaders) >= 6
    for text, link in leaders:
        browser.goto(f"{site.resolve().as_uri()}/{link}")
        cap = int(link.rpartition("-")[2])
        assert browser.get_by_label(str(cap), exact=True).is_checked()
        (table,) = browser.locator("form table:visible").all()
        name, score = text.rsplit(" ", 1)
        assert column(table, 1)[0].startswith(name) and column(table, 2)[0].split()[0] == score

        chart = browser.locator("svg.chart")
        tick = float(
            chart.locator('text.tick[text-anchor="middle"]', has_text=re.compile(f"^{cap}$")).get_attribute("x")
        )
        points = chart.locator("circle").evaluate_all(
            "all => all.map(point => [point.cy.baseVal.value, point.cx.baseVal.value, point.textContent])"
        )
        within = [(y, title) for y, x, title in points if x <= tick + 6]  # a cost is rounded to whole passes
        assert any(title.startswith(name) for y, title in within if y == min(within)[0])


@pytest.mark.parametrize("task", ["beer", "beer-twins", "beer-votes", "beer-rationale-rl", "birds"])
def test_a_board_on_real_data_leads_to_the_maps_on_demo_data(site, task):
    page = next(site.glob(f"tasks/{task}-v[0-9]*.html")).read_text(encoding="utf-8")
    assert "See its maps on demo data" in page.partition('id="method-gradient"')[2].partition("</details>")[0]


def test_a_score_never_leads_to_another_architectures_maps(site):
    page = next(site.glob("tasks/beer-transformer-*.html")).read_text(encoding="utf-8")
    assert "See its maps" not in page and "has no counterpart on demo data" in page


def test_long_names_stay_distinct_and_equal_methods_are_drawn_alike(board):
    names = [f"a-method-with-a-very-long-{middle}-name-that-goes-on" for middle in ("first", "second")]
    for name in names:
        add_copy(board, name)
    command("leaderboard", "build")
    page = next(board.glob("site/tasks/windmill-*.html")).read_text(encoding="utf-8")
    drawn = re.findall(r"<text [^>]*>(a-method[^<]*)", page)
    dots = [re.search(rf">{name}</a>.*?<b style=\"([^\"]*)", page)[1] for name in (*names, "Gradient")]
    assert len(set(drawn)) == 2 and len(set(dots)) == 1


@pytest.mark.slow
def test_the_page_on_submitting_is_right_for_a_board_of_ones_own(tabular_run):
    command("leaderboard", "submit", tabular_run, "--dir", "ours")
    command("leaderboard", "build", "--dir", "ours")
    page = html.unescape(Path("ours/site/submit.html").read_text(encoding="utf-8"))
    for line in re.findall(r"benchmark (?:new|evaluate|leaderboard|data) [^\n<]*", page):
        command(*shlex.split(line)[1:])
    assert len(list(Path("ours/results").glob("*/mine.json"))) == 2 and "pull request" not in page


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_kind_of_page_fits_a_phone(site, browser, scheme):
    browser.set_viewport_size(PHONE)
    browser.emulate_media(color_scheme=scheme)
    tasks = [f"tasks/{name}-v*.html" for name in ("photos-vit", "reviews-decoder", "windmill")]
    for page in ("index.html", "submit.html", "methods/shap.html", *tasks):
        browser.goto(address(page, site))
        browser.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert browser.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], page
        paper = browser.evaluate("getComputedStyle(document.body).backgroundColor")
        assert (paper == "rgb(255, 255, 255)") == (scheme == "light")


@pytest.mark.slow
def test_submitters_names_stay_text(board, browser):
    for name in NAMES:
        add_copy(board, name)
    command("leaderboard", "build")
    for name in NAMES:
        browser.goto(address("tasks/windmill-*.html", board / "site"))
        browser.locator("table").first.get_by_role("link", name=name, exact=True).click()
        assert browser.locator("h1").inner_text() == name and browser.locator("script").count() == 1


@pytest.mark.slow
def test_a_table_downloads_with_the_scores_that_it_shows(board, browser):
    command("leaderboard", "build")
    browser.goto(address("tasks/windmill-*.html", board / "site"))
    shown = column(browser.locator("table").first, 2)[0].split()[0]
    kinds = ("CSV", "LaTeX", "every number")
    files = [browser.get_by_role("link", name=kind).first.get_attribute("href") for kind in kinds]
    table, latex, full = ((board / "site/tasks" / file).read_text(encoding="utf-8") for file in files)
    for content, key in ((table, "Precision (fraction)"), (full, "precision")):
        assert f"{100 * float(next(csv.DictReader(content.splitlines()))[key]):.1f}" == shown
    assert rf"\textbf{{{shown}}}" in latex


def test_a_methods_page_has_the_command_that_repeats_its_row(board):
    command("leaderboard", "build")
    page = html.unescape((board / "site/methods/occlusion.html").read_text(encoding="utf-8"))
    (line,) = re.findall(r"benchmark evaluate [^\n<]*windmill[^\n<]*", page)
    row = command(*shlex.split(line)[1:], "--json").rows["occlusion"]
    published = read_record(Result, file_of(board, method="occlusion")).summary.metrics
    assert row["metrics"]["precision"]["mean"] == published["precision"].mean


def test_a_build_removes_its_own_old_pages_and_no_others(board):
    command("leaderboard", "build")
    (board / "site/CNAME").touch()
    for file in board.glob("results/*/occlusion.json"):
        file.unlink()
    command("leaderboard", "build")
    assert (board / "site/CNAME").exists() and not (board / "site/methods/occlusion.html").exists()

    (page,) = board.glob("tables/boards/circles-*.md")
    ours = page.with_name("notes-v1.1-abc.md")
    ours.write_text("Our notes.")
    shutil.rmtree(next(board.glob("results/circles-*")))
    command("leaderboard", "build", "--check", expect=1)
    command("leaderboard", "build")
    assert ours.exists() and not page.exists()


def test_every_link_of_the_markdown_leads_to_a_page_and_a_heading_in_it(site):
    front = site.parent / "tables/leaderboard.md"
    text = front.read_text(encoding="utf-8")
    links = re.findall(r"\]\(([^)#]+)#?([^)]*)\)", text)
    assert len(links) > 40 and text.count("\n") < 120
    for file, heading in links:
        page = (front.parent / file).read_text(encoding="utf-8").lower()
        assert not heading or f"\n## {heading.replace('-', ' ')}\n" in page


def test_the_manual_and_the_site_show_one_picture_of_votes():
    assert (ROOT / "docs/figures/votes.svg").read_bytes() == (
        ROOT / "benchmark/attribution_benchmark/_views/site/static/votes.svg"
    ).read_bytes()


def test_a_stock_boards_reviews_are_not_called_models():
    for board in ("beer-sentences", "beer-votes"):
        source = next(ROOT.glob(f"leaderboards/results/{board}-v*/gradient.json.gz"))
        (folder := Path("board/results", source.parent.name)).mkdir(parents=True)
        for name in ("gradient", *registry.entries("control")):
            for file in source.parent.glob(f"{name}.json.gz"):
                shutil.copy(file, folder)
    command("leaderboard", "build", "--dir", "board")
    stock, votes = (page.read_text(encoding="utf-8") for page in sorted(Path("board/site/tasks").glob("*.html")))
    assert "independent model" in votes and "independent model" not in stock
