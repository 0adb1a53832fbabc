"""Series as people save them give the values that they meant, or a message that names the cause."""

from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from attribution_benchmark import BenchmarkError
from attribution_tasks.arrays.series import SERIES_FILES
from attribution_tasks.arrays.sources import Roles
from attribution_tasks.reading.files import Reading
from support import write

RAMPS = np.arange(20) + np.arange(3)[:, None] / 1000
"""Three series, each of which rises by 1 a step."""
DAYS = pd.date_range("2023-12-24", periods=20)
HOURS = pd.date_range("2024-10-26 14:00", periods=20, freq="h", tz="Europe/Paris")


def read(path, roles=None, **options):
    """The series, and all that is said of them."""
    found = SERIES_FILES.arrays(Path(path), roles or Roles(), reading := Reading(**options))
    return found, " ".join([*found.notes, *reading.notes()])


def saved(frame, **options):
    pd.DataFrame(frame).to_csv("s.csv", index=False)
    return read("s.csv", **options)


def long_form(values):
    count, steps, _ = values.shape
    index = pd.MultiIndex.from_product([range(count), range(steps)], names=["ID", "Time"])
    return pd.DataFrame(values.reshape(-1, 2), index, ["x", "y"]).reset_index()


def wide_form(values, rng):
    steps = rng.permutation(values.shape[1])
    return pd.DataFrame({f"{name}_{step}": values[:, step, at] for step in steps for at, name in enumerate("xy")})


FORMS = {
    "wide": wide_form,
    "long": lambda values, rng: long_form(values).sample(frac=1, random_state=rng).sort_values("ID", kind="stable"),
    "stacked": lambda values, rng: long_form(values).melt(["ID", "Time"], var_name="channel"),
}
WRITERS = {
    "s.csv": lambda frame, file: frame.to_csv(file),
    "s.txt": lambda frame, file: file.write_text("Readings\n\n" + frame.to_csv(index=False, sep=";", decimal=",")),
    "s.parquet": lambda frame, file: frame.to_parquet(file),
    "s.jsonl": lambda frame, file: frame.to_json(file, orient="records", lines=True),
}


@given(seed=st.integers(0, 999), name=st.sampled_from(list(WRITERS)))
@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_table_gives_the_same_series(tmp_path_factory, form, seed, name):
    values = (rng := np.random.default_rng(seed)).normal(size=(3, 20, 2)).round(4)
    WRITERS[name](FORMS[form](values, rng), file := tmp_path_factory.getbasetemp() / name)
    found, _ = read(file)
    assert list(found.names) == ["x", "y"] and found.values.tolist() == values.tolist()


@settings(max_examples=12)
@given(seed=st.integers(0, 999), order=st.sampled_from(list(permutations(range(3)))), labelled=st.booleans())
def test_an_array_and_a_ts_file_give_the_same_series(tmp_path_factory, seed, order, labelled):
    values, folder = np.random.default_rng(seed).normal(size=(3, 20, 2)), tmp_path_factory.getbasetemp()
    np.save(folder / "s.npy", values.transpose(order))
    axes = ",".join(("series", "time", "channels")[at] for at in order)
    lines = [":".join(",".join(map(str, channel)) for channel in each.T.tolist()) for each in values]
    head = f"# Walks\n@univariate false\n@classLabel {'true up' if labelled else 'false'}\n@data\n"
    write(folder / "s.ts", head + "".join(f"{line}:up\n" if labelled else f"{line}\n" for line in lines))
    assert read(folder / "s.npy", axes=axes)[0].values.tolist() == read(folder / "s.ts")[0].values.tolist()
    assert read(folder / "s.ts")[0].values.tolist() == values.tolist()


def test_a_ts_file_with_gaps_labels_and_unequal_lengths():
    rows = [",".join("?" if step == 3 else str(step) for step in range(steps)) for steps in (16, 18, 5)]
    write("s.ts", "@classLabel true a b\n@data\n" + "".join(f"{row}:{'aba'[at]}\n" for at, row in enumerate(rows)))
    found, said = read("s.ts", Roles(label="class"))
    assert found.values[..., 0].tolist() == [list(range(16))] * 2 and found.labels == ["a", "b"]
    assert "under 16 steps: 1." in said and "shortest's 16: 1." in said and "in time: 2." in said
    for text, cause in (
        ("@data\n1,2:3,4\n1,2\n", "line 3: expected 2 channels"),
        ("@timeStamps true\n@data", "stamps"),
    ):
        with pytest.raises(BenchmarkError, match=cause):
            read(write("s.ts", text))


TIMES = {
    "signed": range(-10, 10),
    "fractions": [step / 4 for step in range(20)],
    "ISO": DAYS.strftime("%Y-%m-%d"),
    "compact": DAYS.strftime("%Y%m%d"),
    "day first": DAYS.strftime("%d.%m.%Y"),
    "month first": DAYS.strftime("%m/%d/%y %I:%M %p"),
    "named months": DAYS.strftime("%d %b %Y"),
    "months": pd.date_range("2023-01", periods=20, freq="MS").strftime("%b %Y"),
    "no year": pd.date_range("2024-02-20", periods=20).strftime("%d.%m"),
    "named, no year": pd.date_range("2024-07-20", periods=20).strftime("%b %d"),
    "summer time": HOURS.astype(str),
    "times of day": [f"{hour:02}:00" for hour in range(20)],
}
HEADINGS = {
    "lags": [*(f"t-{lag}" for lag in range(19, 0, -1)), "t"],
    "named lags": [f"lag_{lag}" for lag in range(20, 0, -1)],
    "bracketed": [f"load(t{step:+})" for step in range(-10, 10)],
    "hyphens": [f"day-{step}" for step in range(1, 21)],
}


@pytest.mark.parametrize("name", TIMES | HEADINGS)
def test_wide_headings_in_any_order(name):
    frame = pd.DataFrame(RAMPS, columns=list((TIMES | HEADINGS)[name]))
    for columns in (frame, frame.sample(frac=1, axis=1, random_state=0)):
        found, said = saved(columns.assign(patient=[7, 3, 9], outcome=[0, 1, 0]), header=True)
        assert found.values[..., 0].tolist() == RAMPS.tolist() and "'patient'" in said and "'outcome'" in said


@pytest.mark.parametrize("name", TIMES)
def test_steps_are_ordered_by_their_time(name):
    frame = pd.DataFrame({"id": np.repeat(range(3), 20), "time": list(TIMES[name]) * 3, "x": RAMPS.ravel()})
    for rows in (frame, frame[::-1], frame.sample(frac=1, random_state=0)):
        assert saved(rows.sort_values("id", kind="stable"))[0].values[..., 0].tolist() == RAMPS.tolist()


AUTUMN = pd.date_range("2024-10-26 14:00", periods=128, freq="15min", tz="Europe/Paris")
RECORDINGS = {
    "a coarse clock": {"datetime": pd.to_datetime(np.arange(128) * 10 // 16 * 16, unit="ms")},
    "a clock that is set back": {"timestamp": AUTUMN.tz_localize(None)},
    "past midnight": {"time": pd.date_range("2024-01-01 23:00", periods=128, freq="min").strftime("%H:%M:%S")},
    "past the new year": {"date": pd.date_range("2022-11-01", periods=128).strftime("%d.%m")},
    "two columns": {"Date": AUTUMN.tz_convert(None).strftime("%d/%m/%Y"), "Time": AUTUMN.tz_convert(None).time},
    "unnamed dates": {"": pd.date_range("2024-01-01", periods=128)},
    "a clock by another name": {"timer": np.arange(128) * 8.5},
    "a unit": {"Time (s)": np.arange(128) / 100},
    "seconds called t": {"t": np.arange(128) / 100},
    "dates called t": {"t": pd.date_range("2024-01-01", periods=128)},
}


@pytest.mark.parametrize("name", RECORDINGS)
def test_one_recording_keeps_its_order_and_its_clock_is_no_channel(name):
    pulse = np.random.default_rng(0).normal(size=128)
    found, _ = saved(RECORDINGS[name] | {"pulse": pulse})
    assert found.names == ["pulse"] and found.values.ravel().tolist() == pulse.tolist()


@pytest.mark.parametrize("heading", ["T", "t", "T (degC)"])
@pytest.mark.parametrize("clock", [{}, RECORDINGS["two columns"], RECORDINGS["unnamed dates"], RECORDINGS["a unit"]])
def test_temperatures_called_t_are_a_channel(clock, heading):
    readings = np.random.default_rng(0).normal(15, 5, size=(128, 2)).round(1)
    found, _ = saved(clock | {heading: readings[:, 0], "RH": readings[:, 1]})
    assert found.names == [heading, "RH"]
    assert found.values.reshape(128, 2).tolist() == readings.tolist()


def test_the_column_that_repeats_tells_series_apart():
    frame = {"id": range(60), "patient_id": np.repeat([7, 8, 9], 20), "time": [*range(20)] * 3, "x": RAMPS.ravel()}
    assert saved(frame)[0].values[..., 0].tolist() == RAMPS.tolist()


def test_channels_are_aligned_by_time():
    rows = [(0, time, name, time) for name, start in (("a", 0), ("b", 5)) for time in range(start, start + 25)]
    found, said = saved(pd.DataFrame(rows, columns=["id", "time", "channel", "value"]).drop(index=10))
    assert found.values[0].T.tolist() == [list(range(5, 25))] * 2 and "only some channels cover: 10." in said


def test_a_gap_is_filled_and_a_long_pause_is_left_out():
    times = [time for time in range(40) if not 3 < time < 20]
    found, said = saved({"id": 0, "time": times, "x": times})
    assert found.values.ravel().tolist() == list(range(40)) and "in time: 16." in said
    times = [*range(128), *range(10**9, 10**9 + 129)]
    found, said = saved({"time": times, "x": range(257)})
    assert found.values[:2].ravel().tolist() == list(range(128)) and "gaps at most steps" in said
    assert found.values[-1].ravel().tolist() == list(range(193, 257))


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        ({"date": [f"0{day}/02/2024" for day in range(1, 9)], "x": range(8)}, "day or its month first"),
        ({"time": ["1", "2", "late", "4"], "x": range(4)}, "line 4: 'late' in the column 'time'"),
        ({"time": ["dawn", "noon"], "x": [1, 2]}, "line 2: 'dawn'.*source.ignore"),
        ({"time": np.repeat(range(99), 2), "store": ["a", "b"] * 99, "x": range(198)}, "repeats for each 'store'"),
        ({"id": 0, "time": [*range(9), *range(90, 99)], "x": range(18)}, "gaps at most steps"),
        ({f"{letter}z": np.arange(99.0) for letter in "abcdefghijklmnop"}, "--axes time,channels"),
        ({"date": DAYS} | {f"h{at}": np.arange(20.0) % 3 for at in range(24)}, "could be steps or channels"),
        ({f"V{at}": np.sin(np.arange(300) / 9 + at**2) for at in range(22)}, "is ambiguous"),
        ({f"ch{at}": np.sin(np.arange(300) / 9 + at**2) for at in range(22)}, "--axes time,channels"),
        ({f"{name}{at}": [1, 2] for name in "xy" for at in range(16 if name == "x" else 17)}, "differ in steps"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_ambiguous_table_of_series_is_refused(frame, cause):
    with pytest.raises(BenchmarkError, match=cause):
        saved(frame)


def test_axes_settle_what_a_tables_rows_are():
    values = np.random.default_rng(0).normal(size=(128, 16))
    frame = pd.DataFrame(values, columns=[f"{letter}z" for letter in "abcdefghijklmnop"])
    assert saved(frame, axes="time,channels")[0].values.tolist() == values.reshape(2, 64, 16).tolist()
    assert saved(frame, axes="series,time")[0].values[..., 0].tolist() == values.tolist()


def test_the_archives_labels_are_no_step():
    values = np.random.default_rng(0).normal(size=(40, 20))
    np.savetxt("s.tsv", np.c_[np.arange(40) % 2, values], delimiter="\t")
    assert read("s.tsv")[0].values[..., 0].tolist() == values.tolist()


def waves(count, steps, channels):
    phase = np.random.default_rng(0).uniform(0, 6, (count, 1, channels))
    return np.sin(np.arange(steps)[:, None] / 9 + phase)


def test_an_array_whose_time_axis_is_in_doubt_needs_axes():
    np.save("s.npy", waves(30, 128, 22))
    assert read("s.npy")[0].values.shape == (30, 128, 22)
    time_last = [waves(30, *shape).swapaxes(1, 2) for shape in ((128, 22), (128, 3), (32, 64))]
    for array in (*time_last, waves(1, 900, 22)[0]):
        np.save("s.npy", array)
        with pytest.raises(BenchmarkError, match=r"is ambiguous\. Give --axes"):
            read("s.npy")
    assert read("s.npy", axes="time,channels")[0].values.shape == (14, 64, 22)
    for axes, cause in (("series,channels,time", "needs 2 names"), ("rows,time", "name each axis once")):
        with pytest.raises(BenchmarkError, match=cause):
            read("s.npy", axes=axes)


def test_an_array_holds_numbers_and_may_have_gaps():
    np.save("s.npy", np.array([{}]))
    with pytest.raises(BenchmarkError, match="of numbers"):
        read("s.npy")
    np.save("s.npy", np.where(np.arange(130) == 5, np.nan, np.arange(130)))
    assert read("s.npy")[0].values.ravel().tolist() == list(range(128))
