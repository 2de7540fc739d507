"""Every table and result as a frame."""

import pytest

import priory as pr
from tests.networks.test_editing import gaussians, mixed_kinds

BACKENDS = ["polars", "pandas", "pyarrow"]


def records(result, backend="polars"):
    frame = result.to_frame(backend)
    if backend == "pandas":
        return frame.to_dict("records")
    return frame.to_dicts() if backend == "polars" else frame.to_pylist()


@pytest.mark.parametrize("backend", BACKENDS)
def test_each_row_of_a_table_or_distribution_is_its_entry(backend):
    net = mixed_kinds()
    for table in (*net.tables, net.query("C", "A"), pr.Distribution({"a": "1/4", "b": "3/4"})):
        rows = records(table, backend)
        assert len(rows) == table.probabilities.size
        for row in rows:
            probability = row.pop("probability")
            assert table[tuple(row.values())] == pytest.approx(probability)


@pytest.mark.parametrize("backend", BACKENDS)
def test_results_about_many_variables(backend):
    belief = mixed_kinds().given(Noisy=True)
    assert records(belief.marginals(), backend)[4] == {
        "variable": "C",
        "state": "x",
        "probability": pytest.approx(0.2),
    }
    best = belief.mpe()
    assert records(best, backend) == [
        {"variable": name, "state": str(state)} for name, state in best.states.items()
    ]
    first = records(belief.explanations(2), backend)[0]
    assert first.pop("probability") == pytest.approx(best.probability)
    assert first == best.states | {"log_probability": pytest.approx(best.log_probability)}
    ranking = belief.importance("All", True)
    assert records(ranking, backend) == [row._asdict() for row in ranking]
    slopes = belief.sensitivity("A", True)
    assert [row["derivative"] for row in records(slopes, backend)] == [s.derivative for s in slopes]
    assert records(mixed_kinds().impact("A", True), backend) == []


def test_estimates_and_measurements():
    marginals = mixed_kinds().marginals(pr.LikelihoodWeighting(500, seed=0))
    error = marginals["A"].standard_error[True]
    assert records(marginals)[0]["standard_error"] == records(marginals["A"])[0]["standard_error"]
    assert records(marginals)[0]["standard_error"] == error
    net = gaussians()
    assert records(net.query("W")) == [{"variable": "W", "mean": 3, "sd": 1}]
    assert records(net.marginals())[-1] == {
        **{"variable": "W", "state": None, "probability": None, "mean": 3, "sd": 1}
    }
    assert records(net.table("Z"))[1] == {
        **{"S": False, "intercept": -1, "slope_X": 3, "slope_Y": -2, "sd": 0.5}
    }


def test_a_variable_may_be_called_probability():
    frame = pr.BayesNet({"probability": 0.25}).query("probability").to_frame()
    assert frame.to_dict(as_series=False) == {
        "probability": [True, False],
        "probability_": [0.25, 0.75],
    }


@pytest.mark.parametrize("backend", BACKENDS)
def test_decisions(backend):
    bet = pr.DecisionNet(
        {"Win": 0.25},
        {"Bet": ["yes", "no"]},
        {"Gain | Bet, Win": {"yes": {True: 9, False: -1}, "no": {True: 0, False: 0}}},
    )
    assert records(bet.utilities[0], backend)[1] == {"Bet": "yes", "Win": False, "Gain": -1}
    options = records(bet.expected_utilities(), backend)
    assert options[0] == {"Bet": "yes", "expected_utility": 1.5, "is_best": True}
    assert records(bet.solve().risk_profile, backend)[0] == {
        "outcome": -1,
        "probability": pytest.approx(0.75),
    }
    flags = {"is_tie": False, "is_possible": True}
    assert records(bet.solve().policy["Bet"], backend) == [{"Bet": "yes", **flags}]
    solution = bet.add_arc("Win", "Bet").solve()
    assert records(solution.policy["Bet"], backend)[1] == {"Win": False, "Bet": "no", **flags}
    assert records(solution, backend)[1] == {
        **{"decision": "Bet", "situation": "Win=False", "choice": "no", **flags}
    }
