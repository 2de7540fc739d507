"""The few things that a user may set, in Python or through the environment."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from priory.runtime.containers import allowed_cores, allowed_memory
from priory.runtime.errors import PrioryError, TooLarge
from priory.runtime.wording import format_bytes

_SIZE = re.compile(r"(\d+\.?\d*(?:e\+?\d\d?)?) *(?:([kmgt])(i?))?b?")
_POWERS = {None: 0, "k": 1, "m": 2, "g": 3, "t": 4}
_FITS_ANY_MACHINE = 64 * 10**6
_DURATION = re.compile(r"(\d+\.?\d*(?:e[+-]?\d+)?|inf) *(s|min|h|d)?")
_SECONDS = {None: 1, "s": 1, "min": 60, "h": 3600, "d": 86_400}
_TEN_MINUTES = 600.0

haste: ContextVar[float | None] = ContextVar("haste", default=None)
"""Seconds that stand in for the time limit, while an anytime method tries for an exact answer."""


class Settings:
    """Process-wide settings. Each starts from the variable `PRIORY_<NAME>`, if that is set."""

    __slots__ = ("compile", "memory_limit", "threads", "time_limit", "verbose")

    def __init__(self) -> None:
        self.memory_limit: float | str | None = os.environ.get("PRIORY_MEMORY_LIMIT") or None
        """Bytes that one question may use, or text such as "2GB". None is half the machine's."""
        self.time_limit: float | str | None = os.environ.get("PRIORY_TIME_LIMIT") or None
        """Seconds that an exact answer may be expected to take, or text such as "2h" or "inf".
        None is ten minutes."""
        self.threads: int | str | None = os.environ.get("PRIORY_THREADS") or None
        """How many threads share large work. None is one per core that the process may use."""
        self.compile: str = os.environ.get("PRIORY_COMPILE") or "auto"
        """When kernels are compiled: "auto", "always" or "never"."""
        self.verbose: bool = bool(os.environ.get("PRIORY_VERBOSE"))
        """Whether notices, such as that of a first compilation, go to standard error."""


settings = Settings()


def memory_limit() -> int:
    """The limit in force, in bytes."""
    limit = settings.memory_limit
    if limit is None:
        return _machine_memory() // 2
    size = _SIZE.fullmatch(str(limit).strip().lower())
    if not size:
        raise PrioryError(f"The memory limit {limit!r} is not a size. Write it like 500MB or 2GB.")
    return int(float(size[1]) * (1024 if size[3] else 1000) ** _POWERS[size[2]])


def fits_in_memory(size: float) -> bool:
    """Whether this many bytes are within the limit."""
    return (settings.memory_limit is None and size <= _FITS_ANY_MACHINE) or size <= memory_limit()


def require_memory(size: float, what: str, advice: str = "") -> None:
    """Refuse work that needs more bytes than the limit. Call it before allocating."""
    if not fits_in_memory(size):
        limit = memory_limit()
        message = (
            f"{what} needs {format_bytes(size)} of memory, and the limit is {format_bytes(limit)} "
            f"(priory.settings.memory_limit, or PRIORY_MEMORY_LIMIT). {advice}"
        )
        raise TooLarge(message.strip(), size, limit)


def time_limit() -> float:
    """The limit in force, in seconds."""
    limit = haste.get() or settings.time_limit
    if limit is None:
        return _TEN_MINUTES
    duration = _DURATION.fullmatch(str(limit).strip().lower())
    if not duration or not float(duration[1]):
        raise PrioryError(
            f"The time limit {limit!r} is not a duration. Write it like 90s, 30min, 2h or inf."
        )
    return float(duration[1]) * _SECONDS[duration[2]]


@contextmanager
def hurried(seconds: float) -> Iterator[None]:
    """Put this time limit in force for the present thread."""
    token = haste.set(seconds)
    try:
        yield
    finally:
        haste.reset(token)


def thread_count() -> int:
    """How many threads may share large work."""
    if settings.threads is None:
        affinity = getattr(os, "sched_getaffinity", None)
        cores = len(affinity(0)) if affinity else os.cpu_count() or 1
        return math.ceil(min(cores, allowed_cores()))
    if not str(settings.threads).isdecimal() or int(settings.threads) < 1:
        raise PrioryError(f"The number of threads must be 1 or more, not {settings.threads!r}.")
    return int(settings.threads)


@cache
def _machine_memory() -> int:
    import psutil

    return int(min(psutil.virtual_memory().total, allowed_memory()))
