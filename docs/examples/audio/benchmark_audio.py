"""A whole modality for attribution-benchmark: short sounds, in which the pitch of a beep decides the class."""

from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import nn

from attribution_benchmark import Context
from attribution_benchmark.data import (
    Examples,
    Illustration,
    LabelledData,
    Labelling,
    Manipulation,
    Source,
    derive_seed,
    edit,
    generator_for,
)
from attribution_benchmark.models import Cost, Recipe
from attribution_benchmark.protocol import Modality, Task, Trial

LENGTH, BEEP_LENGTH = 512, 96
TIME = np.arange(LENGTH)


class Hums(Source):
    """Stand-in: low hums over noise, from a seeded generator."""

    built_in = stand_in = True

    def bundled_path(self):
        return Path(__file__)

    def files(self, path):
        return {path.name: path}

    def describe(self, path):
        return "stand-in data, generated hums"

    def sound(self, rng):
        return np.sin(TIME / rng.uniform(8, 20) + rng.uniform(0, 7)) + rng.normal(0, 0.2, LENGTH)


class Beep(Manipulation):
    """A short tone at a random moment. Its period is in samples."""

    period: float

    def apply(self, sound, rng):
        start = rng.integers(LENGTH - BEEP_LENGTH)
        region = (start <= TIME) & (start + BEEP_LENGTH > TIME)
        return sound + region * np.sin(2 * np.pi * TIME / self.period), region


class Sounds:
    """The modified data. Each input has a generator of its own, so it never depends on its batch."""

    def __init__(self, hums, labellings, seed):
        self.hums, self.labellings, self.seed = hums, labellings, seed

    def size(self, split):
        return {"train": 2000, "validation": 200, "test": 800}[split]

    def examples(self, split, indices, labelling, *, swapped=False):
        matrices = self.labellings[labelling]
        beeps = [Beep.load(each) for each in matrices.edits]
        sounds, labels, regions = [], [], []
        for index in indices:
            rng = generator_for(derive_seed(self.seed, split), index)
            drawn = matrices.assign(0, rng, shift=matrices.shift_for(index) if swapped else 0)
            sound, region = beeps[drawn.edit].apply(self.hums.sound(rng), rng)
            sounds.append(sound)
            labels.append(drawn.label)
            regions.append(region)
        return Examples(content=np.array(sounds), labels=labels, edited=[True] * len(labels), regions=regions)


class SoundData(LabelledData):
    def build(self, source, progress):
        return Sounds(source.reader, self.labellings, self.seed)


class SmallCnn(Recipe):
    steps: int = 150

    @property
    def description(self):
        return "1-D CNN"

    def cost(self, data):
        return Cost(pass_seconds=5e-5, training_passes=32 * self.steps, megabytes=0.01)

    def build(self, data, labelling):
        features = nn.Conv1d(1, 8, 17, stride=2), nn.ReLU(), nn.Conv1d(8, 8, 9, stride=2), nn.ReLU()
        return nn.Sequential(*features, nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(8, 2))

    def fit(self, model, data, training):
        optimiser = torch.optim.Adam(model.parameters(), 0.01)
        for _ in range(self.steps):
            examples = data.examples("train", torch.randint(data.size("train"), (32,)).tolist(), training.labelling)
            logits = self.logits(model, examples)
            optimiser.zero_grad()
            nn.functional.cross_entropy(logits, torch.tensor(examples.labels, device=logits.device)).backward()
            optimiser.step()
            training.advance(1 / self.steps)

    def inputs(self, model, examples):
        return next(model.parameters()).new_tensor(examples.content[:, None])

    def context(self, model, examples, background):
        return Context(background=self.inputs(model, background), baseline=self.inputs(model, examples).zero_())


class Audio(Modality):
    """Mono sounds, (B, 1, T). A feature is one sample."""

    channel_axis = 1
    controls = ("magnitude",)

    def parts(self, single, context):
        return (torch.arange(LENGTH, device=single.device) // 32)[None, None]

    def window(self, inputs, fraction):
        return 1, max(round(fraction * LENGTH), 1)

    def probes(self):
        return {"audio": beeps("audio-probe", seeds=[1], steps=10)}

    def illustrate(self, examples, position, heat=None):
        figures = []
        for curve in [examples.content[position]] + ([] if heat is None else [heat]):
            figures.append(Figure(figsize=(3, 1.5), layout="constrained"))
            axes = figures[-1].subplots(subplot_kw={"xticks": [], "yticks": []})
            axes.axvspan(*TIME[examples.regions[position]][[0, -1]], color="green", fill=False)
            axes.plot(curve, linewidth=0.6)
        return Illustration.of_figures(*figures)


def beeps(name, seeds, steps):
    labelling = Labelling.one_edit_a_class(edit("beep", period=5), edit("beep", period=9))
    data = [SoundData(seed=seed, labellings=[labelling]) for seed in seeds]
    recipe = SmallCnn(steps=steps)
    trials = [Trial(name=f"pitch-{each.seed}", manipulation="pitch", data=each, recipe=recipe) for each in data]
    about = {"version": 1, "description": "A high or a low beep in a hum", "modality": "audio", "sources": ["hums"]}
    return Task(name=name, trials=trials, samples=16, **about)


AUDIO, HUMS, BEEPS = Audio(), Hums(), beeps("beeps", seeds=[1, 2, 3], steps=150)
