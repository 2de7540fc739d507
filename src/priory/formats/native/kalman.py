"""Kalman models in the native file."""

from priory.formats.native.documents import Document, check_keys, write_numbers
from priory.formats.native.time_models import CHOSEN, read_chosen, write_chosen
from priory.temporal.kalman.model import Kalman

_NAMES = ("states", "readings", "inputs")
_SHARED = ("observation", "observation_noise", "covariance")


def write_kalman(model: Kalman) -> Document:
    """The names that were given, and each matrix as a list of rows."""
    return write_chosen(model) | {
        key: list(value) if key in _NAMES else write_numbers(value)
        for key, value in model.arguments().items()
    }


def read_kalman(document: Document) -> Kalman:
    """The model whose keywords are the document's keys. A `drift` puts it in continuous time."""
    keywords = {key: value for key, value in document.items() if key != CHOSEN}
    return read_chosen(_built(keywords), document)


def _built(document: Document) -> Kalman:
    if document.keys() & {"drift", "diffusion"}:
        keys = ("drift", "diffusion", *_SHARED), ("mean", "states", "readings")
        what = "a kalman file in continuous time"
        return Kalman.continuous(**check_keys(document, what, *keys))
    required, optional = ("transition", "process_noise", *_SHARED), ("mean", "control", *_NAMES)
    return Kalman(**check_keys(document, "a kalman file", required, optional))
