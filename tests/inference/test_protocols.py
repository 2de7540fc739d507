"""The two seams of inference: any kind of node, and any method."""

import numpy as np
import pytest

import priory as pr
from priory.inference.exact.automatic import EXACT
from priory.inference.method import Method

NET = pr.BayesNet(
    {
        "A": {"low": 0.2, "mid": 0.3, "high": 0.5},
        "B | A": {"low": 0.1, "mid": 0.5, "high": 0.7},
        "C": 0.4,
        "D | A, B, C": pr.NoisyMax(
            {"A": {"high": {1: 0.3, 2: 0.5}}, "B": {1: 0.6}, "C": {2: 0.1}}, [0, 1, 2], {1: 0.05}
        ),
        "E | B": pr.NoisyOr({"B": 0.8}, leak=0.1),
    }
)
QUESTIONS = {
    "posteriors": lambda belief: belief.query("A", "C"),
    "marginals": lambda belief: belief.marginals(),
    "conditional": lambda belief: belief.query("A", by="C"),
    "event_probability": lambda belief: belief.probability_of({"A": "low"}),
    "log_total": lambda belief: belief.probability,
    "likeliest": lambda belief: belief.mpe().log_probability,
    "draws": lambda belief: belief.sample(3, seed=0)["C"],
    "information": lambda belief: belief.next_tests("A"),
    "withdrawals": lambda belief: belief.impact("A", "low"),
    "slopes": lambda belief: belief.sensitivity("A", "low"),
    "cost": lambda belief: belief.plan(),
}


@pytest.mark.parametrize("node", NET.tables, ids=NET.variables)
def test_a_node_agrees_with_its_full_table(node):
    first, *rest = node.factors()
    product = first
    for link in rest:
        product = np.tensordot(product, link, 1)
    np.testing.assert_allclose(product, node.probabilities)

    entries, one, other = node.factor_terms()
    numbers = np.append(np.concatenate(node.parameters, axis=None), 1)
    values = np.concatenate(node.factors(), axis=None)
    np.testing.assert_allclose(np.bincount(entries, numbers[one] * numbers[other]), values)

    assert node.with_parameters(node.parameters) == node
    rows = sum(array.size for array in node.parameters) // len(node.states)
    assert len({str(node.label_row(number)) for number in range(rows)}) == rows


@pytest.mark.parametrize("question", QUESTIONS)
def test_every_question_goes_through_the_belief_s_method(question):
    class OnlyPosteriors(Method):
        is_exact = True
        posteriors = EXACT.posteriors

    class ThatToo(OnlyPosteriors):
        pass

    def under(method):
        return pr.Belief(NET.network, {}, method).given(E=True)

    ask = QUESTIONS[question]
    if question not in ("posteriors", "marginals", "conditional"):
        with pytest.raises(pr.ModelError, match="OnlyPosteriors cannot give"):
            ask(under(OnlyPosteriors()))
        setattr(ThatToo, question, getattr(EXACT, question))
    np.testing.assert_allclose(
        np.asarray(ask(under(ThatToo()))), np.asarray(ask(NET.given(E=True)))
    )
