"""How a finding is read from the command line."""

import pytest

import priory as pr
from priory.cli.options import _finding
from priory.core.labels import Labels


@pytest.mark.parametrize(
    ("text", "finding"),
    [
        ("20..60", pr.Between(20, 60)),
        ("70..", pr.Between(70, None)),
        ("..10", pr.Between(None, 10)),
        ("-1.5..0", pr.Between(-1.5, 0)),
        ("1..5", "1..5"),
        ("..", ".."),
        ("a..b", "a..b"),
    ],
)
def test_a_range_is_read_unless_it_is_a_label(text, finding):
    assert _finding(Labels(["1..5", "6..9"]), text) == finding
