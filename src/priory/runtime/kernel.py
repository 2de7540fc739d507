"""Hot loops that run as plain Python while the work is small, and compiled once it is not.

A kernel's helpers are plain functions of this package. Both forms must agree, so cast narrow
integers with `int()` and use `np.log`, not `math.log`.
"""

import atexit
import os
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Generic, ParamSpec, TypeVar, cast

import numpy as np

from priory.runtime.kernel_cache import cached_on_disk, load_from_disk
from priory.runtime.settings import settings

if TYPE_CHECKING:
    from concurrent.futures import Future

P = ParamSpec("P")
R = TypeVar("R")

# Seconds of plain Python after which it pays to import Numba and load a kernel; the same for a
# kernel that is called again and again, and so will likely go on; and to load one more kernel.
_WORTH_IMPORTING = 0.7
_WORTH_IMPORTING_IN_A_LOOP = 0.15
_WORTH_LOADING = 0.004
_CALLS_OF_A_LOOP = 12
_SECONDS_A_STEP = 0.75e-6
_WORTH_WAITING = 0.6  # Seconds of plain Python. A shorter call goes on while its kernel compiles.
_BRISK_CALL, _LONGEST_PATIENCE = 0.05, 4  # A loop of such calls would notice a wait the more.
_TURN_OF_AN_IMPORT = 0.005

# Sums may be reordered so that they vectorise. Infinities and NaN keep their meaning.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}, "no_cfunc_wrapper": True}

_MAY_COMPILE = os.environ.get("NUMBA_DISABLE_JIT", "0") in ("", "0")
_BACKGROUND = "priory.runtime.background"


class _Process:
    """What all kernels share."""

    lock = threading.RLock()
    seconds_uncompiled = 0.0
    expects_much = False
    importing: threading.Thread | None = None
    orders: ClassVar[dict[object, "Future[None]"]] = {}


class Kernel(Generic[P, R]):
    """One source with two ways to run. Call it as `kernel.sized(steps)(arguments)`."""

    def __init__(self, source: Callable[P, R], options: dict[str, Any]) -> None:
        self.source = source
        self._options = _OPTIONS | options
        self._dispatcher: Any = None
        self._ready: Callable[P, R] | None = None
        self._seconds_uncompiled = 0.0
        self._calls_uncompiled = 0

    def sized(self, steps: float) -> Callable[P, R]:
        """What to call for a job of about this many inner-loop steps."""
        if self._ready and settings.compile != "never":
            return self._ready
        if not self._is_worth_compiling(steps):
            return self._uncompiled
        is_short = settings.compile == "auto" and steps * _SECONDS_A_STEP < _WORTH_WAITING
        return self._without_waiting if is_short else self._waited_for()

    def settled(self, steps: float) -> tuple[Callable[P, R], bool]:
        """As `sized`, and whether that is compiled, for arguments that differ between the forms."""
        if self._is_worth_compiling(steps):
            return self._waited_for(), True
        return self._uncompiled, False

    @property
    def compiled(self) -> Any:
        """Numba's function, which compiles or loads its code when it is first called."""
        if self._dispatcher is None:
            from priory.runtime import background, compilers

            with _Process.lock:
                if self._dispatcher is None:
                    dispatcher = compilers.dispatcher_of(self.source, self._options)
                    background.keeps_kernels = cached_on_disk(dispatcher)
                    self._dispatcher = dispatcher
        return self._dispatcher

    def address(self, *examples: object) -> Callable[P, R]:
        """The form to hand to a compiled kernel, which will call it with such arguments.

        The two are then compiled apart, and at once. No exception can come back from it.
        """
        from priory.runtime.compilers import Address

        forms = self.compiled.overloads
        if forms:
            self.compiled(*examples)
        # Working out the examples' types is slow, and seldom needed.
        types = next(iter(forms)) if len(forms) == 1 else self._types_of(examples)
        if not forms:
            self._order(types)
        return cast(Callable[P, R], Address(types, self._waited_for))

    def _is_worth_compiling(self, steps: float) -> bool:
        if settings.compile == "never" or not _MAY_COMPILE:
            return False
        if settings.compile == "always" or self._ready:
            return True
        coming = steps * _SECONDS_A_STEP
        worth = _WORTH_IMPORTING_IN_A_LOOP if self._is_looping else _WORTH_IMPORTING
        return _is_numba_due(coming, worth) and self._seconds_uncompiled + coming > _WORTH_LOADING

    @property
    def _is_looping(self) -> bool:
        return self._calls_uncompiled >= _CALLS_OF_A_LOOP

    def _waited_for(self) -> Callable[P, R]:
        ordered = _Process.orders.get(self)
        if ordered and not ordered.cancel() and not ordered.done():
            import_module(_BACKGROUND).announce()
            ordered.result()
        ready: Callable[P, R] = self.compiled
        self._ready = ready
        return ready

    def _without_waiting(self, *args: P.args, **kwargs: P.kwargs) -> R:
        form = self._ready or (self._uncompiled if self._is_coming(args) else self._waited_for())
        return form(*args, **kwargs)

    def _is_coming(self, arguments: tuple[object, ...]) -> bool:
        """Whether something else is getting the compiled form ready. This starts it if need be."""
        if ordered := _Process.orders.get(self):
            spent = self._seconds_uncompiled  # Once that is much, compile it here, out of turn.
            is_brisk = spent < min(_BRISK_CALL * self._calls_uncompiled, _LONGEST_PATIENCE)
            is_patient = is_brisk or spent < _WORTH_WAITING
            return ordered.running() or (is_patient and not ordered.done())
        if self._is_looping and _is_importing_numba():
            return True
        return self._order(self._types_of(arguments))

    def _types_of(self, arguments: tuple[object, ...]) -> tuple[Any, ...]:
        return tuple(map(self.compiled.typeof_pyval, arguments))

    def _order(self, types: tuple[Any, ...]) -> bool:
        """Have it compiled on another core. False if there is none, or it was on disk."""
        from priory.runtime import background

        compiled, module = self.compiled, sys.modules[self.source.__module__]
        names = [name for name, value in vars(module).items() if value is self]
        with _Process.lock:
            is_new = names and background.is_available() and self not in _Process.orders
            if is_new and not load_from_disk(compiled, types):
                place, here = f"{module.__name__}:{names[0]}", partial(compiled.compile, types)
                _Process.orders[self] = background.order(place, types, here)
        return self in _Process.orders

    def _uncompiled(self, *args: P.args, **kwargs: P.kwargs) -> R:
        started = time.thread_time()
        with np.errstate(all="ignore"):
            result = self.source(*args, **kwargs)
        seconds = time.thread_time() - started
        self._calls_uncompiled += 1
        self._seconds_uncompiled += seconds
        _Process.seconds_uncompiled += seconds
        return result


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


def _is_importing_numba() -> bool:
    """Import it on another thread, so that no call of a loop stalls. False once that is done."""
    with _Process.lock:
        if not _Process.importing:
            name = "priory.runtime.compilers"
            if name in sys.modules:
                return False
            _Process.importing = threading.Thread(target=import_module, args=[name])
            _Process.importing.start()
    # Without its turn, the import would queue for the interpreter after every read.
    _Process.importing.join(_TURN_OF_AN_IMPORT)
    return _Process.importing.is_alive()


def expect_work(steps: float) -> None:
    """Say that this much is coming in several kernels, so that none starts on it uncompiled."""
    _Process.expects_much |= steps * _SECONDS_A_STEP > _WORTH_IMPORTING


def kernel(source: Callable[P, R]) -> Kernel[P, R]:
    """Mark a function as a hot loop."""
    return Kernel(source, {})


def lean_kernel(source: Callable[P, R]) -> Kernel[P, R]:
    """Mark a hot loop that creates no arrays, so that slices and calls count no references."""
    return Kernel(source, {"_nrt": False})


def passed_kernel(source: Callable[P, R]) -> Kernel[P, R]:
    """Mark a lean kernel that gives a flag, and that another is handed as its `address`."""
    return Kernel(source, {"_nrt": False, "no_cfunc_wrapper": False})


def inlined(helper: Callable[P, R]) -> Callable[P, R]:
    """Mark a helper whose call would cost as much as its work."""
    helper.__dict__["options"] = {"forceinline": True}
    return helper


def short_loops(source: Callable[P, R]) -> Callable[P, R]:
    """Mark a kernel whose loops have some tens of turns, which unrolling would only slow."""
    source.__dict__["has_short_loops"] = True
    return source


def by_reference(record: R) -> R:
    """A named tuple for a lean kernel to hand to its helpers, which read its fields by name.

    Numba otherwise passes each array in it as seven or more numbers, which is slow to compile.
    """
    return record


def counting_references(helper: Callable[P, R]) -> Callable[P, R]:
    """Mark a helper of a lean kernel that needs Numba's runtime, as `np.dot` does."""
    helper.__dict__["options"] = {"_nrt": True}
    return helper


def _finish_importing() -> None:
    if _Process.importing:
        _Process.importing.join()


@atexit.register
def _finish_compiling() -> None:
    """Wait for what was ordered, unless the whole job proved too short to gain from it."""
    if _Process.orders:
        background = import_module(_BACKGROUND)
        if background.is_announced or _Process.seconds_uncompiled > _WORTH_WAITING:
            background.finish()
        background.abandon()


def _start_afresh() -> None:
    _Process.lock, _Process.orders = threading.RLock(), {}


if hasattr(os, "register_at_fork"):  # A child has none of its parent's other threads.
    os.register_at_fork(before=_finish_importing, after_in_child=_start_afresh)
