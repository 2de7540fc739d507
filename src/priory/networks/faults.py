"""Which faults are likeliest, and how much each basic event matters to an outcome."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from priory.core.distribution import Distribution
from priory.core.findings import Findings
from priory.core.labels import Label
from priory.core.ranking import Ranking
from priory.core.roles import Roles
from priory.core.rows import true_index
from priory.core.table import Table
from priory.core.variable import Variable
from priory.inference.factorisation import Factorisation, Network
from priory.inference.method import Method
from priory.networks.diagnosis import describe_answer
from priory.runtime.arrays import Floats
from priory.runtime.errors import ImpossibleEvidence, ModelError


class Fault(NamedTuple):
    """A faulty state, and its probability given the findings."""

    variable: str
    state: Label
    probability: float


class Faults(Ranking[Fault]):
    """The faults, the likeliest first."""

    def to_dict(self) -> dict[str, float]:
        """Each variable, with the probability that it is in any of its faulty states."""
        totals: dict[str, float] = {}
        for row in self:
            totals[row.variable] = totals.get(row.variable, 0.0) + row.probability
        return totals


class Importance(NamedTuple):
    """With P the answer, P1 the answer if a root is in `state`, and P0 the answer if it is not."""

    variable: str
    state: Label
    birnbaum: float
    """P1 - P0."""
    fussell_vesely: float
    """(P - P0) / P: the share of the answer that would go if the root never failed."""
    risk_achievement: float
    """P1 / P."""
    risk_reduction: float
    """P / P0."""


def faults(model: Factorisation, roles: Roles, now: Sequence[Distribution]) -> Faults:
    """Each faulty state, by its posterior probability."""
    if not roles.faults:
        raise ModelError(
            "This network names no faults. Give them with net.annotate(faults={variable: state}), "
            'or with fault = "state" in its file.'
        )
    rows = [
        Fault(name, state, float(now[model.names.index(name)][state]))
        for name, states in roles.faults.items()
        for state in states
    ]
    chances = np.array([row.probability for row in rows])
    return Faults(chances, chances, rows.__getitem__, Fault._fields, "The likeliest faults")


def importance(
    model: Factorisation,
    findings: Findings,
    method: Method[Distribution],
    roles: Roles,
    target: str,
    state: object,
) -> Ranking[Importance]:
    """The two-state roots, by their Fussell-Vesely importance."""
    if not isinstance(model, Network):
        raise ModelError("Importance is of a network's roots, so it needs a BayesNet.")
    own = model.names.index(target)
    code = model.variables[own].index(state)
    roots = [
        v for v, t in enumerate(model.tables) if len(t.states) == 2 and not t.parents and v != own
    ]
    now = method.marginals(model, findings)
    answer, then = float(now[own].probabilities[code]), None
    if answer > 0:
        then = method.marginals(model, {**findings, own: code})
    rows = []
    for v in roots:
        shares = now[v].probabilities
        if shares.all():  # Bayes' rule turns two sets of marginals into every answer.
            answers = answer * (shares if then is None else then[v].probabilities) / shares
        else:
            answers = _answers_when_set(model, findings, method, v, own, code)
        variable = model.variables[v]
        failed = _failed_state(variable, roles, answers, shares)
        high, low = answers[failed], answers[1 - failed]
        change = 0.0 if abs(high - low) <= 1e-14 * high else high - low
        with np.errstate(divide="ignore", invalid="ignore"):
            share = np.float64(shares[failed] and shares[failed] * change) / answer
            figures = np.array([change, share, high / answer, answer / low]).tolist()
        rows.append(Importance(variable.name, variable.states[failed], *figures))
    merits = np.array([row.fussell_vesely for row in rows])
    title = f"Importance to {describe_answer(model, own, code, answer)}"
    return Ranking(merits, merits, rows.__getitem__, Importance._fields, title)


def _answers_when_set(
    network: Network,
    findings: Findings,
    method: Method[Distribution],
    root: int,
    target: int,
    state: int,
) -> Floats:
    """The answer in each state of a root that is certain. NaN where other findings forbid it."""
    if not (table := network.tables[root]).probabilities.all():
        even = Table(table.name, table.states, (), [0.5, 0.5])
        network = Network(even if own is table else own for own in network.tables)
    answers = np.full(2, np.nan)
    for setting in range(2):
        with suppress(ImpossibleEvidence):
            (posterior,) = method.posteriors(network, {**findings, root: setting}, [(target,)])
            answers[setting] = posterior.probabilities[state]
    return answers


def _failed_state(variable: Variable, roles: Roles, answers: Floats, shares: Floats) -> int:
    """Its fault; or else true; or else the state that raises the answer; or else the rarer."""
    if len(named := roles.faults.get(variable.name, ())) == 1:
        return variable.index(named[0])
    if (true := true_index(variable)) is not None:
        return true
    is_tied = np.isnan(answers).any() or np.ptp(answers) <= 1e-12 * answers.max()
    return int(shares.argmin() if is_tied else answers.argmax())
