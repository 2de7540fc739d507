"""What a network says about the parents of a node that is losing one."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from priory.core.labels import Label
from priory.core.numbers import floats
from priory.core.variable import Variable
from priory.inference.factorisation import Network
from priory.networks.network_model import NetworkModel
from priory.runtime.arrays import Floats
from priory.runtime.errors import ImpossibleEvidence


class NetworkSurroundings:
    """The `Surroundings` in a network, which is built only if it is asked about."""

    def __init__(self, network: Callable[[], Network]) -> None:
        self._network = cache(network)

    def is_tied(self, parent: Variable, others: Sequence[Variable]) -> bool:
        """Whether the parent may depend on the others."""
        return not self._network().graph.d_separated(parent.name, [own.name for own in others])

    def shares(self, parent: Variable, others: Sequence[Variable]) -> Floats:
        """P(parent | others). Where their states cannot occur, it is P(parent)."""
        model = self._model([parent.name, *(other.name for other in others)])
        alone = model.query(parent.name).probabilities
        if not self.is_tied(parent, others):
            return alone.reshape(*[1] * len(others), -1)
        table = model.query(parent.name, by=[other.name for other in others])
        rows = table.probabilities.copy()
        for states in table.impossible_rows:
            rows[tuple(map(Variable.index, others, states))] = alone
        return rows

    def moments(self, names: Sequence[str], given: Mapping[str, Label]) -> tuple[Floats, Floats]:
        """The means and the covariance. Where the states cannot occur, they are left out."""
        if not names:
            return np.empty(0), np.empty((0, 0))
        model = self._model([*names, *given])
        answer: Any = None
        with suppress(ImpossibleEvidence):
            answer = model.given(given).query(*names)
        answer = model.query(*names) if answer is None else answer
        return floats(np.atleast_1d(answer.mean)), answer.covariance

    def _model(self, names: Sequence[str]) -> NetworkModel:
        """These variables and their ancestors, since no others matter."""
        network = self._network()
        needed = sorted(network.graph.with_ancestors(network.names.indexes(names)))
        return NetworkModel(Network(network.tables[v] for v in needed))
