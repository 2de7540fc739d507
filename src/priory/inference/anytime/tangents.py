"""An upper bound that takes observed noisy effects apart (Jaakkola and Jordan, 1999).

log(1 - exp(-h)) is concave, so it lies under each of its tangents, and a tangent is a sum over
the causes. Any slopes give a bound. They are chosen as if the causes were independent.
"""

import numpy as np

from priory.inference.anytime.product import Product
from priory.runtime.arrays import Floats

_LOG_SLOPES = (-40.0, 40.0)
_TEMPERATURES = (1.0, 0.1, 0.01, 1e-3, 1e-4)


def relaxed(product: Product, *, maximises: bool) -> Product:
    """A product with no `SeenEffect` that is nowhere below this one."""
    if not product.shown:
        return product
    from scipy.optimize import minimize

    first, sizes, shown = product.state_starts, product.sizes, product.shown
    slots = np.concatenate([np.arange(first[v], first[v + 1]) for s in shown for v in s.causes])
    hazards = np.concatenate([own for effect in shown for own in effect.hazards])
    effects = np.repeat(np.arange(len(shown)), [sum(map(len, s.hazards)) for s in shown])
    leaks = np.array([effect.leak for effect in shown])

    def tangents(slopes: Floats) -> tuple[float, Floats]:
        intercepts = slopes * (leaks - np.log1p(1 / slopes)) - np.log1p(slopes)
        alone = product.alone + np.bincount(slots, slopes[effects] * hazards, first[-1])
        return float(intercepts.sum()), alone

    def bound(log_slopes: Floats, temperature: float) -> tuple[float, Floats]:
        slopes = np.exp(log_slopes)
        constant, alone = tangents(slopes)
        largest = np.nan_to_num(np.maximum.reduceat(alone, first[:-1]), neginf=0)
        chances = np.exp((alone - np.repeat(largest, sizes)) / temperature)
        totals = np.maximum(np.add.reduceat(chances, first[:-1]), 1)
        chances /= np.repeat(totals, sizes)
        expected = leaks + np.bincount(effects, chances[slots] * hazards)
        value = constant + (largest + temperature * np.log(totals)).sum()
        return value, slopes * (expected - np.log1p(1 / slopes))

    log_slopes, ranges = np.zeros(len(shown)), [_LOG_SLOPES] * len(shown)
    for temperature in _TEMPERATURES[: None if maximises else 1]:
        log_slopes = minimize(
            bound, log_slopes, (temperature,), jac=True, bounds=ranges, options={"maxiter": 100}
        ).x
    constant, alone = tangents(np.exp(log_slopes))
    return product._replace(constant=product.constant + constant, alone=alone, shown=[])
