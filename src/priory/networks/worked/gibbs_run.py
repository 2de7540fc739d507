"""A run of Gibbs sampling, sweep by sweep: the textbook's chain, or those of a query."""

from collections.abc import Sequence
from fractions import Fraction
from math import prod
from typing import Any

import numpy as np

from priory.core.numbers import read_count
from priory.core.tabulation import cases, evidence, headings, labels, names
from priory.display.formulas import Ratio, math
from priory.display.notation import phrase
from priory.display.worked import ROWS, STEPS, Step, Worked, require, step
from priory.display.working import chance, commas, equation, grid, plus, times
from priory.inference.exact.automatic import EXACT
from priory.inference.sampling.gibbs import Chains, chain_lengths
from priory.inference.sampling.methods import Gibbs
from priory.inference.sampling.replay import (
    Redraw,
    Redrawn,
    replay_sweep,
    seeded_sweeps,
    single_redraws,
)
from priory.inference.sampling.uniforms import Uniforms, read_seed
from priory.networks.worked import replays
from priory.networks.worked.gibbs import read_current_state
from priory.networks.worked.question import Question
from priory.networks.worked.sampling import (
    as_counted,
    check_draws,
    estimate_step,
    estimated,
    seed_for,
    seeded,
)
from priory.runtime.errors import ModelError, NotConverged
from priory.runtime.wording import listing

_SHORT_RUN = 200  # Up to here a run is an exercise, and is shown even if a query would refuse it.
_DETAILED = 2  # Sweeps.
_LARGEST_BLOCK = 256
_MOST_NUMBERS = 16  # In one cell.
_MOST_COLUMNS = 8


def explain_run(
    question: Question,
    sweeps: int,
    seed: int | None,
    uniforms: Any,
    state: Any,
    order: Sequence[str] | None,
    burn_in: int,
    may_skip_burn_in: bool = False,
) -> Worked:
    """One chain that redraws each unobserved variable in turn, and the tally of its states."""
    network, burn_in = question.network, read_count(burn_in, "burn_in")
    first = network.names.distinct_indexes([] if order is None else [order])
    turns = dict.fromkeys([*first, *range(len(network.variables))])
    hidden = [v for v in turns if v not in question.observed]
    if not hidden:
        raise ModelError("Every variable is observed, so none is redrawn. Withdraw a finding.")
    cost = sum(len(network.variables[v]) + len(own) for own in network.scopes for v in own) // 2
    require(cost, replays.MOST_LOOKUPS, "variables and arcs")
    most = replays.MOST_LOOKUPS // max(cost, 1)
    if uniforms is None:
        count, seed = burn_in + read_count(sweeps, "sweeps", 1), seed_for(read_seed(seed))
        require(count, most, "sweeps", "Ask for fewer, or use explain(method=Gibbs(n)).")
        numbers, source = Uniforms(seed).block(0, (count, len(hidden))).tolist(), f"the seed {seed}"
    elif seed is None:
        numbers = replays.read_uniforms(network, uniforms, hidden, most, "sweep")
        source = "the numbers given"
    else:
        raise ModelError("Give only one of seed= and uniforms=.")
    if burn_in >= len(numbers):
        if not may_skip_burn_in:
            raise ModelError(f"A burn-in of {burn_in:,} discards every sweep. Give more numbers.")
        burn_in = 0

    redraws = single_redraws(network, hidden)
    start = _start(question, state, hidden)
    states, draws, visited = dict(start), [], []
    for row in numbers:
        draws.append(replay_sweep(network, question.findings, redraws, states, row))
        visited.append(dict(states))
    rule = (
        f"A sweep redraws {listing(question.named(hidden))} in turn, each given its Markov "
        "blanket, and the state after it is one sample."
    )
    if burn_in:
        rule += f" The first {burn_in:,} of the {len(numbers):,} are burn-in, and do not count."
    is_stuck = any(not draw.row.all() for sweep in draws for draw in sweep)
    warning = (
        "Some of these probabilities are 0, so a chain that changes one variable at a time may "
        "never reach some states. Gibbs(...) redraws such variables together."
    )
    tally, answer = _tally(question, visited[burn_in:])
    rows_each = sum(len(network.variables[v]) for v in hidden)
    steps = (
        _question(question, source, rule, warning if is_stuck else ""),
        _start_step(question, start),
        *_sweep_steps(question, draws[: max(_DETAILED, ROWS // rows_each)]),
        _samples("Samples", question, hidden, _numbered(visited, burn_in)),
        tally,
    )
    return Worked(steps, answer)


def explain_chains(question: Question, method: Gibbs) -> Worked:
    """The first sweeps of the query's own chains, and their estimate."""
    network, findings, seed = question.network, question.findings, seed_for(method.seed)
    estimate, doubt = _estimate(question, method, seed)
    chains = Chains(network, findings, Uniforms(seed), question.targets)
    lengths = [method.burn_in + n for n in chain_lengths(method.n, method.chains) if n]
    redraws, numbers = seeded_sweeps(network, findings, question.targets, chains, seed, lengths[0])
    moved = [own.variable for own in redraws if own.variable < len(network.variables)]
    tied = [[v for v in block if v in moved] for block in chains.schedule.blocks]
    together = "; ".join(listing(question.named(own)) for own in tied[:STEPS] if len(own) > 1)
    rule = (
        "A sweep redraws each variable that bears on the evidence, given the others, and then "
        "any that the question needs below those, from their parents."
        + (f" Variables that are tied are redrawn together: {together}." if together else "")
        + f" Chains: {len(lengths):,}. Sweeps that each discards as burn-in: {method.burn_in:,}. "
        f"Samples in all: {method.n:,}."
    )
    steps = [_question(question, f"the seed {seed}", rule)]
    if redraws and all(_is_legible(question, redraw) for redraw in redraws):
        start = dict(enumerate(chains.start(0).tolist()))
        steps.append(_start_step(question, {v: start[v] for v in sorted({*moved, *findings})}))
        draws = [
            replay_sweep(network, findings, redraws, start, row) for row in numbers[:_DETAILED]
        ]
        steps += _sweep_steps(question, draws)
    if method.n > _SHORT_RUN or method.burn_in > _DETAILED:
        opening = _numbered(next(chains.run(0, lengths[0]))[:, :STEPS].T.tolist(), method.burn_in)
        steps.append(_samples("The first chain begins", question, moved, opening))
    if method.n <= _SHORT_RUN:
        counted = [
            ((chain + 1, sweep + 1), states)
            for chain, length in enumerate(lengths)
            for sweep, states in _after_burn_in(chains, chain, length, method.burn_in)
        ]
        tally, answer = _tally(question, [states for _, states in counted])
        steps += [_samples("Samples", question, moved, counted, ("Chain", "Sweep")), tally]
    else:
        answer = as_counted(estimate, method.n)
    steps.append(step("Caution", doubt) if doubt else estimate_step(estimate))
    return Worked(tuple(steps), answer)


def _estimate(question: Question, method: Gibbs, seed: int) -> tuple[Any, str]:
    """The query's estimate or, for a short run that it would refuse, the reason."""
    check_draws(question, method)
    if method.n > _SHORT_RUN:
        return seeded(question, method, seed), ""
    question.check_possible()
    try:
        return seeded(question, method, seed), ""
    except (NotConverged, ModelError) as refusal:
        return None, f"A query would not trust so short a run. {refusal}"


def _after_burn_in(
    chains: Chains, chain: int, length: int, burn_in: int
) -> list[tuple[int, list[int]]]:
    counted: list[tuple[int, list[int]]] = []
    for block, codes in enumerate(chains.run(chain, length)):
        done = block * chains.stretch
        counted += enumerate(codes[:, max(0, burn_in - done) :].T.tolist(), max(done, burn_in))
    return counted


def _is_legible(question: Question, redraw: Redraw) -> bool:
    """Whether it is over declared variables, and small enough to work out in fractions."""
    variables, block = question.network.variables, (redraw.variable, *redraw.summed)
    is_declared = max(block) < len(variables) <= ROWS
    return is_declared and prod(len(variables[v]) for v in block) <= _LARGEST_BLOCK


def _start(question: Question, state: Any, hidden: list[int]) -> dict[int, int]:
    """The user's state; or else each variable's first, if that can be; or else the likeliest."""
    network, findings = question.network, question.findings
    if state is not None:
        return read_current_state(question, state, set(hidden[1:]))
    start = dict.fromkeys(hidden, 0) | question.observed
    entries = (network.factor_given(t, start).array.item() for t in range(len(network.scopes)))
    if all(entries) and all(question.weights(v)[1].array[start[v]] for v in findings):
        return start
    question.check_possible()
    codes = EXACT.likeliest(network, findings, None)[0]
    return {v: int(codes[v]) for v in hidden} | question.observed


def _question(question: Question, source: str, *rules: str) -> Step:
    share = Ratio(math("N({})", commas(names(question.axes))), math("N"))
    return step(
        "Question",
        phrase("Estimate {} by Gibbs sampling, from {}.", question.symbol, source),
        *rules,
        equation(math("{} ≈ {}", question.symbol, share)),
    )


def _start_step(question: Question, start: dict[int, int]) -> Step:
    stated = evidence(question.network.variables, dict(sorted(start.items())))
    return step("Start", phrase("The chain starts in the state {}.", commas(stated)))


def _sweep_steps(question: Question, sweeps: Sequence[Sequence[Redrawn]]) -> list[Step]:
    header = ("Distribution", "State", "Entries", "Product", "Probability", "Number", "Picks")
    rule = (
        "Multiply the entries that mention the variable, and divide by the sum of the products. "
        + replays.PICKING
    )
    return [
        step(
            f"Sweep {number}",
            rule if number == 1 else "",
            grid(header, [row for draw in draws for row in _draw_rows(question, draw)]),
        )
        for number, draws in enumerate(sweeps, 1)
    ]


def _draw_rows(question: Question, draw: Redrawn) -> list[tuple[object, ...]]:
    variables = question.network.variables
    axis, summed = variables[draw.redraw.variable], [variables[v] for v in draw.redraw.summed]
    symbol = chance([axis.name], evidence(variables, draw.given))
    is_short = len(draw.terms) * prod(map(len, summed)) <= _MOST_NUMBERS
    outcome = replays.legible(draw.uniform, draw.row), replays.state_of(axis, draw.state)
    return [
        (
            None if i else symbol,
            replays.state_of(axis, i),
            plus(times(term[i, *at] for term in draw.terms) for at in cases(summed))
            if is_short
            else None,
            draw.products[i],
            draw.row[i],
            *((None, None) if i else outcome),
        )
        for i in range(len(axis))
    ]


def _numbered(visited: Sequence[Any], burn_in: int) -> list[tuple[tuple[object, ...], Any]]:
    return [
        ((f"{n}{' (burn-in)' * (n <= burn_in)}",), states) for n, states in enumerate(visited, 1)
    ]


def _samples(
    title: str,
    question: Question,
    moved: Sequence[int],
    samples: Sequence[tuple[tuple[object, ...], Any]],
    keys: Sequence[str] = ("Sweep",),
) -> Step:
    shown = sorted(list(dict.fromkeys([*question.targets, *moved]))[:_MOST_COLUMNS])
    axes = [question.network.variables[v] for v in shown]
    rows = ((*key, *labels(axes, [states[v] for v in shown])) for key, states in samples)
    return step(title, grid([*keys, *headings(axes)], rows, len(samples)))


def _tally(question: Question, samples: Sequence[Any]) -> tuple[Step, dict[Any, Fraction]]:
    counts = np.full([len(axis) for axis in question.axes], Fraction(0))
    for states in samples:
        counts[tuple(states[v] for v in question.targets)] += 1
    return estimated(question, counts, "Samples")
