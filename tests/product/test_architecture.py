"""The shape of the package, which `lint-imports` checks only between subjects."""

import ast
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

import priory as pr

pytestmark = pytest.mark.slow

ROOT = Path(pr.__file__).parent


@pytest.fixture(scope="module")
def trees():
    paths = sorted(ROOT.rglob("*.py"))
    names = (".".join(("priory", *path.relative_to(ROOT).with_suffix("").parts)) for path in paths)
    return {name: ast.parse(path.read_bytes()) for name, path in zip(names, paths, strict=True)}


def imported(tree):
    """Every import, whether it is at the top, in a function or only for type checkers."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_no_circle_of_imports_has_over_three_files(trees):
    names = list(trees)
    edges = np.array([np.isin(names, list(imported(tree))) for tree in trees.values()])
    assert edges.sum() > len(names)
    _, circles = connected_components(edges, connection="strong")
    largest = np.bincount(circles).argmax()
    members = [name for name, circle in zip(names, circles, strict=True) if circle == largest]
    assert len(members) <= 3, members


def test_no_two_classes_share_a_name(trees):
    nodes = (node for tree in trees.values() for node in ast.walk(tree))
    counts = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in counts.items() if count > 1] == []
