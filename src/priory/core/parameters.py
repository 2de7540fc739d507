"""The numbers that a network was given, laid end to end."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from priory.core.table import Table
from priory.runtime.arrays import Floats, Ints, starts


class Parameters(NamedTuple):
    """Each table's rows in turn. A noisy table has its leak, and then each link."""

    values: Floats
    value_starts: Ints
    sizes: Ints
    """The length of each table's rows."""


def list_parameters(tables: Sequence[Table]) -> Parameters:
    """The parameters of these tables."""
    arrays = [np.concatenate(table.parameters, axis=None) for table in tables]
    sizes = np.array([len(table.variable) for table in tables], np.int64)
    return Parameters(np.concatenate(arrays), starts([len(array) for array in arrays]), sizes)
