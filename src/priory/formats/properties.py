"""The free-text properties of BIF and XMLBIF that mean something here."""

import re

from priory.formats.draft import TYPES_NOTE, Node

_PROPERTY = re.compile(rf"\s*(position|title|observed|{TYPES_NOTE})(?: ?= ?|\s+)(.*)", re.DOTALL)


def read_property(node: Node, text: str) -> None:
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


def write_properties(node: Node) -> list[str]:
    """The properties that `read_property` takes back."""
    position = node.position and "({!r}, {!r})".format(*node.position)
    values = {"position": position, "title": node.title, TYPES_NOTE: node.types}
    return [f"{key} = {value}" for key, value in values.items() if value]
