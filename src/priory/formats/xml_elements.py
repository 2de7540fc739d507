"""XML, with the line of any fault. No entity is expanded and nothing is fetched."""

import re
from collections.abc import Callable
from contextlib import suppress
from itertools import chain
from typing import NoReturn, TypeVar
from xml.etree.ElementTree import Element, ParseError, fromstring
from xml.parsers import expat

from priory.formats.tokens import check_depth, decode
from priory.runtime.errors import FormatError

R = TypeVar("R")

XML_CHARACTER = "[^\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"

_DECLARATION = re.compile(r"(\s*+)<\?xml\s[^>]*>", re.IGNORECASE)
_ENCODING = re.compile(rb"""\s*+<\?xml\s[^>]*encoding\s*=\s*["']([\w.-]+)""", re.IGNORECASE)
_WESTERN = re.compile(rb"utf.*|(us-)?ascii|iso.?8859.1|latin.?1|(windows-|cp)1252", re.IGNORECASE)
_LINE = " line"  # No real attribute has a space in its name.
_MOST_DEFAULTS = 200
_ESCAPES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\r": "&#13;", "\n": "&#10;"}
)


class _EndOfPrologue(Exception):
    pass


def read_xml(data: bytes, tag: str, interpret: Callable[[Element], R]) -> R:
    """What `interpret` makes of a file whose root is `tag`. All tags take that one's case."""
    try:
        text = _text(data)
        _check_prologue(text)
        root = fromstring(text)
    except FormatError:
        raise
    except (ParseError, expat.ExpatError, ValueError, LookupError) as fault:
        line = getattr(fault, "position", [getattr(fault, "lineno", 1)])[0]
        message = f"This is not well-formed XML in the encoding that it declares: {fault}."
        raise FormatError(message, line=line) from None
    if root.tag != tag:
        for element in root.iter():
            name = element.tag.rpartition("}")[2]
            element.tag = name.upper() if tag.isupper() else name.lower()
    with suppress(FormatError):
        return interpret(_checked(root, tag))
    # Noting lines takes longer than all the rest, so only a file that is refused pays for it.
    _note_lines(text, root)
    return interpret(_checked(root, tag))


def line_of(element: Element) -> int:
    """The line that an element starts on, for a refusal."""
    return int(element.get(_LINE, 0))


def refusal(element: Element, message: str) -> FormatError:
    """An error at an element's line."""
    return FormatError(message, line=line_of(element))


def optional(element: Element, tag: str) -> Element | None:
    """The child with this tag, if there is one. There may not be several."""
    found = element.findall(tag)
    if len(found) > 1:
        raise refusal(found[1], f"<{element.tag}> has a second <{tag}>. Keep one of them.")
    return found[0] if found else None


def one(element: Element, tag: str) -> Element:
    """The only child with this tag."""
    found = optional(element, tag)
    if found is None:
        name = f"<{element.tag}> {element.get('id', '')}".strip()
        raise refusal(element, f"The {name} has no <{tag}>. Add one.")
    return found


def text_of(element: Element) -> str:
    """The text of an element that may hold nothing else."""
    if len(element):
        raise refusal(element, f"<{element.tag}> must hold only text, not <{element[0].tag}>.")
    return element.text or ""


def texts(element: Element, tag: str) -> list[str]:
    """The text of each child with this tag, without outer spaces."""
    return [(child.text or "").strip() for child in element.findall(tag)]


def words(element: Element, tag: str) -> list[str]:
    """The words in the child with this tag, if there is one."""
    found = optional(element, tag)
    return [] if found is None else text_of(found).split()


def escape(text: object) -> str:
    """Text as it goes into an element or an attribute."""
    if not re.fullmatch(f"{XML_CHARACTER}*", str(text)):
        raise FormatError(f"XML cannot hold the control characters in {text!r:.60}. Remove them.")
    return str(text).translate(_ESCAPES)


def _text(data: bytes) -> str:
    """The document without its declaration, which XMLBIF 0.2 has in capitals.

    An editor that saves a file in another Western encoding leaves the declaration as it was.
    """
    declared = _ENCODING.match(data)
    is_western = not declared or _WESTERN.fullmatch(declared[1])
    text = data.decode(declared[1].decode()) if declared and not is_western else decode(data)
    start = _DECLARATION.match(text)
    return "\n" * start[0].count("\n") + text[start.end() :] if start else text


def _check_prologue(text: str) -> None:
    """Refuse what a DTD could use to make a small file large."""
    parser, defaults = expat.ParserCreate(), 0

    def refuse_entity(name: str, *_: object) -> NoReturn:
        message = f"The XML entity {name!r} is not expanded. Write its text in its place."
        raise FormatError(message, line=parser.CurrentLineNumber)

    def check_default(_tag: str, name: str, _type: str, default: str | None, _fixed: int) -> None:
        nonlocal defaults
        defaults += 0 if default is None else len(name + default)
        if defaults > _MOST_DEFAULTS:
            message = f"The DTD has over {_MOST_DEFAULTS} characters of defaults. Remove it."
            raise FormatError(message, line=parser.CurrentLineNumber)

    def stop(*_: object) -> NoReturn:
        raise _EndOfPrologue

    parser.EntityDeclHandler, parser.AttlistDeclHandler = refuse_entity, check_default
    parser.StartElementHandler = stop
    with suppress(_EndOfPrologue):
        parser.Parse(text, True)


def _checked(root: Element, tag: str) -> Element:
    if root.tag != tag:
        raise refusal(root, f"The outermost element must be <{tag}>, not <{root.tag}>.")
    level, depth = [root], 1
    while level := list(chain.from_iterable(level)):
        depth += 1
        check_depth(depth, line_of(level[0]))
    return root


def _note_lines(text: str, root: Element) -> None:
    parser, elements = expat.ParserCreate(), root.iter()

    def note(*_: object) -> None:
        next(elements).set(_LINE, str(parser.CurrentLineNumber))

    parser.StartElementHandler = note
    parser.Parse(text, True)
