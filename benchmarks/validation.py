"""The bootstrap, PC and the search beside bnlearn, and each score's wrong arcs.

The columns are shuffled, since several networks list theirs in causal order. `--wide` adds andes.
"""

import sys

import numpy as np

import priory as pr
from benchmarks.harness import SHARED, Comparison, duration, network_path, seconds
from benchmarks.learning import SEARCHED, run_r, search
from benchmarks.sampling import has_bnlearn

ALPHA = 0.05  # bnlearn's default.
R_BOOTSTRAP = """
count <- as.integer(given[2])
taken <- system.time(found <- boot.strength(d, R = count, algorithm = "hc"))[["elapsed"]]
ours <- arcs(model2network(given[3]))
shared <- mean(found$strength[paste(found$from, found$to) %in% paste(ours[, 1], ours[, 2])])
cat(taken / count, shared)
"""
R_PC = f"""
taken <- timed(function() g <<- suppressWarnings(pc.stable(d, alpha = {ALPHA})), 1)
cat(taken, shd(g, model2network(given[3])))
"""


def main(quick=False, wide=False):
    budget, rows = (0, 2000) if quick else (0.5, 20_000)
    wrong_arcs(["asia"] if quick else ["alarm", "hepar2"] + ["andes"] * wide, rows)
    columns = 30 if quick else 1000
    cases = many_columns(columns, rows)
    taken = duration(seconds(lambda: pr.learn(cases), 0))
    print(f"\nA search of {columns:,} two-state columns and {rows:,} rows takes {taken}.")
    if not has_bnlearn():
        print("\nbnlearn was not found, so nothing is compared with it.")
        return
    names = ["asia"] if quick else SEARCHED
    with Comparison("A bootstrap resample of 20,000 rows", "bnlearn's boot.strength") as table:
        for name in names:
            table.add(name, *bootstrap(name, rows, budget))
    with Comparison("PC on 20,000 rows", "bnlearn's pc.stable") as table:
        for name in ["asia"] if quick else ["alarm", "hepar2"]:
            table.add(*pc(name, rows, budget))
    with Comparison("Structure from 20,000 rows, columns shuffled", "bnlearn's tabu") as table:
        for name in names:
            table.add(*search(name, shuffled(name, rows)[1], budget))
    if not quick and (path := next(SHARED.rglob("javabayes_hailfinder25.bif"), None)):
        with Comparison("Structure from 50,000 rows in causal order", "bnlearn's tabu") as table:
            cases = pr.load(path).sample(50_000, seed=0, backend="pandas")
            table.add(*search("hailfinder", cases, budget))


def shuffled(name, rows, seed=0):
    truth = pr.load(network_path(name))
    cases = truth.sample(rows, seed=seed, backend="pandas")
    cases = cases.loc[:, cases.nunique() > 1]  # bnlearn refuses a column with one value.
    return truth, cases.iloc[:, np.random.default_rng(seed).permutation(cases.shape[1])]


def many_columns(count, rows):
    """Each variable has up to three parents among the twenty before it."""
    rng, tables = np.random.default_rng(0), []
    for v in range(count):
        near = np.arange(max(0, v - 20), v)
        parents = [f"V{u}" for u in rng.permutation(near)[: rng.integers(4)]]
        tables.append(pr.Table(f"V{v}", [0, 1], parents, rng.dirichlet([1, 1], [2] * len(parents))))
    return pr.BayesNet(tables).sample(rows, seed=0)


def wrong_arcs(names, rows):
    ways = {score: {"score": score} for score in ("bic", "bdeu", "sparse")} | {
        "pc": {"method": "pc"}
    }
    print("\n### Structural Hamming distance from the truth, in three samples\n")
    print(f"| Network | {' | '.join(ways)} |\n|---|{'--:|' * len(ways)}")
    for name in names:
        samples = [shuffled(name, rows, seed) for seed in range(3)]
        cells = (
            ", ".join(str(pr.learn(cases, **way).graph.compare(net).shd) for net, cases in samples)
            for way in ways.values()
        )
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def bootstrap(name, rows, budget, count=20):
    cases = shuffled(name, rows)[1]
    consensus = pr.arc_strength(cases, count).consensus(0.9)
    theirs, their_strength = run_r(R_BOOTSTRAP, cases, count // 2, consensus)
    assert their_strength > 0.7  # Its search is weaker, so it misses some.
    return seconds(lambda: pr.arc_strength(cases, count), budget) / count, theirs


def pc(name, rows, budget):
    truth, cases = shuffled(name, rows)
    theirs, their_distance = run_r(R_PC, cases, 1, truth)
    distance = pr.learn(cases, method="pc", alpha=ALPHA).graph.compare(truth).shd
    assert distance <= their_distance or name == "asia"
    ours = seconds(lambda: pr.learn(cases, method="pc", alpha=ALPHA), budget)
    return f"{name}, {distance} edits off against {their_distance:.0f}", ours, theirs


if __name__ == "__main__":
    main(quick="--quick" in sys.argv, wide="--wide" in sys.argv)
