import itertools
import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import priory as pr
from priory.networks import predicting


@pytest.fixture(scope="module")
def burglary():
    return pr.example("burglary")


@pytest.fixture(scope="module")
def strict():
    """Wet is certain in the rain."""
    return pr.BayesNet({"Rain": 0.2, "Wet | Rain": {True: 1, False: 0.25}, "Cold": 0.5})


def random_network(rng):
    """Five variables, and their joint distribution by multiplying out."""
    sizes = rng.integers(2, 4, 5)
    tables, joint = [], np.ones(sizes)
    for own, size in enumerate(sizes):
        parents = [parent for parent in range(own) if rng.random() < 0.6]
        rows = rng.dirichlet(np.ones(size), tuple(sizes[parents]))
        states = [f"s{state}" for state in range(size)]
        tables.append(pr.Table(f"V{own}", states, [f"V{parent}" for parent in parents], rows))
        joint = joint * rows.reshape(
            [n if v in (*parents, own) else 1 for v, n in enumerate(sizes)]
        )
    return pr.BayesNet(tables), joint


@pytest.mark.parametrize("seed", range(5))
def test_rows_with_their_own_blanks_agree_with_the_joint(both_kernels, monkeypatch, seed):
    monkeypatch.setattr(predicting, "_FIRST_ROWS", 7)
    rng = np.random.default_rng(seed)
    net, joint = random_network(rng)
    codes = np.array([rng.integers(-1, size, 40) for size in joint.shape])
    cases = {f"V{v}": [None if c < 0 else f"s{c}" for c in own] for v, own in enumerate(codes)}
    result = net.predict(pl.DataFrame(cases), ["V3", "V0"]).to_numpy()
    for row, found in zip(codes.T, result, strict=True):
        kept = [slice(None) if c < 0 or v in (0, 3) else slice(c, c + 1) for v, c in enumerate(row)]
        both = joint[tuple(kept)].sum((1, 2, 4))
        total = both.sum()
        expected = [*both.sum(0) / total, *both.sum(1) / total, math.log(total)]
        assert found == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
def test_the_kind_of_frame_that_came_in_goes_out(burglary, kind):
    cases = kind({"id": ["a", "b"], "john": [True, None], "Mary": ["yes", "?"]})
    result = burglary.predict(cases, "Burglary")
    assert type(result) is type(cases)
    table = pl.DataFrame(result)
    assert table.columns == ["Burglary=True", "Burglary=False", "log_likelihood"]
    assert table["Burglary=True"].to_list() == pytest.approx([0.284172, 0.001], abs=1e-6)


def test_a_pandas_result_keeps_the_index(burglary):
    cases = pd.DataFrame({"John": [True, False, True]}, index=["z", "a", "z"])
    assert burglary.predict(cases, ["Alarm"]).index.equals(cases.index)


def test_a_path_gives_polars_unless_asked_otherwise(burglary, tmp_path):
    (tmp_path / "a.csv").write_text("John,Mary\ntrue,true\n")
    assert isinstance(burglary.predict(tmp_path / "a.csv", []), pl.DataFrame)
    result = burglary.predict(tmp_path / "a.csv", [], backend="pandas")
    assert result.to_dict("list") == {"log_likelihood": [pytest.approx(math.log(0.00208410024))]}


def test_a_targets_column_is_not_read(burglary):
    result = burglary.predict({"Alarm": ["to do"], "Burglary": [True]}, ["Alarm", "Burglary"])
    assert result.row(0)[2:] == pytest.approx((0.001, 0.999, 0))


def test_no_rows_give_the_columns(burglary):
    assert burglary.predict(pl.DataFrame({"John": []}), "Alarm").shape == (0, 3)


def test_impossible_rows_are_empty_and_counted(strict):
    cases = pl.DataFrame({"Rain": [False, True, True, True], "Wet": [True, False, True, False]})
    with pytest.warns(UserWarning, match="2 rows are impossible.*row 1") as caught:
        result = strict.predict(cases, "Cold")
    assert caught[0].filename == __file__
    assert result["Cold=True"].to_list() == [0.5, None, 0.5, None]
    assert result["log_likelihood"].to_list() == pytest.approx([math.log(0.2), -math.inf] * 2)


def test_a_row_that_underflows_is_still_right():
    signs = [f"S{i}" for i in range(801)]
    net = pr.BayesNet({"C": 0.5} | {f"{s} | C": {True: 0.9, False: 0.1} for s in signs})
    cases = {sign: [i > 399, None] for i, sign in enumerate(signs)}
    first, second = net.predict(cases, "C").rows()
    assert first == pytest.approx((0.9, 0.1, 400 * math.log(0.09) + math.log(0.5)))
    assert second == pytest.approx((0.5, 0.5, 0))


def test_a_markov_network_gives_normalised_likelihoods():
    weights = dict(zip(itertools.product("ab", "xy"), [1, 3, 2, 4], strict=True))
    net = pr.MarkovNet([pr.Factor(weights, variables=["A", "B"])])
    assert net.predict({"A": ["a"]}, "B").row(0) == pytest.approx((0.25, 0.75, math.log(0.4)))


def test_an_unknown_target_is_refused(burglary):
    with pytest.raises(pr.UnknownName, match="Burglary"):
        burglary.predict({"John": [True]}, "Burglery")


def test_rows_may_be_dictionaries():
    net = pr.example("burglary")
    by_row = net.predict([{"John": True}, {"Mary": False, "John": "no"}], "Alarm")
    assert by_row.equals(net.predict({"John": [True, False], "Mary": [None, False]}, "Alarm"))
