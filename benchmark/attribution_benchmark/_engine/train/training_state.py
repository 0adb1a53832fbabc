"""Keeping an unfinished training's state, so that it goes on after a kill and ends with the same weights."""

import io
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from ..._base.progress import Advance
from ..._store.cache import Store
from ..._store.entries import Lineage

PATIENCE_SECONDS = 20
"""Training that lasts longer than this reports on itself, and is saved at most this often."""


@dataclass
class Resumption:
    store: Store
    key: str
    device: torch.device
    advance: Advance
    kept: Sequence[Any]
    """What the engine keeps beside the recipe's own state."""
    lineage: Lineage | None
    _started: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> float:
        """The time spent training so far, in this process and in those before it."""
        return time.monotonic() - self._started

    def rounds(self, count: int, *state: Any) -> Iterator[int]:
        """Yield `range(count)` without the rounds that an earlier process finished, and save the state at times."""
        parts = [*self.kept, *state]
        first = 0
        lineage = self.lineage.model_dump_json() if self.lineage else ""
        # A saved state is used only by the same training loop.
        loop = [count, self.device.type, lineage, *(type(part).__name__ for part in parts)]
        content = self.store.read_unfinished(self.key)
        if content:
            saved = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
            if saved["loop"] == loop:
                first = saved["done"]
                self._started -= saved["seconds"]
                self._restore(parts, saved)
                self.advance(first / count)
        due = time.monotonic() + PATIENCE_SECONDS
        for number in range(first, count):
            yield number
            now = time.monotonic()
            if now >= due:
                self._save(parts, loop, number + 1)
                took = time.monotonic() - now  # a large model is saved less often
                due = now + took + PATIENCE_SECONDS * max(took, 1)

    def _save(self, parts: Sequence[Any], loop: list[Any], done: int) -> None:
        generators = [torch.get_rng_state()]
        if self.device.type != "cpu":
            generators.append(torch.get_device_module(self.device).get_rng_state(self.device))
        saved = {"loop": loop, "done": done, "seconds": self.seconds, "generators": generators}
        saved["parts"] = [_state_of(part) for part in parts]
        file = io.BytesIO()
        torch.save(saved, file)
        self.store.write_unfinished(self.key, file.getvalue())

    def _restore(self, parts: Sequence[Any], saved: dict[str, Any]) -> None:
        for part, state in zip(parts, saved["parts"], strict=True):
            if isinstance(part, np.random.Generator):
                part.bit_generator.state = state
            elif isinstance(part, dict):
                part.update(state)
            else:
                part.load_state_dict(state)
        torch.set_rng_state(saved["generators"][0])
        for state in saved["generators"][1:]:
            torch.get_device_module(self.device).set_rng_state(state, self.device)


def _state_of(part: Any) -> Any:
    if isinstance(part, np.random.Generator):
        return part.bit_generator.state
    return part if isinstance(part, dict) else part.state_dict()
