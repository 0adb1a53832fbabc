"""The BiLSTM on which the attention and rationale models are built."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from .classifier import WordModel

_LONG, _ROWS_TOGETHER = 128, 43


class BiLstm(nn.Module):
    """Two one-way LSTMs. Reversing each text within its own length keeps padding out, without slow packing."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.forwards = nn.LSTM(width, hidden, batch_first=True)
        self.backwards = nn.LSTM(width, hidden, batch_first=True)

    def forward(self, inputs: Tensor, mask: Tensor | None) -> Tensor:
        if mask is None or not inputs.is_cpu or min(mask.shape) <= _LONG:
            return self._states(inputs, mask)
        # Two fifths of a batch of long texts is padding, and a CPU pays for all of it.
        order, pieces = mask.sum(1).argsort(stable=True), []
        for rows in order.split(_ROWS_TOGETHER):
            longest = int(mask[rows].sum(1).max())
            states = self._states(inputs[rows, :longest], mask[rows, :longest])
            pieces.append(pad(states, (0, 0, 0, mask.shape[1] - longest)))
        return torch.cat(pieces)[order.argsort()]

    def _states(self, inputs: Tensor, mask: Tensor | None) -> Tensor:
        def reverse(sequences: Tensor) -> Tensor:
            if mask is None:
                return sequences.flip(1)
            order = (mask.sum(1, keepdim=True) - 1 - torch.arange(mask.shape[1], device=mask.device)) % mask.shape[1]
            return sequences[torch.arange(len(order), device=order.device)[:, None], order]

        return torch.cat([self.forwards(inputs)[0], reverse(self.backwards(reverse(inputs))[0])], dim=-1)


def masked(scores: Tensor, mask: Tensor | None) -> Tensor:
    return scores if mask is None else scores.masked_fill(~mask[..., None], -torch.inf)


class Recurrent(WordModel):
    def logits(self, encoded: Sequence[Sequence[int]]) -> Tensor:
        """Padding cannot reach these models' logits, as their tests hold, and one batch is several times as fast."""
        return self(*self.padded(encoded))
