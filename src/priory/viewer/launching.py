"""The page, from Python or a notebook."""

import html
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from priory.decisions.belief import DecisionQuestions
from priory.networks.belief import Belief, Questions
from priory.runtime.errors import ModelError
from priory.runtime.extras import optional

if TYPE_CHECKING:
    from priory.inference.method import Method
    from priory.viewer.server import Server


class Page:
    """A page that is being served. In a notebook it shows itself."""

    def __init__(self, server: "Server", ending: str) -> None:
        self.address = server.access.address(ending)
        """Whoever has this can open the page."""
        self._server = server
        self._thread = threading.Thread(target=server.run, name="priory page", daemon=True)
        self._thread.start()

    def wait(self) -> None:
        """Serve until Ctrl-C, and then close."""
        with suppress(KeyboardInterrupt):
            while self._thread.is_alive():
                self._thread.join(0.2)
        self.close()

    def close(self) -> None:
        """Stop serving."""
        self._server.stop()
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Page at {self.address}>"

    def _repr_html_(self) -> str:
        address = html.escape(self.address)
        return (
            f'<iframe src="{address}" title="priory" style="width:100%;height:640px;border:1px '
            f'solid #8884"></iframe><a href="{address}" target="_blank">Open in a tab</a>'
        )


def view(
    model: Questions | DecisionQuestions,
    *,
    target: str | None = None,
    state: object = None,
    method: "Method[Any] | None" = None,
    port: int = 0,
    browser: bool | None = None,
    wait: bool | None = None,
) -> Page:
    """Show a network on a page where states can be clicked. In a notebook, it is the cell's output.

    Args:
        model: A Bayesian, Markov or decision network, or a belief with its findings.
        target: The variable to rank tests and findings for at the start.
        state: The target's state to explain.
        method: What answers the questions, such as `Anytime()`; by default the belief's own.
        port: The port on 127.0.0.1; by default any that is free.
        browser: Whether to open the browser; by default, unless in a notebook.
        wait: Whether to serve until Ctrl-C before returning; by default, only in a script.
    """
    if not isinstance(model, Questions | DecisionQuestions):
        raise ModelError(
            f"The page shows Bayesian, Markov and decision networks, not a {type(model).__name__}."
        )
    require_libraries()
    from priory.viewer.answers import Answers
    from priory.viewer.cases import SavedCases
    from priory.viewer.server import Server
    from priory.viewer.site import Site

    if method is None and isinstance(model, Belief) and not model.method.is_exact:
        method = model.method
    answers = Answers(getattr(model, "model", model), method)
    ending = answers.link(model.evidence, target, state)
    name = Path(sys.argv[0]).stem if _is_script() and sys.argv[0] != "-c" else "Network"
    server = Server(Site(answers, name, SavedCases(None), {}), port)
    page = Page(server, ending)
    if "ipykernel" not in sys.modules if browser is None else browser:
        server.open_browser(ending)
    if _is_script() if wait is None else wait:
        print(page.address, flush=True)
        print("Press Ctrl-C to go on.", file=sys.stderr)
        page.wait()
    return page


def require_libraries() -> None:
    """Refuse, and name the extra to install, if the server's libraries are absent."""
    for library in ("starlette", "uvicorn"):
        optional(library, "view")


def _is_script() -> bool:
    return not (hasattr(sys, "ps1") or sys.flags.interactive or "ipykernel" in sys.modules)
