"""Small jobs that between them reach the kernels which each subject's real jobs use."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

import priory as pr

_ROWS, _STEPS = 400, 5000


def _cases(net: pr.BayesNet, blank: float = 0.0) -> dict[str, list[object]]:
    generator, cases = np.random.default_rng(0), net.sample(_ROWS, seed=0)
    return {
        name: [None if generator.random() < blank else cell for cell in cases[name]]
        for name in net.variables
    }


def _mixed() -> pr.BayesNet:
    return pr.BayesNet(
        {
            "Kind": 0.4,
            "X | Kind": pr.Gaussian(mean={True: 0, False: 3}, sd=1),
            "Y | X": pr.Gaussian(mean=0, slopes={"X": 1}, sd=1),
        }
    )


def _grid(side: int) -> pr.MarkovNet:
    alike = {(0, 0): 2, (0, 1): 1, (1, 0): 1, (1, 1): 3}
    pairs = [(i, i + 1) for i in range(side**2) if (i + 1) % side]
    pairs += [(i, i + side) for i in range(side**2 - side)]
    return pr.MarkovNet([pr.Factor(alike, [f"X{i}", f"X{j}"]) for i, j in pairs])


def inference() -> None:
    """Exact questions, tables of cases and model files."""
    net = pr.example("burglary")
    belief = net.given(John=True)
    belief.marginals()[net.variables[0]]
    belief.query("Burglary", "Earthquake")
    belief.mpe()
    belief.sample(10)
    belief.sensitivity("Burglary", True)
    net.predict(_cases(net, 0.2), "Burglary")
    _grid(17).marginals()  # Wide enough for its tree to be annealed.
    _mixed().given(Y=1).query("X")
    with tempfile.TemporaryDirectory() as folder:
        pr.save(net, path := Path(folder) / "net.bif")
        pr.load(path)


def sampling() -> None:
    """Draws and estimates."""
    net = pr.example("burglary")
    net.sample(_ROWS)
    for method in (pr.LikelihoodWeighting(20_000, seed=0), pr.Gibbs(20_000, seed=0)):
        net.given(John=True).query("Mary", method=method)
    _grid(32).marginals(pr.Anytime(2, seed=0))


def decisions() -> None:
    """Policies and the value of information."""
    pr.example("wildcatter").solve().risk_profile  # noqa: B018


def learning() -> None:
    """Fitting with and without blanks, and each kind of search."""
    net = pr.example("pump")
    for blank in (0.0, 0.2):
        pr.fit(net, cases := _cases(net, blank), tolerance=1)
        pr.learn(cases)
    pr.learn(_cases(net), method="pc")
    pr.learn(_cases(_mixed()))
    numbers = np.random.default_rng(0).normal(size=(20, _ROWS)).cumsum(axis=0)
    pr.learn({f"X{i}": column for i, column in enumerate(numbers)})


def hmm() -> None:
    """A long sweep is compiled apart for each small number of states."""
    generator = np.random.default_rng(0)
    for states in range(2, 10):
        kind = pr.Gaussian if states % 2 else pr.Categorical
        readings = generator.integers(4, size=_STEPS)
        model = pr.HMM.learn(readings[:_ROWS], states, emission=kind, restarts=1, tolerance=100)
        model.smooth(readings)
        model.viterbi(readings)
    model.sample(10)


def kalman() -> None:
    """Filtering, smoothing and fitting."""
    readings = np.random.default_rng(0).normal(size=40).cumsum()
    model = pr.Kalman.structural().fit(readings)
    model.smooth(readings)
    model.forecast(readings, steps=2)


REHEARSALS: dict[str, Callable[[], None]] = {  # The slowest first, so that all end together.
    job.__name__: job for job in (learning, inference, hmm, kalman, sampling, decisions)
}


def rehearse(subject: str) -> str:
    """Run a subject's jobs compiled, which leaves their kernels on disk."""
    pr.settings.compile, pr.settings.verbose = "always", False
    REHEARSALS[subject]()
    return subject
