"""Gates and formulas, against tables that are written out and against closed forms."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

import priory as pr

RULES = {"or": (pr.Or(), 1), "two": (pr.AtLeast(2), 2), "and": (pr.And(), 300)}


def wide(gate, count=300, chance=0.004):
    inputs = {f"X{i}": chance for i in range(count)}
    return pr.BayesNet({**inputs, f"Top | {', '.join(inputs)}": gate})


def random_tree(seed):
    """Gates that share inputs, and the same network with every table written out."""
    rng = np.random.default_rng(seed)
    typed = {f"X{i}": float(rng.uniform(0.1, 0.6)) for i in range(5)}
    gates, full = dict(typed), dict(typed)
    names = list(typed)
    for name in ("G0", "G1", "G2"):
        parents = rng.choice(names, rng.integers(1, 5), replace=False).tolist()
        least = int(rng.integers(1, len(parents) + 1))
        heading = f"{name} | {', '.join(parents)}"
        gates[heading] = pr.AtLeast(least)
        keys = product([True, False], repeat=len(parents))
        full[heading] = {key: float(sum(key) >= least) for key in keys}
        names.append(name)
    noisy = {"Alarm": pr.NoisyOr({"G2": 0.9, "G1": 0.5, "X0": 0.3}, leak=0.1)} if seed % 2 else {}
    return pr.BayesNet(gates | noisy), pr.BayesNet(full | noisy)


@pytest.mark.parametrize("seed", range(12))
def test_gates_answer_as_their_full_tables(seed):
    net, full = random_tree(seed)
    for table, written in zip(net.tables, full.tables, strict=True):
        np.testing.assert_array_equal(table.probabilities, written.probabilities)
    for state in (True, False):
        ours, theirs = net.given(G2=state), full.given(G2=state)
        np.testing.assert_allclose(ours.marginals(), theirs.marginals())
        assert ours.mpe().probability == pytest.approx(theirs.mpe().probability)
        for asked in (["X0", "X1"], [f"X{i}" for i in range(5)]):
            best = theirs.query(*asked).probabilities.max() * theirs.probability
            assert ours.marginal_map(*asked).probability == pytest.approx(best)
        assert float(ours.explain("X0").answer[True]) == pytest.approx(theirs.query("X0")[True])


@pytest.mark.parametrize("rule", RULES)
def test_300_inputs_in_every_question(rule):
    gate, least = RULES[rule]
    chance = 0.996 if rule == "and" else 0.004
    net, top = wide(gate, chance=chance), stats.binom.sf(least - 1, 300, chance)
    cause = chance * stats.binom.sf(least - 2, 299, chance) / top
    belief = net.given(Top=True)
    assert net.query("Top")[True] == pytest.approx(top)
    assert belief.marginals()["X7"][True] == pytest.approx(cause)
    assert sum(belief.mpe().states.values()) == least
    assert belief.next_tests("X0")[0].bits >= 0
    assert len(net.sensitivity("Top", True)) == 300
    drawn = net.sample(500, seed=0).to_numpy()
    np.testing.assert_array_equal(drawn[:, -1], drawn[:, :-1].sum(axis=1) >= least)
    assert belief.sample(50, seed=0).to_numpy()[:, :-1].sum(axis=1).min() >= least
    assert net.predict({"X0": [True]}, "Top")["Top=True"][0] == pytest.approx(top * cause / chance)


@pytest.mark.parametrize("sampler", [pr.Rejection, pr.LikelihoodWeighting, pr.Gibbs])
@pytest.mark.parametrize("state", [True, False])
@pytest.mark.parametrize("gate", [pr.Or(), pr.AtLeast(3), pr.And()], ids=repr)
def test_samplers_read_wide_gates(sampler, state, gate):
    belief = wide(gate, 14, 0.9 if isinstance(gate, pr.And) else 0.15).given(Top=state)
    estimate = belief.query("X3", method=sampler(2000, seed=1))
    assert estimate[True] == pytest.approx(
        belief.query("X3")[True], abs=4 * estimate.standard_error[True] + 1e-9
    )


def test_a_worked_solution_takes_a_wide_gate_as_a_chain():
    belief = wide(pr.AtLeast(2), 20, 0.1).given(Top=True)
    worked = belief.explain("X3")
    assert "counts how many" in str(worked)
    assert float(worked.answer[True]) == pytest.approx(belief.query("X3")[True])


def named():
    return pr.BayesNet(
        {
            "Pump": {"ok": 0.9, "worn out": 0.07, "failed": 0.03},
            "Valve": {"failed": 0.2, "ok": 0.8},
            "Power": {"no": 0.6, "yes": 0.4},
            "Down | Pump, Valve, Power": pr.AtLeast(2, when="failed", states=["down", "up"]),
            "Alarm | Down, Power": pr.Or(when={"Down": "down", "Power": []}, states=["no", "yes"]),
            "Late | Pump": pr.Formula(lambda pump: 0.1 if pump == "ok" else 0.75),
        },
        faults={"Pump": ["worn out", "failed"], "Valve": "failed", "Late": True},
        tests={"Alarm": 2.5, "Valve": 0, "Power": 1},
    ).reorder_states("Down", ["up", "down"])


def test_other_states_can_count():
    down = 0.03 * 0.2 + 0.03 * 0.4 + 0.2 * 0.4 - 2 * 0.03 * 0.2 * 0.4
    assert named().query("Alarm")["yes"] == pytest.approx(down)


@pytest.mark.parametrize("suffix", ["toml", "json", "bif", "xml", "net", "xdsl"])
def test_files_keep_gates_formulas_and_roles(suffix, tmp_path):
    net = named()
    pr.save(net, tmp_path / f"net.{suffix}")
    loaded = pr.load(tmp_path / f"net.{suffix}")
    assert loaded == net
    assert loaded.roles == net.roles
    assert [table.is_fixed for table in loaded.tables] == [False] * 3 + [True] * 3


def test_genie_marks_roles_its_own_way(tmp_path):
    path = tmp_path / "net.xdsl"
    pr.save(named(), path)
    text = path.read_text()
    assert '<cpt id="Pump" diagtype="target"' in text
    assert '<state id="worn_out" fault="true" />' in text
    text = text.replace('"worn_out" fault="true"', '"worn_out"')
    text = text.replace('"Power" diagtype="observation"', '"Power"')
    path.write_text(text.replace('<cpt id="Down"', '<cpt id="Down" diagtype="observation"'))
    roles = pr.load(path).roles
    assert roles.faults["Pump"] == ("failed",)
    assert roles.tests == {"Valve": 0, "Down": 1, "Alarm": 2.5}


def test_a_wide_gate_is_saved_only_where_it_need_not_be_expanded(tmp_path):
    net = wide(pr.AtLeast(2))
    pr.save(net, tmp_path / "net.toml")
    assert pr.load(tmp_path / "net.toml") == net
    for suffix in ("bif", "xdsl", "net", "uai"):
        with pytest.raises(pr.FormatError, match="gate Top"):
            pr.save(net, tmp_path / f"net.{suffix}")


@pytest.mark.parametrize("blanks", [[], ["Down"], ["Valve", "Down"]])
def test_fit_keeps_gates_and_formulas(blanks):
    net = named()
    data = net.replace({"Power": 0.9, "Late": 0.5}).sample(3000, seed=0).drop(blanks)
    fitted = pr.fit(net, data, pseudo_count=1)
    assert fitted.tables[3:] == net.tables[3:]
    assert fitted.query("Power")["yes"] == pytest.approx(0.9, abs=0.02)
    assert fitted.roles == net.roles


def test_fit_refuses_data_that_a_gate_rules_out():
    net = pr.BayesNet({"A": 0.5, "B": 0.5, "G | A, B": pr.Or()})
    with pytest.raises(pr.DataError, match="gate"):
        pr.fit(net, {"A": [True, False], "B": [False, False], "G": [True, True]})


@pytest.mark.parametrize("suffix", ["toml", "net"])
def test_gates_formulas_and_roles_beside_a_measurement(suffix, tmp_path):
    net = pr.BayesNet(
        {
            **{"A": 0.3, "B": 0.4, "G | A, B": pr.Or(), "F | A": pr.Formula(lambda a: 0.2 + a / 2)},
            "Y | G": pr.Gaussian(mean={True: 1, False: 0}, sd=1),
        },
        faults={"A": True},
        tests={"Y": 3},
    )
    pr.save(net, tmp_path / f"net.{suffix}")
    fitted = pr.fit(pr.load(tmp_path / f"net.{suffix}"), net.sample(200, seed=0))
    assert (fitted.tables[2:4], fitted.roles) == (net.tables[2:4], net.roles)
    assert [(row.variable, row.cost) for row in fitted.next_tests("A")] == [("Y", 3)]


def test_fit_takes_300_inputs():
    data = wide(pr.Or(), chance=0.01).sample(400, seed=0)
    fitted = pr.fit(wide(pr.Or()), data)
    assert fitted.query("X5")[True] == pytest.approx(data["X5"].mean())
    assert fitted.table("Top").kind == "or"


def test_formulas_find_their_states_in_any_order():
    die = dict.fromkeys(range(1, 7), "1/6")
    net = pr.BayesNet(
        {
            "Even | Sum": pr.Formula(lambda total: total % 2 == 0),
            "Size | Sum": pr.Formula(lambda total: "big" if total > 7 else "small"),
            "Sum | A, B": pr.Formula(lambda a, b: 14 - a - b),
            "Row | Size": pr.Formula(lambda size: {size: 0.5, "none": 0.5}),
            "List | Even": pr.Formula(lambda even: [0.2, 0.8] if even else "b", ["a", "b"]),
            "A": die,
            "B": die,
        }
    )
    assert net.table("Sum").states == tuple(range(2, 13))
    assert net.query("Sum")[7] == pytest.approx(1 / 6)
    assert net.query("Even")[True] == pytest.approx(0.5)
    assert net.query("Row")["big"] == pytest.approx(15 / 72)
    assert net.query("List")["a"] == pytest.approx(0.1)


def test_a_formula_spreads_a_distribution():
    bins = ["[30, inf)", "(-inf, 2)", "[2, 30)"]
    net = pr.BayesNet(
        {
            "Mean": {1: 0.5, 3: 0.5},
            "Size | Mean": pr.Formula(stats.norm, bins),
            "Count | Mean": pr.Formula(stats.poisson, bins),
            "Bin | Mean": pr.Formula(lambda mean: mean * 1.5, bins),
        }
    )
    assert net.table("Size")[1, "(-inf, 2)"] == pytest.approx(stats.norm.cdf(1))
    assert net.table("Size")[3, "[30, inf)"] == pytest.approx(stats.norm.sf(27), rel=1e-9, abs=0)
    assert net.table("Count")[3, "(-inf, 2)"] == pytest.approx(4 * np.exp(-3))
    assert net.table("Bin")[3, "[2, 30)"] == 1


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"G | A, S": pr.Or()}, "which state of S"),
        ({"G | A": pr.AtLeast(2)}, "needs 2 of its inputs, but has 1"),
        ({"G": pr.And()}, "heading"),
        ({"G | A": pr.Or(when={"S": "x"})}, "not a parent"),
        ({"G | A": pr.Formula(lambda a: 1 / a)}, r"row \(False\).*ZeroDivision"),
        ({"G | A": pr.Formula(lambda a: 1.5)}, "range"),
        ({"G | A": pr.Formula(lambda a: None)}, "names no state"),
        ({"G | A": pr.Formula(lambda a: 0.5, ["p", "q"])}, "no state of G"),
        ({"G | A": pr.Formula(stats.norm, ["[0, 1)", "[1, 2)"])}, "hold"),
        ({"G | H": pr.Formula(bool), "H | G": pr.Formula(bool)}, "cycle"),
    ],
)
def test_refusals(entries, message):
    with pytest.raises(pr.ModelError, match=message):
        pr.BayesNet({"A": 0.5, "S": {"x": 0.5, "y": 0.5}, **entries})
