"""Files that users have saved must always open. Never rewrite those in format1/: add to them."""

import json
import math
import tomllib
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

import priory as pr

FOLDER = Path(__file__).parent / "format1"
PARSERS = {".toml": tomllib.loads, ".json": json.loads}


@pytest.fixture(params=PARSERS)
def kept(request):
    return lambda kind: pr.load(FOLDER / f"{kind}{request.param}")


@pytest.mark.parametrize("path", sorted(FOLDER.iterdir()), ids=lambda path: path.name)
def test_nothing_in_a_file_is_lost(path, tmp_path):
    pr.save(pr.load(path), tmp_path / "again.json")
    again = json.loads((tmp_path / "again.json").read_text("utf-8"))
    assert again == PARSERS[path.suffix](path.read_text("utf-8"))


def test_every_kind_has_its_files():
    from priory.formats.native.kinds import _KINDS

    expected = {kind + suffix for kind, _ in _KINDS.values() for suffix in PARSERS}
    assert expected <= {path.name for path in FOLDER.iterdir()}


def test_bayes_net(kept):
    net = kept("bayes_net")
    assert net.table("Season").exact().tolist() == [Fraction(1, 3), Fraction(2, 3)]
    assert repr((net.states("Flu"), net.states("Days"))) == "((True, False), (0, 1, 2))"
    assert (net.titles, net.positions) == ({"Flu": 'The "real" flu'}, {"Flu": (10, 20.5)})
    assert net.query("Fever")[False] == approx(0.9 * (1 - 0.2 * 0.8) * (1 - 0.5 * 0.4))
    assert net.given(Days=1).query("Flu")[True] == approx(3 / 11)
    assert net.given(Âge=52).probability == approx(0.75)


def test_markov_net(kept):
    net = kept("markov_net")
    assert net.given().log_partition == approx(math.log(15))
    assert net.query("X")["a"] == approx(1 / 3)


def test_decision_net(kept):
    solution = kept("decision_net").solve()
    assert solution.expected_utility == approx(26)
    assert [solution.policy["Drill"](Survey=seen) for seen in (True, False)] == ["yes", "no"]


def test_markov_chain(kept):
    chain = kept("markov_chain")
    assert chain.after(1)["A"] == approx(0.375)
    assert chain.stationary()["A"] == approx(2 / 3)


def test_hmm(kept):
    beliefs = kept("hmm").filter({"noise": ["high", None], "heat": [60, None], "faults": [2, None]})
    ok = 0.6 * 0.2 * math.exp(-2) / 5 * math.exp(-1)
    worn = 0.4 * 0.7 / 10 * 9 * math.exp(-3)
    assert beliefs[1]["ok"] == approx(0.9 * ok / (ok + worn))


def test_kalman(kept):
    track = kept("kalman").filter([2, None], inputs=[3])
    np.testing.assert_allclose(track.means, [[1, 1], [2, 4]])
    np.testing.assert_allclose(track.covariances[1], [[3, 2], [2, 2.25]])


def test_dynamic_net(kept):
    beliefs = kept("dynamic_net").filter({"Umbrella": [True, True]})
    assert beliefs["Rain=True"].to_list() == approx([9 / 11, 621 / 703])


@pytest.mark.parametrize("suffix", PARSERS)
@pytest.mark.parametrize(
    ("kind", "sound", "faulty"),
    [
        ("bayes_net", "[0.8, 0.2, 0.0]", "[0.8, 0.3, 0.0]"),
        ("bayes_net", "[0.8, 0.2, 0.0]", "[0.8, 0.2]"),
        ("bayes_net", "[0.8, 0.2, 0.0]", '[0.8, 0.2, "none"]'),
        ("bayes_net", '["dry"]', '["dyr"]'),
        ("bayes_net", '["dry"]', '["wet"]'),
        ("bayes_net", "0.15", "1.5"),
        ("decision_net", '[false, "yes"]', "[false]"),
        ("markov_chain", "[0.2, 0.8]", "[0.2, 0.9]"),
        ("markov_chain", "[0.25, 0.75]", "[0.25, 0.95]"),
        ("hmm", "[0.0, 1.0]", "[0.5, 1.0]"),
        ("hmm", "[0.3, 0.7]", "[0.3, 0.8]"),
        ("hmm", "[0.6, 0.4]", "[0.6, 0.5]"),
        ("dynamic_net", "0.3", "3"),
    ],
)
def test_a_refusal_gives_the_line_of_the_row(load_text, suffix, kind, sound, faulty):
    above, found, below = (FOLDER / f"{kind}{suffix}").read_text("utf-8").partition(sound)
    assert found
    with pytest.raises(pr.FormatError) as refusal:
        load_text(suffix[1:], above + faulty + below)
    assert refusal.value.line == above.count("\n") + 1
