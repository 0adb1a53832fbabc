"""Wrapping Captum's LLMAttribution, which takes a stock language model, its tokenizer and raw text."""

import torch
from captum.attr import FeatureAblation, LLMAttribution, TextTokenInput

import attribution_benchmark as benchmark


@benchmark.method("llm-ablation", modalities="text", requires="next-token")
def explain(model, inputs, target, *, context):
    explainer = LLMAttribution(FeatureAblation(context.native), context.tokenizer)
    prompt = TextTokenInput(context.text[0], context.tokenizer, baselines=context.tokenizer.unk_token_id)
    answer = torch.tensor([context.answer_ids[target[0]]])
    return explainer.attribute(prompt, target=answer).seq_attr[None]
