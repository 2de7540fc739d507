"""Wide networks: trees beside cotengra, exact answers, estimates, and MPE beside toulbar2."""

import gzip
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import priory as pr
from benchmarks.harness import SHARED, Comparison, duration
from benchmarks.inference import run
from tests.random_networks import diseases, grid, grid_with_zeros, weak_causes

FOLDER = SHARED / "wide"
ANYTIME = pr.Anytime(10, seed=0)
PEER_RESTARTS = 3


def load(name, known):
    return pr.load(FOLDER / f"{name}.uai.gz").given(known["evidence"])


def timed(call):
    started = time.perf_counter()
    return call(), time.perf_counter() - started


def cotengra_tree(name, known):
    """Its multiply-adds, after the same simplifying: the best of a few annealed greedy trees."""
    import cotengra

    from priory.inference.exact.engine import engine_of
    from priory.inference.exact.problem import restrict
    from priory.inference.exact.simplify import Simplified

    engine = engine_of(pr.load(FOLDER / f"{name}.uai.gz").network)
    states = engine.states({int(v): state for v, state in known["evidence"].items()})
    problem = Simplified(restrict(engine.flat, engine.all_factors, states)).problem
    scopes = np.split(problem.scopes, problem.scope_starts[1:-1])
    inputs = [tuple(map(cotengra.get_symbol, scope.tolist())) for scope in scopes if len(scope)]
    sizes = {cotengra.get_symbol(v): size for v, size in enumerate(problem.sizes.tolist())}
    costs = []
    for seed in range(PEER_RESTARTS):
        tree = cotengra.array_contract_tree(inputs, (), sizes, optimize="greedy")
        tree.simulated_anneal_(minimize="flops", seed=seed)
        costs.append(tree.subtree_reconfigure_(minimize="flops").total_flops())
    return min(costs)


def trees(instances):
    from priory.inference.exact.engine import engine_of

    with Comparison("Finding a contraction tree (multiply-adds)", "cotengra") as table:
        for name, known in instances.items():
            net = pr.load(FOLDER / f"{name}.uai.gz")
            if not known["evidence"]:
                ours, our_time = timed(lambda net=net: engine_of(net.network).whole.operations)
                theirs, their_time = timed(lambda n=name, k=known: cotengra_tree(n, k))
                table.add(f"{name} ({ours:.1e} and {theirs:.1e})", our_time, their_time)


def exact(instances):
    print("\n### All marginals, in a whole process\n\n| Case | Time | Peak memory |\n|---|--:|--:|")
    for name, known in instances.items():
        given = [f"--given={v}={state}" for v, state in known["evidence"].items()]
        path = str(FOLDER / f"{name}.uai.gz")
        taken, peak = run(sys.executable, "-m", "priory", "query", path, *given)
        print(f"| {name} | {duration(taken)} | {peak / 1e6:.0f} MB |", flush=True)


def estimates(instances):
    print(
        "\n### Anytime, with 10 s and 16 MB\n\n| Case | Time | Mean error | Within two standard "
        "errors | Bounds on ln Z, less the truth |\n|---|--:|--:|--:|--:|"
    )
    for name, known in instances.items():
        belief = load(name, known)
        truth, log_total = np.asarray(belief.marginals()), belief.log_partition
        pr.settings.memory_limit = "16MB"
        belief = load(name, known).using(ANYTIME)
        found, taken = timed(belief.marginals)
        low, high = np.subtract(belief.log_partition_bounds, log_total)
        pr.settings.memory_limit = None
        pairs = [(own, row[: len(own)]) for own, row in zip(found.values(), truth, strict=True)]
        gaps = np.concatenate([abs(own.probabilities - row) for own, row in pairs if len(row) > 1])
        errors = np.concatenate(
            [np.asarray(own.standard_error) for own, _ in pairs if len(own) > 1]
        )
        covered = f"{(gaps <= 2 * errors + 1e-12).mean():.0%}" if errors.any() else "exact"
        figures = f"{gaps.mean():.4f} | {covered} | {low:.1f} to {high:+.1f}"
        print(f"| {name} | {duration(taken)} | {figures} |", flush=True)


def toulbar2_optimum(name, known):
    import pytoulbar2

    with tempfile.TemporaryDirectory() as folder:
        path, solver = Path(folder) / "model.uai", pytoulbar2.CFN(resolution=7)
        path.write_bytes(gzip.decompress((FOLDER / f"{name}.uai.gz").read_bytes()))
        solver.Read(str(path))
        for variable, state in known["evidence"].items():
            solver.Assign(int(variable), state)
        return solver.Solve()


def likeliest(instances):
    with Comparison("MPE by Anytime (ln of the product, less the optimum)", "toulbar2") as table:
        for name, known in instances.items():
            belief = load(name, known)
            best, taken = timed(belief.using(ANYTIME).mpe)
            gap = belief.given(best.states).log_partition - known["ln_best_product"]
            proof = "proved" if best.is_optimal else "not proved"
            _, theirs = timed(lambda n=name, k=known: toulbar2_optimum(n, k))
            table.add(f"{name} ({round(gap, 3) + 0:g}, {proof})", taken, theirs)


def hard_cases():
    print("\n### Past exact inference, in 10 s\n\n| Case | Answer | Bounds |\n|---|--:|--:|")
    for label, (net, evidence) in (
        ("40 by 40 grid with zeros, 150 findings", grid_with_zeros(40, 150)),
        ("300 diseases, 40 positive and 60 negative findings", diseases(300, 40, 40, 60)),
    ):
        belief = net.given(evidence).using(ANYTIME)
        error = np.mean([np.max(each.standard_error) for each in belief.marginals().values()])
        low, high = belief.log_probability_bounds
        answer = f"ln P = {belief.log_probability!r}; mean standard error {error:.4f}"
        print(f"| {label} | {answer} | {low:.1f} to {high:.1f} |", flush=True)
    net, evidence = weak_causes(200)
    best = net.given(evidence).using(ANYTIME).mpe()
    print(
        f"| MPE of 200 weak causes | ln P = {best.log_probability:.4f} | {best.upper_bound:.4f} |"
    )


def main(names=()):
    pr.settings.compile = "always"
    grid(30).given(G29_29=0).using(pr.Anytime(0.1)).marginals()  # The kernels load first.
    known = json.loads((FOLDER / "answers.json").read_text())
    known = {name: known[name] for name in names or known}
    sums = {name: each for name, each in known.items() if "marginals" in each}
    trees(sums)
    exact(sums)
    estimates(sums)
    likeliest({name: each for name, each in known.items() if name not in sums})
    if not names:
        hard_cases()


if __name__ == "__main__":
    main(sys.argv[1:])
