"""A forked child has none of Polars' threads. Each job must give the parent's answer there."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

import priory as pr
from tests.runtime.children import FORKS, in_child

pytestmark = [pytest.mark.slow, *FORKS]

ROWS = 60_000
NET = pr.BayesNet(
    {
        "A": {"x": 0.4, "y": 0.6},
        "B | A": {"x": {"u": 0.2, "v": 0.8}, "y": {"u": 0.7, "v": 0.3}},
        "C | B": {"u": 0.1, "v": 0.6},
        "D | A": {"x": {1: 0.5, 2: 0.5, 3: 0.0}, "y": {1: 0.1, 2: 0.9, 3: 0.0}},
    }
)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forks")
    blanked = pl.when(pl.int_range(ROWS) % 7 > 0).then(pl.col("B", "C", "D")).name.keep()
    frame = NET.sample(ROWS, seed=0).with_columns(blanked, Heat=pl.int_range(ROWS) / 8)
    frame.write_parquet(folder / "cases.parquet")
    (folder / "cases.csv").write_text(frame.write_csv().replace("\n", "\n\n", 5))
    text = frame.cast(pl.String)
    return {
        "polars": frame,
        "text": pl.concat([text[:100], text[100:]], rechunk=False),
        "pandas": frame.to_pandas(),
        "padded": text.with_columns(pl.col("Heat") + " ").to_pandas(),
        "pyarrow": frame.to_arrow(),
        "lists": frame.to_dict(as_series=False),
        "csv": folder / "cases.csv",
        "parquet": folder / "cases.parquet",
    }


@pytest.mark.parametrize(
    "kind", ["polars", "text", "pandas", "padded", "pyarrow", "lists", "csv", "parquet"]
)
def test_predict_fit_and_classify(inputs, kind):
    def job():
        cases = inputs[kind]
        model = pr.NaiveBayes.fit(cases, "A", features=["Heat"], bins={"Heat": 3})
        tables = pr.fit(NET, cases).tables + model.tables
        results = [NET.predict(cases, ["A", "B"]), model.classify(cases)]
        return results + [table.probabilities for table in tables]

    expected = job()
    for got, wanted in zip(in_child(job), expected, strict=True):
        np.testing.assert_array_equal(np.asarray(got), np.asarray(wanted))


@pytest.mark.parametrize("backend", ["polars", "pandas", "pyarrow"])
def test_sample(inputs, backend):
    def job():
        return NET.given(C=True).sample(ROWS, seed=1, backend=backend)

    assert job().equals(in_child(job))


@pytest.mark.filterwarnings("ignore:.*impossible")
def test_impossible_rows_are_empty(inputs):
    def job():
        cases = {"D": np.arange(ROWS) % 3 + 1}
        return NET.predict(cases, "A"), pr.NaiveBayes(NET.tables).classify(cases)

    for got, wanted in zip(in_child(job), job(), strict=True):
        assert got.equals(wanted)


def test_a_file_of_readings_with_gaps(inputs, tmp_path):
    rows = [[0.9, 0.1], [0.2, 0.8]]
    hmm = pr.HMM(initial=[0.5, 0.5], transition=rows, sensors={"seen": rows})
    (path := tmp_path / "readings.csv").write_text("seen\n" + "0\n\n1\n" * 500 + "\n\n")
    assert hmm.log_likelihood(path) == in_child(lambda: hmm.log_likelihood(path))


def test_what_needs_polars_threads_is_refused(inputs):
    lazy = inputs["polars"].lazy()
    refusal = in_child(lambda: NET.predict(lazy, "A"))
    assert isinstance(refusal, pr.DataError)
    assert "forked" in str(refusal)
    assert "spawn" in str(refusal)


def test_a_fork_before_priory_is_imported(inputs):
    script = """
import os, signal, sys, polars
polars.read_csv(sys.argv[1]).group_by("A").len()
if os.fork() == 0:
    signal.alarm(30)
    import priory
    print(priory.fit(priory.Graph(variables=["A"]), sys.argv[1]).states("A"), flush=True)
    os._exit(0)
os.wait()
"""
    done = subprocess.run([sys.executable, "-c", script, inputs["csv"]], capture_output=True)
    assert done.stdout == b"('x', 'y')\n"


def test_threads_share_one_model(inputs):
    fresh = pickle.loads(pickle.dumps(NET))
    with ThreadPoolExecutor(4) as pool:
        results = list(
            pool.map(lambda cases: np.asarray(fresh.predict(cases, "A")), inputs.values())
        )
    for result in results:
        np.testing.assert_allclose(result, results[0], rtol=1e-12)
