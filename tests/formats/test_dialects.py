"""One small network as each tool writes it, and what is particular to each format."""

from pathlib import Path

import numpy as np
import pytest

import priory as pr

SAMPLES = Path(__file__).parent / "samples"
BLOOM = [[[0.7, 0.3], [0.5, 0.5], [0.2, 0.8]], [[0.9, 0.1], [0.6, 0.4], [0.4, 0.6]]]


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"], ids=["lf", "crlf", "cr"])
@pytest.mark.parametrize("suffix", ["bif", "dsc", "net", "dne", "xml", "xdsl", "toml"])
def test_garden(load_text, suffix, ending):
    net = load_text(suffix, (SAMPLES / f"garden.{suffix}").read_bytes().replace(b"\n", ending))
    assert net.variables == ("Soil", "Light", "Bloom")
    assert net.states("Light") == ("sun", "half", "shade")
    assert net.table("Soil").probabilities.tolist() == [0.3, 0.7]
    assert net.table("Light").probabilities.tolist() == [0.5, 0.3, 0.2]
    assert net.table("Bloom").probabilities.tolist() == BLOOM
    assert net.positions == {"Soil": (10, 20)}


@pytest.mark.parametrize("suffix", ["bif", "dne", "xml", "xdsl"])
def test_stored_findings(suffix):
    assert pr.load_evidence(SAMPLES / f"garden.{suffix}") == {"Light": "half"}


@pytest.mark.parametrize("text", ["2 0 1 5 0", "1\n2 0 1 5 0", "0\n0 1\n5 0\n"])
def test_evidence_files(load_text, tmp_path, text):
    assert load_text("uai.evid", text, pr.load_evidence) == {"0": 1, "5": 0}
    assert pr.load_evidence(tmp_path / "model.uai") == {"0": 1, "5": 0}


@pytest.mark.parametrize(
    "states", [("Asy/Patch", "<5"), ("1", "0"), ("(0_5]", "[5_9)"), ("very low", "high")]
)
def test_bif_states_need_not_be_identifiers(load_text, states):
    net = load_text(
        "bif",
        f"variable A {{ type discrete [2] {{ {', '.join(states)} }}; }}"
        "variable B { type discrete [2] { y, n }; } probability (A) { table 0.5, 0.5; }"
        f"probability (B | A) {{ ({states[1]}) 0.2, 0.8; ({states[0]}) 0.1, 0.9; }}",
    )
    assert net.states("A") == states
    assert net.table("B").probabilities.tolist() == [[0.1, 0.9], [0.2, 0.8]]


def test_uai_as_specified_and_as_pyagrum_writes_it(load_text):
    roots = "2 0.3 0.7\n3 0.5 0.3 0.2\n12 "
    standard = "c a remark\nBAYES 3 2 3 2 3  1 0  1 1  3 0 1 2 # Bloom\n" + roots
    agrum = "BAYES\n3\n2 3 2 \n3\n1 0   # Soil\n1 1   # Light\n3 0 1 2   # Bloom\n\n" + roots
    for head, table in [(standard, BLOOM), (agrum, np.swapaxes(BLOOM, 0, 1))]:
        net = load_text("uai", head + " ".join(map(str, np.ravel(table))))
        assert net.table("2").probabilities.tolist() == BLOOM
    markov = "MARKOV\n2 # nbr Nodes\n2 3\n1\n2 0 1\n6 # {0, 1}\n1 2 3 4 5 6"
    assert load_text("uai", markov).factors[0].array.tolist() == [[1, 3, 5], [2, 4, 6]]


def test_uai_tables_that_are_not_conditional_give_a_markov_network(load_text):
    net = load_text("uai", "BAYES 1 2 1 1 0 2 3 1")
    assert net.log_partition == pytest.approx(np.log(4))


def xdsl(*nodes):
    return f"<smile><nodes>{''.join(nodes)}</nodes></smile>"


def node(tag, name, states="", **contents):
    inner = [f'<state id="{state}"/>' for state in states]
    inner += [f"<{key}>{text}</{key}>" for key, text in contents.items()]
    return f'<{tag} id="{name}">{"".join(inner)}</{tag}>'


def test_xdsl_noisy_strengths_name_the_state_of_each_row(load_text):
    numbers = {"strengths": "1 2 0", "parameters": "0.8 0.2 0.3 0.7 0 1 0.1 0.9"}
    cause = node("cpt", "A", "abc", probabilities="0.2 0.3 0.5")
    table = load_text("xdsl", xdsl(cause, node("noisymax", "B", "yn", parents="A", **numbers)))
    assert isinstance(table.table("B"), pr.NoisyTable)
    np.testing.assert_allclose(table.table("B").probabilities[:, 1], [0.9, 0.2 * 0.9, 0.7 * 0.9])


def test_xdsl_weights_multiply_through_nested_sums(load_text):
    text = xdsl(
        node("decision", "D", "ab"),
        *(node("utility", name, parents="D", utilities="1 2") for name in "UVW"),
        node("mau", "Inner", parents="U V", weights="2 -3"),
        node("mau", "Total", parents="Inner U", weights="10 0.5"),
    )
    values = [utility.values.tolist() for utility in load_text("xdsl", text).utilities]
    assert values == [[20.5, 41], [-30, -60], [1, 2]]


def test_netica_function_tables_and_levels(load_text):
    net = load_text(
        "dne",
        """bnet n {
        node A { discrete = FALSE; levels = (0, 5, INFINITY); probs = (0.4, 0.6); };
        node B { states = (u, v); parents = (A); functable = (v, #0); likelihood = (1, 0.5); };
        node C { discrete = FALSE; levels = (0, 1, 2); parents = (B); functable = (2, 0.5); };
        };""",
    )
    assert net.states("A") == ("0 to 5", "5 to INFINITY")
    assert np.array_equal(net.table("B"), [[0, 1], [1, 0]])
    assert np.array_equal(net.table("C"), [[0, 1], [1, 0]])


def test_hugin_numbered_nodes_take_their_values_as_states(load_text):
    text = """node A { states = ("" ""); subtype = interval; state_values = (0 1 inf); }
        potential (A) { data = (0.5 0.5); }"""
    assert load_text("net", text).states("A") == ("0 - 1", "1 - inf")


def test_decisions_are_ordered_by_the_arcs(load_text):
    text = xdsl(
        node("decision", "Second", "ab", parents="First"),
        node("decision", "First", "ab"),
        node("utility", "U", parents="Second", utilities="1 2"),
    )
    assert [decision.name for decision in load_text("xdsl", text).decisions] == ["First", "Second"]


def test_a_row_of_zeros_is_accepted_only_where_it_cannot_occur(load_text):
    effect = node("cpt", "B", "yn", parents="A", probabilities="0.2 0.8 0 0")
    net = load_text("xdsl", xdsl(node("cpt", "A", "ab", probabilities="1 0"), effect))
    assert net.query("B")["y"] == pytest.approx(0.2)
    with pytest.raises(pr.FormatError, match=r"row \(b\) of B \| A are all 0"):
        load_text("xdsl", xdsl(node("cpt", "A", "ab", probabilities="1 1e-300"), effect))


@pytest.mark.parametrize(("net", "heights"), [("", [30, 200]), ('tree = "(A,B)";', [200, 30])])
def test_y_runs_up_in_hugin_and_down_in_unbbayes(load_text, reloaded, net, heights):
    nodes = "".join(
        f'node {name} {{ states = ("x"); position = (5 {y}); }} potential({name}){{data=(1);}}'
        for name, y in (("A", 200), ("B", 30))
    )
    model = load_text("net", f"net {{ {net} }} {nodes}")
    assert [model.positions[name][1] for name in "AB"] == heights
    assert reloaded(model, "net").positions == model.positions


def test_a_netica_input_with_a_finding_needs_no_table(load_text, tmp_path):
    text = """bnet n { node A { states = (u, v); parents = (); evidence = v; };
        node B { states = (y, n); parents = (A); probs = ((0.1, 0.9), (0.6, 0.4)); }; };"""
    net = load_text("dne", text)
    assert net.given(pr.load_evidence(tmp_path / "model.dne")).query("B")["y"] == pytest.approx(0.6)
    with pytest.raises(pr.FormatError, match="no table for A"):
        load_text("dne", text.replace("evidence = v;", ""))
