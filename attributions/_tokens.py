"""From a transformer's tokens to a map of its input."""

from torch import Tensor
from torch.nn.functional import interpolate

from attribution_benchmark import Context


def read_out(by_query: Tensor, context: Context) -> Tensor:
    """Of (B, queries, T), the row that the output is read from. A model that pools its tokens reads their mean."""
    return by_query.mean(1) if context.readout is None else by_query[:, context.readout]


def on_the_input(by_token: Tensor, inputs: Tensor, context: Context) -> Tensor:
    """A text's tokens stay as they are. An image's patches are enlarged, and its other tokens are dropped."""
    if context.grid is None:
        return by_token
    patches = by_token[:, None, context.prefix_tokens :].unflatten(2, context.grid)
    return interpolate(patches, inputs.shape[2:], mode="bilinear")
