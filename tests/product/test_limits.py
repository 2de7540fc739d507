"""Each limit in docs/limits.md refuses by name, under a cap on memory and time."""

import gzip

import numpy as np
import pytest

import priory as pr
from priory.decisions.worked.risk import explain_lottery
from tests.product.limits import (
    CAPPED,
    STICKY,
    assert_past_the_memory_limit,
    assert_refused_at,
    bets,
    bif,
    capped,
    clique,
    coins,
    cycle,
    dense,
    dice,
    dynamic,
    fan,
    flags,
    hmm,
    kalman,
    links,
    names,
    noisy,
    one_column,
    shared_parity,
    steps_on_the_page,
    tied,
    watched,
    with_no_memory_limit,
    written,
)

pytestmark = CAPPED

PAST_THE_MEMORY_LIMIT = {
    "policy": lambda: watched(40).solve(),
    "exact draws": lambda: clique(46).sample(1),
    "product of factors": lambda: dice(1, 10_000)[0].factor * dice(2, 10_000)[1].factor,
    "smoothing": lambda: pr.HMM(np.eye(500)[0], np.eye(500), np.ones((500, 1))).smooth(
        np.zeros(10**6, int)
    ),
    "gibbs chains": lambda: coins(20_000).marginals(pr.Gibbs(10**6, chains=10_000)),
    "exact inference": lambda: clique(46).marginals(),
    "joint table": lambda: coins(40).query(*names(40)),
    "enumeration": lambda: coins(40).query(*names(40), method=pr.Enumeration()),
    "noisy table in full": lambda: noisy(40).table("E").probabilities,
    "sample": lambda: coins(5).sample(10**10),
    "predictions": lambda: pr.BayesNet(
        [*dice(1, 5000), pr.Table("A", [0, 1], probabilities=[0.5, 0.5])]
    ).predict({"A": np.zeros(10**6, np.int8)}, "v0"),
    "fitted tables": lambda: pr.fit(pr.Graph(fan(28)), flags(28)),
    "chain path": lambda: cycle(2).sample(10**11, start=0),
    "hmm forecast": lambda: hmm().forecast([0], steps=10**11),
    "hmm sample": lambda: hmm().sample(10**11),
    "kalman sample": lambda: kalman().sample(10**11),
    "particles": lambda: hmm().filter([0], method=pr.Particles(10**10)),
    "interface": lambda: dynamic(40).filter({"v0": [True]}),
    "unrolling": lambda: dynamic(2).unroll(10**9),
}

FIXED = {
    "gzip": (
        "1,000,000,000",
        lambda: pr.load(written("a.bif.gz", gzip.compress(b" " * 10**7) * 101)),
    ),
    "numbers in a file": ("100,000,000", lambda: pr.load(bif(30, 2))),
    "parents in a file": ("60", lambda: pr.load(bif(61, 1))),
    "nested blocks": ("100", lambda: pr.load(written("a.net", "net {" * 10**5))),
    "nested elements": (
        "100",
        lambda: pr.load(written("a.xml", "<BIF>" * 10**5 + "</BIF>" * 10**5)),
    ),
    "nested toml": ("hundreds", lambda: pr.load(written("a.toml", "a = " + "[" * 10**5))),
    "nested json": ("hundreds", lambda: pr.load(written("a.json", "[" * 10**6))),
    "dtd defaults": (
        "200",
        lambda: pr.load(
            written("a.xml", f'<!DOCTYPE BIF [<!ATTLIST BIF a CDATA "{"x" * 201}">]><BIF/>')
        ),
    ),
    "uai states": ("1,000,000", lambda: pr.load(written("a.uai", "MARKOV 2 600000 700000 0"))),
    "noisy table written": ("1,000,000", lambda: pr.save(noisy(20), "a.bif")),
    "line": ("50,000,000", lambda: coins(1).predict(written("a.csv", "v0" * 25_000_001), [])),
    "cell": (
        "131,072",
        lambda: coins(1).predict(written("a.csv", 'v0,a\n1,5" ' + "x" * 140_000), []),
    ),
    "states from data": ("10,000", lambda: one_column(names(10_001))),
    "declared states": ("10,000", lambda: one_column([0], states={"A": 10**12})),
    "bins": ("1,000", lambda: one_column([0.5], bins={"A": 10**12})),
    "weights": ("1e+100", lambda: one_column([0], weights=[1e101])),
    "parents to fit": ("60", lambda: pr.fit(pr.Graph(fan(61)), flags(61, [0]))),
    "parents to learn": ("12", lambda: pr.learn(flags(13), required=fan(13))),
    "draws": ("1,000,000,000,000", lambda: pr.LikelihoodWeighting(10**12 + 1)),
    "chains": ("10,000", lambda: pr.Gibbs(10**6, chains=10_001)),
    "estimate": ("50,000,000", lambda: coins(26).query(*names(26), method=pr.Rejection(10))),
    "tied block": ("30,000,000", lambda: tied(40).query("v0", method=pr.Gibbs(100))),
    "tied sweep": ("100,000", lambda: tied(18).query("v0", method=pr.Gibbs(100))),
    "risk profile": ("2,000,000", lambda: bets(3, 130).solve().risk_profile),
    "risk products": ("100,000,000", lambda: bets(2, 10_001).solve().risk_profile),
    "gaussian reading": (
        "1e+150",
        lambda: pr.HMM([0.5, 0.5], STICKY, pr.Gaussian([0, 1], sd=[1, 1])).filter([1e151]),
    ),
    "hitting time": ("1.8e308", lambda: pr.MarkovChain([[1, 1e-320], [0, 1]]).hitting_times(1)),
    "plotted states": ("24", lambda: kalman(25).filter(np.zeros((1, 25))).plot()),
    "worked joint": (
        "5,000",
        lambda: pr.BayesNet.explain_from_joint(coins(13).query(*names(13)), names(13)),
    ),
    "worked samples": (
        "30,000",
        lambda: links(15_001).explain("v15000", method=pr.Rejection(2, seed=0)),
    ),
    "utility": ("1e+300", lambda: pr.DecisionNet({}, {"D": [0, 1]}, {"U | D": {0: 0, 1: 1e301}})),
    "poisson rate": ("1e+15", lambda: pr.HMM([0.5, 0.5], STICKY, pr.Poisson([1, 1e16]))),
    "picture nodes": ("20,000", lambda: pr.draw(pr.Graph(variables=names(20_001))).svg()),
    "picture arcs": ("100,000", lambda: pr.draw(dense(450)).svg()),
    "worked assignment": (
        "5,000",
        lambda: coins(5001).given(dict.fromkeys(names(5001), True)).explain(),
    ),
    "worked enumeration": ("20,000", lambda: links(16).explain("v15", method=pr.Enumeration())),
    "worked factors": ("2,000", lambda: links(2001).explain("v2000", method=pr.Elimination())),
    "worked products": ("200,000", lambda: clique(17).explain("v0", method=pr.Elimination())),
    "worked tables": (
        "1,000",
        lambda: (
            links(1002)
            .given(dict.fromkeys(names(1002)[1:], True))
            .explain("v0", method=pr.Enumeration())
        ),
    ),
    "worked lottery": ("10,000", lambda: explain_lottery(dict.fromkeys(range(10_001), 1 / 10_001))),
    "worked probabilities": ("20,000", lambda: bets(1, 20_001).explain_solve()),
    "worked answer": ("10,000", lambda: coins(14).explain(*names(14))),
    "worked draws": (
        "100,000,000",
        lambda: links(2).explain("v1", method=pr.Rejection(10**9, seed=0)),
    ),
    "worked counts": ("30,000", lambda: pr.fit(pr.Graph(fan(14)), flags(14)).explain_counts()),
    "worked states": ("100", lambda: cycle(101).explain_after(1, start=0)),
    "worked steps": ("2,000", lambda: hmm().explain_filter([0] * 2001)),
    "worked equations": ("30", lambda: cycle(31).explain_stationary()),
    "worked kalman size": ("8", lambda: kalman(9).explain_filter(np.zeros((1, 9)))),
    "worked kalman steps": ("500", lambda: kalman().explain_filter(np.zeros(501))),
    "worked decision": ("300", lambda: bets(301).explain_solve()),
    "steps on the page": ("20", lambda: steps_on_the_page(21)),
    "entries to count": (
        "2,147,483,648",
        lambda: with_no_memory_limit(lambda: pr.fit(pr.Graph(fan(31)), flags(31))),
    ),
    "search for parents": (
        "50,000,000",
        lambda: pr.BayesNet.from_joint(shared_parity(9), names(19)),
    ),
    "worked outcomes": ("200", lambda: bets(8).explain_value_of_information(names(8))),
}


@pytest.mark.parametrize("job", PAST_THE_MEMORY_LIMIT.values(), ids=PAST_THE_MEMORY_LIMIT)
def test_the_memory_limit(job, tmp_path):
    assert_past_the_memory_limit(job, tmp_path)


@pytest.mark.parametrize(("figure", "job"), FIXED.values(), ids=FIXED)
def test_a_fixed_limit(figure, job, tmp_path):
    assert_refused_at(figure, job, tmp_path)


def test_symbols_that_an_hmm_takes_from_data(tmp_path):
    refusal = capped(lambda: pr.HMM.learn(names(1001), 2), tmp_path)
    assert isinstance(refusal, pr.DataError)
    assert "1,001 different values" in str(refusal)
