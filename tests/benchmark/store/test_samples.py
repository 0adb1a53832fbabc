"""A trial's samples, as columns and as rows."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from attribution_benchmark._store.records import TrialScores
from attribution_benchmark._store.samples import SampleScore

VALUES = st.dictionaries(st.sampled_from("abc"), st.sampled_from([0, 0.25, -1e300]))
ROWS = st.builds(
    SampleScore,
    index=st.integers(0, 2**70),
    label=st.integers(0, 1),
    predicted=st.integers(0, 1),
    edited=st.booleans(),
    degenerate=st.booleans(),
    unit=st.sampled_from([None, "tern"]),
    metrics=VALUES,
    chance=VALUES,
)
OTHERS = {"seconds": 0, "fit_seconds": 0, "model_calls": 0, "device": ""}
COLUMNS = {"index": [3, 5], "label": 0, "predicted": [0, 1], "edited": True, "degenerate": False, "chance": {}}


@given(st.lists(ROWS, min_size=1, max_size=5))
def test_rows_come_back_from_their_stored_columns(rows):
    scores = TrialScores(samples=rows, **OTHERS)
    stored = json.loads(scores.model_dump_json())
    assert stored["samples"]["index"] == [row.index for row in rows] and stored == scores.as_json()
    read = TrialScores.model_validate(stored)
    assert read == scores and list(read.samples) == rows and read.samples[-1] == rows[-1]


@pytest.mark.parametrize(
    "damage",
    [
        {"metrics": {"a": [1]}},
        {"metrics": {"a": [1, 2, 3, 4], "b": []}},
        {"metrics": {"a": [[1], [2]]}},
        {"metrics": {"a": {"b": 1}}},
        {"metrics": {"a": "high"}},
        {"metrics": {"a": "nan"}},
        {"metrics": {"a": [1e999, 0]}},
        {"metrics": {"a": 10**400}},
        {"metrics": {}, "label": [0]},
        {"metrics": {}, "label": None},
        {"metrics": {}, "index": []},
        {"metrics": {}, "colour": "red"},
    ],
)
def test_damaged_columns_are_refused(damage):
    assert len(TrialScores(samples=COLUMNS | {"metrics": {"a": [1, None]}}, **OTHERS).samples) == 2
    with pytest.raises(ValidationError):
        TrialScores(samples=COLUMNS | damage, **OTHERS)
