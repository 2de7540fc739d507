"""Tables or factors joined into a network: what the methods of inference take."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from priory.core.factor import Factor
from priory.core.notation import find_parents
from priory.core.numbers import floats
from priory.core.table import Table
from priory.core.variable import Names, Variable
from priory.graphs.graph import Graph
from priory.inference.flat import FlatModel, flatten_factors, flatten_nodes
from priory.inference.parameters import ParameterVector
from priory.runtime.errors import ModelError


class Factorisation:
    """Variables, and a product of factors over them."""

    variables: tuple[Variable, ...]
    names: Names
    scopes: Sequence[Sequence[int]]
    """The variables of each factor."""
    continuous: tuple[int, ...] = ()
    """The positions of the continuous variables. With any, there is no `flat`."""

    @cached_property
    def flat(self) -> FlatModel:
        """The factors as arrays, for kernels."""
        return self._flatten()

    @property
    def no_effect_states(self) -> dict[int, int]:
        """For each noisy variable that has causes, the state in which none of them acted."""
        return {}

    def factor_given(
        self, position: int, observed: Mapping[int, int], exact: bool = False
    ) -> Factor:
        """One of the factors, labelled, with the observed states sliced in."""
        raise NotImplementedError

    def _flatten(self) -> FlatModel:
        raise NotImplementedError


class Network(Factorisation):
    """Variables, their tables and the graph that those imply, all by position."""

    def __init__(self, tables: Iterable[Table]) -> None:
        given = _all_of_kind(tables, Table)
        self.variables = tuple(table.variable for table in given)
        self.names = Names(variable.name for variable in self.variables)
        parents = [find_parents(self.names, table.name, table.parents) for table in given]
        self.scopes = [(*own, position) for position, own in enumerate(parents)]
        self.graph = Graph.from_indexes(self.names, parents)
        self.tables: tuple[Table, ...] = tuple(
            table.under(tuple(self.variables[parent] for parent in own))
            for table, own in zip(given, parents, strict=True)
        )
        self.continuous = tuple([v for v, own in enumerate(self.variables) if own.is_continuous])

    @cached_property
    def discrete(self) -> tuple[int, ...]:
        """The positions of the discrete variables."""
        return tuple([v for v, own in enumerate(self.variables) if not own.is_continuous])

    @cached_property
    def discrete_part(self) -> "Network | None":
        """The network of the `discrete` variables alone, in that order, if there are any."""
        return Network(self.tables[v] for v in self.discrete) if self.discrete else None

    @cached_property
    def parameters(self) -> ParameterVector[Table]:
        """The parameters of all the tables, end to end."""
        return ParameterVector(self.tables, self.flat)

    @property
    def no_effect_states(self) -> dict[int, int]:
        """For each noisy variable that has causes, the state in which none of them acted."""
        states = ((own, self.tables[own].no_effect) for own in self.flat.inner)
        return {own: state for own, state in states if state is not None}

    def factor_given(
        self, position: int, observed: Mapping[int, int], exact: bool = False
    ) -> Factor:
        """One of the tables, as a factor with the observed states sliced in."""
        return self.tables[position].factor_given(
            [*map(observed.get, self.scopes[position])], exact
        )

    def _flatten(self) -> FlatModel:
        return flatten_nodes(self.tables, self.graph)

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.tables,)


class UndirectedNetwork(Factorisation):
    """Factors, and their variables in the order of `variables` and then of first appearance."""

    def __init__(self, factors: Iterable[Factor], variables: Iterable[Variable] = ()) -> None:
        self.factors: tuple[Factor, ...] = tuple(_all_of_kind(factors, Factor))
        declared: dict[str, Variable] = {}
        for variable in (*variables, *(axis for factor in self.factors for axis in factor.axes)):
            declared.setdefault(variable.name, variable)
        self.variables = tuple(declared.values())
        self.names = Names(declared)
        covered = {name for factor in self.factors for name in factor.variables}
        alone = (variable for variable in self.variables if variable.name not in covered)
        self._factors = [
            Factor.from_array((variable,), np.ones(len(variable))) for variable in alone
        ]
        for factor in self.factors:
            axes = tuple(declared[name] for name in factor.variables)
            self._factors.append(Factor.from_array(axes, factor.aligned(axes)))
        self.scopes = [self.names.indexes(factor.variables) for factor in self._factors]

    def factor_given(
        self, position: int, observed: Mapping[int, int], exact: bool = False
    ) -> Factor:
        """One of the factors, with the observed states sliced in."""
        factor = self._factors[position]
        for variable in observed.keys() & self.scopes[position]:
            factor = factor.with_finding(self.variables[variable], observed[variable])
        return factor.exact() if exact else Factor.from_array(factor.axes, floats(factor.array))

    def _flatten(self) -> FlatModel:
        sizes = [len(variable) for variable in self.variables]
        return flatten_factors(sizes, self.scopes, [floats(f.array) for f in self._factors])

    def __reduce__(self) -> tuple[Any, ...]:
        return UndirectedNetwork, (self.factors, self.variables)


def _all_of_kind(parts: object, kind: type) -> list[Any]:
    given = list(parts) if isinstance(parts, Iterable) and not isinstance(parts, str) else [parts]
    for part in given:
        if not isinstance(part, kind):
            raise ModelError(
                f"This network is built from a list of {kind.__name__}s, not {part!r}."
            )
    if not given:
        raise ModelError(f"A network needs at least one {kind.__name__}.")
    return given
