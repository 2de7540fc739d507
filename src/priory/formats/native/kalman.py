"""Kalman models in the native file."""

from priory.formats.native.documents import Document, check_keys, write_numbers
from priory.temporal.kalman.model import Kalman
from priory.temporal.kalman.system import PARTS

_NAMES = ("states", "readings", "inputs")


def write_kalman(model: Kalman) -> Document:
    """The names that were given, and each matrix as a list of rows."""
    return {
        key: list(value) if key in _NAMES else write_numbers(value)
        for key, value in model.arguments().items()
    }


def read_kalman(document: Document) -> Kalman:
    """The model whose keywords are the document's keys."""
    required = [part for part in PARTS if part != "control"]
    return Kalman(**check_keys(document, "a kalman file", required, ("control", *_NAMES)))
