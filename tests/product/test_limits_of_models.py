"""The limits on building, saving, asking and editing a network, each refused by name."""

import numpy as np
import pytest

import priory as pr
from priory.formats import equations
from tests.product.limits import (
    CAPPED,
    assert_past_the_memory_limit,
    assert_refused_at,
    capped,
    coins,
    dice,
    names,
    written,
)

pytestmark = CAPPED


def under(rule, count):
    """Coins, and a child of them all."""
    return pr.BayesNet(dict.fromkeys(names(count), 0.5) | {f"E | {', '.join(names(count))}": rule})


def walk(count):
    steps = {
        f"v{i + 1} | v{i}": pr.Gaussian(0, slopes={f"v{i}": 1}, sd=1) for i in range(count - 1)
    }
    return pr.BayesNet({"v0": pr.Gaussian(0, sd=1)} | steps)


def switched(count):
    """A walk whose every step has a coin of its own."""
    nodes = {f"c{i}": 0.5 for i in range(count)} | {"v0": pr.Gaussian(0, sd=1)}
    for i in range(count):
        step = pr.Gaussian({True: 1, False: 0}, slopes={f"v{i}": 1}, sd=1)
        nodes[f"v{i + 1} | v{i}, c{i}"] = step
    return pr.BayesNet(nodes)


def tangled(count):
    """Coins of which every pair has a child, and the findings that tie them all together."""
    rows = [[[0.9, 0.1], [0.2, 0.8]], [[0.3, 0.7], [0.6, 0.4]]]
    pairs = [(a, b) for i, a in enumerate(names(count)) for b in names(i)]
    children = [pr.Table(a + b, [0, 1], [a, b], rows) for a, b in pairs]
    return [*dice(count, 2), *children], {child.name: 0 for child in children}


def tangled_sensitivity(count):
    tables, findings = tangled(count)
    pr.BayesNet(tables).given(findings).sensitivity("v0", 0)


def tangled_decision(count):
    tables, findings = tangled(count)
    gain = pr.Utility("Gain", ["v0", "Go"], np.eye(2))
    pr.DecisionNet(tables, {"Go": [0, 1]}, [gain]).given(findings).solve()


def instances(depth, copies=1, name="i"):
    """A Hugin file of classes, each of which holds copies of the one before."""
    text = 'class C0 { node A { states = ("a" "b"); } potential (A) { data = (0.5 0.5); } }\n'
    for level in range(depth):
        inner = " ".join(f"instance {name}{i} : C{level} () {{ }}" for i in range(copies))
        text += f"class C{level + 1} {{ {inner} }}\n"
    return pr.load(written("a.oobn", text))


def equation(text):
    node = f'<equation id="X"><definition>X={text}</definition></equation>'
    return pr.load(written("a.xdsl", f'<smile version="1.0" id="n"><nodes>{node}</nodes></smile>'))


def choices(count):
    return pr.DecisionNet({}, {name: [0, 1] for name in names(count)}, {"U | v0": {0: 0, 1: 1}})


def signs(count, sides=2):
    rows = np.full((sides, 2), 0.5)
    children = [pr.Table(f"s{i}", [0, 1], ["v0"], rows) for i in range(count)]
    return pr.BayesNet([*dice(1, sides), *children]).given({each.name: 0 for each in children})


def grid(parents):
    from priory.viewer.sheets import sheet_of

    sheet_of(under(pr.Formula(lambda *_: 0.5), parents).table("E"))


def added_at(x):
    from priory.viewer.documents import Annotations, Document
    from priory.viewer.edits import edited

    edited(
        Document.opened(coins(1), Annotations()),
        {"action": "add", "kind": "chance", "x": x, "y": 0},
    )


def ranges(count):
    return walk(4).given(dict.fromkeys(names(count), pr.Between(0, 1)))


PAST_THE_MEMORY_LIMIT = {
    "sensitivity": lambda: tangled_sensitivity(32),
    "decision": lambda: tangled_decision(32),
    "mixture": lambda: switched(32).query("v32"),
}

FIXED = {
    "coordinate": ("10,000,000", lambda: added_at(10**7 + 1)),
    "nested equation": ("100", lambda: equation("(" * 200 + "1" + ")" * 200)),
    "gate written": ("1,000,000", lambda: pr.save(under(pr.Or(), 20), "a.bif")),
    "instances": ("1,000,000", lambda: instances(7, copies=10)),
    "nested instances": ("100", lambda: instances(101)),
    "names of instances": ("1,000", lambda: instances(3, name="i" * 400)),
    "remembered arcs": ("10,000,000", lambda: pr.save(choices(4500), "a.net")),
    "formula": ("4,194,304", lambda: under(pr.Formula(lambda *_: 0.5), 23)),
    "averaged gate": ("18", lambda: under(pr.AtLeast(3), 19).remove("v0")),
    "continuous number": ("1e+150", lambda: walk(2).given(v1=1e151).query("v0")),
    "union": (
        "12",
        lambda: walk(1).probability_of(*({"v0": pr.Between(i, i + 1)} for i in range(13))),
    ),
    "seconds": ("10,000,000", lambda: pr.Anytime(10**7 + 1)),
    "worked bayes rule": ("200,000", lambda: signs(30, 5000).explain("v0")),
    "worked independence": (
        "5,000",
        lambda: pr.explain_independence(coins(13).query(*names(13)), "v0", "v1", names(13)[2:]),
    ),
    "worked union": (
        "63",
        lambda: coins(7).explain_probability_of(*({name: True} for name in names(7))),
    ),
    "worked normals": ("12", lambda: walk(13).given(v12=0).explain("v0")),
    "worked mixture": ("16", lambda: switched(5).explain("v5")),
    "worked gibbs step": ("1,000", lambda: signs(1001).explain_gibbs_step("v0")),
    "grid": ("200,000", lambda: grid(17)),
}


@pytest.mark.parametrize("job", PAST_THE_MEMORY_LIMIT.values(), ids=PAST_THE_MEMORY_LIMIT)
def test_the_memory_limit(job, tmp_path):
    assert_past_the_memory_limit(job, tmp_path)


@pytest.mark.parametrize(("figure", "job"), FIXED.values(), ids=FIXED)
def test_a_fixed_limit(figure, job, tmp_path):
    assert_refused_at(figure, job, tmp_path)


@pytest.mark.parametrize(
    "job", [lambda: ranges(2).query("v3"), lambda: ranges(3).probability], ids=["answer", "chance"]
)
def test_ranges_among_linked_variables(job, tmp_path):
    refusal = capped(job, tmp_path)
    assert isinstance(refusal, pr.TooLarge)
    assert "range" in str(refusal)


def test_decimals_in_a_worked_solution(tmp_path):
    assert "to 15," in str(capped(lambda: pr.Notation(decimals=16), tmp_path))


def test_risk_tolerances_in_a_stable_range(tmp_path):
    oil, wary = pr.example("oil"), pr.Exponential(0.01)
    refusal = capped(lambda: oil.stable_range("Oil", True, utility=wary), tmp_path)
    assert "600 risk tolerances" in str(refusal)


def test_steps_to_reduce_an_equation(tmp_path, monkeypatch):
    monkeypatch.setattr(equations, "_MOST_STEPS", 1000)  # The real number takes a minute to reach.
    refusal = capped(lambda: equation("+".join("1" * 1001)), tmp_path)
    assert "over 1,000 steps" in str(refusal)
