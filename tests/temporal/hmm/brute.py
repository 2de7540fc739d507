"""Answers worked out the slow and obvious way, sharing nothing with the library."""

from itertools import product

import numpy as np
from scipy.special import logsumexp


def logs(probabilities):
    with np.errstate(divide="ignore"):
        return np.log(np.asarray(probabilities, float))


def random_rows(rng, shape, zeros=0.0):
    rows = rng.random(shape) + 0.01
    is_dropped = (rng.random(shape) < zeros) & (rows < rows.max(axis=-1, keepdims=True))
    rows[is_dropped] = 0
    return rows / rows.sum(axis=-1, keepdims=True)


def path_log_probability(initial, transition, evidence, path):
    path = np.asarray(path)
    moves = logs(transition)[path[:-1], path[1:]].sum()
    return logs(initial)[path[0]] + moves + evidence[np.arange(len(path)), path].sum()


def enumerate_paths(initial, transition, evidence):
    """Every path, and its joint log probability. `evidence` is log-likelihoods, steps by states."""
    paths = np.array(list(product(range(len(initial)), repeat=len(evidence))))
    return paths, np.array([path_log_probability(initial, transition, evidence, p) for p in paths])


def forward_backward(initial, transition, evidence):
    """The filtered and smoothed beliefs, the expected transitions, and the log-likelihood."""
    moves, add = logs(transition), np.logaddexp.reduce
    alpha, beta = np.empty_like(evidence), np.zeros_like(evidence)
    alpha[0] = logs(initial) + evidence[0]
    for t in range(1, len(evidence)):
        alpha[t] = add(alpha[t - 1][:, None] + moves, axis=0) + evidence[t]
        beta[-t - 1] = add(moves + evidence[-t] + beta[-t], axis=1)
    total = logsumexp(alpha[-1])
    pairs = np.exp(alpha[:-1, :, None] + moves + (evidence + beta)[1:, None] - total).sum(axis=0)
    filtered = np.exp(alpha - logsumexp(alpha, axis=1, keepdims=True))
    return filtered, np.exp(alpha + beta - total), pairs, total


def best_score(initial, transition, evidence):
    scores = logs(initial) + evidence[0]
    for row in evidence[1:]:
        scores = (scores[:, None] + logs(transition)).max(axis=0) + row
    return scores.max()


def symbol_evidence(emission, readings):
    table = logs(emission)
    return np.array([np.zeros(len(table)) if r is None else table[:, r] for r in readings])
