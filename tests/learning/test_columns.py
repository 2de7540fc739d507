"""From a column to a variable, in every learner."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import priory as pr

ALONE = pr.Graph(variables=["x"])


def states_by_each_learner(cells, **options):
    frame = {"x": cells, "y": [0, 1] * (len(cells) // 2) + [0] * (len(cells) % 2)}
    yield lambda: pr.fit(ALONE, frame, **options).states("x")
    yield lambda: pr.learn(frame, **options).states("x")
    yield lambda: pr.NaiveBayes.fit(frame, "y", **options).states("x")
    yield lambda: pr.MarkovChain.fit({"State": cells}, **options).states


@pytest.mark.parametrize(
    ("cells", "states"),
    [
        (["yes", "yes", "Yes", " YES", "no", "NO", "no"], ("no", "yes")),
        (["male", "male", "male.", "ｍａｌｅ", "MALE", "female"], ("female", "male")),
        (["Y", "y", "Y", "N", "N", "n"], ("N", "Y")),
        (
            ["New York", "New York", "New\u00a0York", "Oslo", "#N/A", "#DIV/0!"],
            ("New York", "Oslo"),
        ),
        (["BB", "Bb", "bb", "BB"], ("BB", "Bb", "bb")),
        (["AaBb", "aabb", "AABB"], ("AABB", "AaBb", "aabb")),
        (["007", "7", "7"], ("007", "7")),
        (["TRUE", "FALSE", "NA", "TRUE"], ("FALSE", "TRUE")),
        (["LOW", "HIGH", "NA", "NORMAL"], ("HIGH", "LOW", "NORMAL")),
        (pd.Categorical(["old"] * 3, ["young", "middle", "old"], True), ("young", "middle", "old")),
        (pd.Categorical(["b", "B", "NA"], ["c", "b", "B", "NA"]), ("B", "b", "c", "NA")),
        (pl.Series(["up", "up"], dtype=pl.Enum(["up", "down"])), ("up", "down")),
        (pa.DictionaryArray.from_arrays([1, 1], ["up", "down"], ordered=True), ("up", "down")),
        (pa.array(["b", None, "a"]), ("a", "b")),
    ],
)
def test_every_learner_finds_the_same_states(cells, states):
    for learner in states_by_each_learner(cells):
        assert learner() == states


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.1", "1.10", "2"], "'1.1' and '1.10'"),
        (["mW", "MW", "kW"], "'MW' and 'mW'"),
        (["A", "a", "B"], "'A' and 'a'"),
        (["NA", "EU", "APAC"], "missing="),
        (["Na", "K", "Cl"], "missing="),
        (["*", "**", "***"], "missing="),
    ],
)
def test_every_learner_refuses_what_could_be_read_two_ways(cells, message):
    for learner in states_by_each_learner(cells):
        with pytest.raises(pr.DataError, match=message):
            learner()


def test_genotypes_stay_apart():
    cases = {"Gene": ["BB"] * 49 + ["Bb"] * 42 + ["bb"] * 9, "Ill": [False] * 91 + [True] * 9}
    net = pr.fit(pr.Graph([("Gene", "Ill")]), cases)
    assert net.given(Gene="bb").query("Ill")[True] == 1
    assert net.predict({"Gene": [" bb", "Bb "]}, "Ill")["Ill=True"].to_list() == [1, 0]


def test_missing_settles_a_region_called_na():
    cases = {"x": ["NA"] * 60 + ["EU"] * 25 + ["APAC"] * 15}
    assert dict(pr.fit(ALONE, cases, missing=[]).query("x")) == {
        "APAC": 0.15,
        "EU": 0.25,
        "NA": 0.6,
    }
    assert pr.fit(ALONE, cases, missing=["NA"]).states("x") == ("APAC", "EU")


def test_many_versions_are_not_taken_for_a_measurement():
    cases = {"x": [f"1.{minor}" for minor in range(1, 20)] * 3}
    with pytest.raises(pr.DataError, match=r"'1\.1' and '1\.10'"):
        pr.fit(ALONE, cases)
    assert len(pr.fit(ALONE, cases, states={"x": cases["x"][:19]}).states("x")) == 19


def test_a_space_is_a_letter_when_nothing_is_missing():
    chain = pr.MarkovChain.fit(list("ab ab aba"), missing=[])
    assert chain.transition["b", "a"] == pytest.approx(1 / 3)


@pytest.mark.parametrize("rows", [10, 300, 60_000])
def test_identifiers_are_left_out_unless_they_are_asked_for(rows):
    random = np.random.default_rng(0)
    cases = {
        "row": random.permutation(rows) + 1,
        "name": [f"part {i}" for i in range(rows)],
        "nothing": [None] * rows,
        "y": random.integers(2, size=rows),
        "z": random.choice(["a", "b", None], rows),
    }
    for net in (pr.learn(cases, forbidden=[("row", "y")]), pr.NaiveBayes.fit(cases, "y")):
        assert net.variables == ("y", "z")
        columns = net.fit_report.columns
        assert [c.kind for c in columns.values()] == ["identifier"] * 2 + ["empty"] + ["states"] * 2
        assert columns["z"].blanks == sum(cell is None for cell in cases["z"])
    assert pr.learn(cases, variables=["row", "y"]).variables == ("row", "y")
    assert pr.learn(cases, exclude=["z"]).fit_report.columns["z"].kind == "unread"


def test_a_table_of_counts_has_no_identifier():
    cases = {"town": [f"town {i}" for i in range(30)], "n": [20] * 30}
    assert len(pr.learn(cases, weights="n").states("town")) == 30


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("rows", [1500, 40_000])
def test_whole_numbers_are_codes_or_a_measurement_by_what_depends_on_them(seed, rows):
    random = np.random.default_rng(seed)
    store, age = random.integers(30, size=rows), random.integers(18, 80, rows)
    cases = {
        "store": store + 101,
        "age": age,
        "returned": random.random(rows) < random.uniform(0.1, 0.9, 30)[store],
        "insured": random.random(rows) < age / 100,
    }
    columns = pr.learn(cases).fit_report.columns
    assert (columns["store"].kind, columns["age"].kind) == ("states", "continuous")


def test_targets_and_ordinal_codes_are_states():
    x = np.random.default_rng(0).integers(40, size=200)
    x[:40] = range(40)
    cases = {"code": x, "level": x + 5, "y": x + 100}
    net = pr.NaiveBayes.fit(cases, "y")
    assert [c.kind for c in net.fit_report.columns.values()] == ["states", "continuous", "states"]


def test_percentages_are_refused_by_name():
    with pytest.raises(pr.DataError, match="percentages"):
        pr.learn({"x": [f"{i}%" for i in range(40)], "y": [0, 1] * 20})


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(13, 400), st.integers(1, 6))
def test_the_order_of_rows_and_the_source_change_nothing(tmp_path_factory, seed, rows, digits):
    random = np.random.default_rng(seed)
    frame = pl.DataFrame(
        {
            "whole": random.poisson(10 * digits, rows),
            "real": random.normal(0, 1, rows).round(digits),
            "label": random.choice(["low", "high"], rows),
        }
    )
    frame.write_csv(path := tmp_path_factory.getbasetemp() / "columns.csv")
    expected = pr.learn(frame).fit_report.columns
    for source in (frame.reverse(), frame.to_pandas(), path):
        assert pr.learn(source).fit_report.columns == expected


def test_default_headings_are_names():
    frame = pd.DataFrame([[0, 1], [1, 1], [0, 0]])
    assert pr.fit(pr.Graph([(0, 1)]), frame).table("1")[0, 1] == 0.5


def test_the_titanic_needs_no_options(shared):
    frame = pd.read_csv(shared / "data" / "titanic.csv")
    net = pr.learn(frame.iloc[:700])
    assert {"PassengerId", "Name", "Ticket", "Cabin"}.isdisjoint(net.variables)
    scores = net.predict(frame.iloc[700:], "Survived", unknown="blank")["Survived=1"]
    assert ((scores > 0.5) == frame["Survived"].iloc[700:]).mean() > 0.75


def test_penguins_of_any_mass_are_scored(shared):
    net = pr.learn(shared / "data" / "penguins.csv", bins=4, exclude=["year"])
    assert net.given(flipper_length_mm=220, body_mass_g=5500).query("species")["Gentoo"] > 0.95
    assert net.given(body_mass_g=4321).probability > 0


def kind_of_number(numbers, others):
    return pr.NaiveBayes.fit({"x": numbers, **others}, "y").fit_report.columns["x"].kind


@pytest.mark.parametrize("shape", ["ages", "young adults", "visits", "prices"])
def test_repeated_subjects_do_not_make_a_measurement_codes(shape):
    random = np.random.default_rng(0)
    numbers = {
        "ages": random.normal(50, 10, 900),
        "young adults": 18 + random.exponential(8, 900),
        "visits": random.exponential(3, 900) ** 1.4,
        "prices": random.normal(30, 6, 900).round() * 100 + random.choice([49, 95, 95, 95], 900),
    }[shape].astype(int)
    others = {"y": np.repeat(random.integers(2, size=900), 5)}
    assert kind_of_number(np.repeat(numbers, 5), others) != "states"


def test_codes_that_are_numbered_by_size_are_codes():
    random, sizes = np.random.default_rng(0), 1 / np.arange(1, 41)
    store = random.choice(40, 4000, p=sizes / sizes.sum())
    others = {"y": random.random(4000) < random.uniform(0.1, 0.9, 40)[store]}
    assert kind_of_number(store + 101, others) == "states"


def test_a_date_is_one_state_in_a_frame_and_in_its_file(tmp_path):
    days = ["2024-03-01", "2024-03-02"] * 5
    frame = pd.DataFrame({"x": pd.to_datetime(days)})
    pl.from_pandas(frame).write_csv(tmp_path / "days.csv")
    tables = [frame, {"x": days}, {"x": np.array(days, "M8[ns]")}, tmp_path / "days.csv"]
    for net in (pr.fit(ALONE, table) for table in tables):
        for table in tables:
            assert net.evaluate(table).log_likelihood == pytest.approx(np.log(0.5))
        with pytest.raises(pr.DataError, match="is not a state"):
            net.predict({"x": ["2024-03-01 12:00:00"]})


@pytest.mark.parametrize(("slip", "advice"), [("leek", "mean 'leak'"), ("x,leak", "by itself")])
def test_a_slip_in_exclude_lets_no_column_in(slip, advice):
    cases = {"x": [0, 0, 1, 1] * 5, "y": [0, 1] * 10, "leak": [0, 1] * 10}
    for call in (
        lambda: pr.learn(cases, exclude=slip),
        lambda: pr.NaiveBayes.fit(cases, "y", exclude=slip),
        lambda: pr.validate(lambda rows: pr.learn(rows), cases, "y", exclude=slip),
    ):
        with pytest.raises(pr.UnknownName, match=advice):
            call()
