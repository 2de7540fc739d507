"""GeNIe's nodes that combine utilities: `mau` by weights, and `maux` by an expression."""

import ast
import re
from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element

import numpy as np

from priory.formats.decimals import is_decimal
from priory.formats.draft import UTILITY, Draft, DraftNode
from priory.formats.xml_elements import line_of, refusal, words

COMBINING = ("mau", "maux")

_CONSTANT = ""
_Weights = dict[str, float]


def apply_weights(draft: Draft, sums: Sequence[Element]) -> None:
    """Scale each utility by its weight in the total, so that the utilities simply add up."""
    totals: _Weights = {}
    above = Counter(element.get("id", "") for element in sums)
    for element in reversed(sums):  # A sum comes after the sums that it takes in.
        name, line = element.get("id", ""), line_of(element)
        above[name] -= 1
        weights = _weights(element)
        constant = weights.pop(_CONSTANT, 0)
        for parent, weight in weights.items():
            if not above[parent] and draft.find(parent, line).kind != UTILITY:
                raise refusal(
                    element, f"{name} can add up only utilities, and {parent} is not one."
                )
            totals[parent] = totals.get(parent, 0) + weight * totals.get(name, 1)
        if constant:
            draft.add(DraftNode(name, line, UTILITY, table=np.asarray(constant)))
    for name, total in totals.items():
        if (node := draft.nodes.get(name)) and isinstance(node.table, np.ndarray):
            node.table = np.asarray(node.table * total)


def _weights(element: Element) -> _Weights:
    name, parents = element.get("id", ""), words(element, "parents")
    if expression := " ".join(words(element, "expression")):
        expression = re.sub(rf"^{re.escape(name)} ?= ?", "", expression)
        try:
            return dict.fromkeys(parents, 0.0) | _linear(expression, parents)
        except (SyntaxError, ValueError, ArithmeticError, RecursionError, MemoryError):
            raise refusal(
                element,
                f"The expression of {name} is not a weighted sum of its parents. "
                "Replace those utilities with one table.",
            ) from None
    weights = words(element, "weights")
    if len(weights) != len(parents) or not all(map(is_decimal, weights)):
        raise refusal(
            element, f"{name} must be a weighted sum of utilities, with one weight for each parent."
        )
    return _added([{parent: float(w)} for parent, w in zip(parents, weights, strict=True)])


def _linear(expression: str, parents: list[str]) -> _Weights:
    """The weights in an expression, which is parsed and never run."""
    # A node may be named like a Python keyword.
    text = re.sub(r"(?<![\w.])[^\W\d]\w*", r"_\g<0>", expression)

    def weigh(node: ast.expr) -> _Weights:
        match node:
            case ast.Constant(value=int() | float() as number):
                return {_CONSTANT: float(number)}
            case ast.Name(id=name) if name[1:] in parents:
                return {name[1:]: 1.0}
            case ast.UnaryOp(op=ast.UAdd() | ast.USub() as sign, operand=operand):
                return _scaled(weigh(operand), -1 if isinstance(sign, ast.USub) else 1)
            case ast.Call(func=ast.Name(id="_Sum"), args=terms, keywords=[]):
                return _added(list(map(weigh, terms)))
            case ast.BinOp(left=left, op=operator, right=right):
                return _combined(weigh(left), operator, weigh(right))
        raise ValueError(expression)

    return weigh(ast.parse(text, mode="eval").body)


def _combined(left: _Weights, operator: ast.operator, right: _Weights) -> _Weights:
    match operator:
        case ast.Add():
            return _added([left, right])
        case ast.Sub():
            return _added([left, _scaled(right, -1)])
        case ast.Mult() if left.keys() == {_CONSTANT}:
            return _scaled(right, left[_CONSTANT])
        case ast.Mult() if right.keys() == {_CONSTANT}:
            return _scaled(left, right[_CONSTANT])
        case ast.Div() if right.keys() == {_CONSTANT}:
            return _scaled(left, 1 / right[_CONSTANT])
    raise ValueError(operator)


def _scaled(weights: _Weights, factor: float) -> _Weights:
    return {name: weight * factor for name, weight in weights.items()}


def _added(terms: list[_Weights]) -> _Weights:
    total: _Weights = {}
    for term in terms:
        total |= {name: total.get(name, 0) + weight for name, weight in term.items()}
    return total
