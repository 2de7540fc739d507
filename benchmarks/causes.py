"""Adjustment sets and formulas on andes, against pyAgrum's."""

import gzip
import multiprocessing
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyagrum as gum

import priory as pr
from benchmarks.harness import Comparison, network_path, seconds


def questions(graph, count):
    """Causes, each with one of its descendants."""
    random, found = np.random.default_rng(0), []
    while len(found) < count:
        cause = int(random.integers(len(graph.variables)))
        if below := sorted(graph.with_descendants([cause]) - {cause}):
            found.append((graph.variables[cause], graph.variables[random.choice(below)]))
    return found


def peer_seconds(call):
    """As `seconds`, or None where the peer's search through subsets takes over two seconds."""
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    child = context.Process(target=lambda: results.put(seconds(call, 0.02)))
    child.start()
    child.join(2)
    child.kill()
    return None if results.empty() else results.get()


def main(quick=False):
    name = "asia" if quick else "andes"
    graph = pr.load(network_path(name)).graph
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "net.bif")).write_bytes(
            gzip.decompress(network_path(name).read_bytes())
        )
        peer = gum.CausalModel(gum.loadBN(str(path)))
    pairs = questions(graph, 2 if quick else 8)
    with Comparison(f"Adjustment sets on {name}", "pyAgrum") as table:
        for x, y in pairs:
            if theirs := peer_seconds(partial(peer.backDoor, x, y)):
                assert graph.check_adjustment(x, y, map(peer.nameFromId, peer.backDoor(x, y)))
            table.add(f"{x} on {y}", seconds(partial(graph.adjustment_set, x, y), 0.05), theirs)
    with Comparison(f"Formulas for an effect on {name}", "pyAgrum") as table:
        for x, y in pairs:
            theirs = peer_seconds(partial(gum.CausalImpact, peer, on=y, doing=x))
            table.add(f"{x} on {y}", seconds(partial(graph.identify, y, x), 0.05), theirs)


if __name__ == "__main__":
    main("--quick" in sys.argv)
