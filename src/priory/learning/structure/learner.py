"""A table that is read once, so that structures can be learned from it or from resamples of it."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Unpack

import numpy as np

from priory.core.numbers import read_amount
from priory.core.table import require_discrete_parents
from priory.core.variable import Variable
from priory.data.columns import Bins, Columns, States, find_variables
from priory.data.examples import Examples, Source, sizes_of
from priory.data.frame_types import Missing, TableOptions
from priory.data.parts import Parts
from priory.graphs.graph import Graph
from priory.learning.fitting import FittedNet, Search, with_columns
from priory.learning.measurements import above_discrete, as_classes
from priory.learning.mixed import fit_network
from priory.learning.naive_bayes import NaiveBayes
from priory.learning.structure.binning import choose_bins
from priory.learning.structure.methods import (
    METHODS,
    Task,
    arcs_among,
    complete_moments,
    gather,
    gaussian_structure,
    graph_of,
    learn_structure,
    one_of,
    open_arcs,
    read_constraints,
    read_tiers,
)
from priory.learning.structure.pc import ALPHA, pc
from priory.learning.structure.scores import SCORES, Criterion, members, read_prior
from priory.learning.structure.scoring import structure_score
from priory.learning.tables import SMOOTHING, FitOptions, uniform_network
from priory.runtime.arrays import Ints
from priory.runtime.errors import DataError, ModelError

Arcs = Iterable[Sequence[str]] | Graph | None
Tiers = Iterable[Iterable[str] | str] | None

_MOST_HELD = 1 << 21  # Numbers, where their covariances would do.


class LearnOptions(NamedTuple):
    """What to learn, as `pr.learn` describes."""

    score: str = "bic"
    required: Arcs = None
    forbidden: Arcs = None
    max_parents: int | None = None
    seed: int | None = 0
    tiers: Tiers = None
    method: str = "search"
    target: str | None = None
    variables: Sequence[str] | None = None
    effort: float = 1
    equivalent_sample_size: float = 1
    alpha: float | None = None
    pseudo_count: float | None = None
    weights: Any = None
    missing: Missing = None
    states: States = None
    bins: Bins = None


class Learner:
    """A table's `variables` and distinct `examples`, and the `task` to do on them.

    The variables are in order of their `names`, so that the columns' order decides no tie.
    """

    def __init__(self, frame: Any, options: LearnOptions, **reading: Unpack[TableOptions]) -> None:
        self.score = one_of(list(SCORES), options.score, "a score")
        method, target = one_of(METHODS, options.method, "a method"), options.target
        pseudo_count = SMOOTHING if options.pseudo_count is None else options.pseudo_count
        self._fitting = FitOptions(pseudo_count, seed=options.seed).checked()
        effort = read_amount(options.effort, "effort")
        self._prior = read_prior(options.equivalent_sample_size)
        alpha = _read_alpha(options.alpha, method)
        limit, chosen = options.max_parents, options.variables
        is_constrained = bool(options.required or options.forbidden or options.tiers)
        _check_method(method, target, is_constrained or limit is not None)
        declared = [chosen] if isinstance(chosen, str) else chosen
        expected = declared or ([] if target is None else [target])
        self.source = source = Source(frame, options.missing, options.weights, expected, **reading)

        shown = source.variable_names(declared, target)
        required = arcs_among(shown, shown, options.required)
        tiers = read_tiers(shown, options.tiers)
        insisted = read_constraints(shown, required, None, limit, tiers).required
        root = None if target is None else shown.index(target)
        named = {root, *(v for own, u in enumerate(insisted) if u for v in (own, *members(u)))}
        optional = set(range(len(shown.labels))) - named if declared is None else ()
        columns = find_variables(
            source,
            shown,
            options.states,
            options.bins,
            optional=optional,
            target=root,
            continuous=True,
        )
        self._shown = columns.names
        columns = columns._replace(variables=sorted(columns.variables, key=lambda own: own.name))
        self.names = names = columns.names
        tiers = [[name for name in tier if name in names.positions] for tier in tiers]
        forbidden = arcs_among(names, shown, options.forbidden)
        constraints = read_constraints(names, required, forbidden, limit, tiers)
        root = None if target is None else names.index(target)
        self.task = Task(method, constraints, root, effort, self._fitting.seed or 0, alpha)
        targets = [v for v, own in enumerate(columns.variables) if own.states]
        columns = self._with_needed_bins(columns)
        self.variables = columns.variables
        measurements = columns.measurements.values()
        cells = len(names.labels) * max((own.cases for own in measurements), default=0)
        self._searched: dict[tuple[Variable, ...], tuple[Graph, float]] = {}
        self._may_stream = method == "search" and not targets and cells > _MOST_HELD
        if any(targets or not measurement.looks_normal for measurement in measurements):
            targets = [root] if root is not None and method == "tan" else targets
            columns, cases, _, firmness = choose_bins(columns, self.examples, self._trial, targets)
            self._gathered = cases.merged(), self._gathered[1]
            if options.pseudo_count is None:
                self._fitting = self._fitting._replace(firmness=firmness)
        self.variables = columns.variables
        order = names.indexes(self._shown.labels)
        self.columns = columns._replace(variables=[self.variables[v] for v in order])

    @classmethod
    def from_keywords(cls, frame: Any, keywords: Mapping[str, Any]) -> "Learner":
        """The learner of `pr.learn(frame, **keywords)`."""
        own = {name: value for name, value in keywords.items() if name in LearnOptions._fields}
        reading = {name: value for name, value in keywords.items() if name not in own}
        return cls(frame, LearnOptions(**own), **reading)

    @property
    def examples(self) -> Examples:
        """The distinct cases that show anything."""
        return self._gathered[0]

    def criterion(self, examples: Examples) -> Criterion:
        """What a search on these cases maximises."""
        return Criterion.named(
            self.score, float(examples.repeats.sum()), self._prior, len(examples.codes)
        )

    def structure(self) -> tuple[Graph, float]:
        """The best graph over `names`, and its score."""
        tried = self._searched.get(tuple(self.variables))
        return tried or self._search(self.variables, self.examples, self.task)

    def undirected_edges(self, graph: Graph) -> list[tuple[str, str]]:
        """The arcs, of a graph over `names` in any order, that neither data nor user oriented."""
        return open_arcs(graph, self.names, self.task)

    def network(self, given: Graph | None = None) -> FittedNet:
        """The table's best structure, or another, in the order of its columns, and fitted."""
        separated, shown, task = None, self.columns.names, self.task
        if task.method == "pc" and not given:
            sizes = np.array(sizes_of(self.variables))
            separated = pc(self.names, self.examples, sizes, task.constraints, task.alpha)
        fixed = separated.graph if separated else given
        streamed = None if fixed else self._streamed_structure()
        graph, value = (fixed, 0.0) if fixed else streamed or self.structure()
        order = self.names.indexes(shown.labels)
        arcs = sorted(graph.edges, key=lambda arc: shown.index(arc[0]))
        network = uniform_network(self.columns.variables, Graph(arcs, shown.labels))
        is_classifier = self.task.method == "tan"
        classes = [order.index(self.task.target or 0)] if is_classifier else []
        ordered = None if streamed else self.examples.of(order)
        parts = Parts(lambda: [ordered]) if ordered else self.source.examples(network.variables)
        fit = fit_network(network, parts, self._fitting, has_numbers=False, unsmoothed=classes)
        if ordered:
            fit = fit._replace(blanks=self._gathered[1][order].tolist())
            if separated or (self.score != "bdeu" and ordered.codes.min() < 0):
                value = structure_score(network, ordered, self.criterion(ordered), fit)
        fit = with_columns(fit, self.source, self.columns)
        search = None if given else Search(SCORES[self.score], value, separated)
        edges = self.undirected_edges(network.graph)
        if is_classifier:
            target = shown.labels[classes[0]]
            return NaiveBayes.from_fit(fit, search, target=target, undirected_edges=edges)
        return FittedNet.from_fit(fit, search, undirected_edges=edges)

    @cached_property
    def _gathered(self) -> tuple[Examples, Ints]:
        examples, blanks = gather(self.source.examples(self.variables))
        if not examples.codes.size:
            raise DataError(
                "The data has no rows with anything observed, so there is nothing to learn."
            )
        return examples, blanks

    def _streamed_structure(self) -> tuple[Graph, float] | None:
        """A long table of continuous variables with no blanks need not be held."""
        if not self._may_stream or any(variable.states for variable in self.variables):
            return None
        moments = complete_moments(self.source.examples(self.variables))
        if moments is None:
            return None
        criterion = Criterion.named(
            self.score, moments.weights.item(), self._prior, len(self.variables)
        )
        parents, score = gaussian_structure(moments, criterion, self.task)
        return graph_of(self.names, parents), score

    def _search(
        self, variables: Sequence[Variable], examples: Examples, task: Task
    ) -> tuple[Graph, float]:
        sizes = np.array(sizes_of(variables))
        return learn_structure(self.names, examples, sizes, self.criterion(examples), task)

    def _trial(self, variables: Sequence[Variable], examples: Examples, is_rough: bool) -> Graph:
        task = self.task._replace(effort=0) if is_rough else self.task
        task = task._replace(method="search") if task.method == "pc" else task  # It is far quicker.
        found = self._search(variables, examples, task)
        if task is self.task:
            self._searched[tuple(variables)] = found
        return found[0]

    def _with_needed_bins(self, columns: Columns) -> Columns:
        """Cut the measurements on which a discrete variable is made to depend."""
        method, constraints, root, *_ = self.task
        if root is not None and (method == "tan" or any(own.states for own in columns.variables)):
            columns = as_classes(columns, self.names.labels[root])
        graph = graph_of(self.names, constraints.required)
        columns = columns.with_bins(above_discrete(columns.variables, graph))
        for own, parents in zip(columns.variables, graph.parent_indexes, strict=True):
            if own.states:
                require_discrete_parents(own.name, [columns.variables[v] for v in parents])
        return columns


def _read_alpha(alpha: object, method: str) -> float:
    if alpha is None:
        return ALPHA
    if method != "pc":
        raise ModelError('alpha is the level of the tests of method="pc". Choose that method.')
    if not 0 < (level := read_amount(alpha, "alpha")) < 1:
        raise ModelError(f"alpha must lie between 0 and 1, such as 0.01, not {level:g}.")
    return level


def _check_method(method: str, target: str | None, is_constrained: bool) -> None:
    if method in ("search", "pc") and target is not None:
        raise ModelError('A target is for the methods "tan" and "chow-liu". Choose one of them.')
    if method == "tan" and target is None:
        raise ModelError('The method "tan" needs a target: the variable to classify.')
    if method in ("chow-liu", "tan") and is_constrained:
        raise ModelError(
            f"The method {method!r} takes no required arcs, forbidden arcs, tiers or limit on "
            "parents. For a forest under constraints, search with max_parents=1."
        )
