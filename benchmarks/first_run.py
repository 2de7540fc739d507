"""Whole processes, straight after an install and later."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import priory as pr
from benchmarks.harness import SHARED, duration, network_path

ALARM = f"pr.load({str(network_path('alarm'))!r})"
NOISE = "np.random.default_rng(0).normal(size={})"
KALMAN = "e = np.eye(4); pr.Kalman(0.9 * e, e, e[:2], e[:2, :2], np.zeros(4), e)"
HMM = "pr.HMM([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], pr.Gaussian([0, 1], sd=[1, 1]))"
LOOP = f"""
import time
net, times = {ALARM}, []
for i in range(3000):
    a, b = net.variables[i % 37], net.variables[(i % 37 + 1 + i // 37 % 36) % 37]
    started = time.perf_counter()
    net.given({{a: net.states(a)[0]}}).query(b)
    times.append(time.perf_counter() - started)
print(max(times[1:]))
"""


def on_network(name, question):
    findings = "{(v := net.variables[-1]): net.states(v)[0]}"
    return f"net = pr.load({str(network_path(name))!r}); net.given({findings}).{question}"


def on_data(name):
    return repr(str(SHARED / "data" / f"{name}.csv"))


JOBS = {
    "One variable of munin": on_network("munin", "query(net.variables[0])"),
    "All marginals of munin": on_network("munin", "marginals()"),
    "All marginals of munin1": on_network("munin1", "marginals()"),
    "MPE of pigs": on_network("pigs", "mpe()"),
    "Likelihood weighting": on_network("alarm", "marginals(pr.LikelihoodWeighting(10**6))"),
    "`predict` on 20,000 rows with blanks": f"{ALARM}.predict('blanks.csv', 'LVFAILURE')",
    "`fit` on 20,000 rows": f"pr.fit({ALARM}, 'whole.csv')",
    "`fit` on 20,000 rows with blanks": f"pr.fit({ALARM}, 'blanks.csv')",
    "`learn` on 20,000 rows": "pr.learn('whole.csv')",
    "`learn` on titanic": f"pr.learn({on_data('titanic')})",
    "HMM smoothing, 200,000 steps": f"{HMM}.smooth({NOISE.format(200_000)})",
    "Kalman filter, 20,000 steps": f"{KALMAN}.filter({NOISE.format((20_000, 2))})",
    "Kalman smoothing, 20,000 steps": f"{KALMAN}.smooth({NOISE.format((20_000, 2))})",
    "A structural model of 500 steps": f"pr.Kalman.structural().fit({NOISE.format(500)}.cumsum())",
}


def write_tables(folder):
    cases, generator = (
        pr.load(network_path("alarm")).sample(20_000, seed=0),
        np.random.default_rng(0),
    )
    cases.write_csv(folder / "whole.csv")
    kept = {name: pl.Series(generator.random(len(cases)) > 0.2) for name in cases.columns}
    cases.select(pl.when(kept[name]).then(name) for name in kept).write_csv(folder / "blanks.csv")


def runs(code, folder):
    """The time and the output of two runs, of which the first finds no kernel on disk."""
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(2):
            started = time.perf_counter()
            printed = subprocess.check_output(
                [sys.executable, "-c", f"import numpy as np, priory as pr\n{code}"],
                cwd=folder,
                env=os.environ | {"NUMBA_CACHE_DIR": cache},
            )
            yield time.perf_counter() - started, printed


def main():
    with tempfile.TemporaryDirectory() as folder:
        write_tables(Path(folder))
        print("| Whole process | First | Later |\n|---|--:|--:|")
        for title, code in JOBS.items():
            times = " | ".join(duration(seconds) for seconds, _ in runs(code, folder))
            print(f"| {title} | {times} |", flush=True)
        times = " | ".join(duration(float(printed)) for _, printed in runs(LOOP, folder))
        print(f"| The longest of 3,000 single queries on alarm | {times} |")


if __name__ == "__main__":
    main()
