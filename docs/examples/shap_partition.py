"""Wrapping shap's Partition explainer, which masks parts of a string and asks for the logits."""

import shap

import attribution_benchmark as benchmark


@benchmark.method("shap-partition", modalities="text", requires="tokenizer", citation="Lundberg and Lee (2017)")
def explain(model, inputs, target, *, context, evaluations=200):
    explainer = shap.PartitionExplainer(context.predict, shap.maskers.Text(context.tokenizer))
    return explainer(context.text, max_evals=evaluations, silent=True).values[..., int(target[0])]
