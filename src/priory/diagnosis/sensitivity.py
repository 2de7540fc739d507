"""The derivative of an answer by every parameter at once."""

import numpy as np

from priory.core.arrays import Floats, Ints
from priory.core.evidence import Findings
from priory.core.kernel import lean_kernel
from priory.core.network import Network
from priory.core.noisy import NoisyTable
from priory.exact.derivatives import split_derivatives
from priory.exact.engine import engine_of

_CANCELLED = 1e-13  # A difference this small beside its terms is rounding.
_LARGEST_LOG = 690.0


def slopes(network: Network, findings: Findings, target: int, state: int) -> tuple[float, Floats]:
    """P(target = state), and how it moves with each parameter as the rest of its row gives way.

    With A and B the totals in and out of the state, the answer A / (A + B) has the derivative
    (B dA - A dB) / (A + B)^2.
    """
    split = split_derivatives(engine_of(network), findings, target, state, by_tables=True)
    if split.in_logs:
        log_total = np.logaddexp(*split.totals)
        shares = split.totals - log_total
        rises, falls = np.exp(
            np.minimum(shares[::-1, None] + split.derivatives - log_total, _LARGEST_LOG)
        )
        answer = np.exp(shares[0])
    else:
        total = split.totals[0] + split.totals[1]
        rises, falls = (split.totals[::-1, None] / total / total) * split.derivatives
        answer = split.totals[0] / total
    free = np.zeros(len(network.flat.values) + 1)  # The spare place takes the plan's own ones.
    net = rises - falls
    free[split.plan.table_sources] = net * (np.abs(net) > _CANCELLED * rises)
    free = _through_chains(network, free[:-1])
    derivatives = np.empty(len(free))
    _move_in_proportion.sized(8 * len(free))(*network.parameters, free, derivatives)
    return float(answer), derivatives


def _through_chains(network: Network, by_entry: Floats) -> Floats:
    """Derivatives by a noisy table's leak and links, in place of those by its chain."""
    flat = network.flat
    if not flat.inner:
        return by_entry
    parts: list[Floats] = []
    by_factor = np.split(by_entry, flat.value_starts[1:-1])
    for own, table in enumerate(network.tables):
        if isinstance(table, NoisyTable) and table.parents:
            parts += table.chain_derivatives([by_factor[f] for f in (*flat.inner[own], own)])
        else:
            parts.append(by_factor[own])
    return np.concatenate(parts, axis=None)


@lean_kernel
def _move_in_proportion(
    values: Floats, value_starts: Ints, sizes: Ints, free: Floats, derivatives: Floats
) -> None:
    """From each entry's own derivative, take the weighted mean of the others' in its row."""
    for variable in range(len(sizes)):
        size = sizes[variable]
        for row in range(value_starts[variable], value_starts[variable + 1], size):
            largest = row
            for entry in range(row, row + size):
                largest = entry if values[entry] > values[largest] else largest
            # The largest is summed apart, so that taking it away cancels no digits.
            rest = rest_weighted = rest_plain = 0.0
            for entry in range(row, row + size):
                if entry != largest:
                    rest += values[entry]
                    rest_weighted += values[entry] * free[entry]
                    rest_plain += free[entry]
            for entry in range(row, row + size):
                if entry != largest:
                    weighted = rest_weighted + values[largest] * free[largest]
                    mean = (weighted - values[entry] * free[entry]) / (1 - values[entry])
                elif rest > 0:
                    mean = rest_weighted / rest
                else:
                    mean = rest_plain / (size - 1) if size > 1 else free[entry]
                is_rounding = abs(free[entry] - mean) <= _CANCELLED * abs(mean)
                derivatives[entry] = 0.0 if is_rounding else free[entry] - mean
