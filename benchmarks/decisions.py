"""Decision networks, against pyAgrum's ShaferShenoyLIMIDInference."""

import math
import sys
from functools import partial
from itertools import cycle

import numpy as np
import pyagrum as gum

import priory as pr
from benchmarks.harness import Comparison, duration, network_path, seconds
from priory.decisions import induction, pairing
from priory.decisions.nodes import Decision, Utility


def random_table(rng, name, size, parents):
    rows = rng.dirichlet(np.ones(size), tuple(parents.values()))
    return pr.Table(name, range(size), list(parents), rows)


def maintenance(stages, size, hidden=False):
    """A machine whose state, or else a reading of it, is seen before each decision."""
    rng = np.random.default_rng(0)
    tables, decisions, utilities = [random_table(rng, "S0", size, {})], [], []
    for t in range(stages):
        state, action = f"S{t}", f"D{t}"
        seen = [state]
        if hidden:
            tables.append(random_table(rng, f"O{t}", 3, {state: size}))
            # Remembering is spelt out, because the peer's decisions otherwise forget.
            seen = [*(f"O{i}" for i in range(t + 1)), *(f"D{i}" for i in range(t))]
        decisions.append(Decision(action, range(2), seen))
        utilities.append(Utility(f"U{t}", [state, action], rng.normal(size=(size, 2))))
        tables.append(random_table(rng, f"S{t + 1}", size, {state: size, action: 2}))
    return pr.DecisionNet(tables, decisions, utilities)


def treatment(name):
    """One decision on top of a reference network: it sees two leaves, and three roots matter."""
    rng = np.random.default_rng(0)
    net = pr.load(network_path(name))
    leaves = [v for v in net.variables if not net.children(v)]
    roots = [v for v in net.variables if not net.parents(v)]
    utilities = [
        Utility(f"U{i}", [root, "Treat"], rng.normal(size=(len(net.states(root)), 3)))
        for i, root in enumerate(roots[:3])
    ]
    return pr.DecisionNet(net.tables, [Decision("Treat", range(3), leaves[:2])], utilities)


def sensors(count):
    """A tree of variables, three of which matter to one decision."""
    rng = np.random.default_rng(0)
    tables = [
        random_table(rng, f"X{i}", 3, {f"X{rng.integers(i)}": 3} if i else {}) for i in range(count)
    ]
    stakes = ["X0", f"X{count // 2}", f"X{count - 1}", "Act"]
    gain = Utility("Gain", stakes, rng.normal(size=(3, 3, 3, 3)))
    return pr.DecisionNet(tables, [Decision("Act", range(3))], [gain])


def parts(net):
    """A network as plain names and arrays, from which both sides build it."""
    return (
        [(t.name, len(t.states), t.parents, t.probabilities) for t in net.tables],
        [(d.name, len(d.states), d.parents) for d in net.decisions],
        [(u.name, u.parents, u.values) for u in net.utilities],
    )


def build_ours(tables, decisions, utilities):
    return pr.DecisionNet(
        [pr.Table(name, range(size), parents, rows) for name, size, parents, rows in tables],
        [Decision(name, range(size), parents) for name, size, parents in decisions],
        [Utility(*utility) for utility in utilities],
    )


def build_theirs(tables, decisions, utilities):
    diagram = gum.InfluenceDiagram()
    for name, size, *_ in tables:
        diagram.addChanceNode(gum.RangeVariable(name, "", 0, size - 1))
    for name, size, parents in decisions:
        diagram.addDecisionNode(gum.RangeVariable(name, "", 0, size - 1))
        for parent in parents:
            diagram.addArc(parent, name)
    for name, _, parents, rows in tables:
        for parent in reversed(parents):
            diagram.addArc(parent, name)
        diagram.cpt(name).fillWith(rows.ravel().tolist())
    for name, parents, values in utilities:
        diagram.addUtilityNode(gum.RangeVariable(name, "", 0, 0))
        for parent in reversed(parents):
            diagram.addArc(parent, name)
        diagram.utility(name).fillWith(values.ravel().tolist())
    return diagram


def solve_ours(net):
    return net.solve().expected_utility


def solve_theirs(diagram):
    engine = gum.ShaferShenoyLIMIDInference(diagram)
    engine.makeInference()
    return engine.MEU()["mean"]


def wildcatter():
    tables, decisions, utilities = parts(pr.example("wildcatter"))
    return tables, [decisions[0], ("Drill", 2, ("Test", "Result"))], utilities


def cases(quick):
    yield "oil", parts(pr.example("oil"))
    yield "wildcatter", wildcatter()
    yield "collision", parts(pr.example("collision"))
    for stages, size in [(3, 3)] if quick else [(10, 3), (40, 3), (40, 30)]:
        yield f"{stages} stages, {size} states seen", parts(maintenance(stages, size))
    for stages in [2] if quick else [4, 6]:
        yield f"{stages} stages, 4 states hidden", parts(maintenance(stages, 4, hidden=True))
    for name in ["asia"] if quick else ["alarm", "hepar2", "insurance"]:
        if network_path(name).exists():
            yield f"a decision on {name}", parts(treatment(name))


def compare(table, case, ours, theirs, budget):
    assert math.isclose(ours(), theirs(), rel_tol=1e-8, abs_tol=1e-10), case
    table.add(case, seconds(ours, budget), seconds(theirs, budget))


def under_new_evidence(table, case, description, observed, budget):
    net, engine = build_ours(*description), gum.ShaferShenoyLIMIDInference
    diagram = build_theirs(*description)
    our_states, their_states = cycle((0, 1)), cycle((0, 1))

    def theirs():
        inference = engine(diagram)
        inference.setEvidence({observed: next(their_states)})
        inference.makeInference()
        return inference.MEU()["mean"]

    compare(
        table, case, lambda: solve_ours(net.given({observed: next(our_states)})), theirs, budget
    )


def main(quick=False):
    budget = 0.01 if quick else 0.5
    described = dict(cases(quick))
    with Comparison("Solve a decision network, with its plan cached", "pyAgrum") as table:
        for case, description in described.items():
            ours = partial(solve_ours, build_ours(*description))
            compare(table, case, ours, partial(solve_theirs, build_theirs(*description)), budget)
    with Comparison("Build a network of a shape seen before, and solve it", "pyAgrum") as table:
        for case, description in described.items():
            compare(
                table,
                case,
                lambda d=description: solve_ours(build_ours(*d)),
                lambda d=description: solve_theirs(build_theirs(*d)),
                budget,
            )
    with Comparison("Solve with nothing cached", "pyAgrum") as table:
        for case, description in described.items():
            ours = partial(solve_unplanned, build_ours(*description))
            compare(table, case, ours, partial(solve_theirs, build_theirs(*description)), budget)
    with Comparison("Solve under new evidence", "pyAgrum") as table:
        for case, observed in (("oil", "Survey"), ("collision", "Transponder")):
            under_new_evidence(table, case, described[case], observed, budget)
    net = sensors(10 if quick else 100)
    solving, ranking = seconds(net.solve, budget), seconds(net.rank_observations, budget)
    print(
        f"\nRanking {len(net.tables)} variables takes {duration(ranking)}, "
        f"or {ranking / solving:.1f} solves."
    )


def solve_unplanned(net):
    induction._induction_plan.cache_clear()
    pairing._plan.cache_clear()
    return solve_ours(net)


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
