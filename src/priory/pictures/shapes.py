"""The size and colours of each node. Lengths are in pixels."""

import textwrap
import unicodedata
from typing import NamedTuple

from priory.pictures.scene import Kind, SceneNode
from priory.runtime.wording import printable

FONTS = "Helvetica, Arial, 'Liberation Sans', sans-serif"
TITLE_SIZE, TEXT_SIZE = 13, 12
TITLE_LINE, ROW, PAD = 15, 18, 9
CURVE = 34
MOST_ROWS = 100
INK, FAINT, LINE, TRACK = "#1d2733", "#5d6b7a", "#7b8898", "#edf0f4"

_WIDEST_TITLE, _WIDEST_LABEL, _BAR, _DENSITY = 200, 130, 60, 150


class Colours(NamedTuple):
    """A node's outline, the ground behind its title, and its bars."""

    edge: str
    ground: str
    bar: str


OBSERVED = Colours("#c77c0e", "#ffe6b3", "#eda12b")
COLOURS: dict[Kind, Colours] = {
    "chance": Colours("#7c9cc0", "#dfebf8", "#3f7cc0"),
    "decision": Colours("#4f9a70", "#d9f0e1", "#3c9a66"),
    "utility": Colours("#9474bd", "#eee5f9", "#9474bd"),
    "state": Colours("#3f7cc0", "#dfebf8", "#3f7cc0"),
    "hidden": Colours("#3f7cc0", "#dfebf8", "#6c8299"),
    "sensor": Colours("#9aa6b4", "#edf0f4", "#6c8299"),
}


class Shape(NamedTuple):
    """A node's size, and its text cut to fit."""

    width: int
    height: int
    title: list[str]
    labels: list[str]
    header: int = 0
    """The height above the rows."""
    bar_left: int = 0
    bar_width: int = 0


def measure(node: SceneNode) -> Shape:
    """The room that a node takes, whatever its numbers."""
    is_card = node.kind not in ("state", "utility")
    title = _wrapped(node.title, _WIDEST_TITLE if is_card else 120)
    across, down = max(map(_title_width, title)), TITLE_LINE * len(title)
    if node.kind == "state":
        return Shape(round(max(across + 36, 76)), down + 45, title, [])
    if node.kind == "utility":
        return Shape(round(1.7 * max(across, 64) + 20), 2 * down + 54, title, [])
    if node.has_density:
        width = round(max(across + 2 * PAD + 6, _DENSITY))
        return Shape(width, down + 11 + CURVE + 41, title, [], down + 11, PAD, width - 2 * PAD)
    labels = [_cut(printable(label), _WIDEST_LABEL) for label in node.labels[:MOST_ROWS]]
    bar_left = round(PAD + max(map(text_width, labels), default=0) + 10)
    value = 74 if node.kind == "decision" else 46
    width = round(max(across + 2 * PAD + 6, bar_left + _BAR + value + PAD if labels else 70))
    header = down + 11 + 13 * (node.kind in ("decision", "hidden"))
    rows = len(labels) + (len(labels) < len(node.labels))
    height = header + (ROW * rows + 8 if rows else 0)
    return Shape(width, height, title, labels, header, bar_left, width - bar_left - value - PAD)


def text_width(text: str) -> float:
    """A generous estimate, because the font is the reader's."""
    return TEXT_SIZE * sum(map(_letter_width, text))


def _letter_width(letter: str) -> float:
    if letter in "ijl.,:;'|! ftrI()[]-/":
        return 0.33
    if letter in "mwMW%@" or unicodedata.east_asian_width(letter) in "WF":
        return 0.98
    return 0.72 if letter.isupper() else 0.57


def _title_width(text: str) -> float:
    return 1.17 * text_width(text)


def _wrapped(title: str, width: float) -> list[str]:
    title = printable(" ".join(title[:300].split()))
    if _title_width(title) <= width:
        return [title]
    letters = int(len(title) * width / _title_width(title))
    spaced = title if " " in title else title.replace("_", "_ ")
    lines = textwrap.wrap(spaced, letters)
    lines = lines if spaced == title else [line.replace("_ ", "_") for line in lines]
    return lines if len(lines) <= 3 else [*lines[:2], f"{lines[2]}…"]


def _cut(text: str, width: float) -> str:
    """Cut in the middle, since long states often differ only at their ends."""
    if (whole := text_width(text)) <= width:
        return text
    half = int(len(text) * width / whole - 2) // 2
    return f"{text[:half]}…{text[-half:]}"
