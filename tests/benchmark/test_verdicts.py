import numpy as np
import pytest

from attribution_benchmark._store.run_folder import RunFolder
from attribution_benchmark._views.verdict import verdicts
from support import command


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    out = tmp_path_factory.mktemp("verdicts") / "run"
    command("evaluate", "--method", "gradient", "--task", "photos", "--out", out)
    return {result.method.label: result for result in RunFolder(out).results()}


def verdict_on(result, results):
    controls = [each for each in results.values() if each.method.control]
    return "\n".join(verdicts([result.model_copy(update={"method": results["gradient"].method}), *controls]))


def test_found_and_missed(results):
    assert "gradient missed watermark: it did no better than chance" in verdict_on(results["random"], results)
    edges = verdict_on(results["edges"], results)
    assert "an edge detector" in edges and "gradient found" not in edges
    oracle = verdict_on(results["oracle"], results)
    assert "gradient found" in oracle and "missed" not in oracle and "% for watermark" in oracle


def test_a_wide_interval_is_too_little_evidence_and_no_miss(results):
    def erratic(trial):
        values = np.resize([0.0, 1.0], 4).tolist()
        samples = tuple(
            sample.model_copy(update={"metrics": dict.fromkeys(sample.metrics, value)})
            for sample, value in zip(trial.scores.samples, values, strict=False)
        )
        return trial.model_copy(update={"scores": trial.scores.model_copy(update={"samples": samples})})

    oracle = results["oracle"]
    verdict = verdict_on(oracle.model_copy(update={"trials": tuple(map(erratic, oracle.trials))}), results)
    assert "too little evidence on blur, against" in verdict and "--samples" in verdict
    assert "missed blur" not in verdict and "gradient found" not in verdict
