import csv

import numpy as np
import polars as pl
import pytest

import priory as pr
from priory.core.variable import Variable
from priory.data import parquet
from priory.data.frames import BACKENDS, labelled_frame, number_frame
from priory.data.writing import write_frames
from tests.data.reading import encode

VARIABLES = [
    Variable("Sky", ["sun", "None", "NA"]),
    Variable("Wet", [True, False]),
    Variable("Gear", [5, -1, 2]),
    Variable("Count", [1, 2, 3]),
    Variable("Mixed", [1, "many"]),
    Variable("=Sign", ["=1+1", "+", "-5", "@a"]),
    Variable("*", ["a", "b"]),
    *(Variable(f"Wide{n}", [f"s{i}" for i in range(n)]) for n in (127, 128, 255, 256, 257)),
]


def random_codes(rows, lowest=-1):
    rng = np.random.default_rng(0)
    return np.array([rng.integers(lowest, len(variable), rows) for variable in VARIABLES])


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("rows", [0, 10, 70_000])
def test_a_frame_holds_the_labels_of_its_codes(backend, rows):
    codes = random_codes(rows)
    frame = labelled_frame(VARIABLES, codes, backend)
    assert type(frame).__module__.startswith(backend)
    assert np.array_equal(encode(frame, VARIABLES, missing=[]).codes, codes)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int64"])
@pytest.mark.parametrize("backend", ["polars", "pandas"])
def test_columns_keep_their_labels_type(backend, dtype):
    codes = random_codes(100, lowest=0)[:4].astype(dtype)
    frame = labelled_frame(VARIABLES[:4], codes, backend)
    for variable, own in zip(VARIABLES, codes, strict=False):
        expected = [variable.states[code] for code in own]
        assert list(map(repr, frame[variable.name].to_list())) == list(map(repr, expected))


def test_nan_becomes_an_empty_cell():
    frame = number_frame({"p": np.array([0.5, np.nan, -np.inf])})
    assert frame["p"].to_list() == [0.5, None, -np.inf]


def test_an_unknown_backend_is_refused():
    with pytest.raises(pr.PrioryError, match="polars, pandas"):
        number_frame({}, "excel")


@pytest.mark.parametrize("name", ["a.csv", "a.TSV", "a.csv.gz", "a[1].parquet"])
def test_what_is_written_reads_back(tmp_path, monkeypatch, name):
    monkeypatch.setattr(parquet, "BLOCK_CELLS", 3000)
    codes = random_codes(500)
    frames = (labelled_frame(VARIABLES, part) for part in np.hsplit(codes, [0, 100]))
    write_frames(frames, tmp_path / name)
    assert np.array_equal(encode(tmp_path / name, VARIABLES).codes, codes)


def test_added_labels_are_not_formulas_and_a_users_cells_are_untouched(tmp_path):
    signs = labelled_frame([VARIABLES[5]], np.array([[0, 1, 2, 3]]))
    frame = pl.DataFrame({"0": ["=A1"] * 4}).hstack(signs)
    write_frames([frame], tmp_path / "a.csv", kept=["=own"])
    own, added = zip(*csv.reader((tmp_path / "a.csv").read_text().splitlines()), strict=True)
    assert own == ("=own", "=A1", "=A1", "=A1", "=A1")
    assert added == ("'=Sign", "'=1+1", "'+", "-5", "'@a")


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.xlsx"])
def test_a_failure_leaves_the_old_file(tmp_path, name):
    def frames():
        yield pl.DataFrame({"a": [1]})
        raise pr.DataError("No more.")

    (tmp_path / name).write_text("old")
    with pytest.raises(pr.DataError):
        write_frames(frames(), tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
