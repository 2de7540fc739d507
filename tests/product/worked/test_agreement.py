"""On random small models, each answer is the ordinary call's."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

import priory as pr
from priory import explain_d_separation, explain_independence
from priory.display.blocks import Equation, Grid
from priory.display.formulas import Ratio
from priory.graphs import worked as separation
from priory.networks.worked import events
from tests.decisions.test_random_diagrams import case
from tests.random_networks import brute_force, random_evidence, random_net, random_rows


def agrees(worked, expected):
    assert all(isinstance(p, Fraction) for p in worked.answer.values())
    assert {key: float(p) for key, p in worked.answer.items()} == approx(dict(expected), abs=1e-9)
    assert all((str(worked), worked.markdown(), worked.latex(), worked.html()))


def beliefs(count, undirected=False):
    for seed in range(count):
        net = random_net(seed, 5)
        evidence = random_evidence(net, seed)
        if undirected:
            net = pr.MarkovNet([table.factor for table in net.tables] + [net.tables[0].factor])
        yield seed, net, net.given(evidence), net.variables[: 1 + seed % 2]


@pytest.mark.slow
@pytest.mark.parametrize("undirected", [False, True])
@pytest.mark.parametrize("method", [None, pr.Elimination(), pr.Enumeration()], ids=str)
def test_exact_methods(method, undirected):
    for _, _, belief, asked in beliefs(35, undirected):
        if belief.evidence and method is None:
            assert float(belief.explain_probability().answer) == approx(belief.probability)
        if belief.probability:
            agrees(belief.explain(*asked, method=method), belief.query(*asked))
        else:
            with pytest.raises(pr.ImpossibleEvidence):
                belief.explain(*asked, method=method)


@pytest.mark.slow
@pytest.mark.parametrize("sampler", [pr.Rejection, pr.LikelihoodWeighting])
def test_a_seed_gives_the_draws_of_the_query(sampler):
    compared = 0
    for seed, _, belief, asked in beliefs(40):
        method = sampler(30, seed=seed)
        try:
            expected = belief.query(*asked, method=method)
        except pr.PrioryError as refusal:
            with pytest.raises(type(refusal)):
                belief.explain(*asked, method=method)
        else:
            agrees(belief.explain(*asked, method=method), expected)
            compared += 1
    assert compared > 20


@pytest.mark.parametrize("sampler", [pr.Rejection, pr.LikelihoodWeighting, pr.Gibbs])
def test_long_runs_are_summarised(sampler):
    belief, method = pr.example("diamond").given(E=True), sampler(4000, seed=1)
    worked = belief.explain("A", method=method)
    assert float(worked.answer[True]) == approx(belief.query("A", method=method)[True])
    assert len(str(worked)) < 10_000


@pytest.mark.parametrize("undirected", [False, True])
def test_a_gibbs_step_is_the_conditional_given_the_rest(undirected):
    for _, net, _, (name, *_) in beliefs(30, undirected):
        state = net.mpe().states
        others = {key: value for key, value in state.items() if key != name}
        agrees(net.explain_gibbs_step(name, state), net.given(others).query(name))


def picks(worked):
    """For each sweep that is worked out, the state that each variable is given."""
    return [
        {
            str(row[0])[2:].split(" |")[0].rstrip(")"): str(row[-1])
            for row in step.blocks[-1].rows
            if row[0]
        }
        for step in worked.steps
        if step.title.startswith("Sweep")
    ]


@pytest.mark.slow
@pytest.mark.parametrize("undirected", [False, True])
def test_the_sweeps_shown_are_those_of_the_querys_chains(undirected):
    compared = tied = 0
    for seed, _, belief, asked in beliefs(40, undirected):
        if not belief.probability:
            continue
        method = pr.Gibbs(24, burn_in=0, chains=2, seed=seed)
        worked = belief.explain(*asked, method=method)
        (samples,) = (step.blocks[0] for step in worked.steps if step.title == "Samples")
        for picked, row in zip(picks(worked), samples.rows, strict=False):
            assert picked.items() <= dict(zip(samples.header, map(str, row), strict=True)).items()
            compared += len(picked)
        tied += "redrawn together" in str(worked)
        if "would not trust" not in str(worked):
            agrees(worked, belief.query(*asked, method=method))
    assert compared > 100
    assert tied > 3


def test_a_textbook_chain_settles_on_the_posterior():
    belief = pr.example("diamond").given(E=True)
    worked = belief.explain_gibbs_run("A", sweeps=1200, burn_in=20, seed=3, order=["D", "C"])
    assert float(worked.answer[True]) == approx(2 / 3, abs=0.07)
    assert list(picks(worked)[0]) == ["D", "C", "A", "B"]
    assert str(belief.explain_gibbs_run("A", seed=3)) == str(belief.explain_gibbs_run("A", seed=3))


@pytest.mark.slow
@pytest.mark.parametrize("undirected", [False, True])
@pytest.mark.parametrize("small_table", [16, 0])
def test_events_and_joint_tables(small_table, undirected, monkeypatch):
    monkeypatch.setattr(events, "_SMALL_TABLE", small_table)
    for seed, net, belief, asked in beliefs(25, undirected):
        rng = np.random.default_rng(seed)
        listed = [
            {
                name: {state for state in net.states(name) if rng.random() < 0.6}
                for name in rng.permutation(net.variables)[: rng.integers(3)].tolist()
            }
            for _ in range(1 + seed % 3)
        ]
        if not belief.probability:
            continue
        joint = net.query(*net.variables)
        for source in (belief, joint, joint.given(belief.evidence)):
            worked = source.explain_probability_of(*listed)
            assert float(worked.answer) == approx(source.probability_of(*listed), abs=1e-9)
            assert worked.latex()
        assert joint.given(belief.evidence).explain(*asked).answer == approx(
            dict(belief.query(*asked))
        )


def test_a_bare_graph_makes_the_factors_that_its_network_does():
    for seed in range(30):
        net = random_net(seed, 7)
        if len(net.variables) < 3:
            continue
        asked, seen, *rest = np.random.default_rng(seed).permutation(net.variables).tolist()
        sizes = {name: net.states(name) for name in net.variables}
        if all(table.is_counted for table in net.tables):
            assert net.graph.explain_free_parameters(sizes).answer == net.free_parameters
        order = [made.variable for made in net.graph.explain_elimination(asked, seen).answer][::-1]
        belief = net.given({seen: net.query(seen).mode})
        steps = belief.explain(asked, method=pr.Elimination(order)).steps
        tables = [step.blocks[-1] for step in steps if step.title.startswith("Eliminate")]
        made = net.graph.explain_elimination(asked, seen, order, sizes).answer
        assert [(set(own.scope), own.size) for own in made] == [
            (set(table.header) & {*rest, asked}, len(table.rows) + table.omitted)
            for table in tables
        ]


def positive(cells):
    return [cell for cell in cells if isinstance(cell, Fraction) and cell]


def test_decisions_derive_the_probabilities_that_the_solver_uses():
    compared = 0
    for seed, decisions in itertools.product(range(15), (1, 2, 3)):
        net, evidence = case(seed, decisions)
        belief = net.given(evidence)
        for step in belief.explain_solve().steps:
            grids = [block for block in step.blocks if isinstance(block, Grid)]
            if len(grids) == 3 and not grids[0].omitted and not grids[1].omitted:
                derived, used = (
                    positive(cell for row in g.rows for cell in row) for g in grids[:2]
                )
                lines = [b.sides for b in step.blocks if isinstance(b, Equation)]
                posteriors = [sides[-1] for sides in lines if isinstance(sides[1], Ratio)]
                derived = positive(posteriors) or derived
                assert derived == used[: len(derived)]
                compared += 1
    assert compared > 20


@pytest.mark.parametrize("most_paths", [40, 0])
def test_a_path_is_active_exactly_when_the_graph_says_so(most_paths, monkeypatch):
    monkeypatch.setattr(separation, "_MOST_PATHS", most_paths)
    rng = np.random.default_rng(0)
    for _ in range(300):
        edges = [pair for pair in itertools.combinations("ABCDEFG", 2) if rng.random() < 0.35]
        graph = pr.Graph([*edges, *[("A", "B")] * (("A", "B") not in edges)])
        x, y, *rest = rng.permutation(graph.variables).tolist()
        worked = explain_d_separation(graph, x, y, rest[: rng.integers(4)])
        assert worked.answer != any(step.title.endswith(": active") for step in worked.steps)


def test_from_joint_keeps_the_joint_with_the_fewest_parents():
    for seed, net, _, _ in beliefs(40):
        joint = net.query(*net.variables)
        order = np.random.default_rng(seed).permutation(net.variables).tolist()
        worked = pr.BayesNet.explain_from_joint(joint, order)
        built = worked.answer
        assert brute_force(built) == approx(np.asarray(joint.query(*order)), abs=1e-12)
        for place, name in enumerate(order):
            size = len(built.parents(name))
            for fewer in itertools.combinations(order[:place], size - 1) if size else ():
                assert not joint.independent(name, order[:place], fewer)
        x, *others = order
        assert explain_independence(joint, x, others[:1], others[1:]).answer == joint.independent(
            x, others[:1], others[1:]
        )


def test_numbers_can_be_independent_where_the_graph_does_not_say_so():
    xor = {(a, b, a ^ b): 0.25 for a in (0, 1) for b in (0, 1)}
    rows = {key: xor.get(key, 0) for key in itertools.product((0, 1), repeat=3)}
    joint = pr.Distribution(rows, variables=["A", "B", "C"])
    assert joint.independent("A", "C")
    assert not joint.independent("A", "C", given="B")
    assert pr.BayesNet.from_joint(joint, ["C", "A", "B"]).graph.edges == (("C", "B"), ("A", "B"))
    with pytest.raises(pr.ModelError, match="leaves out B"):
        pr.BayesNet.from_joint(joint, ["C", "A"])


@pytest.mark.slow
@pytest.mark.parametrize("decisions", [0, 1, 2, 3])
def test_decisions(decisions):
    for seed in range(8):
        net, evidence = case(seed, decisions) if decisions else (case(seed, 1)[0], {})
        belief = net.given(evidence if decisions else {net.decisions[0].name: 0})
        solution = belief.solve()
        worked = belief.explain_solve()
        assert float(worked.answer) == approx(solution.expected_utility, abs=1e-9)
        assert worked.latex()
        agrees(belief.explain_risk_profile(), solution.risk_profile.to_dict())
        averse = pr.Exponential(7)
        sure = belief.explain_certainty_equivalent(averse).answer
        assert float(sure) == approx(belief.solve(averse).certainty_equivalent)
        for table, before in itertools.product(net.tables, belief.open_decisions):
            try:
                value = belief.value_of_information(table.name, before=before)
            except pr.ModelError:
                continue
            worked = belief.explain_value_of_information(table.name, before=before)
            assert float(worked.answer) == approx(float(value), abs=1e-9)


@pytest.mark.slow
def test_chains_and_hidden_markov_models():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        n = int(rng.integers(1, 5))
        start, moves, reads = (random_rows(rng, shape) for shape in ((n,), (n, n), (n, 3)))
        chain = pr.MarkovChain(moves)
        agrees(chain.explain_after(seed % 15, start), chain.after(seed % 15, start))
        if len(chain.recurrent_classes) == 1:
            agrees(chain.explain_stationary(), chain.stationary())
        hmm = pr.HMM(start, moves, reads)
        readings = hmm.sample(1 + seed % 15, seed=seed).to_series(1).to_list()
        readings = [None if rng.random() < 0.2 else reading for reading in readings]
        agrees(hmm.explain_filter(readings), hmm.filter(readings)[-1])
        assert hmm.explain_viterbi(readings).answer == hmm.viterbi(readings).states
        smoothed = [[float(p) for p in own.values()] for own in hmm.explain_smooth(readings).answer]
        assert np.array(smoothed) == approx(np.asarray(hmm.smooth(readings)))
        every = itertools.product(hmm.states, repeat=len(readings[:3]))
        total = sum(hmm.explain_probability(path, readings[:3]).answer for path in every)
        assert float(total) == approx(np.exp(hmm.log_likelihood(readings[:3])))
        path = [None if rng.random() < 0.3 else s for s in chain.sample(9, start, seed=seed)] + [0]
        for first in (start, None):
            expected = chain.probability(path, first)
            assert float(chain.explain_probability(path, first).answer) == approx(expected)


def test_a_model_with_a_continuous_sensor():
    hmm = pr.example("machine")
    readings = hmm.sample(30, seed=0).drop("State")
    assert hmm.explain_filter(readings).answer == approx(hmm.filter(readings)[-1].to_dict())
    assert hmm.explain_smooth(readings).answer[3] == approx(hmm.smooth(readings)[3].to_dict())
    assert hmm.explain_viterbi(readings).answer == hmm.viterbi(readings).states


def test_kalman_steps():
    for seed in range(25):
        rng = np.random.default_rng(seed)
        n, m = rng.integers(1, 4, 2)
        roots = [rng.integers(-3, 4, (size, size)) for size in (n, m, n)]
        q, r, p = (root @ root.T + np.eye(len(root)) for root in roots)
        move, sensor, push = (rng.normal(size=s).round(1) for s in ((n, n), (m, n), (n, 1)))
        model = pr.Kalman(move, q, sensor, r, np.ones(n), p, push)
        readings = np.where(rng.random((4, m)) < 0.25, np.nan, rng.normal(size=(4, m)).round(1))
        inputs = rng.integers(3, size=(3, 1))
        worked, real = model.explain_filter(readings, inputs), model.filter(readings, inputs)
        for own, theirs in zip(
            worked.answer, (real.means, real.covariances, real.gains), strict=True
        ):
            assert own.astype(float) == approx(theirs[-1], abs=1e-9)
        assert worked.latex()


@pytest.mark.filterwarnings("ignore:The fit has not converged")
def test_counts_with_priors_and_empty_rows():
    net = pr.example("diamond")
    cases = net.sample(12, seed=0)
    for fitted in (
        pr.fit(net, cases),
        pr.fit(net, cases, pseudo_count=0.5, prior_weight=3),
        pr.NaiveBayes.fit(cases, "A"),
    ):
        for own, theirs in zip(fitted.explain_counts().answer.tables, fitted.tables, strict=True):
            assert own.probabilities == approx(theirs.probabilities)
            assert max(p.denominator for p in own.exact().flat) < 1000
    with pytest.raises(pr.ModelError, match="Counting alone"):
        pr.fit(net, cases.drop("B"), restarts=0, max_iterations=2).explain_counts()
