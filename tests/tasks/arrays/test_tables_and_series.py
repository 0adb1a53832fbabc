import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from attribution_benchmark._engine.plan.task_loading import load_task
from attribution_benchmark._store.cache import Store
from attribution_benchmark._store.locate import Locator
from attribution_tasks.reading import numbers
from attribution_tasks.reading.files import InputFile
from support import built, code_blocks, command, write

PAGE = "docs/tables-and-series.md"


def text_of(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("position", [0, 1])
def test_a_series_label_changes_only_its_region(position):
    data = built("sensors", position)[1]
    one, other = (data.examples("test", range(20), 0, swapped=swapped) for swapped in (False, True))
    changed, regions = one.content != other.content, np.stack(one.regions)
    assert changed.any((1, 2)).all() and not changed[~regions].any() and regions.mean() < 0.06


@pytest.mark.slow
def test_the_page_goes_from_files_to_verdicts():
    from sklearn.datasets import load_breast_cancer

    cancer = load_breast_cancer()
    write("cancer.csv", text_of([cancer.feature_names, *cancer.data.tolist()]))
    np.save("gunpoint.npy", np.random.default_rng(0).normal(size=(1000, 40)))
    write("mine.toml", code_blocks(PAGE, "toml")[0])
    write("forest.toml", code_blocks(PAGE, "toml")[1])
    write("network.py", code_blocks(PAGE, "python")[-2])
    write("forest.py", code_blocks(PAGE, "python")[-1])
    lines = [line for line in "".join(code_blocks(PAGE, "sh")).splitlines() if line.startswith("benchmark evaluate")]
    for line, edit in zip(lines, ("level", "bump", "radius", "level"), strict=True):
        shown = command(*shlex.split(line)[1:], "--trials", "1", "--samples", "32").out
        assert re.search(rf"shap identified the manipulations? [^.]*{edit}", " ".join(shown.split())), shown
    assert "wrote preview-sensors.png" in command("preview", "--task", "sensors", "--trials", "1").out


def test_edits_are_planted_in_measurements_and_not_in_what_may_be_a_label():
    rng = np.random.default_rng(0)
    rows = [[rng.integers(2), *rng.normal(size=3), rng.choice(["setosa", "virginica"])] for _ in range(200)]
    write("t.csv", text_of(rows))
    regions = [built("tables", at, tables="t.csv")[1].examples("test", [0], 0).regions[0] for at in range(6)]
    assert np.any(regions, axis=0).tolist() == [False, True, True, True, False]


def test_a_run_says_what_it_read_and_left_out():
    rows = [[number, *np.random.default_rng(number % 150).normal(size=4)] for number in range(160)]
    write("t.csv", "My export\n" + text_of([["patient_id", *"abcd"], *rows]))
    said = command("preview", "--task", "tables", "--data", "tables=t.csv", "--trials", "1").err
    for line in ("160 rows of 4 features", "identifiers: 'patient_id'", "title: 1.", "Duplicates left out: 10."):
        assert line in said


def test_the_options_reach_the_readers_and_key_the_models():
    values = np.random.default_rng(0).normal(size=(120, 16, 20))
    np.save("s.npy", values)
    assert "--axes" in command("preview", "--task", "series", "--data", "series=s.npy", expect=2).err
    task = load_task(write("s.toml", 'format_version = 1\nsource = { name = "series", axes = "series,channels,time" }'))
    assert built(task, series="s.npy")[1].shape == (20, 16)
    write("t.csv", text_of([[1, 2, 3, 4], *np.random.default_rng(0).integers(99, size=(150, 4))]))
    preview = ["preview", "--task", "tables", "--data", "tables=t.csv", "--trials", "1"]
    assert "--no-header" in command(*preview, expect=2).err
    assert "150 rows" in command(*preview, "--header").err and "151 rows" in command(*preview, "--no-header").err
    one, other = (
        Locator({"tables": "t.csv"}, Store(), options={"header": header}).source_for(load_task("tables"))
        for header in (True, False)
    )
    assert one.info.digest != other.info.digest


@pytest.mark.parametrize("source", ["tables", "series", "texts"])
def test_a_model_of_the_earlier_readers_is_not_taken_for_this_reading(source):
    located = Locator({source: write("t.csv", "text,b\nx,1\n")}, Store()).source_for(load_task(source))
    assert located.info.digest != located.content


def test_a_long_sorted_table_is_sampled_from_end_to_end(monkeypatch):
    monkeypatch.setattr(numbers, "MAX_CELLS", 800)
    write("t.csv", text_of([["rank", "parity"], *([row, row % 2] for row in range(4000))]))
    table = numbers.read_table([InputFile(Path("t.csv"))], sampled=True)
    ranks = np.array(table.columns["rank"], dtype=int)
    assert table.cut and table.rows_seen == 4000 and 150 < len(ranks) <= 400
    assert [line for _, line in table.places] == list(ranks + 2)
    assert np.histogram(ranks, 4, (0, 4000))[0].min() > len(ranks) / 6 and 0.4 < (ranks % 2).mean() < 0.6
