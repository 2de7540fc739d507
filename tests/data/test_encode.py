import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import priory as pr
from priory.core.variable import Variable
from priory.data.numeric import encode_numbers
from tests.data.reading import encode, encode_labels

GEAR = Variable("Gear", [1, 2, 3])
SKY = Variable("Sky", ["sun", "rain"])
FLAG = Variable("Flag", ["TRUE", "FALSE"])
GRADE = Variable("Grade", ["None", "NA", "Severe"])

TEXT_HOLDERS = {
    "list": list,
    "object array": lambda cells: np.array(cells, object),
    "pandas": pd.Series,
    "pandas object": lambda cells: pd.Series(cells, dtype=object),
    "pandas category": lambda cells: pd.Series(cells, dtype="category"),
    "polars": pl.Series,
    "polars categorical": lambda cells: pl.Series(cells, dtype=pl.Categorical),
    "polars enum": lambda cells: pl.Series(
        cells, dtype=pl.Enum(["unused", *sorted(set(cells) - {None})])
    ),
    "arrow": pa.array,
    "arrow dictionary": lambda cells: pa.array(cells).dictionary_encode(),
}
NUMBER_HOLDERS = {
    "list": list,
    "float array": lambda cells: np.array(cells, float),
    "pandas": pd.Series,
    "pandas nullable": lambda cells: pd.Series(cells, dtype="Int64"),
    "polars": pl.Series,
    "polars float32": lambda cells: pl.Series(cells).cast(pl.Float32),
    "arrow": pa.array,
}
text_holders = pytest.mark.parametrize("hold", TEXT_HOLDERS.values(), ids=TEXT_HOLDERS)
number_holders = pytest.mark.parametrize("hold", NUMBER_HOLDERS.values(), ids=NUMBER_HOLDERS)
lengths = pytest.mark.parametrize("repeats", [1, 300, 12_000])


@text_holders
@lengths
def test_text_is_matched_loosely_in_every_kind_of_column(hold, repeats):
    cells = ["sun", " RAIN ", None, "", "?", "n/a"] * repeats + ["Sun", "*"]
    assert encode_labels(hold(cells), SKY).tolist() == [0, 1, -1, -1, -1, -1] * repeats + [0, -1]


@number_holders
@lengths
def test_numbers_match_by_value(hold, repeats):
    cells = hold([2, None, 1] * repeats)
    assert encode_labels(cells, GEAR).tolist() == [1, -1, 0] * repeats
    assert encode_labels(cells, Variable("Text", ["2", "1"])).tolist() == [0, -1, 1] * repeats


@pytest.mark.parametrize("hold", [list, pd.Series, pl.Series, pa.array])
@lengths
def test_booleans_find_only_a_true_and_false_pair(hold, repeats):
    assert encode_labels(hold([False, True] * repeats), FLAG).tolist() == [1, 0] * repeats
    assert encode_labels(hold([True, None] * repeats), FLAG).tolist() == [0, -1] * repeats
    with pytest.raises(pr.DataError, match="True is not a state of Gear"):
        encode_labels(hold([True] * repeats), GEAR)


@pytest.mark.parametrize("hold", [list, lambda cells: pd.Series(cells, dtype=object)])
def test_true_is_not_taken_for_an_earlier_one(hold):
    with pytest.raises(pr.DataError) as refusal:
        encode_labels(hold([1, 2, True]), GEAR)
    assert refusal.value.row == 2


@text_holders
@lengths
def test_an_unknown_value_is_refused_with_its_place_and_the_nearest_state(hold, repeats):
    with pytest.raises(pr.DataError, match=r"'rian' is not a state.*mean 'rain'") as refusal:
        encode_labels(hold(["sun", None] * repeats + ["rian", "fog"]), SKY)
    assert (refusal.value.row, refusal.value.column) == (2 * repeats, "Sky")


@pytest.mark.parametrize("bad", [2.5, float("inf"), 1e30, -7.0])
def test_a_number_that_is_no_state_is_refused(bad):
    with pytest.raises(pr.DataError) as refusal:
        encode_labels(np.array([1, np.nan, bad]), GEAR)
    assert refusal.value.row == 2


def test_a_column_of_identifiers_is_refused_at_its_first_fault():
    with pytest.raises(pr.DataError, match="99999") as refusal:
        encode_labels(np.r_[1, 2, np.arange(99_999, 0, -1)], GEAR)
    assert refusal.value.row == 2


def test_nested_cells_are_refused():
    for frame in ({"Gear": [1, [2]]}, pd.DataFrame({"Gear": [1, [2]]})):
        with pytest.raises(pr.DataError, match="row 1"):
            encode(frame, [GEAR])


def test_a_state_wins_over_a_marker_and_none_is_never_a_state():
    cells = ["None", "NA", None, float("nan"), "?", pd.NA]
    assert encode_labels(cells, GRADE).tolist() == [0, 1, -1, -1, -1, -1]


def test_missing_replaces_the_markers():
    assert encode_labels(["-9.0", -9, "x", 1, ""], GEAR, [-9, "X"]).tolist() == [-1, -1, -1, 0, -1]
    with pytest.raises(pr.DataError):
        encode_labels(["?"], GEAR, missing=["x"])


def test_states_that_pandas_lost_are_not_taken_for_blanks(tmp_path):
    path = tmp_path / "grades.csv"
    path.write_text("id,Grade\n1,None\n2,Severe\n3,\n4,NA\n")
    assert encode(path, [GRADE]).codes.tolist() == [[0, 2, -1, 1]]
    with pytest.raises(pr.DataError, match="path"):
        encode(pd.read_csv(path), [GRADE])
    assert encode(pd.read_csv(path), [GRADE], missing=[]).codes.tolist() == [[-1, 2, -1, -1]]
    intact = pd.read_csv(path, keep_default_na=False)
    assert encode(intact, [GRADE]).codes.tolist() == [[0, 2, -1, 1]]


def test_columns_come_in_the_order_of_the_variables():
    encoded = encode(pl.DataFrame({" sky": ["rain"], "x": [[1]], "GEAR": [3]}), [GEAR, FLAG, SKY])
    assert (encoded.positions, encoded.columns) == ((0, 2), ("GEAR", " sky"))
    assert encoded.codes.tolist() == [[2], [1]]


def test_names_are_never_read_as_patterns():
    variables = [Variable(name, ["a", "b"]) for name in ("*", "^x.*$", "xy")]
    frame = pl.DataFrame({"*": ["a"] * 999, "^x.*$": ["b"] * 999, "xy": ["a"] * 999})
    assert encode(frame, variables).codes[:, 0].tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        ({"Geer": [1]}, "No column.*'Geer' meant to be 'Gear'"),
        ({"gear": [1], "GEAR": [2]}, "Columns 1 and 2"),
        (pd.DataFrame([[1, 2]], columns=["Gear", "Gear"]), "Columns 1 and 2"),
        ({"Gear": [1], "x": [1, 2]}, "equally long"),
        ({"Gear": "12"}, "flat list"),
        (3, "not as int"),
        ("nowhere.csv", "does not exist"),
    ],
)
def test_data_that_cannot_be_used_is_refused(cases, message):
    with pytest.raises(pr.DataError, match=message):
        encode(cases, [GEAR])


def test_a_heading_that_fits_two_variables_is_refused():
    with pytest.raises(pr.DataError, match="ambiguous"):
        encode({"Gear": [1], "AB": [1]}, [GEAR, Variable("ab", [1]), Variable("Ab", [1])])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.integers(-300, 300), min_size=1, max_size=200, unique=True),
    st.sampled_from(["int16", "int64", "float32", "float64", "str"]),
    st.integers(0, 2**16),
)
def test_arrays_agree_with_looking_up_each_cell(states, dtype, seed):
    codes = np.random.default_rng(seed).integers(len(states), size=500)
    cells = np.array(states)[codes].astype(dtype)
    for hold in (np.asarray, pd.Series, pl.Series):
        assert encode_labels(hold(cells), Variable("X", states)).tolist() == codes.tolist()


@number_holders
def test_numeric_columns_have_nan_for_blanks(hold):
    numbers = encode_numbers(hold([2, None, -999]), "Heat", missing=[-999])
    np.testing.assert_array_equal(numbers, [2, np.nan, np.nan])


@pytest.mark.parametrize("hold", [list, pd.Series, pl.Series])
def test_numeric_text(hold):
    numbers = encode_numbers(hold([" 1.5", "NA", "2e3", None, "nan"]), "Heat")
    np.testing.assert_array_equal(numbers, [1.5, np.nan, 2000, np.nan, np.nan])
    assert encode_numbers(hold(["1,5", "1,234"]), "Heat").tolist() == [1.5, 1.234]
    for bad in ("1,234", "warm", "inf", "1e999"):
        with pytest.raises(pr.DataError, match=r"row 1.*Heat"):
            encode_numbers(hold(["1", bad]), "Heat")


def test_plain_lists_load_no_frame_library():
    program = (
        "import sys, priory as pr; pr.fit(pr.Graph([], ['X']), {'X': ['a']});"
        "sys.exit(bool({'polars', 'pandas', 'numba'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@lengths
def test_many_unused_categories_do_not_matter(repeats):
    categories = [*map(str, range(600)), "rain", "sun"]
    cells = ["sun", None, "rain"] * repeats
    in_pandas = pd.Series(pd.Categorical(cells, categories))
    for column in (in_pandas, pl.Series(cells, dtype=pl.Enum(categories))):
        assert encode_labels(column, SKY).tolist() == [0, -1, 1] * repeats


def test_an_arrow_column_of_any_type_is_left_alone():
    table = pa.table({"Gear": [2], "wait": pa.array([pa.MonthDayNano([1, 2, 3])])})
    assert encode(table, [GEAR]).codes.tolist() == [[1]]
