"""Cache keys: each covers all that its entry depends on, and nothing else."""

from collections.abc import Sequence

from .._core.digests import digest
from .._core.records import MethodInfo
from .._core.registry import installed_version
from .._core.source import LocatedSource
from .._core.task import Trial
from .._scoring import metrics

CERTIFICATE_VERSION = 1


def training_key(trial: Trial, source: LocatedSource) -> str:
    """No library's version is in it: a model outlives an upgrade, and is certified again."""
    return digest("model", trial.training_inputs(), source.info.name, source.info.digest)


def verdict_key(trial: Trial, source: LocatedSource, weights: str) -> str:
    return digest("verdict", CERTIFICATE_VERSION, _model_on_data(trial, source, weights), trial.bar)


def score_key(trial: Trial, source: LocatedSource, weights: str, indices: Sequence[int], method: MethodInfo) -> str:
    what_runs = (method.code, method.parameters, method.version, method.libraries, method.control)
    return digest("score", metrics.SCORING_VERSION, _model_on_data(trial, source, weights), indices, what_runs)


def _model_on_data(trial: Trial, source: LocatedSource, weights: str) -> object:
    libraries = {name: installed_version(name) for name in trial.data.libraries}
    return training_key(trial, source), weights, libraries
