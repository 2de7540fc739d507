"""XML as a tree that knows its lines. No entity is expanded and nothing is fetched."""

import re
from dataclasses import dataclass
from typing import NoReturn
from xml.parsers import expat

from priory.core.errors import FormatError
from priory.formats.text import MOST_DEPTH, check_depth

XML_TEXT = "[^\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]*"
"""What XML can hold."""

_ESCAPES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\r": "&#13;", "\n": "&#10;"}
)


@dataclass(slots=True)
class Element:
    """An element. Its tag is in lower case, without any prefix."""

    tag: str
    attributes: dict[str, str]
    line: int
    children: list["Element"]
    pieces: list[str]

    @property
    def text(self) -> str:
        """The text directly inside, joined across comments."""
        return "".join(self.pieces)

    def refusal(self, message: str) -> FormatError:
        """An error at this element's line."""
        return FormatError(message, line=self.line)

    def all(self, *tags: str) -> list["Element"]:
        """The children with any of these tags."""
        return [child for child in self.children if child.tag in tags]

    def optional(self, tag: str) -> "Element | None":
        """The child with this tag, if there is one. There may not be several."""
        found = self.all(tag)
        if len(found) > 1:
            raise found[1].refusal(f"<{self.tag}> has a second <{tag}>. Keep one of them.")
        return found[0] if found else None

    def one(self, tag: str) -> "Element":
        """The only child with this tag."""
        if found := self.optional(tag):
            return found
        name = f" {self.attributes['id']}" if "id" in self.attributes else ""
        raise self.refusal(f"The <{self.tag}>{name} has no <{tag}>. Add one.")

    def words(self, tag: str) -> list[str]:
        """The words in the child with this tag, if there is one."""
        found = self.optional(tag)
        return found.text.split() if found else []


def read_elements(data: bytes, root: str) -> Element:
    """The root element of a file, which must have the tag `root`."""
    parser = expat.ParserCreate()
    path = [Element("file", {}, 1, [], [])]

    def start(tag: str, attributes: dict[str, str]) -> None:
        line = parser.CurrentLineNumber
        element = Element(tag.rpartition(":")[2].lower(), attributes, line, [], [])
        if len(path) > MOST_DEPTH:
            check_depth(len(path), line)
        path[-1].children.append(element)
        path.append(element)
        parser.CharacterDataHandler = element.pieces.append

    def end(_: str) -> None:
        path.pop()
        parser.CharacterDataHandler = path[-1].pieces.append

    def refuse_entity(name: str, *_: object) -> NoReturn:
        message = f"The XML entity {name!r} is not expanded. Write its text in its place."
        raise FormatError(message, line=parser.CurrentLineNumber)

    parser.buffer_text, parser.buffer_size, parser.specified_attributes = True, 1 << 18, True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    # XMLBIF 0.2 has its declaration in capitals, and people leave blank lines above theirs.
    if start_of_file := re.match(rb"(\s*)(<\?xml\s[^>]*>)", data, re.IGNORECASE):
        blank, declaration = start_of_file.groups()
        if blank or declaration[2:5] != b"xml":
            data = declaration.lower() + blank + data[start_of_file.end() :]
    try:
        parser.Parse(data, True)
    except FormatError:
        raise
    except (expat.ExpatError, ValueError, LookupError) as fault:
        message = f"This is not well-formed XML in the encoding that it declares: {fault}."
        raise FormatError(message, line=parser.CurrentLineNumber) from None
    (found,) = path[0].children
    if found.tag != root:
        raise found.refusal(f"The outermost element must be <{root}>, not <{found.tag}>.")
    return found


def escape(text: object) -> str:
    """Text as it goes into an element or an attribute."""
    return str(text).translate(_ESCAPES)
