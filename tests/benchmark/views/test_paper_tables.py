"""`benchmark report --format paper`, and paired differences from a method that was not run."""

import csv
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import attribution_benchmark as benchmark
from attribution_benchmark._scores.paired_tests import holm
from support import command


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return benchmark.evaluate("input-x-gradient", task="windmill", out=folder, progress=False)


def rows_of(latex):
    """The first cell of each row, with the headings of groups in brackets."""
    body = latex.partition(r"\midrule")[2].partition(r"\bottomrule")[0]
    body = re.sub(r"\\multicolumn.*\\textit\{(.*?)\}\}", r"[\1] &", body)
    return [line.partition(" &")[0] for line in body.splitlines() if "&" in line]


def test_by_default_a_baseline_has_its_budget_in_its_name_and_stands_at_its_full_cost_too(run):
    rows = rows_of(run.to_latex())
    larger = rows.index("[With a larger budget]")
    assert rows[0] == "[At most 5 forward passes]" and rows[-2:] == ["[Controls]", "Random"]
    assert {r"Input $\times$ Gradient", "Gradient", "LIME (budget=5)"} <= set(rows[:larger])
    assert "LIME (budget=500)" in rows[larger:] and "LIME" not in rows
    assert not any(row.startswith("Occlusion") for row in rows)


def test_the_author_chooses_rows_metrics_and_budgets(run):
    options = ["--method", "lime", "--method", "input-x-gradient", "--metric", "recall", "--budget", 5, "--budget", 50]
    latex = command("report", run.path, "--format", "paper", *options).out
    assert r"Method & Passes & Recall & Rank \\" in latex
    assert sorted(rows_of(latex)[:3]) == [r"Input $\times$ Gradient", "LIME (budget=5)", "[At most 5 forward passes]"]
    assert "LIME (budget=50)" in rows_of(latex)[3:] and len(rows_of(latex)) == 6
    chosen = run.to_latex(methods=["lime", "input-x-gradient"], metrics="recall", budgets=[5, 50])
    assert chosen == latex.rstrip("\n")


def test_the_caption_stands_alone(run):
    caption = re.search(r"\\caption\{(.*)\}", run.to_latex(against="gradient"))[1]
    for fact in ("synthetic causal data", "Model: MLP", "Precision: the share", "n = 160 maps from 10 models"):
        assert fact in caption
    assert "minus Gradient" in caption and "paired t-test" in caption and "windmill@1" in caption


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--format", "paper", "--method", "lim"], "Unknown method 'lim'"),
        (["--format", "paper", "--metric", "order"], "Unknown metric 'order'"),
        (["--format", "paper", "--budget", "7"], "5, 50 and 500"),
        (["--against", "gradcam"], "Unknown method 'gradcam'"),
        (["--format", "csv", "--metric", "recall"], "Add --format paper"),
    ],
)
def test_a_choice_that_cannot_be_met_is_refused(run, options, message):
    assert message in command("report", run.path, *options, expect=2).err


def differences(folder, against):
    rows = csv.DictReader(command("report", folder, "--format", "csv", "--against", against).out.splitlines())
    (row,) = [row for row in rows if row["method"] == "input-x-gradient"]
    endings = ("difference", "difference_half_width", "difference_p")
    return [float(row[f"{metric}_{ending}"]) for metric in ("precision", "attr") for ending in endings]


@pytest.mark.parametrize("part", [{}, {"trials": 1, "samples": 8}])
def test_a_published_method_gives_the_difference_that_running_it_gives(part):
    benchmark.evaluate("input-x-gradient", task="windmill", out="alone", progress=False, **part)
    benchmark.evaluate(["input-x-gradient", "gradient"], task="windmill", out="both", progress=False, **part)
    assert differences("alone", "gradient") == pytest.approx(differences("both", "gradient"), abs=1e-4)


def test_the_difference_is_scipys_paired_t_test():
    both = benchmark.evaluate(["input-x-gradient", "gradient"], task="windmill", trials=1, out="both", progress=False)
    means = both.to_dataframe(per_sample=True).pivot_table("attr", "index", "method")
    expected = stats.ttest_rel(means["input-x-gradient"], means["gradient"])
    half_width = np.diff(expected.confidence_interval())[0] / 2
    gap = (means["input-x-gradient"] - means["gradient"]).mean()
    assert differences("both", "gradient")[3:] == pytest.approx([gap, half_width, expected.pvalue])


@pytest.mark.parametrize("kind", ["text", "markdown", "latex", "paper", "html"])
def test_every_format_has_the_difference_from_a_published_method(run, kind):
    gap, half_width, *_ = differences(run.path, "lime[budget=500]")
    printed = command("report", run.path, "--format", kind, "--against", "lime[budget=500]", "--out", "out").out
    text = Path(re.match(r"Wrote (\S+?),?\s", printed)[1]).read_text(encoding="utf-8").replace("$-$", "-")
    assert f"({100 * (gap - half_width):.1f}, {100 * (gap + half_width):.1f})" in text and "paired t-test" in text


@given(st.lists(st.floats(0, 1), min_size=1, max_size=6))
def test_corrected_p_values_reject_what_holms_procedure_rejects(p_values):
    rejected = set()
    for step, position in enumerate(np.argsort(p_values)):
        if p_values[position] * (len(p_values) - step) > 0.3:
            break
        rejected.add(position)
    corrected = holm(np.array(p_values))
    assert set(np.flatnonzero(corrected <= 0.3)) == rejected and (corrected >= p_values).all() and corrected.max() <= 1


def test_a_sweep_gives_an_ablation_table(home):
    command("sweep", "--method", "smoothgrad[sigma=0.1]", "--over", "samples=10,2", "--task", "windmill", "--trials", 2)
    latex = command("report", "--format", "paper").out
    assert rows_of(latex) == ["2", "10"] and "SmoothGrad (sigma=0.1) at 2 values of samples" in latex
