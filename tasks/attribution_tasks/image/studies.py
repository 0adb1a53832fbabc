"""The four studies of Zhou et al.: what each plots, and their reduced forms for a CPU."""

import random
from collections.abc import Iterable, Sequence
from itertools import product

from attribution_benchmark.data import Edit, derive_seed
from attribution_benchmark.models import Recipe
from attribution_benchmark.protocol import Plot, Task, Trial

from ..earlier_versions import BuiltInTask
from . import findings
from .catalogue import ARTIFACTS, BIRD_SOURCES, band, box, small_data, small_edit, small_recipe

CHECKPOINTS = tuple(percent / 100 for percent in range(55, 100, 5))
_PLOTS = {
    "region": Plot(title="Attr% against the region's size", x="region", x_label="Region (% of the image)"),
    "accuracy": Plot(
        title="Attr% against accuracy during training", x="accuracy", x_label="Test accuracy (%)", series="model"
    ),
    "visibility": Plot(
        title="Attr% against the manipulation's visibility", x="level", x_label="Visibility level", series="classes"
    ),
    "correlation": Plot(
        title="Attr% against the original features' correlation",
        x="keep",
        x_label="Label kept with probability r",
        series="classes",
        reference="shapley",
    ),
}
_BY_CLASS = tuple(
    _PLOTS["correlation"].model_copy(
        update={"title": f"Attr% against correlation, where the manipulation is {side}", "y": f"attr_{side}"}
    )
    for side in ("present", "absent")
)
_FINDINGS = {
    "region": findings.REGION,
    "accuracy": findings.ACCURACY,
    "visibility": findings.VISIBILITY,
    "correlation": findings.CORRELATION,
}
VISIBILITY_PARAMETER = {
    "watermark": "font",
    "blur": "sigma",
    "brightness": "shift",
    "hue": "amplitude",
    "noise": "probability",
}


def study(kind: str, trials: Iterable[Trial], *, version: int, paper: bool = False) -> Task:
    """Return one of the four studies, at the paper's size or reduced."""
    trials = tuple(trials)
    plots = [_PLOTS[kind]]
    if kind == "correlation":
        plots += _BY_CLASS
    illustrated = trials[: len(ARTIFACTS)] if kind == "region" else ()
    return BuiltInTask(
        name=f"birds-{kind}-paper" if paper else f"birds-{kind}",
        version=version,
        description=f"{_PLOTS[kind].title}, {'on ResNet-34 at 224 px' if paper else 'reduced'}",
        modality="image",
        sources=BIRD_SOURCES,
        trials=trials,
        samples=100 if paper else 12,
        ranked=False,
        paper_settings=True,
        plots=tuple(plots),
        illustrated=tuple(trial.name for trial in illustrated),
        findings=_FINDINGS[kind],
    )


def during_training(trials: Sequence[Trial]) -> list[Trial]:
    """Return trials of the same models at each checkpoint, and at the end of training."""
    copies = []
    for trial in trials:
        for level in (*CHECKPOINTS, None):
            name = f"{trial.name}-at-{level:.2f}" if level else trial.name
            update = {"name": name, "checkpoint": level, "factors": {"model": trial.name}}
            copies.append(trial.model_copy(update=update))
    return copies


def changed(planted: Edit, **parameters: float) -> Edit:
    return Edit(name=planted.name, parameters={**planted.parameters, **parameters})


def _region_trials() -> list[Trial]:
    trials = []
    for size, artifact in product(range(3), ARTIFACTS):
        seed = derive_seed("region", artifact, size)
        rng = random.Random(seed)
        # The box and the band are drawn whatever the artifact, and the later draws depend on that.
        extents = {
            "watermark": box(rng, (0.2, 0.5, 0.85)[size], (0.7, 0.8, 0.9)[size]),
            "blur": {"radius": (0.55, 0.45, 0.36)[size]},
            "brightness": {"radius": (0.22, 0.35, 0.5)[size]},
        }
        band_extent = band(rng, (0.15, 0.45, 0.8)[size])
        extent = extents.get(artifact, band_extent)
        planted = changed(small_edit(artifact, rng), **extent)
        data = small_data(planted, seed)
        recipe = small_recipe(artifact, CHECKPOINTS if size == 1 else ())
        name = f"{artifact}-{('small', 'medium', 'large')[size]}"
        trials.append(Trial(name=name, manipulation=artifact, data=data, recipe=recipe))
    return trials


def _with_fresh_statistics(trial: Trial) -> Trial:
    """Return the trial with batch-norm statistics that are taken afresh for each checkpoint.

    Otherwise a checkpoint marks when the batch-norm averages caught up, and not when the model learnt.
    """
    recipe = trial.recipe.model_copy(update={"fresh_statistics": True})
    return trial.model_copy(update={"recipe": recipe})


def _visibility_trials() -> Iterable[Trial]:
    levels = {
        "watermark": (6 / 64, 8 / 64, 10 / 64),
        "blur": (4 / 224, 8 / 224, 16 / 224),
        "brightness": (-0.4, -0.55, -0.7),
        "hue": (0.1, 0.175, 0.25),
        "noise": (0.02, 0.05, 0.1),
    }
    for level, artifact in product(range(3), ARTIFACTS):
        seed = derive_seed("visibility", artifact)  # the region is the same at every level
        visibility = {VISIBILITY_PARAMETER[artifact]: levels[artifact][level]}
        planted = changed(small_edit(artifact, random.Random(seed)), **visibility)
        yield Trial(
            name=f"{artifact}-level-{level + 1}",
            manipulation=artifact,
            data=small_data(planted, seed),
            recipe=small_recipe(artifact),
            factors={"level": level + 1, "classes": "any"},
        )


def _correlation_trials() -> Iterable[Trial]:
    # At r = 0.5 the species say nothing, so one pair serves.
    settings = [("distinct", 0.5), *product(("distinct", "look-alike"), (0.75, 1.0))]
    for (classes, keep), artifact in product(settings, ARTIFACTS):
        seed = derive_seed("correlation", artifact)
        planted = small_edit(artifact, random.Random(seed))
        yield Trial(
            name=f"{artifact}-{classes}-{keep}",
            manipulation=artifact,
            data=small_data(planted, seed, keep=keep, grouping=f"{classes}-1"),
            recipe=small_recipe(artifact),
            factors={"keep": keep, "classes": classes},
        )


REGION = study("region", _region_trials(), version=1)
_WITH_CHECKPOINTS = [
    _with_fresh_statistics(trial)
    for trial in REGION.trials
    if isinstance(trial.recipe, Recipe) and trial.recipe.checkpoints
]
ACCURACY = study("accuracy", during_training(_WITH_CHECKPOINTS), version=2)
VISIBILITY = study("visibility", _visibility_trials(), version=1)
CORRELATION = study("correlation", _correlation_trials(), version=1)
