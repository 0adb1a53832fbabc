"""A factory that returns a scikit-learn estimator."""

import re
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from sklearn.datasets import load_breast_cancer

from attribution_benchmark._engine.plan.task_loading import load_task
from attribution_tasks.arrays import estimators
from support import attributor, built, command, write

ESTIMATORS = {
    "forest": "sklearn.ensemble.RandomForestClassifier(10, max_depth=4)",
    "boosted": "sklearn.ensemble.GradientBoostingClassifier(n_estimators=10)",
    "lightgbm": "__import__('lightgbm').LGBMClassifier(n_estimators=10, n_jobs=1)",
    "xgboost": "__import__('xgboost').XGBClassifier(n_estimators=10, n_jobs=1)",
}


def task_with(estimator, columns=6):
    table = load_breast_cancer(as_frame=True).data.iloc[:, :columns]
    table.to_csv("cells.csv", index=False)
    write(
        "own.py",
        f"import sklearn.ensemble, sklearn.linear_model\n\ndef make(classes, features):\n    return {estimator}",
    )
    source = 'source = {name = "tables", path = "cells.csv"}'
    return write(
        "own.toml",
        f'format_version = 1\nseeds = [1]\n{source}\nmodel.name = "own.py:make"\nmanipulations = [{{name = "level"}}]',
    )


@pytest.mark.slow
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_methods_that_only_call_it_get_a_verdict_and_those_with_gradients_are_skipped(kind):
    pytest.importorskip(kind if kind in ("lightgbm", "xgboost") else "sklearn")
    methods = ["tree-shap", "kernel-shap[budget=50]", "lime", "gradient", "smoothgrad[budget=50]"]
    said = command("evaluate", "--task", task_with(ESTIMATORS[kind]), *(f"--method={each}" for each in methods)).out
    for method in ("tree-shap", "kernel-shap[budget=50]"):
        assert f"{method} identified the manipulation 'level'." in said
    assert re.search(r"lime (identified|has too little evidence on) the", said)  # its baseline may lie on a split
    assert "gradient and smoothgrad[budget=50] was not scored: it needs gradients" in said
    assert said.startswith("Attr%") and "it works on the estimator itself" in " ".join(said.split())


@pytest.mark.parametrize("kind", ["forest", "boosted"])
@pytest.mark.parametrize("target", [0, 1])
def test_tree_shap_adds_up_to_the_explained_classs_output(kind, target):
    trial, data, model = built(load_task(task_with(ESTIMATORS[kind])))
    explained = attributor("tree-shap", trial, data, model).explain(range(8), target=target)
    rows = explained.examples.content
    if kind == "forest":
        outputs = model.native.predict_proba(rows)[:, target]
    else:
        outputs = 2 * model(torch.from_numpy(rows))[:, target].numpy()
    assert np.ptp(outputs) > 0.5 and np.ptp(outputs - explained.attributions.sum(1)) < 1e-5


@pytest.mark.parametrize(("platform", "threads"), [("darwin", 1), ("linux", 2)])
def test_an_estimator_gets_one_thread_on_macos(platform, threads, monkeypatch):
    monkeypatch.setattr(estimators, "sys", SimpleNamespace(platform=platform, stderr=sys.stderr))
    forest = "sklearn.ensemble.RandomForestClassifier(2, n_jobs=2)"
    nested = f"sklearn.ensemble.VotingClassifier([('forest', {forest})], voting='soft')"
    _, _, model = built(load_task(task_with(nested)))
    assert model.native.estimators_[0].n_jobs == threads


@pytest.mark.slow
def test_a_users_gradient_method_and_tree_shap_on_other_models_are_skipped():
    write("mine.py", "def explain(model, inputs, target):\n    model(inputs.requires_grad_()).sum().backward()")
    task = task_with("sklearn.linear_model.LogisticRegression()")
    methods = ["--method", "mine.py", "--method", "tree-shap", "--method", "occlusion"]
    rows = command("evaluate", "--task", task, *methods, "--json").rows
    assert rows["mine"]["status"] == rows["tree-shap"]["status"] == "skipped"
    assert "cannot read the trees of this LogisticRegression" in rows["tree-shap"]["reason"]


@pytest.mark.slow
def test_no_fitted_model_is_stored_and_one_that_cannot_be_fitted_again_is_refused(home):
    command("train", "--task", task_with(ESTIMATORS["forest"]))
    command("cache", "export", "models.zip")
    with zipfile.ZipFile("models.zip") as archive:
        assert not any(b"sklearn" in archive.read(name) for name in archive.namelist())
    assert "only a pickle" in command("export", "--task", "own.toml", "--out", "out", expect=2).err
    assert not Path("out").exists()
    unseeded = (
        "sklearn.ensemble.RandomForestClassifier(3, random_state=__import__('secrets').randbits(31), max_depth=1)"
    )
    assert "fitted again" in " ".join(command("train", "--task", task_with(unseeded), expect=2).err.split())


def test_a_fitted_estimator_in_a_task_file_is_refused_and_not_fitted_again():
    fitted = "sklearn.linear_model.LogisticRegression().fit([[0] * 6, [1] * 6], [0, 1])"
    said = " ".join(command("train", "--task", task_with(fitted), expect=2).err.split())
    assert "already fitted" in said and "about another model" in said and "--model file.py:factory" in said


def test_an_estimator_that_picks_columns_by_name_is_told_what_a_task_file_gives_it():
    by_name = "__import__('sklearn.compose').compose.make_column_transformer(('passthrough', ['mean radius']))"
    pipeline = f"sklearn.pipeline.make_pipeline({by_name}, sklearn.linear_model.LogisticRegression())"
    said = " ".join(command("train", "--task", task_with(pipeline), expect=2).err.split())
    assert "array of standardised numbers" in said and "--model file.py:factory" in said
