"""Write reference.md from the package's docstrings. Run: python docs/reference.py."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Unpack

import priory as pr
from priory.data.frame_types import SequenceOptions, TableOptions

PAGE = Path(__file__).with_suffix(".md")
INTRODUCTION = """# Reference

The names that `import priory as pr` gives, and the results that their calls return.
`python docs/reference.py` writes this page from the docstrings."""

# A name belongs to the last topic that matches its module.
TOPICS = {
    "Networks": r"",
    "Methods of inference": r"exact\.e|sampling",
    "Causes": r"causes",
    "Decisions": r"decisions",
    "Time": r"temporal",
    "Learning": r"learning",
    "Worked solutions and pictures": r"worked|pictures|notation",
    "Files": r"formats",
    "Errors and settings": r"runtime",
}
# Classes that users receive and never build: those in `pr`, and then the others.
RECEIVED = """
    Assignment Belief Beliefs Estimate Estimates FitReport Forecast Marginals Picture Ranking
    Several Solution StatePath Tracker Worked
""".split()  # noqa: SIM905
RESULTS = """
    inference.exact.cost:Cost networks.diagnosis:NextTest networks.diagnosis:Impact
    networks.diagnosis:Slope decisions.solution:Options decisions.solution:Policy
    decisions.solution:Rule decisions.information:InformationValue decisions.information:Outcome
    decisions.observations:Observation decisions.stability:StableRange
""".split()  # noqa: SIM905
# What only the package calls: a member's name, the class that introduces it, or both.
PLUMBING = """
    Method Sensor annotations unoriented_arcs
    aligned appearance_of arguments as_given axes blocks can_rule_out d_connected
    describe_row end_to_end exact_parts factor_given factor_terms from_array from_arrays from_fit
    from_indexes from_rows has_fractions hazards held_rows impossible_rows is_counted label_row
    layout likelihoods logarithms of parameter_axes parameters parent_variables readout
    require_memory scene separate_likelihoods strongest typed under with_ancestors
    with_descendants with_finding with_parameters AcyclicGraph.positions
    Elimination.plan Node.factors Table.from_joint
""".split()  # noqa: SIM905
READING = {Unpack[kind]: kind.__annotations__ for kind in (TableOptions, SequenceOptions)}
_ATTRIBUTE = re.compile(r'^ +(?:self\.)?([a-z]\w*): .*\n +"""(.+)"""', re.MULTILINE)


def render() -> str:
    """The whole page."""
    named = {f"pr.{name}": getattr(pr, name) for name in pr.__all__}
    named |= {place.partition(":")[2]: resolve_name(f"priory.{place}") for place in RESULTS}
    topics: dict[str, list[str]] = {topic: [] for topic in TOPICS}
    for name, value in named.items():
        topic = [t for t, pattern in TOPICS.items() if re.search(pattern, value.__module__)][-1]
        topics[topic] += _entry(name, value, list(named.values()))
    parts = [part for topic, entries in topics.items() for part in (f"## {topic}", *entries)]
    return "\n\n".join([INTRODUCTION, *filter(None, parts)]) + "\n"


def _entry(name: str, value: Any, listed: list[Any]) -> Iterator[str]:
    yield f"### {name}"
    is_class = isinstance(value, type)
    if name.startswith("pr.") and callable(value) and not (is_class and _is_received(value)):
        yield f"`{name}{_parameters(value)}`"
    yield _prose(value)
    kind = value if callable(value) else type(value)
    if isinstance(kind, type):
        base = next((base for base in kind.__mro__[1:] if any(base is v for v in listed)), object)
        if base is not object:
            yield f"A kind of `pr.{base.__name__}`."
        yield "\n".join(_members(kind, base))


def _is_received(kind: type) -> bool:
    return issubclass(kind, Exception) or kind.__name__ in RECEIVED


def _members(kind: type, base: type) -> Iterator[str]:
    """A line for each member that the package defines, apart from those of a listed base."""
    if fields := getattr(kind, "__match_args__", ()):  # Of a named tuple or a dataclass.
        yield "- " + ", ".join(f"`.{field}`" for field in fields)
    if base is object:
        for name, text in _ATTRIBUTE.findall(inspect.getsource(kind)):
            yield f"- `.{name}`: {text}"
    for name in dir(kind):
        owners = [owner for owner in kind.__mro__ if name in vars(owner)]
        if name.startswith("_") or not owners[0].__module__.startswith("priory"):
            continue
        origin = owners[-1].__name__
        if owners[0] in base.__mro__ or {name, origin, f"{origin}.{name}"} & {*PLUMBING}:
            continue
        member = getattr(kind, name)
        if inspect.isroutine(member) and not isinstance(member, cached_property):
            name += _parameters(member)
        elif not isinstance(member, property | cached_property):
            continue
        yield f"- `.{name}`: {' '.join(_prose(member).split())}".removesuffix(": ")


def _parameters(function: Any) -> str:
    """The signature without annotations, whose text differs between versions of Python."""
    bare = []
    for p in inspect.signature(function).parameters.values():
        if p.kind == p.VAR_KEYWORD and p.annotation in READING:
            bare += [
                inspect.Parameter(key, p.KEYWORD_ONLY, default=None)
                for key in READING[p.annotation]
            ]
        elif p.name != "self":
            bare.append(p.replace(annotation=p.empty))
    return str(inspect.Signature(bare))


def _prose(value: Any) -> str:
    """The docstring without its examples, which need their own module to run."""
    paragraphs = (inspect.getdoc(value) or "").split("\n\n")
    return "\n\n".join(text for text in paragraphs if not text.lstrip().startswith(">>>"))


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
