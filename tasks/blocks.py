"""Finding a transformer's layers, whatever its library calls them."""

from torch import nn


def blocks_of(network: nn.Module, count: int) -> list[nn.Module] | None:
    """The first list of `count` modules of one class, each with layers inside it."""
    for module in network.modules():
        members = list(module.children()) if isinstance(module, nn.ModuleList | nn.Sequential) else []
        if len(members) == count and len(set(map(type, members))) == 1 and list(members[0].children()):
            return members
    return None
