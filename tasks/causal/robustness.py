"""What a causal model's certificate measures beside its accuracy."""

import torch

from .data import CausalTable
from .dependence import dependence
from .models import TwoBranches

_SAMPLES_FOR_DEPENDENCE = 500


@torch.no_grad()
def robustness(model: TwoBranches, table: CausalTable) -> dict[str, float]:
    """A's relative drop in accuracy under intervention, and the dependence of the two branches there."""
    seen, shifted = (table.rows("test", observational=kind) for kind in (True, False))
    before, after = (
        float((model(model.as_inputs(rows)).argmax(1).cpu().numpy() == rows.sample.a).mean())
        for rows in (seen, shifted)
    )
    inputs = model.first(model.as_inputs(shifted)[:_SAMPLES_FOR_DEPENDENCE])
    nhsic, rois = dependence(model.branches[0](inputs), model.branches[1](inputs))
    return {"observational_accuracy": before, "drop": 1 - after / before, "nhsic": nhsic, "rois": rois}
