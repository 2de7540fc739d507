"""Fitting and sampling models over time."""

import polars as pl
import pytest
from click.testing import CliRunner

import priory as pr
from priory.cli.fit import fit
from priory.cli.sample import sample
from priory.cli.track import track

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command, line, *paths):
    return CliRunner().invoke(command, line.format(*paths).split(), catch_exceptions=False)


def fitted(line, *paths):
    done = run(fit, f"{line} -o fitted.toml", *paths)
    assert done.exit_code == 0, done.output
    return pr.load("fitted.toml")


@pytest.mark.parametrize("model", ["machine", "vehicle", "wear", "weather"])
def test_a_sample_is_tracked_and_fitted_as_it_is(model):
    example = pr.example(model)
    start = f"--start {example.states[0]}" if model == "weather" else ""
    run(sample, f"{model} --steps 200 --seed 3 {start} -o run.csv")
    table = pl.read_csv("run.csv")
    drawn = example.sample(200, seed=3, **({"start": example.states[0]} if start else {}))
    last = drawn if start else drawn.readings[:, -1] if model == "vehicle" else drawn[:, -1]
    assert table[:, -1].to_list() == list(last)
    assert len(run(track, f"{model} run.csv {start}").stdout.splitlines()) == 201
    assert type(fitted(f"{model} run.csv")) is type(example)


def test_fixed_parts_stay_and_a_fit_that_stops_short_says_so():
    run(sample, "machine -n 300 --seed 1 -o run.csv")
    done = run(fit, "machine run.csv --fixed transition --max-iterations 1 -o fitted.toml")
    assert done.stderr.splitlines()[-1].startswith("priory: warning: The fit has not converged.")
    assert pr.load("fitted.toml").transition == pr.example("machine").transition
    assert "warning" not in run(fit, "machine run.csv").stderr


def test_a_new_chain_from_dated_journeys():
    rows = ["u,2024-01-02,buy", "v,2024-01-01,look", "u,2024-01-01,look", "v,2024-01-02,look"]
    with open("log.csv", "w") as file:
        file.write("\n".join(["user,day,page", *rows]))
    expected = pr.MarkovChain.fit([["look", "buy"], ["look", "look"]])
    assert fitted("chain log.csv --by user") == expected
    assert fitted("chain log.csv --by user --readings page --states look,buy").states[0] == "look"
    with pytest.raises(pr.DataError, match="--readings"):
        run(fit, "chain log.csv --no-time")


def test_a_new_hmm_with_and_without_labels():
    run(sample, "machine -n 400 --seed 2 -o run.csv")
    sensors = {"noise": pr.Categorical, "heat": pr.Gaussian}
    kinds = "--sensor noise=categorical --sensor heat=gaussian"
    assert fitted(f"hmm run.csv --labels State {kinds}") == pr.HMM.count("run.csv", sensors=sensors)
    learnt = fitted("hmm run.csv --readings heat --emission gaussian --states cool,hot")
    assert learnt == pr.HMM.learn("run.csv", ["cool", "hot"], sensors={"heat": pr.Gaussian})


def test_the_published_earthquake_regimes(shared):
    path = shared / "data" / "quakes.csv"
    hmm = fitted("hmm {} --time year --states 3 --emission poisson", path)
    assert hmm.log_likelihood(path) == pytest.approx(-328.5275, abs=1e-3)


@pytest.mark.parametrize(
    ("command", "line", "message"),
    [
        (fit, "hmm run.csv --readings heat", "how many states"),
        (fit, "hmm run.csv --states 2 --sensor heat=normal", "COLUMN=KIND"),
        (fit, "machine run.csv --slope", "--slope does not apply"),
        (fit, "noise->State run.csv --every 1d", "--every does not apply"),
        (fit, "machine run.csv --time a --no-time", "Choose one"),
        (track, "machine run.csv --gate 0.99", "--gate does not apply"),
        (sample, "machine -g State=good", "--given does not apply"),
        (sample, "burglary --start yes", "--start does not apply"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(command, line, message):
    run(sample, "machine -n 20 --seed 0 -o run.csv")
    done = run(command, line)
    assert (done.exit_code, message in done.stderr) == (2, True)


def test_the_published_structural_models(shared):
    nile = fitted("structural {} --time year", shared / "data" / "nile.csv")
    assert nile.observation_noise.item() == pytest.approx(15_099, rel=1e-3)
    assert nile.process_noise.item() == pytest.approx(1469.1, rel=1e-3)
    path = shared / "data" / "co2.csv"
    fitted("structural {} --slope --seasons 12", path)
    run(track, "fitted.toml {} --forecast 24 -o ahead.csv", path)
    last = pl.read_csv("ahead.csv").row(-1, named=True)
    assert last["date"] == "2003-12-01"
    assert (last["co2_mean"], last["co2_sd"]) == pytest.approx((374.01, 1.24), abs=0.01)


def test_a_model_in_continuous_time_takes_uneven_times_and_a_gate():
    walk = pr.Kalman.continuous(0, 0.5, 1, 1, 0, 10, states=["y"], readings=["y"])
    pr.save(walk, "walk.toml")
    times = [f"2024-01-01 00:00:{second:02}" for second in (9, 0, 2, 3)]
    pl.DataFrame({"at": times, "y": [1, 0, 90, 2]}).write_csv("r.csv")
    run(track, "walk.toml r.csv --gate 0.999 -o out.csv")
    table = pl.read_csv("out.csv")
    assert table["rejected"].to_list() == [False, False, True, False]
    expected = walk.filter([0, None, 2, 1], time=[0, 2, 3, 9]).means.ravel()
    assert table["y_mean"].to_list() == pytest.approx(expected[[3, 0, 1, 2]])

    run(sample, "walk.toml -n 400 --every 4 --seed 0 -o run.csv")
    assert pl.read_csv("run.csv").columns == ["true_y", "y"]
    again = fitted("walk.toml run.csv --every 4 --fixed observation_noise --free drift")
    assert again.observation_noise.item() == 1
    assert again.diffusion.item() == pytest.approx(0.5, rel=0.3)
    assert again.drift.item() != 0


def test_a_chain_is_tracked_on_the_column_that_it_was_fitted_to():
    with open("log.csv", "w") as file:
        file.write("day,state,sky\n2024-01-01,WA,sun\n2024-01-02,WA,rain\n2024-01-03,WA,sun\n")
    fitted("chain log.csv --readings sky")
    done = run(track, "fitted.toml log.csv --readings sky")
    assert done.stdout.splitlines()[:2] == [
        "day,state,sky,State=rain,State=sun",
        "2024-01-01,WA,sun,0.0,1.0",
    ]
    ahead = run(track, "fitted.toml log.csv --readings sky --forecast 1").stdout
    assert ahead.splitlines()[1] == "2024-01-04,1.0,0.0"
    with pytest.raises(pr.ModelError, match="one column"):
        run(track, "machine log.csv --readings sky")


def test_sensors_need_no_kind_where_python_needs_none():
    pl.DataFrame({"a": [0.5, 0.7, 3.1, 3.4], "b": [1.5, 1.2, 9.1, 9.6]}).write_csv("two.csv")
    learnt = pr.HMM.learn("two.csv", 1)
    assert fitted("hmm two.csv --states 1") == learnt
    assert fitted("hmm two.csv --states 1 --sensor a --sensor b") == learnt
    assert [own.kind for own in learnt.fit_report.columns.values()] == ["continuous"] * 2
