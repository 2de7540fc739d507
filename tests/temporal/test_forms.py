"""Every time model, crossed with every form of input."""

import gzip
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import priory as pr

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
