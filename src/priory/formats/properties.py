"""The free-text properties of BIF and XMLBIF that mean something here."""

import re
from collections.abc import Callable

from priory.formats.draft import TYPES_NOTE, DraftNode
from priory.formats.writing import number_text

_PROPERTY = re.compile(rf"\s*(position|title|observed|{TYPES_NOTE})(?: ?= ?|\s+)(.*)", re.DOTALL)


def read_property(node: DraftNode, text: str) -> None:
    """Keep a position, a title, a finding or the states' types. Anything else is a remark."""
    key, value = found.groups() if (found := _PROPERTY.match(text)) else ("", "")
    if key == "position":
        node.place(re.findall(r"[^\s(),=]+", value))
    elif key == "title":
        node.title = value
    elif key == "observed":
        node.finding = value.strip()
    elif key == TYPES_NOTE:
        node.types = value.strip()


def write_properties(node: DraftNode, quote: Callable[[str], str] = str) -> list[str]:
    """The properties that `read_property` takes back."""
    position = node.position and f"({', '.join(map(number_text, node.position))})"
    values = {
        "position": position,
        "title": node.title and quote(node.title),
        TYPES_NOTE: node.types,
    }
    return [f"{key} = {value}" for key, value in values.items() if value]
