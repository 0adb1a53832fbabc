"""Figures and tables for a paper."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

import attribution_benchmark as benchmark
from attribution_benchmark._api.trial import compare_methods
from attribution_benchmark._contracts.modality import _shortened
from attribution_benchmark._scores.comparison import leaders
from attribution_benchmark._views.figures import as_file
from attribution_benchmark._views.latex import as_latex, latex_text
from attribution_benchmark._views.table import Table
from boards import built_leaderboard
from support import TABLE, command, write

STARTS = {"pdf": b"%PDF", "svg": b"<?xml", "png": b"\x89PNG"}
COMPARE = ("compare", "--task", "windmill", "--method", "gradient")


def reds_less_blues(figure):
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba()).astype(int)
    tint = pixels[..., 0] - pixels[..., 2]
    return np.count_nonzero(tint > 60) - np.count_nonzero(tint < -60)


@pytest.mark.parametrize("kind", STARTS)
def test_compare_writes_the_format_that_is_named(kind):
    command(*COMPARE, "--method", "occlusion", "--out", f"new/figure.{kind}")
    assert Path(f"new/figure.{kind}").read_bytes().startswith(STARTS[kind])


@pytest.mark.parametrize("task", ["photos", "reviews", "windmill", "sensors"])
def test_compare_has_a_row_for_each_input_and_colours_by_sign(task):
    trial = benchmark.load_trial(task, samples=3, progress=False)
    sizes = [np.abs(each) for each in trial.explain("gradient")]
    figure = trial.compare({"gradient": sizes, r"$\odd{": sizes}, rows=[0, 2])
    assert [axes.get_title() for axes in figure.axes[:6]] == ["Input", "Gradient", r"$\odd{", "", "", ""]
    assert figure.axes[4].get_xlabel() == f"Precision {100 * trial.score(sizes).precision[2]:.0f}"
    opposite = [-each for each in sizes]
    assert reds_less_blues(figure) > reds_less_blues(trial.compare({"a": opposite, "b": opposite}, rows=[0, 2]))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((*COMPARE, "--out", "figure.docx"), "figure.docx"),
        ((*COMPARE, "--rows", "first"), "such as 0,2,5"),
        ((*COMPARE, "--rows", "9999"), "rows must be positions"),
        ((*COMPARE, "--method", "gradcam"), "gradcam"),
        (("sweep", *TABLE, "--method", "smoothgrad", "--over", "samples"), "--over"),
        (("sweep", *TABLE, "--method", "smoothgrad", "--over", "sample=1,2"), "samples"),
    ],
)
def test_a_bad_request_names_its_cause_and_writes_no_figure(arguments, cause):
    assert cause in command(*arguments, expect=2).err
    assert not [file for file in Path().iterdir() if file.is_file()]


def test_a_sweep_gives_each_values_own_score_and_cost():
    shown = command("sweep", *TABLE, "--method", "integrated-gradients", "--over", "steps=8,2", "--out", "s.svg").out
    rows = re.findall(r"^(\d+) +([\d.]+) \(.*\) +([\d.]+) ", shown, re.MULTILINE)
    assert [(steps, passes) for steps, _, passes in rows] == [("2", "4.0"), ("8", "16")]
    label = "integrated-gradients[steps=2]"
    alone = command("evaluate", *TABLE, "--method", label, "--json").rows[label]
    assert rows[0][1] == f"{100 * alone['metrics']['precision']['mean']:.1f}" and Path("s.svg").is_file()


@pytest.mark.slow
def test_a_sweep_leaves_out_controls_that_have_a_parameter_of_the_same_name():
    few = ("--task", "photos", "--trials", "1", "--samples", "4")
    shown = command("sweep", *few, "--method", "smoothgrad[samples=2]", "--over", "sigma=0.1,0.3", "--out", "s.png").out
    assert re.findall(r"^([\d.]+) +[\d.]+ \(", shown, re.MULTILINE) == ["0.1", "0.3"]


def test_leaders_are_those_no_worse_than_the_best_and_never_the_noisiest():
    assert leaders({"a": (1, 2), "b": (1, 2), "noisy": (1, 4), "d": (3, 4)}, "a") == {"a", "b"}
    assert leaders({"a": (1, 2), "b": (1, 2)}, "a") == set()


def test_the_papers_table_has_the_published_methods_under_readable_names(tabular_run):
    paper, own = (command("report", tabular_run, "--format", kind).out for kind in ("paper", "latex"))
    assert "Integrated Gradients (budget=50) &" in paper and "Integrated" not in own and r"\textbf" in paper
    assert benchmark.load_run(tabular_run).to_latex().strip() == paper.strip()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on the path")
def test_any_name_compiles_with_the_packages_that_the_file_names():
    every = "".join(
        map(chr, [*range(33, 0x250), *range(0x370, 0x430), *range(0x2010, 0x2030), 0x2207, 0x4E2D, 0x1F600])
    )
    latex = as_latex(Table(["Method", "Score"], [[every[at : at + 30], "1"] for at in range(0, len(every), 30)]))
    needs = re.match(r"% Needs (.*)", latex)[1]
    write("paper.tex", rf"\documentclass{{article}}{needs}\begin{{document}}{latex}\end{{document}}")
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0 and b"Missing character" not in Path("paper.log").read_bytes(), done.stdout[-600:]
    assert latex_text("αβ-Grad Λ é--") == r"$\alpha$$\beta$-Grad $\Lambda$ \'{e}-{}-"


@pytest.mark.parametrize("count", [0, 1, 38, 39, 100])
def test_a_long_table_is_continued_and_loses_no_row(count):
    latex = as_latex(Table(["Method", "Score"], [[f"m{at}", "1"] for at in range(count)], rule_before=count - 1))
    assert re.findall(r"^m(\d+) &", latex, re.MULTILINE) == [str(at) for at in range(count)]
    assert all(part.count("& 1") <= 38 for part in latex.split(r"\toprule"))
    assert count == 0 or f"{{Controls}}}} \\\\\nm{count - 1} &" in latex


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on the path")
def test_every_published_table_fits_a_two_column_page(tmp_path_factory):
    tables = sorted((built_leaderboard(tmp_path_factory) / "site/downloads").glob("*.tex"))
    body = "\\clearpage\n".join(file.read_text(encoding="utf-8") for file in tables)
    preamble = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}"
    write("paper.tex", rf"{preamble}\begin{{document}}{body}\end{{document}}")
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0 and len(tables) > 50
    assert not re.findall(rb"Overfull.*|Float too large.*", done.stdout)


@pytest.mark.parametrize(
    ("label", "shown"),
    [
        ("age=41", "age=41"),
        ("mean concave points=0.0729", "mean concave p…=0.0729"),
        ("a" * 30, "a" * 21 + "…"),
    ],
)
def test_a_long_column_name_is_cut_and_its_value_is_not(label, shown):
    assert _shortened(label) == shown


def test_compare_explains_only_its_rows_and_draws_what_it_would_draw_from_all():
    trial = benchmark.load_trial("windmill", progress=False)
    explained = []

    def mine(model, inputs, target):
        explained.extend(inputs.tolist())
        return inputs

    figure = compare_methods(trial, [mine, "shap"], [9, 2])
    inputs = [row for batch in trial.batches() for row in batch.inputs.tolist()]
    assert {inputs.index(row) for row in explained} == {2, 9}
    from_all = trial.compare({"mine": trial.explain(mine), "shap": trial.explain("shap")}, rows=[9, 2])
    assert as_file(figure, "png", 50) == as_file(from_all, "png", 50)
