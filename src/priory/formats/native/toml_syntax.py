"""The native file as TOML, laid out with one row to a line."""

import json
import re
from collections.abc import Iterator
from typing import Any

import tomli

from priory.formats.contents import Annotations, ModelFile
from priory.formats.native.annotations import annotated, read_model, take_annotations
from priory.formats.native.documents import Document
from priory.formats.tokens import decode
from priory.runtime.errors import FormatError

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
_BY_NAME = ("findings", "notes")
_is_bare = re.compile(r"[A-Za-z0-9_-]+").fullmatch


def read(file: ModelFile) -> Any:
    """The model in a TOML file."""
    return read_model(*_parse(file.data), file)


def read_annotations(file: ModelFile) -> Annotations:
    """The findings and notes in a TOML file."""
    return take_annotations(*_parse(file.data))


def _parse(data: bytes) -> tuple[object, str]:
    text = decode(data)
    try:
        document = tomli.loads(text)
    except RecursionError:
        raise FormatError("Lists are nested hundreds deep. No model needs that.", line=1) from None
    except ValueError as fault:
        line = getattr(fault, "lineno", None)
        hint = 'Text and fractions go in quotes ("1/3"), and numbers start with a digit (0.5).'
        raise FormatError(f"This is not valid TOML: {fault}. {hint}", line=line) from None
    return document, text


def write(model: object, annotations: Annotations) -> Iterator[str]:
    """A model as TOML."""
    return _section(annotated(model, annotations), "")


def _section(section: Document, path: str) -> Iterator[str]:
    nested = {
        key: value
        for key, value in section.items()
        if _has_heading(value) or path + key in _BY_NAME
    }
    for key, value in section.items():
        if key not in nested and value is not None:
            yield f"{_key(key)} = {_laid_out(value)}\n"
    for key, value in nested.items():
        inner = path + _key(key)
        for entry in value if isinstance(value, list) else [value]:
            yield f"\n[[{inner}]]\n" if isinstance(value, list) else f"\n[{inner}]\n"
            yield from _section(entry, inner + ".")


def _has_heading(value: object) -> bool:
    if isinstance(value, list) and value:
        return all(isinstance(e, dict) and ("name" in e or "rows" in e) for e in value)
    return isinstance(value, dict) and any(isinstance(v, dict | list) for v in value.values())


def _laid_out(value: object) -> str:
    if isinstance(value, list) and value and isinstance(value[0], dict | list):
        return "[\n" + "".join(f"  {_inline(row)},\n" for row in value) + "]"
    return _inline(value)


def _inline(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(k)} = {_inline(v)}" for k, v in value.items()) + " }"
    if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        return f"[{', '.join(map(_inline, value))}]"
    return _encode(value).replace("\x7f", r"\u007f")  # The one escape that only TOML needs.


def _key(key: str) -> str:
    return key if _is_bare(key) else _inline(key)
