"""A variable's role in diagnosis: its `fault` states, and the `test_cost` of observing it."""

from collections.abc import Iterable
from typing import Any

from priory.core.roles import Roles, read_roles
from priory.core.variable import Names
from priory.formats.native.documents import Document, inside_entry
from priory.formats.native.tables import read_variable


def with_roles(entries: Iterable[Document], roles: Roles) -> list[Document]:
    """The entries, with any roles after the name."""
    marked = []
    for entry in entries:
        name = entry["name"]
        own: Document = {"name": name}
        if states := roles.faults.get(name):
            own["fault"] = states[0] if len(states) == 1 else list(states)
        if name in roles.tests:
            own["test_cost"] = roles.tests[name]
        marked.append(own | entry)
    return marked


def take_roles(entries: Iterable[Document]) -> dict[str, Any]:
    """Remove the entries' roles, and give them as keywords for a network."""
    found: dict[str, Any] = {"faults": {}, "tests": {}}
    for entry in entries:
        name = entry["name"]
        faults = {name: entry.pop("fault")} if "fault" in entry else {}
        tests = {name: entry.pop("test_cost")} if "test_cost" in entry else {}
        if faults or tests:
            with inside_entry(entry):  # Checked one by one, so that a refusal has its line.
                read_roles(Names([name]), [read_variable(entry)] if faults else [], faults, tests)
        found["faults"] |= faults
        found["tests"] |= tests
    return found
