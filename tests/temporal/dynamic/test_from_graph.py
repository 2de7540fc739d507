import math

import numpy as np
import polars as pl
import pytest

import priory as pr

TRUTH = pr.DynamicNet(
    initial={"Load": 0.3, "Noise | Load": {True: 0.9, False: 0.1}},
    transition={"Load | Load[-1]": {True: 0.9, False: 0.2}},
)
GRAPH = pr.Graph([("Load[-1]", "Load"), ("Load", "Noise")])


def test_no_move_is_counted_from_one_unit_to_the_next(tmp_path):
    log = pl.DataFrame(
        {"unit": [1, 1, 1, 2, 2, 2], "t": [3, 2, 1, 1, 2, 3], "Load": list("baaabb")}
    )
    log.write_csv(tmp_path / "log.csv")
    graph = pr.Graph([("Load[-1]", "Load")])
    for data in (log, log.to_pandas(), tmp_path / "log.csv"):
        net = pr.fit(graph, data, by="unit", time="t")
        np.testing.assert_allclose(net.transition["Load"], [[1 / 3, 2 / 3], [0, 1]])
        np.testing.assert_allclose(net.initial["Load"], [1, 0])
    assert pr.fit(graph, log.partition_by("unit"), time="t") == net
    log_likelihood = math.log(4 / 27)
    assert net.fit_report.log_likelihood == pytest.approx(log_likelihood)
    assert net.free_parameters == 3
    assert net.bic(log, by="unit", time="t") == pytest.approx(3 * math.log(6) - 2 * log_likelihood)
    assert net.filter(log, by="unit", time="t").to_frame().columns[:2] == ["unit", "t"]


def test_one_sequence_with_gaps():
    run, rng = TRUTH.sample(3000, seed=0), np.random.default_rng(0)
    run = run.with_columns(pl.when(pl.Series(rng.random(3000) < 0.7)).then("Load"))
    net = pr.fit(GRAPH, run)
    for name in net.variables:
        np.testing.assert_allclose(net.transition[name], TRUTH.transition[name], atol=0.04)
    assert net.initial["Load"][True] == pytest.approx(2 / 3, abs=0.05)
    assert net.fit_report.log_likelihood == pytest.approx(net.log_likelihood(run))


@pytest.mark.slow
def test_a_hidden_variable():
    run = TRUTH.sample(1500, seed=1).drop("Load")
    net = pr.fit(GRAPH, run, states={"Load": 2}, tolerance=1e-3)
    assert net.log_likelihood(run) > TRUTH.log_likelihood(run) - 1


def test_a_column_of_earlier_values_is_a_variable_like_any_other():
    net = pr.fit(pr.Graph([("x[-1]", "x")]), {"x[-1]": [0, 1], "x": [1, 0]})
    assert isinstance(net, pr.BayesNet)


@pytest.mark.parametrize(
    ("arcs", "message"),
    [
        ([("x[-2]", "x")], "one step back"),
        ([("x", "x[-1]")], "only be a parent"),
        ([("y[-1]", "x")], "y has no column"),
    ],
)
def test_refusals(arcs, message):
    with pytest.raises(pr.PrioryError, match=message):
        pr.fit(pr.Graph(arcs), {"x": [0, 1, 1]})
