"""Everything that one page may ask for, by topic."""

import secrets
import threading
from collections.abc import Callable, Mapping

from priory.runtime.errors import ModelError, PrioryError
from priory.viewer.answers import Answers
from priory.viewer.cases import SavedCases
from priory.viewer.questions import Question, Reply, field

Topics = dict[str, Callable[[Question], Reply]]


class Site:
    """A model to look at. Each question names the version of it that the page is showing."""

    def __init__(
        self, answers: Answers, title: str, cases: SavedCases, stored: Mapping[str, object]
    ) -> None:
        self.title, self._cases, self._stored = title, cases, stored
        self._lock = threading.RLock()
        self.show(answers)

    def show(self, answers: Answers) -> None:
        """Make this the current version."""
        self.answers, self._version = answers, secrets.token_hex(8)

    def answer(self, topic: str, question: Question) -> Reply:
        """The reply to a question, or the problem with it."""
        try:
            with self._lock:
                if topic != "model" and question.get("version") != self._version:
                    return {"problem": "The model has changed.", "isOutdated": True}
                if act := self._actions().get(topic):
                    return act(question)
                answers = self.answers
            # These may be slow and change nothing, so others need not wait for them.
            return answers.answer(topic, question)
        except PrioryError as refusal:
            return {"problem": str(refusal)}
        except OSError as fault:
            return {"problem": f"{fault.filename}: {fault.strerror}."}

    def model(self, question: Question) -> Reply:
        """What the page needs to show this version."""
        return self.answers.description(question) | {
            "version": self._version,
            "title": self.title,
            "stored": self.answers.query_of(self._stored),
        }

    def cases(self, question: Question) -> Reply:
        """The saved cases, after saving the findings as `save` or deleting `delete`."""
        cases = self._cases.read()
        if "save" in question:
            name = field(question, "save", str).strip()
            if not name or name in cases:
                raise ModelError("Give the case a name that no other has.")
            self._cases.write(cases := cases | {name: field(question, "findings", str)})
        elif cases.pop(field(question, "delete", str, ""), None) is not None:
            self._cases.write(cases)
        return {"cases": list(cases.items()), "file": self._cases.path and self._cases.path.name}

    def _actions(self) -> Topics:
        return {"model": self.model, "cases": self.cases}
