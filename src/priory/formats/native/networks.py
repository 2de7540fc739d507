"""Bayesian and Markov networks in the native file."""

from priory.core.factor import Factor
from priory.core.variable import Names
from priory.formats.native.counts import supported, take_counts, with_counts
from priory.formats.native.documents import (
    Document,
    check_keys,
    inside_entry,
    list_at,
    named_entries,
    names_at,
)
from priory.formats.native.roles import take_roles, with_roles
from priory.formats.native.rows import read_values, write_values
from priory.formats.native.tables import (
    read_drawing,
    read_tables,
    read_variable,
    with_drawings,
    write_table,
    write_variable,
)
from priory.networks.bayes_net import BayesNet
from priory.networks.markov_net import MarkovNet
from priory.runtime.errors import ModelError


def write_bayes_net(model: BayesNet) -> Document:
    """An entry for each variable."""
    edges = [list(edge) for edge in model.undirected_edges]
    tables = (with_counts(write_table(table), table) for table in model.tables)
    entries = {"variables": with_drawings(with_roles(tables, model.roles), model)}
    return {"undirected_edges": edges} | entries if edges else entries


def read_bayes_net(document: Document) -> BayesNet:
    """The network of a document's entries."""
    check_keys(document, "a bayes_net file", ("variables",), ("undirected_edges",))
    entries = named_entries(document, "variables")
    edges = list_at(document, "undirected_edges", "a bayes_net file")
    counts, roles = list(map(take_counts, entries)), take_roles(entries)
    tables = map(supported, read_tables(entries), entries, counts)
    return BayesNet(tables, **read_drawing(entries), **roles, undirected_edges=edges)


def write_markov_net(model: MarkovNet) -> Document:
    """An entry for each variable, and one for each factor."""
    return {
        "variables": [write_variable(variable) for variable in model.network.variables],
        "factors": [
            {"over": list(factor.variables), **write_values(factor.axes, factor.array)}
            for factor in model.factors
        ],
    }


def read_markov_net(document: Document) -> MarkovNet:
    """The network of a document's entries."""
    check_keys(document, "a markov_net file", ("variables", "factors"))
    variables = []
    for entry in named_entries(document, "variables"):
        with inside_entry(entry):
            check_keys(entry, f"the variable {entry['name']}", ("name",), ("states",))
        variables.append(read_variable(entry))
    names, factors = Names(variable.name for variable in variables), []
    for number, entry in enumerate(list_at(document, "factors", "the file"), 1):
        what = f"factor {number}"
        check_keys(entry, what, ("over",), ("rows", "value"))
        positions = names.indexes(names_at(entry, "over", what))
        if len(set(positions)) < len(positions):
            raise ModelError(f"A variable comes twice in {what}. List each once.")
        axes = tuple(variables[position] for position in positions)
        values = read_values(what, axes, entry)
        if values.min() < 0:
            raise ModelError(f"The values of {what} cannot be negative.")
        factors.append(Factor.from_array(axes, values))
    return MarkovNet(factors, variables=variables)
