"""The parts that variables play in diagnosis."""

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from priory.core.labels import Label
from priory.core.numbers import read_amount
from priory.core.variable import Names, Variable
from priory.runtime.errors import ModelError


class Roles(NamedTuple):
    """Which states are faults, and which variables can be observed and at what cost."""

    faults: Mapping[str, tuple[Label, ...]] = MappingProxyType({})
    tests: Mapping[str, float] = MappingProxyType({})


def read_roles(
    names: Names,
    variables: Sequence[Variable],
    faults: Mapping[str, Any] | None,
    tests: Mapping[str, float] | Iterable[str] | None,
) -> Roles:
    """Roles by the declared names. A fault is a state or several; a test with no cost costs 1."""
    if not isinstance(faults, Mapping | None):
        raise ModelError(f"faults= takes {{variable: its faulty state}}, not {faults!r}.")
    states = {}
    for v, given in zip(names.distinct_indexes(faults or ()), (faults or {}).values(), strict=True):
        variable = variables[v]
        listed = given if isinstance(given, list | tuple | set | frozenset) else [given]
        if not listed:
            raise ModelError(f"Say which state of {variable.name} is the fault.")
        codes = sorted({variable.index(state) for state in listed})
        states[variable.name] = tuple(variable.states[code] for code in codes)
    if not isinstance(tests, Mapping):
        tests = {names.labels[v]: 1.0 for v in names.indexes(() if tests is None else tests)}
    costs = {
        names.labels[v]: read_amount(cost, f"The cost of {names.labels[v]}")
        for v, cost in zip(names.distinct_indexes(tests), tests.values(), strict=True)
    }
    return Roles(states, costs)
