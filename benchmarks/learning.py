"""Learning beside pyAgrum, scikit-learn, FLOP and, where `Rscript` has it, bnlearn.

Set RSCRIPT to use an R that is not on the path. `--wide` adds andes to the structure search.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import flopsearch
import numpy as np
import pandas as pd
import pyagrum as gum
from sklearn.naive_bayes import CategoricalNB

import priory as pr
from benchmarks.harness import SHARED, Comparison, network_path, seconds
from benchmarks.predict import load_in_pyagrum
from benchmarks.sampling import RSCRIPT, has_bnlearn
from priory.runtime.settings import thread_count
from tests.mixed_networks import reference_net

SEARCHED = ["asia", "sachs", "child", "alarm", "insurance", "hepar2"]

R_START = """
library(bnlearn)
given <- commandArgs(TRUE)
d <- read.csv(given[1], colClasses = "factor", na.strings = "", check.names = FALSE)
timed <- function(call, n) median(replicate(n, system.time(call())[["elapsed"]]))
"""
R_FIT = """
d <- d[rep(seq_len(nrow(d)), as.integer(given[2])), ]; rownames(d) <- NULL
g <- model2network(given[3])
cat(timed(function() bn.fit(g, d), 5), sprintf("%.6f", score(g, d, type = "loglik")))
"""
R_TABU = """
taken <- timed(function() g <<- tabu(d, score = "bic"), as.integer(given[2]))
cat(taken, sprintf("%.6f", score(g, d, type = "bic")), "")
cat(sprintf("%.6f", score(model2network(given[3]), d, type = "bic")))
"""


def main(quick=False, wide=False):
    budget = 0 if quick else 0.5
    with Comparison("An EM iteration, per row, with 20% blank", "pyAgrum") as table:
        for name in ["asia"] if quick else ["alarm", "hepar2"]:
            table.add(name, *em(name, 200 if quick else 1200, budget))
    with Comparison("Naive Bayes with 20 features: fit and predict", "scikit-learn") as table:
        for row in naive_bayes(2000 if quick else 1_000_000, budget):
            table.add(*row)
    with Comparison("Gaussian structure from 10,000 rows", "FLOP, 20 restarts") as table:
        for name in ["ecoli70"] if quick else ["ecoli70", "magic-niab"]:
            table.add(*gaussian_structure(name, 10_000, budget))
    if not has_bnlearn():
        print("\nbnlearn was not found, so counting and structure are not compared.")
        return
    with Comparison("Counting a million rows of categorical columns", "bnlearn") as table:
        for name in ["asia"] if quick else ["alarm", "hepar2"]:
            table.add(name, *counting(name, 200 if quick else 50_000, budget))
    with Comparison("Structure from 50,000 rows", "bnlearn's tabu") as table:
        for name in ["asia"] if quick else SEARCHED + ["andes"] * wide:
            table.add(*structure(name, 2000 if quick else 50_000, budget))


def em(name, rows, budget):
    """Both start from uniform tables. Each time is for the iterations alone, by difference."""
    net, theirs = pr.load(network_path(name)), load_in_pyagrum(name)
    drawn = net.sample(rows, seed=0, backend="pandas").astype(str)
    cases = drawn.mask(np.random.default_rng(0).random(drawn.shape) < 0.2, "?")

    start = pr.BayesNet(
        pr.Table(t.name, t.states, t.parents, np.full(t.shape, 1 / t.shape[-1])) for t in net.tables
    )
    for v in net.variables:
        theirs.cpt(v).fillWith(1).normalizeAsCPT()

    def ours(iterations):
        return pr.fit(start, cases, 1, max_iterations=iterations, tolerance=0)

    def peer(iterations):
        learner = gum.BNLearner(cases, theirs, ["?"])
        learner.setNumberOfThreads(thread_count())
        learner.useSmoothingPrior(1)
        learner.useEMWithDiffCriterion(1e-12, 0.0)
        learner.EMsetMaxIter(iterations)
        started = time.perf_counter()
        fitted = learner.learnParameters(theirs)
        return fitted, time.perf_counter() - started, learner.EMnbrIterations()

    (_, short, few), (fitted, long, many) = peer(1), peer(3)
    expected = np.hstack([gum.getPosterior(fitted, target=v).toarray() for v in net.variables])
    # When pyAgrum stops early, it gives the model from before its last iteration. Our steps
    # differ a little on the way to the same limit: blanks with nothing seen below are summed out.
    owns = (np.hstack(list(ours(n).marginals().values())) for n in (many, many - 1))
    assert any(np.allclose(own, expected, atol=0.003) for own in owns)
    each = (seconds(lambda: ours(101), budget) - seconds(lambda: ours(1), budget)) / 100
    return each / rows, ((long - short) / (many - few) if many > few else long / many) / rows


def naive_bayes(rows, budget):
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=rows)
    features = (rng.integers(4, size=(20, rows)) + classes * (rng.random((20, rows)) < 0.3)).T
    frame = pd.DataFrame(features).add_prefix("F").assign(Class=classes)

    def ours():
        return pr.NaiveBayes.fit(frame, "Class")

    def theirs():
        return CategoricalNB().fit(features, classes)

    expected = theirs().predict_proba(features)
    np.testing.assert_allclose(ours().predict(frame).iloc[:, :3], expected, atol=1e-9)
    np.testing.assert_array_equal(ours().classify(frame), expected.argmax(axis=1))
    for case, own, peer in (
        ("posteriors", lambda: ours().predict(frame), lambda: theirs().predict_proba(features)),
        ("classes", lambda: ours().classify(frame), lambda: theirs().predict(features)),
    ):
        yield f"{rows:,} rows, {case}", seconds(own, budget), seconds(peer, budget)


def counting(name, rows, budget, copies=20):
    net = pr.load(network_path(name))
    some = net.sample(rows, seed=0, backend="pandas")
    cases = pd.concat([some] * copies, ignore_index=True)
    theirs, log_likelihood = run_r(R_FIT, some, copies, net)
    np.testing.assert_allclose(pr.fit(net.graph, cases).fit_report.log_likelihood, log_likelihood)
    return seconds(lambda: pr.fit(net.graph, cases), budget), theirs


def structure(name, rows, budget):
    cases = pr.load(network_path(name)).sample(rows, seed=0, backend="pandas")
    cases = cases.loc[:, cases.nunique() > 1]  # bnlearn refuses a column with one value.
    return search(name, cases, budget)


def search(name, cases, budget):
    # bnlearn reads a file, and so has no parameters for a state that never occurs.
    categorical = cases.select_dtypes("category")
    cases = cases.assign(**{v: categorical[v].cat.remove_unused_categories() for v in categorical})
    net = pr.learn(cases)
    theirs, their_score, our_score = run_r(R_TABU, cases, 3 if cases.shape[1] < 50 else 1, net)
    np.testing.assert_allclose(net.score, our_score)
    assert our_score >= their_score - 1e-4
    case = f"{name}, BIC {our_score - their_score:+,.1f}"
    return case, seconds(lambda: pr.learn(cases), budget), theirs


def gaussian_structure(name, rows, budget):
    """FLOP's penalty of 1 is the usual BIC. Our time includes reading and fitting."""
    drawn = reference_net(SHARED / "hybrid" / f"{name}.json.gz").sample(
        rows, seed=0, backend="pandas"
    )
    cases = drawn[np.random.default_rng(0).permutation(drawn.columns)]
    numbers = np.ascontiguousarray(cases)

    def theirs():
        return flopsearch.flop(numbers, 1.0, restarts=20)

    fitted = pr.fit(extension(theirs(), list(cases)), cases)
    their_score = fitted.fit_report.log_likelihood - np.log(rows) / 2 * fitted.free_parameters
    gain = pr.learn(cases).score - their_score
    assert gain > -2, gain  # Both are heuristics, and FLOP takes no seed.
    case = f"{name}, BIC {gain:+,.1f}"
    return case, seconds(lambda: pr.learn(cases), budget), seconds(theirs, budget)


def extension(pattern, names):
    """A graph in FLOP's class, where 1 is an arc and 2 an edge (Dor and Tarsi, 1992)."""
    linked, left, arcs = (pattern + pattern.T > 0), np.ones(len(names), bool), []
    np.fill_diagonal(linked, True)
    while left.any():
        sink = next(
            v
            for v in np.flatnonzero(left)
            if not (pattern[v, left] == 1).any()
            and linked[np.ix_(left & (pattern[v] == 2), left & linked[v])].all()
        )
        left[sink] = False
        arcs += [(names[v], names[sink]) for v in np.flatnonzero(left & linked[sink])]
    return pr.Graph(arcs, names)


def run_r(program, cases, number, net):
    families = (":".join(net.parents(v)) for v in net.variables)
    model = "".join(
        f"[{v}{'|' * bool(p)}{p}]" for v, p in zip(net.variables, families, strict=True)
    )
    with tempfile.TemporaryDirectory() as folder:
        script, table = Path(folder) / "run.R", Path(folder) / "cases.csv"
        script.write_text(R_START + program)
        cases.to_csv(table, index=False)
        call = [RSCRIPT, script, table, str(number), model]
        return list(map(float, subprocess.check_output(call, text=True).split()))


if __name__ == "__main__":
    main(quick="--quick" in sys.argv, wide="--wide" in sys.argv)
