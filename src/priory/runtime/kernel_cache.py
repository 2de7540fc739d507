"""Numba's disk cache, made to outlast damaged files, full disks and read-only installations."""

import os
import stat
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

_may_compile = ContextVar("may_compile", default=True)


class _NotOnDisk(Exception):
    pass


def cached_on_disk(compiled: Any) -> bool:
    """Have a Numba function keep its machine code. False if there is nowhere to keep it."""
    try:
        compiled.enable_caching()
    except RuntimeError:  # Neither the package's folder nor the user's home can be written to.
        try:
            _cache_in(_private_folder(), compiled)
        except (OSError, RuntimeError):
            return False
    _forgive_faults(compiled._cache)
    return True


def load_from_disk(compiled: Any, types: tuple[Any, ...]) -> bool:
    """Load a function's code for such arguments. False if it would have to be compiled."""
    outer = _may_compile.set(False)
    try:
        compiled.compile(types)
    except _NotOnDisk:
        return False
    finally:
        _may_compile.reset(outer)
    return True


def _cache_in(folder: str, compiled: Any) -> None:
    import numba

    config: Any = numba.config
    usual, config.CACHE_DIR = config.CACHE_DIR, folder
    try:
        compiled.enable_caching()
    finally:
        config.CACHE_DIR = usual


def _private_folder() -> str:
    """A temporary folder that only this user can write to, because its files are run as code."""
    from tempfile import gettempdir

    user = os.getuid() if hasattr(os, "getuid") else None  # On Windows each has their own.
    folder = os.path.join(gettempdir(), f"priory-kernels-{user or 0}")
    with suppress(FileExistsError):
        os.mkdir(folder, 0o700)
    found = os.lstat(folder)
    is_private = user is None or (found.st_uid == user and not found.st_mode & 0o077)
    if not (stat.S_ISDIR(found.st_mode) and is_private):
        raise PermissionError(folder)
    return folder


def _forgive_faults(cache: Any) -> None:
    """The cache only saves time, so no fault in it may cost an answer."""
    # `load_overload` first sets up the whole compiler, which is half of the time to start.
    load, save = getattr(cache, "_load_overload", cache.load_overload), cache.save_overload

    def load_or_forget(*arguments: object) -> object:
        loaded = None
        try:
            loaded = load(*arguments)
        except Exception:  # A damaged pickle can raise almost anything.
            with suppress(OSError):
                cache.flush()
        if loaded is None and not _may_compile.get():
            raise _NotOnDisk
        return loaded

    def save_if_possible(*arguments: object) -> None:
        with suppress(Exception):
            save(*arguments)

    cache.load_overload, cache.save_overload = load_or_forget, save_if_possible
