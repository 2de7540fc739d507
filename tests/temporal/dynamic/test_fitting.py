import numpy as np
import pytest
from numpy.testing import assert_allclose

import priory as pr
from tests.temporal.dynamic.nets import random_net, unrolled_belief, with_gaps


def test_complete_data_is_counted_and_a_shared_table_pools_every_step():
    dbn = pr.DynamicNet(
        {"X": 0.5, "Y | X": {True: 0.5, False: 0.5}}, {"X | X[-1]": {True: 1, False: 0}}
    )
    runs = [{"X": [1, 1, 0], "Y": [1, 0, 0]}, {"X": [1, 1], "Y": [1, 1]}]
    fitted = dbn.fit(runs)
    assert_allclose(fitted.initial["X"], [1, 0])
    assert_allclose(fitted.transition["X"], [[2 / 3, 1 / 3], [0, 1]])
    assert_allclose(fitted.initial["Y"], [[3 / 4, 1 / 4], [0, 1]])
    assert fitted.initial["Y"] is fitted.transition["Y"]
    assert len(fitted.fit_report.empty_rows) == 1
    assert fitted.fit_report.log_likelihood == pytest.approx(fitted.log_likelihood(runs))
    smoothed = dbn.fit(runs, pseudo_count=1, fixed="Y")
    assert_allclose(smoothed.initial["X"], [3 / 4, 1 / 4])
    assert smoothed.initial["Y"] == dbn.initial["Y"]


@pytest.mark.parametrize("seed", range(3))
def test_one_iteration_gives_the_unrolled_expected_counts(seed):
    dbn = random_net(seed, 3, zeros=False)
    runs = [with_gaps(dbn, steps, steps, share=0.4) for steps in (6, 1, 9)]
    fitted = dbn.fit(runs, max_iterations=1)
    for name, table in dbn.transition.items():
        counts = np.zeros(table.shape)
        for rows in runs:
            belief, net = unrolled_belief(dbn, rows), dbn.unroll(len(rows))
            for own in (f"{name}[{t}]" for t in range(1, len(rows))):
                counts += np.asarray(belief.query(*net.parents(own), own))
        is_seen = counts.sum(axis=-1) > 0
        expected = counts[is_seen] / counts[is_seen].sum(axis=-1, keepdims=True)
        assert_allclose(np.asarray(fitted.transition[name])[is_seen], expected, atol=1e-10)


def test_em_climbs_with_hidden_variables():
    dbn = pr.example("wear")
    runs = [dbn.sample(200, seed=seed).drop("Wear") for seed in range(3)]
    report = (fitted := dbn.fit(runs, max_iterations=15)).fit_report
    assert (np.diff(report.history) > -1e-9).all()
    assert report.log_likelihood == pytest.approx(fitted.log_likelihood(runs))
    assert report.log_likelihood > dbn.log_likelihood(runs)
    assert (np.diff(dbn.fit(runs, pseudo_count=2, max_iterations=8).fit_report.history) > 0).all()


def test_a_noisy_table_stays_noisy_and_finds_its_causes():
    def net(stays, storm, leak):
        moves = pr.NoisyOr({"Leak[-1]": stays, "Storm": storm}, leak)
        return pr.DynamicNet({"Leak": 0.5, "Storm": 0.3}, {"Leak": moves})

    run = net(0.7, 0.4, 0.1).sample(8000, seed=0)
    table = net(0.5, 0.5, 0.5).fit(run, tolerance=1e-3).transition["Leak"]
    assert_allclose(
        [*(link[0, 0] for link in table.links), table.leak[0]], [0.7, 0.4, 0.1], atol=0.03
    )
    assert [link[1, 0] for link in table.links] == [0, 0]
