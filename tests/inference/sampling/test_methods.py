import math
import pickle

import numpy as np
import pytest

import priory as pr
from tests.inference.sampling.models import SAMPLERS, assert_close, brute_force, diamond, random_net

every_sampler = pytest.mark.parametrize("sampler", SAMPLERS)


@pytest.fixture(autouse=True)
def _compiled(monkeypatch):
    monkeypatch.setattr(pr.settings, "compile", "always")


def causes(count, chance, effect):
    names = [f"C{i}" for i in range(count)]
    return pr.BayesNet(dict.fromkeys(names, chance) | {"E": effect(names)})


@every_sampler
def test_compiled_and_plain_kernels_make_the_same_draws(sampler, monkeypatch):
    net = causes(11, 0.2, lambda names: pr.NoisyOr(dict.fromkeys(names, 0.3), leak=0.1))
    belief = net.given(E=True, C0=pr.Likelihood({True: 3, False: 1}))
    compiled = belief.query("C0", "C1", method=sampler(200, seed=1))
    monkeypatch.setattr(pr.settings, "compile", "never")
    plain = belief.query("C0", "C1", method=sampler(200, seed=1))
    assert np.asarray(plain) == pytest.approx(np.asarray(compiled))
    assert np.asarray(plain.standard_error) == pytest.approx(np.asarray(compiled.standard_error))


@every_sampler
@pytest.mark.parametrize("zeros", [0, 0.4])
def test_random_networks_with_every_kind_of_finding(sampler, zeros):
    for seed in range(25):
        net = random_net(seed, zeros=zeros)
        case = net.sample(1, seed=seed).row(0, named=True)
        rng = np.random.default_rng(seed)
        likelihood = rng.random(len(net.states("V3"))) * 50
        weights = {
            "V5": np.equal(net.states("V5"), case["V5"]),
            "V4": np.isin(net.states("V4"), [case["V4"], 0]),
            "V3": likelihood,
        }
        belief = net.given(
            V5=case["V5"], V4={case["V4"], 0}, V3=pr.Likelihood(dict(enumerate(likelihood)))
        )
        method = sampler(8000, seed=seed)
        for name, estimate in belief.marginals(method=method).items():
            assert_close(estimate, brute_force(net, weights, name))
        joint = belief.query("V4", "V0", "V5", method=method)
        assert_close(joint, brute_force(net, weights, "V4", "V0", "V5"), errors=5)


@every_sampler
def test_states_are_labels_and_an_observed_target_is_certain(sampler):
    rows = [[0.1, 0.2, 0.7], [0.3, 0.4, 0.3], [0.8, 0.1, 0.1]]
    net = pr.BayesNet(
        [
            pr.Table("Gear", [1, 2, 3], [], [0.5, 0.3, 0.2]),
            pr.Table("Noise", [2, 1, 0], ["Gear"], rows),
        ]
    )
    method = sampler(20_000, seed=0)
    assert_close(net.given(Gear=1).query("Noise", method=method), [0.1, 0.2, 0.7])
    answers = net.given(Noise=0).marginals(method=method)
    assert_close(answers["Gear"], [35 / 46, 9 / 46, 1 / 23])
    assert answers["Noise"].to_dict() == {2: 0, 1: 0, 0: 1}
    assert answers["Noise"].standard_error.to_dict() == {2: 0, 1: 0, 0: 0}


@every_sampler
def test_every_variable_observed(sampler):
    belief = diamond().given(dict.fromkeys("ABCDE", True))
    assert belief.query("A", method=sampler(100, seed=0))[True] == 1


@every_sampler
def test_one_seed_gives_one_answer_for_any_threads_and_any_question(sampler, monkeypatch):
    belief, method = diamond().given(D=True), sampler(70_001, seed=5)
    monkeypatch.setattr(pr.settings, "threads", 1)
    alone = belief.query("A", method=method)
    monkeypatch.setattr(pr.settings, "threads", 3)
    shared = belief.marginals(method=method)["A"]
    assert alone.to_dict() == shared.to_dict()
    assert alone.standard_error.to_dict() == shared.standard_error.to_dict()
    assert belief.query("A", method=sampler(70_001, seed=6))[True] != alone[True]


@every_sampler
def test_impossible_evidence_is_noticed_away_from_the_question(sampler):
    lamp = {(True, True): 1, (True, False): 1, (False, True): 1, (False, False): 0}
    net = pr.BayesNet(
        {
            "Mains": 0.9,
            "Battery": 0.6,
            "Lamp | Mains, Battery": lamp,
            "Glow | Lamp": {True: 1, False: 0},
            "Reading | Lamp": {True: 0.8, False: 0.1},
        }
    )
    for lit in ("Lamp", "Glow"):
        with pytest.raises(pr.ImpossibleEvidence):
            net.given({"Mains": False, "Battery": False, lit: True}).query(
                "Reading", method=sampler(100, seed=0)
            )


@pytest.mark.parametrize(
    ("sampler", "message"),
    [(pr.Rejection, "no sample was accepted"), (pr.LikelihoodWeighting, "weight zero")],
)
def test_evidence_that_is_only_rare_is_not_called_impossible(sampler, message):
    net = pr.BayesNet({"A": 1e-12, "B | A": {True: 1, False: 0}})
    with pytest.raises(pr.NotConverged, match=message):
        net.given(B=True).query("A", method=sampler(1000, seed=0))


@pytest.mark.parametrize("sampler", [pr.LikelihoodWeighting, pr.Gibbs])
def test_weights_do_not_underflow(sampler):
    signs = {f"F{i} | Class": {True: 0.1, False: 0.01} for i in range(1000)}
    signs |= {f"G{i} | Class": {True: 0.01, False: 0.1} for i in range(1001)}
    net = pr.BayesNet({"Class": 0.5} | signs)
    belief = net.given(dict.fromkeys(net.variables[1:], True))
    estimate = belief.query("Class", method=sampler(4000, seed=0))
    assert_close(estimate, [1 / 11, 10 / 11])
    assert estimate.standard_error[True] < 0.01


@every_sampler
@pytest.mark.parametrize("leak", [0, 0.01])
@pytest.mark.parametrize("seen", [True, False])
def test_a_noisy_or_with_200_causes(sampler, leak, seen):
    net = causes(200, 0.01, lambda names: pr.NoisyOr(dict.fromkeys(names, 0.4), leak=leak))
    quiet = (1 - leak) * 0.996**199
    joint = np.array([0.01, 0.99]) * [abs(seen - quiet * 0.6), abs(seen - quiet)]
    method = sampler(6000, seed=3)
    assert_close(net.given(E=seen).query("C7", method=method), joint / joint.sum())
    assert_close(net.query("E", method=method), [1 - quiet * 0.996, quiet * 0.996])


@every_sampler
@pytest.mark.parametrize("states", [["none", "mild", "high"], ["high", "mild", "none"]])
def test_a_noisy_max_agrees_with_its_full_table(sampler, states):
    effects = {"mild": 0.2, "high": 0.1}
    net = causes(
        10, 0.3, lambda names: pr.NoisyMax(dict.fromkeys(names, effects), states, effects, "none")
    )
    method = sampler(20_000, seed=0)
    for finding in (set(states), {"none", "high"}, {"mild"}):
        truth = brute_force(net, {"E": [state in finding for state in states]}, "C0", "E")
        assert_close(net.given(E=finding).query("C0", "E", method=method), truth)


@every_sampler
def test_more_states_than_fit_in_a_byte(sampler):
    prior = np.arange(300) / np.arange(300).sum()
    rows = np.where(np.arange(300)[:, None] < 256, [0.01, 0.99], [0.9, 0.1])
    net = pr.BayesNet([pr.Table("A", range(300), [], prior), pr.Table("B", [1, 0], ["A"], rows)])
    estimate = net.given(B=1).query("A", method=sampler(50_000, seed=0))
    assert_close(estimate, brute_force(net, {"B": [1, 0]}, "A"), errors=5)


def test_a_network_too_large_for_exact_inference():
    rng = np.random.default_rng(0)
    tables = []
    for own in range(400):
        parents = [f"V{p}" for p in rng.permutation(own)[:4]]
        tables.append(
            pr.Table(f"V{own}", [0, 1], parents, rng.dirichlet([6, 6], [2] * len(parents)))
        )
    sensors = [
        pr.Table(f"S{i}", [0, 1], [f"V{i}"], [[0.99, 0.01], [0.98, 0.02]]) for i in range(400)
    ]
    belief = pr.BayesNet(tables + sensors).given({table.name: 0 for table in sensors})
    with pytest.raises(pr.TooLarge):
        belief.query("V399")
    estimates = [belief.query("V399", method=sampler(4000, seed=0)) for sampler in SAMPLERS[1:]]
    errors = [estimate.standard_error[0] for estimate in estimates]
    assert abs(estimates[0][0] - estimates[1][0]) < 4 * math.hypot(*errors) < 0.06


@every_sampler
def test_an_estimate_prints_and_pickles_with_its_errors(sampler):
    method = pickle.loads(pickle.dumps(sampler(1000, seed=0)))
    assert method == sampler(1000, seed=0)
    estimate = pickle.loads(pickle.dumps(diamond().given(E=True).query("A", method=method)))
    assert isinstance(estimate, pr.Distribution)
    assert f"{estimate.standard_error[True]:.4f}" in str(estimate)
    assert f"{round(estimate.effective_samples):,} effective samples" in estimate._repr_html_()
    assert ("R-hat" in str(estimate)) == (sampler is pr.Gibbs)


@pytest.mark.parametrize(
    "arguments",
    [
        {"n": 0},
        {"n": 2.5},
        {"n": 1e30},
        {"seed": -1},
        {"seed": "a"},
        {"chains": 0},
        {"burn_in": -1},
    ],
)
def test_bad_settings_are_refused(arguments):
    with pytest.raises(pr.ModelError):
        pr.Gibbs(**arguments)


def test_an_answer_with_too_many_entries_is_refused():
    net = pr.BayesNet({f"V{i}": 0.5 for i in range(70)})
    with pytest.raises(pr.TooLarge, match="fewer variables"):
        net.query(*net.variables, method=pr.Rejection(10))


@pytest.mark.parametrize("sampler", [pr.Rejection, pr.LikelihoodWeighting, pr.Gibbs])
def test_impossible_evidence_names_a_minimal_conflict(sampler):
    copy, loose = {True: 1, False: 0}, {True: 0.7, False: 0.2}
    net = pr.BayesNet({"A": 0.5, "B | A": copy, "C | A": copy, "D | A": loose})
    with pytest.raises(pr.ImpossibleEvidence) as caught:
        net.given(D=True, B=True, C=False).query("A", method=sampler(100, seed=0))
    assert caught.value.findings == {"B": True, "C": False}


def test_gibbs_names_a_minimal_conflict_beyond_exact_inference(monkeypatch):
    monkeypatch.setattr(pr.settings, "memory_limit", 20_000_000)
    monkeypatch.setattr(pr.settings, "time_limit", 0.01)
    monkeypatch.setattr(pr.settings, "compile", "always")
    rows = np.array([[[0.6, 0.4], [0.5, 0.5]], [[0.5, 0.5], [0.4, 0.6]]])
    tables = [pr.Table("A", [0, 1], [], [0.5, 0.5])]
    tables += [pr.Table(name, [0, 1], ["A"], np.eye(2)) for name in "BC"]
    for i, j in np.ndindex(22, 22):
        parents = [f"G{a}_{b}" for a, b in ((i - 1, j), (i, j - 1)) if min(a, b) >= 0]
        tables.append(pr.Table(f"G{i}_{j}", [0, 1], parents, rows[(0,) * (2 - len(parents))]))
    belief = pr.BayesNet(tables).given(G21_21=0, B=0, C=1)
    with pytest.raises(pr.TooLarge):
        belief.sample(1)
    with pytest.raises(pr.ImpossibleEvidence) as caught:
        belief.query("A", method=pr.Gibbs(100, seed=0))
    assert caught.value.findings == {"B": 0, "C": 1}
