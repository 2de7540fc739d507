"""A file as readers take it, and what a file may hold beside its model."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

MODEL_ONLY = "Save as .toml, or pass --model-only to leave findings and notes behind."


class ModelFile(NamedTuple):
    """A file's bytes, where they came from, and the options of `load`."""

    data: bytes
    path: str
    memory: bool = False
    normalise: bool = False


@dataclass(slots=True)
class Annotations:
    """Stored findings, the note on each node that has one, and the note on the whole model."""

    findings: dict[str, Any] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    note: str = ""


def joined(*notes: str) -> str:
    """Notes as one, with no empty line and no outer spaces."""
    lines = (line.strip() for note in notes for line in note.splitlines())
    return "\n".join(filter(None, lines))
