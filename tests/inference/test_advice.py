"""What a refusal advises, works."""

import re

import numpy as np
import pytest
from click.testing import CliRunner

import priory as pr
from priory.cli.diagnose import diagnose
from priory.cli.predict import predict
from priory.cli.query import query
from priory.cli.sample import sample
from tests.inference.sampling.models import lattice
from tests.random_networks import grid_with_zeros

pytestmark = pytest.mark.filterwarnings("ignore:These draws are approximate")

QUICK = pr.Anytime(0.02, seed=0)
NET, EVIDENCE = grid_with_zeros(17, 4)
EVIDENCE |= {"G16_16": 0}
ROWS = {name: [state] for name, state in EVIDENCE.items()}
QUESTIONS = {
    "marginals": lambda belief: belief.marginals()["G9_9"].standard_error,
    "query": lambda belief: belief.query("G15_15", "G3_3").standard_error,
    "event": lambda belief: belief.probability_of({"G15_15": 0}, {"G3_3": 1}).standard_error,
    "evidence": lambda belief: belief.probability.standard_error,
    "mpe": lambda belief: belief.mpe().upper_bound,
    "marginal_map": lambda belief: belief.marginal_map("G15_15").upper_bound,
    "sample": lambda belief: belief.sample(3).to_numpy(),
    "next_tests": lambda belief: belief.next_tests("G15_15")[0].bits,
    "impact": lambda belief: belief.impact("G15_15", 0)[0].change,
}


@pytest.fixture(autouse=True)
def _compiled(monkeypatch):
    monkeypatch.setattr(pr.settings, "compile", "always")


@pytest.fixture
def cramped(monkeypatch):
    monkeypatch.setattr(pr.settings, "memory_limit", "600kB")
    monkeypatch.setattr(pr.settings, "time_limit", 1e-4)


def advice(ask):
    with pytest.raises((pr.TooLarge, pr.NotConverged)) as refusal:
        ask()
    return str(refusal.value)


@pytest.mark.slow
@pytest.mark.usefixtures("cramped")
@pytest.mark.parametrize("question", QUESTIONS)
def test_past_the_limits(question):
    ask, belief = QUESTIONS[question], NET.given(EVIDENCE)
    assert "belief.using(Anytime())" in advice(lambda: ask(belief))
    assert np.isfinite(np.asarray(ask(belief.using(QUICK)), float)).all()


@pytest.mark.usefixtures("cramped")
def test_predict_past_the_limits():
    assert "give predict method=Anytime()" in advice(lambda: NET.predict(ROWS, "G15_15"))
    row = NET.predict(ROWS, "G15_15", method=QUICK).row(0, named=True)
    assert row["G15_15=0"] + row["G15_15=1"] == pytest.approx(1)
    assert row["G15_15=0_se"] >= 0
    assert row["log_likelihood"] < 0


@pytest.mark.usefixtures("cramped")
@pytest.mark.parametrize(
    ("command", "words", "mark"),
    [
        (query, [], "Standard error"),
        (query, ["G15_15", "G3_3", "--joint", "--json"], "log_probability_bounds"),
        (query, ["--mpe", "--json"], "is_optimal"),
        (diagnose, ["G15_15"], "Standard error"),
        (sample, ["-n", "2"], "G16_16"),
        (predict, ["-t", "G15_15"], "log_likelihood_se"),
    ],
)
def test_commands_past_the_limits(command, words, mark, tmp_path):
    pr.save(NET, model := tmp_path / "grid.bif")
    (rows := tmp_path / "rows.csv").write_text("G16_16\n0\n")
    words = [str(model), *([str(rows)] if command is predict else ["-g", "G16_16=0"]), *words]
    assert "add --method anytime" in str(CliRunner().invoke(command, words).exception)
    words += ["--method", "anytime", "--seconds", "0.02"]
    assert mark in CliRunner().invoke(command, words, catch_exceptions=False).output


@pytest.mark.slow
def test_an_answer_that_no_method_has_room_for():
    net = pr.BayesNet({f"V{i}": 0.5 for i in range(45)})
    for belief in (net, net.using(QUICK), net.using(pr.Rejection(10))):
        message = advice(lambda belief=belief: belief.query(*net.variables))
        assert message.endswith("Ask for fewer variables at once.")
        assert belief.query(*net.variables[:3]).probabilities.sum() == pytest.approx(1)


@pytest.mark.slow
def test_samplers_that_fail_name_a_method_that_does_not():
    apart = {(0, 0): 1, (0, 1): 1, (1, 0): 1, (1, 1): 0}
    tied = pr.MarkovNet([pr.Factor(apart, [f"X{i}", f"X{j}"]) for i in range(40) for j in range(i)])
    rare = pr.BayesNet({"X0": 1e-12, "Y | X0": {True: 1, False: 0}}).given(Y=True)
    for belief, name, method, truth in (
        (rare, "X0", pr.Rejection(100, seed=0), 1),
        (rare, "X0", pr.LikelihoodWeighting(100, seed=0), 1),
        (tied, "X0", pr.Gibbs(100, seed=0), 40 / 41),
        (lattice(26, agree=8), "X5_5", pr.Gibbs(400, chains=2, seed=0), 0.5),
    ):
        message = advice(lambda: belief.query(name, method=method))  # noqa: B023
        assert re.findall(r"Use (\w+)", message) == ["Anytime"]
        answer = belief.query(name, method=pr.Anytime(0.5, seed=0))
        error = np.asarray(answer.standard_error)[0]
        assert abs(answer.probabilities[0] - truth) <= 5 * error + 1e-9


def test_weights_with_a_heavy_tail_widen_the_errors(shared):
    high = dict.fromkeys(["HRBP", "CVP", "MINVOL", "PCWP"], "HIGH")
    belief = pr.load(shared / "networks" / "alarm.bif.gz").given(
        high, PRESS="LOW", HRSAT="LOW", HISTORY="FALSE", EXPCO2="ZERO"
    )
    for seed in range(120, 140):
        answer = belief.query("ERRLOWOUTPUT", method=pr.LikelihoodWeighting(seed=seed))
        assert (
            abs(answer["FALSE"] - 0.657)
            < (1 if seed == 129 else 3) * answer.standard_error["FALSE"]
        )
