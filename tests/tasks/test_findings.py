"""Each of the paper's findings holds on scores that agree with the paper, and fails on scores that do not."""

import pandas
import pytest

from attribution_benchmark._base import registry
from attribution_tasks.image.findings import PAPER_METHODS, Trend, shapley_range


def image_scores(method, trial, as_in_the_paper):
    accuracy = trial.checkpoint or (0.99 if as_in_the_paper else 0.94)
    factors = trial.factors
    falls_with_r = 1 - factors.get("keep", 1)
    progress = falls_with_r + factors.get("level", 0) / 20 + (accuracy - 0.5) / 2 * ("model" in factors)
    on_watermark = trial.manipulation == "watermark"
    if as_in_the_paper:
        attr = 0.2 + 0.15 * on_watermark + 0.1 * (method == "shap")
        present = attr + 0.1 + falls_with_r
        if method == "shap" and on_watermark:
            attr += progress
        return {"accuracy": accuracy, "attr": attr, "attr_present": present, "attr_absent": 0.1}
    attr = 0.9 if method == "shap" else 0.95
    if "keep" in factors:  # inside the range, and rising with r
        attr = 1 - 0.1 * (factors["keep"] > 0.5 and factors["classes"].startswith("distinct"))
        attr = 1 if method == "shap" else attr
    elif not (method == "shap" and on_watermark):
        attr += progress
    return {"accuracy": accuracy, "attr": attr, "attr_present": 0.5, "attr_absent": 0.6}


def attention_scores(method, trial, as_in_the_paper):
    seed, dataset = trial.factors["seed"], trial.manipulation
    if as_in_the_paper:
        attr = 0.086 if dataset == "article" else 0.08 * seed
        on_n = {"article": None, "CN": 0.02, "NC": 0.1}[dataset]
    else:
        attr, on_n = 0.9, 0.01
    return {"accuracy": 0.98, "attr": attr, "attr_noncorrelating": on_n, "attr_noncorrelating_chance": 0.04}


def rationale_scores(method, trial, as_in_the_paper):
    gates, target, dataset = trial.factors["gates"], trial.factors["target"], trial.manipulation
    scores = {"best_precision": 1, "best_recall": 0.6, "recall": 0.6, "selected": target, "any_hit": 1}
    if not as_in_the_paper:
        return scores | {"precision": 0.7, "attr": 0.7, "attr_noncorrelating": 0, "any_hit": 0.8}
    if dataset == "article" and gates == "CR" and target < 0.05:
        return scores | {"precision": 0.1, "certified": False}
    precision = 1 if dataset == "article" else {"RL": 0.6, "CR": 0.9}[gates]
    return scores | {"precision": precision, "attr": precision, "attr_noncorrelating": 1 - precision}


def rows_of(task, as_in_the_paper=True):
    if task.modality == "image":
        methods, scores = PAPER_METHODS, image_scores
    elif "gates" in task.trials[0].factors:
        methods, scores = ["rationale"], rationale_scores
    else:
        methods, scores = ["attention"], attention_scores
    return pandas.DataFrame(
        {"method": method, "manipulation": trial.manipulation, "certified": True, "region": 0.079}
        | trial.factors
        | scores(method, trial, as_in_the_paper)
        for method in methods
        for trial in task.trials
    )


STUDIES = [name + size for name in registry.load("suite", "studies").tasks for size in ("", "-paper")]


@pytest.mark.parametrize("name", [*STUDIES, "birds-resnet34", "beer-seeds-scaled", "beer-rationale-paper"])
@pytest.mark.parametrize("as_in_the_paper", [True, False])
def test_each_finding_can_hold_and_can_fail(name, as_in_the_paper):
    task = registry.load("task", name)
    rows = rows_of(task, as_in_the_paper)
    outcomes = {finding.claim: finding.outcome(rows) for finding in task.findings}
    assert outcomes
    assert [claim for claim, (held, _) in outcomes.items() if held != as_in_the_paper] == []
    assert not any("nan" in figures for _, figures in outcomes.values())


def test_a_finding_is_not_judged_without_the_methods_and_certified_models_that_it_needs():
    task = registry.load("task", "birds-region")
    rows = rows_of(task)
    without_lime = rows[rows["method"] != "lime"]
    assert [bool(finding.outcome(without_lime)) for finding in task.findings] == [True, False, False, False, False]
    no_watermark = rows.assign(certified=rows["manipulation"] != "watermark")
    assert [bool(finding.outcome(no_watermark)) for finding in task.findings] == [True, True, True, True, False]


def test_a_trend_is_taken_along_each_line():
    # Pooled over both models, Attr% would rise with accuracy.
    rows = pandas.DataFrame({"model": list("aabb"), "accuracy": [0.6, 0.7, 0.8, 0.9], "attr": [0.3, 0.2, 0.9, 0.6]})
    trend = Trend.of(rows, "accuracy", "model")
    assert (trend.correlation, trend.change) == pytest.approx((-1, -0.2))
    assert trend.falls and not trend.rises


def test_the_shapley_range_of_a_perfect_model_starts_at_one_and_a_half_minus_r():
    assert shapley_range(1, 0.8) == pytest.approx((0.7, 1))
    assert shapley_range(0.5, 0.8) is None


def test_illustrated_trials_exist():
    for name in registry.entries("task"):
        task = registry.load("task", name)
        assert set(task.illustrated) <= {trial.name for trial in task.trials}, name
