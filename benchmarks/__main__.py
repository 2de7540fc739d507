"""Run the benchmarks, and write docs/performance.md with its chart, and README.md here.

    python -m benchmarks [NAME ...]

With names, only those run, and the rest of the page comes from the last run in this checkout.
"""

import compileall
import json
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import matplotlib
import psutil
from matplotlib.figure import Figure

import priory
from priory.runtime.settings import thread_count

DOCS = Path(__file__).parents[1] / "docs"
RESULTS = Path(__file__).with_name("results.json")
SECTIONS = {
    "inference": "Exact inference",
    "wide": "Wide networks",
    "other_models": "Markov and noisy-OR networks",
    "predict": "Tables of cases",
    "continuous": "Continuous variables",
    "sampling": "Sampling",
    "causes": "Causes",
    "decisions": "Decisions",
    "hmm": "Hidden Markov models",
    "kalman": "Kalman models",
    "chain": "Markov chains",
    "dynamic": "Dynamic networks",
    "learning": "Learning",
    "validation": "Arc strengths, PC and wrong arcs",
    "loading": "Files",
    "explaining": "Diagnosis and worked solutions",
    "viewer": "The viewer",
    "first_run": "The first run",
    "growth": "Growth",
}
PACKAGES = (
    "numpy numba polars pyagrum pgmpy hmmlearn dynamax statsmodels filterpy quantecon scikit-learn"
)
HEAD = """# Performance

A ratio is the peer's time divided by priory's, so below 1 is a loss.
[Every time](../benchmarks/README.md) is kept beside the benchmarks.

![Each comparison's range of ratios, and their geometric mean](images/performance.svg)

{summary}

## Method

`python -m benchmarks` writes this page. It needs the `bench` dependency group, the extras, the
reference networks (`PRIORY_SHARED`), and for some rows R's bnlearn (`Rscript` on the path).

Both sides run in one process tree on one machine, through their public interfaces, and their
answers are checked against each other. Each peer gets the best of its engines and thread counts.
A time is the median of repeated calls after one to warm up, or the mean over different questions,
with kernels already compiled unless the row says otherwise. Where a peer is too slow for the
whole job, it is timed on a part and scaled. "No answer" means that pyAgrum refused the model,
or that loading it and answering twice took over 12 GB or 70 seconds.

Where priory is under twice as fast:

- A small job's whole process is mostly imports, and its kernels run as plain Python.
- A tiny decision network, a tiny dynamic network and `predict` on a hundred rows are mostly fixed
  costs in Python.
- With gaps and 20 or more Kalman states, both sides spend their time in the same matrix products.
- dynamax smooths many short sequences of a large HMM as one matrix product.
- pyAgrum returns a root cause's empty adjustment set at once, where priory finds the optimal one.
- toulbar2 proves an MPE and stops. `Anytime` uses all its time unless it has a proof.

## The first run

Kernels compile when a large job first needs them. `priory compile` does nearly all beforehand.

{first_run}

Measured on {hardware}.
"""
TABLES_HEAD = """# Benchmarks

The [performance page](../docs/performance.md) has the summary and the method.
"""


def run(name):
    environment = {key: value for key, value in os.environ.items() if "OPENBLAS" not in key}
    with tempfile.TemporaryDirectory() as folder:
        ratios = Path(folder) / "ratios"
        ratios.touch()
        command = [sys.executable, "-m", f"benchmarks.{name}"]
        text = subprocess.check_output(
            command, text=True, env=environment | {"PRIORY_RATIOS": str(ratios)}
        )
        print(text, flush=True)
        return {"text": text.strip(), "ratios": [*map(json.loads, ratios.read_text().splitlines())]}


def hardware():
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES.split())
    return (
        f"{thread_count()} cores of {model[1] if model else platform.processor()} with "
        f"{psutil.virtual_memory().total / 1e9:.0f} GB, {platform.system()}, "
        f"Python {platform.python_version()}, {versions}"
    )


def chart(rows):
    figure = Figure(figsize=(10, 0.27 * len(rows) + 0.9), layout="constrained")
    axes = figure.subplots()
    for place, (_, _, ratios) in enumerate(rows):
        axes.plot([min(ratios), max(ratios)], [place, place], color="#b8c7d9", linewidth=3)
        axes.plot(statistics.geometric_mean(ratios), place, "o", color="#2f5d8c")
    axes.axvline(1, color="#a33", linewidth=1)
    axes.set_yticks(range(len(rows)), [f"{title} ({peer})" for title, peer, _ in rows], fontsize=8)
    axes.set(xscale="log", xlabel="Times faster than the peer", ylim=(len(rows) - 0.4, -0.6))
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.grid(axis="x", color="#eee")
    axes.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "priory"}):
        figure.savefig(DOCS / "images" / "performance.svg", metadata={"Date": None})


def write_page(results):
    sections = [name for name in SECTIONS if name in results]
    rows = [row for name in sections for row in results[name]["ratios"]]
    summary = ["| Work | Peer | Geometric mean | Lowest |", "|---|---|--:|--:|"] + [
        f"| {title} | {peer} | {statistics.geometric_mean(ratios):,.1f} | {min(ratios):,.1f} |"
        for title, peer, ratios in rows
    ]
    first_run = results.get("first_run", {}).get("text", "")
    page = HEAD.format(summary="\n".join(summary), first_run=first_run, hardware=hardware())
    (DOCS / "performance.md").write_text(page, encoding="utf-8")
    tables = [
        f"## {SECTIONS[name]}\n\n{results[name]['text']}\n"
        for name in sections
        if name != "first_run"
    ]
    RESULTS.with_name("README.md").write_text("\n".join([TABLES_HEAD, *tables]), encoding="utf-8")
    chart(rows)


def main(names):
    compileall.compile_dir(Path(priory.__file__).parent, quiet=1)
    results = json.loads(RESULTS.read_text()) if names and RESULTS.exists() else {}
    for name in names or SECTIONS:
        results[name] = run(name)
        RESULTS.write_text(json.dumps(results))
    write_page(results)


if __name__ == "__main__":
    main(sys.argv[1:])
