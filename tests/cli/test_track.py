import io
import subprocess
import sys

import click
import polars as pl
import pytest
from numpy.testing import assert_allclose

import priory as pr
from priory.cli.track import track

pytestmark = pytest.mark.slow

STATES = ["State=good", "State=worn", "State=failing"]
FIRST, SECOND = {"noise": ["quiet", None, "hum"], "heat": [60, None, 70]}, {"noise": ["rattle"]}


@pytest.fixture
def run(tmp_path):
    def call(model, text, **options):
        (tmp_path / "in.csv").write_text(text)
        files = {"readings": str(tmp_path / "in.csv"), "output": str(tmp_path / "out.csv")}
        click.Context(track).invoke(track, model=model, **files, **options)
        if ";" in text:
            return pl.read_csv(tmp_path / "out.csv", separator=";", decimal_comma=True)
        return pl.read_csv(tmp_path / "out.csv")

    return call


def test_the_command_reads_a_pipe_and_keeps_an_empty_row():
    command = [sys.executable, "-m", "priory", "track", "machine", "-", "--smooth"]
    text = "time,noise,heat\n1,quiet,60\n\n3,hum,70\n\n"
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
    table = pl.read_csv(io.StringIO(done.stdout))
    assert table["time"].to_list() == [1, None, 3]
    assert_allclose(table.select(STATES), pr.example("machine").smooth(FIRST))
    assert "does not name: time" in done.stderr


@pytest.mark.parametrize(
    ("text", "order"),
    [
        ("id,noise,heat\na,quiet,60\n\na,hum,70\nb,rattle,\n", [0, 1, 2, 3]),
        ("Log\n\nID;Noise;Heat\na;quiet;60,0\n;;\n;hum;70\n;;\n\nb ;rattle;NA\n", [0, 1, 2, 3]),
        ("id,noise,heat\na,quiet,60\nb,rattle,\na,,\na,hum,70\n", [0, 3, 1, 2]),
    ],
)
def test_a_column_separates_sequences(run, text, order):
    hmm = pr.example("machine")
    expected = pl.concat([beliefs.to_frame() for beliefs in hmm.filter([FIRST, SECOND])])
    assert_allclose(run("machine", text, sequence="id").select(STATES), expected[order])
    path = [state for one in hmm.viterbi([FIRST, SECOND]) for state in one.states]
    decoded = run("machine", text, sequence="id", decode=True)["likeliest_state"]
    assert decoded.to_list() == [path[row] for row in order]


def test_a_kalman_model(run):
    table = run("vehicle", "speedometer,gps\n10,1\n\n,22\n", smooth=True)
    expected = pr.example("vehicle").smooth([[1, 10], None, [22, None]])
    assert_allclose(table.select("position_mean", "speed_mean"), expected.means)
    assert_allclose(table.select("position_sd", "speed_sd"), expected.deviations)


def test_a_dynamic_network(run):
    text, expected = "Heat\nhot\n\nhot\n", pr.example("wear").filter({"Heat": ["hot", None, "hot"]})
    assert_allclose(run("wear", text).drop("Heat"), expected)
    assert_allclose(run("wear", text, particles=3000, seed=0).drop("Heat"), expected, atol=0.06)


def test_sequences_of_the_other_models(run):
    dbn, kalman = pr.example("wear"), pr.example("vehicle")
    text = "id,Heat,gps,speedometer\n1,hot,1,9\n2,normal,5,\n1,hot,12,\n"
    expected = pl.concat(dbn.smooth([{"Heat": ["hot", "hot"]}, {"Heat": ["normal"]}]))
    assert_allclose(run("wear", text, sequence="id", smooth=True)[:, 4:], expected[[0, 2, 1]])
    first, second = kalman.filter([[1, 9], [12, None]]), kalman.filter([[5, None]])
    positions = [first.means[0, 0], second.means[0, 0], first.means[1, 0]]
    assert_allclose(run("vehicle", text, sequence="id")["position_mean"], positions)


@pytest.mark.parametrize("model", ["machine", "vehicle", "wear"])
@pytest.mark.parametrize("sequence", [None, "id"])
def test_a_file_with_no_rows(run, model, sequence):
    assert run(model, "id,noise,heat,gps,speedometer\n", sequence=sequence).height == 0


@pytest.mark.parametrize(
    ("model", "text", "options", "message"),
    [
        ("wear", "id,Wear\na,low\nb,low\nb,high\n", {"sequence": "id"}, "Sequence b in .*row 4"),
        ("wear", "id,Wear\na,low\nb,lo\n", {"sequence": "id"}, "row 3, column Wear"),
        ("wear", "id,Wear\na,low\nb,low\n\na,low\n", {"sequence": "id"}, "row 4.*any sequence"),
        ("wear", "id,Wear\n,low\nb,low\n", {"sequence": "id"}, "row 2.*any sequence"),
        ("wear", "unit,Wear\na,low\n", {"sequence": "units"}, "Did you mean 'unit'"),
        ("wear", "Wear\nlow\n", {"decode": True}, "takes an HMM"),
        ("vehicle", "gps\n1\n", {"particles": 5}, "exactly"),
        ("burglary", "John\nyes\n", {}, "holds a BayesNet"),
    ],
)
def test_a_refusal_writes_nothing(run, tmp_path, model, text, options, message):
    with pytest.raises(pr.PrioryError, match=message):
        run(model, text, **options)
    assert not (tmp_path / "out.csv").exists()


def test_one_task_at_a_time(run):
    with pytest.raises(click.BadParameter):
        run("machine", "noise\nhum\n", smooth=True, decode=True)


DATED = "id,day,noise,heat\na,03/01/2024,hum,70\nb,13/01/2024,rattle,\na,01/01/2024,quiet,60\n"


def test_dated_rows_keep_their_order_and_their_spelling(run):
    machine = pr.example("machine")
    table = run("machine", DATED, sequence="id", every="1d", smooth=True)
    assert table.columns == ["id", "day", "noise", "heat", *STATES]
    assert table["day"].to_list() == ["03/01/2024", "13/01/2024", "01/01/2024"]
    first, second = (machine.smooth(own).probabilities for own in (FIRST, SECOND))
    assert_allclose(table.select(STATES), [first[2], second[0], first[0]])
    with pytest.raises(pr.DataError, match="not evenly spaced"):
        run("machine", DATED)
    assert run("machine", DATED, no_time=True).height == 3
    with pytest.raises(pr.ImpossibleEvidence, match="row 2"):
        run("wear", "day,Wear\n2024-01-02,high\n2024-01-01,low\n")


def test_a_forecast_has_its_times_states_and_readings(run):
    table = run("machine", DATED, sequence="id", every="1d", forecast=2)
    assert table["id"].to_list() == ["a", "a", "b", "b"]
    assert table["day"].to_list() == ["2024-01-04", "2024-01-05", "2024-01-14", "2024-01-15"]
    expected = pr.example("machine").forecast(FIRST, 2)
    assert_allclose(table[:2].select(STATES), expected)
    assert_allclose(table[:2]["heat_sd"], expected.readings["heat"].sd)
    assert_allclose(table[:2].select("^noise=.*$"), expected.readings["noise"])

    table = run("vehicle", "gps\n1\n12\n", forecast=1)
    expected = pr.example("vehicle").forecast({"gps": [1, 12]})
    assert table["step"].to_list() == [2]
    assert_allclose(table["gps_sd"] ** 2, expected.reading_covariances[:, 0, 0])


def test_a_chain_fills_its_gaps(run):
    chain = pr.example("weather")
    first = chain.states[0]
    table = run("weather", f"State\n{first}\n\n{first}\n", smooth=True, start=first)
    assert_allclose(table[:, 1:], chain.smooth([first, None, first], first))
