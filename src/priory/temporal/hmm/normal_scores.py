"""How surprising each reading was, one step ahead (pseudo-residuals; Zucchini and MacDonald)."""

import numpy as np

from priory.inference.sampling.uniforms import Uniforms
from priory.runtime.arrays import Floats, logarithm
from priory.runtime.threads import spans
from priory.temporal.hmm.arrays import HMMArrays
from priory.temporal.hmm.forward_backward import filter_states
from priory.temporal.readings import Readings

_CELLS = 1 << 18


def normal_scores(model: HMMArrays, readings: Readings, seed: int | None) -> tuple[Floats, Floats]:
    """Steps by columns, with NaN at a gap; and each sequence's log-likelihood.

    A score is the normal quantile of the chance, given the steps before, of a lower reading.
    A random part of the chance of an equal one is added, or counts could never be normal.
    """
    from scipy.special import logsumexp, ndtri_exp

    beliefs, logs = filter_states(model, readings)
    predicted = np.roll(beliefs, 1, axis=0) @ model.transition
    predicted[readings.bounds[:-1][np.diff(readings.bounds) > 0]] = model.initial
    columns = []
    for number, (sensor, values) in enumerate(zip(model.sensors, readings.values, strict=True)):
        # The key keeps these numbers apart from those of a sample that has the same seed.
        uniforms = Uniforms(seed).generator(len(model.sensors) + 1 + number).random(len(values))
        scores = np.empty((len(sensor.columns), len(values)))
        for span in spans(len(values), _CELLS // len(model.state) + 1):
            tails = sensor.tails(values[span], uniforms[span]) + logarithm(predicted[span].T)
            with np.errstate(invalid="ignore"):
                below, above = logsumexp(tails, axis=2)
            # The smaller tail keeps its digits, however far out the reading is.
            scores[:, span] = ndtri_exp(np.minimum(below, above)) * np.where(below < above, 1, -1)
        columns.append(scores)
    return np.vstack(columns).T, logs
