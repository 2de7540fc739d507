"""How surprising each reading was, one step ahead (pseudo-residuals; Zucchini and MacDonald)."""

import numpy as np

from priory.runtime.arrays import Floats, logarithm
from priory.runtime.threads import spans
from priory.temporal.hmm.arrays import HMMArrays
from priory.temporal.hmm.forward_backward import filter_states
from priory.temporal.hmm.sensors.categorical import Categorical
from priory.temporal.readings import Readings
from priory.temporal.residuals import label_scores, normal_score, tie_breakers

_CELLS = 1 << 18


def normal_scores(model: HMMArrays, readings: Readings, seed: int | None) -> tuple[Floats, Floats]:
    """Steps by columns, with NaN at a gap; and each sequence's log-likelihood.

    A score is the normal quantile of the chance, given the steps before, of a lower reading.
    A random part of the chance of an equal one is added, or counts could never be normal.
    """
    from scipy.special import logsumexp

    predicted, logs = predictions(model, readings)
    columns = []
    for number, (sensor, values) in enumerate(zip(model.sensors, readings.values, strict=True)):
        uniforms = tie_breakers(seed, number, len(values))
        scores = np.empty((len(sensor.columns), len(values)))
        for span in spans(len(values), _CELLS // len(model.state) + 1):
            if isinstance(sensor, Categorical):
                symbols = predicted[span] @ sensor.probabilities
                scores[0, span] = label_scores(symbols, values[span], uniforms[span])
                continue
            tails = sensor.tails(values[span], uniforms[span]) + logarithm(predicted[span].T)
            with np.errstate(invalid="ignore"):
                scores[:, span] = normal_score(*logsumexp(tails, axis=2))
        columns.append(scores)
    return np.vstack(columns).T, logs


def predictions(model: HMMArrays, readings: Readings) -> tuple[Floats, Floats]:
    """The state at each step, given the readings before it; and each sequence's log-likelihood."""
    beliefs, logs = filter_states(model, readings)
    predicted = np.roll(beliefs, 1, axis=0) @ model.transition
    predicted[readings.bounds[:-1][np.diff(readings.bounds) > 0]] = model.initial
    return predicted, logs
