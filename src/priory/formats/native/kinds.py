"""Which module reads and writes each kind of model."""

import re
from importlib import import_module
from itertools import islice
from typing import Any

from priory.core.labels import Labels
from priory.formats.native.documents import Document, TrailStep
from priory.runtime.errors import FormatError, ModelError
from priory.runtime.wording import listing

FORMAT = 1

_ROW_OR_COMMENT = re.compile(r"""(?<!\S)#.*|(?<!\w)(given)["']?\s*[=:]""")

# For each class: its kind, and the module that has `write_<kind>` and `read_<kind>`.
_KINDS = {
    "BayesNet": ("bayes_net", "networks"),
    "MarkovNet": ("markov_net", "networks"),
    "DecisionNet": ("decision_net", "decision_net"),
    "MarkovChain": ("markov_chain", "time_models"),
    "HMM": ("hmm", "hmm"),
    "Kalman": ("kalman", "kalman"),
    "DynamicNet": ("dynamic_net", "time_models"),
}
_MODULES = dict(_KINDS.values())


def document_of(model: object) -> Document:
    """A model as plain data."""
    for base in type(model).__mro__:
        if base.__name__ in _KINDS:
            kind, _ = _KINDS[base.__name__]
            return {"format": FORMAT, "kind": kind, **_function("write", kind)(model)}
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
    if not isinstance(kind, str) or kind not in _MODULES:
        unknown = Labels(_MODULES).unknown(kind, "a kind of model")
        raise FormatError(str(unknown), line=find_line(text, ["kind"]))
    try:
        return _function("read", kind)(document)
    except ModelError as fault:
        raise FormatError(str(fault), line=find_line(text, getattr(fault, "trail", []))) from None


def _function(verb: str, kind: str) -> Any:
    return getattr(import_module(f"priory.formats.native.{_MODULES[kind]}"), f"{verb}_{kind}")


def find_line(text: str, trail: list[TrailStep]) -> int:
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
