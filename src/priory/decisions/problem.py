"""A decision problem as arrays, and the running of a program on it."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from priory.core.findings import Findings, observed_states, weighted
from priory.core.numbers import floats
from priory.decisions.kernel import run_steps
from priory.decisions.pairing import ADVICE
from priory.decisions.program import HEAD, KernelCall, Program
from priory.decisions.relevance import Outline
from priory.decisions.structure import Scope, Structure, structure_of
from priory.runtime.arrays import Floats, Ints
from priory.runtime.settings import require_memory
from priory.runtime.threads import map_threads

_FEW_CELLS = 20_000


class Terms(NamedTuple):
    """Utilities that add up, laid end to end in the kernel's three cells for each entry."""

    scopes: tuple[Scope, ...]
    cells: Floats

    @classmethod
    def of(cls, scopes: Iterable[Scope], values: Sequence[Floats]) -> "Terms":
        """Terms with these values."""
        flat = np.concatenate([*values, ()], axis=None)
        cells = np.empty(3 * len(flat))
        cells[::3], cells[1::3], cells[2::3] = 1, flat, np.abs(flat)
        return cls(tuple(scopes), cells)


class Cells(NamedTuple):
    """All the tables of a program that has run."""

    array: Floats
    in_logs: bool

    def table(self, start: int, shape: Sequence[int]) -> tuple[Floats, Floats, Floats]:
        """A table's log weights, expected utilities and expected sizes of utility."""
        entries = self.plain(start, (*shape, 3))
        with np.errstate(divide="ignore"):
            logs = entries[..., 0] if self.in_logs else np.log(entries[..., 0])
        return logs, entries[..., 1], entries[..., 2]

    def plain(self, start: int, shape: Sequence[int]) -> Floats:
        """The cells from `start`, in this shape."""
        return np.ndarray(shape, np.float64, self.array, 8 * start)


class DecisionProblem(NamedTuple):
    """A structure with its numbers and findings. `tables` starts with the program's `HEAD`."""

    structure: Structure
    tables: Floats
    terms: Terms
    findings: Findings

    @property
    def outline(self) -> Outline:
        """What plans are made for."""
        fixed = tuple(observed_states(self.findings))
        others = tuple(weighted(self.findings)) if len(fixed) < len(self.findings) else ()
        return Outline(self.structure, self.terms.scopes, fixed, others)

    def table(self, variable: int) -> Floats:
        """A variable's table, flat."""
        starts = self.structure.starts
        return self.tables[len(HEAD) + starts[variable] : len(HEAD) + starts[variable + 1]]

    def informed(self, variables: Scope, before: int) -> "DecisionProblem":
        """The problem in which these variables are seen before that decision too."""
        old = self.structure
        sights = tuple((d, seen + variables if d == before else seen) for d, seen in old.sights)
        return self._replace(structure=structure_of(old.sizes, old.families, sights))

    def following(self, policies: Mapping[int, tuple[Scope, Ints]]) -> "DecisionProblem":
        """The problem in which these decisions are variables that follow a table of options."""
        old = self.structure
        families = list(old.families)
        tables = [self.table(variable) for variable in range(len(families))]
        for decision, (keep, options) in policies.items():
            families[decision] = keep
            tables[decision] = one_hot(options, old.sizes[decision])
        sights = tuple((d, ()) for d in old.decisions if d not in policies)
        structure = structure_of(old.sizes, tuple(families), sights)
        return self._replace(structure=structure, tables=lay_out(tables))

    def run(self, program: Program, aversion: float = 0.0) -> Cells:
        """Run in plain floats, and again in logarithms if a weight can have been lost."""
        require_memory(8 * program.cells, "Solving this decision network", ADVICE)
        cells = np.empty(program.cells)
        weights = len(self.tables)
        cells[:weights] = self.tables
        states = []
        for finding in self.findings.values():
            if isinstance(finding, int):
                states.append(finding)
            else:
                cells[weights : weights + len(finding)] = finding
                weights += len(finding)
        terms = weights + len(self.terms.cells)
        cells[weights:terms] = self.terms.cells
        if not aversion and _run(program, cells, states, False, 0.0):
            return Cells(cells, False)
        with np.errstate(divide="ignore"):
            np.log(cells[:weights], out=cells[:weights])
        cells[: len(HEAD)] = cells[weights:terms:3] = 0
        _run(program, cells, states, True, aversion)
        return Cells(cells, True)


def lay_out(tables: Iterable[Floats]) -> Floats:
    """Tables end to end, as `DecisionProblem.tables` holds them."""
    laid: Floats = np.concatenate([HEAD, *tables], axis=None)
    return laid


def one_hot(options: Ints, count: int) -> Floats:
    """The table of a variable that takes these options for certain."""
    return floats(options[..., None] == np.arange(count))


def _run(
    program: Program, cells: Floats, states: list[int], in_logs: bool, aversion: float
) -> bool:
    run: Any
    run, is_compiled = run_steps.settled(20 * program.work)
    if not is_compiled and program.cells < _FEW_CELLS:
        listed, axes = cells.tolist(), program.axes.tolist()
        for steps, start, stop, room in chain.from_iterable(program.rounds):
            scratch = [0] * room
            if not run(
                listed, steps.tolist(), axes, states, scratch, start, stop, in_logs, aversion
            ):
                return False
        cells[:] = listed
        return True
    fixed = np.array(states, np.int64)

    def run_block(block: KernelCall) -> Any:
        steps, start, stop, room = block
        scratch = np.empty(room, np.int64)
        return run(cells, steps, program.axes, fixed, scratch, start, stop, in_logs, aversion)

    for blocks in program.rounds:
        if not (run_block(blocks[0]) if len(blocks) == 1 else all(map_threads(run_block, blocks))):
            return False
    return True
