"""Whole sequences on threads, in a way that Ctrl-C can stop between two blocks of steps."""

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from priory.runtime.threads import map_threads

T = TypeVar("T")
R = TypeVar("R")

_job = threading.local()


def map_sequences(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """As `map_threads`, for long jobs that call `stop_if_interrupted` as they go."""
    interrupted = threading.Event()

    def run(item: T) -> R:
        _job.interrupted = interrupted
        try:
            return function(item)
        except KeyboardInterrupt:
            interrupted.set()
            raise
        finally:
            _job.interrupted = None

    try:
        return map_threads(run, items)
    finally:
        interrupted.set()


def stop_if_interrupted() -> None:
    """Pass on to this thread the interrupt that only the main one receives."""
    if (interrupted := getattr(_job, "interrupted", None)) and interrupted.is_set():
        raise KeyboardInterrupt
