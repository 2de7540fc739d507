"""Rejection sampling and likelihood weighting: independent draws, each with a weight."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from priory.core.findings import Findings, observed_states
from priory.inference.estimated import EstimatedNumber
from priory.inference.exact.posterior_draws import refuse_impossible
from priory.inference.factorisation import Network
from priory.inference.sampling.estimate import Estimate
from priory.inference.sampling.forward import Forward, block_size, in_blocks
from priory.inference.sampling.log_factors import Codes, finding_logs
from priory.inference.sampling.tallies import JointCells
from priory.inference.sampling.uniforms import Uniforms
from priory.runtime.arrays import Floats
from priory.runtime.errors import ImpossibleEvidence, NotConverged
from priory.runtime.settings import thread_count

_ADVICE = "Use Anytime(), whose draws look ahead to the evidence."
_NEGLIGIBLE = 0.005
_SECOND_LOOKS = (128, 2048)
_PROBES = (512, 8192)
_HEAVY_DRAWS_SHORT = 2


class _Sums(NamedTuple):
    """Each cell's sums of weights and of their squares, in units of the heaviest weight."""

    heaviest: float
    """Its logarithm."""
    sums: Floats


def reject(
    network: Network,
    findings: Findings,
    asked: Sequence[tuple[int, ...]],
    n: int,
    uniforms: Uniforms,
) -> list[Estimate]:
    """Draw from the prior, and count the draws that agree with the findings."""
    questions = _questions(network, asked)
    forward = Forward(network, {}, network.graph.with_ancestors([*findings, *questions.variables]))
    observed = observed_states(findings)
    chances = {
        v: np.exp(finding_logs(findings[v], forward.sizes[v]))
        for v in findings.keys() - observed.keys()
    }

    def job(block: int, length: int) -> _Sums:
        codes, _ = forward.draw(uniforms.split_block(block, forward.rows, length))
        is_kept = np.ones(length, bool)
        for variable, state in observed.items():
            is_kept &= codes[variable] == state
        if chances:
            chance = np.prod([chances[v][codes[v]] for v in sorted(chances)], axis=0)
            is_kept &= acceptance_numbers(uniforms, block, length) < chance
        kept = codes.compress(is_kept, axis=1) if findings else codes
        sums = questions.tally(kept, np.ones(kept.shape[1]))[0]
        return _Sums(0.0 if kept.size else -np.inf, sums)

    total = _add_up(network, n, job)
    if total.heaviest == -np.inf:
        refuse_impossible(network, findings)
        raise NotConverged(
            f"None of the {n:,} draws agreed with the evidence, so no sample was accepted. "
            f"{_ADVICE}"
        )
    return _estimates(questions, findings, n, total.sums, np.zeros_like(total.sums))


def acceptance_numbers(uniforms: Uniforms, block: int, length: int) -> Floats:
    """A number for each draw of a block, which is kept if its relative likelihood exceeds that."""
    return uniforms.block((block, 1), length)


def weigh(
    network: Network,
    findings: Findings,
    asked: Sequence[tuple[int, ...]],
    n: int,
    uniforms: Uniforms,
) -> list[Estimate]:
    """Fix the observed variables, draw the rest, and weight each draw by the findings' chance."""
    questions = _questions(network, asked)
    total, probed = _weigh(network, findings, questions, n, uniforms)
    return _estimates(questions, findings, n, total.sums, probed)


def log_evidence(network: Network, findings: Findings, n: int, uniforms: Uniforms) -> float:
    """The logarithm of the findings' probability, from the mean weight."""
    from priory.inference.sampling.second_look import log_scale

    if not findings:
        return 0.0
    try:
        total, probed = _weigh(
            network, findings, _questions(network, [(min(findings),)]), n, uniforms
        )
    except ImpossibleEvidence:
        return -math.inf
    (weight, square), missed = total.sums.sum(axis=0), probed[:, 0].sum()
    error = math.hypot(math.sqrt(max(square / weight**2 - 1 / n, 0)), math.log1p(missed / weight))
    log_mean = total.heaviest + math.log(weight / n)
    return EstimatedNumber(log_mean + log_scale(network, findings), error)


def _weigh(
    network: Network, findings: Findings, questions: JointCells, n: int, uniforms: Uniforms
) -> tuple[_Sums, Floats]:
    """The sums, and what `_probe` says of them."""
    wanted = network.graph.with_ancestors([*findings, *questions.variables])
    forward = Forward(network, findings, wanted)

    def job(block: int, length: int) -> _Sums:
        codes, logs = forward.draw(uniforms.split_block(block, forward.rows, length))
        return _weighted(questions, codes, logs[0])

    total = _add_up(network, n, job)
    if total.heaviest == -np.inf:
        refuse_impossible(network, findings)
        raise NotConverged(
            f"All {n:,} draws have weight zero: none of them allows the evidence. {_ADVICE}"
        )
    probed = np.zeros_like(total.sums)
    if findings and forward.drawn:
        probed = _probe(network, forward, questions, n, uniforms, total.heaviest)
        # States that were never drawn have about 1 / n of the prior, and weights of at most this.
        log_most = _log_heaviest_possible(network, findings) - total.heaviest
        if log_most > math.log(_NEGLIGIBLE * questions.totals(total.sums[:, 0])[0]):
            from priory.inference.sampling.second_look import posterior_weights

            count = min(max(n // 256, _SECOND_LOOKS[0]), _SECOND_LOOKS[1])
            codes, logs, shares = posterior_weights(network, findings, wanted, count, uniforms)
            missed = n * np.exp(np.minimum(shares - total.heaviest, 100))
            missed = questions.tally(codes, missed * (logs - total.heaviest > 1e-9))[0, :, 0]
            probed[:, 0] = np.maximum(probed[:, 0], missed)
    return total, probed


def _log_heaviest_possible(network: Network, findings: Findings) -> float:
    tables = [(network.tables[v], state) for v, state in observed_states(findings).items()]
    return sum(math.log(t.probabilities[..., s].max()) for t, s in tables if t.is_counted)


def _probe(
    network: Network,
    forward: Forward,
    questions: JointCells,
    n: int,
    uniforms: Uniforms,
    heaviest: float,
) -> Floats:
    """What `n` draws give each cell on average: weight above `heaviest`, and squares up to it.

    A sample cannot show what it missed. So a small second one, in which a few variables of each
    draw take any possible state alike, looks for rare causes that explain the evidence well.
    """
    probes = min(max(n // 32, _PROBES[0]), _PROBES[1])
    blend = min(0.5, 2 / forward.drawn)

    def job(block: int, length: int) -> _Sums:
        numbers = uniforms.split_block((block, 2), forward.rows, length)
        codes, (logs, undone) = forward.draw(numbers, blend)
        is_heavier = logs - heaviest > 1e-9
        # Past e^100 times what was seen, more makes no difference and its square could overflow.
        beyond = np.exp(np.minimum(logs - heaviest + undone, 100)) * is_heavier
        within = np.exp(np.minimum(logs - heaviest, 0) + undone / 2) * ~is_heavier
        sums = questions.tally(codes, beyond)[0]
        sums[:, 1] = questions.tally(codes, within)[0, :, 1]
        return _Sums(0.0, sums)

    return _add_up(network, probes, job).sums * (n / probes)


def _estimates(
    questions: JointCells, findings: Findings, n: int, sums: Floats, probed: Floats
) -> list[Estimate]:
    (weights, squares), (missed, usual_squares) = sums.T, probed.T
    weight, square, lost = map(questions.totals, (weights, squares, missed))
    effective = np.minimum(weight**2 / square, (weight + lost) ** 2 / (square + lost**2))
    total = questions.spread(weight)
    shares = weights / total
    # A cell that got fewer heavy draws than usual would otherwise look the more precise for it.
    squares = usual_squares.clip(squares, squares + _HEAVY_DRAWS_SHORT)
    # The delta method for a ratio of sums, and then the shift that the missed weight would cause.
    elsewhere = np.maximum(questions.spread(questions.totals(squares)) - squares, 0)
    variances = ((1 - shares) ** 2 * squares + shares**2 * elsewhere) / total**2
    variances += ((weights + missed) / questions.spread(weight + lost) - shares) ** 2
    return questions.estimates(findings, n, shares, variances, effective)


def _questions(network: Network, asked: Sequence[tuple[int, ...]]) -> JointCells:
    return JointCells(network, asked, bytes_per_cell=128 + 16 * 8 * thread_count())


def _weighted(questions: JointCells, codes: Codes, log_weights: Floats) -> _Sums:
    heaviest = float(log_weights.max())
    if heaviest == -np.inf:
        return _Sums(heaviest, np.zeros((questions.cells, 2)))
    return _Sums(heaviest, questions.tally(codes, np.exp(log_weights - heaviest))[0])


def _add_up(network: Network, n: int, job: Callable[[int, int], _Sums]) -> _Sums:
    parts = in_blocks(n, block_size(network), job)
    total = next(parts)
    for part in parts:
        if total.heaviest == -np.inf:
            total = part
            continue
        heaviest = max(total.heaviest, part.heaviest)
        first, second = (
            each.sums * np.exp((each.heaviest - heaviest) * np.array([1, 2]))
            for each in (total, part)
        )
        total = _Sums(heaviest, first + second)
    return total
