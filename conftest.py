import os
from pathlib import Path

import pytest

import priory as pr

# "auto" goes by the clock, and the two forms of a kernel may differ in the last bit.
pr.settings.compile = "always"

collect_ignore = ["tests/product/typed_program.py"]  # Importing it would run it.


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's networks and files. Tests that need it skip without it."""
    folder = Path(os.environ.get("PRIORY_SHARED", Path(__file__).parent.parent / "shared"))
    if not (folder / "networks").is_dir():
        pytest.skip("set PRIORY_SHARED to the folder of reference networks")
    return folder


def pytest_collection_modifyitems(items):
    """`-m "not slow"` is the quick tier: no reference files, whole jobs or second runs."""
    for item in items:
        kernels = getattr(item, "callspec", None) and item.callspec.params.get("both_kernels")
        is_long = kernels == "always" or item.path.parent.name == "jobs"
        if is_long or "shared" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(params=["never", "always"], ids=["uncompiled", "compiled"])
def both_kernels(request, monkeypatch):
    """Run a test once with kernels as plain Python and once compiled."""
    monkeypatch.setattr(pr.settings, "compile", request.param)


@pytest.fixture(autouse=True)
def _documentation(request, doctest_namespace):
    """Examples in the docs see `pr`, and write their files to a scratch folder."""
    if isinstance(request.node, pytest.DoctestItem):
        doctest_namespace["pr"] = pr
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
