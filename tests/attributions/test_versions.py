"""A built-in is known by its name and its version, so its maps must not change unless its version does.

After raising a version, or adding a built-in, run this file as a script, with tests/support on PYTHONPATH.
That adds what is missing, and changes nothing.
"""

import json
import re
from functools import cache

import numpy as np
import pytest
import torch

import attribution_benchmark as benchmark
from attribution_benchmark._base import registry
from attribution_benchmark._methods.description import describe
from attribution_benchmark._methods.names import built_in_papers
from attribution_benchmark._methods.reference import parse
from attribution_benchmark._store.cache import Store
from attribution_benchmark._store.locate import Locator
from attribution_benchmark._store.records import Result
from attribution_benchmark._store.run_folder import read_record
from support import PROBES, ROOT, SILENT, WITHOUT_A_PROBE, attributor

FILE = ROOT / "tests/stored/built_in_maps.json"
BUILT_INS = [name for kind in ("method", "control") for name in registry.entries(kind) if registry.is_built_in(name)]
LABELS = [name for name in BUILT_INS if name not in WITHOUT_A_PROBE]
LABELS += [f"{name}[budget=20]" for name, paper in built_in_papers().items() if "sized_by" in paper]
CHOSEN = json.loads((ROOT / "attributions/attribution_methods/settings.json").read_text(encoding="utf-8"))
TOLERANCE = 0.02
"""As a share of a map's norm. Processors round differently, and a few methods amplify that."""


@cache
def probe(name):
    """With weights from NumPy's older generator, whose numbers are the same in every release."""
    (trial,) = PROBES[name].trials
    data = trial.data.build(Locator({}, Store()).source_for(PROBES[name]), SILENT)
    model, rng = trial.recipe.build(data, 0).eval(), np.random.RandomState(0)
    for _, weights in sorted(model.named_parameters()):
        centre, spread = (1, 0.1) if weights.ndim == 1 else (0, weights[0].numel() ** -0.5)
        weights.data = torch.tensor(rng.normal(centre * 0.5, spread, weights.shape), dtype=torch.float32)
    return trial, data, model


def sketches(label):
    """For each kind of model that it runs on: its map's norm, and a few random projections as shares of that."""
    description, found = describe(*parse(label)), {}
    for kind, task in PROBES.items():
        if not description.unsuited_to(task.modality, task.trials[0].recipe.provides):
            values = attributor(label, *probe(kind)).explain([1], target=1).attributions.ravel()
            norm = np.linalg.norm(values) or 1
            projections = np.random.RandomState(0).standard_normal((4, values.size)) @ values / norm
            found[kind] = [round(float(each), 4) for each in (np.log(norm), *projections)]
    entry = {"parameters": description.info.parameters, "maps": found}
    return f"{label}@{description.info.version}", entry


def chosen_settings(name):
    return f"{name}@{describe(*parse(name)).info.version} with a budget", CHOSEN[name]


def stored_entries():
    return json.loads(FILE.read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", LABELS)
def test_its_maps_and_settings_are_those_of_its_version(name):
    """A version may gain a parameter, if its default leaves the maps as they were."""
    (key, found), stored = sketches(name), stored_entries()
    assert key in stored, f"{key} is new: run this file as a script"
    assert found["maps"] and found["parameters"] | stored[key]["parameters"] == found["parameters"], (
        f"raise the version of {name}"
    )
    for kind, expected in stored[key]["maps"].items():
        assert found["maps"][kind] == pytest.approx(expected, abs=TOLERANCE), f"raise the version of {name}"


@pytest.mark.parametrize("name", CHOSEN)
def test_the_settings_that_were_chosen_for_it_are_those_of_its_version(name):
    """A version may gain settings for a new kind of task."""
    key, found = chosen_settings(name)
    stored = stored_entries().get(key, {})
    assert stored.items() <= found.items(), f"raise the version of {name}, and run this file as a script"
    assert stored == found, f"{name} has new settings: run this file as a script"


@pytest.mark.parametrize("name", BUILT_INS)
def test_boards_know_its_version_and_what_a_budget_replaces(name):
    info, paper = describe(*parse(name)).info, built_in_papers()[name]
    assert str(paper.get("version", 1)) == str(info.version)
    assert paper["sized_by"] in info.parameters if "budget" in info.parameters else "sized_by" not in paper


@pytest.mark.parametrize("name", ["smoothgrad", "gradcam", "lime", "rise", "kernel-shap", "occlusion"])
def test_the_changelog_says_how_to_get_the_first_versions_maps(name):
    label = re.search(rf"^\| `{name}` \|.*\| `(.*)` \|$", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.MULTILINE)[1]
    if name == "smoothgrad":  # its third version's upgrade step
        label = label.replace("]", ",scale=range]")
    found = sketches(label)[1]["maps"]
    for kind, expected in stored_entries()[f"{name}@1"]["maps"].items():
        changed_special_tokens = kind == "text-decoder" and name in ("lime", "kernel-shap", "smoothgrad")
        assert (found[kind] == pytest.approx(expected, abs=TOLERANCE)) != changed_special_tokens, kind


def test_a_small_change_to_a_method_shows(monkeypatch):
    usual = registry.load("method", "gradient")
    changed = benchmark.method(version=1)(lambda model, inputs, target: usual(model, inputs * 0.9, target))
    monkeypatch.setattr("attribution_methods.gradient.gradient", changed)
    with pytest.raises(AssertionError, match="raise the version of gradient"):
        test_its_maps_and_settings_are_those_of_its_version("gradient")


def test_moving_or_editing_its_file_leaves_a_built_in_the_same_method():
    published = read_record(Result, next(ROOT.glob("leaderboards/results/windmill-v1*/gradient.json*"))).method
    assert describe(*parse("gradient")).info.identity == published.identity


if __name__ == "__main__":
    entries = dict(map(sketches, LABELS)) | stored_entries()
    for key, settings in map(chosen_settings, CHOSEN):
        entries[key] = settings | entries.get(key, {})
    lines = [f"{json.dumps(key)}: {json.dumps(entry)}" for key, entry in sorted(entries.items())]
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
