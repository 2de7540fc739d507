"""Which module reads and writes each kind of model."""

import re
from importlib import import_module
from itertools import islice
from typing import Any

from priory.core.labels import Labels
from priory.formats.native.documents import Document, Step
from priory.runtime.errors import FormatError, ModelError
from priory.runtime.wording import listing

FORMAT = 1

_ROW_OR_COMMENT = re.compile(r"""(?<!\S)#.*|(?<!\w)(given)["']?\s*[=:]""")

_KINDS = {
    "BayesNet": "bayes_net",
    "MarkovNet": "markov_net",
    "DecisionNet": "decision_net",
    "MarkovChain": "markov_chain",
    "HMM": "hmm",
    "Kalman": "kalman",
    "DynamicNet": "dynamic_net",
}


def document_of(model: object) -> Document:
    """A model as plain data."""
    for base in type(model).__mro__:
        if kind := _KINDS.get(base.__name__):
            return {"format": FORMAT, "kind": kind, **_module(kind).to_document(model)}
    raise FormatError(f"A {type(model).__name__} cannot be saved. These can: {listing(_KINDS)}.")


def model_of(document: object, text: str) -> Any:
    """The model in a document. `text` is what it was parsed from, to find the line of a fault."""
    if not isinstance(document, dict) or not {"format", "kind"} <= document.keys():
        raise FormatError(
            'A priory file starts with the keys format = 1 and kind, such as "bayes_net".', line=1
        )
    version, kind = document.pop("format"), document.pop("kind")
    if type(version) is not int or version != FORMAT:
        raise FormatError(
            f"The format is {version!r}, and this version of priory reads format {FORMAT}.",
            line=find_line(text, ["format"]),
        )
    if kind not in _KINDS.values():
        unknown = Labels(_KINDS.values()).unknown(kind, "a kind of model")
        raise FormatError(str(unknown), line=find_line(text, ["kind"]))
    try:
        return _module(kind).from_document(document)
    except ModelError as fault:
        raise FormatError(str(fault), line=find_line(text, getattr(fault, "trail", []))) from None


def _module(kind: str) -> Any:
    return import_module(f"priory.formats.native.{kind}")


def find_line(text: str, trail: list[Step]) -> int:
    """Follow the steps through the text, because the parsers keep no positions."""
    position = 0
    for step in trail:
        if isinstance(step, int):
            rows = (m.start() for m in _ROW_OR_COMMENT.finditer(text, position) if m[1])
            position = next(islice(rows, step, None), position)
            continue
        if isinstance(step, tuple):
            pattern = rf"""\bname["']?\s*[=:]\s*["']{re.escape(step[0])}["']"""
        else:
            pattern = rf"""(?<!\w){re.escape(step)}["']?\s*[=:\]]"""
        if found := re.compile(pattern).search(text, position):
            position = found.start()
    return text.count("\n", 0, position) + 1
