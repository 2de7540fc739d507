"""One pool of threads, for kernels that release the interpreter's lock."""

import os
import threading
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from priory.runtime.settings import thread_count

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

T = TypeVar("T")
R = TypeVar("R")


class _ThreadState(threading.local):
    interrupted: threading.Event | None = None
    """Shared by all the threads that work for one outermost call."""


_thread = _ThreadState()


def map_threads(function: Callable[[T], R], jobs: Sequence[T]) -> list[R]:
    """Apply a function to each job, and give the results in order.

    The caller works too, so calls may nest. An interrupt stops the rest after the jobs in hand,
    so a job that may take over a second calls `stop_if_interrupted` as it goes.
    """
    helpers = min(thread_count(), len(jobs)) - 1 if len(jobs) > 1 else 0
    if not helpers:
        return [function(job) for job in jobs]
    results: list[Any] = [None] * len(jobs)
    faults: dict[int, Exception] = {}
    waiting = iter(range(len(jobs)))
    stop, interrupted = threading.Event(), _thread.interrupted or threading.Event()

    def work() -> None:
        outer, _thread.interrupted = _thread.interrupted, interrupted
        try:
            while not stop.is_set() and (position := next(waiting, None)) is not None:
                try:
                    results[position] = function(jobs[position])
                except Exception as fault:
                    faults[position] = fault
                    stop.set()
        finally:
            _thread.interrupted = outer

    futures = [_pool(thread_count() - 1).submit(work) for _ in range(helpers)]

    def wait() -> None:
        stop.set()
        for future in futures:
            if not future.cancel():
                future.result()

    try:
        work()
        wait()
    except BaseException:
        interrupted.set()
        wait()
        raise
    if faults:
        raise faults[min(faults)]
    return results


def stop_if_interrupted() -> None:
    """Pass on to this thread the interrupt that only the main one receives."""
    if _thread.interrupted and _thread.interrupted.is_set():
        raise InterruptedError


def spans(length: int, size: int) -> list[slice]:
    """Cut a range into consecutive blocks of `size`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


@cache
def _pool(size: int) -> "ThreadPoolExecutor":
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(size, thread_name_prefix="priory")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # The child has none of its threads.
