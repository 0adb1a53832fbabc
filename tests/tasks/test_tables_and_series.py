import shlex
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from attribution_benchmark import BenchmarkError
from attribution_tasks.arrays.columns import features_of
from attribution_tasks.arrays.series_forms import series_in
from attribution_tasks.arrays.sources import Roles
from attribution_tasks.reading.files import InputFile
from support import built, code_blocks, command, write

PAGE = "docs/tables-and-series.md"
VALUES = np.random.default_rng(0).normal(size=(3, 20, 2)).round(4)


def text_of(rows, delimiter=","):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def table(text):
    return features_of(InputFile(write("t.csv", text)), Roles())


@given(seed=st.integers(0, 999), delimiter=st.sampled_from(";\t|"), title=st.booleans(), commas=st.booleans())
def test_a_spreadsheets_table_gives_the_same_numbers(tmp_path_factory, seed, delimiter, title, commas):
    values = np.random.default_rng(seed).normal(0, 500, (12, 4)).round(2)
    body = text_of(values.tolist(), delimiter).replace(".", "," if commas else ".")
    text = "My export\n\n" * title + text_of(["ABCD"], delimiter) + body.replace("\n", "\n\n", 2)
    found = features_of(InputFile(write(tmp_path_factory.getbasetemp() / "numbers.csv", text)), Roles())
    assert found.names == list("ABCD") and (found.values == values).all()


def test_categories_gaps_and_names():
    found = table("id,a,b,c,sex\n7,1,2,3,F\n8,NA,5,6,m\n9,3,8,9,M\n")
    assert found.names == ["a", "b", "c", "sex:m"]
    assert found.values.tolist() == [[1, 2, 3, 0], [2, 5, 6, 1], [3, 8, 9, 1]] and "Filled 1" in found.notes[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a;b;c;d\n1,234;2;3;4\n5,678;6;7;8\n", "line 2: '1,234'.*decimal comma or one between thousands"),
        ("a,b,c,d\n1,2,3,4\n5,6,7,8\n9,1o,1,2\n", "line 4: '1o' in the column 'b' is not a number"),
        ("a,b\n1,2\n3,4\n", "2 usable columns"),
    ],
)
def test_an_ambiguous_table_is_refused(text, cause):
    with pytest.raises(BenchmarkError, match=cause):
        table(text)


SERIES_FORMS = {
    "wide": [[f"{name}_{step}" for name in "xy" for step in range(20)], *(each.T.ravel().tolist() for each in VALUES)],
    "long": [
        ["ID", "Time", "x", "y"],
        *([n, step, *VALUES[n, step].tolist()] for n in range(3) for step in reversed(range(20))),
    ],
    "stacked": [
        ["id", "t", "channel", "value"],
        *([n, step, "xy"[at], value] for (n, step, at), value in np.ndenumerate(VALUES)),
    ],
}


@pytest.mark.parametrize("form", SERIES_FORMS)
@pytest.mark.parametrize("european", [False, True])
def test_each_form_of_series_gives_the_same_array(form, european):
    text = text_of(SERIES_FORMS[form])
    text = "Readings\n\n" + text.replace(",", ";").replace(".", ",") if european else text
    found = series_in(InputFile(write("s.csv", text)), Roles())
    assert list(found.names) == ["x", "y"] and (found.values == VALUES).all()


def test_arrays_of_series():
    for array, cause in ((VALUES.transpose(0, 2, 1), "time is the second axis"), (np.array([{}]), "of numbers")):
        np.save("s.npy", array)
        with pytest.raises(BenchmarkError, match=cause):
            series_in(InputFile(Path("s.npy")), Roles())
    np.save("s.npy", np.where(np.arange(130) == 5, np.nan, np.arange(130)))
    assert (series_in(InputFile(Path("s.npy")), Roles()).values.ravel() == np.arange(128)).all()


@pytest.mark.parametrize("position", [0, 1])
def test_a_series_label_changes_only_its_region(position):
    data = built("sensors", position)[1]
    one, other = (data.examples("test", range(20), 0, swapped=swapped) for swapped in (False, True))
    changed, regions = one.content != other.content, np.stack(one.regions)
    assert changed.any((1, 2)).all() and not changed[~regions].any() and regions.mean() < 0.06


def test_the_page_goes_from_files_to_verdicts():
    from sklearn.datasets import load_breast_cancer

    cancer = load_breast_cancer()
    write("cancer.csv", text_of([cancer.feature_names, *cancer.data.tolist()]))
    np.save("gunpoint.npy", np.random.default_rng(0).normal(size=(1000, 40)))
    write("mine.toml", code_blocks(PAGE, "toml")[0])
    write("network.py", code_blocks(PAGE, "python")[-1])
    lines = [line for line in "".join(code_blocks(PAGE, "sh")).splitlines() if line.startswith("benchmark evaluate")]
    for line, edit in zip(lines, ("level", "bump", "radius"), strict=True):
        shown = command(*shlex.split(line)[1:], "--trials", "1", "--samples", "32").out
        assert f"shap found {edit}" in shown, shown
    assert "wrote preview-sensors.png" in command("preview", "--task", "sensors", "--trials", "1").out


def test_a_row_of_units_is_no_input():
    found = table("a,b,c,d\n-,-,-,-\n1,2,3,4\n5,6,7,8\n")
    assert found.values.tolist() == [[1, 2, 3, 4], [5, 6, 7, 8]] and "line 2" in found.notes[0]
    header, *rows = SERIES_FORMS["long"]
    with pytest.raises(BenchmarkError, match="line 2: this series has only 1 of the 16 steps"):
        series_in(InputFile(write("s.csv", text_of([header, "----", *rows]))), Roles())
