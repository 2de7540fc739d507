"""Findings: a state, a set of states, or a likelihood."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from priory.core.between import Between, Shares, overlap, states_between
from priory.core.labels import Label, is_blank, number_key
from priory.core.numbers import LARGEST, Number, floats, read_number, read_numbers
from priory.core.variable import Names, Variable
from priory.runtime.arrays import Floats, Numbers
from priory.runtime.errors import ImpossibleEvidence, ModelError
from priory.runtime.wording import listing

Finding = int | Numbers
"""The position of the state observed, a flag for each state allowed, or a weight for each.

For a continuous variable it is an array of the number observed, or of the two ends of a range.
"""

Findings = Mapping[int, Finding]
"""Findings by the position of their variable."""
B = TypeVar("B", covariant=True)


class Likelihood(Mapping[Any, Number]):
    """Uncertain evidence: how likely what was seen is in each state of a variable.

    The `weights` are `{state: weight}`. They multiply the probability, and need not sum to 1.
    """

    def __init__(self, weights: Mapping[Any, object]) -> None:
        if not isinstance(weights, Mapping):
            raise ModelError("A Likelihood takes a weight for each state: {state: weight, ...}.")
        self._weights = {
            state: read_number(weight, f"The likelihood of {state!r}")
            for state, weight in weights.items()
        }
        if any(weight < 0 for weight in self._weights.values()):
            raise ModelError(f"The weights of a Likelihood cannot be negative: {weights!r}.")

    def __getitem__(self, state: object) -> Number:
        return self._weights[state]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._weights)

    def __len__(self) -> int:
        return len(self._weights)

    def __repr__(self) -> str:
        return f"Likelihood({self._weights!r})"


def read_finding(variable: Variable, value: object) -> Finding | None:
    """What a user gave for a variable, or None if that means "not observed"."""
    if variable.is_continuous:
        return None if is_blank(value) else _read_measurement(variable, value)
    position = variable.labels.find(value)
    if position is not None:
        return position
    if is_blank(value):
        return None
    if isinstance(value, Likelihood):
        return _read_likelihood(variable, value)
    if isinstance(value, Between):
        inside = states_between(variable, value)
        return int(inside.argmax()) if inside.dtype == bool and inside.sum() == 1 else inside
    if isinstance(value, Mapping):
        raise ModelError(f"To weight the states of {variable.name}, wrap them in Likelihood(...).")
    if not isinstance(value, Set | list | tuple):
        return variable.index(value)
    if variable.labels.intervals and not isinstance(value, Set):
        _refuse_raw_numbers(variable, value)
    allowed = {variable.index(state) for state in value}
    if len(allowed) == 1:
        return allowed.pop()
    return np.array([position in allowed for position in range(len(variable))])


def add_findings(
    known: Findings,
    names: Names,
    variables: tuple[Variable, ...],
    mapping: Mapping[Any, object] | None,
    keywords: Mapping[str, object],
) -> dict[int, Finding]:
    """The known findings with those of a call to `given`. A variable takes only one."""
    if mapping is not None and not hasattr(mapping, "items"):
        raise ModelError(f"Give findings as Name=state, or as one mapping, not {mapping!r}.")
    findings = dict(known)
    for given in (mapping, keywords):
        for name, value in () if given is None else given.items():
            # Text that is exactly a name and a state is by far the commonest, so it comes first.
            position = names.positions.get(name)
            if position is None:
                position = names.index(name)
            states = variables[position].labels.positions
            finding: Finding | None = states.get(value) if type(value) is str else None
            if finding is None and (finding := read_finding(variables[position], value)) is None:
                continue
            earlier = findings.setdefault(position, finding)
            if earlier is not finding and not np.array_equal(earlier, finding):
                variable = variables[position]
                raise ModelError(
                    f"{variable.name} is already given as {label_finding(variable, earlier)!r}, "
                    f"so it cannot be {value!r} too. Withdraw the first with without()."
                )
    return findings


def read_event(
    names: Names, variables: tuple[Variable, ...], event: Mapping[str, object]
) -> Findings:
    """An event: a state, a set of states or a range for each of some variables."""
    findings = add_findings({}, names, variables, event, {})
    if any(isinstance(value, Likelihood) for value in event.values()):
        raise ModelError("An event takes states or sets of states. A Likelihood goes in given().")
    for v, finding in findings.items():
        if variables[v].is_continuous and np.size(finding) == 1:
            raise ModelError(
                f"{variables[v].name} is continuous, so an event on it is a range: write "
                "Between(low, high). For the density at a number, use query(...).pdf(x)."
            )
    return findings


def label_finding(variable: Variable, finding: Finding) -> object:
    """A finding as a user would give it."""
    if isinstance(finding, int):
        return variable.states[finding]
    if variable.is_continuous:
        return finding.item() if len(finding) == 1 else Between(*finding.tolist())
    if isinstance(finding, Shares):
        return finding.between
    weights = dict(zip(variable.states, finding.tolist(), strict=True))
    if finding.dtype == bool:
        return {state for state, is_allowed in weights.items() if is_allowed}
    return Likelihood(weights)


def label_findings(variables: tuple[Variable, ...], findings: Findings) -> dict[str, object]:
    """Findings as a user would give them."""
    return {variables[v].name: label_finding(variables[v], f) for v, f in findings.items()}


def describe_findings(variables: tuple[Variable, ...], findings: Findings, most: int = 12) -> str:
    """Findings in a sentence, which is empty if there are none."""
    return listing((describe_finding(variables[v], f) for v, f in findings.items()), most)


def describe_finding(variable: Variable, finding: Finding) -> str:
    """A finding in a sentence, such as "Gear=2" or "Gear in {1, 2}"."""
    if isinstance(finding, int):
        return f"{variable.name}={variable.states[finding]}"
    if variable.is_continuous and len(finding) == 1:
        return f"{variable.name}={finding.item():.15g}"
    if variable.is_continuous or isinstance(finding, Shares):
        return f"{variable.name} in {label_finding(variable, finding)}"
    pairs = list(zip(variable.states, finding.tolist(), strict=True))
    if finding.dtype == bool:
        return f"{variable.name} in {{{', '.join(str(s) for s, allowed in pairs if allowed)}}}"
    return f"{variable.name} weighted ({', '.join(f'{s}: {weight}' for s, weight in pairs)})"


def observed_states(findings: Findings) -> dict[int, int]:
    """The findings that fix a variable to one state."""
    return {variable: state for variable, state in findings.items() if isinstance(state, int)}


def weighted(findings: Findings) -> list[int]:
    """The variables whose findings weight their states, and so cannot be sliced in."""
    return [variable for variable, finding in findings.items() if not isinstance(finding, int)]


def finding_weights(finding: Finding, size: int) -> Floats:
    """A finding as a weight for each of `size` states."""
    if isinstance(finding, int):
        return floats(np.arange(size) == finding)
    return np.asarray(floats(finding))


def both(variables: tuple[Variable, ...], one: Findings, other: Findings) -> Findings:
    """The findings that say both things."""
    together = {**one, **other}
    for v in one.keys() & other.keys():
        size, first, second = len(variables[v]), one[v], other[v]
        if isinstance(first, Shares) and isinstance(second, Shares):
            together[v] = overlap(variables[v], first.between, second.between)
        else:
            together[v] = finding_weights(first, size) * finding_weights(second, size)
    return together


def intersection(finding: Finding, ends: Finding) -> Finding | None:
    """What a continuous variable's finding says within a range, or None if it lies outside."""
    (low, high), own = np.asarray(ends, float).tolist(), np.asarray(finding, float).tolist()
    if len(own) == 1:
        return finding if low <= own[0] < high else None
    low, high = max(low, own[0]), min(high, own[1])
    return np.array([low, high]) if low < high else None


def impossible(variables: tuple[Variable, ...], findings: Findings) -> ImpossibleEvidence:
    """The error for findings that have probability zero."""
    named = describe_findings(variables, findings)
    if not named:
        return ImpossibleEvidence("The factors give 0 to every combination of states.")
    return ImpossibleEvidence(
        f"The evidence is impossible: the model gives probability 0 to {named}. "
        "Withdraw or correct a finding.",
        label_findings(variables, findings),
    )


def _read_measurement(variable: Variable, value: object) -> Floats:
    if isinstance(value, Between):
        return np.array([value.low, value.high])
    with suppress(ModelError):
        if abs(number := float(read_number(value, variable.name))) <= LARGEST:
            return np.array([number])
    raise ModelError(
        f"{variable.name} is continuous, so a finding on it is a number within ±{LARGEST:g} or a "
        f"Between(low, high), not {value!r:.80}."
    )


def _refuse_raw_numbers(variable: Variable, values: Sequence[object]) -> None:
    if len(values) > 1 and all(number_key(value) is not None for value in values):
        raise ModelError(
            f"{variable.name} is in bins, so {values!r} could mean a range or only the bins of "
            f"those numbers. For the range, write Between({values[0]}, {values[-1]}), or "
            f"{values[0]}..{values[-1]} on the command line; for the bins, give a set."
        )


def _read_likelihood(variable: Variable, likelihood: Likelihood) -> Numbers:
    weights = {variable.index(state): weight for state, weight in likelihood.items()}
    if len(weights) < len(likelihood):
        raise ModelError(f"The likelihood on {variable.name} names a state twice.")
    absent = [state for i, state in enumerate(variable.states) if i not in weights]
    if absent:
        raise ModelError(
            f"The likelihood on {variable.name} has no weight for {listing(absent)}. "
            "Give one for every state; 0 rules a state out."
        )
    return read_numbers([weights[i] for i in range(len(variable))], variable.name)


def minimal_conflict(findings: Findings, is_impossible: Callable[[Findings], bool]) -> Findings:
    """Some of these impossible findings that are impossible still, but not with any one fewer.

    Halving (Junker's QuickXplain, 2004) takes about 2 k log(n / k) tests to find k among n.
    """

    def blame(assumed: list[int], is_new: bool, suspects: list[int]) -> list[int]:
        if is_new and is_impossible({variable: findings[variable] for variable in assumed}):
            return []
        if len(suspects) <= 1:
            return suspects
        first, second = suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :]
        in_second = blame(assumed + first, True, second)
        return blame(assumed + in_second, bool(in_second), first) + in_second

    return {variable: findings[variable] for variable in blame([], True, list(findings))}


class Declared(Protocol):
    """A model's variables, by position."""

    variables: tuple[Variable, ...]
    names: Names


class Conditioned(Generic[B]):
    """A model with findings, of which there may be none. `B` is its kind of belief."""

    __slots__ = ()
    _model: Declared
    _findings: Findings

    @property
    def variables(self) -> tuple[str, ...]:
        """The variables' names, in the order declared. Any decisions come last."""
        return self._model.names.labels

    def states(self, variable: str) -> tuple[Label, ...]:
        """The states of `variable`, or a decision's options, in the order declared."""
        return self._model.variables[self._model.names.index(variable)].states

    @property
    def evidence(self) -> dict[str, object]:
        """The findings, and any decisions that have been made."""
        return label_findings(self._model.variables, self._findings)

    def given(self, findings: Mapping[str, Any] | None = None, /, **keywords: Any) -> B:
        """The belief after more findings: a state, a number, a set, a `Between` or a `Likelihood`.

        Giving a decision fixes it.

        Args:
            findings: `{variable: finding}`, which suits any name.
            **keywords: More findings, as in `Alarm=True`.
        """
        model = self._model
        return self._believing(
            add_findings(self._findings, model.names, model.variables, findings, keywords)
        )

    def without(self, *variables: str) -> B:
        """The belief with the findings on `variables` withdrawn, or decisions open again."""
        withdrawn = {v for names in variables for v in self._model.names.indexes(names)}
        return self._believing({v: f for v, f in self._findings.items() if v not in withdrawn})

    def _believing(self, findings: Findings) -> B:
        raise NotImplementedError
