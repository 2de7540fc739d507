"""How many states the variables of a bare graph have."""

from collections import Counter
from collections.abc import Mapping, Sequence

from priory.core.numbers import read_count
from priory.core.variable import Names
from priory.runtime.errors import ModelError
from priory.runtime.wording import listing

_MOST_STATES = 10**9


def read_sizes(names: Names, states: object) -> list[int]:
    """From one count for all, or from `{variable: count or states}`, where the others have 2."""
    if not isinstance(states, Mapping):
        return [_read_size(states, "states")] * len(names.labels)
    sizes = [2] * len(names.labels)
    for v, own in zip(names.distinct_indexes(states), states.values(), strict=True):
        count = len(own) if isinstance(own, list | tuple | set | range) else own
        sizes[v] = _read_size(count, f"The number of states of {names.labels[v]}")
    return sizes


def describe_sizes(variables: Sequence[str], sizes: Sequence[int]) -> str:
    """A sentence that gives each variable's number of states."""
    if not sizes:
        return ""
    ((usual, _),) = Counter(sizes).most_common(1)
    others = [f"{name} has {n:,}" for name, n in zip(variables, sizes, strict=True) if n != usual]
    every = f"Each variable has {usual:,} state{'s' * (usual > 1)}"
    return f"{every}, except that {listing(others)}." if others else f"{every}."


def _read_size(value: object, what: str) -> int:
    if (count := read_count(value, what, 1)) > _MOST_STATES:
        raise ModelError(f"{what} can be at most {_MOST_STATES:,}.")
    return count
