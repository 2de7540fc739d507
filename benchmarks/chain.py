"""The stationary distribution against QuantEcon's state reduction."""

import sys

import numpy as np
from quantecon.markov import MarkovChain, gth_solve
from scipy import sparse

import priory as pr
from benchmarks.harness import Comparison, seconds


def chains(size):
    """A dense chain, and one of ten groups that are joined by rates near 1e-18."""
    weights = np.random.default_rng(0).random((size, size))
    group = np.arange(size) % 10
    stiff = weights * np.where(group == group[:, None], 1, 1e-18)
    for name, matrix in (("dense", weights), ("stiff", stiff)):
        yield name, matrix / matrix.sum(axis=1, keepdims=True)


def queue(size):
    """A queue that shortens with the chance 0.51, and otherwise grows."""
    stays = np.zeros(size)
    stays[[0, -1]] = 0.51, 0.49
    return sparse.diags([[0.51] * (size - 1), stays, [0.49] * (size - 1)], [-1, 0, 1]).tocsr()


def main(quick=False):
    budget = 0 if quick else 2
    with Comparison("Stationary distribution, with building the chain", "QuantEcon") as table:
        for size in (60,) if quick else (1000, 2000):
            for name, matrix in chains(size):

                def ours(matrix=matrix):
                    return np.asarray(pr.MarkovChain(matrix).stationary())

                def theirs(matrix=matrix):
                    return gth_solve(matrix)

                np.testing.assert_allclose(ours(), theirs(), rtol=1e-13)
                table.add(
                    f"{size:,} states, {name}", seconds(ours, budget), seconds(theirs, budget)
                )
    with Comparison("Stationary distribution of a sparse queue", "QuantEcon") as table:
        for size in (60,) if quick else (2000, 100_000):
            matrix, peer = queue(size), None

            def ours(matrix=matrix):
                return np.asarray(pr.MarkovChain(matrix).stationary())

            def theirs(matrix=matrix):
                return MarkovChain(matrix).stationary_distributions[0]

            if size < 10_000:  # It makes the matrix dense.
                np.testing.assert_allclose(ours(), theirs(), rtol=1e-11)
                peer = seconds(theirs, budget)
            table.add(f"{size:,} states", seconds(ours, budget), peer)


if __name__ == "__main__":
    main("--quick" in sys.argv)
