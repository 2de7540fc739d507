"""Notices and progress bars, on standard error."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

from priory.runtime.settings import settings
from priory.runtime.wording import printable

_QUIET_SECONDS = 1.0
_is_inner = ContextVar("is_inner", default=False)


def notify(message: str) -> None:
    """Tell the user something that is not a result, if notices are on."""
    if settings.verbose:
        print(printable(message), file=sys.stderr, flush=True)


@contextmanager
def progress(label: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Give a function to call with the amount done so far.

    A bar appears only on a terminal or in a notebook, and only once the work has proved long.
    """
    started = time.monotonic()
    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    is_watched = is_watched and not _is_inner.get()
    show: Callable[[float], None] | None = None
    opening = threading.Lock()

    def report(done: float) -> None:
        nonlocal show
        if show is None and is_watched and time.monotonic() - started > _QUIET_SECONDS:
            with opening:
                show = show or _open_bar(stack, label, total)
        if show:
            show(done)

    with ExitStack() as stack:
        yield report


@contextmanager
def unwatched() -> Iterator[None]:
    """Show no bars for this thread's work, which is one step of something that has its own."""
    outer = _is_inner.set(True)
    try:
        yield
    finally:
        _is_inner.reset(outer)


def _open_bar(stack: ExitStack, label: str, total: float | None) -> Callable[[float], None]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    stack.enter_context(bar)
    task = bar.add_task(escape(label), total=total)
    return lambda done: bar.update(task, completed=done)
