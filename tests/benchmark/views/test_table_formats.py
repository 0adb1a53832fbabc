"""The table model in each format, and the painter of words in a page and in a figure."""

import numpy as np
import pytest
from matplotlib import colormaps
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure

from attribution_benchmark._contracts.illustration import Illustration, Token, colour_of
from attribution_benchmark._contracts.metric import MetricInfo
from attribution_benchmark._views.latex import as_latex, glyph_warning, latex_text
from attribution_benchmark._views.pages import as_html, environment
from attribution_benchmark._views.table import Cell, Passes, Place, Score, Table

SHARE = MetricInfo(name="order", range=(-1, 1))
TABLE = Table(
    ["Method", "Order", "Rank"],
    [
        ["-1.5 (2, 3)", Cell(Score(0.915, SHARE, (0.743, 0.974)), bold=True), Place((1, 2), 3, 1)],
        ["random", Score(-0.0001, SHARE, (-0.05, 0.05)), None],
    ],
)


def test_an_interval_keeps_both_its_ends_in_every_format():
    assert "91.5 (74.3, 97.4)  1-2 of 3" in TABLE.text() and " 0.0 (-5.0, 5.0)" in TABLE.text()
    assert "| **91.5 (74.3, 97.4)** | 1-2 of 3 |" in TABLE.markdown()
    assert "<strong>91.5</strong> <small>(74.3, 97.4)</small>" in as_html(TABLE)
    assert r"\textbf{91.5}\,{\tiny (74.3, 97.4)} & 1--2\,{\tiny of 3}" in as_latex(TABLE)
    assert r"0.0\,{\tiny ($-$5.0, 5.0)} & -- " in as_latex(TABLE)
    assert TABLE.csv().splitlines() == [
        "Method,Order (fraction),Order low (fraction),Order high (fraction),Rank best,Rank worst,Rank out of,Leader",
        """"'-1.5 (2, 3)",0.915,0.743,0.974,1,2,3,True""",
        "random,-0.0001,-0.05,0.05,,,,False",
    ]


def test_csv_and_latex_mark_the_controls_and_keep_the_cost_of_fitting():
    table = Table(["Method", "Passes"], [["mine", Passes(2)], ["mean", Passes(0, 200)]], rule_before=1)
    assert table.csv().splitlines() == [
        "Method,Passes (forward passes per input),Passes to fit (forward passes per model),Control",
        "mine,2,0,False",
        "mean,0,200,True",
    ]
    assert "\\midrule\n\\multicolumn{2}{l}{\\textit{Controls}} \\\\\nmean & 0" in as_latex(table)


def test_latex_prints_greek_variants_and_subscripts_and_warns_of_the_rest():
    assert latex_text("ϵεϕφϑ") == r"$\epsilon$$\varepsilon$$\phi$$\varphi$$\vartheta$"
    assert latex_text("β₁xᵢ⁴") == r"$\beta$\textsubscript{1}x\textsubscript{i}\textsuperscript{4}"
    assert glyph_warning(latex_text("LRP-ϵ₀")) is None and "中 (U+4E2D)" in glyph_warning(latex_text("中"))


def test_latex_never_takes_text_for_a_number():
    assert "\n-1.5 (2, 3) & " in as_latex(Table(TABLE.header, TABLE.rows, left=0))


def test_a_wide_latex_table_is_never_split_between_a_score_and_its_rank():
    name, *pair = TABLE.rows[0]
    for padding in range(0, 24, 4):
        wide = Table(["Method" + "x" * padding, *["Order", "Rank"] * 9], [[name, *pair * 9]])
        headers = [line for line in as_latex(wide).splitlines() if line.startswith("Method")]
        assert len(headers) > 1 and all(line.endswith(r"Order & Rank \\") for line in headers)


def test_words_have_the_colours_of_the_figures_key():
    for weight in np.linspace(-1, 1, 41):
        assert to_rgb(colour_of(weight)) == pytest.approx(colormaps["RdBu_r"]((weight + 1) / 2)[:3], abs=0.02)


def test_a_page_and_a_figure_paint_a_word_alike():
    tokens = (
        Token(text="<good>", role="region", weight=1, tag="a"),
        Token(text="the", role="noncorrelating", weight=-0.4),
        Token(text="beer", role="other"),
    )
    Illustration(tokens=tokens).draw_words(axes := Figure().add_subplot())
    drawn = [to_hex(box.get_facecolor()) if box.get_fill() else box.get_linestyle() for box in axes.patches]
    assert drawn == ["#67001f", "solid", "#92c5de", "dashed"]
    assert environment().from_string("{{ tokens | words }}").render(tokens=tokens) == (
        '<p class="words">'
        '<span class="region" style="background:#67001f;color:white;outline-style:solid">&lt;good&gt;</span>'
        "<sup>a</sup> "
        '<span class="noncorrelating" style="background:#92c5de;color:black;outline-style:dashed">the</span> beer</p>'
    )
