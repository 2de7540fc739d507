"""Findings as an address spells them, which is also how the page holds and sends them.

One state is `Gear=low`. Several repeat the name: `Gear=low&Gear=mid` is one of those, and
`Gear=low:0.7&Gear=mid:0.3` is a likelihood. `Dust=3.5` is a number, and `Dust=2..4` a range.
"""

from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qs, urlencode

from priory.core.between import Between
from priory.core.findings import Likelihood
from priory.core.labels import number_key
from priory.core.numbers import read_number
from priory.core.variable import Variable
from priory.pictures.scene import written

Spelled = dict[str, list[str]]


def split_query(query: str) -> Spelled:
    """The texts given for each name."""
    return parse_qs(query)


def join_query(findings: Spelled) -> str:
    """The reverse of `split_query`."""
    return urlencode(findings, doseq=True)


def read_state(variable: Variable, text: str) -> Any:
    """The state that is shown as this text, or else the one that a user means by it."""
    labels = written(variable.states)
    return variable.states[labels.index(text) if text in labels else variable.index(text)]


def read_spelled(variable: Variable, texts: list[str]) -> object:
    """A finding as `given` takes it."""
    labels = written(variable.states)
    if len(texts) > 1:
        if all(text in labels or ":" not in text for text in texts):
            return {read_state(variable, text) for text in texts}
        pairs = [text.rpartition(":") for text in texts]
        return Likelihood({read_state(variable, state): weight for state, _, weight in pairs})
    text = texts[0]
    ends = [end.strip() for end in text.split("..")]
    are_numbers = any(ends) and all(number_key(end) is not None for end in ends if end)
    if text not in labels and len(ends) == 2 and are_numbers:
        return Between(*(float(end) if end else None for end in ends))
    if variable.is_continuous:
        return float(read_number(text, variable.name))
    return read_state(variable, text)


def spell(variable: Variable, finding: object) -> list[str]:
    """The reverse of `read_spelled`."""
    if isinstance(finding, Between):
        return ["..".join("" if e is None else _number(e) for e in (finding.low, finding.high))]
    if variable.is_continuous:
        return [_number(finding)]
    labels = written(variable.states)
    if isinstance(finding, Mapping):
        weights = sorted((variable.index(state), weight) for state, weight in finding.items())
        return [f"{labels[state]}:{_number(weight)}" for state, weight in weights]
    states = finding if isinstance(finding, set) else [finding]
    return [labels[state] for state in sorted(map(variable.index, states))]


def _number(value: Any) -> str:
    return str(value).removesuffix(".0")
