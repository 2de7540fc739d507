"""A user's program, for mypy to check. It also runs, which shows that the types are true."""

from pathlib import Path
from typing import assert_type

import numpy as np
import polars as pl

import priory as pr

net = pr.example("burglary")
belief = net.given(John=True)
cases = net.sample(20, seed=0)
hmm, vehicle, wear = pr.example("machine"), pr.example("vehicle"), pr.example("wear")
chain = pr.MarkovChain({"a": {"a": 0.5, "b": 0.5}, "b": {"a": 1}})
lagged = pr.Graph([("John[-1]", "John")])
log = hmm.sample(5, seed=0)
log.write_csv("log.csv")

answers: list[tuple[object, type]] = [
    (assert_type(belief, pr.Belief), pr.Belief),
    (assert_type(belief.query("Alarm"), pr.Distribution), pr.Distribution),
    (assert_type(belief.query("Alarm", by="Burglary"), pr.Table), pr.Table),
    (assert_type(belief.query("Alarm", method=pr.Gibbs(2000, seed=0)), pr.Estimate), pr.Estimate),
    (assert_type(belief.marginals()["Mary"], pr.Distribution), pr.Distribution),
    (assert_type(belief.query("Alarm", "Mary").query("Mary"), pr.Distribution), pr.Distribution),
    (assert_type(belief.next_tests("Burglary")[0].bits, float), float),
    (assert_type(pr.example("oil").query("Oil"), pr.Distribution), pr.Distribution),
    (assert_type(pr.example("oil").solve(), pr.Solution), pr.Solution),
    (assert_type(cases, pl.DataFrame), pl.DataFrame),
    (assert_type(net.predict(cases, "Burglary"), pl.DataFrame), pl.DataFrame),
    (assert_type(net.predict({"John": [True]}, missing=["?"]), pl.DataFrame), pl.DataFrame),
    (assert_type(pr.NaiveBayes.fit(cases, "John").classify(cases), pl.Series), pl.Series),
    (assert_type(pr.fit(net.graph, cases), pr.FittedNet), pr.FittedNet),
    (assert_type(pr.fit(lagged, cases, by=False), pr.DynamicNet), pr.DynamicNet),
    (assert_type(hmm.filter(log), pr.Beliefs), pr.Beliefs),
    (assert_type(hmm.smooth("log.csv")[0], pr.Distribution), pr.Distribution),
    (assert_type(hmm.smooth([{"heat": 60.0}, None]), pr.Beliefs), pr.Beliefs),
    (assert_type(hmm.smooth([log, log]), pr.Several[pr.Beliefs]), pr.Several),
    (assert_type(hmm.viterbi([Path("log.csv")])[0], pr.StatePath), pr.StatePath),
    (assert_type(hmm.forecast(steps=2), pr.Forecast), pr.Forecast),
    (assert_type(hmm.filter(log).to_frame("polars"), pl.DataFrame), pl.DataFrame),
    (assert_type(hmm.tracker().step(heat=60), pr.Distribution), pr.Distribution),
    (assert_type(chain.smooth(["a", None, "b"]), pr.Beliefs), pr.Beliefs),
    (assert_type(chain.filter([["a"], ["b"]]), pr.Several[pr.Beliefs]), pr.Several),
    (assert_type(vehicle.smooth([[1, 9.5], None]), pr.Estimates), pr.Estimates),
    (assert_type(vehicle.smooth([np.ones((3, 2))]), pr.Several[pr.Estimates]), pr.Several),
    (assert_type(vehicle.filter(np.ones((3, 2)))[0]["speed"], float), float),
    (assert_type(wear.filter(wear.sample(3)), pl.DataFrame), pl.DataFrame),
    (assert_type(wear.smooth([wear.sample(3)]), pr.Several[pl.DataFrame]), pr.Several),
]


def mistakes() -> None:
    """mypy reports an ignore that hides nothing, so each of these must be caught."""
    belief.query("Alarm").standard_error  # type: ignore[attr-defined]  # noqa: B018
    hmm.smooth(log).means  # type: ignore[attr-defined]  # noqa: B018
    hmm.filter(log, misisng=[])  # type: ignore[call-overload]
