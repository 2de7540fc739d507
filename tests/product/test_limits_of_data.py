"""The limits of tables, learning, graphs and causes, under a cap on memory and time."""

import itertools

import numpy as np
import polars as pl
import pytest

import priory as pr
from priory.data.writing import write_frames
from tests.product.limits import (
    CAPPED,
    assert_past_the_memory_limit,
    assert_refused_at,
    capped,
    fan,
    names,
    one_column,
    written,
)

pytestmark = CAPPED


def confounded(count):
    return pr.Graph([("X", "Y"), *itertools.product(names(count), "XY")])


def every_combination(count):
    columns = np.array(list(itertools.product((0, 1), repeat=count + 2))).T
    return dict(zip(["X", "Y", *names(count)], columns, strict=True))


def codes(columns, states, rows):
    random = np.random.default_rng(0)
    return {name: random.integers(states, size=rows) for name in columns}


def labels(count):
    return names(count) * 2


def with_little_memory(job):
    """A table that passes the usual cap would take long to make."""

    def run():
        pr.settings.memory_limit = "200kB"
        job()

    return run


def sheet(columns):
    write_frames([pl.DataFrame(columns)], "out.xlsx")


PAST_THE_MEMORY_LIMIT = {
    "table of a test": lambda: pr.independence_test(
        {"A": labels(9000), "B": labels(9000)}, "A", "B"
    ),
    "table in a formula": lambda: pr.effect(
        confounded(30), codes(["X", "Y", *names(30)], 2, 50), "Y", {"X": 1}
    ),
    "regression of an effect": lambda: pr.effect(
        confounded(1),
        {"v0": labels(3000), "X": [0] * 3000 + [1] * 3000, "Y": np.arange(6000) / 7},
        "Y",
        {"X": 1},
    ),
    "blanks of an effect": lambda: pr.effect(
        confounded(40),
        dict.fromkeys(["X", "Y"], (0, 1, 1)) | dict.fromkeys(names(40), (0, 1, None)),
        "Y",
        {"X": 1},
    ),
    "confusion matrix": lambda: (
        one_column(labels(3000)).evaluate({"A": ["v0", "v1"]}, "A").confusion
    ),
    "one family": lambda: pr.learn(
        codes(["E", *names(3)], 200, 10),
        required=fan(3),
        states=dict.fromkeys(["E", *names(3)], 200),
    ),
}

FIXED = {
    "continuous number": ("1e+100", lambda: one_column([1e101], states={"A": pr.Gaussian})),
    "rows of a sheet": ("1,048,576", lambda: sheet({"A": np.zeros(1_048_576)})),
    "columns of a sheet": ("16,384", lambda: sheet({name: [0] for name in names(16_385)})),
    "cell of a sheet": ("32,767", lambda: sheet({"A": ["x" * 32_768]})),
    "worked effect": (
        "400",
        lambda: pr.effect(
            confounded(8), every_combination(8), "Y", {"X": 1}, resamples=2
        ).explain(),
    ),
    "worked graph": (
        "2,000",
        lambda: pr.Graph(itertools.pairwise(names(2001))).explain_elimination("v2000"),
    ),
}


@pytest.mark.parametrize("job", PAST_THE_MEMORY_LIMIT.values(), ids=PAST_THE_MEMORY_LIMIT)
def test_the_memory_limit(job, tmp_path):
    assert_past_the_memory_limit(job, tmp_path)


@pytest.mark.parametrize(("figure", "job"), FIXED.values(), ids=FIXED)
def test_a_fixed_limit(figure, job, tmp_path):
    assert_refused_at(figure, job, tmp_path)


@pytest.mark.parametrize(
    "job",
    [
        lambda: pr.learn(codes(names(20), 2, 5000)),
        lambda: pr.arc_strength(codes(names(20), 2, 5000)),
        lambda: pr.validate(pr.learn, written("a.csv", "A,B\n" + "0,1\n" * 5000)),
    ],
    ids=["learn", "arc_strength", "validate"],
)
def test_rows_that_must_be_held(job, tmp_path):
    refusal = capped(with_little_memory(job), tmp_path)
    assert isinstance(refusal, pr.TooLarge), refusal
    assert "sample" in str(refusal)


def test_states_of_a_variable_in_a_bare_graph(tmp_path):
    refusal = capped(lambda: confounded(1).explain_free_parameters(10**9 + 1), tmp_path)
    assert isinstance(refusal, pr.ModelError)
    assert "at most 1,000,000,000." in str(refusal)


@pytest.mark.parametrize(("count", "kind"), [(1000, "states"), (1001, "continuous")])
def test_whole_numbers_that_can_be_codes(count, kind):
    scattered = np.random.default_rng(0).choice(10**6, count, replace=False)
    column = np.repeat(scattered, 10)
    assert one_column(column).fit_report.columns["A"].kind == kind
