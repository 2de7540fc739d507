import numpy as np
import pandas as pd
import polars as pl
import pytest

import priory as pr
from priory.core.labels import Labels

GRAPH = pr.Graph([("Heat", "Fails")])
HEAT = np.random.default_rng(0).normal(50, 10, 1000)
CASES = {"Heat": HEAT, "Fails": HEAT >= 55}


@pytest.mark.parametrize("heat", [HEAT, [f"{x:.2f}".replace(".", ",") for x in HEAT]])
def test_measurements_take_raw_numbers_whether_cut_or_not(heat):
    cases = CASES | {"Heat": heat}
    nets = {"bins": pr.fit(GRAPH, cases), "continuous": pr.NaiveBayes.fit(cases, "Fails")}
    for kind, net in nets.items():
        assert net.fit_report.columns["Heat"].kind == kind
        assert net.given(Heat=80).query("Fails")[True] > 0.95


def test_a_word_among_measurements_is_refused_with_its_row():
    with pytest.raises(pr.DataError, match=r"row 999.*Heat: 'hot'"):
        pr.fit(GRAPH, CASES | {"Heat": [*HEAT[1:], "hot"]})


def test_quantiles_share_the_rows_equally():
    for bins in (4, {"heat": 4}):
        assert pr.fit(GRAPH, CASES, bins=bins).counts("Heat").tolist() == [250] * 4


def test_a_heavy_value_leaves_no_bin_empty():
    cases = CASES | {"Heat": np.where(np.arange(1000) < 700, 0, HEAT)}
    assert pr.fit(GRAPH, cases, bins=4).counts("Heat").tolist() == [700, 100, 100, 100]


def test_quantiles_do_not_depend_on_the_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr("priory.data.bins._MOST_VALUES", 200)
    monkeypatch.setattr("priory.data.parquet.BLOCK_CELLS", 400)
    pl.DataFrame(CASES).write_parquet(tmp_path / "cases.parquet")
    net = pr.fit(GRAPH, tmp_path / "cases.parquet", bins=5)
    assert net == pr.fit(GRAPH, CASES, bins=5)
    np.testing.assert_allclose(net.counts("Heat"), 200, atol=20)


@pytest.mark.parametrize("suffix", ["toml", "json", "bif", "net", "xml"])
def test_a_saved_model_takes_raw_numbers(suffix, tmp_path):
    cases = CASES | {"Fails": np.where(HEAT >= 55, "yes", "no")}
    pr.save(pr.fit(GRAPH, cases, bins={"Heat": [1 / 3, 55]}), tmp_path / f"net.{suffix}")
    net = pr.load(tmp_path / f"net.{suffix}")
    assert net.given(Heat=55).query("Fails")["yes"] == 1
    assert net.given(Heat="54.999").query("Fails")["yes"] == 0
    assert net.given(Heat=1 / 3).evidence == {"Heat": "[0.3333333333333333, 55)"}
    np.testing.assert_array_equal(net.predict(cases, "Fails")["Fails=yes"], HEAT >= 55)


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame])
def test_numbers_labels_and_blanks_mix_without_matching_each_number(kind, monkeypatch):
    net = pr.fit(GRAPH, CASES, bins={"Heat": [55]})
    cells = [*map(str, HEAT), " 60 ", "[55, inf)", "NA", None, "-999"]
    calls, find = [], Labels.find
    monkeypatch.setattr(Labels, "find", lambda *given: calls.append(1) or find(*given))
    answer = net.predict(kind({"Heat": cells}), "Fails", missing=["NA", -999])["Fails=True"]
    np.testing.assert_allclose(answer, [*(HEAT >= 55), 1, 1, *[np.mean(HEAT >= 55)] * 3])
    assert len(calls) < 50


def test_brackets_are_respected_and_gaps_refused():
    states = Labels(["(1, 2]", "[0, 1]", "[3, 4)"])
    assert [states.find(x) for x in (0, 1, 1.5, 2, 2.5, 4, True, np.nan)] == [1, 1, 0, 0] + [
        None
    ] * 4
    assert Labels(["[0, 2]", "[2, 3]"]).find(1) is None
    net = pr.BayesNet({"X": {"[0, 1)": 0.5, "[1, 2)": 0.5}})
    for cells in ([0.5, 2.5], ["0.5", "hot"], [0.5, np.inf]):
        with pytest.raises(pr.DataError, match=r"row 1.*not a state of X"):
            net.predict({"X": cells})


@pytest.mark.parametrize("cut", [1, 2.5, [], [2, 1], [1, np.nan], "many", 10**6])
def test_bad_bins_are_refused(cut):
    with pytest.raises(pr.ModelError, match="Heat"):
        pr.fit(GRAPH, CASES, bins={"Heat": cut})
