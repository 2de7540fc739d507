"""Exact draws: the discrete variables first, and then the continuous ones given those."""

from collections.abc import Iterator, Sequence

import numpy as np

from priory.core.findings import Findings
from priory.core.numbers import read_count
from priory.inference.continuous.groups import Group
from priory.inference.continuous.normal import Cut
from priory.inference.continuous.posterior import MixedPosterior, too_many_ranges
from priory.inference.continuous.system import NO_PAIRS, CaseMoments, Regressions, regressions_of
from priory.inference.factorisation import Network
from priory.inference.sampling import draws as discrete_draws
from priory.inference.sampling.uniforms import Uniforms
from priory.runtime.arrays import Floats
from priory.runtime.settings import require_memory
from priory.runtime.threads import map_threads, spans

_BLOCK_CELLS = 1_000_000
_BLOCK_DRAWS = (64, 16_000)
_BLOCKS_AT_ONCE = 8


def block_length(network: Network) -> int:
    """How many draws share a block of random numbers."""
    return int(np.clip(_BLOCK_CELLS // len(network.variables), *_BLOCK_DRAWS))


def draw(network: Network, findings: Findings, n: int, seed: int | None) -> Floats:
    """`n` draws, shaped (variables, draws). A discrete variable has its codes."""
    n = read_count(n, "The number of draws")
    require_memory(
        12 * n * len(network.variables),
        f"A sample of {n:,} draws",
        "Draw fewer, or write them to a file with `priory sample`.",
    )
    values, done = np.empty((len(network.variables), n)), 0
    for block in draw_blocks(network, findings, n, seed):
        values[:, done : (done := done + block.shape[1])] = block
    return values


def draw_blocks(network: Network, findings: Findings, n: int, seed: int | None) -> Iterator[Floats]:
    """The same draws, a few megabytes at a time. There is always at least one block."""
    n = read_count(n, "The number of draws")
    posterior, uniforms = MixedPosterior(network, findings).possible(), Uniforms(seed)
    for group in posterior.groups:
        if len(group.ranged) > 1:
            raise too_many_ranges(network, group)
    regressions, length = regressions_of(network), block_length(network)
    # What leads to no finding is drawn from its own regression, however large the network.
    conditioned = regressions.with_ancestors(findings)
    rest = [v for v in regressions.order if v not in conditioned]

    def fill(job: tuple[int, Floats]) -> Floats:
        first, codes = job
        values, generator = (
            np.empty((len(network.variables), codes.shape[1])),
            uniforms.generator((first, 9)),
        )
        values[list(network.discrete)] = codes[: len(network.discrete)]
        for v, number in posterior.sorted.numbers.items():
            values[v] = number
        for group, solved in zip(posterior.groups, posterior.solved, strict=True):
            if drawn := [
                v
                for v in group.system.members
                if v in conditioned and v not in posterior.sorted.numbers
            ]:
                _draw_group(posterior, group, solved, drawn, values, generator)
        for v in rest:
            means, deviations = regress(regressions, v, values)
            values[v] = means + deviations * generator.standard_normal(values.shape[1])
        return values

    def blocks() -> Iterator[Floats]:
        done = 0
        for codes in source:
            jobs = [(done + s.start, codes[:, s]) for s in spans(codes.shape[1], length)]
            for some in spans(len(jobs), _BLOCKS_AT_ONCE):
                yield from map_threads(fill, jobs[some])
            done += codes.shape[1]
        if not n:
            yield np.empty((len(network.variables), 0))

    source = (
        discrete_draws.draw_blocks(*posterior.discrete.as_tables(), n, seed)
        if posterior.discrete
        else (np.empty((0, s.stop - s.start)) for s in spans(n, _BLOCKS_AT_ONCE * length))
    )
    return blocks()


def regress(regressions: Regressions, v: int, values: Floats) -> tuple[Floats, Floats]:
    """A variable's mean and deviation in each draw, given its parents' `values`."""
    table = regressions.tables[v]
    rows = tuple(values[s].astype(np.intp) for s in regressions.switches[v])
    means = table.intercepts[rows] + np.zeros(values.shape[1])
    for place, parent in enumerate(regressions.parents[v]):
        means += table.slopes[..., place][rows] * values[parent]
    return means, np.sqrt(table.variances[rows])


def draw_within(
    ends: tuple[float, float], means: Floats, deviations: Floats, generator: "np.random.Generator"
) -> tuple[Floats, Cut]:
    """A draw of each normal within a range, and that range in its deviations."""
    cut = Cut.of(*ends, means, deviations)
    drawn = means + deviations * cut.quantile(1 - generator.random(len(means)))
    return np.clip(drawn, ends[0], np.nextafter(ends[1], -np.inf)), cut


def _draw_group(
    posterior: MixedPosterior,
    group: Group,
    solved: CaseMoments,
    drawn: Sequence[int],
    values: Floats,
    generator: "np.random.Generator",
) -> None:
    system, chosen = group.system, np.zeros(values.shape[1], np.int64)
    for v, size in zip(group.scope, group.shape, strict=True):
        chosen = chosen * size + values[v].astype(np.int64)
    order = np.argsort(chosen, kind="stable")  # Equal combinations then share a factorisation.
    chosen = chosen[order]
    codes, numbers = group.cases(posterior.sorted, chosen)
    for v in group.ranged:
        means, deviations = solved.means[-1, chosen], np.sqrt(solved.covariances[-1, chosen])
        ends = posterior.sorted.ranges[v]
        numbers[system.place[v]], _ = draw_within(ends, means, deviations, generator)
    normals = generator.standard_normal(numbers.shape)
    values[np.array(drawn)[:, None], order] = system.solve(
        codes, numbers, system.places(drawn), NO_PAIRS, normals
    ).means
