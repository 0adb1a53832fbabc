import re

import numpy as np
import pytest

from attribution_benchmark._scores.standings import run_standings
from attribution_benchmark._store.run_folder import RunFolder
from attribution_benchmark._store.samples import SampleTable
from attribution_benchmark._views.verdict import verdict_lines
from support import command


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("verdicts") / "run"
    command("evaluate", "--method", "gradient", "--task", "photos", "--out", out)
    return RunFolder(out)


@pytest.fixture
def results(run):
    """As if they were on a user's own data."""
    return {
        each.method.label: each.model_copy(update={"task": each.task.model_copy(update={"own_data": True})})
        for each in run.results()
    }


def verdict_on(result, results):
    controls = [each for each in results.values() if each.method.control]
    renamed = result.model_copy(update={"method": results["gradient"].method})
    return "\n".join(verdict_lines(run_standings([renamed, *controls])["photos"]))


@pytest.mark.slow
def test_a_report_gives_no_verdict_on_a_task_that_is_not_the_users_own(run):
    page = (run.path / "report.html").read_text(encoding="utf-8")
    assert "<h3>gradient</h3>" in page and not re.search("gradient (identified|missed|has too little)", page)


def test_found_and_missed(results):
    assert "missed the manipulation 'watermark': it did no better than chance" in verdict_on(results["random"], results)
    edges = verdict_on(results["edges"], results)
    assert "an edge detector" in edges and "gradient identified" not in edges
    oracle = verdict_on(results["oracle"], results)
    assert "gradient identified" in oracle and "missed" not in oracle and "% for watermark" in oracle


def test_found_is_not_said_of_a_method_that_a_control_matches(results):
    verdict = verdict_on(results["mean-gradient"], results)
    assert "gradient identified" not in verdict and "not significantly ahead of the mean-gradient control" in verdict


def test_maps_that_are_all_zero_get_no_verdict(results):
    def emptied(trial):
        samples = SampleTable.of(each.model_copy(update={"degenerate": True}) for each in trial.scores.samples)
        return trial.model_copy(update={"scores": trial.scores.model_copy(update={"samples": samples})})

    chance = results["random"]
    verdict = verdict_on(chance.model_copy(update={"trials": tuple(map(emptied, chance.trials))}), results)
    assert re.search(r"no verdict on the manipulation 'watermark': (\d+) of its \1 maps are all zero", verdict)
    assert "missed" not in verdict and "too little" not in verdict


def test_a_wide_interval_is_too_little_evidence_and_no_miss(results):
    def erratic(trial):
        values = np.resize([0.0, 1.0], 4).tolist()
        samples = SampleTable.of(
            sample.model_copy(update={"metrics": dict.fromkeys(sample.metrics, value)})
            for sample, value in zip(trial.scores.samples, values, strict=False)
        )
        return trial.model_copy(update={"scores": trial.scores.model_copy(update={"samples": samples})})

    oracle = results["oracle"]
    verdict = verdict_on(oracle.model_copy(update={"trials": tuple(map(erratic, oracle.trials))}), results)
    assert "too little evidence on the manipulation 'blur', against" in verdict and "--samples" in verdict
    assert "missed" not in verdict and "gradient identified" not in verdict
