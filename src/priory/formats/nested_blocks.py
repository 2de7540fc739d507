"""Nested `heading { key = value; }` blocks, as Hugin and Netica write them."""

import re
from dataclasses import dataclass, field

from priory.formats.decimals import NumberRun
from priory.formats.draft import Draft
from priory.formats.tokens import Scanner, check_depth
from priory.runtime.errors import FormatError

# A key and its "=", or a block's heading and its "{", or a block's end. A font is a block too.
_STATEMENT = re.compile(
    r'[\s;]*+(?:([^\s={};"]++)\s*+=(?!\s*+\w++\s*+\{)|(instance\s[^{}"]*+|[^{};"]*+)\{|(\})|\Z)'
)


@dataclass(slots=True)
class NestedBlock:
    """A block, with each value still as text."""

    heading: str
    line: int
    values: dict[str, tuple[str, int]] = field(default_factory=dict)
    """Each key's text, and the line that it starts on."""
    blocks: list["NestedBlock"] = field(default_factory=list)
    repeated: set[str] = field(default_factory=set)

    def refusal(self, message: str) -> FormatError:
        """An error at this block's line."""
        return FormatError(message, line=self.line)

    def text(self, key: str) -> str:
        """A value without its outer spaces. It is empty if the key is absent."""
        return self._value(key)[0].strip()

    def items(self, key: str, scanner: Scanner) -> list[str]:
        """The words or strings of a value, without the brackets around them."""
        text = self.text(key)
        if '"' in text:
            return scanner.labels(text.removeprefix("(").removesuffix(")"))
        return scanner.labels(text.replace("(", " ").replace(")", " "))

    def numbers(self, key: str, draft: Draft) -> NumberRun:
        """A value that is a table."""
        text, line = self._value(key)
        return draft.decimals.add([text], line)

    def _value(self, key: str) -> tuple[str, int]:
        if key in self.repeated:
            raise self.refusal(f"{key} is given twice in {self.heading}. Keep one.")
        return self.values.get(key, ("", self.line))


def read_blocks(scanner: Scanner) -> NestedBlock:
    """The whole file, as the contents of one block."""
    path = [NestedBlock("the file", 1)]
    while statement := scanner.take_pattern(_STATEMENT):
        key, heading, end = statement.groups()
        if key:
            if key in path[-1].values:
                path[-1].repeated.add(key)
            line = scanner.line
            path[-1].values[key] = scanner.until(";"), line
        elif heading is not None:
            block = NestedBlock(heading.strip(), scanner.line - heading.count("\n"))
            check_depth(len(path), block.line)
            path[-1].blocks.append(block)
            path.append(block)
        elif end and len(path) > 1:
            path.pop()
        elif end or len(path) > 1:
            raise scanner.unexpected(end or "", "a block" if end else "'}'")
        else:
            return path[0]
    raise scanner.unexpected(scanner.take(), "a block, or key = value;")
