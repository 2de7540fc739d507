"""`predict` beside a pyAgrum loop, from frame to frame: three targets, leaves 30% blank."""

import gzip
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyagrum as gum

import priory as pr
from benchmarks.harness import Comparison, network_path, seconds
from priory.runtime.settings import thread_count

ROWS = {
    "alarm": 200_000,
    "hepar2": 100_000,
    "andes": 2_000,
    "insurance": 20_000,
    "sachs": 200_000,
    "pathfinder": 2_000,
}


def main(quick=False):
    with Comparison("predict, per row", "pyAgrum loop") as table:
        for name, rows in {"alarm": 200}.items() if quick else ROWS.items():
            table.add(f"{name}, {rows:,} rows", *compare(name, rows, 0.02 if quick else 1))


def compare(name, rows, budget):
    net = pr.load(network_path(name))
    cases, targets = make_cases(net, rows)
    ours = seconds(lambda: net.predict(cases, targets, missing=[]), budget) / rows
    engine, rate = fastest_engine(load_in_pyagrum(name), cases.head(10), targets)
    some = cases.head(max(10, round(rate * budget)))
    # pyAgrum reads a file's numbers in single precision, and does not normalise its rows.
    np.testing.assert_allclose(
        net.predict(some, targets, missing=[]).iloc[:, :-1], loop(engine, some, targets), atol=1e-4
    )
    return ours, seconds(lambda: loop(engine, some, targets), budget) / len(some)


def make_cases(net, rows):
    """Draws of the leaves, as text like that which `pandas.read_csv` gives, and three targets."""
    rng = np.random.default_rng(0)
    leaves = [name for name in net.variables if not net.children(name)]
    inner = [name for name in net.variables if net.children(name)]
    drawn = net.sample(rows, seed=0, backend="pandas")[leaves].astype(str)
    cases = drawn.mask(rng.random(drawn.shape) < 0.3)
    return cases, rng.choice(inner, 3, replace=False).tolist()


def load_in_pyagrum(name):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"{name}.bif"
        path.write_bytes(gzip.decompress(network_path(name).read_bytes()))
        return gum.loadBN(str(path))


def fastest_engine(model, cases, targets):
    """The best of pyAgrum's exact engines and thread counts, and its rows a second."""
    trials = []
    for kind in (gum.LazyPropagation, gum.ShaferShenoyInference):
        for threads in (1, thread_count()):
            engine = kind(model)
            engine.setNumberOfThreads(threads)
            engine.setTargets(set(targets))
            loop(engine, cases.head(2), targets)
            started = time.perf_counter()
            loop(engine, cases, targets)
            trials.append((engine, len(cases) / (time.perf_counter() - started)))
    return max(trials, key=lambda trial: trial[1])


def loop(engine, cases, targets):
    """One engine for all the rows, told its targets beforehand, and spared the log-likelihood."""
    names, results = list(cases.columns), []
    for row in cases.to_numpy(object, na_value=None).tolist():
        evidence = {name: cell for name, cell in zip(names, row, strict=True) if cell is not None}
        engine.setEvidence(evidence)
        engine.makeInference()
        posteriors = [p for target in targets for p in engine.posterior(target).tolist()]
        results.append(posteriors)
    return pd.DataFrame(results)


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
