"""A Bayesian network in the native file."""

from priory.formats.native.documents import Document, check_keys, named_entries
from priory.formats.native.tables import read_drawing, read_tables, with_drawings, write_table
from priory.networks.bayes_net import BayesNet


def to_document(model: BayesNet) -> Document:
    """An entry for each variable."""
    return {"variables": with_drawings(map(write_table, model.tables), model)}


def from_document(document: Document) -> BayesNet:
    """The network of a document's entries."""
    check_keys(document, "a bayes_net file", ("variables",))
    entries = named_entries(document, "variables")
    return BayesNet(read_tables(entries), **read_drawing(entries))
