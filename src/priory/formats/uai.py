"""The UAI competitions' format: nothing but numbers, for Bayesian and Markov networks."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from priory.core.factor import Factor
from priory.core.findings import Likelihood
from priory.core.table import Table, make_tables
from priory.core.variable import Variable
from priory.formats.building import in_proportion
from priory.formats.contents import MODEL_ONLY, Annotations, ModelFile
from priory.formats.decimals import Decimals
from priory.formats.draft import MOST_PARENTS
from priory.formats.tokens import Scanner, Syntax
from priory.formats.writing import cannot_hold, in_full, nodes_of, row_texts
from priory.networks.bayes_net import BayesNet
from priory.networks.markov_net import MarkovNet
from priory.runtime.arrays import Floats
from priory.runtime.errors import FormatError, ModelError

MOST_STATES = 1_000_000
"""How many states a variable may have, and how many all the different sizes may add up to."""

_SYNTAX = Syntax("", ("#",))
_REMARK = re.compile(r"^[ \t]*c(?!\S).*", re.MULTILINE)
# pyAgrum does not sign these files, but its comments give it away.
_AGRUM_BAYES = re.compile(rb"\s*+BAYES[\s\d]*?\n((\d++ )++  # [^\n]*+\s++)++\d++\s")
_AGRUM_MARKOV = re.compile(rb"\s*+MARKOV\s++\d++\s++# nbr Nodes")

_Scope = tuple[int, ...]


class _Numbers:
    """The numbers after a file's first word, taken in turn."""

    def __init__(self, scanner: Scanner) -> None:
        self._text, self._first_line = scanner.text[scanner.position :], scanner.line
        self.values = Decimals().add([self._text], self._first_line).values
        self.position = 0

    def refusal(self, message: str, position: int | None = None) -> FormatError:
        """An error at the line of a number, by default the last one taken."""
        position = self.position - 1 if position is None else position
        word = next(islice(re.finditer(r"\S+", self._text), max(0, position), None), None)
        lines = self._text.count("\n", 0, word.start() if word else None)
        return FormatError(message, line=self._first_line + lines)

    def take(self, count: int, what: str) -> Floats:
        """The next numbers."""
        start, self.position = self.position, self.position + count
        if self.position > len(self.values):
            raise self.refusal(f"The file ends before {what} is complete.", len(self.values) - 1)
        return self.values[start : self.position]

    def whole(self, count: int, what: str, least: int = 0, most: float = math.inf) -> list[int]:
        """The next numbers, which must be whole and in a range."""
        values = self.take(count, what).tolist()
        for value in values:
            if value % 1 or not least <= value <= most:
                bounds = f"from {least}" + (f" to {most:,}" if most < math.inf else " up")
                raise self.refusal(f"In {what}, {value:g} must be a whole number {bounds}.")
        return list(map(int, values))


def read(file: ModelFile) -> BayesNet | MarkovNet:
    """A `BayesNet` if the file says BAYES and its tables are conditional; else a `MarkovNet`."""
    scanner = Scanner(file.data, _SYNTAX)
    if "c" in scanner.text:
        scanner.text = _REMARK.sub("", scanner.text)
    kind = scanner.take()
    if kind.upper() not in ("BAYES", "MARKOV"):
        raise scanner.unexpected(kind, "BAYES or MARKOV")
    numbers = _Numbers(scanner)
    variables = _read_variables(numbers)
    (count,) = numbers.whole(1, "the count of tables")
    scopes = [_read_scope(numbers, f"scope {i}", len(variables)) for i in range(count)]
    arrays = _read_tables(numbers, variables, scopes, _layouts(file.data, scopes))
    if kind.upper() == "BAYES":
        rows = [in_proportion(a) if file.normalise and a.ndim else a for a in arrays]
        if (net := _as_bayes_net(variables, scopes, rows)) is not None:
            return net
    factors = [
        Factor.from_array(tuple([variables[v] for v in scope]), array)
        for scope, array in zip(scopes, arrays, strict=True)
    ]
    try:
        return MarkovNet(factors, variables=variables)
    except ModelError as fault:
        raise numbers.refusal(str(fault), 0) from None


def write(model: object, annotations: Annotations) -> Iterator[str]:
    """A network whose names and states are numbers."""
    if isinstance(model, MarkovNet):
        tables = [(factor.variables, np.asarray(factor)) for factor in model.factors]
    else:
        nodes = nodes_of(model, "UAI", Annotations(), diagrams=False)
        tables = [((*node.parents, node.name), np.asarray(node.table)) for node in nodes]
    assert isinstance(model, BayesNet | MarkovNet)
    if not is_numbered(model) or annotations.note or annotations.notes:
        advice = "To have them numbered from 0, pass numbered=True, or --numbered."
        raise cannot_hold("UAI", "names, states, titles, positions or notes", advice)
    _refuse_likelihoods(annotations.findings)
    sizes = [str(len(variable)) for variable in model.network.variables]
    yield "MARKOV\n" if isinstance(model, MarkovNet) else "BAYES\n"
    yield f"{len(sizes)}\n{' '.join(sizes)}\n{len(tables)}\n"
    yield from (" ".join([str(len(scope)), *scope]) + "\n" for scope, _ in tables)
    for _, array in tables:
        yield f"\n{array.size}\n" + "\n".join(row_texts(array, " ")) + "\n"


def _read_variables(numbers: _Numbers) -> list[Variable]:
    (count,) = numbers.whole(1, "the count of variables", 1)
    sizes = numbers.whole(count, "the list of sizes", 1, MOST_STATES)
    if sum(set(sizes)) > MOST_STATES:
        raise numbers.refusal(f"The variables have more than {MOST_STATES:,} different states.")
    patterns = {size: Variable("0", range(size)) for size in set(sizes)}
    return [_renamed(patterns[size], str(index)) for index, size in enumerate(sizes)]


def _renamed(pattern: Variable, name: str) -> Variable:
    """A variable that shares another's states, so that a declared size costs nothing more."""
    variable = Variable.__new__(Variable)
    variable.name, variable.labels, variable.states = name, pattern.labels, pattern.states
    return variable


def _read_scope(numbers: _Numbers, what: str, count: int) -> _Scope:
    (size,) = numbers.whole(1, what, 0, MOST_PARENTS + 1)
    scope = tuple(numbers.whole(size, what, 0, count - 1))
    if len(set(scope)) < size:
        raise numbers.refusal(f"A variable comes twice in {what}. List each once.")
    return scope


def _layouts(data: bytes, scopes: list[_Scope]) -> list[_Scope]:
    """Each table's variables, slowest first. Only pyAgrum departs from the order of the scope."""
    if b"#" not in data:
        return scopes
    # The comments that tell must be found whatever the encoding and the line ends.
    data = data.translate(bytes.maketrans(b"\r", b"\n"), b"\0\xef\xbb\xbf\xfe\xff")
    if (agrum := _AGRUM_BAYES.match(data)) and agrum[0].count(b"   # ") == len(scopes):
        return [(*scope[-2::-1], *scope[-1:]) for scope in scopes]
    if not _AGRUM_MARKOV.match(data):
        return scopes
    notes = re.findall(rb"# \{([\d, ]*)\}", data)  # Each lists its variables, fastest first.
    layouts = [tuple(map(int, re.findall(rb"\d{1,9}", note)))[::-1] for note in notes]
    if list(map(sorted, layouts)) != list(map(sorted, scopes)):
        raise FormatError(
            "pyAgrum wrote this file, and orders tables in its own way. The comments that say "
            "how do not match the scopes. Save the file again.",
            line=2,
        )
    return layouts


def _read_tables(
    numbers: _Numbers, variables: list[Variable], scopes: list[_Scope], orders: list[_Scope]
) -> list[Floats]:
    """Arrays with the axes of `scopes`, from numbers that are laid out by `orders`."""
    sizes, arrays = [len(variable) for variable in variables], []
    for index, (scope, order) in enumerate(zip(scopes, orders, strict=True)):
        shape, what = [sizes[v] for v in order], f"table {index}"
        if (declared := numbers.take(1, what).item()) != math.prod(shape):
            raise numbers.refusal(
                f"Table {index} declares {declared:.0f} numbers, "
                f"but its variables call for {math.prod(shape):,}."
            )
        array = numbers.take(int(declared), what).reshape(shape)
        arrays.append(array if order == scope else array.transpose([*map(order.index, scope)]))
    if numbers.position < len(numbers.values):
        raise numbers.refusal("There are numbers after the last table.", numbers.position)
    if numbers.values.min() < 0:
        raise numbers.refusal("A table's entry is negative.", int(numbers.values.argmin()))
    return arrays


def _as_bayes_net(
    variables: list[Variable], scopes: Sequence[_Scope], arrays: Sequence[Floats]
) -> BayesNet | None:
    """The network, if each variable has one conditional table and the arcs form no cycle."""
    owners = {scope[-1]: index for index, scope in enumerate(scopes) if scope}
    if not len(owners) == len(scopes) == len(variables):
        return None
    order = [owners[own] for own in range(len(variables))]
    families = [tuple([variables[v] for v in scopes[index]]) for index in order]
    try:
        return BayesNet(make_tables(families, [arrays[index] for index in order]))
    except ModelError:
        return None


def number_labels(model: object) -> BayesNet | MarkovNet:
    """The network with variables "0", "1", ... and states 0, 1, ..., in the order declared."""
    if not isinstance(model, BayesNet | MarkovNet):
        raise FormatError(f"Only networks can be numbered, not a {type(model).__name__}.")
    for v in model.network.continuous:
        raise FormatError(f"{model.variables[v]} is continuous, so it has no states to number.")
    numbered = _numbered(model)
    if isinstance(model, MarkovNet):
        factors = [
            Factor.from_array(tuple(numbered[name] for name in own.variables), np.asarray(own))
            for own in model.factors
        ]
        return MarkovNet(factors, variables=numbered.values())
    return BayesNet(
        Table(own.name, own.states, [numbered[p] for p in table.parents], in_full(table, "UAI"))
        for own, table in zip(numbered.values(), model.tables, strict=True)
    )


def number_findings(model: Any, findings: dict[str, Any]) -> dict[str, Any]:
    """Findings on a network, as findings on the one that `number_labels` gives."""
    positions = {name: str(position) for position, name in enumerate(model.variables)}
    _refuse_likelihoods(findings)
    return {positions[name]: model.states(name).index(state) for name, state in findings.items()}


def _refuse_likelihoods(findings: dict[str, Any]) -> None:
    for name, finding in findings.items():
        if isinstance(finding, Likelihood):
            raise cannot_hold("UAI", f"the likelihood stored for {name}", MODEL_ONLY)


def is_numbered(model: BayesNet | MarkovNet) -> bool:
    """Whether numbering would lose nothing."""
    is_drawn = isinstance(model, BayesNet) and bool(model.titles or model.positions)
    return not is_drawn and tuple(_numbered(model).values()) == tuple(model.network.variables)


def _numbered(model: BayesNet | MarkovNet) -> dict[str, Variable]:
    return {
        variable.name: Variable(str(index), range(len(variable)))
        for index, variable in enumerate(model.network.variables)
    }
