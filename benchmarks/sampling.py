"""Sampling against pyAgrum and, where `Rscript` has it, bnlearn: `python -m benchmarks.sampling`.

Each side makes a run of a size that suits it, and times are scaled to a million draws or updates.
Set RSCRIPT to use an R that is not on the path.
"""

import gzip
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyagrum as gum

import priory as pr
from benchmarks.harness import Comparison, network_path, seconds

NETWORKS = ["asia", "alarm", "insurance", "hepar2", "andes"]
RSCRIPT = shutil.which(os.environ.get("RSCRIPT", "Rscript"))

R_PROGRAM = """
library(bnlearn)
given <- commandArgs(TRUE)
net <- read.bif(given[1]); n <- as.integer(given[2]); target <- given[3]
pairs <- matrix(given[-(1:3)], 2); evidence <- as.list(setNames(pairs[2, ], pairs[1, ]))
prior <- function() rbn(net, n)
weighted <- function() cpdist(net, nodes = target, evidence, method = "lw", n = n)
timed <- function(call) median(replicate(3, system.time(call())[["elapsed"]]))
set.seed(0)
draws <- weighted(); weights <- attr(draws, "weights")
first <- function(frame) as.integer(frame[[target]]) == 1
cat(timed(prior), timed(weighted), mean(first(prior())), weighted.mean(first(draws), weights))
"""


class Case:
    """A network in each library, some findings on its leaves, and a variable to ask about."""

    def __init__(self, name, path):
        self.name, self.path = name, path
        self.net, self.theirs = pr.load(path), gum.loadBN(str(path))
        leaves = [v for v in self.net.variables if not self.net.children(v)]
        row = self.net.sample(1, seed=0).row(0, named=True)
        self.evidence = {leaf: str(row[leaf]) for leaf in leaves[:8]}
        self.belief = self.net.given(self.evidence)
        self.free = [v for v in self.net.variables if v not in self.evidence]
        answers = self.belief.marginals()
        self.target = min(self.free, key=lambda v: abs(np.asarray(answers[v])[0] - 0.5))
        self.first = self.net.states(self.target)[0]

    def check(self, model, share, draws):
        truth = model.query(self.target)[self.first]
        assert abs(share - truth) < 3 / np.sqrt(draws), (self.name, share, truth)


def weak_grid(folder, side):
    """A network so loosely coupled that Gibbs resamples every variable by itself."""
    rng = np.random.default_rng(0)
    tables = []
    for i, j in np.ndindex(side, side):
        parents = [f"X{k}_{m}" for k, m in ((i - 1, j), (i, j - 1)) if min(k, m) >= 0]
        chance = rng.uniform(0.3, 0.7, [2] * len(parents))
        tables.append(
            pr.Table(f"X{i}_{j}", ["a", "b"], parents, np.stack([chance, 1 - chance], -1))
        )
    pr.save(pr.BayesNet(tables), folder / "grid.bif")
    return Case(f"weak grid, {side} by {side}", folder / "grid.bif")


def our_prior(case, n, budget):
    frame = case.net.sample(n, seed=0)
    case.check(case.net, (frame[case.target] == case.first).mean(), n)
    return seconds(lambda: case.net.sample(n, seed=0), budget) / n


def their_prior(case, n, budget):
    def draw():
        generator = gum.BNDatabaseGenerator(case.theirs)
        generator.drawSamples(n)
        return generator

    # Its frame takes longer to make than its draws, and is left out of its time.
    case.check(case.net, (draw().to_pandas()[case.target] == str(case.first)).mean(), n)
    return seconds(draw, budget) / n


def our_method(case, method, budget, alone=False):
    def ask():
        if alone:
            return case.belief.query(case.target, method=method)
        return case.belief.marginals(method=method)[case.target]

    case.check(case.belief, ask()[case.first], ask().effective_samples)
    return seconds(ask, budget) / method.n


def their_method(case, kind, n, budget):
    def ask():
        engine = kind(case.theirs)
        engine.setEvidence(case.evidence)
        engine.setEpsilon(0)
        engine.setMinEpsilonRate(0)
        engine.setMaxTime(1e6)
        engine.setMaxIter(n)
        engine.setPeriodSize(n)
        if kind is gum.GibbsSampling:
            engine.setBurnIn(0)
            engine.setDrawnAtRandom(False)
            engine.setNbrDrawnVar(len(case.free))
        engine.makeInference()
        return engine

    engine = ask()
    if kind is gum.WeightedSampling:  # Its Gibbs chain is trapped by tables with zeros.
        worth = case.belief.query(case.target, method=pr.LikelihoodWeighting(n, seed=0))
        case.check(case.belief, engine.posterior(case.target)[0], worth.effective_samples)
    return seconds(ask, budget) / engine.nbrIterations()


def bnlearn(case, n):
    """Seconds for each draw from the prior, and for each weighted draw."""
    pairs = [text for pair in case.evidence.items() for text in pair]
    call = [RSCRIPT, "-e", R_PROGRAM.strip().replace("\n", "; "), case.path, str(n), case.target]
    printed = subprocess.run([*call, *pairs], capture_output=True, text=True, check=True).stdout
    prior, weighted, prior_share, weighted_share = map(float, printed.split())
    worth = case.belief.query(case.target, method=pr.LikelihoodWeighting(n, seed=0))
    case.check(case.net, prior_share, n)
    case.check(case.belief, weighted_share, worth.effective_samples)
    return prior / n, weighted / n


def has_bnlearn():
    call = [RSCRIPT, "-e", "library(bnlearn)"]
    return RSCRIPT and not subprocess.run(call, capture_output=True, check=False).returncode


def report(title, peer, rows):
    with Comparison(title, peer) as table:
        for name, ours, theirs in rows:
            table.add(name, ours * 1e6, theirs * 1e6)


def compare(cases, grid, quick):
    budget, n, few = (0, 20_000, 300) if quick else (0.4, 1_000_000, 3000)
    weighting = pr.LikelihoodWeighting(n, seed=0)
    priors = {case: our_prior(case, n, budget) for case in cases}
    report(
        "A million draws from the prior, as a frame",
        "pyAgrum",
        ((c.name, priors[c], their_prior(c, few, budget)) for c in cases),
    )
    report(
        "Likelihood weighting: every marginal from a million draws",
        "pyAgrum",
        (
            (
                c.name,
                our_method(c, weighting, budget),
                their_method(c, gum.WeightedSampling, few, 0),
            )
            for c in cases
        ),
    )
    report(
        "Gibbs: a million updates of one variable, alone or within a block",
        "pyAgrum",
        (
            (
                c.name,
                our_method(c, pr.Gibbs(n // 10, burn_in=0, seed=0), budget) / len(c.free),
                their_method(c, gum.GibbsSampling, few // 10, 0) / len(c.free),
            )
            for c in (*cases, grid)
        ),
    )
    if not has_bnlearn():
        print("\nR's bnlearn was not found, so it is left out.")
        return
    theirs = {case: bnlearn(case, n // 4) for case in cases}
    report(
        "A million draws from the prior, as a frame",
        "bnlearn",
        ((c.name, priors[c], theirs[c][0]) for c in cases),
    )
    report(
        "Likelihood weighting: one variable from a million draws",
        "bnlearn",
        ((c.name, our_method(c, weighting, budget, alone=True), theirs[c][1]) for c in cases),
    )


def main(quick=False):
    with tempfile.TemporaryDirectory() as name:
        folder, cases = Path(name), []
        for network in NETWORKS[1:2] if quick else NETWORKS:
            path = folder / f"{network}.bif"
            path.write_bytes(gzip.decompress(network_path(network).read_bytes()))
            cases.append(Case(network, path))
        compare(cases, weak_grid(folder, 4 if quick else 10), quick)


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
