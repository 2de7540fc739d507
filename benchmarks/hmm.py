"""Smoothing, Viterbi and Baum-Welch, against the faster of hmmlearn and dynamax in each case."""

import logging
import sys
import warnings
from collections.abc import Sequence

import jax
import numpy as np
from dynamax.hidden_markov_model import hmm_posterior_mode, hmm_smoother
from hmmlearn.hmm import CategoricalHMM, GaussianHMM
from jax import numpy as jnp

import priory as pr
from benchmarks.harness import Comparison, seconds

jax.config.update("jax_enable_x64", True)
logging.getLogger("hmmlearn").setLevel(logging.ERROR)
warnings.filterwarnings("ignore", "The fit has not converged")  # Both sides stop early.

STEPS = {2: 200_000, 4: 100_000, 8: 50_000, 32: 10_000, 128: 2_000, 512: 400}
SHORT = 50
SYMBOLS = 8
ITERATIONS = 3
LIFE = 206


class Case:
    """A random model, and readings from it as sequences by steps."""

    def __init__(self, states, steps, length):
        rng = np.random.default_rng(states)
        self.numbers = (
            rng.dirichlet(np.ones(states)),
            (rng.dirichlet(np.ones(states), states) + np.eye(states)) / 2,
            rng.dirichlet(np.ones(SYMBOLS), states),
        )
        self.model = pr.HMM(*self.numbers)
        self.rows = self.model.sample(steps, seed=0)["Reading"].to_numpy().reshape(-1, length)
        self.name = f"{states} states, {len(self.rows):,} × {length:,} steps"
        self.is_one = len(self.rows) == 1
        self.data = self.rows[0] if self.is_one else self.rows
        self.stacked = self.rows.reshape(-1, 1), [length] * len(self.rows)

    def hmmlearn(self):
        model = CategoricalHMM(
            len(self.model.states),
            n_features=SYMBOLS,
            implementation="scaling",
            init_params="",
            n_iter=ITERATIONS,
            tol=-np.inf,
        )
        model.startprob_, model.transmat_, model.emissionprob_ = map(np.copy, self.numbers)
        return model

    def dynamax(self, function):
        """A compiled call of `function(initial, transition, emission, rows)`."""
        compiled, arguments = jax.jit(function), jax.device_put((*self.numbers, self.rows))
        return lambda: jax.block_until_ready(compiled(*arguments))

    def each(self, function):
        """A dynamax function of one sequence, as a function of all the rows."""

        def over_rows(initial, transition, emission, rows):
            def one(row):
                return function(initial, transition, jnp.log(emission).T[row])

            if self.is_one:
                return jax.tree.map(lambda part: part[None], one(rows[0]))
            return jax.vmap(one)(rows)

        return over_rows

    def score(self, paths):
        """Paths can tie, so they are compared by their probability."""
        initial, transition, emission = map(np.log, self.numbers)
        paths = np.reshape(paths, self.rows.shape)
        moves = transition[paths[:, :-1], paths[:, 1:]].sum()
        return initial[paths[:, 0]].sum() + moves + emission[paths, self.rows].sum()


def smoothing(case):
    peer = case.hmmlearn()
    calls = (
        lambda: case.model.smooth(case.data),
        lambda: peer.predict_proba(*case.stacked),
        case.dynamax(case.each(lambda *parts: hmm_smoother(*parts).smoothed_probs)),
    )
    return calls, lambda beliefs: np.ravel(np.asarray(beliefs))


def viterbi(case):
    peer = case.hmmlearn()
    calls = (
        lambda: case.model.viterbi(case.data),
        lambda: peer.decode(*case.stacked)[1],
        case.dynamax(case.each(hmm_posterior_mode)),
    )

    def score(paths):
        return case.score(
            [*map(np.asarray, paths)] if isinstance(paths, Sequence) else np.asarray(paths)
        )

    return calls, score


def baum_welch(case):
    def counts(*parts):
        posterior = hmm_smoother(*parts)
        return posterior.smoothed_probs, posterior.trans_probs

    def iterate(initial, transition, emission, rows):
        def once(_, numbers):
            weights, pairs = case.each(counts)(*numbers, rows)
            seen = jnp.einsum("ntk,ntm->km", weights, jax.nn.one_hot(rows, SYMBOLS))
            totals = (weights[:, 0].sum(0), pairs.sum(0), seen)
            return tuple(total / total.sum(-1, keepdims=True) for total in totals)

        return jax.lax.fori_loop(0, ITERATIONS, once, (initial, transition, emission))[1]

    calls = (
        lambda: case.model.fit(case.data, max_iterations=ITERATIONS).transition,
        lambda: case.hmmlearn().fit(*case.stacked).transmat_,
        case.dynamax(iterate),
    )
    return calls, np.asarray


def engines(states, count):
    """Baum-Welch on engines that wear from left to right, each read by four sensors."""
    rng, wear = np.random.default_rng(states), np.linspace(0, 1, states)
    leaves = states / LIFE
    transition = np.eye(states) * (1 - leaves) + np.eye(states, k=1) * leaves
    transition[-1, -1] = 1
    means, variances = np.outer(wear**2, [6, -6, 8, -7]), np.ones((states, 4))
    initial, lengths = np.eye(states)[0], rng.integers(130, 2 * LIFE - 130, count).tolist()
    stages = [np.minimum((rng.random(n) < leaves).cumsum(), states - 1) for n in lengths]
    runs = [rng.normal(means[own]) for own in stages]
    model = pr.HMM(initial, transition, pr.Gaussian(0.8 * means, variance=variances))
    stacked = np.vstack(runs)

    def theirs():
        peer = GaussianHMM(
            states,
            covars_prior=0,
            implementation="scaling",
            init_params="",
            n_iter=ITERATIONS,
            tol=-np.inf,
        )
        peer.startprob_, peer.transmat_ = initial.copy(), transition.copy()
        peer.means_, peer.covars_ = 0.8 * means, variances.copy()
        return peer.fit(stacked, lengths).means_

    return lambda: model.fit(runs, max_iterations=ITERATIONS).emission.mean, theirs


def main(quick=False):
    pr.settings.compile = "always"  # Both peers are timed warm too.
    sizes, budget = ({2: 200, 9: 100}, 0) if quick else (STEPS, 0.15)
    works = {
        "HMM smoothing": smoothing,
        "Viterbi": viterbi,
        f"{ITERATIONS} Baum-Welch iterations": baum_welch,
    }
    cases = [Case(k, steps, length) for k, steps in sizes.items() for length in (steps, SHORT)]
    for title, work in works.items():
        with Comparison(title, "The faster peer") as table:
            for case in cases:
                (ours, *peers), answer = work(case)
                for peer in peers:
                    np.testing.assert_allclose(answer(ours()), answer(peer()), rtol=1e-7, atol=1e-9)
                times = [seconds(peer, budget) for peer in peers]
                name = ("hmmlearn", "dynamax")[np.argmin(times)]
                table.add(f"{case.name} ({name})", seconds(ours, budget), min(times))
    with Comparison(f"{ITERATIONS} left-to-right Baum-Welch iterations", "hmmlearn") as table:
        for states, count in [(3, 5)] if quick else [(3, 1000), (5, 1000), (10, 1000), (20, 1000)]:
            ours, theirs = engines(states, count)
            np.testing.assert_allclose(ours(), theirs(), rtol=1e-7, atol=1e-9)
            name = f"{states} states, {count:,} engines"
            table.add(name, seconds(ours, 4 * budget), seconds(theirs, 4 * budget))


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
