"""Population annealing (Hukushima and Iba, 2003): bring in the factors gradually.

Draws start independent, from the factors of one variable. The others are raised to a power that
grows from 0 to 1, and past 1 for a maximum. At each step the draws are weighted, resampled and
moved. It suits dense models, where mini-buckets see little, and costs a noisy table no more than
its causes.
"""

from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from priory.data.distinct import code_type
from priory.inference.anytime.population import Population, effective_share, log_mean, resampled
from priory.inference.anytime.product import Product
from priory.inference.sampling.log_factors import Codes
from priory.runtime.arrays import Floats, Ints, starts
from priory.runtime.kernel import inlined, lean_kernel
from priory.runtime.threads import stop_if_interrupted

_KEPT_IN_A_STEP = 0.92
_LEAST_EFFECTIVE = 0.6
_LEAST_PENALTY = 6.0
_MOST_STEPS = 1000
_CELLS_AT_ONCE = 2**16


class _Landscape(NamedTuple):
    """Terms that add up to a draw's score: tables at a position, then `SeenEffect` at a hazard.

    A link says what a variable adds to one term's position or hazard, in each of its states.
    """

    state_starts: Ints
    alone: Floats
    link_starts: Ints
    link_terms: Ints
    amount_starts: Ints
    amounts: Floats
    origins: Floats
    ceilings: Floats
    table_count: int
    logs: Floats
    penalty: float
    """What a zero costs, until the very end."""


class Tempering:
    """A product, laid out for moves of one variable at a time."""

    def __init__(self, product: Product) -> None:
        self.variables = np.array(product.free, np.int64)
        self._constant, self._sizes = product.constant, product.sizes[self.variables]
        self._code_type = code_type(self._sizes.max(initial=1))
        self._landscape = _lay_out(product)
        self._steps = 20 * (len(self._landscape.link_terms) + len(self.variables))
        self._powers = [0.0]

    def schedule(
        self, count: int, generator: "np.random.Generator", is_late: Callable[[], bool]
    ) -> bool:
        """Choose the powers, unless it gets late. A run that chose its own would be biased."""
        return not any(is_late() for _ in self._cool(count, generator, self._powers, 1.0))

    def draws(self, count: int, generator: "np.random.Generator") -> Population:
        """So many weighted draws, once there is a schedule."""
        ((codes, log_weights),) = deque(self._cool(count, generator, self._powers, 1.0), maxlen=1)
        is_possible = self.log_products(codes.T) > -np.inf
        return Population(self.variables, codes.T, np.where(is_possible, log_weights, -np.inf))

    def likely(self, count: int, generator: "np.random.Generator") -> Iterator[Codes]:
        """Ever likelier draws."""
        return (codes.T for codes, _ in self._cool(count, generator, [0.0], 1e5))

    def climbed(self, codes: Codes) -> Codes:
        """These draws, after the moves that make them likelier."""
        rows, generator = codes.T.astype(self._code_type, "C"), np.random.default_rng(0)
        for _ in range(int(min(2 * self._sizes.max(initial=1), 40))):
            self._move(rows, 1e12, generator)
        return rows.T

    def log_products(self, codes: Codes) -> Floats:
        """The logarithm of the product at each draw."""
        scores = self._move(codes.T.astype(self._code_type, "C"), 0.0, None)
        return np.where(scores[2] > 0, -np.inf, self._constant + scores[0] + scores[1])

    def _cool(
        self, count: int, generator: "np.random.Generator", powers: list[float], last: float
    ) -> Iterator[tuple[Codes, Floats]]:
        """The draws, a row for each, and their weights after each step. `powers` is filled in."""
        codes, log_total = self._start(count, generator)
        log_weights, scores = np.full(count, log_total), self._move(codes, 0.0, None)
        step = 0
        while (power := powers[step]) < last and log_total > -np.inf:
            step += 1
            if step == len(powers):
                powers.append(_next_power(scores, power, last, step))
            log_weights += _gain(scores, power, powers[step])
            if effective_share(log_weights) < _LEAST_EFFECTIVE:
                codes = codes[resampled(log_weights, count, generator)]
                log_weights[:] = log_mean(log_weights)
            scores = self._move(codes, powers[step], generator)
            yield codes, log_weights
        yield codes, log_weights

    def _start(self, count: int, generator: "np.random.Generator") -> tuple[Codes, float]:
        codes = np.zeros((count, len(self.variables)), self._code_type)
        log_total, first = self._constant, self._landscape.state_starts
        for place, logs in enumerate(np.split(self._landscape.alone, first[1:])[:-1]):
            log_total += log_mean(logs) + np.log(len(logs))
            if log_total > -np.inf:
                codes[:, place] = generator.permutation(resampled(logs, count, generator))
        return codes, log_total

    def _move(self, codes: Codes, power: float, generator: "np.random.Generator | None") -> Floats:
        """Sweep, unless there is no generator. Give the scores alone, of the terms, and zeros."""
        landscape, width = self._landscape, codes.shape[1]
        scores, terms = np.empty((3, len(codes))), np.empty((2, len(landscape.origins)))
        run, step = _sweep.sized(self._steps * len(codes)), _CELLS_AT_ONCE // (width + 1) + 1
        for first in range(0, len(codes), step):
            stop_if_interrupted()
            own = codes[first : first + step]
            uniforms = generator.random(own.shape) if generator else np.empty((0, 0))
            run(landscape, own, power, uniforms, terms, scores, first)
        return scores


def _gain(scores: Floats, power: float, following: float) -> Floats:
    gain: Floats = (following - power) * scores[1] + (max(following, 1) - max(power, 1)) * scores[0]
    return gain


def _next_power(scores: Floats, power: float, last: float, step: int) -> float:
    """The largest step that keeps most of the draws effective."""
    following = min(last, max(2 * power, 0.1))
    least = power + (following - power) * min(1, (step / _MOST_STEPS) ** 4)
    while following > least and effective_share(_gain(scores, power, following)) < _KEPT_IN_A_STEP:
        following = power + 0.7 * (following - power)
    return following


def _lay_out(product: Product) -> _Landscape:
    sizes, first = product.sizes, product.state_starts
    links: dict[int, list[tuple[int, Floats]]] = {variable: [] for variable in product.free}
    tables = [factor.logs.ravel() for factor in product.factors]
    for term, factor in enumerate(product.factors):
        stride = 1.0
        for variable in reversed(factor.scope):
            links[variable].append((term, stride * np.arange(sizes[variable])))
            stride *= sizes[variable]
    for term, effect in enumerate(product.shown, len(tables)):
        for variable, hazards in zip(effect.causes, effect.hazards, strict=True):
            links[variable].append((term, hazards))
    alone = [product.alone[first[variable] : first[variable + 1]] for variable in product.free]
    finite = [logs[logs > -np.inf] for logs in (*tables, *alone)]
    penalty = _LEAST_PENALTY + max([np.ptp(logs) for logs in finite if len(logs)], default=0)
    weakest = [own[own > 0].min(initial=1) for effect in product.shown for own in effect.hazards]
    penalty -= np.log(min(weakest, default=1))
    origins = [*starts([len(table) for table in tables])[:-1], *(s.leak for s in product.shown)]
    ceilings = [logs.max() if len(logs) else 0.0 for logs in finite[: len(tables)]]
    flat = [link for own in links.values() for link in own]
    return _Landscape(
        state_starts=starts([len(logs) for logs in alone]),
        alone=np.concatenate([[], *alone]),
        link_starts=starts([len(own) for own in links.values()]),
        link_terms=np.array([term for term, _ in flat], np.int64),
        amount_starts=starts([len(amounts) for _, amounts in flat]),
        amounts=np.concatenate([[], *(amounts for _, amounts in flat)]),
        origins=np.array(origins, np.float64),
        ceilings=np.append(ceilings, np.zeros(len(product.shown))),
        table_count=len(tables),
        logs=np.concatenate([[], *tables]),
        penalty=float(penalty),
    )


@lean_kernel
def _sweep(
    land: _Landscape,
    codes: Codes,
    power: float,
    uniforms: Floats,
    terms: Floats,
    scores: Floats,
    first_draw: int,
) -> None:
    """Offer each variable one other state, by Barker's rule; then score each draw."""
    places, values = terms[0], terms[1]
    for draw in range(len(codes)):
        states = codes[draw]
        zeros = _place(land, states, places, values)
        for variable in range(len(states) if len(uniforms) else 0):
            first, state = land.state_starts[variable], int(states[variable])
            size = land.state_starts[variable + 1] - first
            mark = uniforms[draw, variable] * (size - 1)
            other = (state + 1 + int(mark)) % size
            mark -= int(mark)
            alone = max(power, 1.0) * (land.alone[first + other] - land.alone[first + state])
            needed = (np.log(mark / (1 - mark)) - alone) / power
            links, gain = range(land.link_starts[variable], land.link_starts[variable + 1]), 0.0
            for link in links:  # The most that the move could gain.
                gain += land.ceilings[land.link_terms[link]] - values[land.link_terms[link]]
            for link in links:
                if not gain > needed:
                    break
                term = land.link_terms[link]
                value = _value(land, term, places[term] + _change(land, link, state, other))
                gain += _softened(land, term, value) - land.ceilings[term]
            if gain > needed:
                states[variable] = other
                for link in links:
                    term = land.link_terms[link]
                    places[term] += _change(land, link, state, other)
                    values[term] = _softened(land, term, _value(land, term, places[term]))
        if len(uniforms) and land.table_count < len(places):  # Hazards gather rounding errors.
            zeros = _place(land, states, places, values)
        alone = total = 0.0
        for variable in range(len(states)):
            alone += land.alone[land.state_starts[variable] + int(states[variable])]
        for value in values:
            total += value
        own = first_draw + draw
        scores[0, own], scores[1, own], scores[2, own] = alone, total, zeros


def _place(land: _Landscape, states: Codes, places: Floats, values: Floats) -> int:
    """Find each term's position or hazard, and its value. Give how many are 0."""
    for term in range(len(places)):
        places[term] = land.origins[term]
    for variable in range(len(states)):
        for link in range(land.link_starts[variable], land.link_starts[variable + 1]):
            amount = land.amounts[land.amount_starts[link] + int(states[variable])]
            places[land.link_terms[link]] += amount
    zeros = 0
    for term in range(len(places)):
        value = _value(land, term, places[term])
        values[term], zeros = _softened(land, term, value), zeros + int(value == -np.inf)
    return zeros


@inlined
def _change(land: _Landscape, link: int, state: int, other: int) -> float:
    first = land.amount_starts[link]
    return float(land.amounts[first + other] - land.amounts[first + state])


@inlined
def _value(land: _Landscape, term: int, place: float) -> float:
    if term < land.table_count:
        return float(land.logs[int(place)])
    is_rounding = place < 1e-13 and land.origins[term] == 0
    return -np.inf if is_rounding else float(np.log(-np.expm1(-max(place, land.origins[term]))))


@inlined
def _softened(land: _Landscape, term: int, value: float) -> float:
    return value if value > -np.inf else float(land.ceilings[term] - land.penalty)
