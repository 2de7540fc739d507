"""Classroom problems: each worked solution, beside its exact answer."""

import math
from fractions import Fraction as F

import priory as pr
from priory import (
    explain_d_separation,
    explain_independence,
    explain_lottery,
    explain_markov_blanket,
)

BURGLARY, DIAMOND, TRIAL, OIL, WILDCATTER = map(
    pr.example, ("burglary", "diamond", "trial", "oil", "wildcatter")
)
FAULT = pr.BayesNet({"Fault": 0.1, "Alarm | Fault": {True: 0.8, False: 0.2}})
DISEASE = pr.BayesNet({"Ill": 0.001, "Test | Ill": {True: 0.99, False: 0.05}})
NAIVE = pr.BayesNet(
    {"C": {"A": 0.4, "B": 0.6}, "O1 | C": {"A": 0.8, "B": 0.2}, "O2 | C": {"A": 0.5, "B": 0.5}}
)
RARE = pr.BayesNet({"C": 0.001, "D | C": {True: 0.999, False: 0.001}})
LOOP = pr.Graph(map(tuple, ["AC", "BC", "CD", "CE", "DF", "EF"]))
WIDE = pr.Graph(map(tuple, ["AC", "AD", "BD", "BE", "CF", "DF", "DG", "EG"]))
CHAIN = pr.MarkovChain([[0.9, 0.2], [0.1, 0.8]], states=["A", "B"], orient="columns")
WEATHER = pr.Graph(map(tuple, ["WT", "WA", "TA", "TL", "AL"]))
LINE = pr.Graph(map(tuple, ["AB", "BC", "CD"]))
SKY = pr.Distribution(
    {("sun", "hot"): 0.3, ("sun", "cold"): 0.2, ("rain", "hot"): 0.1, ("rain", "cold"): 0.4},
    variables=["Sky", "Air"],
)
GAMBLE = pr.Lottery({100: 0.01, 0: 0.99})
MACHINES = {
    "Fault": [True] * 10 + [False] * 90,
    "Alarm": [True] * 8 + [False] * 2 + [True] * 18 + [False] * 72,
}
SAMPLES = [{"A": True, "C": True, "D": True}] * 2 + [{"A": False, "C": True, "D": False}]


def hmm(first, stay, arise, hit, false):
    return pr.HMM(
        {"a": first, "b": 1 - F(str(first))},
        {"a": {"a": stay, "b": 1 - F(str(stay))}, "b": {"a": arise, "b": 1 - F(str(arise))}},
        {"a": {"a": hit, "b": 1 - F(str(hit))}, "b": {"a": false, "b": 1 - F(str(false))}},
    )


TWO_STATE = hmm(0.6, 0.7, 0.3, 0.8, 0.2)
MACHINE, WARMTH = hmm(0.2, 0.8, 0.1, 0.9, 0.1), hmm(0.6, 0.9, 0.3, 0.8, 0.2)


def oil(chance):
    return pr.DecisionNet(
        {"Oil": chance, "Survey | Oil": {True: 0.8, False: 0.2}}, OIL.decisions, OIL.utilities
    )


def true(p, states=(True, False)):
    return dict(zip(states, (F(p), 1 - F(p)), strict=True))


def rebuilt(order):
    joint = BURGLARY.query(*BURGLARY.variables)
    names = {name[0]: name for name in BURGLARY.variables}
    return pr.BayesNet.explain_from_joint(joint, [names[letter] for letter in order])


def assignment(*states):
    return BURGLARY.given(dict(zip(BURGLARY.variables, states, strict=True))).explain_probability()


def weather():
    sizes = {"W": 4, "T": 2, "A": 2, "L": 2}
    parents = {"W": "", "T": "W", "A": "WT", "L": "TA"}
    tables = []
    for name, own in parents.items():
        rows = [1 / sizes[name]] * sizes[name]
        for parent in reversed(own):
            rows = [rows] * sizes[parent]
        tables.append(pr.Table(name, range(sizes[name]), list(own), rows))
    return pr.BayesNet(tables)


def level():
    return pr.Kalman(1, 1, 1, 1, mean=10, covariance=4).explain_filter([12])


def gibbs_run():
    """From a, c, d the three sweeps end in (a, ¬c, d), (¬a, c, d) and (a, c, ¬d)."""
    numbers = [[0.3, 0.9, 0.5], [0.7, 0.1, 0.95], [0.87, 0.88, 0.995]]
    seen, start = DIAMOND.given(B=True, E=True), dict.fromkeys("ACD", True)
    return seen.explain("A", method=pr.Gibbs(), uniforms=numbers, state=start)


def problems():
    """Rows of a solution, its answer, and what to take from `.answer` if not all of it."""
    count = lambda net: net.free_parameters  # noqa: E731
    weighted = DIAMOND.given(B=True, E=True)
    joint = FAULT.query("Fault", "Alarm")
    return [
        (DISEASE.given(Test=True).explain("Ill"), true("11/566")),
        (FAULT.given(Alarm=True).explain_probability(), F(".26")),
        (FAULT.given(Alarm=True).explain("Fault"), true("4/13")),
        (NAIVE.given(O1=True, O2=True).explain("C"), true("8/11", "AB")),
        (assignment(True, False, True, True, False), F(".0002532924")),
        (assignment(False, False, True, True, True), F(".00062811126")),
        (BURGLARY.explain_free_parameters(), 10),
        (rebuilt("MJABE"), 13, count),
        (rebuilt("MJEBA"), 31, count),
        (weather().explain_free_parameters(), 19),
        (WEATHER.explain_free_parameters(states={"W": 4}), 19),
        (BURGLARY.graph.explain_free_parameters(), 10),
        (LINE.explain_free_parameters(states=3), 20),
        (LINE.explain_factorisation(), {"A": (), "B": ("A",), "C": ("B",), "D": ("C",)}),
        (
            DIAMOND.graph.explain_elimination("A", given="E", order=list("DBC")),
            [("D", ("B", "C"), 4), ("B", ("A", "C"), 4), ("C", ("A",), 2)],
        ),
        (LINE.explain_elimination("A", given="B"), []),
        (SKY.explain("Air"), true(".4", ["hot", "cold"])),
        (SKY.given(Air="cold").explain("Sky"), true("1/3", ["sun", "rain"])),
        (pr.Factor({"x": 0.16, "y": 0.06}).explain(), true("8/11", "xy")),
        (SKY.explain_probability_of({"Sky": "sun"}, {"Air": "hot"}), F(".6")),
        (BURGLARY.explain_probability_of({"Burglary": 1}, {"Earthquake": 1}), F(".002998")),
        (gibbs_run(), true("2/3")),
        (CHAIN.explain_probability(list("AABB")), F(".072")),
        (CHAIN.explain_probability(["A", None, "B"], start=[0.5, 0.5]), F(".085")),
        (TWO_STATE.explain_probability(list("aab"), list("abb")), F(".016128")),
        (TWO_STATE.explain_smooth(["a", "b"]), [true("114/145", "ab"), true("9/29", "ab")]),
        *(
            (explain_d_separation(LOOP, x, y, list(given)), answer)
            for x, y, given, answer in [
                ("A", "B", "", True),
                ("A", "B", "C", False),
                ("A", "B", "F", False),
                ("D", "E", "", False),
                ("D", "E", "C", True),
                ("D", "E", "F", False),
                ("D", "E", "CF", False),
            ]
        ),
        (explain_markov_blanket(WIDE, "D"), set("ABCEFG")),
        (explain_independence(joint, "Fault", "Alarm"), False),
        (TRIAL.explain_d_separation("B", "I"), False),
        (TRIAL.explain_d_separation("J", "I", "G"), True),
        (TRIAL.explain_d_separation("M", "J", ["G", "B", "I"]), True),
        (DIAMOND.given(E=True).explain("A", method=pr.Enumeration()), true("2/3")),
        (DIAMOND.given(E=True).explain("A", method=pr.Elimination(list("BCD"))), true("2/3")),
        (DIAMOND.given(E=True).explain_probability(), F(".4956")),
        (BURGLARY.given(Burglary=True, Earthquake=True).explain("John"), true(".8575")),
        (BURGLARY.given(John=True, Mary=True).explain("Burglary"), true("592242590/2084100239")),
        (TRIAL.given(B=1, I=1, M=0, G=1, J=1).explain_probability(), F(".2916")),
        (TRIAL.given(B=1, I=1, M=1).explain("J"), true(".81")),
        (weighted.explain("A", method=pr.LikelihoodWeighting(), samples=SAMPLES), true("63/64")),
        (DIAMOND.explain_gibbs_step("C", dict.fromkeys("ABDE", True)), true("38/43")),
        (RARE.given(D=True).explain("C"), true("1/2")),
        (RARE.given(D=True).explain("C", method=pr.LikelihoodWeighting(1000, seed=0)), true(0)),
        (
            pr.MarkovChain.explain_fit(list("AABABB")),
            [[F(1, 3), F(2, 3)], [F(1, 2), F(1, 2)]],
            lambda chain: chain.transition.exact().tolist(),
        ),
        (
            pr.fit(FAULT, MACHINES).explain_counts(),
            [F(".1"), F(".8"), F(".2")],
            lambda net: [p for table in net.tables for p in table.exact()[..., 0].flat],
        ),
        (CHAIN.explain_after(1, "A"), true(".9", "AB")),
        (CHAIN.explain_after(2, "A"), true(".83", "AB")),
        (CHAIN.explain_stationary(), true("2/3", "AB")),
        (TWO_STATE.explain_filter(["a", "b"]), true("9/29", "ab")),
        (TWO_STATE.explain_filter(["a", None, "a"]), true("156/187", "ab")),
        (
            TWO_STATE.explain_viterbi(["a", None, "b", "b"]),
            TWO_STATE.viterbi(["a", None, "b", "b"]).states,
        ),
        (MACHINE.explain_filter([None, None]), true(".24", "ab")),
        (MACHINE.explain_filter([None, "a"]), true("54/73", "ab")),
        (WARMTH.explain_filter([None, None]), true(".66", "ab")),
        (WARMTH.explain_filter([None, "a"]), true("132/149", "ab")),
        (WARMTH.explain_filter([None, "b"]), true("33/101", "ab")),
        (level(), [F("11.6"), F(".8"), F(".8")], lambda last: [part.item() for part in last]),
        (OIL.explain_expected_utilities(), {"yes": 10, "no": 0}),
        (OIL.given(Survey=True).explain_expected_utilities(), {"yes": F(650, 11), "no": 0}),
        (OIL.given(Survey=False).explain_expected_utilities(), {"yes": F(-200, 7), "no": 0}),
        (OIL.explain_value_of_information("Survey"), 16),
        (OIL.explain_value_of_information("Oil"), 30),
        (OIL.explain_value_of_information("Oil", "Survey"), 30),
        (oil(0.9).explain_value_of_information("Survey"), 0),
        (explain_lottery(GAMBLE, math.sqrt), F(".1")),
        (explain_lottery(GAMBLE), 1),
        (explain_lottery(GAMBLE, lambda x: x * x), 100),
        (WILDCATTER.explain_solve(), F("22.5")),
        (
            WILDCATTER.explain_risk_profile(),
            {-80: F(".2"), -10: F(".41"), 40: F(".21"), 190: F(".18")},
        ),
        (WILDCATTER.explain_value_of_information("Oil"), 55 - F("22.5")),
        (
            WILDCATTER.explain_certainty_equivalent(pr.Exponential(500)),
            15.26,
            lambda x: round(x, 2),
        ),
    ]
