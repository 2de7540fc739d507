"""Findings saved under a name, in a file beside the model's."""

import json
from pathlib import Path

from priory.runtime.errors import FormatError
from priory.runtime.whole_files import writing_whole


class SavedCases:
    """Each case is the query of an address. With no model file, they last as long as the server."""

    def __init__(self, model_file: Path | None) -> None:
        self.path = model_file and model_file.with_name(f"{model_file.name}.cases.json")
        self._unfiled: dict[str, str] = {}

    def read(self) -> dict[str, str]:
        """The cases by name, as they are now: another server may share the file."""
        if self.path is None:
            return dict(self._unfiled)
        try:
            cases = json.loads(self.path.read_bytes())
        except FileNotFoundError:
            return {}
        except (ValueError, RecursionError):
            cases = None
        if not isinstance(cases, dict) or not all(isinstance(q, str) for q in cases.values()):
            raise FormatError("This is not a file of saved cases. Move it away.", self.path)
        return cases

    def write(self, cases: dict[str, str]) -> None:
        """Keep just these."""
        if self.path is None:
            self._unfiled = cases
            return
        with writing_whole(self.path) as file:
            file.write(f"{json.dumps(cases, indent=2)}\n".encode())
