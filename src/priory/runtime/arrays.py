"""Names for the kinds of array in use, and the few helpers that every subject needs."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Numbers = NDArray[Any]
"""Either float64, or objects that are all `Fraction`s."""

_Array = TypeVar("_Array", bound=NDArray[Any])


def frozen(array: _Array) -> _Array:
    """The same array, made read-only."""
    array.setflags(write=False)
    return array


def zero_arrays(count: int, shape: int | tuple[int, ...], dtype: type = np.int64) -> list[Any]:
    """Several arrays of zeros. Unpacking one larger array would take several times as long."""
    return [np.zeros(shape, dtype) for _ in range(count)]


def starts(sizes: Any) -> Ints:
    """Where each of these sizes starts when they are laid end to end, and then the total."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, dtype=np.int64, out=offsets[1:])
    return offsets


def logarithm(probabilities: Floats) -> Floats:
    """Logarithms, with -inf for 0."""
    with np.errstate(divide="ignore"):
        return np.log(probabilities)
