"""A third kind of truth, on a model that is loaded as it is: how much each feature adds to a linear model's logit."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

from attribution_benchmark import Context
from attribution_benchmark.data import DataSpec, Examples, derive_seed, generator_for
from attribution_benchmark.models import Certificate, Pretrained
from attribution_benchmark.protocol import Task, Trial
from attribution_benchmark.truth import Evidence, Truth

FEATURES = 12


class Rows:
    """Natural inputs. Nothing is planted in them, so they have no regions."""

    def __init__(self, seed):
        self.seed = seed

    def size(self, split):
        return 200

    def examples(self, split, indices, labelling, *, swapped=False):
        rows = [generator_for(derive_seed(self.seed, split), index).normal(size=FEATURES) for index in indices]
        return Examples(content=np.array(rows), labels=[0] * len(rows), edited=[False] * len(rows))


class RandomRows(DataSpec):
    def build(self, source, progress):
        return Rows(self.seed)


class Linear(Pretrained):
    file: str

    @property
    def description(self):
        return "linear model"

    def fingerprint(self):
        return hashlib.sha256(Path(self.file).read_bytes()).hexdigest()

    def load(self, data):
        model = torch.nn.Linear(FEATURES, 2)
        safetensors.torch.load_model(model, self.file)
        return model

    def inputs(self, model, examples):
        return model.weight.new_tensor(examples.content)

    def context(self, model, examples, background):
        return Context(background=self.inputs(model, background), baseline=self.inputs(model, examples).zero_())


class LargestEffect(Truth):
    """The feature whose removal moves the predicted class's logit most, where it leads the next by `margin`."""

    margin: float = 0.05

    def limits(self, recipe):
        return {"share_with_a_clear_lead": (0.25, 1)}

    def establish(self, data, twins):
        (model,) = twins
        examples = data.examples("test", range(data.size("test")), model.labelling)
        logits = model.logits(examples)
        targets = logits.argmax(1, keepdim=True)
        without = [model.logits(replace(examples, content=examples.content * keep)) for keep in 1 - np.eye(FEATURES)]
        largest = torch.cat([(logits - each).gather(1, targets) for each in without], 1).abs().topk(2)
        clear = (largest.values[:, 0] - largest.values[:, 1] > self.margin).nonzero()[:, 0].tolist()
        checks = {"share_with_a_clear_lead": len(clear) / len(logits)}
        evidence = Evidence(
            certificate=Certificate.of_checks(len(logits), checks, self.limits(model.recipe)),
            inputs=clear,
            targets=[int(targets[index]) for index in clear],
            values=[{"feature": int(largest.indices[index, 0])} for index in clear],
            units=[f"row {index}" for index in clear],
        )
        return [evidence]

    def reveal(self, examples, values):
        return replace(examples, regions=[np.arange(FEATURES) == each["feature"] for each in values])


def linear_task(file):
    parts = {"data": RandomRows(seed=1), "recipe": Linear(file=str(file)), "truth": LargestEffect()}
    trial = Trial(name="linear", manipulation="largest effect", **parts)
    about = {"version": 1, "description": "A linear model, as it is", "modality": "tabular", "sources": ["synthetic"]}
    return Task(name="linear", trials=[trial], samples=40, **about)
