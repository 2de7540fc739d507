"""Dates, spacing and the sequences in one table."""

import pickle
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import priory as pr
from priory.core.variable import Names
from priory.temporal.channels import numbers_channel
from priory.temporal.reader import Reader

LEVEL = pr.Kalman(1, 1, 1, 1, 0, 10)
NAMED = pr.Kalman(1, 1, 1, 1, 0, 10, readings=["y"])


def dated(times, **others):
    return {"when": times, "y": [float(row) for row in range(len(times))], **others}


def read(data, takes_times=False, **options):
    channels = numbers_channel(Names(["y"]), True, takes_times=takes_times)
    return Reader(channels, **options).read(data)


def steps(data, **options):
    """The row that each step came from, or None."""
    return [None if np.isnan(y) else int(y) for y in read(data, **options).values[0].ravel()]


def ahead(data, count=2, **options):
    return NAMED.forecast(data, count, **options).to_frame("pandas")["when"].tolist()


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 1, 0]])
def test_uneven_dates_need_the_length_of_a_step(order):
    days = pd.to_datetime(["2024-01-01", "2024-01-02", "2024-03-01"])
    series = pd.Series([1, 2, 10], days).iloc[order]
    with pytest.raises(pr.DataError, match='every="1d"'):
        LEVEL.forecast(series)
    forecast = LEVEL.forecast(series, every="1d").to_frame()
    assert forecast["x0"].round(2).to_dict() == {pd.Timestamp("2024-03-02"): 9.86}
    assert LEVEL.forecast(series, every="row").means.round(2) == 6.85
    assert LEVEL.filter(series, every="1d").to_frame().index.equals(pd.date_range(*days[[0, 2]]))


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d.%m.%y", "%m/%d/%y"),
        *("%d-%b-%y", "%d %B %Y", "%B %d, %Y", "%a, %d %b %Y", "%A %d %B %Y", "%d%b%Y"),
        *("%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S.%f", "%Y-%m-%dT%H:%MZ", "%m/%d/%Y %I:%M %p"),
        *("%Y-%m-%d %H:%M:%S+00:00", "%Y%m%dT%H%M%SZ", "%a %b %d %H:%M:%S UTC %Y", " %d/%m/%Y "),
    ],
)
def test_dates_as_people_write_them(form):
    rng = np.random.default_rng(0)
    grain = 1 if "%S" in form else 60 if "%M" in form else 86_400
    seconds = np.append(0, rng.choice(40 * 365 * 86_400 // grain, 60, replace=False) + 1) * grain
    texts = [
        (datetime(1985, 12, 31) + timedelta(seconds=s)).strftime(form) for s in seconds.tolist()
    ]
    readings = read(dated(texts), takes_times=True)
    assert readings.times.tolist() == sorted(seconds)
    assert readings.values[0].ravel().tolist() == seconds.argsort().tolist()


@pytest.mark.parametrize(
    ("times", "later"),
    [
        (["2023-11", "2023-12", "2024-01"], "2024-02-01"),
        (["Nov-99", "Dec-99", "Jan-00"], "2000-02-01"),
        (["November 2023", "December 2023"], "2024-01-01"),
        (["11/2023", "12/2023"], "2024-01-01"),
        (["2023Q3", "2023Q4", "2024Q1"], "2024-04-01"),
        (["2020-W52", "2020-W53", "2021-W01"], "2021-01-11"),
        (["2023-11-30", "2023-12-31", "2024-01-31"], "2024-02-29"),
        (["2023-12-30", "2024-01-30", "2024-02-29"], "2024-03-30"),
        (["2021-07-01", "2022-07-01", "2023-07-01"], "2024-07-01"),
        (["2024-01-05", "2024-02-02", "2024-03-01"], "2024-03-29"),
        (["2023-12-29", "2024-01-31", "2024-02-29"], "2024-03-29"),
        (["2024-04-01", "2024-05-01", "2024-06-03"], "2024-07-01"),
        (["1/9/2024", "1/16/2024"], "2024-01-23"),
        ([f"01/{month % 12 + 1:02}/{2020 + month // 12}" for month in range(14)], "2021-03-01"),
        (["2024-01-03", "2024-01-04", "2024-01-05", "2024-01-08"], "2024-01-09"),
    ],
)
def test_a_forecast_follows_the_calendar(times, later):
    assert steps(dated(times[::-1])) == [*range(len(times))][::-1]
    assert ahead(dated(times), 1) == [later]


def test_day_and_month_are_never_guessed():
    table = dated(["01/02/2024", "02/02/2024", "03/02/2024"])
    with pytest.raises(pr.DataError, match=r"row 0.*'01/02/2024'.*day_first="):
        NAMED.filter(table)
    assert ahead(table, 1, day_first=True) == ["2024-02-04"]
    assert ahead(table, 1, day_first=False) == ["2024-04-02"]
    assert steps(table, time=False) == [0, 1, 2]


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        (["13/01/2024", "01/14/2024"], {}, "its day first.*its month first"),
        (["2024-02-28", "2024-02-29", "2024-02-30"], {}, "row 2.*not a day of the calendar"),
        (["2024-01-01", "2024-01-02", "Total"], {}, "row 2.*'Total' is not a date"),
        (["2024-01-01", None, "2024-01-03"], {}, "row 1.*has no time"),
        (["2024-01-01T00:00Z", "2024-01-02T00:00"], {}, "has a zone"),
        (["2024-01-01", "2024-01-02", "2024-01-04", "2024-01-05"], {}, "not evenly spaced"),
        (["2024-01", "2024-02", "2024-04"], {}, 'every="1mo"'),
        (["2024-01-01 08:00", "2024-01-01 20:00"], {"every": "1d"}, "in one step"),
        (["2024-01-01", "2024-01-01", "2024-01-02"], {"every": "row"}, "repeats"),
        (["2024-01-05", "2024-01-06"], {"every": "1bd"}, "not a working day"),
        (["2024-01-01", "2024-01-02"], {"every": "soon"}, "not the length of a step"),
        (["2024-01-01", "2024-01-02"], {"every": 0}, "not the length of a step"),
        (["2024-01-01", "2024-01-02"], {"time": "wehn"}, "Did you mean 'when'"),
        (["23:59", "00:00", "00:01"], {"time": "when"}, "goes back"),
        ([0, 1, 2.15, 3, 4], {"time": "when"}, "not evenly spaced"),
        ([0, 1, 3], {"time": "when", "every": "1d"}, "as a number"),
        ([0, 1, 3], {"every": 1}, "time="),
    ],
)
def test_refusals(times, options, message):
    with pytest.raises(pr.DataError, match=message):
        NAMED.filter(dated(times), **options)


def test_too_many_gaps_are_refused_before_they_are_made():
    with pytest.raises(pr.TooLarge, match="every='1ms'"):
        NAMED.filter(dated(["1990-01-01", "2024-01-02"]), every="1ms")


@pytest.mark.parametrize(
    ("times", "every", "rows"),
    [
        ([3, 0.96, 2.03, 0], None, [3, 1, 2, 0]),
        ([0.3, 0.0, 0.1], 0.1, [1, 2, None, 0]),
        ([45350.5, 45351, 45352], "12h", None),
        ([20240228, 20240229, 20240302], "1d", None),
        (["2024-01-01 23:58", "2024-01-03 00:02", "2024-01-04 23:59"], "1d", [0, 1, None, 2]),
        (["2024-01-01 22:00", "2024-01-02 07:00", "2024-01-04 12:00"], "1d", [0, 1, None, 2]),
        (["2024-01-31", "2024-02-29", "2024-04-30"], "1mo", [0, 1, None, 2]),
        (["2024-01-04", "2024-01-05", "2024-01-09"], "B", [0, 1, None, 2]),
        (["10:00", "11:30", "14:30"], "1h30m", [0, 1, None, 2]),
        ([date(2024, 1, d) for d in (1, 3, 7)], timedelta(days=2), [0, 1, None, 2]),
        (np.array([0, 5, 15], "m8[m]"), np.timedelta64(5, "m"), [0, 1, None, 2]),
        (pd.period_range("2020", periods=4, freq="Y")[[0, 1, 3]], "1y", [0, 1, None, 2]),
    ],
)
def test_the_step_of_each_row(times, every, rows):
    table = {"date": times, "y": range(len(times))}
    assert steps(table, time="date", every=every) == (rows or [0, 1, None, 2])


def test_working_days_with_holidays_are_a_step_each():
    days = pd.bdate_range("2024-01-01", "2024-03-28").delete([10, 35])
    assert steps(dated(days)) == [*range(len(days))]
    assert ahead(dated(days)) == [pd.Timestamp("2024-03-29"), pd.Timestamp("2024-04-01")]
    with pytest.raises(pr.DataError, match="not evenly"):
        steps(dated(days.delete(slice(20, 32))))


@pytest.mark.parametrize("start", ["2024-03-28", "2024-10-24"])
@pytest.mark.parametrize(("step", "count"), [("1D", 3), ("1D", 6), ("1h", 74), ("1h", 99)])
def test_the_clocks_change(start, step, count):
    whole = pd.date_range(start, periods=count + 2, freq=step, tz="Europe/Berlin")
    times, kept = whole[:count], [0, count - 1]
    for frame in (pd.DataFrame(dated(times)), pl.DataFrame(dated(times.to_pydatetime().tolist()))):
        assert ahead(frame[::-1]) == whole[count:].tolist()
    assert ahead(dated(times.to_pydatetime().tolist())) == whole[count:].tolist()
    assert steps(dated([moment.isoformat() for moment in times])) == [*range(count)]
    ends = pd.Series([1.0, 2.0], times[kept])
    assert LEVEL.filter(ends, every=step).to_frame().index.equals(times)


def test_times_with_no_zone_cannot_show_that_the_clocks_changed():
    times = pd.date_range("2024-03-31", periods=5, freq="h", tz=ZoneInfo("Europe/Berlin"))
    with pytest.raises(pr.DataError, match="give the times their zone"):
        steps(dated(times.tz_localize(None)))


@pytest.mark.parametrize("freq", ["M", "Q", "W", "D", "h"])
def test_periods_stay_periods(freq):
    index = pd.period_range("2023-11", periods=6, freq=freq, name="period")
    series = pd.Series([1.0, 2, 3, 4], index[:4])
    pd.testing.assert_index_equal(LEVEL.smooth(series[::-1]).to_frame().index, index[:4])
    pd.testing.assert_index_equal(LEVEL.forecast(series, 2).to_frame().index, index[4:])
    assert LEVEL.smooth(series).to_frame("polars").columns == ["period", "x0", "x0_sd"]


def test_levels_of_an_index_name_sequences_and_times():
    days = pd.date_range("2024-01-01", periods=4)
    index = pd.MultiIndex.from_product([["a", "b"], days], names=["unit", "day"])
    frame = pd.DataFrame({"y": np.arange(8.0)}, index)
    assert LEVEL.filter(frame, by="unit").to_frame().index.equals(index)
    gappy = LEVEL.filter(frame.drop(index[[1, 6]]), by="unit", every="1d").to_frame()
    assert gappy.index.equals(index)
    assert list(gappy.columns) == ["x0", "x0_sd"]
    later = LEVEL.forecast(frame["y"].groupby("unit")).to_frame()
    assert later.index.tolist() == [(unit, pd.Timestamp("2024-01-05")) for unit in "ab"]


def test_which_column_is_the_time():
    days = ["2024-01-03", "2024-01-02", "2024-01-01"]
    built = ["2019-05-01"] * 3
    assert steps(dated(built)) == [0, 1, 2]
    assert steps(dated(days, built=built)) == [2, 1, 0]
    fleet = dated(["2019-05-01", "2019-05-01", "2018-01-01", "2018-01-01"], unit=[1, 1, 2, 2])
    assert steps(fleet, by="unit") == [0, 1, 2, 3]
    with pytest.raises(pr.DataError, match="dates in when, sent"):
        steps(dated(days, sent=days[::-1]))
    assert steps(dated(days, sent=days[::-1]), time="sent") == [0, 1, 2]
    assert steps(dated(days), exclude="when") == [0, 1, 2]
    assert steps(np.arange(3.0), time=[5, 3, 4]) == [1, 2, 0]


@pytest.mark.parametrize("clock", [{"hour": [22, 23, 0]}, {"at": ["22:00", "23:00", "0:00"]}])
def test_a_date_and_a_time_of_day_in_two_columns_are_one_time(clock):
    table = dated([date(2024, 1, 1), date(2024, 1, 1), date(2024, 1, 2)], **clock)
    assert LEVEL.forecast(table).to_frame()["when"].to_list() == [datetime(2024, 1, 2, 1)]


def test_names_and_times_may_be_given_apart_from_the_readings():
    units, nanoseconds = np.array([7, 5, 7, 5]), 1_700_000_000_000_000_000 + np.array([2, 1, 1, 2])
    assert steps([0, 1, 2, 3], by=units, time=nanoseconds) == [2, 0, 1, 3]
    series = pd.Series([0.0, 1, 2, 3])
    assert LEVEL.filter(series.groupby(units)).keys == [5, 7]
    assert steps(series[:3].set_axis(pd.to_timedelta([3, 0, 1], "s")), every=1) == [1, 2, None, 0]


def test_a_series_that_pandas_saved_is_read_with_its_dates(tmp_path):
    pd.Series([1, 2], pd.date_range("2024", periods=2), name="flow").to_csv(tmp_path / "r.csv")
    assert LEVEL.forecast(tmp_path / "r.csv").to_frame()["time"].to_list() == [date(2024, 1, 3)]
    (tmp_path / "bare.csv").write_text("2024-01-01,on\n2024-01-02,off\n2024-01-03,off\n")
    with pytest.raises(pr.DataError, match="add a first row"):
        pr.MarkovChain.fit(tmp_path / "bare.csv")


def test_sequences_must_share_a_step():
    daily, weekly = ["2024-01-01", "2024-01-02"], ["2024-01-01", "2024-01-08"]
    with pytest.raises(pr.DataError, match="different lengths"):
        NAMED.filter([dated(daily), dated(weekly)])
    with pytest.raises(pr.DataError, match="not evenly spaced"):
        NAMED.filter(dated(daily + weekly, unit=list("aabb")), by="unit")
    assert [*map(len, NAMED.filter([dated(daily), dated(weekly)], every="1d"))] == [2, 8]


def test_an_empty_row_of_a_dated_file_is_a_step_only_if_the_dates_leave_one(tmp_path):
    path = tmp_path / "r.csv"
    path.write_text("day,y\n2024-01-01,0\n2024-01-02,1\n\n2024-01-03,2\n")
    assert steps(path) == [0, 1, 2]
    path.write_text("day,y\n2024-01-01,0\n2024-01-02,1\n\n2024-01-04,2\n")
    assert steps(path) == steps(path, every="1d") == [0, 1, None, 2]
    path.write_text("id,day,y\na,2024-01-01,0\nb,2024-01-01,1\n\na,2024-01-02,2\n")
    assert steps(path, by="id") == [0, 2, 1]


@pytest.mark.parametrize(
    ("columns", "is_several"),
    [
        ({"id": [1, 1, 1, 2, 2, 2], "cycle": [1, 2, 3, 1, 2, 3]}, True),
        ({"id": ["a", None, None, "b", None, None], "t": [0, 0.1, 0.25, 0, 0.2, 0.3]}, True),
        ({"id": [1, 1, 1, 2, 2, 2], "left": [2, 1, 0, 2, 1, 0]}, True),
        ({"step": [1, 1, 2, 2, 3, 3], "id": [1, 2, 1, 2, 1, 2]}, True),
        ({"id": list("aaabbb"), "year": [2020, 2020, 2021] * 2, "month": [11, 12, 1] * 2}, True),
        ({"id": [1, 1, 1, 2, 2, 2], "day": [1, 2, 3, 1, 2, 3]}, True),
        ({"Year": [2020] * 3 + [2021] * 3, "Quarter": [2, 3, 4, 1, 2, 3]}, False),
        ({"day": [1, 1, 1, 2, 2, 2], "hour": [0, 8, 16, 0, 8, 16]}, False),
        ({"shift": list("aaabbb"), "row": [1, 2, 3, 4, 5, 6]}, False),
        ({"shift": list("aaabbb"), "noise": [0.1, 0.5, 0.7, 0.3, 0.4, 0.9]}, False),
    ],
)
def test_a_table_that_holds_several_sequences_is_refused(columns, is_several):
    table = columns | {"y": range(6)}
    assert steps(table, by=False) == [*range(6)]
    if is_several:
        with pytest.raises(pr.DataError, match="by='id'"):
            steps(table)
    else:
        assert steps(table) == [*range(6)]


def test_a_fleet_is_not_one_machine(shared):
    path = shared / "data" / "engines.csv"
    hmm = pr.HMM([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], sensors={"s11": pr.Gaussian([47, 48], sd=1)})
    with pytest.raises(pr.DataError, match="by='id'"):
        hmm.fit(path)
    assert hmm.viterbi(path, by="id").keys == [*range(1, 101)]
    assert hmm.fit(path, by="id").transition.probabilities[1, 0] < 0.005


def test_times_for_a_model_that_takes_them():
    table = dated(["2024-01-01 00:00:10", "2024-01-01 00:00:00", "2024-01-01 00:00:12.5"])
    readings = read(table, takes_times=True)
    assert readings.times.tolist() == [0, 10, 12.5]
    assert readings.times_ahead(2).tolist() == [[18.75, 25]]
    assert read(table, takes_times=True, time=False).times is None
    bare = read([1, 2], takes_times=True, every=0.5)
    assert (bare.times.tolist(), bare.times_ahead(1).tolist()) == ([0, 0.5], [[1]])


@pytest.mark.parametrize("seed", range(20))
def test_random_tables_against_sorting_by_hand(seed):
    rng = np.random.default_rng(seed)
    places = rng.permutation(60)[: rng.integers(2, 40)]
    units, times, rows = places // 12, places % 12, np.arange(len(places))
    table = {"unit": units, "t": 5 + times / 4, "y": rows, "u": rows + 100}
    readings = read(table, by="unit", time="t", every=0.25)
    expected, names = [], list(dict.fromkeys(units))
    for unit in names:
        own = dict(zip(times[units == unit], rows[units == unit], strict=True))
        expected.append([own.get(t, np.nan) for t in range(min(own), max(own) + 1)])
    whole = np.concatenate(expected)
    assert_allclose(readings.values[0].ravel(), whole)
    assert np.diff(readings.bounds).tolist() == [*map(len, expected)]

    inputs = Reader(numbers_channel(Names(["u"]), True))
    apart = [rows[units == unit] + 100 for unit in names]
    for given in (None, rows + 100, apart):
        pushes = inputs.read_beside(readings, given, gap=0)
        assert_allclose(pushes.values[0].ravel(), np.nan_to_num(whole + 100))
    longer = inputs.read_beside(readings, [np.append(own, 7) for own in apart])
    for span, own in zip(longer.spans, expected, strict=True):
        assert_allclose(longer.values[0][span].ravel(), [*np.add(own, 100), 7])
    for number, own in enumerate(expected):
        assert_allclose(readings.in_step_order(rows, number), pd.Series(own).ffill())


def test_the_last_row_needs_no_input_only_if_it_is_the_last_step():
    inputs = Reader(numbers_channel(Names(["u"]), False))
    readings = read(dated([1, 0, 3]), time="when", every=1)
    assert inputs.read_beside(readings, [10, 20], gap=0).values[0].ravel().tolist() == [20, 10, 0]
    with pytest.raises(pr.DataError, match="3 rows, but what goes with them has 2"):
        inputs.read_beside(read(dated([2, 1, 0]), time="when"), [10, 20])


def test_dated_inputs_must_be_in_the_order_of_the_readings():
    inputs, days = Reader(numbers_channel(Names(["u"]), False)), pd.date_range("2024", periods=3)
    pushes, readings = pd.Series([1.0, 2, 3], days), read(dated(days[::-1]))
    assert inputs.read_beside(readings, pushes[::-1]).values[0].ravel().tolist() == [1, 2, 3]
    with pytest.raises(pr.DataError, match="in the same order"):
        inputs.read_beside(readings, pushes)


def test_results_keep_their_names_and_times_when_sliced_or_pickled(tmp_path):
    hmm = pr.HMM([0.5, 0.5], [[1, 0], [0, 1]], sensors={"y": pr.Gaussian([0, 1], sd=1)})
    path = tmp_path / "r.csv"
    path.write_text("site,unit,day,y\nA,07,2024-01-02,1\nA,07,2024-01-01,0\nA,7,2024-01-01,1\n")
    several = pickle.loads(pickle.dumps(hmm.smooth(path, by=["site", "unit"])))
    assert several.keys == [("A", "07"), ("A", "7")]
    assert several[0][1:].to_frame()["day"].to_list() == [date(2024, 1, 2)]
    assert several.to_frame().columns[:3] == ["site", "unit", "day"]
    assert "Sequence site=A, unit=7" in str(several)


def test_a_tracker_does_not_pretend_to_read_times():
    with pytest.raises(pr.DataError, match="one step at a time"):
        NAMED.tracker(every="1d")


def test_inputs_matrices_and_labels_move_with_their_rows():
    order, pushes = [2, 0, 3, 1], np.array([1.0, -2, 3, 0])
    gains = np.array([1.0, 2, 3, 4]).reshape(4, 1, 1)
    table = pd.DataFrame(dated(pd.date_range("2024", periods=4), u=pushes, State=list("aabb")))

    def model(observation):
        return pr.Kalman(1, 1, observation, 1, 0, 10, control=1, readings=["y"], inputs=["u"])

    expected, shuffled = model(gains).smooth(table["y"].tolist(), pushes), table.iloc[order]
    assert_allclose(model(gains[order]).smooth(shuffled), expected)
    assert_allclose(model(gains[order]).smooth(shuffled[["when", "y"]], pushes[order]), expected)
    gappy = model(1).smooth(table.drop(1), every="1d")
    assert_allclose(gappy, model(1).smooth([0, None, 2, 3], [1, 0, 3]))
    fleet = pd.concat([shuffled.assign(unit=1), table.assign(unit=2)])
    for result in model(np.vstack([gains[order], gains])).smooth(fleet, by="unit"):
        assert_allclose(result, expected)

    counted = pr.HMM.count([0, 1, 2, 3], list("aabb"))
    assert pr.HMM.count(shuffled[["when", "y", "State"]]).transition == counted.transition
    apart = pr.HMM.count(shuffled[["when", "y"]], shuffled["State"].tolist())
    assert apart.transition == counted.transition
