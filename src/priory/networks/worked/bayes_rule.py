"""Bayes' rule, naive Bayes, and the probability of a full assignment."""

from fractions import Fraction
from math import prod

from priory.core.tabulation import by_state, stated
from priory.display.formulas import Ratio, math
from priory.display.notation import phrase
from priory.display.worked import Budget, Worked, require, step
from priory.display.working import chance, equation, grid, plus, times
from priory.inference.factorisation import Network
from priory.networks.worked.question import Question

_MOST_TABLES = 5_000
_MOST_ENTRIES = 200_000
_MOST_COLUMNS = 12


def is_bayes_rule(question: Question) -> bool:
    """Whether there is one target, and all else in the tables that matter is observed."""
    network, targets = question.network, question.targets
    if not isinstance(network, Network) or len(targets) != 1 or targets[0] in question.findings:
        return False
    tables = question.relevant_tables()
    hidden = {v for table in tables for v in network.scopes[table]} - question.observed.keys()
    return len(tables) > 1 and len(hidden) == 1


def explain_bayes(question: Question) -> Worked:
    """Prior times likelihood, normalised."""
    (target,), (axis,) = question.targets, question.axes
    tables = sorted(question.relevant_tables(), key=lambda table: table != target)
    require(len(tables), _MOST_TABLES, "findings")
    states = sum(len(question.network.variables[table]) for table in tables)
    require(len(axis) * states, _MOST_ENTRIES, "probabilities")
    question.check_possible()
    symbols = [question.table_symbol(table) for table in tables]
    prior, *terms = (
        question.network.factor_given(t, question.observed, True).array for t in tables
    )
    likelihood, budget = terms[0], Budget()
    for term in terms[1:]:
        budget.spend(len(axis), likelihood)
        likelihood = likelihood * term
    product = prior * likelihood

    is_naive = len(terms) > 1
    method = "naive Bayes" if is_naive else "Bayes' rule"
    rule = Ratio(times(symbols), math("Σ_{} {}", axis.name, times(symbols)))
    steps = [
        step(
            "Question",
            phrase("Find {} by {}.", question.symbol, method),
            f"Given {axis.name}, the findings' likelihoods multiply." if is_naive else "",
            equation(question.symbol, rule),
        ),
        *question.dropped(tables),
    ]
    if is_naive and len(axis) <= _MOST_COLUMNS:
        header = ["Likelihood", *(stated(axis, state) for state in range(len(axis)))]
        rows = [(symbol, *term) for symbol, term in zip(symbols[1:], terms, strict=True)]
        steps.append(step("Likelihoods", grid(header, rows)))
    products = [
        equation(
            times(question.table_symbol(t, question.observed | {target: i}) for t in tables),
            times(term[i] for term in (prior, *terms)),
            product[i],
        )
        for i in range(min(len(axis), _MOST_COLUMNS))
    ]
    table = by_state([axis], ("Prior", prior), ("Likelihood", likelihood), ("Product", product))
    steps.append(step("Prior times likelihood", *products, table))
    last, answer = question.normalise(product, "Product")
    if question.observed.keys() <= set(tables):
        total = equation(chance(question.evidence), plus(product), product.sum())
        last = last._replace(blocks=(total, *last.blocks[1:]))
    return Worked((*steps, last), answer)


def is_assignment(question: Question) -> bool:
    """Whether every variable that the findings' probability depends on is observed."""
    return isinstance(question.network, Network) and all(
        table in question.observed for table in question.relevant_tables()
    )


def explain_assignment(question: Question) -> Worked:
    """The product of one entry from each table."""
    tables = question.relevant_tables()
    require(len(tables), _MOST_TABLES, "variables")
    entries = [question.network.factor_given(t, question.observed, True).array[()] for t in tables]
    symbols = [question.table_symbol(table) for table in tables]
    answer = prod(entries, start=Fraction(1))
    general = times(question.table_symbol(table, {}) for table in tables)
    steps = (
        step(
            "Question",
            phrase(
                "Find {}. The network factorises it, with a table for each variable.",
                question.symbol,
            ),
            equation(chance(question.named(tables)), general),
        ),
        *question.dropped(tables),
        step("Entries", grid(["Entry", "Value"], zip(symbols, entries, strict=True))),
        step("Multiply", equation(question.symbol, times(entries), answer)),
    )
    return Worked(steps, answer)
