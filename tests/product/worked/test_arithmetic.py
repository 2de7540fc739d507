"""Every printed line is true, as a calculator finds it."""

from fractions import Fraction
from functools import cache

import numpy as np
import pytest

import priory as pr
from tests.decisions.test_random_diagrams import case
from tests.product.worked import textbook as book
from tests.product.worked.calculator import claims, matches
from tests.random_networks import random_evidence, random_net, random_rows

NOTATIONS = [pr.Notation(), pr.Notation(fractions=True)]
NOTATIONS += [pr.Notation(decimals=places) for places in (0, 2, 4)]


def on_networks():
    pump = pr.example("pump").given(Vibration="high", Temperature="hot")
    yield from (pump.explain(name) for name in pump.variables)
    for seed in range(20):
        net = random_net(seed, 5)
        belief = net.given(random_evidence(net, seed))
        if belief.probability and len(net.variables) > max(1, len(belief.evidence)):
            one, other, *_ = net.variables
            methods = None, pr.Enumeration(), pr.LikelihoodWeighting(8, seed=seed)
            yield from (belief.explain(one, method=method) for method in methods)
            yield belief.explain_gibbs_run(one, sweeps=2, seed=seed)
            yield belief.explain_probability_of(*({v: net.states(v)[0]} for v in (one, other)))
            yield belief.query(one, other).explain(other)


def on_time():
    machine = pr.example("machine")
    readings = machine.sample(5, seed=0).drop("State")
    yield from (machine.explain_smooth(readings), machine.explain_viterbi(readings))
    yield machine.explain_probability(machine.viterbi(readings), readings)
    for seed in range(6):
        rng = np.random.default_rng(seed)
        start, moves, reads = (random_rows(rng, shape) for shape in ((3,), (3, 3), (3, 2)))
        hmm, chain = pr.HMM(start, moves, reads), pr.MarkovChain(moves, initial=start)
        readings = hmm.sample(6, seed=seed).to_series(1).to_list()
        yield from (hmm.explain_smooth(readings), hmm.explain_viterbi(readings))
        yield from (chain.explain_after(8), chain.explain_probability([None, 0, None, None, 1]))
        n, m = 1 + seed % 2, 1 + seed // 3
        move, sensor = rng.normal(size=(n, n)).round(2), rng.normal(size=(m, n)).round(2)
        model = pr.Kalman(move, np.eye(n) / 3, sensor, np.eye(m), np.ones(n), 1000 * np.eye(n))
        yield model.explain_filter(rng.normal(size=(5, m)).round(1))


def on_decisions():
    for seed in range(6):
        net, evidence = case(seed, 1 + seed % 2)
        yield net.given(evidence).explain_solve()
        yield net.given(evidence).explain_certainty_equivalent(pr.Exponential(7))


@cache
def solutions():
    return [*(row[0] for row in book.problems()), *on_networks(), *on_time(), *on_decisions()]


@pytest.mark.slow
@pytest.mark.parametrize("notation", NOTATIONS, ids=lambda n: f"{n.fractions}-{n.decimals}")
def test_the_printed_arithmetic_gives_the_printed_results(notation):
    found = [claim for worked in solutions() for claim in claims(worked.text(notation))]
    assert [claim for claim in found if not matches(*claim)] == []
    assert len(found) > 2500
    assert sum("[" in working for working, *_ in found) > 100


def test_the_calculator_finds_a_false_line():
    text = "  P(a) = 0.0024 / 0.0141 ≈ 0.1727\n  m = [1, 2] × [3; 4] = 11\nTrue  0.3 × 0.5  0.16"
    assert [matches(*claim) for claim in claims(text)] == [False, True, False]


def test_small_operands_get_the_digits_that_their_ratio_needs():
    worked = pr.example("pump").given(Vibration="high", Temperature="hot").explain("Bearing")
    assert "≈ 0.0024313 / 0.014075 ≈ 0.1727" in str(worked)


def test_a_result_half_way_between_two_roundings():
    third = Fraction(1, 3)
    net = pr.BayesNet({"A": third, "B | A": {True: 0.375, False: 0.5}})
    text = net.given(A=True, B=True).explain_probability().text(pr.Notation(decimals=2))
    (claim,) = claims(text)
    assert claim[1] in ("0.13", "0.125")
    assert matches(*claim)


def test_numbers_said_to_differ_are_printed_differently():
    entries = {(1, 1): 0.2501, (1, 0): 0.2499, (0, 1): 0.25, (0, 0): 0.25}
    worked = pr.explain_independence(pr.Distribution(entries, ["A", "B"]), "B", "A")
    assert "= 0.5002 ≠ 0.5001 =" in worked.text(pr.Notation(decimals=2))
