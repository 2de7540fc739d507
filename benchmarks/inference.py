"""Exact inference beside pyAgrum and pgmpy, on the reference networks and on generated ones.

Each peer runs in a process of its own, under a cap on memory and time.
"""

import compileall
import gzip
import itertools
import json
import logging
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

import priory as pr
from benchmarks.harness import Comparison, duration, network_path, seconds
from tests.random_networks import grid

REFERENCE = "alarm hepar2 insurance pathfinder andes pigs munin2 diabetes munin barley link munin1"
PEER_BYTES = 12e9
PEER_SECONDS = 70
CASES = 200


def layered(count, seed):
    """A random network in which each variable has up to three parents among the last twelve."""
    rng = np.random.default_rng(seed)
    sizes, tables = rng.integers(2, 5, count), []
    for own, size in enumerate(sizes):
        parents = rng.permutation(np.arange(max(0, own - 12), own))[: rng.integers(1, 4)]
        rows = rng.dirichlet(np.ones(size), sizes[parents].tolist())
        states = [f"s{i}" for i in range(size)]
        tables.append(pr.Table(f"V{own}", states, [f"V{p}" for p in parents], rows))
    return pr.BayesNet(tables)


GENERATED = {
    "grid14": lambda: grid(14),
    "random60": lambda: layered(60, 1),
    "random400": lambda: layered(400, 2),
}


def write_model(name, folder):
    path = Path(folder) / f"{name}.bif"
    if name in GENERATED:
        pr.save(GENERATED[name](), path)
    else:
        path.write_bytes(gzip.decompress(network_path(name).read_bytes()))
    return str(path)


def questions(net):
    """New states of up to ten leaves; and one target with three findings anywhere."""
    rng = np.random.default_rng(0)
    leaves = [name for name in net.variables if not net.children(name)]
    leaves, wide, narrow = rng.permutation(leaves)[:10].tolist(), [], []
    for case in net.sample(CASES, seed=0).iter_rows(named=True):
        wide.append({name: str(case[name]) for name in leaves})
        target, *observed = rng.permutation(net.variables)[:4].tolist()
        narrow.append((target, {name: str(case[name]) for name in observed}))
    return wide, narrow


def mean_seconds(ask, cases, budget):
    """The mean time of one question, over as many different cases as the budget allows."""
    started, count = time.perf_counter(), 0
    while count < len(cases) and (not count or time.perf_counter() - started < budget):
        ask(cases[count])
        count += 1
    return (time.perf_counter() - started) / count


def time_pyagrum(path, wide, narrow, engine_name, threads, is_wide):
    import pyagrum as gum

    gum.setNumberOfThreads(threads)

    def everything(engine, findings):
        engine.updateEvidence(findings)  # This keeps its compiled junction tree.
        engine.makeInference()
        return [engine.posterior(node) for node in nodes]

    def one(case):
        engine.setEvidence(case[1])
        engine.eraseAllTargets()
        engine.addTarget(case[0])
        return engine.posterior(case[0])

    started = time.perf_counter()
    net = gum.loadBN(path)
    nodes, engine = list(net.nodes()), getattr(gum, engine_name)(net)
    if not is_wide:
        answer = one(narrow[0]).tolist()
        return {"narrow": mean_seconds(one, narrow[1:], 2), "narrow answer": answer}
    everything(engine, wide[0])
    first, answer = time.perf_counter() - started, engine.posterior(narrow[0][0]).tolist()
    again = mean_seconds(lambda findings: everything(engine, findings), wide[1:], 0.7)
    return {"first": first, "wide": again, "wide answer": answer}


def time_pgmpy(path, narrow):
    warnings.simplefilter("ignore")
    logging.disable()
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.inference import VariableElimination
    from pgmpy.models import DiscreteBayesianNetwork

    net, model = pr.load(path), DiscreteBayesianNetwork()
    model.add_nodes_from(net.variables)
    model.add_edges_from(net.graph.edges)
    for table in net.tables:
        states = {name: [*map(str, net.states(name))] for name in (table.name, *table.parents)}
        columns = table.probabilities.reshape(-1, table.shape[-1]).T
        model.add_cpds(
            TabularCPD(table.name, len(columns), columns, table.parents, table.shape[:-1], states)
        )
    engine = VariableElimination(model)

    def one(case):
        return engine.query([case[0]], case[1], show_progress=False).values

    answer = one(narrow[0]).tolist()
    return {"pgmpy": mean_seconds(one, narrow[1:], 1), "narrow answer": answer}


def capped(sender, function, arguments):
    resource.setrlimit(resource.RLIMIT_AS, (int(PEER_BYTES), int(PEER_BYTES)))
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    sender.send(function(*arguments))


def apart(function, *arguments):
    """What a function gives in a process of its own, or nothing if it passes a cap."""
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=capped, args=(sender, function, arguments))
    process.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(PEER_SECONDS) else {}
    except EOFError:
        return {}
    finally:
        process.kill()
        process.join()


def time_priory(path, wide, narrow):
    net = pr.load(path)
    target = narrow[0][0]

    def one(case):
        return net.given(case[1]).query(case[0])

    return {
        "first": seconds(lambda: pr.load(path).given(wide[0]).marginals(), 0.3),
        "wide answer": net.given(wide[0]).marginals()[target].probabilities,
        "wide": mean_seconds(lambda findings: net.given(findings).marginals(), wide[1:], 0.7),
        "mpe answer": net.given(wide[0]).mpe(),
        "mpe": mean_seconds(lambda findings: net.given(findings).mpe(), wide[1:], 0.7),
        "narrow answer": one(narrow[0]).probabilities,
        "narrow": mean_seconds(one, narrow[1:], 5),
    }


def measure(path):
    """Our times, and the peers' best."""
    wide, narrow = questions(pr.load(path))
    ours, best = time_priory(path, wide, narrow), {}
    reports = [apart(time_pgmpy, path, narrow)]
    for engine, is_wide in itertools.product(("LazyPropagation", "ShaferShenoyInference"), (1, 0)):
        reports.append(apart(time_pyagrum, path, wide, narrow, engine, 2, is_wide))
        if reports[-1] and reports[-1].get("first", 0) < 5:  # Longer work is better on two threads.
            reports.append(apart(time_pyagrum, path, wide, narrow, engine, 1, is_wide))
    for key, value in (item for report in reports for item in report.items()):
        if key.endswith("answer"):  # pyAgrum reads numbers in single precision.
            np.testing.assert_allclose(ours[key], value, atol=1e-4)
        else:
            best[key] = min(value, best.get(key, value))
    return ours, best


def run(*command, **environment):
    """A whole process's time and peak memory."""
    started = time.perf_counter()
    report = "import resource; print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    script = (
        f"import subprocess; subprocess.run({command!r}, capture_output=True, check=True); {report}"
    )
    peak = subprocess.check_output([sys.executable, "-c", script], env=os.environ | environment)
    return time.perf_counter() - started, 1024 * json.loads(peak)


def whole_processes(folder):
    compileall.compile_dir(Path(pr.__file__).parent, quiet=1)
    query, alarm = (
        (str(Path(sys.executable).with_name("priory")), "query"),
        write_model("alarm", folder),
    )
    script = (
        "import pyagrum as gum; "
        f"net = gum.loadBN({alarm!r}); engine = gum.LazyPropagation(net); "
        "engine.setEvidence({'BP': 'LOW'}); [print(engine.posterior(v)) for v in net.nodes()]"
    )
    commands = ([*query, alarm, "--given", "BP=LOW"], [sys.executable, "-c", script])
    with Comparison("The whole process, on alarm", "pyAgrum") as table:
        times = (seconds(lambda c=c: subprocess.check_output(c), 3) for c in commands)
        table.add("priory query", *times)
    print("\n| `priory query`, all marginals | Time | Peak memory |\n|---|--:|--:|")
    cache = {"NUMBA_CACHE_DIR": str(Path(folder) / "cache")}
    for label, name in (
        ("munin1, compiling first", "munin1"),
        ("munin1", "munin1"),
        ("link", "link"),
    ):
        taken, peak = run(*query, str(network_path(name)), **cache)
        print(f"| {label} | {duration(taken)} | {peak / 1e6:.0f} MB |")


def main(names=()):
    pr.settings.compile = "always"
    grid(20).given(G0_0=0).query("G19_19")  # The kernels load before anything is timed.
    with tempfile.TemporaryDirectory() as folder:
        results = {
            n: measure(write_model(n, folder)) for n in names or [*REFERENCE.split(), *GENERATED]
        }
        for title, key, peer, least in (
            ("All marginals for new findings", "wide", "wide", 0),
            ("From file to first answer, where pyAgrum needs over 0.1 s", "first", "first", 0.1),
            ("One variable, three findings, different each time", "narrow", "narrow", 0),
            ("One variable, beside pgmpy", "narrow", "pgmpy", 0),
        ):
            with Comparison(title, "pgmpy" if peer == "pgmpy" else "pyAgrum") as table:
                for name, (ours, theirs) in results.items():
                    if theirs.get(peer, 1) > least:
                        table.add(name, ours[key], theirs.get(peer))
        with Comparison("MPE", "Our own marginals") as table:
            for name, (ours, _) in results.items():
                table.add(name, ours["mpe"], ours["wide"])
        whole_processes(folder)


if __name__ == "__main__":
    main(sys.argv[1:])
