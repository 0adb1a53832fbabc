"""What a user's image model starts from."""

from attribution_benchmark.tasks.hub import Pretrained


class Weights(Pretrained):
    """An image model's starting weights, for a task file: a checkpoint's file, a folder or a hub name."""


WEIGHTS = Weights()
