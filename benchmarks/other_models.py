"""All marginals on UAI models and on noisy-OR networks, beside pyAgrum."""

import itertools
import tempfile
from pathlib import Path

import numpy as np
import pyagrum as gum

import priory as pr
from benchmarks.harness import SHARED, Comparison
from benchmarks.inference import mean_seconds

SHARED_MODELS = ("crema_bayes", "merlin_dw_logs", "merlin_pedigree1", "pgmpy_grid4x4")


def spin_grid(side, strength, folder):
    """A square of two-state variables with random couplings, by way of a UAI file."""
    rng, factors = np.random.default_rng(side), []
    for cell in range(side * side):
        neighbours = [cell - 1] * (cell % side > 0) + [cell - side] * (cell >= side)
        for other in neighbours:
            weights = np.exp(strength * rng.normal(size=4)).tolist()
            entries = dict(zip(itertools.product((0, 1), repeat=2), weights, strict=True))
            factors.append(pr.Factor(entries, [str(other), str(cell)]))
    pr.save(pr.MarkovNet(factors), folder / "grid.uai", numbered=True)
    return pr.load(folder / "grid.uai")


def noisy_layers(causes, effects, parents):
    """Each effect is a noisy-OR of some neighbouring causes."""
    rng = np.random.default_rng(causes)
    tables = {f"C{i}": rng.uniform(0.01, 0.2) for i in range(causes)}
    for effect in range(effects):
        first = effect * (causes - parents) // effects
        own = {f"C{i}": rng.uniform(0.1, 0.9) for i in range(first, first + parents)}
        tables[f"E{effect}"] = pr.NoisyOr(own, leak=0.01)
    return pr.BayesNet(tables)


def peer_engines(net):
    """pyAgrum's engines for the same numbers. It misreads UAI files, so they go in by its API."""
    is_directed = isinstance(net, pr.BayesNet)
    model = gum.BayesNet() if is_directed else gum.MarkovRandomField()
    for name in net.variables:
        model.add(gum.LabelizedVariable(name, name, len(net.states(name))))
    if is_directed:
        for table in net.tables:
            for parent in reversed(table.parents):
                model.addArc(parent, table.name)
            model.cpt(table.name).fillWith(table.probabilities.ravel().tolist())
        return [gum.LazyPropagation(model), gum.ShaferShenoyInference(model)], model
    for factor in net.factors:
        tensor = gum.Tensor()
        for name in reversed(factor.variables):
            tensor.add(model.variable(name))
        model.addFactor(tensor.fillWith(np.asarray(factor).ravel().tolist()))
    return [gum.ShaferShenoyMRFInference(model)], model


def compare(net):
    observed, target = net.variables[-5:], net.variables[0]
    cases = net.sample(100, seed=0).select(observed).to_dicts()
    answer = net.given(cases[0]).marginals()[target]
    ours = mean_seconds(lambda case: net.given(case).marginals(), cases, 0.5)
    if min(len(net.states(name)) for name in net.variables) == 1:
        return ours, None  # pyAgrum refuses a variable of one state.
    engines, _kept_alive = peer_engines(net)
    times = []
    for engine, threads in itertools.product(engines, (1, 2)):

        def ask(case, engine=engine):
            engine.updateEvidence({v: net.states(v).index(state) for v, state in case.items()})
            engine.makeInference()
            return [engine.posterior(name) for name in net.variables]

        engine.setNumberOfThreads(threads)
        np.testing.assert_allclose(ask(cases[0])[0].toarray(), answer, atol=1e-9)
        times.append(mean_seconds(ask, cases[1:], 0.3))
    return ours, min(times)


def main():
    pr.settings.compile = "always"
    with tempfile.TemporaryDirectory() as folder:
        models = {name: pr.load(SHARED / "files" / "uai" / f"{name}.uai") for name in SHARED_MODELS}
        for side, strength in ((8, 1), (14, 1), (12, 3)):
            models[f"grid {side} by {side}, couplings of {strength}"] = spin_grid(
                side, strength, Path(folder)
            )
    for causes, effects, parents in ((40, 60, 6), (100, 100, 12)):
        models[f"{effects} noisy-ORs of {parents} causes"] = noisy_layers(causes, effects, parents)
    with Comparison("All marginals on UAI and noisy-OR models", "pyAgrum") as table:
        for name, net in models.items():
            table.add(name, *compare(net))


if __name__ == "__main__":
    main()
