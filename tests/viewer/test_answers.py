import pytest

import priory as pr
from priory.viewer.answers import Answers

pytest.importorskip("pygraphviz")


def ask(net, topic, **question):
    return Answers(net).answer(topic, question)


@pytest.mark.parametrize("findings", [3, "Dog=True", "John=maybe", "John=True:1&John=False:x"])
def test_bad_findings_are_refused(findings):
    with pytest.raises(pr.ModelError):
        ask(pr.example("burglary"), "beliefs", findings=findings)


def test_every_kind_of_finding_survives_the_address():
    odd = ["a:1", "b,c", "1..2"]
    tables = [pr.Table(name, odd, (), [0.5, 0.3, 0.2]) for name in "XYZ"]
    net = pr.BayesNet([*tables, pr.GaussianTable("W")])
    weights = pr.Likelihood(dict(zip(odd, (1, 0.5, 0), strict=True)))
    belief = net.given(X="1..2", Y={"a:1", "b,c"}, Z=weights, W=-1.5)
    query = Answers(net).query_of(belief.evidence)
    assert not ask(net, "address", query=query)["notice"]
    assert ask(net, "beliefs", findings=query)["texts"] == belief.readout().texts


def test_separation_agrees_with_the_graph():
    net = pr.example("pump")
    names = net.variables
    query = Answers(net).query_of({names[i]: net.states(names[i])[0] for i in (2, 9)})
    for name in names:
        given = {names[2], names[9]} - {name}
        shown = ask(net, "node", node=name, findings=query)
        cut_off = {other for other in names if net.d_separated(name, other, given)}
        assert set(shown["separated"]) == cut_off - {*given, name}
        assert set(shown["blanket"]) == net.markov_blanket(name)


def test_a_likelihood_opens_a_collider_and_blocks_nothing():
    query = "Alarm=True:2&Alarm=False:1"
    assert not ask(pr.example("burglary"), "node", node="Burglary", findings=query)["separated"]


def test_markov_networks():
    agree = {(0, 0): 3, (0, 1): 1, (1, 0): 1, (1, 1): 3}
    net = pr.MarkovNet([pr.Factor(agree, variables=list(pair)) for pair in ("AB", "BC")])
    shown = ask(net, "node", node="A", findings="B=0")
    assert (shown["blanket"], shown["separated"]) == (["B"], ["C"])
    diagnosis = ask(net, "diagnosis", node="A", state="0", findings="B=0")
    assert diagnosis["drivers"] == [("B", pytest.approx(0.5))]
    assert ask(net, "overview", findings="B=0")["probability"].endswith("= 0.5")


def test_decision_networks():
    net = pr.example("wildcatter")
    assert ">77.5<" in ask(net, "node", node="Drill")["table"]  # Drilling on a closed structure.
    assert "22.5" in ask(net, "worked", node="Test")["html"]
    diagnosis = ask(net, "diagnosis", node="Oil", state="dry", findings="Test=yes&Result=closed")
    assert diagnosis["probability"] == pytest.approx(5 / 24)
    assert diagnosis["drivers"] == [("Result", pytest.approx(0.5))]


def test_policies_and_refusals_use_the_titles_on_the_cards():
    net = pr.example("wildcatter").annotate(titles={"Test": "Survey", "Result": "Echo"})
    table = ask(net, "node", node="Drill")["table"]
    assert "Echo" in table
    assert "Result" not in table
    assert "(cannot arise)" not in table
    with pytest.raises(pr.ModelError, match="Give Survey first"):
        ask(net, "beliefs", findings="Result=closed")


@pytest.mark.slow
def test_bars_too_costly_to_find_exactly_are_marked_as_estimates():
    side, rows = 40, {True: {True: 0.9, False: 0.5}, False: {True: 0.5, False: 0.1}}
    tables = {
        f"N{i}_{j} | N{i - 1}_{j}, N{i}_{j - 1}" if i and j else f"N{i}_{j}": rows
        if i and j
        else 0.5
        for i in range(side)
        for j in range(side)
    }
    assert not Answers(pr.example("burglary"), pr.Anytime(5)).answer("beliefs", {})["estimate"]
    reply = ask(pr.BayesNet(tables), "beliefs", findings="N39_39=True")
    assert "estimates" in reply["estimate"]
    assert reply["texts"][-4].startswith("≈")
    assert reply["shares"][-4] == pytest.approx(0.74, abs=0.2)  # A busy machine draws few.
