from typing import Any

import torch
from torch import Tensor, nn

import attribution_benchmark as benchmark


@benchmark.method(version=1, modalities="text", requires="rationale", citation="Lei, Barzilay and Jaakkola (2016)")
def rationale(model: nn.Module, inputs: Tensor, target: Tensor, *, context: benchmark.Context) -> Tensor:
    """Text: the words that a rationale model selects."""
    assert context.rationale is not None
    return context.rationale(inputs)


@benchmark.method(version=1, modalities="text", requires="rationale", citation="Zhou, Booth, Ribeiro and Shah (2022)")
@torch.no_grad()
def rationale_pruned(model: nn.Module, inputs: Tensor, target: Tensor, *, context: benchmark.Context) -> Tensor:
    """Text: the rationale, less the words that can go while the prediction holds.

    Each round drops the word whose loss leaves the predicted class most probable. One word always stays.
    """
    assert context.rationale is not None
    native: Any = context.native
    selections = context.rationale(inputs).clone()
    for single, kept, predicted in zip(inputs, selections, target, strict=True):
        while kept.count_nonzero() > 1:
            places = kept.nonzero()[:, 0]
            # A row for each kept word: the selection without that word.
            candidates = kept & (torch.arange(len(kept), device=kept.device) != places[:, None])
            batches = candidates.split(context.batch_size)
            logits = torch.cat([native.classify(single.expand(len(batch), -1, -1), batch) for batch in batches])
            best = logits.log_softmax(1)[:, predicted].argmax()
            if logits[best].argmax() != predicted:
                break
            kept.copy_(candidates[best])
    return selections
