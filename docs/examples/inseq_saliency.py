"""Wrapping Inseq, which takes a stock language model, a prompt, and the prompt followed by the answer."""

import inseq

import attribution_benchmark as benchmark


@benchmark.method("inseq-saliency", modalities="text", requires="next-token")
def explain(model, inputs, target, *, context):
    explainer = inseq.load_model(context.native, "saliency", tokenizer=context.tokenizer, device=inputs.device.type)
    prompt, answer = context.text[0], context.tokenizer.decode(context.answer_ids[target[0]])
    found = explainer.attribute(prompt, f"{prompt} {answer}", attributed_fn="logit", show_progress=False)[0]
    return found.target_attributions[None, : inputs.shape[1], 0]
