import json

import pytest
from scipy.stats import binomtest

from attribution_benchmark._contracts.planted import certify
from attribution_benchmark.models import Certificate, Findings
from support import command, write


def certificate(correct, total, natural):
    predictions = [1] * correct + [0] * (total - correct)
    swapped = {"swapped_labels": [0] * total, "swapped_predictions": [0] * total}
    findings = Findings(
        labels=[1] * total, predictions=predictions, **swapped, candidates=0, confirmed=(), measurements={}
    )
    return certify(findings, natural, 0.9, Certificate.of_checks(total, {}, {}))


def test_the_test_is_exact_and_one_sided():
    found = certificate(745, 800, 0.9)
    assert found.p_value == pytest.approx(binomtest(745, 800, 0.9, alternative="greater").pvalue)
    assert found.flip_rate == found.accuracy == 745 / 800


@pytest.mark.parametrize(
    ("correct", "total", "natural", "certified"),
    [
        (720, 800, 0.5, True),
        (719, 800, 0.5, False),
        (730, 800, 0.9, False),
        (9, 9, 0.5, False),
        (0, 9, 0.5, False),
        (760, 800, 1, True),
    ],
)
def test_it_takes_both_the_bar_and_significance(correct, total, natural, certified):
    found = certificate(correct, total, natural)
    assert found.certified is certified and (found.reason is None) is certified
    assert (found.p_value is None) is (natural == 1)


def test_a_model_trained_with_no_manipulation_is_refused_and_never_scored():
    task = write(
        "nothing.toml",
        """
        format_version = 1
        seeds = [1]
        source = { name = "photos" }
        model = { resolution = 32 }
        training = { steps = 60 }
        manipulations = [{ name = "none", edits = [{ name = "blank" }, { name = "blank" }] }]
        """,
    )
    (row,) = json.loads(command("train", "--task", task, "--json").out)["rows"]
    assert not row["certified"] and 0.44 < row["accuracy"] < 0.56 and row["flip_rate"] == 0
    shown = command("evaluate", "--method", "gradient", "--task", task).out
    assert "no trial was certified" in shown and "make its manipulation stronger" in shown and "Attr%" not in shown
