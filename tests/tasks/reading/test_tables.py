"""Tables as people save them give the values that they meant, or a message that names the cause."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from attribution_benchmark import BenchmarkError
from attribution_tasks.arrays.sources import Roles
from attribution_tasks.arrays.tables import TABLE_FILES
from attribution_tasks.reading.files import Reading
from support import write

FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 4)).round(3), columns=list("abcd"))


def read(path, roles=None, **options):
    """The table, and all that is said of it."""
    found = TABLE_FILES.arrays(Path(path), roles or Roles(), reading := Reading(**options))
    return found, " ".join([*found.notes, *reading.notes()])


def table(text, **options):
    return read(write("t.csv", text), **options)


WRITERS = {
    "plain.csv": lambda frame, file: frame.to_csv(file, index=False),
    "indexed.csv.gz": lambda frame, file: frame.to_csv(file),
    "saved-twice.csv": lambda frame, file: frame.reset_index(names="Unnamed: 0").to_csv(file),
    "packed.zip": lambda frame, file: frame.to_csv(file, index=False, compression={"method": "zip"}),
    "european.csv": lambda frame, file: frame.to_csv(file, index=False, sep=";", decimal=",", encoding="utf-8-sig"),
    "unicode.txt": lambda frame, file: frame.to_csv(file, sep="\t", encoding="utf-16", lineterminator="\r\n"),
    "quoted.csv": lambda frame, file: frame.to_csv(file, index=False, sep="|", quoting=1),
    "titled.csv": lambda frame, file: file.write_text("My export\n\n" + frame.to_csv(index=False)),
    "bare.data": lambda frame, file: frame.to_csv(file, index=False, header=False),
    "aligned.txt": lambda frame, file: file.write_text(frame.to_string(index=False)),
    "numpy.txt": lambda frame, file: np.savetxt(file, frame, header="a b c d"),
    "sheet.xlsx": lambda frame, file: frame.to_excel(file, startrow=2),
    "shuffled.parquet": lambda frame, file: frame.set_axis([5, 1, *range(7, 17)]).to_parquet(file),
    "lines.jsonl": lambda frame, file: frame.to_json(file, orient="records", lines=True),
    "array.json": lambda frame, file: frame.to_json(file, orient="records"),
}


@given(seed=st.integers(0, 999))
@pytest.mark.parametrize("name", WRITERS)
def test_a_table_in_any_form_gives_the_same_numbers(tmp_path_factory, name, seed):
    values = np.random.default_rng(seed).normal(0, 500, (12, 4)).round(2)
    WRITERS[name](pd.DataFrame(values, columns=list("abcd")), file := tmp_path_factory.getbasetemp() / name)
    assert read(file)[0].values.tolist() == values.tolist()


def test_categories_gaps_and_names():
    found, said = table("id,a,b,c,sex\n7,1,2,3,F\n8,?,5,6,m\n9,3,8,9,M\n")
    assert found.names == ["a", "b", "c", "sex:m"] and "median: 1." in said
    assert found.values.tolist() == [[1, 2, 3, 0], [2, 5, 6, 1], [3, 8, 9, 1]]


def test_numbers_as_accountants_write_them():
    found, _ = table('a,b,c,d\n"$1,200.50",(3.5),12 %,4-\n"2,000",\N{MINUS SIGN}1,7%,1e3\n')
    assert found.values.tolist() == [[1200.5, -3.5, 12, -4], [2000, -1, 7, 1000]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a;b;c;d\n1,234;2;3;4\n5,678;6;7;8\n", "line 2: '1,234'.*decimal comma or one between thousands"),
        ("a,b,c,d\n1,2,3,4\n5,6,7,8\n9,1o,1,2\n", "line 4: '1o' in the column 'b' is not a number"),
        ("a,b,id\n1,2,1\n3,4,2\n", "2 usable columns.*identifiers: 'id'"),
        ("1,2,3,4\n5,3,8,1\n9,1,1,2\n", "line 1: .*--header or --no-header"),
        ("7,x,3,9\n5,3,8,1\n9,1,1,2\n", "line 1: .*--header or --no-header"),
        ("land,1990,1995,2010\nA,31,35,52\nB,8,7,4\n", "line 1: .*--header or --no-header"),
        ("land,5,1,20\nA,3.1,3.5,5.2\nB,0.8,0.7,0.4\n", "line 1: .*--header or --no-header"),
        ("value\n1,5\n2,25\n3,5\n", "line 2: .*--header or --no-header"),
        ("a b c d\n1 2 3 4\n5 6 7\n1 2 3 9\n", "line 3: 3 values under 4 columns"),
        ("a,b,A,d\n1,2,3,4\n", "line 1: two columns are called 'a'"),
        (",".join(f"g{at}" for at in range(5001)), "5,001 columns, and the limit is 5,000"),
    ],
    ids=lambda value: value[:20],
)
def test_an_ambiguous_table_is_refused(text, cause):
    with pytest.raises(BenchmarkError, match=cause):
        table(text)


@pytest.mark.parametrize("first", ["41, north, 5200, 0.37, 2", "2, north, 2, 2, 2", "?, north, ?, 0.37, 2"])
def test_a_table_without_a_header_keeps_its_first_row(first):
    found, _ = table(f"{first}\n30, south, 900, 1.5, 4\n52, north, 1100, -0.2, 1\n")
    assert len(found.values) == 3 and found.names[:2] == ["column 1", "column 2:south"] and found.values[0, 4] == 2


def test_a_table_of_words_alone_has_no_header_if_its_first_row_recurs():
    assert table("p,x,s,n\ne,x,y,w\np,b,s,w\n")[0].values.tolist() == [[1, 1, 0, 0], [0, 1, 1, 1], [1, 0, 0, 1]]


def test_numbers_may_be_headings():
    found, _ = table(pd.DataFrame(FRAME.to_numpy()).to_csv(index=False))
    assert found.names == list("0123") and found.values.tolist() == FRAME.to_numpy().tolist()


def test_a_row_is_left_out_for_its_numbers_and_never_for_its_words():
    frame = FRAME.copy()
    frame.insert(0, "surgery", ["partial", "total"] * 20)
    text = frame.to_csv(index=False)
    assert table(text)[0].values[:, 0].tolist() == [0, 1] * 20
    header, rows = text.split("\n", 1)
    found, said = table(f"{header}\n-,-,-,-,-\n{rows}{header}\nSumme,{','.join(map(str, FRAME.sum()))}\n")
    assert found.values[:, 1:].tolist() == FRAME.to_numpy().tolist()
    assert "no number: 1." in said and "sum of those above: 1." in said and "repeats of the header: 1." in said


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("PassengerId", np.arange(40) % 7, "identifiers"),
        ("case", np.random.default_rng(0).permutation(40), "row numbers or clocks"),
        ("record", np.arange(40) ** 2, "row numbers or clocks"),
        ("ms", np.arange(40) * 8.5, "row numbers or clocks"),
        ("seen", 20240101 + np.arange(40) % 28, "dates"),
        ("seen", ["31/01/2024", "01/02/2024"] * 20, "dates"),
        ("Target", np.arange(40) % 2, "labels"),
        ("ticket", ["113803", "373450", "PC 17599", *map(str, range(25)), *"ABCDEFGHIJKL"], "neither numbers"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_feature_is_left_out_with_its_reason(name, values, reason):
    found, said = table(FRAME.assign(**{name: values}).to_csv(index=False))
    assert found.names == list("abcd") and f"as {reason}" in said and repr(name) in said


def test_a_feature_by_which_the_rows_are_sorted_is_kept():
    assert table(FRAME.sort_values("b").to_csv(index=False))[0].names == list("abcd")


def test_the_columns_are_those_of_all_rows():
    rows = [{"a": 1, "b": 2, "c": 3}, {"c": 6, "b": 5, "a": 4, "d": 7}]
    write("t.jsonl", "\n".join(map(json.dumps, rows)))
    write("parts/1.csv", "a,b,c\n1,2,3\n"), write("parts/2.csv", "C,b,a,d\n6,5,4,7\n")
    for path in ("t.jsonl", "parts"):
        assert read(path)[0].values.tolist() == [[1, 2, 3, 7], [4, 5, 6, 7]]
    write("parts/README", "Notes\nnothing\n")
    with pytest.raises(BenchmarkError, match="README shares no column"):
        read("parts")


def test_a_task_files_columns():
    text = FRAME.assign(kind=["x", "y"] * 20, ward=np.arange(40) % 4).to_csv(index=False)
    found, _ = table(text, roles=Roles(label="Kind", group="ward"))
    assert (found.names, found.labels[:2], found.groups[:2]) == (list("abcd"), ["x", "y"], ["0", "1"])
