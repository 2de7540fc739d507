"""The joint Gaussian of every state and reading, conditioned in exact fractions."""

import math
from fractions import Fraction

import numpy as np

rational = np.vectorize(Fraction, otypes=[object])


def joint(model, steps, inputs=None, number=rational):
    """The mean and covariance of all states, and then all readings."""
    n, m = len(model.states), len(model.readings)

    def part(name, t=0):
        matrix = getattr(model, name)
        return number(matrix[t] if matrix.ndim == 3 else matrix)

    size = steps * (n + m)
    mean, covariance = number(np.zeros(size)), number(np.zeros((size, size)))

    def add(new, old, matrix, noise):
        mean[new] = matrix @ mean[old]
        covariance[new] = matrix @ covariance[old]
        covariance[:, new] = covariance[new].T
        covariance[new, new] = matrix @ covariance[old, old] @ matrix.T + noise

    x = [slice(t * n, t * n + n) for t in range(steps)]
    mean[x[0]], covariance[x[0], x[0]] = part("mean"), part("covariance")
    for t in range(steps - 1):
        add(x[t + 1], x[t], part("transition", t), part("process_noise", t))
        if inputs is not None:
            mean[x[t + 1]] += part("control", t) @ number(np.asarray(inputs, float))[t]
    for t in range(steps):
        y = slice(steps * n + t * m, steps * n + t * m + m)
        add(y, x[t], part("observation", t), part("observation_noise", t))
    return mean, covariance


def condition(model, readings, inputs=None, number=rational):
    """The filtered and the smoothed (means, covariances), and the log-likelihood."""
    readings = np.array(readings, float).reshape(len(readings), -1)
    (steps, m), n = readings.shape, len(model.states)
    mean, covariance = joint(model, steps, inputs, number)
    filtered, log_likelihood = [], 0.0

    def state(t):
        own = slice(t * n, t * n + n)
        return mean[own].astype(float), covariance[own, own].astype(float)

    for t in range(steps):
        for i, reading in enumerate(readings[t]):
            place = steps * n + t * m + i
            if not np.isnan(reading) and (variance := covariance[place, place]):
                error, gain = number(reading) - mean[place], covariance[place] / variance
                log_likelihood -= (math.log(2 * math.pi * variance) + error**2 / variance) / 2
                mean += gain * error
                covariance -= np.outer(gain, covariance[place])
        filtered.append(state(t))
    smoothed = map(state, range(steps))
    return *(
        [*map(np.array, zip(*rows, strict=True))] for rows in (filtered, smoothed)
    ), log_likelihood


def assert_agrees(model, readings, inputs=None, tolerance=1e-9, number=rational):
    """Errors are measured in standard deviations, so no unit hides one."""
    *expected, log_likelihood = condition(model, readings, inputs, number)
    for run, (means, covariances) in zip((model.filter, model.smooth), expected, strict=True):
        result, deviations = run(readings, inputs), np.sqrt(covariances.diagonal(0, 1, 2))
        scales = deviations[:, :, None] * deviations[:, None, :]
        slack = 1e-13 * np.abs(means).max(axis=0)
        assert (np.abs(result.means - means) <= tolerance * deviations + slack).all()
        assert (np.abs(result.covariances - covariances) <= tolerance * scales).all()
        assert (result.covariances == result.covariances.mT).all()
        assert math.isclose(result.log_likelihood, log_likelihood, rel_tol=tolerance)


def random_parts(rng, n, m, k=0, steps=(), ranks=(None, None, None)):
    """Eighths, so that products are exact and a singular covariance is exactly singular."""

    def draw(*shape):
        return rng.integers(-8, 9, shape) / 8

    def covariance(size, rank, *stack):
        root = draw(*stack, size, size if rank is None else rank)
        return root @ root.mT + (np.eye(size) / 4 if rank is None else 0)

    return {
        "transition": draw(*steps, n, n) / 2 ** round(math.log2(n) / 2),
        "process_noise": covariance(n, ranks[0], *steps),
        "observation": draw(*steps, m, n),
        "observation_noise": covariance(m, ranks[1], *steps),
        "mean": draw(n),
        "covariance": covariance(n, ranks[2]),
        "control": draw(*steps, n, k) if k else None,
    }
