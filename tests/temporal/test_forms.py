"""Every time model, crossed with every form of input."""

import gzip
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import priory as pr

pytestmark = pytest.mark.filterwarnings("ignore:The fit has not converged")

MOVES = {"a": {"a": 0.7, "b": 0.3}, "b": {"a": 0.4, "b": 0.6}}
START = {"a": 0.2, "b": 0.8}
SIGNS = {"a": {"on": 0.9, "off": 0.1}, "b": {"on": 0.2, "off": 0.8}}
LABELS, OTHERS = ["on", None, "off", "on"], ["off", None, None, "on"]
NUMBERS, MORE = [1.5, None, 3.0, 2.25], [0.5, None, None, -1.0]
INDEX = pd.Index([30, 10, 20, 40], name="ticket")


class Case(NamedTuple):
    model: object
    columns: dict
    slip: str
    """The last column's name, mistyped."""


def weigh(particles, reading):
    return -np.nansum((np.asarray(reading) - particles[:, None]) ** 2, axis=1) / 2


CASES = {
    "chain": Case(pr.MarkovChain(MOVES, initial=START), {"State": ["a", None, "b", "a"]}, "Satte"),
    "hmm": Case(
        pr.HMM(START, MOVES, sensors={"lamp": SIGNS, "heat": pr.Gaussian([1, 3], sd=1)}),
        {"lamp": LABELS, "heat": MORE},
        "haet",
    ),
    "hmm of vectors": Case(
        pr.HMM(START, MOVES, pr.Gaussian([[0, 1], [2, 0]], sd=1, columns=["east", "north"])),
        {"east": NUMBERS, "north": MORE},
        "north_",
    ),
    "kalman": Case(
        pr.Kalman(0.9, 1, [[1], [2]], np.eye(2), 0, 4, readings=["gps", "odometer"]),
        {"gps": NUMBERS, "odometer": MORE},
        "odometre",
    ),
    "non-linear": Case(
        pr.NonlinearKalman(
            transition=lambda x, dt=None: 0.9 * x,
            process_noise=1,
            observation=lambda x: np.hstack([x, np.tanh(x)]),
            observation_noise=np.eye(2),
            mean=0,
            covariance=4,
            readings=["gps", "odometer"],
        ),
        {"gps": NUMBERS, "odometer": MORE},
        "odometre",
    ),
    "dynamic": Case(
        pr.DynamicNet({"X": START, "lamp | X": SIGNS, "heat | X": SIGNS}, {"X | X[-1]": MOVES}),
        {"lamp": LABELS, "heat": OTHERS},
        "haet",
    ),
    "particles": Case(
        pr.ParticleFilter(
            lambda n, rng: rng.normal(0, 2, n),
            lambda x, rng: rng.normal(0.9 * x, 1),
            weigh,
            n=100,
            seed=0,
            readings=["gps", "odometer"],
        ),
        {"gps": NUMBERS, "odometer": MORE},
        "odometr",
    ),
}


def records(columns, _):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def sparse_records(columns, _):
    return [{k: v for k, v in row.items() if v is not None} for row in records(columns, _)]


def saved(name, as_path=False):
    def save(columns, folder):
        path, frame = folder / f"{len(list(folder.iterdir()))}{name}", pl.DataFrame(columns)
        if name.endswith(".parquet"):
            frame.write_parquet(path)
        else:
            text = frame.write_csv(separator="\t" if ".tsv" in name else ",").encode()
            path.write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
        return path if as_path else str(path)

    return save


FORMS = {
    "columns": lambda columns, _: columns,
    "arrays": lambda columns, _: {name: np.array(cells) for name, cells in columns.items()},
    "records": records,
    "sparse records": sparse_records,
    "pandas": lambda columns, _: pd.DataFrame(columns, index=INDEX),
    "polars": lambda columns, _: pl.DataFrame(columns),
    "lazy": lambda columns, _: pl.LazyFrame(columns),
    "pyarrow": lambda columns, _: pa.table(columns),
    "csv": saved("r.csv"),
    "gzip": saved("r.csv.gz"),
    "tsv": saved("r.tsv", as_path=True),
    "parquet": saved("r.parquet", as_path=True),
}


def numbers(result):
    return np.asarray(result, float)


def frame_of(result):
    return result.to_frame() if hasattr(result, "steps") else result


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", CASES)
def test_every_model_reads_every_form_alike(name, form, tmp_path):
    (model, columns, slip), (*kept, last) = CASES[name], CASES[name].columns

    def given(table):
        return FORMS[form](table, tmp_path)

    def assert_reads_as(data, clean, **options):
        for question in ("filter", "smooth", "forecast", "log_likelihood"):
            if ask := getattr(model, question, None):
                np.testing.assert_allclose(numbers(ask(data, **options)), numbers(ask(clean)))

    # Columns and keys that the model does not read are passed over.
    timed = {"time": [0, 1, 2, 3], **columns, "note": ["x", None, "y", "z"]}
    assert_reads_as(given(timed), columns)

    # A sensor with no column is not observed, whatever other columns there are.
    if kept:
        without = {key: cells for key, cells in timed.items() if key != last}
        assert_reads_as(given(without), columns | {last: [None] * 4})

    # A heading that looks like a slip for that sensor is refused, unless it is excluded.
    mistyped = {slip if key == last else key: cells for key, cells in timed.items()}
    with pytest.raises(pr.DataError, match=f"Did you mean '{last}'|Is '{slip}' meant to be"):
        model.filter(given(mistyped))
    if kept:
        assert_reads_as(given(mistyped), columns | {last: [None] * 4}, exclude=[slip])

    # The kind of frame and its index are kept.
    frame = frame_of(model.filter(given(timed)))
    assert isinstance(frame, {"pandas": pd.DataFrame, "pyarrow": pa.Table}.get(form, pl.DataFrame))
    if form == "pandas":
        pd.testing.assert_index_equal(frame.index, INDEX)

    if name != "particles":
        several = (
            model.smooth([given(timed), given(columns)]) if form not in ("csv", "gzip") else []
        )
        for result in several:
            np.testing.assert_allclose(numbers(result), numbers(model.smooth(columns)))
            assert type(frame_of(result)) is type(frame)
        stopping = {} if name == "chain" else {"max_iterations": 1}
        assert model.fit(given(timed), **stopping) == model.fit(columns, **stopping)


@pytest.mark.parametrize("form", [records, sparse_records])
@pytest.mark.parametrize("name", CASES)
def test_a_tracker_reads_records_as_filter_does(name, form):
    model, columns, slip = CASES[name]
    tracker, rows = model.tracker(), form({"time": [0, 1, 2, 3], **columns}, None)
    np.testing.assert_allclose(numbers([*map(tracker.step, rows)]), numbers(model.filter(columns)))
    *_, last = columns
    with pytest.raises(pr.DataError, match=f"Did you mean '{last}'"):
        tracker.step({"time": 4, slip: columns[last][0]})
    with pytest.raises(pr.UnknownName, match="is not read by this model"):
        tracker.step(pressure=1)
    assert tracker.time == 3


def test_a_particle_filter_with_no_names_reads_whole_rows(tmp_path):
    model, columns, _ = CASES["particles"]
    unnamed = pr.ParticleFilter(*model._functions, n=100, seed=0)
    for form in ("columns", "polars", "lazy", "gzip"):
        data = FORMS[form](columns, tmp_path)
        np.testing.assert_allclose(unnamed.filter(data), model.filter(columns))
    dated = pd.DataFrame({"time": range(4), **columns}, index=INDEX)
    assert unnamed.filter(dated, exclude="time").to_frame().equals(model.filter(dated).to_frame())


def test_a_slice_of_beliefs_keeps_its_part_of_the_index():
    model, columns, _ = CASES["hmm"]
    frame = pd.DataFrame(columns, index=INDEX)
    assert model.smooth(frame)[1:3].to_frame().index.tolist() == [10, 20]
    assert model.viterbi(frame).to_frame().index.equals(INDEX)
    assert model.smooth(frame).to_frame("polars").shape == (4, 2)


def test_a_file_with_no_heading_loses_no_reading(tmp_path):
    (tmp_path / "bare.csv").write_text("on\noff\n")
    (tmp_path / "named.csv").write_text("lamp\non\noff\n")
    hmm = pr.HMM(START, MOVES, SIGNS)
    assert hmm.filter(tmp_path / "named.csv") == hmm.filter(["on", "off"])
    with pytest.raises(pr.DataError, match="add a first row"):
        hmm.filter(tmp_path / "bare.csv")
    with pytest.raises(pr.DataError, match="add a first row"):
        pr.MarkovChain.fit(tmp_path / "named.csv")


DAYS = [date(2024, 2, 27), date(2024, 2, 28), date(2024, 2, 29), date(2024, 3, 1)]
FITTED = [name for name in CASES if name != "particles"]


def rows_of(columns, rows):
    return {name: [cells[row] for row in rows] for name, cells in columns.items()}


def column(frame, name):
    cells = frame[name]
    return cells.to_pylist() if isinstance(frame, pa.Table) else cells.to_list()


def days_of(frame):
    return [str(day)[:10] for day in column(frame, "day")]


def values_of(result):
    """A result's numbers, without its times and the names of its sequences."""
    if hasattr(result, "steps"):
        return numbers(result)
    names = result.column_names if isinstance(result, pa.Table) else result.columns
    return np.array([column(result, name) for name in names if name not in ("day", "unit")]).T


@pytest.mark.slow
@pytest.mark.parametrize("days", [DAYS, [day.strftime("%d/%m/%Y") for day in DAYS]])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", CASES)
def test_dates_order_the_rows_of_every_form(name, form, days, tmp_path):
    model, columns, _ = CASES[name]
    dated = {"day": days, **columns}
    shuffled = FORMS[form](rows_of(dated, [2, 0, 3, 1]), tmp_path)
    result = model.filter(shuffled)
    np.testing.assert_allclose(values_of(result), numbers(model.filter(columns)))
    assert days_of(frame_of(result)) in ([*map(str, DAYS)], days)
    if form == "pandas":
        assert frame_of(result).index.tolist() == [10, 40, 30, 20]
    ahead = model.forecast(shuffled, 2)
    np.testing.assert_allclose(values_of(ahead), numbers(model.forecast(columns, 2)))
    assert days_of(frame_of(ahead)) == ["2024-03-02", "2024-03-03"]
    as_they_come = model.filter(rows_of(columns, [2, 0, 3, 1]))
    np.testing.assert_allclose(numbers(model.filter(shuffled, time=False)), numbers(as_they_come))

    if form == "pandas":
        gappy = pd.DataFrame(dated).iloc[[3, 0, 2]]
    else:
        gappy = FORMS[form](rows_of(dated, [3, 0, 2]), tmp_path)
    if name != "non-linear":
        with pytest.raises(pr.DataError, match=r"not evenly spaced.*every="):
            model.filter(gappy)
    result = model.filter(gappy, every="1d")  # The row that is left out holds no readings.
    np.testing.assert_allclose(values_of(result), numbers(model.filter(columns)))
    assert days_of(frame_of(result)) == [*map(str, DAYS)]


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", FITTED)
def test_by_cuts_every_form_into_sequences(name, form, tmp_path):
    model, columns, _ = CASES[name]
    parts = [rows_of(columns, [0, 1, 2, 3]), rows_of(columns, [3, 2, 0])]
    table = {"unit": list("yxyxxyy"), "day": [DAYS[d] for d in (3, 0, 0, 2, 1, 1, 2)]}
    table |= rows_of(columns, [3, 3, 0, 0, 2, 1, 2])
    data = pd.DataFrame(table) if form == "pandas" else FORMS[form](table, tmp_path)
    with pytest.raises(pr.DataError, match=r"repeats.*by='unit'"):
        model.filter(data)
    for question in ("filter", "smooth", "forecast"):
        several, ask = getattr(model, question)(data, by="unit"), getattr(model, question)
        expected = [numbers(ask(part)) for part in parts]
        for result, own in zip(several, expected, strict=True):
            np.testing.assert_allclose(values_of(result), own)
        frame = several.to_frame()
        assert type(frame) is type(frame_of(several[0]))
        assert several.keys == ["y", "x"]
        assert column(frame, "unit") == ["y"] * len(expected[0]) + ["x"] * len(expected[1])
        own_frames = [values_of(frame_of(own)) for own in several]
        np.testing.assert_allclose(values_of(frame), np.vstack(own_frames))
        assert days_of(frame) == [day for own in several for day in days_of(frame_of(own))]
    assert days_of(frame) == ["2024-03-02", "2024-03-01"]
    assert model.log_likelihood(data, by="unit") == pytest.approx(model.log_likelihood(parts))
    stopping = {} if name == "chain" else {"max_iterations": 1}
    assert model.fit(data, by="unit", **stopping) == model.fit(parts, **stopping)


@pytest.mark.parametrize("name", FITTED)
def test_a_group_by_is_several_sequences(name):
    model, columns, _ = CASES[name]
    table = {"unit": [7, 5, 7, 5], **columns}
    parts = {7: rows_of(columns, [0, 2]), 5: rows_of(columns, [1, 3])}
    frame = pd.DataFrame(table, index=INDEX)
    for groups in (
        frame.groupby("unit"),
        frame.groupby("unit", as_index=False),
        frame.groupby("unit")[list(columns)],
        pl.DataFrame(table).group_by("unit"),
    ):
        several = model.smooth(groups)
        assert sorted(several.keys) == [5, 7]
        for key, result in zip(several.keys, several, strict=True):
            np.testing.assert_allclose(numbers(result), numbers(model.smooth(parts[key])))
    whole = model.smooth(frame.groupby("unit")).to_frame()
    assert whole["unit"].to_dict() == {10: 5, 40: 5, 30: 7, 20: 7}


@pytest.mark.parametrize("name", FITTED)
def test_a_list_of_sequences_makes_one_frame(name):
    model, columns, _ = CASES[name]
    frame = pd.DataFrame(columns, index=INDEX)
    whole = model.filter([frame, frame[:2]]).to_frame()
    assert whole["sequence"].tolist() == [0, 0, 0, 0, 1, 1]
    assert whole.index.tolist() == [30, 10, 20, 40, 30, 10]
    assert model.filter([frame, frame[:2]]).to_frame("polars").height == 6


def test_a_stacked_array_is_several_sequences_without_their_padding():
    paths = np.array([[0, 1, 1, 0], [1, np.nan, 0, np.nan], [1, 1, np.nan, np.nan]])
    listed = [[0, 1, 1, 0], [1, None, 0], [1, 1]]
    assert pr.MarkovChain.fit(paths) == pr.MarkovChain.fit(listed)
    hmm, level = pr.HMM(START, MOVES, pr.Gaussian([0, 1], sd=1)), pr.Kalman(1, 1, 1, 1, 0, 9)
    for stack in (paths, paths[..., None], np.ma.masked_invalid(paths)):
        assert hmm.viterbi(stack) == hmm.viterbi(listed)
        for result, own in zip(level.forecast(stack), level.forecast(listed), strict=True):
            assert (result.steps, result.means.tolist()) == (own.steps, own.means.tolist())
    cube = np.random.default_rng(0).normal(size=(3, 5, 2))
    for name in ("hmm of vectors", "kalman"):
        model = CASES[name].model
        assert model.log_likelihood(cube) == pytest.approx(model.log_likelihood(list(cube)))
        assert model.smooth(cube).to_frame()["sequence"].to_list() == sorted([0, 1, 2] * 5)
    with pytest.raises(pr.DataError, match="Sequence 1"):
        pr.HMM(START, MOVES, [[0.5, 0.5], [0.1, 0.9]]).filter(np.array([[0, 1], [1, 2]]))
