"""The editor's file, and the draft beside it that holds unsaved work."""

import dataclasses
import hashlib
import json
import os
import re
from contextlib import suppress
from pathlib import Path

from priory.decisions.decision_net import DecisionNet
from priory.formats import files
from priory.formats.contents import Annotations
from priory.formats.native.annotations import annotated, take_annotations
from priory.formats.native.kinds import model_of
from priory.networks.bayes_net import BayesNet
from priory.runtime.errors import FormatError, ModelError, PrioryError
from priory.runtime.whole_files import writing_whole
from priory.runtime.wording import listing
from priory.viewer.documents import Document

_TOML_TEXT_OR_COMMENT = re.compile(
    r'''"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?\'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'|(#[^\n]*)''', re.DOTALL
)
_WORD = re.compile(r"\b[^\W\d]\w+")


class Storage:
    """One model file, which need not exist yet."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.digest: str | None = None
        """That of the file as it was last read or written, or None if there was none."""
        self._is_own = False
        self._draft = path.with_name(f".{path.name}.unsaved.json")

    @property
    def has_changed(self) -> bool:
        """Whether a save would overwrite somebody else's work."""
        return self._digest_now() not in (None, self.digest)

    def read(self) -> Document:
        """The file as it is now."""
        digest, annotations = self._digest_now(), Annotations()
        net = None if digest is None else editable(files.load(self.path), self.path)
        with suppress(PrioryError):  # Then `losses` names them.
            annotations = files.fitted_to(net, files.annotations_of(self.path))
        self.digest, self._is_own = digest, False
        return Document.opened(net, annotations)

    def write(self, document: Document) -> Document:
        """Save whole, or not at all, and give what was saved."""
        if document.net is None:
            raise ModelError("There is nothing to save yet. Add a node.")
        document = document._replace(annotations=_fitting(document)[0])
        files.save_annotated(
            document.arranged_net(), document.annotations, self.path, numbered=False
        )
        self.digest, self._is_own = self._digest_now(), True
        return document

    def losses(self, document: Document) -> list[str]:
        """What the file holds that saving this document over it would drop."""
        if self._digest_now() is None:
            return []
        return _fitting(document)[1] + ([] if self._is_own else self._unread())

    def read_draft(self) -> Document | None:
        """Any unsaved work. It also restores `digest`, to that of the file it was made from."""
        if not self._draft.exists():
            return None
        try:
            draft = json.loads(self._draft.read_bytes())
            annotations = take_annotations(draft["model"], "")
            net = draft["model"] and editable(model_of(draft["model"], ""), self._draft)
            places = {name: (float(x), float(y)) for name, (x, y) in draft["places"].items()}
            if set(places) != set(net.graph.variables if net else ()):
                raise ValueError
            self.digest = draft["digest"]
            return Document(net, annotations, places, bool(draft["arranged"]))
        except (ValueError, KeyError, TypeError, AttributeError):
            message = "This draft of unsaved work is damaged. Move it away to go on without it."
            raise FormatError(message, self._draft) from None

    def write_draft(self, document: Document | None) -> None:
        """Keep unsaved work, or forget it if there is none."""
        if document is None:
            self._draft.unlink(missing_ok=True)
            return
        draft = {
            "digest": self.digest,
            "model": document.net and annotated(document.net, document.annotations),
            "places": document.places,
            "arranged": document.is_arranged,
        }
        with writing_whole(self._draft) as file:
            os.chmod(file.name, 0o600)  # The model's own file may be private.
            file.write(json.dumps(draft).encode())

    def _digest_now(self) -> str | None:
        try:
            return hashlib.sha256(self.path.read_bytes()).hexdigest()
        except FileNotFoundError:
            return None

    def _unread(self) -> list[str]:
        """What is in the file but not in its model, findings and notes."""
        net, annotations, losses = files.load(self.path), Annotations(), []
        if files.suffix_of(self.path) != ".uai":
            try:
                annotations = files.fitted_to(net, files.annotations_of(self.path))
            except PrioryError as fault:
                losses.append(f"Its findings and notes, which cannot be read: {fault.args[0]}")
        text = _text(self.path)
        if files.suffix_of(self.path) == ".json":
            return losses
        if files.suffix_of(self.path) == ".toml":
            comments = list(filter(None, _TOML_TEXT_OR_COMMENT.findall(text)))
            return losses + [f"Its comments: {listing((c[:70] for c in comments), 3)}"] * bool(
                comments
            )
        write, rewritten = files.format_function(self.path, "write", "write models to"), ""
        with suppress(PrioryError):
            rewritten = "".join(write(net, annotations))
        if rewritten == text:
            return losses
        known = set(_WORD.findall(rewritten))
        words = [word for word in dict.fromkeys(_WORD.findall(text)) if word not in known]
        examples = f" These words would be gone: {listing(words, 12)}." if words else ""
        return [*losses, f"Any comments, styles and settings of the tool that wrote it.{examples}"]


def editable(model: object, source: object) -> BayesNet | DecisionNet:
    """The model, if the editor takes its kind."""
    if not isinstance(model, BayesNet | DecisionNet):
        raise ModelError(
            f"{source} holds a {type(model).__name__}; only a BayesNet or DecisionNet is edited."
        )
    return model


def _fitting(document: Document) -> tuple[Annotations, list[str]]:
    """The findings and notes that still fit the network, and the names of those that do not."""
    old, losses = document.annotations, []
    findings = dict(old.findings)
    for name, finding in old.findings.items():
        states = list(finding) if hasattr(finding, "items") else [finding]
        own = document.net.states(name) if name in getattr(document.net, "variables", ()) else None
        is_whole = own is not None and len(states) in (1, len(own))
        if not is_whole or (own and not set(map(str, states)) <= set(map(str, own))):
            losses.append(f"The stored finding on {name}")
            del findings[name]
    notes = {name: note for name, note in old.notes.items() if name in document.places}
    losses += [f"The note on {name}" for name in old.notes if name not in notes]
    return dataclasses.replace(old, findings=findings, notes=notes), losses


def _text(path: Path) -> str:
    return files.bytes_of(path).decode(errors="replace")
