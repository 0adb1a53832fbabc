"""What a metric is, for those that `@benchmark.metric()` does not cover."""

from ._core.metric import Details, Metric

__all__ = ["Details", "Metric"]
