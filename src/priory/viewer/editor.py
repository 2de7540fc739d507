"""The page that edits: its history, and when its file may be written."""

import os
from pathlib import Path
from typing import Any

from priory.formats.contents import Annotations
from priory.inference.method import Method
from priory.networks.bayes_net import BayesNet
from priory.runtime.errors import ModelError, PrioryError
from priory.viewer import edits
from priory.viewer.answers import Answers
from priory.viewer.cases import SavedCases
from priory.viewer.documents import Document
from priory.viewer.questions import Question, Reply, field
from priory.viewer.sheets import CellError
from priory.viewer.site import Site, Topics
from priory.viewer.storage import Storage

MOST_UNDONE = 500


class Editor(Site):
    """One file. If it does not exist, the work starts from `template`, or from nothing."""

    def __init__(
        self, path: Path, template: object = None, method: Method[Any] | None = None
    ) -> None:
        self._method = method
        self._storage = Storage(path)
        self._saved = self._storage.read()
        digest, self._notice = self._storage.digest, ""
        self._history = [self._saved]
        if template is not None:
            self._history = [Document.opened(template, Annotations())]
        if draft := self._storage.read_draft():
            self._notice = "Unsaved work is restored."
            self._history = [*self._history, draft] if digest == self._storage.digest else [draft]
        self._now = len(self._history) - 1
        stored = self._document.annotations.findings
        super().__init__(self._answers(self._document), path.name, SavedCases(path), stored)

    @property
    def size(self) -> int:
        """How many nodes there are now."""
        return len(self._document.places)

    def model(self, question: Question) -> Reply:
        """The version, and what can be done with it."""
        editing = {
            "canUndo": self._now > 0,
            "canRedo": self._now < len(self._history) - 1,
            "isSaved": self._document is self._saved,
            "notice": self._notice,
        }
        return super().model(question) | {"editing": editing}

    def edit(self, question: Question) -> Reply:
        """Make one edit, or refuse it and change nothing."""
        before = self._document
        try:
            document = edits.edited(before, question)
        except CellError as fault:
            return {"problem": str(fault), "row": fault.row}
        self._append(document)
        added = [name for name in document.places if name not in before.places]
        return self.model(question) | {"added": added[0] if added else None}

    def undo(self, question: Question) -> Reply:
        """Go back one version."""
        self._go(max(self._now - 1, 0))
        return self.model(question)

    def redo(self, question: Question) -> Reply:
        """Go forward one version."""
        self._go(min(self._now + 1, len(self._history) - 1))
        return self.model(question)

    def revert(self, question: Question) -> Reply:
        """Take the file as it is on disk. It can be undone."""
        self._saved = self._storage.read()
        self._append(self._saved)
        return self.model(question)

    def save(self, question: Question) -> Reply:
        """Write the file or, with a `name`, a new one beside it that then takes its place."""
        storage, document = self._storage, self._document
        if question.get("name") is not None:
            storage = Storage(_beside(storage.path, field(question, "name", str).strip()))
        elif storage.has_changed:
            problem = f"{self.title} has changed on disk, so it was not overwritten."
            return {"problem": problem, "hasChangedOnDisk": True}
        elif document is self._saved and storage.path.exists():
            return self.model(question)
        elif not field(question, "drops", bool, False) and (losses := storage.losses(document)):
            return {"problem": f"Saving over {self.title} would drop:", "losses": losses}
        self._saved = self._history[self._now] = storage.write(document)
        self._keep_draft()
        self._storage, self.title = storage, storage.path.name
        self._cases = SavedCases(storage.path)
        return self.model(question)

    @property
    def _document(self) -> Document:
        return self._history[self._now]

    def _actions(self) -> Topics:
        return super()._actions() | {
            "definition": lambda question: edits.definition(self._document, question),
            **{
                act.__name__: act
                for act in (self.edit, self.undo, self.redo, self.revert, self.save)
            },
        }

    def _answers(self, document: Document) -> Answers:
        return Answers(
            document.net,
            self._method if isinstance(document.net, BayesNet) else None,
            document.places,
        )

    def _append(self, document: Document) -> None:
        self._history = [*self._history[: self._now + 1][-MOST_UNDONE:], document]
        self._go(len(self._history) - 1)

    def _go(self, place: int) -> None:
        self._now = place
        self._stored = self._document.annotations.findings
        self.show(self._answers(self._document))
        self._keep_draft()

    def _keep_draft(self) -> None:
        self._notice = ""
        try:
            self._storage.write_draft(None if self._document is self._saved else self._document)
        except (OSError, PrioryError) as fault:
            reason = getattr(fault, "strerror", fault)
            self._notice = f"Unsaved work will be lost if priory stops: {reason}."


def _beside(path: Path, name: str) -> Path:
    if not name or name.startswith(".") or any(mark in name for mark in "/\\:\0"):
        raise ModelError(f"Give a plain name, with no folder. The file goes beside {path.name}.")
    new = path.with_name(name if "." in name else f"{name}.toml")
    if os.path.lexists(new):
        raise ModelError(f"{new.name} exists already. Choose another name.")
    return new
