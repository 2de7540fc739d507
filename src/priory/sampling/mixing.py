"""How well Markov chains have mixed, from arrays shaped (chains, consecutive batches, cells)."""

import numpy as np

from priory.core.arrays import Floats, Ints

BATCHES = 32
MOST_R_HAT = 1.1


def split_r_hats(visits: Floats, sweeps: Ints) -> Floats:
    """Gelman and Rubin's ratio for being in each cell, with each chain taken as two halves."""
    chains, batches, _ = visits.shape
    counts, lengths = (
        a.reshape(2 * chains, batches // 2, -1).sum(axis=1) for a in (visits, sweeps)
    )
    shares = counts / lengths
    within = (shares * (1 - shares)).mean(axis=0)
    between = shares.var(axis=0, ddof=1)
    length = lengths.mean()
    with np.errstate(all="ignore"):
        squared = (within + between) / (within * length / (length - 1))
    return np.where(between > 0, np.sqrt(np.maximum(squared, 1)), 1.0)


def chain_variances(means: Floats) -> Floats:
    """The variance of each cell's overall mean, by Geyer's initial positive sequence.

    Deviations are from the mean of all chains, so a difference between chains counts as
    correlation that never dies out.
    """
    chains, batches, _ = means.shape
    deviations = means - means.mean(axis=(0, 1))

    def covariance(lag: int) -> Floats:
        products: Floats = np.einsum(
            "cbi,cbi->i", deviations[:, lag:], deviations[:, : batches - lag]
        )
        return products

    alone = covariance(0)
    total = alone + 2 * covariance(1)
    is_positive = np.ones(len(total), bool)
    for lag in range(2, batches, 2):
        pair = covariance(lag) + covariance(lag + 1)
        is_positive &= pair > 0
        if not is_positive.any():
            break
        total += 2 * pair * is_positive
    count = chains * batches
    variances: Floats = np.maximum(total, alone) / (count * (count - 1))
    return variances
