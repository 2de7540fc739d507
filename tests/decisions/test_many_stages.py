"""Long problems, where one pass must serve many decisions and a refusal must come early."""

import numpy as np
import pytest

import priory as pr
from priory.decisions import totals
from priory.decisions.crowding import has_more_totals


def ladder(stages):
    """A climber starts on rung 0 and gains at most one rung a stage."""
    climb = (np.eye(8) + np.eye(8, k=1)) / 2
    climb[-1, -1] = 1
    moves = np.stack([np.eye(8), climb])
    tables = [pr.Table("S0", range(8), [], np.eye(8)[0])]
    tables += [pr.Table(f"S{t + 1}", range(8), [f"D{t}", f"S{t}"], moves) for t in range(stages)]
    gains = np.arange(8) % 3 - np.array([[0], [0.25]])
    return pr.DecisionNet(
        tables,
        [pr.Decision(f"D{t}", ["rest", "climb"], [f"S{t}"]) for t in range(stages)],
        [pr.Utility(f"U{t}", [f"D{t}", f"S{t}"], gains) for t in range(stages)],
    )


def test_the_situations_that_can_arise_at_each_stage():
    for stage, policy in enumerate(ladder(55).solve().policy.values()):
        assert [rule.is_possible for rule in policy] == [rung <= stage for rung in range(8)]


def test_a_risk_profile_of_countless_totals_is_refused_before_they_are_listed(monkeypatch):
    sizes, merged = [], totals._merged
    monkeypatch.setattr(totals, "_merged", lambda *a: sizes.append(len(a[1])) or merged(*a))
    monkeypatch.setattr(totals, "_WORTH_TESTING", 100)
    coins = {f"C{i}": 0.5 for i in range(60)}
    gains = {f"U{i} | C{i}": {True: 0.9**i, False: 0} for i in range(60)}
    with pytest.raises(pr.TooLarge, match="2,000,000"):
        pr.DecisionNet(coins, {"Go": [0, 1]}, gains).solve().risk_profile  # noqa: B018
    assert max(sizes) < 1000


@pytest.mark.parametrize(("observed", "has_more"), [(0, True), (31, False)])
def test_findings_count_against_the_number_of_totals(observed, has_more):
    gains = {f"U{i} | C{i}": {True: 2**i, False: 0} for i in range(40)}
    net = pr.DecisionNet({f"C{i}": 0.5 for i in range(40)}, {}, gains)
    problem = net.diagram.posed(dict.fromkeys(range(observed), 0))
    amounts = [utility.values.astype(np.int64) for utility in net.utilities]
    assert has_more_totals(problem, amounts, 512) == has_more


def test_a_long_risk_profile_has_the_expected_utility_as_its_mean():
    best = ladder(40).solve()
    assert best.risk_profile.expected_value == pytest.approx(best.expected_utility)


def test_two_large_halves_are_refused_before_either_is_finished(monkeypatch):
    monkeypatch.setattr(totals, "MOST_PRODUCTS", 2500)
    monkeypatch.setattr(totals, "_LARGE", 10)
    sizes, merged = [], totals._merged
    monkeypatch.setattr(totals, "_merged", lambda *a: sizes.append(len(a[1])) or merged(*a))
    rows = [[0.5, 0.5], [0.4, 0.6]]
    chain = [pr.Table(f"S{t + 1}", [0, 1], [f"S{t}"], rows) for t in range(150)]
    gains = [pr.Utility(f"U{t}", [f"S{t}"], [0, 1 + t % 7]) for t in range(150)]
    net = pr.DecisionNet([pr.Table("S0", [0, 1], [], rows[0]), *chain], {}, gains)
    with pytest.raises(pr.TooLarge, match="products in one step"):
        net.solve().risk_profile  # noqa: B018
    assert max(sizes) < 600
