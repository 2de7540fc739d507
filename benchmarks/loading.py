"""Loading files over 1 MB, in each format that pyAgrum reads too."""

import gzip
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyagrum as gum

import priory as pr
from benchmarks.harness import Comparison, network_path, seconds

SUFFIXES = ["bif", "bifxml", "net", "xdsl", "uai"]


def generated(count, states, parents):
    """A band of tables whose numbers need all 17 digits."""
    rng = np.random.default_rng(0)
    labels = [f"s{state}" for state in range(states)]
    tables = []
    for index in range(count):
        own = [f"V{parent}" for parent in range(max(0, index - parents), index)]
        rows = rng.dirichlet(np.ones(states), [states] * len(own))
        tables.append(pr.Table(f"V{index}", labels, own, rows))
    return pr.BayesNet(tables)


def unzipped(name, folder):
    path = folder / f"{name}.bif"
    path.write_bytes(gzip.decompress(network_path(name).read_bytes()))
    return path


def check_same(ours, theirs, suffix):
    """pyAgrum reverses the parents in XDSL and UAI, so compare the numbers in file order."""
    assert theirs.size() == len(ours.variables)
    for table in ours.tables:
        parents = table.parents if suffix in ("xdsl", "uai") else table.parents[::-1]
        numbers = theirs.cpt(table.name).reorganize([table.name, *parents]).toarray()
        np.testing.assert_allclose(numbers.ravel(), table.probabilities.ravel(), atol=1e-5)


def compare(comparison, name, path, budget):
    ours, theirs = partial(pr.load, path), partial(gum.loadBN, str(path))
    check_same(ours(), theirs(), path.suffix[1:])
    case = f"{name}{path.suffix}, {path.stat().st_size / 1e6:.1f} MB"
    comparison.add(case, seconds(ours, budget), seconds(theirs, budget))


def main(quick=False):
    budget = 0 if quick else 0.3
    shared = ["alarm"] if quick else ["munin", "pathfinder", "barley", "diabetes"]
    sizes = {"few-large": (20, 8, 3), "many-small": (5000, 2, 2)}
    if quick:
        sizes = {"tiny": (5, 3, 2)}
    with tempfile.TemporaryDirectory() as name, Comparison("Loading", "pyAgrum") as comparison:
        folder = Path(name)
        models = {name: generated(*size) for name, size in sizes.items()}
        for name in shared:
            compare(comparison, name, unzipped(name, folder), budget)
        models[shared[-1]] = pr.load(network_path(shared[-1]))
        for name, model in models.items():
            if name in shared:  # XDSL cannot hold every state of these.
                model = pr.BayesNet(
                    pr.Table(
                        t.name, [f"s{i}" for i in range(len(t.states))], t.parents, np.asarray(t)
                    )
                    for t in model.tables
                )
            for suffix in SUFFIXES[name in shared :]:
                path = folder / f"{name}.{suffix}"
                pr.save(model, path, numbered=suffix == "uai")
                compare(comparison, name, path, budget)


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
