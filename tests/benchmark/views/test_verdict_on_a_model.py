"""The verdict on a user's model, from results whose scores are set here."""

import numpy as np
import pandas as pd
import pytest

import attribution_benchmark as benchmark
from attribution_benchmark._api.trial import compare_methods
from attribution_benchmark._scores.summary import summarise
from attribution_benchmark._store.samples import SampleTable
from attribution_benchmark._views.evaluation import Evaluation
from support import command, write

FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 4)), columns=list("abcd"))
NOISE = np.resize([-1.0, 1.0], 12)


def predict(rows):
    return rows.a + 2 * rows.b - rows.c * rows.d


@pytest.fixture(scope="module")
def run():
    methods = ["occlusion", "lime[budget=50]", "gradient"]
    return benchmark.evaluate(methods, model=predict, data={"tables": FRAME}, samples=12, progress=False)


def verdict_with(run, **scores):
    """Return the verdict as one line, had each named method got these scores on the 12 rows."""
    results = []
    for result in run._results:
        if result.method.name in scores:
            (trial,) = result.trials
            values = np.broadcast_to(scores[result.method.name], 12).tolist()
            samples = []
            for sample, value in zip(trial.scores.samples, values, strict=True):
                metrics = {name: value if name.startswith("order") else old for name, old in sample.metrics.items()}
                samples.append(sample.model_copy(update={"metrics": metrics}))
            trial = trial.model_copy(
                update={"scores": trial.scores.model_copy(update={"samples": SampleTable.of(samples)})}
            )
            summary = summarise([trial], "order", result.metrics)
            results.append(result.model_copy(update={"trials": (trial,), "summary": summary}))
        else:
            results.append(result)
    return " ".join(Evaluation(results, run.path).verdict.split())


def test_it_opens_with_the_choice_at_each_budget_and_the_paired_lead_over_the_best_control(run):
    shared = 0.05 * NOISE  # it cancels in a paired difference
    verdict = verdict_with(run, occlusion=0.7 + shared, lime=0.9 + shared, magnitude=0.6 + shared, random=0)
    assert verdict.startswith(
        "Verdict on predict Within 5 forward passes: use occlusion. It scores 70.0 (66.7 to 73.3), and its lead over "
        "the best control, magnitude, is 10.0 (10.0 to 10.0). Within 50 forward passes: use lime[budget=50]."
    )
    for statement in ("What was tested: whether", "Not tested: global", "gradient was not scored", "budget of 500"):
        assert statement in verdict
    assert "Found" not in verdict and "Missed" not in verdict


def test_the_lead_that_is_shown_is_the_one_that_denies_a_recommendation(run):
    verdict = verdict_with(run, occlusion=0.4, lime=0.4, magnitude=0.3, random=0.1 + 0.8 * NOISE)
    assert "use " not in verdict and "Within 5 forward passes: no method is recommended" in verdict
    assert "its lead over the random control is 30.0 (-23.1 to 83.1), so it is not shown to beat" in verdict


def test_a_method_that_beats_every_control_is_preferred_to_an_erratic_one_with_a_higher_mean(run):
    verdict = verdict_with(run, occlusion=0.2, lime=0.3 + 0.7 * NOISE, magnitude=0.1, random=0)
    assert "Within 50 forward passes: use occlusion again. It is statistically tied with lime[budget=50]." in verdict


def test_compare_takes_a_model():
    FRAME.to_csv("table.csv", index=False)
    write("deployed.py", "def load():\n    return lambda rows: rows.a + 2 * rows.b")
    given = ["--model", "deployed.py:load", "--data", "tables=table.csv", "--samples", "10", "--rows", "0"]
    assert "Wrote maps.svg" in command("compare", *given, "--method", "occlusion", "--out", "maps.svg").out
    assert "does not apply" in command("compare", *given, "--method", "gradient", expect=2).err
    assert "--model" in command("compare", "--method", "gradient", expect=2).err


@pytest.mark.slow
def test_a_comparisons_titles_hold_no_private_argument():
    write("mine.py", "def explain(model, inputs, target, *, url='', scale=1):\n    return inputs * scale")
    # A lambda travels to the method's process by value. That process cannot import this module.
    trial = benchmark.load_trial(model=lambda rows: rows.a + rows.b, data={"tables": FRAME}, samples=10, progress=False)
    figure = compare_methods(trial, ["mine.py[url='intranet/private',scale=2]", "lime[samples=20]"], [0])
    texts = " ".join(text.get_text() for text in figure.findobj(lambda artist: hasattr(artist, "get_text")))
    assert "intranet" not in texts and "scale=2" in texts and "LIME (samples=20)" in " ".join(texts.split())
