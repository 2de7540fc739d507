"""`effect`: what an intervention would do, from observations and a graph."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from priory.causes.estimand import Estimand
from priory.causes.evaluation import CountedCases, completed
from priory.causes.identification import identify
from priory.core.distribution import Distribution
from priory.core.findings import describe_finding, read_finding
from priory.core.numbers import read_count, read_number
from priory.core.variable import Names, Variable
from priory.data.columns import Bins, States, find_variables
from priory.data.examples import Examples, Source
from priory.data.frame_types import Missing, TableOptions
from priory.display.blocks import Bar, Block, Grid, Heading
from priory.display.showable import Showable
from priory.graphs.acyclic import OneOrMore
from priory.graphs.graph import Graph
from priory.inference.sampling.estimate import StandardErrors
from priory.learning.resampling import resampled_weights, run_jobs
from priory.learning.structure.methods import gather
from priory.runtime.arrays import Floats
from priory.runtime.errors import DataError, ModelError, TooLarge
from priory.runtime.wording import listing

if TYPE_CHECKING:
    from priory.display.worked import Worked

_TRACE = 1e-9  # Of its weight, a case keeps this in every resample, so that no stratum vanishes.


class Effect(Distribution):
    """The `Distribution` of a discrete outcome under an intervention, estimated from data."""

    __slots__ = ("_errors", "_evaluation", "_question", "formula")

    formula: Estimand
    """The formula that was evaluated."""
    _errors: Floats
    _evaluation: CountedCases | None
    _question: str

    @property
    def standard_error(self) -> StandardErrors:
        """For each state, about how far its estimate is from the truth, by the bootstrap."""
        return StandardErrors.from_array(self._axes, self._errors)

    def explain(self, *variables: str) -> "Worked":
        """Why the formula holds, the counts behind each of its terms, and the arithmetic.

        With `variables`, it shows instead how the other outcomes are summed out.
        """
        from priory.causes.worked import explain_effect

        if variables:
            return super().explain(*variables)
        return explain_effect(self.formula, self._evaluation)

    def blocks(self) -> list[Block]:
        """The question, and a row for each state."""
        return [Heading(self._question), *super().blocks()]

    def _titles(self) -> tuple[str, ...]:
        return ("Probability", "Standard error", "")

    def _cells(self, entry: int) -> tuple[object, ...]:
        return (self._array.item(entry), self._errors.item(entry), Bar(self._array.item(entry)))


@dataclass(frozen=True, repr=False)
class MeanEffect(Showable):
    """A continuous outcome under an intervention, estimated from data."""

    question: str
    mean: float
    sd: float
    """The outcome's own spread."""
    standard_error: float
    """Of the mean, by the bootstrap."""
    formula: Estimand

    def blocks(self) -> list[Block]:
        """The question and the figures."""
        figures = [(self.mean, self.standard_error, self.sd)]
        return [Heading(self.question), Grid(("Mean", "Standard error", "Deviation"), figures)]


def effect(
    graph: Graph,
    data: Any,
    outcome: OneOrMore,
    do: Mapping[str, Any],
    weights: Any = None,
    seed: int | None = 0,
    *,
    given: Mapping[str, Any] | None = None,
    resamples: int = 200,
    missing: Missing = None,
    states: States = None,
    bins: Bins = None,
    **reading: Unpack[TableOptions],
) -> Effect | MeanEffect:
    """What an intervention would do: `graph.identify`'s formula, evaluated on the data.

    A discrete outcome gives an `Effect`, and a continuous one a `MeanEffect`.

    Args:
        graph: The causes of each variable, with any that are `hidden`.
        data: A frame, a mapping of columns, or the path of a table.
        outcome: The variable to ask about, or several discrete ones.
        do: The state or number to which each cause is set.
        weights: A column's name, or a number for each row: how many cases it stands for.
        seed: Of the bootstrap, which only the standard error depends on.
        given: The states that pick out the cases to ask about.
        resamples: How many bootstrap resamples give the standard error.
        missing: The cells that mean "not observed", in place of the usual ones.
        states: For some variables, their states in order, how many they have, or `pr.Gaussian`.
        bins: A number of bins for every measurement or, for some columns, a number or the edges.
        **reading: `sheet`, `decimal` and `exclude`, as in `TableOptions`.

    >>> log = {"Oiled": [1, 1, 0, 0], "Seized": [0, 1, 0, 1], "n": [9, 1, 6, 4]}
    >>> effect(Graph([("Oiled", "Seized")]), log, "Seized", {"Oiled": 1}, weights="n")[1]
    0.1
    """
    if not isinstance(graph, Graph):
        raise ModelError(f"effect takes a Graph, such as net.graph, not a {type(graph).__name__}.")
    if not isinstance(do, Mapping) or not isinstance(given or {}, Mapping):
        raise ModelError("Give do= and given= as {variable: state}.")
    count, seed = read_count(resamples, "resamples", 2), read_count(seed or 0, "The seed")
    values = {graph.names.index(name): value for name, value in {**do, **(given or {})}.items()}
    formula = identify(graph, outcome, list(do), list(given or ()))
    source = Source(data, missing, weights, formula.variables, **reading)
    estimate = partial(_estimate, graph, source, values, states, bins, count, seed)
    try:
        return estimate(formula)
    except (DataError, TooLarge):  # Fewer variables may be enough, and have no empty stratum.
        sparing = identify(graph, outcome, list(do), list(given or ()), minimal=True)
        if sparing.variables == formula.variables:
            raise
        return estimate(sparing)


def _estimate(
    graph: Graph,
    source: Source,
    values: Mapping[int, Any],
    states: States,
    bins: Bins,
    count: int,
    seed: int,
    formula: Estimand,
) -> Effect | MeanEffect:
    names = Names(formula.variables)
    if absent := set(range(len(names.labels))) - source.columns_of(names).keys():
        name = names.labels[min(absent)]
        raise DataError(
            f"The formula needs {name}, which has no column. If it was never observed, say so in "
            f"the graph, with hidden=[{name!r}] (--hidden).",
            column=name,
        )
    states, bins = (_only(option, graph, names) for option in (states, bins))
    found = find_variables(source, names, states, bins, continuous=True).variables
    variables = dict(zip(graph.positions(names.labels), found, strict=True))
    examples, _ = gather(source.examples(found))
    settings = {v: _setting(variables[v], value) for v, value in values.items()}
    evaluation = None
    if examples.continuous:
        value, resampled = _by_regression(formula, variables, examples, settings)
    else:
        evaluation, value, resampled = _by_counts(formula, variables, examples, settings)
    trace = _TRACE * examples.repeats
    draws = run_jobs(
        lambda number: resampled(resampled_weights(examples, seed, number) + trace),
        count,
        "Resampling",
    )
    errors = np.std(draws, axis=0, ddof=1)
    labels = {v: _stated(variables[v], setting) for v, setting in settings.items()}
    axes, question = tuple(variables[v] for v in formula.roles[0]), str(formula.question(labels))
    if axes[0].is_continuous:
        return MeanEffect(question, value.item(0), value.item(1), errors.item(0), formula)
    result = Effect.from_array(axes, value)
    result.formula, result._errors = formula, errors
    result._evaluation, result._question = evaluation, question
    return result


def _by_counts(
    formula: Estimand,
    variables: Mapping[int, Variable],
    examples: Examples,
    settings: Mapping[int, float],
) -> tuple[CountedCases, Floats, Callable[[Floats], Floats]]:
    sizes, states = list(map(len, variables.values())), {v: int(s) for v, s in settings.items()}

    def evaluated(cases: Examples) -> tuple[CountedCases, Floats]:
        evaluation = CountedCases(variables, completed(cases, sizes), states)
        value = evaluation.distribution(formula.expression, formula.roles[0])
        return evaluation, value / value.sum()

    return *evaluated(examples), lambda weights: evaluated(examples._replace(weights=weights))[1]


def _by_regression(
    formula: Estimand,
    variables: Mapping[int, Variable],
    examples: Examples,
    settings: Mapping[int, float],
) -> tuple[Floats, Callable[[Floats], Floats]]:
    from priory.causes.regression import Standardisation

    effects, causes, known = formula.roles
    measured = [variable.name for variable in variables.values() if variable.is_continuous]
    is_adjusted = formula.method in ("adjustment", "no path") and len(effects) == 1
    if not is_adjusted or any(variables[v].is_continuous for v in known):
        raise ModelError(
            "Measurements are taken only by adjustment, for one outcome and with conditions on "
            f"states. Cut {listing(measured)} into bins with bins=, to evaluate: {formula}"
        )
    columns = zip(variables.values(), examples.codes, strict=True)
    if blank := [variable.name for variable, codes in columns if codes.min() < 0]:
        raise DataError(
            f"There are blanks in {listing(blank)}, and a regression needs whole rows. Drop those "
            f"rows if they are like the rest, or cut {listing(measured)} into bins with bins=.",
            column=blank[0],
        )
    if formula.method == "no path":
        kept = [row for row, v in enumerate(variables) if v not in causes]
        variables = {v: own for v, own in variables.items() if v not in causes}
        examples, causes = examples.of(kept), ()
    place = {v: row for row, v in enumerate(variables)}
    set_to, conditions = ({place[v]: settings[v] for v in role} for role in (causes, known))
    model = Standardisation(
        list(variables.values()), examples, place[effects[0]], set_to, conditions
    )
    return model.estimate(examples.repeats), model.estimate


def _setting(variable: Variable, value: object) -> float:
    if variable.is_continuous:
        return float(read_number(value, f"The value of {variable.name}"))
    state = read_finding(variable, value)
    if not isinstance(state, int):
        raise ModelError(f"Give one state for {variable.name}, not {value!r}.")
    return state


def _stated(variable: Variable, setting: float) -> str:
    if variable.is_continuous:
        return f"{variable.name}={setting:g}"
    return describe_finding(variable, int(setting))


def _only(option: Any, graph: Graph, names: Names) -> Any:
    """`states=` or `bins=`, for those of the graph's variables that the formula reads."""
    if not isinstance(option, Mapping):
        return option
    named = {graph.variables[graph.names.index(name)]: own for name, own in option.items()}
    return {name: own for name, own in named.items() if name in names.positions}
