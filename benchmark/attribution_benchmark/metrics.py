"""Attr%, precision and recall for one map; and what a metric is, where `@benchmark.metric()` is not enough."""

from ._contracts.metric import AcrossModels, Details, Metric
from ._scores.given_maps import attr_percent, precision, recall

__all__ = ["AcrossModels", "Details", "Metric", "attr_percent", "precision", "recall"]
