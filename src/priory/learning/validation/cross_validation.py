"""`validate`: learn without each fold in turn, and score that fold."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from priory.core.numbers import read_count
from priory.core.variable import Names
from priory.data.examples import Source
from priory.data.frame_types import Missing
from priory.data.frames import FrameStyle
from priory.data.held_table import HeldTable
from priory.data.matching import MARKERS, kept_columns, match_headings
from priory.data.parts import Part, is_dask_frame
from priory.graphs.graph import Graph
from priory.learning.fitting import fit
from priory.learning.resampling import run_jobs
from priory.learning.structure.learn import learn
from priory.learning.tables import SMOOTHING
from priory.learning.validation.answers import (
    NumberAnswers,
    ScoredRows,
    answer,
    joined,
    no_target_column,
)
from priory.learning.validation.evaluation import Evaluation
from priory.learning.validation.folds import Strata, fold_numbers, make_folds
from priory.networks.bayes_net import BayesNet
from priory.runtime.arrays import Floats, Ints
from priory.runtime.errors import DataError, ModelError

How = Graph | BayesNet | Callable[..., BayesNet]


def validate(
    how: How,
    data: Any,
    target: str | None = None,
    folds: Any = 10,
    seed: int | None = 0,
    *,
    weights: Any = None,
    missing: Missing = None,
    **options: Any,
) -> Evaluation:
    """Learn without each fold in turn, and score that fold.

    Args:
        how: A graph; a network, of which the structure and states are kept; or a function from a
            frame to a network, such as `pr.learn`.
        data: A frame, a mapping of columns, or the path of a table.
        target: The variable to predict from the rest of each row. With none, there is only the
            log-likelihood.
        folds: A count, of folds that are stratified by the target; a number or a name for each row;
            or the heading of a column of those.
        seed: Of the dealing of rows into folds.
        weights: A column's name, or a number for each row: how many cases it stands for.
        missing: The cells that mean "not observed", in place of the usual ones.
        **options: `sheet`, `decimal` and `exclude`, as in `TableOptions`. Others go to the function
            or to `fit`, whose `pseudo_count` is ½ by default, so that no held-out row is
            impossible.

    >>> rows = {"Rain": [True, False] * 10, "Wet": [True, False] * 10}
    >>> validate(Graph([("Rain", "Wet")]), rows, target="Wet").accuracy
    1.0
    """
    if not isinstance(how, Graph | BayesNet) and not callable(how):
        raise ModelError(
            "validate takes a Graph, a BayesNet, or a function from a frame to a network such as "
            f"pr.learn, and then the data; not a {type(how).__name__}."
        )
    on_dask = is_dask_frame(data)
    reading = {key: options.pop(key) for key in ("exclude", "sheet", "decimal") if key in options}
    known = how.variables if isinstance(how, Graph | BayesNet) else ()
    expected = known or ([] if target is None else [target])
    source = Source(data.compute() if on_dask else data, missing, weights, expected, **reading)
    if callable(how):
        source.check_excluded()
    trial = _CrossValidation(how, source, target, folds, read_count(seed or 0, "The seed"), options)
    parts = run_jobs(trial.run, trial.folds.count, "Validating", on_dask=on_dask)
    return trial.evaluation(parts)


class _CrossValidation:
    """A table dealt into folds, and the way to learn from some of its rows."""

    def __init__(
        self, how: How, source: Source, target: Any, folds: Any, seed: int, options: dict[str, Any]
    ) -> None:
        self._how, self._options, self._exclude = how, options, source.exclude
        self._reader = reader = source.reader
        self._table = table = HeldTable(source.cases, reader.missing)
        self._index, self._strata = source.cases.index, None
        if isinstance(folds, str):
            (place,) = source.columns_of([source.names[Names(source.names).index(folds)]]).values()
            folds = fold_numbers(table.cases, place)
            self._exclude = [*self._exclude, table.cases.columns[place]]
        if target is not None:
            names = how.graph.names if isinstance(how, BayesNet) else getattr(how, "names", None)
            names = names if isinstance(names, Names) else Names(source.names)
            name = names.labels[own := names.index(target)]
            column = match_headings(table.cases.columns, names, self._exclude).get(own)
            if column is None:
                raise no_target_column(name)
            self._strata = Strata.of(table, name, column, reader.missing)
        weights = reader.weigh(Part(table.cases, table.block))
        weights = np.ones(table.block.rows) if weights is None else weights
        self.folds = make_folds(folds, weights, self._strata, seed)
        self._refusal = self._strata.refusal(self.folds) if self._strata else None
        if self._refusal and self._strata and self._strata.numbers is None:
            raise self._refusal

    def run(self, fold: int) -> tuple[Ints, ScoredRows]:
        """The rows of a fold, and what the network learned from the rest says of them."""
        held_out = self.folds.held_out(fold)
        kept, rows = self.folds.weights - held_out, np.flatnonzero(held_out)
        net = self._learned(np.flatnonzero(kept), kept[kept > 0])
        if not isinstance(net, BayesNet):
            raise ModelError(f"The function must return a network, not a {type(net).__name__}.")
        # The markers are named, because few rows cannot tell whether pandas has lost a state.
        missing = MARKERS if self._reader.missing is None else self._reader.missing
        target = self._strata.name if self._strata else None
        cases = self._table.taken(rows)
        found = answer(net.network, cases, held_out[rows], target, missing, self._exclude)
        numbers = self._strata.numbers if self._strata else None
        if found.classes and numbers is not None:
            found = found._replace(numbers=_through_bins(found, numbers, kept, rows))
        return rows, found

    def evaluation(self, parts: list[tuple[Ints, ScoredRows]]) -> Evaluation:
        """All the folds' answers, in the order of the table."""
        places, each = zip(*parts, strict=True)
        are_classes = all(own.classes and not own.classes.variable.labels.intervals for own in each)
        if are_classes and self._refusal:
            raise self._refusal
        rows, answers = np.concatenate(places), joined(each)
        if are_classes and answers.classes:
            answers = answers._replace(classes=answers.classes.with_ties(), numbers=None)
        order = rows.argsort(kind="stable")
        rows, answers = rows[order], answers.taken(order)
        numbers = np.arange(len(parts)) if self.folds.numbers is None else self.folds.numbers
        labels: dict[str, Any] = {"fold": np.repeat(numbers, list(map(len, places)))[order]}
        if self._reader.weights is not None:
            labels = {"row": rows, **labels, "weight": answers.weights}
        index = None if self._index is None else self._index[rows]
        style = FrameStyle(self._table.cases.backend, index)
        return Evaluation(answers, self._strata.name if self._strata else None, style, labels)

    def _learned(self, rows: Ints, weights: Floats) -> BayesNet:
        how, table, options = self._how, self._table, dict(self._options)
        column = self._reader.weights if isinstance(self._reader.weights, int) else None
        if callable(how) and how is not learn:
            if column is None and self._reader.weights is not None:
                options["weights"] = weights
            columns = list(kept_columns(table.cases.columns, self._exclude))
            replaced = {} if column is None else {column: weights}
            return how(table.frame(rows, columns, replaced), **options)
        options["missing"] = self._reader.missing
        options["weights"] = None if self._reader.weights is None else weights
        options["exclude"] = self._exclude + (
            [] if column is None else [table.cases.columns[column]]
        )
        if not isinstance(how, BayesNet):
            options |= self._about_target(rows)
        if callable(how):
            return how(table.taken(rows), **options)
        options.setdefault("pseudo_count", SMOOTHING)
        return fit(how, table.taken(rows), **options)

    def _about_target(self, rows: Ints) -> dict[str, Any]:
        """The keywords that tell a learner which column holds the classes."""
        strata, options = self._strata, self._options
        if strata is None:
            return {}
        if str(options.get("method")).strip().lower() == "tan":
            return {"target": strata.name}
        states, bins = options.get("states") or {}, options.get("bins")
        named = Names({*states, *(bins if isinstance(bins, Mapping) else ())})
        if strata.numbers is None or self._refusal or named.find(strata.name) is not None:
            return {}
        seen = np.unique(strata.numbers[rows[strata.codes[rows] >= 0]])
        if (seen != seen.round()).any():
            return {}
        return {"states": {**states, strata.name: list(map(int, seen))}}


def _through_bins(
    found: ScoredRows, numbers: Floats, kept: Floats, rows: Ints
) -> NumberAnswers | None:
    """A measurement's posterior, from its bins' probabilities and their training values."""
    assert found.classes
    variable, _, probabilities = found.classes
    if not variable.labels.intervals:
        return None
    bins = variable.labels.intervals.locate(numbers)
    is_used = (kept > 0) & ~np.isnan(numbers) & (bins >= 0)
    if not is_used.any():
        raise DataError(f"Some fold leaves no value of {variable.name} to learn from.")
    bins, weights = bins[is_used], kept[is_used]
    centre = np.average(numbers[is_used], weights=weights)
    values = numbers[is_used] - centre
    totals, *sums = (np.bincount(bins, weights * values**p, len(variable)) for p in range(3))
    means, squares = np.array(sums) / np.where(totals > 0, totals, 1) @ probabilities
    deviations = np.sqrt(np.maximum(squares - means**2, 0))
    return NumberAnswers(numbers[rows], centre + means, deviations, np.full(len(rows), np.nan))
