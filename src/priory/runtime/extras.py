"""Libraries that come only with an extra."""

from importlib import import_module
from typing import Any

from priory.runtime.errors import PrioryError


class MissingExtra(PrioryError, ImportError):
    """A library that this needs is not installed."""


def optional(module: str, extra: str) -> Any:
    """A module, or a refusal that says what to install."""
    try:
        return import_module(module)
    except ImportError as fault:
        raise MissingExtra(
            f"This needs {module.partition('.')[0]}, which comes with priory's {extra} extra. "
            f'In priory\'s folder, run: pip install ".[{extra}]"'
        ) from fault
