"""The tokenizer that the text formats share."""

import re
from collections.abc import Iterator

from priory.runtime.errors import FormatError
from priory.runtime.text import NOT_TEXT, find_encoding

MOST_DEPTH = 100
"""How deep blocks and elements may nest."""

C_COMMENTS = ("//", "/*")
QUOTED = r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"'
QUOTED_OVER_LINES = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"'


def decode(data: bytes) -> str:
    """A file's text, with every line ending as LF."""
    try:
        text = data.decode(find_encoding(data))
    except UnicodeError:
        text = "\0"
    if "\0" in text[:8]:
        raise FormatError(f"The file {NOT_TEXT}. Save it as UTF-8.", line=1)
    return _with_line_feeds(text)


def _with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def check_depth(depth: int, line: int) -> None:
    """Refuse nesting past the limit."""
    if depth > MOST_DEPTH:
        raise FormatError(f"Blocks or elements nest more than {MOST_DEPTH} deep.", line=line)


class Syntax:
    """A format's tokens: quoted strings, single `marks`, and words made of anything else.

    `comments` are the marks that open one. "/*" runs to "*/", and the others to the line's end.
    """

    def __init__(self, marks: str, comments: tuple[str, ...], quoted: str = QUOTED) -> None:
        self.marks = marks
        self._quoted = quoted
        self._comments = comments
        word = rf'[^\s"{re.escape(marks)}]++'
        self.token = re.compile(rf"\s*+({word}|{quoted}|.|\Z)", re.DOTALL)
        self.labels = re.compile(rf'{quoted}?|[^\s,"]++', re.DOTALL)
        self.strings = re.compile(quoted, re.DOTALL)

    def without_comments(self, text: str) -> str:
        """The text with comments blanked, and every line where it was."""
        present = [mark for mark in self._comments if mark[0] in text and mark in text]
        if not present:
            return text
        forms = [r"/\*(.*?)(?:\*/|\Z)" if m == "/*" else rf"{re.escape(m)}[^\n]*+" for m in present]
        # With each branch starting on a literal, the search skips quickly over numbers.
        pattern = re.compile("|".join([f'"({self._quoted[1:]}?)', *forms]), re.DOTALL)
        parts = pattern.split(text)
        step = pattern.groups + 1
        parts[1::step] = ["" if rest is None else '"' + rest for rest in parts[1::step]]
        if step == 3:
            parts[2::3] = ["" if c is None else " " + "\n" * c.count("\n") for c in parts[2::3]]
        return "".join(parts)


class Scanner:
    """Reads a token at a time, and takes long runs of numbers as one piece of text."""

    def __init__(self, data: bytes, syntax: Syntax) -> None:
        if not data.isascii() and b"\0" not in data[:8]:
            # A comment may be pasted from anywhere, so it has no say in the encoding.
            bytewise = _with_line_feeds(data.decode("latin-1"))
            data = syntax.without_comments(bytewise).encode("latin-1")
        self.text = syntax.without_comments(decode(data))
        self.position = 0
        self._syntax = syntax
        self._match = syntax.token.match
        self._counted, self._line = 0, 1

    @property
    def line(self) -> int:
        """The line of the last token taken."""
        self._line += self.text.count("\n", self._counted, self.position)
        self._counted = self.position
        return self._line

    def refusal(self, message: str) -> FormatError:
        """An error at the last token taken."""
        return FormatError(message, line=self.line)

    def unexpected(self, token: str, wanted: str) -> FormatError:
        """The error for a token that is out of place."""
        found = f"found {token[:40]!r}" if token else "the file ends"
        return self.refusal(f"Expected {wanted}, but {found}.")

    def peek(self) -> str:
        """The next token, which is empty at the end of the file."""
        return self._match(self.text, self.position)[1]  # type: ignore[index]

    def take(self) -> str:
        """The next token, which is then passed."""
        found = self._match(self.text, self.position)
        assert found
        self.position = found.end()
        if found[1] == '"':
            raise self.refusal("A quotation mark is never closed.")
        return found[1]

    def take_pattern(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Pass several tokens at once, if they come next."""
        found = pattern.match(self.text, self.position)
        if found:
            self.position = found.end()
        return found

    def accept(self, token: str) -> bool:
        """Pass a token if it comes next."""
        return self.peek() == token and bool(self.take())

    def expect(self, wanted: str) -> None:
        """Pass a token that must come next."""
        if (token := self.take()) != wanted:
            raise self.unexpected(token, repr(wanted))

    def name(self) -> str:
        """A word, or what a quoted string holds."""
        token = self.take()
        if token in self._syntax.marks:
            raise self.unexpected(token, "a name")
        return unquote(token)

    def until(self, mark: str) -> str:
        """The text up to the next `mark` outside quotes, which is passed too."""
        text, start = self.text, self.position
        end = text.find(mark, position := start)
        while end >= 0 and (quote := text.find('"', position, end)) >= 0:
            string = self._syntax.strings.match(text, quote)
            position = string.end() if string else end
            if position > end:
                end = text.find(mark, position)
        if end < 0:
            raise self.refusal(f"The file ends before the {mark!r} that should close this.")
        self.position = end + 1
        return text[start:end]

    def labels(self, text: str) -> list[str]:
        """The words and strings in some text, which commas or spaces separate."""
        if '"' not in text:
            return text.replace(",", " ").split()
        return list(map(unquote, self._syntax.labels.findall(text)))

    def statements(self) -> Iterator[str]:
        """The first token of each statement up to the "}" that closes a block."""
        while (token := self.take()) != "}":
            if not token:
                raise self.unexpected(token, "'}'")
            if token != ";":
                yield token

    def skip_block(self) -> None:
        """Pass the rest of a block whose "{" has been taken, with any blocks inside it."""
        depth = 1
        for token in iter(self.take, ""):
            depth += (token == "{") - (token == "}")
            if not depth:
                return
            check_depth(depth, self.line)
        raise self.unexpected("", "'}'")


_ESCAPE = re.compile(r'\\(["\\nr]|\n[ \t]*)')
_ESCAPED = {"n": "\n", "r": "\r", '"': '"', "\\": "\\"}
_ESCAPES = str.maketrans({meant: "\\" + letter for letter, meant in _ESCAPED.items()})


def unquote(token: str) -> str:
    """What a token says: a string loses its quotes, and its escapes are resolved."""
    if token[:1] != '"':
        return token
    if "\\" not in token:
        return token[1:-1]
    return _ESCAPE.sub(lambda m: _ESCAPED.get(m[1], ""), token[1:-1])


def quote(text: str) -> str:
    """The string token that `unquote` turns into this text."""
    return '"' + text.translate(_ESCAPES) + '"'
