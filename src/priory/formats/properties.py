"""The free-text properties of BIF and XMLBIF."""

import re
from collections.abc import Callable

from priory.formats.contents import joined
from priory.formats.draft import OURS, DraftNode
from priory.formats.spelling import BLOCK_WORDS, decode, encode
from priory.formats.writing import number_text

_KEYS = rf"position|title|observed|note|{OURS}\w+"
_PROPERTY = re.compile(rf"\s*({_KEYS})(?: ?= ?|\s+)(.*)", re.DOTALL)
# Other readers end a property at any semicolon, and want exactly one equals sign in it.
_is_plain = re.compile(r"[^;=\0-\x1f\ufffe\uffff]*").fullmatch
_is_setting = re.compile(
    rf"(?!{_KEYS}|function|fast)[A-Za-z]\w* = (\d+(\.\d+)?|[A-Za-z]\w*)", re.ASCII
).fullmatch


def read_property(node: DraftNode, text: str) -> None:
    """Keep a position, a title, a finding or a property of ours. Anything else is a note."""
    key, value = found.groups() if (found := _PROPERTY.match(text)) else ("note", text)
    if key in (f"{OURS}title", f"{OURS}note"):
        key, value = key.removeprefix(OURS), decode(value.strip())
    if key == "position":
        node.place(re.findall(r"[^\s(),=]+", value))
    elif key == "title":
        node.title = value
    elif key == "observed":
        node.finding = value.strip()
    elif key == "note":
        node.remarks.append(value)
    else:
        node.extras[key] = value.strip()


def write_properties(node: DraftNode, quote: Callable[[str], str] = str) -> list[str]:
    """The properties that `read_property` takes back."""

    def text(key: str, value: str) -> str:
        if _is_plain(value) and (node.name or not re.search(BLOCK_WORDS, value)):
            return f"{key} = {quote(value)}"
        return f"{OURS}{key} = {quote(encode(value))}"

    lines = [f"position = ({', '.join(map(number_text, node.position))})"] if node.position else []
    lines += [text("title", node.title)] if node.title else []
    lines += [f"observed = {node.finding}"] if node.finding is not None else []
    for remark in joined(*node.remarks).splitlines():
        lines.append(remark if node.name and _is_setting(remark) else text("note", remark))
    return lines + [f"{key} = {quote(value)}" for key, value in node.extras.items()]
