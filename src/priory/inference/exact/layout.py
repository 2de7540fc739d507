"""A tree lowered to steps over one array of memory.

A step computes `result[b, r, l, j] = sum over k of left[b, l, k] * right[b, r, k, j]`, where `j`
is a run of adjacent numbers that fills the vector lanes. In a paired step, `left` has the run too.
Each table is stored just as the step that reads it wants, and the step that writes it scatters
its rows through small tables of offsets. A batch of cases is one more axis, last in every run.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from priory.inference.exact.problem import Problem
from priory.inference.exact.tree import INPUT, JOIN, Nodes, Tree, list_parents_first
from priory.runtime.arrays import Flags, Ints, starts, zero_arrays
from priory.runtime.kernel import lean_kernel, short_loops

Steps = NDArray[np.void]

STEP = np.dtype(
    [
        *((place, np.int64) for place in ("result", "left", "right", "offsets")),
        *((count, np.int64) for count in ("batches", "rights", "lefts", "run", "terms")),
        *((number, np.int64) for number in ("node", "left_node", "right_node", "group")),
        *((flag, np.bool_) for flag in ("is_paired", "is_adjacent", "wants_left", "wants_right")),
    ],
    align=True,
)

# Which operands an axis of the result comes from, in the order of the tables of offsets.
_BOTH, _RIGHT, _LEFT, _RUN = range(4)

_LONGEST_RUN = 512

GATHERED_ROWS = 4
"""How many rows of a result the backward pass takes at once."""


class Layout(NamedTuple):
    """Where every table lies, and the steps in the order of a forward pass.

    Memory starts with the inputs' weights, in order, each as states by lanes.
    """

    steps: Steps
    offsets: Ints
    axes: Ints
    arities: Ints
    addresses: Ints
    sizes: Ints
    """Each variable's size, and then the number of lanes."""
    tables: slice
    """The part of memory that holds the factors, straight after the inputs."""
    memory_size: int
    scratch_size: int


class _Draft(NamedTuple):
    """What is known of each node, as the layout takes shape."""

    axes: Ints
    arities: Ints
    addresses: Ints
    entries: Ints
    depths: Ints
    visits: Ints
    roles: Ints
    has_lanes: Flags
    is_wanted: Flags


def lay_out(
    problem: Problem, tree: Tree, *, lanes: int, wanted: Ints, wants_tables: bool, keeps_all: bool
) -> Layout:
    """Steps for `lanes` cases at once.

    The backward pass reaches the inputs in `wanted`, and the factors if `wants_tables`. Unless
    `keeps_all`, which going backward needs, a table's memory is reused once it has been read.
    """
    count = int(tree.nodes.used[0])
    arities, addresses, entries, depths, visits = zero_arrays(5, count)
    axes, roles = zero_arrays(2, (count, tree.nodes.axes.shape[1]))
    has_lanes, is_wanted = zero_arrays(2, count, np.bool_)
    draft = _Draft(axes, arities, addresses, entries, depths, visits, roles, has_lanes, is_wanted)
    sizes = np.concatenate((problem.sizes, (lanes,)))
    input_starts = starts(sizes[problem.inputs] * lanes)
    slots, wanted_inputs = zero_arrays(2, len(sizes))
    slots[problem.inputs] = input_starts[:-1]
    wanted_inputs[wanted] = 1
    steps = np.zeros(count // 2, STEP)
    work = 150 * count
    offset_count = _arrange.sized(work)(
        tree.nodes, tree.root, draft, steps, sizes, problem.kept, wanted_inputs, wants_tables
    )
    offsets = np.empty(offset_count, np.int64)
    tables_end, memory_size, scratch_size = _address.sized(work + offset_count)(
        tree.nodes, draft, steps, offsets, sizes, slots, input_starts[-1], keeps_all
    )
    tables = slice(int(input_starts[-1]), int(tables_end))
    return Layout(
        steps, offsets, axes, arities, addresses, sizes, tables, int(memory_size), int(scratch_size)
    )


@lean_kernel
@short_loops
def _arrange(
    nodes: Nodes,
    root: int,
    draft: _Draft,
    steps: Steps,
    sizes: Ints,
    kept: Ints,
    wanted_inputs: Ints,
    wants_tables: bool,
) -> int:
    """Order every table's axes, from the root down. Give how many offsets the steps need."""
    list_parents_first(nodes.sources, nodes.children, root, draft.visits)
    lane = len(sizes) - 1
    for node in draft.visits[::-1]:
        source, left, right = nodes.sources[node], nodes.children[node, 0], nodes.children[node, 1]
        if source == JOIN:
            draft.has_lanes[node] = draft.has_lanes[left] or draft.has_lanes[right]
            draft.is_wanted[node] = draft.is_wanted[left] or draft.is_wanted[right]
        elif source == INPUT:
            draft.has_lanes[node] = sizes[lane] > 1
            draft.is_wanted[node] = wanted_inputs[nodes.axes[node, 0]] == 1
        else:
            draft.is_wanted[node] = wants_tables and source >= 0
        draft.entries[node] = int(nodes.entries[node]) * (
            sizes[lane] if draft.has_lanes[node] else 1
        )
    for variable in kept:
        _append(draft, root, variable)
    if draft.has_lanes[root]:
        _append(draft, root, lane)
    place, offset_count = len(steps), 0
    for node in draft.visits:
        if nodes.sources[node] == JOIN:
            place -= 1
            for child in nodes.children[node]:
                draft.depths[child] = draft.depths[node] + 1
            step = steps[place]
            step["node"], step["group"], step["offsets"] = node, nodes.groups[node], offset_count
            _choose_run(nodes, draft, step, sizes)
            _order_operands(nodes, draft, step, sizes)
            offset_count += step["batches"] + step["rights"] + step["lefts"] + step["run"]
    return offset_count


def _choose_run(nodes: Nodes, draft: _Draft, step: np.void, sizes: Ints) -> None:
    """Pick the axes of the inner loop by a rough count of cycles, and so the operands' sides."""
    node = step["node"]
    left, right = nodes.children[node, 0], nodes.children[node, 1]
    if draft.entries[left] > draft.entries[right]:
        left, right = right, left
    axes, roles = draft.axes[node, : draft.arities[node]], draft.roles[node]
    for place in range(len(axes)):
        in_left = _has(nodes, draft, left, axes[place], sizes)
        in_right = _has(nodes, draft, right, axes[place], sizes)
        roles[place] = _BOTH if in_left and in_right else _LEFT if in_left else _RIGHT
    terms = nodes.operations[node] / nodes.entries[node]
    best_cycles = np.inf if draft.has_lanes[node] else 8 + min(2 * terms, 16 + terms / 2)
    best_role, best_start = _RIGHT, len(axes)
    step["is_adjacent"] = True
    for role in range(3):
        run, is_adjacent = 1, True
        for start in range(len(axes) - 1, -1, -1):
            if roles[start] != role:
                is_adjacent = False
                if run == 1 and draft.has_lanes[node]:
                    break
                continue
            if run > 1 and run * sizes[axes[start]] > _LONGEST_RUN:
                break
            run *= sizes[axes[start]]
            per_term = 12 / run + (0.6 if role == _BOTH else 0.4)
            cycles = 24 / run + terms * per_term + (0.5 if is_adjacent else 2)
            if cycles < best_cycles:
                best_cycles, best_role, best_start = cycles, role, start
                step["is_adjacent"] = is_adjacent
    for place in range(len(axes)):
        if roles[place] == best_role and place >= best_start:
            roles[place] = _RUN
        elif best_role == _LEFT and roles[place] != _BOTH:
            roles[place] = _LEFT + _RIGHT - roles[place]
    step["left_node"], step["right_node"] = (right, left) if best_role == _LEFT else (left, right)
    step["is_paired"] = best_role == _BOTH


def _order_operands(nodes: Nodes, draft: _Draft, step: np.void, sizes: Ints) -> None:
    node, left, right = step["node"], step["left_node"], step["right_node"]
    step["batches"] = _hand_down(draft, sizes, node, _BOTH, left)
    _hand_down(draft, sizes, node, _BOTH, right)
    step["lefts"] = _hand_down(draft, sizes, node, _LEFT, left)
    step["rights"] = _hand_down(draft, sizes, node, _RIGHT, right)
    step["terms"] = 1
    for variable in nodes.axes[left, : nodes.arities[left]]:
        if not _has(nodes, draft, node, variable, sizes):
            step["terms"] *= sizes[variable]
            _append(draft, left, variable)
            _append(draft, right, variable)
    step["run"] = _hand_down(draft, sizes, node, _RUN, right)
    if step["is_paired"]:
        _hand_down(draft, sizes, node, _RUN, left)
    step["wants_left"], step["wants_right"] = draft.is_wanted[left], draft.is_wanted[right]


def _hand_down(draft: _Draft, sizes: Ints, node: int, role: int, operand: int) -> int:
    """Give an operand the result's axes that have this role, and count their entries."""
    count = 1
    for place in range(draft.arities[node]):
        if draft.roles[node, place] == role:
            _append(draft, operand, draft.axes[node, place])
            count *= sizes[draft.axes[node, place]]
    return count


def _append(draft: _Draft, node: int, variable: int) -> None:
    draft.axes[node, draft.arities[node]] = variable
    draft.arities[node] += 1


def _has(nodes: Nodes, draft: _Draft, node: int, variable: int, sizes: Ints) -> bool:
    is_found = variable == len(sizes) - 1 and bool(draft.has_lanes[node])
    for axis in range(nodes.arities[node]):
        is_found |= nodes.axes[node, axis] == variable
    return is_found


@lean_kernel
@short_loops
def _address(
    nodes: Nodes,
    draft: _Draft,
    steps: Steps,
    offsets: Ints,
    sizes: Ints,
    slots: Ints,
    end: int,
    keeps_all: bool,
) -> tuple[int, int, int]:
    """Place each table and list each step's offsets. Give the ends of tables, memory, scratch."""
    for node in draft.visits[::-1]:
        if nodes.sources[node] == INPUT:
            draft.addresses[node] = slots[nodes.axes[node, 0]]
        elif nodes.sources[node] != JOIN:
            draft.addresses[node] = end
            end += draft.entries[node]
    tables_end = end
    for node in draft.visits[::-1]:
        if keeps_all and nodes.sources[node] == JOIN:
            draft.addresses[node] = end
            end += draft.entries[node]
    # Results at even depths share one stack and those at odd depths another, so that a result
    # never overlaps its operands.
    for parity in range(0 if keeps_all else 2):
        top = end
        for node in draft.visits[::-1]:
            if nodes.sources[node] != JOIN:
                continue
            if draft.depths[node] % 2 == parity:
                draft.addresses[node] = top
                top += draft.entries[node]
                end = max(end, top)
            else:
                for child in nodes.children[node]:
                    top -= draft.entries[child] if nodes.sources[child] == JOIN else 0
    scratch = 0
    for place in range(len(steps)):
        step = steps[place]
        node, left = step["node"], step["left_node"]
        step["result"], step["left"] = draft.addresses[node], draft.addresses[left]
        step["right"] = draft.addresses[step["right_node"]]
        filled = step["offsets"]
        for role in range(4):
            filled += _list_offsets(draft, sizes, node, role, offsets[filled:])
        gradients = draft.entries[left] // step["batches"] + step["terms"] * step["run"]
        scratch = max(
            scratch, GATHERED_ROWS * step["run"] + (gradients if draft.is_wanted[node] else 0)
        )
    return tables_end, end, scratch


def _list_offsets(draft: _Draft, sizes: Ints, node: int, role: int, offsets: Ints) -> int:
    """Where each combination of the axes with this role lies in the result."""
    offsets[0] = 0
    count = stride = 1
    for place in range(draft.arities[node] - 1, -1, -1):
        size = sizes[draft.axes[node, place]]
        if draft.roles[node, place] == role:
            for entry in range(count, count * size):
                offsets[entry] = offsets[entry - count] + stride
            count *= size
        stride *= size
    return count
