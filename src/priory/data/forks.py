"""Polars after a fork. The child has none of its threads, and a query would wait for them forever.

There, work goes one column at a time through calls that need no thread.
"""

import os
import sys

from priory.runtime.errors import DataError

_FORKED_WITHOUT_EXEC = 0x40  # A flag of a Linux process.


class _Inheritance:
    inherited_polars = False


def can_query_polars() -> bool:
    """Whether Polars' threads are sure to run in this process."""
    return not _Inheritance.inherited_polars


def fork_refusal(what: str, remedy: str) -> DataError:
    """The error for work that only Polars' threads can do."""
    return DataError(
        f"{what} here: this process was forked from one that had loaded Polars, which then hangs. "
        f'{remedy}, or start processes with multiprocessing.get_context("spawn").'
    )


def _after_fork() -> None:
    _Inheritance.inherited_polars = "polars" in sys.modules


def _was_forked() -> bool:
    try:
        with open("/proc/self/stat", "rb") as status:
            return bool(int(status.read().rpartition(b")")[2].split()[6]) & _FORKED_WITHOUT_EXEC)
    except OSError:
        return False


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
    if "polars" in sys.modules and _was_forked():  # The fork came before this module was loaded.
        _after_fork()
