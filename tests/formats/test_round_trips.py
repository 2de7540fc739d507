"""Saving then loading is the identity, and a damaged file gives a model or a FormatError."""

import pickle
import random
import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import priory as pr
from priory.core.table import make_tables
from priory.formats.bundled import example_description, example_names

SAMPLES = Path(__file__).parent / "samples"
NATIVE = ["toml", "json"]
FOREIGN = ["bif", "xml", "net", "xdsl"]

seeded = settings(
    max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)


def random_network(seed, names="ABCDE", labels=(("x", "y", "z"), (True, False), (3, -1), ("x",))):
    rng = np.random.default_rng(seed)
    states = {name: labels[rng.integers(len(labels))] for name in names}
    tables = []
    for index, name in enumerate(names):
        parents = [names[i] for i in rng.permutation(index)[: rng.integers(4)]]
        weights = rng.random([len(states[v]) for v in (*parents, name)]) ** rng.choice([1, 40])
        tables.append(pr.Table(name, states[name], parents, weights / weights.sum(-1)[..., None]))
    return [tables[i] for i in rng.permutation(len(tables))]


def oil():
    return pr.DecisionNet(
        chance={
            "Oil": 0.4,
            "Survey | Oil, Test": {True: {1: 0.8, 2: 0.5}, False: {1: 0.2, 2: 0.5}},
        },
        decisions={"Test": [1, 2], "Drill | Survey": ["yes", "no"]},
        utilities={
            "Profit | Oil, Drill": {True: {"yes": 1e22, "no": 0}, False: {"yes": -50.5, "no": 0}},
            "Fee": -3,
        },
        titles={"Profit": "Net profit"},
        positions={"Drill": (10, 20)},
    )


def assert_same(first, second):
    assert first.tables == second.tables
    assert (first.titles, first.positions) == (second.titles, second.positions)


@pytest.mark.parametrize("suffix", [*NATIVE, *FOREIGN, "bif.gz", "TOML.GZ"])
def test_networks_keep_labels_types_bits_titles_and_positions(reloaded, suffix):
    labels = (("x", "y", "z"), (True, False), (3, 1), ("x",), ("1", 2, "True"))
    for seed in range(15):
        net = pr.BayesNet(
            random_network(seed, labels=labels),
            titles={"B": ' A "title"; <b> & 100% // é\nmore\\ '},
            positions={"A": (1e-7, -2.25), "C": (30, 40)},
        )
        assert_same(reloaded(net, suffix), net)


@pytest.mark.parametrize("suffix", [*NATIVE, *FOREIGN])
@seeded
@given(
    st.lists(
        st.text('ab1 "\\;,(){}|%/*<&#=\n\r\té\x7f\0\u2028', min_size=1, max_size=5).filter(
            str.strip
        ),
        min_size=4,
        max_size=4,
        unique=True,
    )
)
def test_any_label_is_kept(tmp_path, suffix, labels):
    first, second, *states = labels
    tables = [
        pr.Table(first, states, [], [0.25, 0.75]),
        pr.Table(second, ["u", "v"], [first], [[0.1, 0.9], [0.6, 0.4]]),
    ]
    net, path = pr.BayesNet(tables, titles={first: states[0] + "!"}), tmp_path / f"net.{suffix}"
    if suffix == "xdsl" and "\0" in states[0]:
        with pytest.raises(pr.FormatError, match="cannot hold the control characters"):
            pr.save(net, path)
    else:
        pr.save(net, path)
        assert_same(pr.load(path), net)


@pytest.mark.parametrize("suffix", [*NATIVE, "xml", "net", "xdsl"])
def test_decision_networks(reloaded, suffix):
    site = oil()
    loaded = reloaded(site, suffix)
    assert_same(loaded, site)
    assert (loaded.decisions, loaded.utilities) == (site.decisions, site.utilities)


@pytest.mark.parametrize("suffix", NATIVE)
def test_fractions_and_noisy_tables_stay_as_given(reloaded, suffix):
    causes = {f"C{i}": Fraction(1, i + 2) for i in range(200)}
    net = pr.BayesNet(
        causes
        | {
            "Any": pr.NoisyOr(causes | {"C0": 0, "C1": 0.123456789012345678}, leak=0.01),
            "Grade": pr.NoisyMax({"C0": {"mild": 0.3}}, ["none", "mild", "high"], {"high": 0.1}),
            "Rounded": {"a": 0.333, "b": Fraction(1, 3), "c": 0.333},
        }
    )
    loaded = reloaded(net, suffix)
    assert_same(loaded, net)
    assert loaded.table("C1").has_fractions
    assert loaded.table("C1").exact().tolist() == [Fraction(1, 3), Fraction(2, 3)]


def test_noisy_tables_in_other_formats(reloaded, tmp_path):
    pump = pr.example("pump")
    for suffix in FOREIGN:
        for table in reloaded(pump, suffix).tables:
            assert np.array_equal(table, pump.table(table.name))
    causes = {f"C{i}": 0.1 for i in range(200)}
    wide = pr.BayesNet(causes | {"Any": pr.NoisyOr(causes, leak=0.01)})
    assert_same(reloaded(wide, "xdsl"), wide)
    with pytest.raises(pr.FormatError, match="BIF cannot hold the noisy table of Any"):
        pr.save(wide, tmp_path / "wide.bif")


@pytest.mark.parametrize("suffix", [*NATIVE, "uai"])
def test_markov_networks(load_text, reloaded, suffix):
    net = load_text("uai", "MARKOV 4 2 3 2 1  3  2 1 0  1 0  0  6 1 2 3 4 5 1e-300  2 1e200 0  1 7")
    loaded = reloaded(net, suffix)
    assert loaded.variables == ("0", "1", "2", "3")
    assert [(f.variables, f.array.tolist()) for f in loaded.factors] == [
        (("1", "0"), [[1, 2], [3, 4], [5, 1e-300]]),
        (("0",), [1e200, 0]),
        ((), 7),
    ]


def test_uai_renames_only_on_request(reloaded, tmp_path):
    net = pr.BayesNet(random_network(3))
    with pytest.raises(pr.FormatError, match="numbered=True"):
        pr.save(net, tmp_path / "net.uai")
    numbered = reloaded(net, "uai", numbered=True)
    assert numbered.variables == ("0", "1", "2", "3", "4")
    assert all(map(np.array_equal, numbered.tables, net.tables))
    assert_same(reloaded(numbered, "uai"), numbered)


def test_a_refusal_leaves_the_old_file(tmp_path):
    path = tmp_path / "old.bif"
    path.write_text("old")
    with pytest.raises(pr.FormatError, match="BIF cannot hold a DecisionNet"):
        pr.save(oil(), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("name", example_names())
def test_examples(reloaded, tmp_path, name):
    pr.save(pr.example(name), tmp_path / "first.json")
    pr.save(reloaded(pr.example(name), "toml"), tmp_path / "second.json")
    assert (tmp_path / "first.json").read_text() == (tmp_path / "second.json").read_text()
    assert 10 < len(example_description(name)) < 100


def damaged(data, rng):
    """The bytes cut short, or with a token changed, dropped, repeated or moved."""
    if rng.random() < 0.15:
        return data[: rng.randrange(len(data))]
    tokens = re.findall(rb"[\w.]+|.", data, re.DOTALL)
    odd = [b"", b"0", b"-1", b"1e308", b"9" * 30, b"nan", b'"', b"[]", b"{}", b"\xff", b"true"]
    for _ in range(rng.randint(1, 2)):
        tokens[rng.randrange(len(tokens))] = rng.choice(rng.choice([odd, tokens]))
    return b"".join(tokens)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [*NATIVE, *FOREIGN, "uai", "bif.gz", "dsc", "dne"])
def test_damaged_files(load_text, tmp_path, suffix):
    models = [pr.example("pump"), *[oil()] * (suffix in ("toml", "json", "xml", "net", "xdsl"))]
    rng, refusals = random.Random(0), []
    for model in models:
        path = SAMPLES / f"garden.{suffix}"
        if suffix not in ("dsc", "dne"):
            pr.save(model, path := tmp_path / f"sound.{suffix}", numbered=suffix == "uai")
        for _ in range(150):
            try:
                load_text(suffix, damaged(path.read_bytes(), rng))
            except pr.FormatError as refusal:
                refusals.append(refusal)
    assert len(refusals) > 50
    assert all(refusal.file and (refusal.line or "gz" in suffix) for refusal in refusals)


def test_tables_made_in_bulk_are_as_those_made_singly():
    singly = pr.BayesNet(random_network(5)).tables
    families = [(*table.parent_variables, table.variable) for table in singly]
    arrays = [table.probabilities * 1.0001 for table in singly]
    for table, family, array in zip(make_tables(families, arrays), families, arrays, strict=True):
        expected = pr.Table(table.name, table.states, family[:-1], array)
        assert table == expected == pickle.loads(pickle.dumps(table))
        assert vars(table).keys() == vars(expected).keys()
        assert not table.probabilities.flags.writeable


def test_a_gzipped_file_too_long_to_keep_while_it_is_measured(reloaded, monkeypatch):
    monkeypatch.setattr("priory.formats.files._KEPT_WHILE_MEASURING", 10)
    assert reloaded(pr.example("burglary"), "bif.gz") == pr.example("burglary")
