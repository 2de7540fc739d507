"""The E-step: each row's log-likelihood, and the expected statistics of every family."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from priory.inference.continuous.cases import CaseSolver, Codes
from priory.inference.continuous.posterior import MixedPosterior
from priory.inference.continuous.system import CaseMoments, Subnetwork, regressions_of
from priory.inference.exact.batch import RowCounter
from priory.inference.factorisation import Network
from priory.runtime.arrays import Floats, Ints
from priory.runtime.settings import thread_count
from priory.runtime.threads import map_threads, spans


class MixedStatistics(NamedTuple):
    """What some rows are expected to hold. An impossible row adds nothing."""

    log_likelihoods: Floats
    counts: Floats
    """Laid out as the `flat.values` of the network's `discrete_part`."""
    moments: list[Floats]
    """For each continuous variable and combination of its discrete parents, the sum of z z'.

    z is 1, then the continuous parents and the variable, each less its centre.
    """


def expected_statistics(
    network: Network,
    codes: Codes,
    numbers: Floats,
    repeats: Floats | None = None,
    centres: Floats | None = None,
) -> MixedStatistics:
    """The statistics of rows that each count `repeats` times. A blank is -1 or NaN."""
    count = numbers.shape[1]
    codes = codes.reshape(len(network.discrete), count)
    own_repeats = np.ones(count) if repeats is None else np.asarray(repeats, np.float64)
    origins = np.zeros(len(numbers)) if centres is None else centres
    centre_of = dict(zip(network.continuous, np.asarray(origins).tolist(), strict=True))
    regressions, part = regressions_of(network), network.discrete_part
    solver = CaseSolver(network, range(len(network.variables)), ())
    families = _Families(network, regressions.whole, regressions.order, centre_of)
    counter = part and RowCounter(part, range(len(part.variables)))
    log_likelihoods, counts = np.empty(count), np.zeros(len(part.flat.values) if part else 0)
    moments = {
        v: np.zeros((*table.shape, *[len(table.continuous_parents) + 2] * 2))
        for v, table in regressions.tables.items()
    }

    def tally(rows: Ints | slice) -> tuple[Floats | float, dict[int, tuple[Ints, Floats]]]:
        trials = solver.try_cases(codes, numbers, rows, families.places, families.pairs)
        log_likelihoods[rows] = trials.log_likelihoods
        weights = trials.weights * trials.by_trial(own_repeats[rows])
        states = dict(zip(solver.coded, trials.codes, strict=True))
        own = counter.count(part.flat.values, trials.codes, weights)[0] if counter and part else 0.0
        return own, families.sums(states, trials.solved, weights)

    def add(sums: Mapping[int, tuple[Ints, Floats]]) -> None:
        for v, (cells, own) in sums.items():
            moments[v].reshape(-1, *own.shape[1:])[cells] += own

    jobs, singles = solver.split(codes, count, len(families.pairs))
    for some in spans(len(jobs), 4 * thread_count()):
        for own_counts, sums in map_threads(tally, jobs[some]):
            counts += own_counts
            add(sums)
    for row in singles.tolist():
        posterior = MixedPosterior(network, solver.findings(codes, numbers, row))
        log_likelihoods[row] = posterior.log_total
        if posterior.log_total > -np.inf and posterior.discrete:
            counts += own_repeats[row] * posterior.discrete.expected_counts()
            add(_sums_of_one(posterior, own_repeats[row], centre_of))
    return MixedStatistics(log_likelihoods, counts, [moments[v] for v in network.continuous])


class _Families:
    """The moments that a system must find for the families of some of its variables."""

    def __init__(
        self,
        network: Network,
        system: Subnetwork,
        children: Sequence[int],
        centres: Mapping[int, float],
    ) -> None:
        self._regressions = regressions = regressions_of(network)
        self.places = np.arange(len(system.variables))
        self._centres = np.array([[centres[v]] for v in system.variables])
        self._members = {v: system.places([*regressions.parents[v], v]) for v in children}
        pairs: dict[tuple[int, int], int] = {}
        self._pair_rows = {}
        for v, members in self._members.items():
            own = members.tolist()
            for pair in combinations_with_replacement(sorted(own), 2):
                pairs.setdefault(pair, len(pairs))
            self._pair_rows[v] = np.array([[pairs[min(a, b), max(a, b)] for b in own] for a in own])
        self.pairs = np.array(list(pairs), np.int64).reshape(-1, 2)

    def sums(
        self, states: Mapping[int, Ints], solved: CaseMoments, weights: Floats
    ) -> dict[int, tuple[Ints, Floats]]:
        """For each family, the combinations of its discrete parents that occur, and their sums."""
        apart = np.vstack([np.ones(len(weights)), solved.means - self._centres])
        shared, only, sums = solved.covariances @ weights, np.zeros(1, np.int64), {}
        for v, members in self._members.items():
            z = apart[np.append(0, members + 1)]
            if not (switches := self._regressions.switches[v]):
                own = (z * weights) @ z.T
                own[1:, 1:] += shared[self._pair_rows[v]]
                sums[v] = only, own[None]
                continue
            shape = self._regressions.tables[v].shape
            cells = np.ravel_multi_index([states[s] for s in switches], shape)
            present = np.arange(math.prod(shape))
            if len(present) > len(cells):
                present, cells = np.unique(cells, return_inverse=True)
            own = np.empty((len(present), len(z), len(z)))
            for i, j in combinations_with_replacement(range(len(z)), 2):
                terms = z[i] * z[j]
                if i:
                    terms += solved.covariances[self._pair_rows[v][i - 1, j - 1]]
                own[:, i, j] = own[:, j, i] = np.bincount(cells, terms * weights, len(present))
            sums[v] = present, own
        return sums


def _sums_of_one(
    posterior: MixedPosterior, repeats: float, centres: Mapping[int, float]
) -> dict[int, tuple[Ints, Floats]]:
    """The sums of one row, a group at a time."""
    sums: dict[int, tuple[Ints, Floats]] = {}
    for g, group in enumerate(posterior.groups):
        system = group.system
        families = _Families(posterior.network, system, system.members, centres)
        codes, numbers = group.cases(posterior.sorted, np.arange(group.combinations))
        solved = system.solve(codes, numbers, families.places, families.pairs)
        states = dict(zip(system.switches, codes, strict=True))
        sums |= families.sums(states, solved, repeats * posterior.weights(g))
    return sums
