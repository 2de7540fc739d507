"""Smoothing a dynamic network, against pyAgrum's faster engine on the unrolled network."""

import sys

import numpy as np
import pyagrum as gum

import priory as pr
from benchmarks.harness import Comparison, seconds


def coupled_chains(count, sensors):
    """Hidden chains that each depend on a neighbour, and sensors that read them in turn."""
    rng = np.random.default_rng(count)

    def table(name, parents):
        return pr.Table(name, ["a", "b"], parents, rng.dirichlet([2, 2], [2] * len(parents)))

    chains = [f"X{i}" for i in range(count)]
    initial = [table(name, []) for name in chains]
    initial += [table(f"Y{i}", [chains[i % count]]) for i in range(sensors)]
    transition = [
        table(name, [f"{other}[-1]" for other in chains[max(i - 1, 0) : i + 1]])
        for i, name in enumerate(chains)
    ]
    return pr.DynamicNet(initial, transition), chains


def peer_network(net):
    peer = gum.BayesNet()
    for table in net.tables:
        peer.add(gum.LabelizedVariable(table.name, "", list(table.states)))
    for table in net.tables:
        for parent in reversed(table.parents):  # pyAgrum's first parent changes fastest.
            peer.addArc(parent, table.name)
        peer.cpt(table.name).fillWith(table.probabilities.ravel().tolist())
    return peer


def compare(table, name, dbn, hidden, steps, budget):
    readings = dbn.sample(steps, seed=0).drop(hidden)
    peer = peer_network(dbn.unroll(steps))
    findings = {f"{v}[{t}]": s for t, row in enumerate(readings.to_dicts()) for v, s in row.items()}
    targets = [peer.idFromName(f"{v}[{t}]") for t in range(steps) for v in hidden]

    def ours():
        return dbn.smooth(readings, variables=hidden)

    def peer_seconds(kind):
        engine = kind(peer)

        def theirs():
            engine.setEvidence(findings)
            engine.makeInference()
            return [engine.posterior(target) for target in targets]

        answer = np.concatenate([posterior.toarray() for posterior in theirs()])
        np.testing.assert_allclose(ours().to_numpy().ravel(), answer, atol=1e-6)
        return seconds(theirs, budget)

    best = min(map(peer_seconds, (gum.LazyPropagation, gum.ShaferShenoyInference)))
    table.add(f"{name}, {steps:,} steps", seconds(ours, budget), best)


def main(quick=False):
    pr.settings.compile = "always"
    # Sequences are short because pyAgrum's unscaled products underflow on longer ones.
    cases = [("wear", pr.example("wear"), ["Load", "Wear"], steps) for steps in (10, 300)]
    for count, sensors, steps in ((1, 20, 40), (4, 4, 150), (7, 7, 80), (10, 10, 50)):
        cases.append((f"{count} chains, {sensors} sensors", *coupled_chains(count, sensors), steps))
    with Comparison("Smoothing a dynamic network", "pyAgrum") as table:
        for name, dbn, hidden, steps in cases:
            compare(table, name, dbn, hidden, 4 if quick else steps, 0 if quick else 0.5)


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
