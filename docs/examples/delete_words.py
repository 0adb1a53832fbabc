"""A text method that works on words: how far the logit falls when one is deleted."""

import torch

import attribution_benchmark as benchmark


@benchmark.method("delete-words", modalities="text")
@torch.no_grad()
def explain(model, inputs, target, *, context):
    maps = inputs.new_zeros(inputs.shape[:2])
    for row, (ids, word_ids) in enumerate(zip(context.token_ids, context.word_ids, strict=True)):
        whole = model(inputs[row : row + 1])[0, target[row]]
        for word in set(word_ids) - {None}:
            kept = [position for position, owner in enumerate(word_ids) if owner != word]
            # The engine sums a word's pieces, so its score goes on the first alone.
            maps[row, word_ids.index(word)] = whole - model(context.embed(ids[None, kept]))[0, target[row]]
    return maps
