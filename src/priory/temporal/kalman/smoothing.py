"""The backward pass: each state given all the readings."""

import numpy as np

from priory.core.arrays import Floats
from priory.temporal.kalman.filtering import (
    NO_MATRICES,
    Pass,
    Run,
    Series,
    run_filter,
    trimmed,
    work,
)
from priory.temporal.kalman.jobs import stop_if_interrupted
from priory.temporal.kalman.recursions import backward
from priory.temporal.kalman.stages import workspace
from priory.temporal.kalman.system import System


def run_smoother(system: System, series: Series, lags: Floats = NO_MATRICES) -> Pass:
    """Smooth a series. `lags`, if given, is filled with Cov(state t + 1, state t) for each t."""
    filtered, n = run_filter(system, series, "smoothing"), system.n
    # At the last step, the sources are as the filter left them: independent, with mean 0.
    sources = np.eye(n + 1, n) * filtered.state.diagonal()
    link, scratch, means, runs = np.zeros((n, n)), workspace(n, n), filtered.means, []
    while filtered.runs:
        stop_if_interrupted()
        span, slots, records = filtered.runs.pop()
        factors = np.empty((len(slots), n, n))
        used = backward.sized(work(len(means), 2 * n))(
            records,
            slots,
            filtered.pulls[span],
            sources,
            link,
            means[span],
            factors,
            lags[span],
            *scratch,
        )
        runs.append(Run(span, slots, trimmed(factors, used)))
    return Pass(filtered.log_likelihood, filtered.state, means, runs[::-1])
