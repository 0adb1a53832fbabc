"""The commands for a method's author."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from .._base.errors import BenchmarkError
from .._base.files import write_atomically
from . import options
from .startup import import_once

_TEMPLATE = '''\
"""An attribution method for attribution-benchmark."""

import torch

import attribution_benchmark as benchmark


# To let several processes run the method at once, add parallel=True. It must then
# write to no file of a fixed name.
@benchmark.method("{name}")
def explain(model, inputs, target, *, context, power=1.0):
    """Return a tensor shaped like `inputs`, in which 0 means irrelevant.

    model    maps `inputs` to logits; your own copy, in eval mode
    inputs   images (B, 3, H, W), token embeddings (B, T, D) or features (B, F)
    target   each input's predicted class, (B,)
    context  baseline, background, seeds and more: help(benchmark.Context)

    Other keywords are your parameters: --method '{name}.py[power=2]'.
    """
    inputs.requires_grad_()
    logits = model(inputs).gather(1, target[:, None])
    (gradient,) = torch.autograd.grad(logits.sum(), inputs)
    return (gradient * (inputs - context.baseline)).abs() ** power
'''


def new(name: Annotated[str, Argument(metavar="NAME")], debug: options.Debug = False) -> None:
    """Write NAME.py, a working method to start from."""
    from .._methods.names import reserved_names

    name = name.removesuffix(".py")
    if not re.fullmatch(r"\w[\w-]*", name):
        raise BenchmarkError(f"{name!r} cannot name a method's file. Use letters, digits, - and _.")
    if name.casefold() in {"all", "attribution_benchmark", "torch", *reserved_names()}:
        raise BenchmarkError(f"The name {name} is taken. Choose another.")
    file = Path(f"{name}.py")
    if file.exists() or file.is_symlink():
        raise BenchmarkError(f"{file} exists already, and nothing is overwritten. Choose another name.")
    write_atomically(file, _TEMPLATE.format(name=name).encode())
    print(f"Wrote {name}.py. Next:\n  benchmark check {name}.py\n  benchmark evaluate --method {name}.py")


def check(
    method: Annotated[str, Argument(metavar="METHOD")],
    device: options.Device = "auto",
    timeout: options.Timeout = None,
    debug: options.Debug = False,
) -> None:
    """Try a method on tiny models, in seconds, and explain any fault."""
    import_once(methods=[method], every_modality=True)
    from .._engine.check.probes import check

    lines, sound = check(method, timeout, device)
    print("\n".join(lines))
    if not sound:
        raise Exit(1)
