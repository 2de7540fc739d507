"""Prior, rejection and likelihood-weighted sampling, draw by draw."""

from fractions import Fraction
from itertools import repeat
from math import prod
from typing import Any

import numpy as np

from priory.core.tabulation import by_state, evidence, headings, names
from priory.display.formulas import Ratio, math
from priory.display.notation import phrase
from priory.display.worked import ROWS, Step, Worked, require, step
from priory.display.working import chance, commas, equation, grid, times
from priory.inference.exact.posterior_draws import refuse_impossible
from priory.inference.factorisation import Network
from priory.inference.sampling.methods import LikelihoodWeighting, Sampler
from priory.networks.worked import replays
from priory.networks.worked.question import Question
from priory.networks.worked.replays import ShownDraw
from priory.runtime.arrays import Numbers
from priory.runtime.errors import ModelError, NotConverged
from priory.runtime.wording import listing

_MOST_DRAWN = 100_000_000
_DETAILED = 3
_MOST_COLUMNS = 8


def seed_for(seed: int | None) -> int:
    """The seed, which is chosen now if there was none, so that a solution can state it."""
    return int(np.random.default_rng().integers(10**6)) if seed is None else seed


def check_draws(question: Question, method: Sampler) -> None:
    """Refuse a run that is too long to wait for."""
    draws = method.n + getattr(method, "burn_in", 0) * getattr(method, "chains", 0)
    require(draws * len(question.network.variables), _MOST_DRAWN, "states to draw")


def seeded(question: Question, method: Sampler, seed: int) -> Any:
    """The query's own estimate."""
    check_draws(question, method)
    repeatable = type(method)(**vars(method) | {"seed": seed})
    return repeatable.posteriors(question.network, question.findings, [question.targets])[0]


def estimate_step(estimate: Any) -> Step:
    """The query's estimate as it prints itself, under headings that a notation can read."""
    table, *notes = estimate.blocks()
    header = (*headings(estimate.axes), *table.header[len(estimate.axes) :])
    return step("Estimate and its error", table._replace(header=header), *notes)


def as_counted(estimate: Any, total: int) -> dict[Any, Any]:
    """An estimate in fractions, if it is a tally of `total` draws."""
    counts = np.asarray(estimate).ravel() * total
    if np.abs(counts - counts.round()).max() > 1e-6:
        return dict(estimate.to_dict())
    return {state: Fraction(round(n), total) for state, n in zip(estimate, counts, strict=True)}


def explain_sampling(question: Question, method: Sampler, samples: Any, uniforms: Any) -> Worked:
    """Each sample, kept or rejected or weighted, and the tally."""
    network, findings = question.network, question.findings
    if not isinstance(network, Network):
        raise ModelError("A Markov network has no parents to draw from. Use Gibbs.")
    require(replays.lookups(network), replays.MOST_LOOKUPS, "variables and arcs")
    is_weighted = isinstance(method, LikelihoodWeighting) and bool(findings)
    fixed, estimate, seed = findings if is_weighted else {}, None, None
    if samples is not None:
        needed = {*question.targets, *findings}
        needed.update(*(network.scopes[v] for v in fixed))
        drawn, source = replays.from_list(network, fixed, samples, needed), "the samples given"
    elif uniforms is not None:
        drawn, source = replays.from_uniforms(network, fixed, uniforms), "the numbers given"
    else:
        seed = seed_for(method.seed)
        estimate = seeded(question, method, seed)
        most = replays.most_samples(network)
        first = method.n if method.n <= most else min(most, ROWS)
        drawn = replays.from_seed(network, fixed, method.n, seed, first)
        source = f"{method.n:,} draws from the seed {seed}"
    count = len(drawn) if seed is None else method.n

    if is_weighted:
        terms = [replays.weights_of(network, findings, sample) for sample in drawn]
        weights = [prod(own, start=Fraction(1)) for own in terms]
        titles, cells = ["Factors", "Weight"], list(zip(map(times, terms), weights, strict=True))
    else:
        weights, cells = _sift(question, network, drawn, count, seed)
        titles = ["Verdict"] if findings else []
    steps = [_question(question, network, is_weighted, source)]
    steps += [_picks(network, n, s) for n, s in enumerate(drawn[:_DETAILED], 1) if s.choices]
    shown = [v for v in range(len(network.variables)) if all(v in s.states for s in drawn)]
    if len(shown) > _MOST_COLUMNS:
        shown = list(dict.fromkeys([*question.targets, *findings]))[:_MOST_COLUMNS]
    rows = (
        (n, *(network.variables[v].states[s.states[v]] for v in shown), *own[: len(titles)])
        for n, (s, own) in enumerate(zip(drawn, cells, strict=True), 1)
    )
    steps.append(
        step(
            "Samples",
            grid(["Sample", *headings(network.variables[v] for v in shown), *titles], rows, count),
        )
    )

    if estimate is not None and len(drawn) < count:
        kept = round(estimate.effective_samples)
        answer = estimate.to_dict() if is_weighted else as_counted(estimate, kept)
    else:
        tally, answer = _tally(question, network, drawn, weights, is_weighted)
        steps += tally
    if estimate is not None:
        steps.append(estimate_step(estimate))
    return Worked(tuple(steps), answer)


def _question(question: Question, network: Network, is_weighted: bool, source: str) -> Step:
    name, rule = "prior sampling", "Each variable is drawn from its row, parents first."
    asked = commas(names(question.axes))
    ratio, formulas = Ratio(math("N({})", asked), math("N")), []
    if is_weighted:
        name = "likelihood weighting"
        rule = (
            "The evidence is held fixed, and the rest is drawn, parents first. Each finding "
            "multiplies the sample's weight w by its probability. W is a sum of weights."
        )
        ratio = Ratio(math("W({})", asked), math("W"))
        factors = [
            question.table_symbol(v)
            if v in question.observed
            else math("(Σ {} × {})", question.table_symbol(v), question.weights(v)[0])
            for v in network.graph.topological_order
            if v in question.findings
        ]
        formulas = [equation(math("w"), times(factors))]
    elif question.findings:
        name = "rejection sampling"
        rule += " A sample that disagrees with the evidence is rejected, and N counts the rest."
    return step(
        "Question",
        phrase("Estimate {} by {}, with {}. {}", question.symbol, name, source, rule),
        equation(math("{} ≈ {}", question.symbol, ratio)),
        *formulas,
    )


def _sift(
    question: Question, network: Network, drawn: list[ShownDraw], count: int, seed: int | None
) -> tuple[list[Fraction], list[Any]]:
    """Each sample's weight under rejection sampling, and the reason."""
    findings = question.findings
    marks = repeat(None) if seed is None else replays.acceptance_marks(network, count, seed)
    weights, verdicts = [], []
    for sample, mark in zip(drawn, marks, strict=False):
        odds = replays.acceptance(network, findings, sample)
        if 0 < odds < 1:
            if mark is None:
                raise ModelError(
                    "With a Likelihood, rejection keeps a sample by chance, so it needs a seed. "
                    "For your own samples or numbers, use LikelihoodWeighting."
                )
            drew = replays.legible(mark, [odds, 1 - odds])
            fate = "kept" if mark < odds else "rejected"
            verdict: str = phrase("{}: drew {}, to be below {}", fate, drew, odds)
            odds = Fraction(mark < odds)
        else:
            wrong = [
                v for v in findings if not replays.acceptance(network, {v: findings[v]}, sample)
            ]
            verdict = f"rejected on {listing(question.named(wrong), 3)}" if wrong else "kept"
        weights.append(odds)
        verdicts.append((verdict,))
    return weights, verdicts


def _picks(network: Network, number: int, sample: ShownDraw) -> Step:
    rows = []
    for choice in sample.choices[:ROWS]:
        own, parents = network.variables[choice.variable], network.scopes[choice.variable][:-1]
        given = evidence(network.variables, {v: sample.states[v] for v in parents})
        uniform = (
            "observed" if choice.uniform is None else replays.legible(choice.uniform, choice.row)
        )
        picked = replays.state_of(own, choice.state)
        rows.append((chance([own.name], given), replays.chances(own, choice.row), uniform, picked))
    table = grid(("Row", "Probabilities", "Number", "State"), rows, len(sample.choices))
    return step(f"Sample {number}", replays.PICKING if number == 1 else "", table)


def _tally(
    question: Question,
    network: Network,
    drawn: list[ShownDraw],
    weights: list[Fraction],
    is_weighted: bool,
) -> tuple[list[Step], dict[Any, Fraction]]:
    shape = [len(axis) for axis in question.axes]
    counts, sums = np.full(shape, Fraction(0)), np.full(shape, Fraction(0))
    for sample, weight in zip(drawn, weights, strict=True):
        at = tuple(sample.states[v] for v in question.targets)
        counts[at] += 1
        sums[at] += weight
    if not sums.any():
        refuse_impossible(network, question.findings)
        raise NotConverged(
            "No sample agrees with the evidence, so there is no estimate. Give more."
        )
    title = "Weight" if is_weighted else "Kept"
    tally = step("Tally", by_state(question.axes, ("Samples", counts), (title, sums)))
    last, answer = estimated(question, sums, title)
    return [tally, last], answer


def estimated(question: Question, sums: Numbers, title: str) -> tuple[Step, dict[Any, Fraction]]:
    """The step from a tally to an estimate, and that estimate."""
    last, answer = question.normalise(sums, title)
    caution = "These are estimates from the samples, not the exact posterior."
    if not sums.all():
        caution += " An estimate of 0 does not show that a state is impossible."
    return step(last.title, *last.blocks, caution), answer
