"""A Markov chain in the native file."""

from priory.core.variable import Variable
from priory.formats.native.documents import Document, check_keys, inside, list_at, write_numbers
from priory.formats.native.rows import finding_row, read_rows, write_rows
from priory.temporal.chain.model import MarkovChain
from priory.temporal.transitions import STATE, as_given

_WHAT = "a markov_chain file"


def to_document(model: MarkovChain) -> Document:
    """The states, where they start if that is known, and a row of moves from each."""
    table = model.transition
    initial = {"initial": write_numbers(as_given(model.initial))} if model.initial else {}
    rows = write_rows(table.parent_variables, write_numbers(as_given(table)), "p")
    return {"states": list(model.states), **initial, "transition": rows}


def from_document(document: Document) -> MarkovChain:
    """The chain that `to_document` describes. A row may also be `{state = chance, ...}`."""
    check_keys(document, _WHAT, ("states", "transition"), ("initial",))
    state = Variable(STATE, list_at(document, "states", _WHAT))
    with inside("transition"):
        rows = read_rows("the transition", [state], document["transition"], "p")
        transition = dict(zip(state.states, rows, strict=True))
        with finding_row(state, [state], document["transition"]):
            chain = MarkovChain(transition, state.states)
    if "initial" not in document:
        return chain
    with inside("initial"):
        return MarkovChain(transition, state.states, initial=document["initial"])
