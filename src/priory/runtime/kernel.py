"""Hot loops that run as plain Python while the work is small, and compiled once it is not.

A kernel's helpers are plain functions of this package. Both forms must agree, so cast narrow
integers with `int()` and use `np.log`, not `math.log`.
"""

import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from types import FunctionType
from typing import Any, ClassVar, Generic, ParamSpec, TypeVar

import numpy as np

from priory.runtime.kernel_cache import cached_on_disk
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

_ON_EVERY_RUN = "on every run, until NUMBA_CACHE_DIR names a folder that can be written to"


class _Process:
    """What all kernels share."""

    lock = threading.RLock()
    seconds_uncompiled = 0.0
    expects_much = False
    numba_ready = False
    announced = False
    keeps_kernels = True
    helpers: ClassVar[dict[FunctionType, set[str]]] = {}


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

    def passed_to(self, caller: object, *examples: object) -> Callable[P, R]:
        """The form to hand to a form of another kernel, which will call it with such arguments.

        Numba optimises a helper again inside each function above it, so a large one that is deep
        down compiles far sooner this way. No exception can come back from it.
        """
        if not hasattr(caller, "overloads"):
            return self.source
        import numba

        with _Process.lock:
            self._compiled = self._compiled or self._compile()
        compiled: Any = self._compiled
        types: Any = numba.types
        compiled(*examples)
        forms = compiled.overloads  # Working out the examples' types is slow, and seldom needed.
        key = next(iter(forms)) if len(forms) == 1 else tuple(map(numba.typeof, examples))
        address: Callable[P, R] = types.CompileResultWAP(forms[key])
        return address

    def _is_worth_compiling(self, steps: float) -> bool:
        coming = steps * _SECONDS_A_STEP
        is_looping = self._calls_uncompiled >= _CALLS_OF_A_LOOP
        worth = _WORTH_IMPORTING_IN_A_LOOP if is_looping else _WORTH_IMPORTING
        return _is_numba_due(coming, worth) and self._seconds_uncompiled + coming > _WORTH_LOADING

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
        source = _named_by_helpers(self.source, _register_helpers(self.source, self._options))
        jit: Any = numba.njit
        compiled: Callable[P, R] = jit(nogil=True, **self._options)(source)
        _Process.keeps_kernels = cached_on_disk(compiled)
        return compiled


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


def expect_work(steps: float) -> None:
    """Say that this much is coming in several kernels, so that none starts on it uncompiled."""
    _Process.expects_much |= steps * _SECONDS_A_STEP > _WORTH_IMPORTING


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


def counting_references(helper: Callable[P, R]) -> Callable[P, R]:
    """Mark a helper of a lean kernel that needs Numba's runtime, as `np.dot` does."""
    helper.__dict__["options"] = {"_nrt": True}
    return helper


def _register_helpers(function: Any, options: dict[str, Any]) -> set[str]:
    """Let Numba call whatever a function calls. Gives the files that those helpers are in."""
    from numba.extending import register_jitable

    register: Any = register_jitable
    files = set()
    for name in function.__code__.co_names:
        helper = function.__globals__.get(name)
        if isinstance(helper, FunctionType) and helper.__module__.startswith("priory."):
            if helper not in _Process.helpers:
                inline = getattr(helper, "inlined", False)
                own = options | getattr(helper, "options", {})
                register(forceinline=inline, no_cfunc_wrapper=True, **own)(helper)
                _Process.helpers[helper] = _register_helpers(helper, options)
            files |= {helper.__code__.co_filename, *_Process.helpers[helper]}
    return files


def _named_by_helpers(source: Any, files: set[str]) -> Any:
    """Numba's disk cache watches only a kernel's own file, so the others go into its name."""
    import zlib

    checksum = 0
    for file in sorted(files - {source.__code__.co_filename}):
        with suppress(OSError), open(file, "rb") as text:
            checksum = zlib.crc32(text.read(), checksum)
    if checksum:
        source.__qualname__ = f"{source.__name__}_{checksum:08x}"
    return source


def _listen_for_compilation() -> None:
    from numba.core import event

    class Announcer(event.Listener):
        def on_start(self, event: Any) -> None:
            if not _Process.announced:
                _Process.announced = True
                often = "only once" if _Process.keeps_kernels else _ON_EVERY_RUN
                notify(f"Compiling the fast path. This takes some seconds, and happens {often}.")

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
