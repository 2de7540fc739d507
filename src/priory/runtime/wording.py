"""Lists, sizes and users' own text, as a message shows them."""

import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from itertools import islice


def listing(items: Iterable[object], most: int = 12) -> str:
    """Items for a message, cut short if there are many."""
    first = [str(item) for item in islice(items, most + 1)]
    return ", ".join(first[:most] + ["..."] * (len(first) > most))


def format_count(count: float) -> str:
    """A count with thousands separators, or as a power of ten once it is too long to read."""
    return f"{round(count):,}" if count < 1e15 else f"{Decimal(count):.2e}"


def format_bytes(size: float) -> str:
    """A size in memory.

    >>> format_bytes(1_500_000)
    '1.5 MB'
    """
    for power, unit in enumerate(("bytes", "kB", "MB", "GB", "TB", "PB")):
        if size < 999.5 * 1000**power:
            return f"{size / 1000**power:.3g} {unit}"
    return f"{format_count(size)} bytes"


def format_duration(seconds: float) -> str:
    """A length of time, to two figures.

    >>> format_duration(600), format_duration(2e5)
    ('10 minutes', '2.3 days')
    """
    units = (("years", 31_557_600), ("days", 86_400), ("hours", 3600), ("minutes", 60))
    unit, size = next((each for each in units if seconds >= 2 * each[1]), ("seconds", 1))
    return f"{float(f'{seconds / size:.2g}'):,g} {unit}"


def printable(text: str) -> str:
    """Spell out control characters, so that a name cannot steer the terminal."""
    if text.isprintable():
        return text
    return "".join(repr(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in text)
