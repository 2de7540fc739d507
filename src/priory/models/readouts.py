"""The numbers that a network's picture shows, under some evidence."""

from itertools import accumulate
from typing import Any

import numpy as np

from priory.core.errors import ModelError
from priory.core.evidence import Findings, observed_states
from priory.models.decision_belief import DecisionQuestions
from priory.models.questions import Questions
from priory.pictures.scene import Readout, amount, percentages


def readout_of(belief: Questions | DecisionQuestions) -> Readout:
    """Every marginal, with the findings marked, and what decisions and utilities are worth."""
    if isinstance(belief, Questions):
        return _marginals(belief, belief._findings)[0]
    played = belief._played_best
    readout, starts = _marginals(played, belief.findings)
    diagram = belief.diagram
    notes = {d: "decided" if d in belief.findings else "best policy takes" for d in diagram.choices}
    for v, utility in enumerate(diagram.utilities, len(diagram.variables)):
        joint = played.query(*utility.parents).probabilities if utility.parents else 1
        notes[v] = amount(float((joint * utility.values).sum()))
    readout = readout._replace(notes=notes)
    try:
        options = belief.expected_utilities()
    except ModelError:  # No decision is open, or the next one waits for an observation.
        return readout
    decision = diagram.names.index(options.decision)
    notes[decision] = "expected utility"
    return _with_options(readout, starts[decision], options)


def _marginals(belief: Questions, findings: Findings) -> tuple[Readout, list[int]]:
    posteriors = [each.probabilities for each in belief.marginals().values()]
    starts = [0, *accumulate(map(len, posteriors))]
    probabilities = np.concatenate([*posteriors, []])
    marked = [starts[v] + state for v, state in observed_states(findings).items()]
    shares = probabilities.round(3).tolist()
    return Readout(shares, percentages(probabilities), marked, observed=list(findings)), starts


def _with_options(readout: Readout, first: int, options: Any) -> Readout:
    """Utilities in place of probabilities. Bars start from 0, or from the worst loss."""
    values = np.asarray(options)
    above = values - min(values.min(), 0)
    rows = slice(first, first + len(values))
    shares, texts = list(readout.shares), list(readout.texts)
    shares[rows] = (above / (above.max() or 1)).round(3).tolist()
    texts[rows] = map(amount, values.tolist())
    best = [row for row, option in enumerate(options, first) if option in options.best]
    return readout._replace(shares=shares, texts=texts, best=best)
