"""Compiling on the other cores, while a job goes on.

Numba compiles one function at a time in a process, so the rest go to other processes, which leave
them in the disk cache. Whatever goes wrong there, the job then compiles the kernel itself.
"""

import os
import pickle
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any, NamedTuple, cast

from priory.runtime.progress import notify
from priory.runtime.settings import settings, thread_count

_MOST_PROCESSES = 4
_IDLE_SECONDS = 5
_ON_EVERY_RUN = "on every run, until NUMBA_CACHE_DIR names a folder that can be written to"


class _KernelOrder(NamedTuple):
    """A kernel to compile for some types of argument."""

    place: str
    types: tuple[Any, ...]
    compile_here: Callable[[], object]
    future: "Future[None]"


class _Workshop:
    def __init__(self) -> None:
        self.waiting: SimpleQueue[_KernelOrder] = SimpleQueue()
        self.orders: list[_KernelOrder] = []
        self.threads: list[threading.Thread] = []
        self.processes: list[Any] = []


_workshop = _Workshop()
is_announced = False
keeps_kernels = True


def announce() -> None:
    """Say, once, why the job is slow."""
    global is_announced
    if not is_announced:
        is_announced = True
        often = "only once" if keeps_kernels else _ON_EVERY_RUN
        notify(f"Compiling the fast path. This takes some seconds, and happens {often}.")


def is_available() -> bool:
    """Whether there is another core, and a Python to start on it."""
    # Where Python is built into another program, `sys.executable` is that program.
    is_python = os.path.basename(sys.executable or "").lower().startswith("python")
    return is_python and keeps_kernels and thread_count() > 1


def order(place: str, types: tuple[Any, ...], compile_here: Callable[[], object]) -> "Future[None]":
    """Have the kernel at `module:name` compiled. Cancel the future to take it back."""
    shop = _workshop
    shop.orders.append(new := _KernelOrder(place, types, compile_here, Future()))
    shop.waiting.put(new)
    shop.threads = [thread for thread in shop.threads if thread.is_alive()]
    unfinished = sum(not each.future.done() for each in shop.orders)
    if len(shop.threads) < min(unfinished, thread_count() - 1, _MOST_PROCESSES):
        shop.threads.append(threading.Thread(target=_feed, args=[shop], daemon=True))
        shop.threads[-1].start()
    return new.future


def _feed(shop: _Workshop) -> None:
    """Start a process, and pass it orders until there are no more."""
    from subprocess import DEVNULL, PIPE, Popen

    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    streams: Any = {"stdin": PIPE, "stdout": PIPE, "stderr": DEVNULL}
    with suppress(OSError, Empty), Popen(command, 0, env=environment, **streams) as process:
        shop.processes.append(process)
        requests, replies = cast(tuple[IO[bytes], IO[bytes]], (process.stdin, process.stdout))
        while process.poll() is None:
            place, types, _, future = shop.waiting.get(timeout=_IDLE_SECONDS)
            if future.set_running_or_notify_cancel():
                try:
                    requests.write(pickle.dumps((place, types)))
                    replies.read(1)
                finally:
                    future.set_result(None)


def serve() -> None:
    """Compile each order that comes on standard input, and answer with a byte."""
    from pkgutil import resolve_name

    settings.verbose = False
    with suppress(EOFError):
        while True:
            place, types = pickle.load(sys.stdin.buffer)
            resolve_name(place).compiled.compile(types)
            os.write(sys.stdout.fileno(), b".")


def abandon() -> None:
    """Stop all compiling, so that a program that was told to stop does not wait for it."""
    for each in _workshop.orders:
        each.future.cancel()
    for process in _workshop.processes:
        process.kill()
        process.wait()


def finish() -> None:
    """Share what is left, so that the next run finds it all on disk."""
    with suppress(Exception, KeyboardInterrupt):
        has_failed = hasattr(sys, "last_value")
        if not has_failed and not all(each.future.done() for each in _workshop.orders):
            announce()
            for each in reversed(_workshop.orders):
                if not each.future.cancelled() and each.future.cancel():
                    each.compile_here()
            for each in _workshop.orders:
                if each.future.running():
                    each.future.result()


def _forget_orders() -> None:
    global _workshop
    _workshop = _Workshop()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_orders)
