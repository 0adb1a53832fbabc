"""What a metric is, for those that `@benchmark.metric()` does not cover."""

from ._contracts.metric import AcrossModels, Details, Metric
from ._scores.standard_metrics import precision, recall

__all__ = ["AcrossModels", "Details", "Metric", "precision", "recall"]
