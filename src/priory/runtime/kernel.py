"""Hot loops that run as plain Python while the work is small, and compiled once it is not.

A kernel's helpers are plain functions in the kernel's own file: Numba's disk cache does not
notice an edit elsewhere. Both forms must agree, so cast narrow integers with `int()` and use
`np.log`, not `math.log`.
"""

import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import FunctionType
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

from priory.runtime.progress import notify
from priory.runtime.settings import settings

P = ParamSpec("P")
R = TypeVar("R")

# Seconds of plain Python after which it pays to import Numba and load a kernel; the same for a
# kernel that is called again and again, and so will likely go on; and to load one more kernel.
_WORTH_IMPORTING = 0.7
_WORTH_IMPORTING_IN_A_LOOP = 0.15
_WORTH_LOADING = 0.004
_CALLS_OF_A_LOOP = 12
_SECONDS_A_STEP = 0.75e-6

# Sums may be reordered so that they vectorise. Infinities and NaN keep their meaning.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}}


class _Process:
    """What all kernels share."""

    lock = threading.RLock()
    seconds_uncompiled = 0.0
    expects_much = False
    numba_ready = False
    announced = False
    helpers: set[FunctionType] = set()  # noqa: RUF012


class Kernel(Generic[P, R]):
    """One source with two ways to run. Call it as `kernel.sized(steps)(arguments)`."""

    def __init__(self, source: Callable[P, R], options: dict[str, Any]) -> None:
        self.source = source
        self._options = _OPTIONS | options
        self._compiled: Callable[P, R] | None = None
        self._seconds_uncompiled = 0.0
        self._calls_uncompiled = 0

    def sized(self, steps: float) -> Callable[P, R]:
        """The form to call for a job of about this many inner-loop steps."""
        if settings.compile == "never":
            return self._uncompiled
        if self._compiled is None:
            if settings.compile != "always" and not self._is_worth_compiling(steps):
                return self._uncompiled
            with _Process.lock:
                self._compiled = self._compiled or self._compile()
        return self._compiled

    def _is_worth_compiling(self, steps: float) -> bool:
        coming = steps * _SECONDS_A_STEP
        is_looping = self._calls_uncompiled >= _CALLS_OF_A_LOOP
        worth = _WORTH_IMPORTING_IN_A_LOOP if is_looping else _WORTH_IMPORTING
        return self._seconds_uncompiled + coming > _WORTH_LOADING and _is_numba_due(coming, worth)

    def _uncompiled(self, *args: P.args, **kwargs: P.kwargs) -> R:
        started = time.thread_time()
        with np.errstate(all="ignore"):
            result = self.source(*args, **kwargs)
        seconds = time.thread_time() - started
        self._calls_uncompiled += 1
        self._seconds_uncompiled += seconds
        _Process.seconds_uncompiled += seconds
        return result

    def _compile(self) -> Callable[P, R]:
        import numba

        _listen_for_compilation()
        _register_helpers(self.source, self._options)
        jit: Any = numba.njit
        try:
            compiled: Callable[P, R] = jit(cache=True, nogil=True, **self._options)(self.source)
        except RuntimeError:  # There is no folder that the cache could be written to.
            compiled = jit(nogil=True, **self._options)(self.source)
        # Nor is a full disk a reason to lose the answer. Numba has no setting for that.
        cache: Any = getattr(compiled, "_cache", None)
        if hasattr(cache, "save_overload"):
            cache.save_overload = partial(_despite_disk, cache.save_overload)
        return compiled


def expect_work(steps: float) -> None:
    """Say that this much is coming in several kernels, so that none starts on it uncompiled."""
    _Process.expects_much |= steps * _SECONDS_A_STEP > _WORTH_IMPORTING


def should_compile(seconds: float) -> bool:
    """Whether to use a kernel for a job that would take this long by other means."""
    if settings.compile != "auto":
        return settings.compile == "always"
    if seconds > _WORTH_LOADING and _is_numba_due(seconds, _WORTH_IMPORTING):
        return True
    _Process.seconds_uncompiled += seconds
    return False


def _is_numba_due(coming: float, worth: float) -> bool:
    is_paid_for = _Process.expects_much or "numba" in sys.modules
    return is_paid_for or _Process.seconds_uncompiled + coming > worth


def kernel(source: Callable[P, R]) -> Kernel[P, R]:
    """Mark a function as a hot loop."""
    return Kernel(source, {})


def lean_kernel(source: Callable[P, R]) -> Kernel[P, R]:
    """Mark a hot loop that creates no arrays, so that slices and calls count no references."""
    return Kernel(source, {"_nrt": False})


def inlined(helper: Callable[P, R]) -> Callable[P, R]:
    """Mark a helper whose call would cost as much as its work."""
    helper.__dict__["inlined"] = True
    return helper


def _despite_disk(save: Callable[..., None], *arguments: object) -> None:
    with suppress(OSError):
        save(*arguments)


def _register_helpers(function: Any, options: dict[str, Any]) -> None:
    from numba.extending import register_jitable

    register: Any = register_jitable
    for name in function.__code__.co_names:
        helper = function.__globals__.get(name)
        if not isinstance(helper, FunctionType) or helper in _Process.helpers:
            continue
        if helper.__module__ == function.__module__:
            _Process.helpers.add(helper)
            inline = getattr(helper, "inlined", False)
            register(forceinline=inline, no_cfunc_wrapper=True, **options)(helper)
            _register_helpers(helper, options)


def _listen_for_compilation() -> None:
    from numba.core import event

    class Announcer(event.Listener):
        def on_start(self, event: Any) -> None:
            if not _Process.announced:
                _Process.announced = True
                notify("Compiling the fast path. This takes some seconds, and happens only once.")

        def on_end(self, event: Any) -> None:
            pass

    if not _Process.numba_ready:
        _Process.numba_ready = True
        register: Any = event.register
        register("numba:compile", Announcer())


def _reset_lock() -> None:
    _Process.lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_lock)
