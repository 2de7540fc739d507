"""Every kind of call and command on a small job, a usual one, and ten times that.

The models are generated here, and no other benchmark uses them.
"""

import contextlib
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import polars as pl

import priory as pr
from benchmarks.harness import duration, seconds


def ladder(count):
    """Three-state variables, each with parents one and three places back."""
    rng, tables = np.random.default_rng(count), []
    for own in range(count):
        parents = [f"V{p}" for p in (own - 1, own - 3) if p >= 0]
        rows = rng.dirichlet(np.ones(3), [3] * len(parents))
        tables.append(pr.Table(f"V{own}", ["low", "mid", "high"], parents, rows))
    return pr.BayesNet(tables)


def network_calls(count, folder):
    net = ladder(count)
    findings, last = dict.fromkeys(net.variables[2::5], "low"), net.variables[-1]
    belief, tables = net.given(findings), net.tables
    yield "BayesNet", lambda: pr.BayesNet(tables)
    yield "d_separated", lambda: net.d_separated("V0", last, given=list(findings))
    yield "do", lambda: net.do(V1="low")
    yield "first marginals", lambda: pr.BayesNet(tables).given(findings).marginals()
    yield "marginals, read out", lambda: net.given(findings).marginals().to_dict()
    yield "query", lambda: net.given(findings).query("V0", last)
    yield "mpe", lambda: belief.mpe().states
    yield "marginal_map", lambda: belief.marginal_map("V0", last)
    yield "probability_of a union", lambda: belief.probability_of({"V0": "low"}, {last: "mid"})
    yield "next_tests", lambda: belief.next_tests("V0")[0]
    yield "impact", lambda: belief.impact("V0", "low")[0]
    yield "sensitivity", lambda: belief.sensitivity("V0", "low")[0]
    yield "sample given findings", lambda: belief.sample(1000, seed=0)
    yield "Rejection", lambda: net.given(V2="low").marginals(pr.Rejection(10_000, seed=0))
    weighting = pr.LikelihoodWeighting(10_000, seed=0)
    yield "LikelihoodWeighting", lambda: net.given(V2="low").marginals(weighting)
    yield "Gibbs", lambda: belief.marginals(pr.Gibbs(4000, seed=0))
    yield "replace a table", lambda: net.replace(tables[-1]).given(findings).marginals()
    yield "explanations", lambda: belief.explanations(3)
    yield "adjustment_set", lambda: net.graph.adjustment_set("V4", last)
    yield "identify", lambda: net.graph.identify(last, "V4")
    gate = {f"Top | {', '.join(net.variables)}": pr.Or()}
    fault_tree = dict.fromkeys(net.variables, 1e-4) | gate
    yield "importance under a gate", lambda: pr.BayesNet(fault_tree).importance("Top", True)[0]
    yield "draw", lambda: belief.draw().svg()
    for suffix in ("toml", "json", "bif", "xdsl"):
        path = folder / f"net.{suffix}"
        yield f"save .{suffix}", lambda path=path: pr.save(net, path)
        yield f"load .{suffix}", lambda path=path: pr.load(path)
    yield "priory query", command("query", folder / "net.bif", "--given", "V2=low")
    yield "priory diagnose", command("diagnose", folder / "net.bif", "V0", "--given", "V2=low")
    yield "priory convert", command("convert", folder / "net.bif", folder / "net.net")


def case_calls(rows, folder):
    net, model, path = ladder(15), folder / "net.toml", folder / "cases.csv"
    cases = net.sample(rows, seed=0)
    gaps = cases.with_columns(pl.when(pl.int_range(rows) % 4 > 0).then(pl.col("V1", "V5")))
    text = gaps.cast(pl.String).to_pandas()
    pr.save(net, model)
    cases.write_csv(path)
    yield "sample", lambda: net.sample(rows, seed=0)
    yield "predict, Polars", lambda: net.predict(gaps, "V0")
    yield "predict, pandas text", lambda: net.predict(text, "V0")
    yield "predict, CSV", lambda: net.predict(path, "V0")
    yield "fit by counting", lambda: pr.fit(net.graph, cases)
    yield "fit by EM, 5 iterations", lambda: pr.fit(net, gaps, max_iterations=5)
    yield "learn", lambda: pr.learn(cases)
    yield "NaiveBayes", lambda: pr.NaiveBayes.fit(gaps, "V0").classify(gaps)
    numbers = pl.DataFrame(np.random.default_rng(0).normal(size=(rows, 5)).cumsum(axis=1))
    mixed, arcs = cases.select("V0", "V1").hstack(numbers), "V0->V1, V1->V2, V0->V2"
    study = pr.Graph([arc.split("->") for arc in arcs.split(", ")])
    yield "learn, with measurements", lambda: pr.learn(mixed)
    yield "learn by PC", lambda: pr.learn(cases, method="pc")
    yield "validate, 3 folds", lambda: pr.validate(net.graph, cases, target="V0", folds=3)
    yield "arc_strength, 5 resamples", lambda: pr.arc_strength(cases, resamples=5)
    yield "effect", lambda: pr.effect(study, cases, "V2", do={"V1": "mid"})
    yield "priory validate", command("validate", model, path, "-t", "V0", "--folds", 3)
    yield "priory effect", command("effect", arcs, path, "V2", "--do", "V1=mid")
    yield "priory sample", command("sample", model, "-n", rows, "-o", folder / "out.csv")
    yield "priory predict", command("predict", model, path, "-t", "V0", "-o", folder / "out.csv")
    yield "priory fit", command("fit", model, path, "-o", folder / "out.toml")
    yield "priory learn", command("learn", path, "-o", folder / "out.toml")


def step_calls(steps, folder):
    chain, hmm, dbn = map(pr.example, ("weather", "machine", "wear"))
    kalman = pr.Kalman([[1, 1], [0, 1]], np.eye(2), [[1, 0]], 4, [0, 0], np.eye(2))
    path, log, slices = (model.sample(steps, seed=0) for model in (chain, hmm, dbn))
    log, slices = log.drop("State"), slices.drop("Wear")
    track = np.random.default_rng(0).normal(size=steps).cumsum()
    log.write_csv(folder / "log.csv")
    yield "MarkovChain.fit", lambda: pr.MarkovChain.fit(path)
    for name, model, readings in (
        ("HMM", hmm, log),
        ("DynamicNet", dbn, slices),
        ("Kalman", kalman, track),
    ):
        yield f"{name}.sample", lambda m=model: m.sample(steps, seed=0)
        for call in ("filter", "smooth", "log_likelihood"):
            yield f"{name}.{call}", lambda m=model, c=call, r=readings: getattr(m, c)(r)
        yield f"{name}.fit, 3 iterations", lambda m=model, r=readings: m.fit(r, max_iterations=3)
    yield "HMM.viterbi", lambda: hmm.viterbi(log).states
    yield (
        "Particles, 1,000",
        lambda: hmm.filter(log[: steps // 10], method=pr.Particles(1000, seed=0)),
    )
    fleet = log.with_columns(unit=pl.int_range(steps) // 10)
    fleet.write_csv(folder / "fleet.csv")
    yield "HMM.smooth, by unit", lambda: hmm.smooth(fleet, by="unit").to_frame()
    yield "HMM.learn", lambda: pr.HMM.learn(log["heat"], 2)
    yield "Kalman.structural.fit", lambda: pr.Kalman.structural().fit(track)
    out = folder / "out.csv"
    by_unit = command("track", "machine", folder / "fleet.csv", "--by", "unit", "-o", out)
    yield "priory track --by", by_unit
    yield "priory track", command("track", "machine", folder / "log.csv", "-o", out)


def stage_calls(stages, folder):
    def build():
        chance, decisions, utilities = {"Up0": 0.9}, {}, {}
        for t in range(stages):
            up = {True: {"fix": 0.99, "run": 0.8}, False: {"fix": 0.9, "run": 0}}
            chance[f"Up{t + 1} | Up{t}, Act{t}"] = up
            decisions[f"Act{t} | Up{t}"] = ["fix", "run"]
            utilities[f"Pay{t} | Up{t}, Act{t}"] = {
                True: {"fix": 2, "run": 5},
                False: {"fix": -3, "run": 0},
            }
        return pr.DecisionNet(chance, decisions, utilities)

    net = build()
    pr.save(net, folder / "plant.toml")
    yield "build and solve", lambda: build().solve()
    yield "solve, risk averse", lambda: build().solve(pr.Exponential(50))
    yield "value_of_information", lambda: build().value_of_information("Up0")
    yield "priory decide", command("decide", folder / "plant.toml")


def command(*arguments):
    words = [sys.executable, "-m", "priory", *map(str, arguments)]
    return lambda: subprocess.run(words, check=True, capture_output=True)


def peak_memory(call):
    tracemalloc.start()
    with contextlib.ExitStack() as stack:
        stack.callback(tracemalloc.stop)
        call()
        return tracemalloc.get_traced_memory()[1]


def measure(calls, sizes):
    times, peaks = {}, {}
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            for name, call in calls(size, Path(folder)):
                times.setdefault(name, []).append(seconds(call, 0.05))
                if size != sizes[0] and not name.startswith("priory"):
                    peaks.setdefault(name, []).append(peak_memory(call))
    return times, peaks


def main():
    pr.settings.compile = "always"
    for unit, calls, sizes in (
        ("variables", network_calls, (10, 200, 2000)),
        ("rows", case_calls, (100, 50_000, 500_000)),
        ("steps", step_calls, (20, 10_000, 100_000)),
        ("stages", stage_calls, (2, 10, 100)),
    ):
        times, peaks = measure(calls, sizes)
        print(f"\n### Growth with the number of {unit}\n")
        print(
            f"| Call | {' | '.join(f'{size:,}' for size in sizes)} | Time, times | Memory, times |"
        )
        print("|---|--:|--:|--:|--:|--:|")
        for name, row in times.items():
            memory = f"{peaks[name][1] / peaks[name][0]:.1f}" if name in peaks else ""
            print(
                f"| {name} | {' | '.join(map(duration, row))} | {row[2] / row[1]:.1f} | {memory} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
