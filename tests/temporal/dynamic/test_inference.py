import math
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose

import priory as pr
from priory.temporal.dynamic import messages
from tests.temporal.dynamic.nets import random_net, row_at, unrolled_belief, with_gaps


@pytest.fixture(params=["matrices", "stepwise", "short blocks"])
def every_route(request, monkeypatch):
    if request.param == "stepwise":
        monkeypatch.setattr(messages, "_LARGEST_MATRIX", 0)
    if request.param == "short blocks":
        monkeypatch.setattr(messages, "_BLOCK_STEPS", 3)


def check_against_unrolled(dbn, rows):
    count = len(rows)
    whole = unrolled_belief(dbn, rows, count + 2)
    smoothed = [row_at(dbn, whole, t) for t in range(count + 2)]
    filtered = [row_at(dbn, unrolled_belief(dbn, rows[: t + 1]), t) for t in range(count)]
    assert_allclose(dbn.filter(rows), filtered, atol=1e-12)
    assert_allclose(dbn.smooth(rows), smoothed[:count], atol=1e-12)
    assert_allclose(dbn.forecast(rows, 2), smoothed[count:], atol=1e-12)
    assert dbn.log_likelihood(rows) == pytest.approx(whole.log_probability, abs=1e-10)
    tracker = dbn.tracker()
    assert_allclose([np.asarray(tracker.step(row)) for row in rows], filtered, atol=1e-12)
    assert_allclose(tracker.forecast(2), smoothed[count:], atol=1e-12)
    assert tracker.log_likelihood == pytest.approx(whole.log_probability, abs=1e-10)


@pytest.mark.parametrize("seed", range(8))
def test_agrees_with_the_unrolled_network(seed, every_route):
    dbn = random_net(seed, count=2 + seed % 3)
    check_against_unrolled(dbn, with_gaps(dbn, 7, seed))


def test_noisy_tables(both_kernels):
    dbn = pr.DynamicNet(
        initial={"Leak": 0.1, "Storm": 0.3, "Alarm": pr.NoisyOr({"Leak": 0.9, "Storm": 0.2}, 0.01)},
        transition={"Leak": pr.NoisyOr({"Leak[-1]": 0.9, "Storm": 0.3, "Storm[-1]": 0.2}, 0.02)},
    )
    check_against_unrolled(dbn, [{"Alarm": False}, {}, {"Alarm": True}, {"Leak": False}, {}])


def test_slices_that_share_nothing(every_route):
    dbn = pr.DynamicNet({"A": 0.2, "B | A": {True: 0.9, False: 0.3}}, {"A": 0.6})
    check_against_unrolled(dbn, [{"B": True}, {"B": False}, {}, {"A": True}])


def test_exact_answers_for_load_and_wear():
    wear = {(True, True): 0.95, (True, False): 0.4, (False, True): 0.7, (False, False): 0.05}
    dbn = pr.DynamicNet(
        initial={"Load": 0.3, "Wear | Load": {True: 0.6, False: 0.1}},
        transition={"Load | Load[-1]": {True: 0.8, False: 0.25}, "Wear | Load, Wear[-1]": wear},
    )
    assert dbn.filter({"Wear": [True, None]})["Wear=True"][1] == pytest.approx(1723 / 2000)
    load = dbn.smooth({"Wear": [True, None, False]})["Load=True"]
    assert (load[0], load[2]) == pytest.approx((135216 / 233461, 118159 / 466922))


def test_several_sequences_do_not_touch(every_route):
    dbn = random_net(3)
    sequences = [with_gaps(dbn, n, n) for n in (3, 1, 0, 5, 1, 4)]
    for ask in (dbn.filter, dbn.smooth, dbn.forecast):
        for together, rows in zip(ask(sequences), sequences, strict=True):
            assert_allclose(together, ask(rows), atol=1e-13)
    assert dbn.log_likelihood(sequences) == pytest.approx(sum(map(dbn.log_likelihood, sequences)))


def test_a_long_sequence_agrees_with_the_same_hmm():
    moves, reads = [[0.9, 0.1], [0.3, 0.7]], [[0.6, 0.3, 0.1], [0.1, 0.2, 0.7]]
    hmm = pr.HMM([0.5, 0.5], moves, reads)
    dbn = pr.DynamicNet(
        [pr.Table("X", [0, 1], [], [0.5, 0.5]), pr.Table("Y", range(3), ["X"], reads)],
        [pr.Table("X", [0, 1], ["X[-1]"], moves)],
    )
    readings = dbn.sample(70_000, seed=0)["Y"].to_numpy()
    assert_allclose(dbn.filter({"Y": readings}, variables="X"), hmm.filter(readings))
    assert_allclose(dbn.smooth({"Y": readings}, variables="X"), hmm.smooth(readings))
    assert dbn.log_likelihood({"Y": readings}) == pytest.approx(hmm.log_likelihood(readings))


def test_an_interface_of_a_thousand_states():
    chains = [f"X{i}" for i in range(10)]
    dbn = pr.DynamicNet(
        dict.fromkeys(chains, 0.2) | {"Alarm": pr.NoisyOr(dict.fromkeys(chains, 0.3), 0.01)},
        {f"{x} | {x}[-1]": {True: 0.8, False: 0.05 + i / 100} for i, x in enumerate(chains)},
    )
    rows = [{"Alarm": True}, {"Alarm": False, "X3": True}, {}, {"Alarm": True}]
    belief = unrolled_belief(dbn, rows)
    assert_allclose(dbn.smooth(rows), [row_at(dbn, belief, t) for t in range(4)], atol=1e-12)


def coin(miss):
    return pr.DynamicNet(
        {"Coin": 0.5, "Toss | Coin": {True: 1 - Fraction(miss), False: Fraction(miss)}},
        {"Coin | Coin[-1]": {True: 1, False: 0}},
    )


def test_a_state_sinks_below_the_range_of_floats_and_recovers(every_route):
    dbn, tosses = coin("1/1000000"), {"Toss": [True] * 80 + [False] * 81}
    assert dbn.filter(tosses)["Coin=True"][-1] == pytest.approx(1e-6, rel=1e-9)
    assert_allclose(dbn.smooth(tosses)["Coin=True"], 1e-6, rtol=1e-9)
    expected = 80 * math.log(1e-6 * (1 - 1e-6)) + math.log(0.5)
    assert dbn.log_likelihood(tosses) == pytest.approx(expected)
    certain = tosses | {"Coin": [None] * 79 + [False] + [None] * 81}
    assert dbn.filter(certain)["Coin=False"][79] == 1


def test_one_slice_underflows(every_route):
    sensors = {f"S{i} | Coin": {True: 0.5, False: 1e-90} for i in range(5)}
    others = {f"T{i} | Coin": {True: 1e-90, False: 0.5} for i in range(5)}
    dbn = pr.DynamicNet({"Coin": 0.3} | sensors | others, {"Coin | Coin[-1]": {True: 1, False: 0}})
    one, other = ({f"{letter}{i}": True for i in range(5)} for letter in "ST")
    assert_allclose(dbn.smooth([one, one, other, other])["Coin=True"], 0.3)


def test_an_impossible_sequence_names_its_step(every_route):
    dbn, rows = coin(0), {"Toss": [True, None, True, True, False, True]}
    for ask in (dbn.filter, dbn.smooth, dbn.forecast, dbn.fit):
        with pytest.raises(pr.ImpossibleEvidence, match=r"step 4 .*Toss=False") as fault:
            ask(rows)
        assert (fault.value.step, fault.value.findings) == (4, {"Toss": False})
    with pytest.raises(pr.ImpossibleEvidence, match="step 0 of sequence 1"):
        dbn.filter([[{"Toss": True}], [{"Toss": True, "Coin": False}]])
    assert dbn.log_likelihood(rows) == -math.inf


def test_a_refused_step_leaves_the_tracker_as_it_was():
    tracker = coin(0).tracker()
    assert tracker.step(Toss="yes")["Coin"][True] == tracker.belief["Coin=True"] == 1
    with pytest.raises(pr.ImpossibleEvidence, match="step 1"):
        tracker.step(Toss=False)
    with pytest.raises(pr.ModelError, match="elapse"):
        tracker.observe(Toss=True)
    with pytest.raises(pr.UnknownName, match="Toss"):
        tracker.step(Tos=True)
    assert tracker.time == 0
    tracker.elapse()
    tracker.observe(Toss="NA")
    tracker.observe(Toss=True)
    tracker.observe({"Coin": True})
    assert (tracker.time, tracker.log_likelihood) == (1, pytest.approx(math.log(0.5)))


def test_too_wide_an_interface_is_refused_and_particles_take_it():
    chains = [f"X{i}" for i in range(80)]
    dbn = pr.DynamicNet(
        dict.fromkeys(chains, 0.2), {f"{x} | {x}[-1]": {True: 0.8, False: 0.1} for x in chains}
    )
    for ask in (dbn.filter, dbn.smooth, dbn.log_likelihood, lambda _: dbn.tracker()):
        with pytest.raises(pr.TooLarge, match="Particles"):
            ask({"X0": [True, None]})
    sampled = dbn.filter({"X0": [True, None]}, pr.Particles(4000, seed=0))
    assert sampled["X0=True"][1] == pytest.approx(0.8, abs=0.03)
    assert dbn.fit(dbn.sample(50, seed=0)).fit_report.iterations == 0
