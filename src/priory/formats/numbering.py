"""Networks with numbers for names and states, as UAI files have."""

import numpy as np

from priory.core.errors import FormatError
from priory.core.factor import Factor
from priory.core.table import Table
from priory.core.variable import Variable
from priory.formats.writing import in_full
from priory.models.bayes_net import BayesNet
from priory.models.markov_net import MarkovNet


def number_labels(model: object) -> BayesNet | MarkovNet:
    """The network with variables "0", "1", ... and states 0, 1, ..., in the order declared."""
    if not isinstance(model, BayesNet | MarkovNet):
        raise FormatError(f"Only networks can be numbered, not a {type(model).__name__}.")
    numbered = _numbered(model)
    if isinstance(model, MarkovNet):
        factors = [
            Factor.from_array(tuple(numbered[name] for name in own.variables), np.asarray(own))
            for own in model.factors
        ]
        return MarkovNet(factors, variables=numbered.values())
    return BayesNet(
        Table(own.name, own.states, [numbered[p] for p in table.parents], in_full(table, "UAI"))
        for own, table in zip(numbered.values(), model.tables, strict=True)
    )


def is_numbered(model: BayesNet | MarkovNet) -> bool:
    """Whether numbering would lose nothing."""
    is_drawn = isinstance(model, BayesNet) and bool(model.titles or model.positions)
    return not is_drawn and tuple(_numbered(model).values()) == tuple(model.network.variables)


def _numbered(model: BayesNet | MarkovNet) -> dict[str, Variable]:
    return {
        variable.name: Variable(str(index), range(len(variable)))
        for index, variable in enumerate(model.network.variables)
    }
