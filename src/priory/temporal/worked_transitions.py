"""A transition table in a worked solution."""

from priory.core.table import Table
from priory.core.variable import Variable
from priory.display.worked import STEPS, Step, require, step
from priory.display.working import grid
from priory.runtime.arrays import Numbers

MOST_STATES = 100
MOST_STEPS = 2_000


def exact_transitions(transition: Table) -> tuple[Variable, Numbers]:
    """The state, and the matrix in fractions."""
    require(len(transition.states), MOST_STATES, "states")
    return transition.parent_variables[0], transition.exact()


def transition_step(state: Variable, matrix: Numbers) -> list[Step]:
    """The matrix, if it is small enough to read."""
    if len(state) > STEPS:
        return []
    rows = [(own, *row) for own, row in zip(state.states, matrix, strict=True)]
    return [step("Transitions", grid(["From", *(f"To {own}" for own in state.states)], rows))]
