"""The native file as JSON, laid out with one row to a line."""

import json
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

from priory.formats.contents import Annotations, ModelFile
from priory.formats.native.annotations import annotated, read_model, take_annotations
from priory.formats.native.documents import Document
from priory.formats.native.kinds import find_line
from priory.formats.tokens import decode
from priory.runtime.errors import FormatError

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def read(file: ModelFile) -> Any:
    """The model in a JSON file."""
    return read_model(*_parse(file.data), file)


def read_annotations(file: ModelFile) -> Annotations:
    """The findings and notes in a JSON file."""
    return take_annotations(*_parse(file.data))


def _parse(data: bytes) -> tuple[object, str]:
    text = decode(data)
    try:
        document = json.loads(text, object_pairs_hook=partial(_without_repeats, text))
    except FormatError:
        raise
    except RecursionError:
        raise FormatError("Lists are nested hundreds deep. No model needs that.", line=1) from None
    except ValueError as fault:
        line = getattr(fault, "lineno", 1)
        raise FormatError(f"This is not valid JSON: {fault}.", line=line) from None
    return document, text


def write(model: object, annotations: Annotations) -> Iterator[str]:
    """A model as JSON."""
    yield _laid_out(annotated(model, annotations), "\n") + "\n"


def _without_repeats(text: str, pairs: list[tuple[str, Any]]) -> Document:
    section = dict(pairs)
    if len(section) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        owner = str(section.get("name", "one object"))
        line = find_line(text, [(owner,), key])
        raise FormatError(f"The key {key!r} comes twice in {owner}. Keep one.", line=line)
    return section


def _laid_out(value: Any, newline: str) -> str:
    inner = newline + "  "
    if isinstance(value, dict) and ("name" in value or any(map(_is_tall, value.values()))):
        pairs = [f"{_encode(key)}: {_laid_out(item, inner)}" for key, item in value.items()]
        return "{" + inner + f",{inner}".join(pairs) + newline + "}"
    if isinstance(value, list) and _is_tall(value):
        rows = [_laid_out(item, inner) for item in value]
        return "[" + inner + f",{inner}".join(rows) + newline + "]"
    return _encode(value)


def _is_tall(value: object) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(value, dict) or isinstance(first, dict | list)
