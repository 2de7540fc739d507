import json
import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

import priory as pr
from priory.core.numbers import exact
from priory.decisions.induction import _induction_plan
from priory.decisions.kernel import run_steps
from priory.decisions.nodes import Decision, Utility
from tests.decisions.oracle import REWARDS, WEAR, maintenance

PROFIT = {(True, "yes"): 100, (False, "yes"): -50, (True, "no"): 0, (False, "no"): 0}


def oil(prior=0.4, decision="Drill"):
    return pr.DecisionNet(
        chance={"Oil": prior, "Survey | Oil": {True: 0.8, False: 0.2}},
        decisions={decision: ["yes", "no"]},
        utilities={"Profit | Oil, Drill": PROFIT},
    )


def test_oil(both_kernels):
    site = oil()
    assert site == pr.example("oil")
    assert site.expected_utilities() == approx({"yes": 10, "no": 0})
    assert site.given(Survey=True).expected_utilities()["yes"] == approx(650 / 11)
    assert site.given(Survey=False).expected_utilities()["yes"] == approx(-200 / 7)
    assert site.given(Survey=False, Drill="yes").solve().expected_utility == approx(-200 / 7)
    assert site.value_of_information("Survey") == approx(16)
    assert site.value_of_information("Oil") == approx(30)
    assert site.value_of_information("Oil", "Survey") == approx(30)
    assert site.given(Oil=True).value_of_information("Oil") == 0
    assert oil(0.9).value_of_information("Survey") == 0
    ranking = site.rank_observations(costs={"oil": 20})
    assert list(ranking.to_dict()) == ["Survey", "Oil"]
    assert list(np.asarray(ranking)) == approx([16, 10])


def test_the_value_of_information_is_a_number_that_explains_itself():
    value = oil().value_of_information("Survey")
    (outcome,) = value.changing_outcomes
    assert outcome == ({"Survey": False}, approx(0.56), ("no",), ("Drill",))
    assert (f"{value:.1f}", json.loads(json.dumps(value))) == ("16.0", approx(16))
    assert pickle.loads(pickle.dumps(value)).outcomes == value.outcomes
    assert "is worth 16.0000" in str(value)


def test_wildcatter(both_kernels):
    net = pr.example("wildcatter")
    solution = net.solve()
    assert solution.expected_utility == approx(22.5)
    assert solution.policy["Test"]() == "yes"
    drill = solution.policy["Drill"]
    choices = [drill(Test="yes", Result=result) for result in ("closed", "open", "diffuse")]
    assert choices == ["yes", "yes", "no"]
    assert not drill.rule(Test="no", Result="open").is_possible
    assert solution.risk_profile == approx({-80: 0.2, -10: 0.41, 40: 0.21, 190: 0.18})
    assert net.value_of_information("Oil") == approx(55 - 22.5)
    assert net.value_of_information("Oil", before="Drill") == approx(55 - 22.5)
    for utility in (pr.Exponential(500), lambda total: -math.exp(-total / 500)):
        assert net.solve(utility).certainty_equivalent == approx(15.26, abs=0.005)


def test_the_venue_that_other_tools_get_wrong():
    party = pr.DecisionNet(
        {"Wet": 0.3, "Warning | Wet": {True: 0.8, False: 0.1}},
        {"Venue": ["tent", "open"]},
        {"Joy | Wet, Venue": {True: {"tent": 30, "open": -40}, False: {"tent": 50, "open": 100}}},
    )
    options = party.given(Warning=True).expected_utilities()
    assert options == approx({"tent": 1070 / 31, "open": -260 / 31})
    assert party.rank_observations().to_dict() == approx({"Wet": 21, "Warning": 13.3})


def test_sure_thing_or_gamble():
    bet = pr.DecisionNet(
        {"Win": 0.01},
        {"Take": ["sure", "gamble"]},
        {"Prize | Take, Win": {"sure": {True: 1, False: 1}, "gamble": {True: 100, False: 0}}},
    )
    best = [bet.expected_utilities(u).best for u in (math.sqrt, None, pr.Power(1), pr.Power(2))]
    assert best == [("sure",), ("sure", "gamble"), ("sure", "gamble"), ("gamble",)]


def test_ties_survive_rounding_and_penalties_make_none():
    def best(*values):
        utilities = [Utility(f"U{i}", ["D"], own) for i, own in enumerate(values)]
        return pr.DecisionNet([], [Decision("D", ["a", "b", "c"])], utilities).expected_utilities()

    assert best([0, 0.1, -1], [0, 0.2, 0], [0, -0.3, 0]).best == ("a", "b")
    assert best([1, 1.000001, -1e30]).best == ("b",)


def test_totals_that_differ_only_by_rounding_are_one_outcome():
    third = Fraction(1, 3)
    utilities = {"A | X": {True: 0.1, False: 0.3}, "B | X": {True: 0.2, False: 0}, "C": third}
    assert pr.DecisionNet({"X": 0.5}, {}, utilities).solve().risk_profile == {19 / 30: 1}


@pytest.mark.parametrize("tolerance", [None, 30])
def test_many_stages_agree_with_dynamic_programming(tolerance, both_kernels):
    values = np.zeros(3)
    for _ in range(40):
        ahead = (
            -tolerance * np.log(WEAR @ np.exp(-values / tolerance)) if tolerance else WEAR @ values
        )
        values = (REWARDS + ahead).max(axis=1)
    utility = tolerance and pr.Exponential(tolerance)
    solution = maintenance(40).solve(utility)
    assert solution.certainty_equivalent == approx(values[0])
    assert [policy.depends_on for policy in solution.policy.values()] == [
        (f"S{t}",) for t in range(40)
    ]
    assert solution.risk_profile.certainty_equivalent(utility or float) == approx(values[0])


def test_a_utility_of_the_whole_history_is_refused_at_once():
    with pytest.raises(pr.TooLarge, match="Exponential"):
        maintenance(40).solve(pr.Logarithmic(1000))


def test_a_policy_ignores_what_is_seen_but_irrelevant():
    noise = {f"N{i}": 0.5 for i in range(100)}
    net = pr.DecisionNet(
        {"Oil": 0.4, "Survey | Oil": {True: 0.8, False: 0.2}, **noise},
        {f"Drill | Survey, {', '.join(noise)}": ["yes", "no"]},
        {"Profit | Oil, Drill": PROFIT, "Luck | Oil, N0": dict.fromkeys(np.ndindex(2, 2), 1)},
    )
    policy = net.solve().policy["Drill"]
    assert policy.depends_on == ("Survey",)
    assert policy(Survey=False, N3=True) == "no"


def test_much_evidence_does_not_underflow(both_kernels):
    signs = {f"S{i} | Oil": {True: 0.9, False: 0.1} for i in range(2001)}
    net = pr.DecisionNet(
        {"Oil": 0.5, **signs}, {"Drill": ["yes", "no"]}, {"U | Oil, Drill": PROFIT}
    )
    belief = net.given({f"S{i}": i >= 1000 for i in range(2001)})
    assert belief.expected_utilities()["yes"] == approx(85)
    assert belief.rank_observations().to_dict() == approx({"Oil": 5})
    assert belief.solve().risk_profile == approx({-50: 0.1, 100: 0.9})


def test_a_noisy_or_with_200_parents():
    causes = {f"C{i}": 0.01 for i in range(200)}
    net = pr.DecisionNet(
        {**causes, "Oil": pr.NoisyOr(dict.fromkeys(causes, 0.2), leak=0.01)},
        {"Drill": ["yes", "no"]},
        {"Profit | Oil, Drill": PROFIT},
    )
    dry = 0.99 * 0.998**200
    assert net.expected_utilities()["yes"] == approx(100 - 150 * dry)
    assert net.rank_observations()[1].value == approx(net.value_of_information("C0"))
    assert net.stable_range("Oil").low == approx(1 - 2 / 3 / 0.998**200)


@pytest.mark.parametrize("tolerance", [1e-3, 1, 1e6, 1e20, -1e-3, -1e20])
def test_exponential_utility_on_sums_of_money(tolerance, both_kernels):
    gamble = pr.DecisionNet({"Win": 0.5}, {}, {"Prize | Win": {True: 3e9, False: -1e9}})
    expected = (-1e9 if tolerance > 0 else 3e9) + tolerance * math.log(2)
    if abs(tolerance) > 1e10:
        expected = 1e9 - 2e9**2 / (2 * tolerance)
    solution, utility = gamble.solve(pr.Exponential(tolerance)), pr.Exponential(tolerance)
    assert solution.certainty_equivalent == approx(expected, rel=1e-14)
    assert solution.risk_profile.certainty_equivalent(utility) == approx(expected, rel=1e-14)
    assert not math.isnan(solution.expected_utility)


def test_lottery():
    gamble = pr.Lottery({100: "1/2", 0: 0.5, -500: 0})
    assert (gamble.expected_value, gamble.expected_utility(math.sqrt)) == (50, 5)
    assert gamble.risk_premium(pr.Power(0.5)) == approx(25)
    assert gamble.certainty_equivalent(pr.Logarithmic(wealth=100)) == approx(20000**0.5 - 100)
    assert gamble.certainty_equivalent(pr.Power(-1, wealth=100)) == approx(400 / 3 - 100)
    assert 3 not in gamble


def test_open_decisions_follow_their_policies_in_a_query():
    net = pr.example("wildcatter")
    assert net.marginals()["Drill"]["no"] == approx(0.41)
    assert net.query("Result")["diffuse"] == approx(0.41)
    belief = net.given(Test="yes", Result="closed")
    assert belief.query("Oil")["soaking"] == approx(0.1 / 0.24)
    assert belief.probability == approx(0.24)
    assert belief.without("Result", "Test").solve().expected_utility == approx(22.5)


def test_diagrams_from_other_tools(shared):
    entries = json.loads((shared / "files" / "index.json").read_text())
    diagrams = [entry for entry in entries if "meu" in entry]
    assert diagrams
    for entry in diagrams:
        solution = pr.load(shared / "files" / entry["path"]).solve()
        assert solution.expected_utility == approx(entry["meu"], entry["tolerance"]), entry["path"]
        assert solution.risk_profile.expected_value == approx(solution.expected_utility)


def test_a_policy_over_many_independent_observations(both_kernels):
    coins = [f"C{i}" for i in range(8)]
    net = pr.DecisionNet(
        [pr.Table(coin, [0, 1], [], [0.5, 0.5]) for coin in coins],
        [Decision("Bet", ["yes", "no"], coins)],
        [Utility(f"On{coin}", [coin, "Bet"], [[-1, 0], [1, 0]]) for coin in coins],
    )
    expected = sum(math.comb(8, heads) * max(2 * heads - 8, 0) for heads in range(9)) / 256
    assert net.solve().expected_utility == approx(expected)
    assert net.solve(lambda total: total).expected_utility == approx(expected)
    assert net.value_of_information(*coins) == 0


def test_ranking_tests_of_tests():
    noisy = {True: 0.9, False: 0.1}
    net = pr.DecisionNet(
        {"Rumour | Report": noisy, "Report | Survey": noisy, "Survey | Oil": noisy, "Oil": 0.4},
        {"Drill": ["yes", "no"]},
        {"Profit | Oil, Drill": PROFIT},
    )
    accuracy = {"Oil": 1, "Survey": 0.9, "Report": 0.82, "Rumour": 0.756}
    expected = {name: 40 * right - 30 * (1 - right) - 10 for name, right in accuracy.items()}
    assert net.rank_observations().to_dict() == approx(expected)


def test_the_kernel_runs_on_fractions():
    problem = oil().diagram.posed({1: 0})
    program, _, _, value = _induction_plan(problem.outline, False)
    cells = [*map(exact, [*problem.tables, *problem.terms.cells]), *[None] * program.cells]
    ((steps, start, stop, room),) = program.rounds[0]
    run_steps.source(cells, steps, program.axes, [0], [0] * room, start, stop, False, 0)
    assert cells[value] == Fraction(650, 11)


def test_events_and_samples_follow_the_best_policies():
    wildcatter = pr.example("wildcatter")
    assert wildcatter.probability_of({"Drill": "yes", "Oil": "dry"}) == pytest.approx(0.2)
    cases = wildcatter.sample(200, seed=0)
    assert ((cases["Drill"] == "no") == (cases["Result"] == "diffuse")).all()
