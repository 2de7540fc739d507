"""What the worked solutions of chains and HMMs share."""

from priory.core.table import Table
from priory.core.variable import Variable
from priory.display.formulas import Math, math
from priory.display.notation import Time
from priory.display.worked import STEPS, Step, require, step
from priory.display.working import grid
from priory.runtime.arrays import Numbers

MOST_STATES = 100
MOST_STEPS = 2_000


def exact_transitions(transition: Table) -> tuple[Variable, Numbers]:
    """The state, and the matrix in fractions."""
    require(len(transition.states), MOST_STATES, "states")
    return transition.parent_variables[0], transition.exact()


def transition_step(state: Variable, matrix: Numbers, orient: str = "rows") -> list[Step]:
    """The matrix as it was given, if it is small enough to read."""
    if len(state) > STEPS:
        return []
    down, across, matrix = ("From", "To", matrix) if orient == "rows" else ("To", "From", matrix.T)
    rows = [(own, *row) for own, row in zip(state.states, matrix, strict=True)]
    return [step("Transitions", grid([down, *(f"{across} {own}" for own in state.states)], rows))]


def state_at(state: Variable, t: int, position: int) -> Math:
    """Such as X₂=rain."""
    return math("X_{}={}", Time(t), str(state.states[position]))
