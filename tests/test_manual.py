"""The manual's pages, run as they are printed."""

import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import nbclient
import nbformat
import pandas as pd
import pytest
import safetensors.torch
import timm
import torch
import transformers

import attribution_benchmark as benchmark
from attribution_benchmark._base import registry
from attribution_benchmark._scores.divisions import CAPS
from support import ROOT, TABLE, code_blocks, command, sentences, write


def run_commands(page):
    """Return what the benchmark's commands print."""
    lines = [shlex.split(line) for line in "".join(code_blocks(page, "sh")).splitlines()]
    return "".join(command(*words[1:]).out for words in lines if words[0] == "benchmark")


def without_figures(text):
    """Another processor may move a last digit."""
    return [re.sub(r"[ -]*[\d.]+| +", " ", line).split() for line in text.splitlines() if "Report:" not in line]


@pytest.mark.slow
def test_the_tutorial_from_an_empty_folder():
    printed = without_figures(run_commands("docs/tutorial.md"))
    assert all(line in printed for line in without_figures(*code_blocks("docs/tutorial.md", "text")))
    tables = Path("leaderboards/tables").glob("leaderboard.[cjt]*")
    for file in [
        *tables,
        *Path("leaderboards/tables/boards").iterdir(),
        Path("leaderboards/site/index.html"),
        Path("report.tex"),
    ]:
        assert "mine" in file.read_text(encoding="utf-8")
    assert "DeepLIFT" in Path("report.tex").read_text(encoding="utf-8") and list(Path().rglob("site/pictures/*.png"))
    if shutil.which("pdflatex"):
        write("paper.tex", *code_blocks("docs/tutorial.md", "latex"))
        subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], check=True, stdin=subprocess.DEVNULL)
        assert Path("paper.pdf").stat().st_size > Path("maps.pdf").stat().st_size


@pytest.mark.slow
def test_the_page_on_figures_and_tables():
    assert "Passes" in run_commands("docs/figures.md")
    assert {file.stem for file in Path().glob("*.png")} == {"images", "texts", "tables", "series", "sweep"}
    assert Path("tables/report.tex").is_file()


@pytest.mark.slow
def test_the_page_on_writing_a_method():
    _, with_context = code_blocks("docs/plugins.md", "python")
    write("mine.py", with_context)
    command("check", "mine.py")
    rows = command("evaluate", "--method", "mine.py[draws=32]", *TABLE, "--json").rows
    assert rows["Random path[draws=32]"]["metrics"]["attr"]["mean"] > 0
    assert (
        command("evaluate", "--method", "mine.py", "--budget", "50", *TABLE, "--json").rows["Random path[budget=50]"][
            "passes"
        ]
        == 50
    )


@pytest.mark.slow
def test_the_notebook():
    notebook = nbformat.read(ROOT / "docs/notebook.ipynb", as_version=4)
    check = "assert scores.order_low['whole-path'] > scores.order_high['one-step']"
    notebook.cells.append(nbformat.v4.new_code_cell(check))
    nbclient.NotebookClient(notebook, timeout=240).execute()
    assert Path("comparison.pdf").is_file() and r"\toprule" in Path("table.tex").read_text(encoding="utf-8")


def verdict_of_example(position, monkeypatch, replacements=()):
    """Run one of the examples on your own model, on fewer inputs, and check that its three methods are judged."""
    example = code_blocks("docs/own-data.md", "python")[position]
    for old, new in replacements:
        assert old in example
        example = example.replace(old, new)
    monkeypatch.setattr(benchmark, "evaluate", partial(benchmark.evaluate, samples=12))
    evaluation = runpy.run_path(str(write("example.py", example)))["evaluation"]
    methods = [row for row in evaluation.rows if not row["control"]]
    assert [row["status"] for row in methods] == ["ok"] * 3
    verdict = " ".join(evaluation.verdict.split())
    assert verdict.count("and its lead over") == 3 and "What was tested" in verdict and "Not tested" in verdict
    return verdict


@pytest.mark.slow
def test_the_example_of_a_boosted_pipeline(monkeypatch):
    verdict = verdict_of_example(0, monkeypatch)
    assert "Within 500 forward passes: use lime." in verdict and "no limit on cost: use tree-shap." in verdict


@pytest.mark.slow
def test_the_example_of_a_text_classifier_by_word(monkeypatch, encoder):
    transformers.set_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
    config = transformers.DistilBertConfig(
        vocab_size=len(tokenizer), dim=16, n_layers=1, n_heads=2, hidden_dim=16, initializer_range=0.3
    )
    transformers.DistilBertForSequenceClassification(config).save_pretrained("tiny")
    tokenizer.save_pretrained("tiny")
    pd.DataFrame({"review/text": sentences(60)}).to_csv("reviews.csv")
    stand_in = ("distilbert/distilbert-base-uncased-finetuned-sst-2-english", "tiny")
    assert "ranks the words of your texts" in verdict_of_example(1, monkeypatch, [stand_in])


@pytest.mark.slow
def test_the_example_of_a_timm_model_on_a_folder(monkeypatch, photographs):
    torch.manual_seed(0)
    network = timm.create_model("test_resnet.r160_in1k", zero_init_last=False)
    safetensors.torch.save_file(network.state_dict(), "tiny.safetensors")
    shutil.copytree(photographs, "birds")
    stand_in = [
        ("resnet18.a1_in1k", "test_resnet.r160_in1k[resolution=64]"),
        ('"birds"', '"birds", "weights": "tiny.safetensors"'),
    ]
    assert "ranks the photographs in a collage" in verdict_of_example(2, monkeypatch, stand_in)


@pytest.mark.parametrize("page", ["docs/python.md", "docs/causal.md"])
def test_the_manuals_python_runs(page, capsys):
    runpy.run_path(str(write("example.py", "".join(code_blocks(page, "python")))))
    assert capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize("real", [False, True], ids=["demo", "real"])
@pytest.mark.parametrize(
    ("position", "demo", "source", "folder"), [(0, "photos", "cub", "CUB_200_2011"), (1, "reviews", "beer", "beer")]
)
def test_the_page_on_datasets_trains_a_model_on_which_score_and_evaluate_agree(
    position, demo, source, folder, real, request
):
    example = code_blocks("docs/datasets.md", "python")[position]
    assert len(example.splitlines()) < 40
    if real:
        path = request.getfixturevalue("real_data") / folder
        example = example.replace(f'"{demo}"', f'"{source}", path={str(path)!r}')
    names = runpy.run_path(str(write("example.py", example)))
    samples = names["evaluation"].to_dataframe(per_sample=True)
    evaluated = samples[samples.method == samples.method[0]].sort_values("index")
    columns = ["attr", "precision", "recall"]
    # Batches of another size round differently, which may move a pixel across the cut.
    assert evaluated[columns].to_numpy() == pytest.approx(names["scores"][columns].to_numpy(), abs=0.01)
    assert evaluated[columns].mean().tolist() == pytest.approx(names["scores"][columns].mean().tolist(), abs=1e-4)
    assert names["scores"].attr.mean() > 1.3 * names["scores"].chance.mean()


@pytest.mark.slow
def test_the_command_on_the_page_on_datasets():
    assert code_blocks("docs/datasets.md", "text")[-1] in run_commands("docs/datasets.md")


def test_the_page_on_methods_has_every_built_in_and_its_chosen_settings():
    _, departures, chosen = re.split(
        "## Built-ins|### Settings under a budget", (ROOT / "docs/methods.md").read_text("utf-8")
    )
    names = "".join(line.split("|")[1] for line in departures.splitlines() if line.startswith("|"))
    assert all(f"`{name}`" in names for name in registry.entries("method") if registry.is_built_in(name))
    settings = json.loads((ROOT / "attributions/attribution_methods/settings.json").read_text("utf-8"))
    for name, by_modality in settings.items():
        for modality, by_budget in by_modality.items():
            chosen_for = [by_budget[str(cap)] for cap in CAPS if str(cap) in by_budget]
            cells = [",".join(f"{key}={value}" for key, value in values.items()) for values in chosen_for]
            assert f"| `{name}` | {modality} | `{'` | `'.join(cells)}` |" in chosen


@pytest.mark.slow
def test_a_search_leads_first_to_the_page_that_explains_the_word(browser):
    pytest.importorskip("myst_nb")
    subprocess.run([sys.executable, "-m", "sphinx", "-q", "-W", ROOT / "docs", "manual"], check=True)
    browser.add_init_script("fetch = () => new Promise(() => {})")  # the summaries, which a file may not ask for
    pages = {"certificate": "protocol.html", "custom metric": "extending.html"}
    pages |= {"build a dataset": "datasets.html", "reproduce the paper": "reproduce.html"}
    pages |= {"Attr%25": "science.html", "rationale": "science.html"}
    for words, page in pages.items():
        browser.goto(f"{Path('manual/search.html').resolve().as_uri()}?q={words}")
        assert browser.locator("ul.search a").first.get_attribute("href").startswith(page)


def test_the_manuals_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text(encoding="utf-8")):
            is_generated = page.parent.name == "docs" and target == "api.md"
            assert is_generated or (page.parent / target).exists(), f"{page.name}: {target}"
