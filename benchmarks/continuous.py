"""Continuous variables against pgmpy and pyAgrum's `clg`: `python -m benchmarks.continuous`."""

import itertools
import json
import time
import tracemalloc

import numpy as np
import pandas as pd
import pyagrum.clg as clg
from pgmpy.factors.continuous import LinearGaussianCPD
from pgmpy.models import LinearGaussianBayesianNetwork

import priory as pr
from benchmarks.harness import SHARED, Comparison, duration, seconds
from tests.mixed_networks import chain, reference_net

NETWORKS = ("ecoli70", "magic-niab")
ROWS = (100, 10_000, 100_000)


def load(name):
    return reference_net(SHARED / "hybrid" / f"{name}.json.gz")


def in_pgmpy(net):
    model = LinearGaussianBayesianNetwork(net.graph.edges)
    model.add_nodes_from(net.variables)
    for table in net.tables:
        beta, sd = [table.intercepts.item(), *table.slopes], table.variances.item() ** 0.5
        model.add_cpds(LinearGaussianCPD(table.name, beta, sd, list(table.parents)))
    return model


def in_pyagrum(net):
    model = clg.CLG()
    for table in net.tables:
        sd = table.variances.item() ** 0.5
        model.add(clg.GaussianVariable(table.name, table.intercepts.item(), sd))
    for table in net.tables:
        for parent, slope in zip(table.parents, table.slopes.tolist(), strict=True):
            model.addArc(parent, table.name, slope)
    return model


def cases(net, count=40):
    """Five findings each, on other variables each time."""
    rng = np.random.default_rng(0)
    return [
        {name: row[name] for name in rng.choice(net.variables, 5, replace=False).tolist()}
        for row in net.sample(count, seed=0).iter_rows(named=True)
    ]


def in_turn(answer, questions):
    turns = itertools.cycle(questions)
    return seconds(lambda: answer(next(turns)))


def marginals(name, rows_of):
    net = load(name)
    every, theirs = cases(net), in_pgmpy(net)
    frames = [pd.DataFrame([findings]) for findings in every]
    answers = net.given(every[0]).marginals()
    free, means, covariance = theirs.predict_probability(frames[0])
    assert np.allclose([answers[v].mean for v in free], means[0], atol=1e-5)
    assert np.allclose([answers[v].variance for v in free], covariance.diagonal(), atol=1e-5)

    def read_singly(findings):
        return [(each.mean, each.sd) for each in net.given(findings).marginals().values()]

    ours = in_turn(lambda findings: np.asarray(net.given(findings).marginals()), every)
    peer = in_turn(theirs.predict_probability, frames)
    rows_of["pgmpy"].append((f"{name}, as an array", ours, peer))
    rows_of["pgmpy"].append((f"{name}, an object for each", in_turn(read_singly, every), peer))

    engine, started = clg.CLGVariableElimination(in_pyagrum(net)), time.perf_counter()
    engine.updateEvidence(every[0])
    found = [engine.posterior(v).mu() for v in free]
    rows_of["pyAgrum"].append((name, ours, time.perf_counter() - started))
    assert np.allclose(found, means[0], atol=1e-4)


def predictions(name, count):
    net = load(name)
    theirs, target = in_pgmpy(net), net.variables[len(net.variables) // 2]
    frame = net.sample(count, seed=0, backend="pandas").drop(columns=target)
    blanked = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.2)
    found = net.predict(frame, target)[f"{target}_mean"]
    assert np.allclose(found, theirs.predict(frame)[target], atol=1e-4)
    calls = (
        lambda: net.predict(frame, target),
        lambda: theirs.predict(frame),
        lambda: net.predict(blanked, target),
    )
    return (f"{name}, {count:,} rows", *map(seconds, calls))


def measured(call, *arguments):
    """The time of a call, and the most memory that a second one takes."""
    started = time.perf_counter()
    call(*arguments)
    taken = time.perf_counter() - started
    tracemalloc.start()
    call(*arguments)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return f"{duration(taken)} | {peak / 1e6:,.0f} MB"


def first_marginals(tables, findings):
    return np.asarray(pr.BayesNet(tables).given(findings).marginals())


def main():
    pr.settings.compile = "always"
    rows_of = {"pgmpy": [], "pyAgrum": []}
    for name in NETWORKS:
        marginals(name, rows_of)
    for peer, rows in rows_of.items():
        with Comparison("All continuous marginals, for five new findings", peer) as table:
            for row in rows:
                table.add(*row)
    rows = [predictions(name, count) for name in NETWORKS for count in ROWS]
    with Comparison("Predicting a continuous variable from complete rows", "pgmpy") as table:
        for case, ours, theirs, _ in rows:
            table.add(case, ours, theirs)
    print("\n| With 20% blanks | Time | Times that of complete rows |\n|---|--:|--:|")
    for case, ours, _, blanked in rows:
        print(f"| {case} | {duration(blanked)} | {blanked / ours:.1f} |")
    print("\n### Size\n\nFrom the nodes to every mean and deviation.\n")
    print("| Network | Time | Memory |\n|---|--:|--:|")
    for length in (1_000, 10_000, 100_000):
        findings = {f"X{length - 1}": 1.0, f"X{length // 2}": -1.0}
        print(f"| A chain of {length:,} | {measured(first_marginals, chain(length), findings)} |")
    findings = json.loads((SHARED / "hybrid" / "answers.json").read_text())["computed"]["mehra"]
    tables = load("mehra").tables
    print(f"| mehra, nine findings | {measured(first_marginals, tables, findings['findings'])} |")


if __name__ == "__main__":
    main()
