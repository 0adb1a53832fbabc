"""A model that the user gave from Python, already wrapped so that methods can explain it."""

from typing import Any

from pydantic import Field
from torch import nn

from attribution_benchmark.models import Cost, Pretrained, copy_model


class WrappedModel(Pretrained):
    title: str
    identity: str
    given: Any = Field(exclude=True, repr=False)

    @property
    def description(self) -> str:
        return self.title

    def cost(self, data: Any) -> Cost:
        """Guess that it is small."""
        return Cost(1e-3, 0, 0)

    def fingerprint(self) -> str:
        return self.identity

    def load(self, data: Any) -> nn.Module:
        return copy_model(self.given)
