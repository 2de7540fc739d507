"""The reference is made from docstrings, so each public call must have a whole one."""

import inspect
import re
from pathlib import Path
from pkgutil import resolve_name

import pytest
import yaml

import priory as pr

ROOT = Path(__file__).parents[2]
DIRECTIVE = re.compile(r"^::: (\S+)(?:\n +options:.*members: \[(.*)\])?", re.MULTILINE)
LISTED = {  # Each name, and its members if the page names them.
    found[1]: None if found[2] is None else found[2].split(", ")
    for page in sorted((ROOT / "docs" / "reference").glob("*.md"))
    for found in DIRECTIVE.finditer(page.read_text("utf-8"))
}
PLUGINS = yaml.safe_load((ROOT / "mkdocs.yml").read_text("utf-8"))["plugins"]
FILTERS = PLUGINS[-1]["mkdocstrings"]["handlers"]["python"]["options"]["filters"]


def is_ours(value):
    return str(getattr(value, "__module__", "")).startswith("priory")


def calls(value, members):
    """Each function that the reference shows for a name, with the text that describes it."""
    if not isinstance(value, type):
        yield value, inspect.getdoc(value)
        return
    if inspect.isfunction(value.__init__) and is_ours(value.__init__) and is_built(value):
        yield value.__init__, inspect.getdoc(value)
    for name, member in inspect.getmembers(value, inspect.isroutine):
        is_shown = not any(re.search(pattern.removeprefix("!"), name) for pattern in FILTERS)
        if is_ours(member) and (is_shown if members is None else name in members):
            yield member, inspect.getdoc(member)


def is_built(kind):
    """Whether users call the class, where others only come to them as results."""
    return any(f"pr.{kind.__name__}(" in page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))


def test_the_reference_has_every_name():
    assert set(pr.__all__) - {path.rpartition(".")[2] for path in LISTED} == {"settings"}


@pytest.mark.parametrize("path", LISTED)
def test_every_parameter_is_described(path):
    undescribed = [
        f"{call.__qualname__}({name})"
        for call, text in calls(resolve_name(path), LISTED[path])
        if callable(call)
        for name in inspect.signature(call).parameters
        if name != "self" and not re.search(rf"`{name}`|^ +\**{name}:", text or "", re.MULTILINE)
    ]
    assert not undescribed, " ".join(undescribed)
