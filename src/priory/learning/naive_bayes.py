"""Naive Bayes: a class, and features that depend on it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, Unpack

from priory.core.table import Table
from priory.data.columns import Bins, States, find_variables
from priory.data.examples import Source
from priory.data.frame_types import (
    Missing,
    TableOptions,
)
from priory.graphs.graph import Graph
from priory.learning.fitting import FittedNet, examples_to_fit, with_columns
from priory.learning.measurements import as_classes, suited_to_graph
from priory.learning.mixed import fit_network
from priory.learning.tables import FitOptions, uniform_network
from priory.runtime.errors import ModelError


class NaiveBayes(FittedNet):
    """A `FittedNet` with a class, which `classify` and `predict` are about unless told otherwise.

    Args:
        tables: As for `BayesNet`, such as a loaded network's `.tables`.
        target: The class. By default, the network's one root.
        **layout: The other keywords of `BayesNet`.

    >>> cases = {"Spam": [True, True, False], "Word": ["win", "win", "lunch"]}
    >>> NaiveBayes.fit(cases, "Spam").classify({"Word": ["lunch", "win"]}).to_list()
    [False, True]
    """

    def __init__(
        self, tables: Mapping[str, Any] | Iterable[Table], target: str | None = None, **layout: Any
    ) -> None:
        super().__init__(tables, **layout)
        roots = [table.name for table in self.tables if not table.parents]
        if target is None and len(roots) > 1:
            raise ModelError("This network has several roots. Name the class with target=.")
        self.target = self.variables[self.network.names.index(target or roots[0])]

    @classmethod
    def fit(
        cls,
        frame: Any,
        target: str,
        pseudo_count: float = 1,
        *,
        features: Sequence[str] | None = None,
        weights: Any = None,
        missing: Missing = None,
        states: States = None,
        bins: Bins = None,
        **reading: Unpack[TableOptions],
    ) -> Self:
        """Fit a class, and features that each depend on it alone.

        Args:
            frame: A frame, a mapping of columns, or the path of a table.
            target: The column of classes.
            pseudo_count: Added to every count of the features, but not of the class.
            features: The columns to use. By default, all the others but identifiers and empty ones.
            weights: A column's name, or a number for each row: how many cases it stands for.
            missing: The cells that mean "not observed", in place of the usual ones.
            states: For some variables, their states in order, how many they have, or `pr.Gaussian`.
            bins: A number of bins for every measurement or, for some columns, a number or the
                edges.
            **reading: `sheet`, `decimal` and `exclude`, as in `TableOptions`.
        """
        options = FitOptions(pseudo_count).checked()
        declared = [features] if isinstance(features, str) else features
        source = Source(
            frame, missing, weights, [target, *(() if declared is None else declared)], **reading
        )
        names = source.variable_names(declared, target)
        root = names.index(target)
        optional = set(range(len(names.labels))) - {root} if declared is None else ()
        columns = find_variables(
            source,
            names,
            states,
            bins,
            optional=optional,
            target=root,
            takes_codes=True,
            continuous=True,
        )
        names, variables = columns.names, columns.variables
        root = names.index(target)
        graph = Graph.from_indexes(names, ((root,) * (v != root) for v in range(len(variables))))
        columns = suited_to_graph(source, as_classes(columns, names.labels[root]), graph)
        network = uniform_network(columns.variables, graph)
        parts = examples_to_fit(source, columns.variables)
        fit = fit_network(network, parts, options, has_numbers=False, unsmoothed=[root])
        return cls.from_fit(with_columns(fit, source, columns), target=target)

    def _usual_targets(self) -> Sequence[str]:
        return (self.target,)
