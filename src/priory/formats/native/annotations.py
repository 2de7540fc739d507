"""What a native document may hold beside its model, and `normalise=True` for documents."""

from contextlib import suppress
from typing import Any

from priory.core.findings import Likelihood
from priory.core.labels import Label
from priory.core.numbers import read_number
from priory.core.rows import ROUNDING
from priory.formats.contents import Annotations, ModelFile
from priory.formats.native.documents import Document
from priory.formats.native.kinds import document_of, find_line, model_of
from priory.runtime.errors import FormatError, ModelError

_DISTRIBUTIONS = ("p", "leak", "initial")


def read_model(document: object, text: str, file: ModelFile) -> Any:
    """The model in a document."""
    take_annotations(document, text)
    if file.normalise:
        _normalise(document)
    return model_of(document, text)


def take_annotations(document: object, text: str) -> Annotations:
    """Remove a document's findings and notes, and give them."""
    if not isinstance(document, dict):
        return Annotations()
    findings, notes = document.pop("findings", {}), document.pop("notes", {})
    note = document.pop("note", "")
    for key, section, kinds, form in (
        ("findings", findings, Label | float | dict, '{ Name = "state" }'),
        ("notes", notes, str, '{ Name = "text" }'),
        ("note", {"": note}, str, '"text"'),
    ):
        if not isinstance(section, dict) or not all(isinstance(v, kinds) for v in section.values()):
            raise FormatError(f"Write {key} = {form}.", line=find_line(text, [key]))
    read = {name: Likelihood(v) if isinstance(v, dict) else v for name, v in findings.items()}
    return Annotations(read, notes, note)


def annotated(model: object, annotations: Annotations) -> Document:
    """A model's document, with any findings and notes."""
    findings = {
        name: {str(s): float(w) for s, w in v.items()} if isinstance(v, Likelihood) else v
        for name, v in annotations.findings.items()
    }
    beside = {"note": annotations.note, "findings": findings, "notes": annotations.notes}
    return document_of(model) | {key: value for key, value in beside.items() if value}


def _normalise(document: object) -> None:
    sections = [document]
    for section in sections:
        if isinstance(section, list):
            sections += [item for item in section if isinstance(item, dict)]
        elif isinstance(section, dict):
            sections += [value for key, value in section.items() if key != "given"]
            for key in section.keys() & _DISTRIBUTIONS:
                with suppress(ModelError):  # It is no row of numbers, and is left to the reader.
                    section[key] = _scaled(section[key])


def _scaled(row: Any) -> Any:
    if isinstance(row, dict):
        return dict(zip(row, _scaled(list(row.values())), strict=True))
    if not isinstance(row, list):
        return row
    numbers: list[Any] = [read_number(number, "A probability") for number in row]
    total = sum(numbers)
    return [n / total for n in numbers] if total > 0 and abs(total - 1) > ROUNDING else row
