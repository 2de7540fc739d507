import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import priory as pr
from tests.learning.oracle import assert_same_tables

pytestmark = pytest.mark.slow

dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

NET = pr.BayesNet({"A": 0.3, "B | A": {True: 0.9, False: 0.2}, "C": pr.NoisyOr({"B": 0.7}, 0.1)})
WHOLE = NET.sample(600, seed=0, backend="pandas").astype("boolean")
CASES = WHOLE.mask(np.random.default_rng(0).random(WHOLE.shape) < 0.2)


@pytest.fixture(scope="module", autouse=True)
def client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_counting_finds_states_and_bins_across_partitions():
    frame = pd.DataFrame({"X": np.arange(300) / 7, "Y": ["a"] * 299 + ["b"], "n": np.arange(300)})
    graph, options = pr.Graph([("X", "Y")]), {"bins": 3, "weights": "n"}
    assert pr.fit(graph, dd.from_pandas(frame, 10), **options) == pr.fit(graph, frame, **options)


def test_predict_and_classify():
    parts = dd.from_pandas(CASES, 3)
    answer = NET.predict(parts, "A")
    pd.testing.assert_frame_equal(answer.compute(), NET.predict(CASES, "A"))
    net = pr.NaiveBayes.fit(dd.from_pandas(WHOLE, 3), "A")
    assert net == pr.NaiveBayes.fit(WHOLE, "A")
    pd.testing.assert_series_equal(net.classify(parts).compute(), net.classify(CASES))


def test_structure():
    assert pr.learn(dd.from_pandas(WHOLE, 3)) == pr.learn(WHOLE)


def test_a_state_called_none_need_not_be_in_every_partition():
    net = pr.BayesNet({"Pain": {"None": 0.5, "Mild": 0.5}})
    frame = pd.DataFrame({"Pain": ["None", "Mild", "Mild", None]})
    assert pr.fit(net, dd.from_pandas(frame, 2)) == pr.fit(net, frame)
    with pytest.raises(pr.DataError, match="never shows the state 'None'"):
        pr.fit(net, dd.from_pandas(frame[1:], 2))


def test_a_refusal_names_the_partition():
    with pytest.raises(pr.DataError, match="partition 1"):
        pr.fit(NET, dd.from_pandas(pd.DataFrame({"A": ["yes", "maybe"]}), 2))


def test_em_gives_the_local_result_though_a_worker_dies(client, tmp_path, monkeypatch):
    from priory.learning import expectation

    options, expect, mark = {"max_iterations": 6}, expectation.expect, str(tmp_path / "died")
    expected, tester, rounds = pr.fit(NET, CASES, **options), os.getpid(), str(tmp_path / "rounds")

    def expect_or_die(values, work):
        with open(rounds, "a") as file:
            file.write(".")
        if os.path.getsize(rounds) > 10 and os.getpid() != tester and not os.path.exists(mark):
            Path(mark).touch()
            os._exit(1)
        return expect(values, work)

    monkeypatch.setattr("priory.learning.tables.expect", expect_or_die)
    net = pr.fit(NET, dd.from_pandas(CASES, 4), **options)
    assert os.path.exists(mark)
    assert_same_tables(net, expected, atol=1e-12)
    np.testing.assert_allclose(net.fit_report.history, expected.fit_report.history)
