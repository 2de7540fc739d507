"""The classes of a Hugin file, with each instance expanded into nodes of its own."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from priory.formats.contents import ModelFile
from priory.formats.draft import Draft, DraftNode
from priory.formats.hugin_nodes import SYNTAX, Definitions, read_definitions
from priory.formats.nested_blocks import NestedBlock, read_blocks
from priory.formats.tokens import MOST_DEPTH, Scanner
from priory.runtime.errors import FormatError
from priory.runtime.wording import listing

MOST_PARTS = 1_000_000
"""How many nodes, arcs, instances and bindings the instances of a file may expand to."""

MOST_NAME = 1_000
"""How many characters the names of the instances around a node may add up to."""

_INSTANCE = re.compile(r"instance\s+(\w+)\s*:\s*(\w+)\s*\(([^;()]*)(?:;([^;()]*))?\)")
_BINDING = re.compile(r"\s*(\w+)\s*=\s*(\w+)\s*")


@dataclass(slots=True)
class _Instance:
    name: str
    class_name: str
    inputs: dict[str, str]
    """For each input of the class that is bound, the name outside."""
    outputs: dict[str, str]
    """For each name outside, the output of the class."""
    block: NestedBlock


@dataclass(slots=True)
class _Class:
    name: str
    file: str | None
    """Its path, unless it is in the file that was asked for."""
    own: Definitions
    instances: list[_Instance] = field(default_factory=list)
    clones: set[str] = field(default_factory=set)
    """The names that it gives to the outputs of its instances."""
    parts: int = 0
    depth: int = 0


def expand(file: ModelFile) -> Definitions:
    """The nodes of the outermost class. Those of an instance are named `instance.node`."""
    library = _Library(file.path)
    top = _outermost(library.read(file.data, None), file.path)
    if not top.instances:
        return top.own
    library.measure(top, [])
    whole = replace(top.own, draft=Draft(), numbers={})
    aliases: dict[str, str] = {}
    inputs: list[DraftNode] = []
    for prefix, template, bound in library.instantiate(top, "", {}, aliases):
        for own in template.own.draft.nodes.values():
            parents = [prefix + parent for parent in own.parents]
            # A position within a class means nothing in the whole.
            node = replace(own, name=prefix + own.name, parents=parents, position=None)
            node.title, node.file = own.title and prefix + own.title, template.file
            if own.name in bound:
                inputs.append(node)
                continue
            whole.draft.add(node)
            if own.name in template.own.numbers:
                whole.numbers[node.name] = template.own.numbers[own.name]
    for node in whole.draft.nodes.values():
        node.parents = [_resolved(parent, aliases, node) for parent in node.parents]
    for node in inputs:
        actual = whole.draft.find(_resolved(node.name, aliases, node), node.line, node.file)
        if node.parents or list(actual.states) != list(node.states):
            raise node.refusal(
                f"The input {node.name} stands for {actual.name}, so it must have no parents, "
                f"and the same states: {listing(actual.states)}."
            )
    return whole


class _Library:
    """The classes of a file, and those that they name, from files beside it."""

    def __init__(self, path: str) -> None:
        self._folder = os.path.realpath(os.path.dirname(path))
        self._classes: dict[str, _Class] = {}

    def read(self, data: bytes, file: str | None) -> list[_Class]:
        scanner = Scanner(data, SYNTAX)
        whole = read_blocks(scanner)
        are_classes = whole.blocks and all(re.match(r"class\b", b.heading) for b in whole.blocks)
        found: dict[str, _Class] = {}
        for block in whole.blocks if are_classes else [whole]:
            name = block.heading.removeprefix("class").strip()
            if name in found:
                raise block.refusal(f"The class {name} is declared twice. Keep one of them.")
            instances = [b for b in block.blocks if re.match(r"instance\b", b.heading)]
            block.blocks = [b for b in block.blocks if not re.match(r"instance\b", b.heading)]
            own = read_definitions(scanner, block)
            found[name] = _Class(name, file, own, list(map(_instance, instances)))
        self._classes = found | self._classes
        return list(found.values())

    def measure(self, outer: _Class, around: list[str]) -> None:
        """Find every class that is needed, and refuse before expanding one that is too large."""
        around = [*around, outer.name]
        nodes = outer.own.draft.nodes
        parts = 1 + sum(1 + len(node.parents) for node in nodes.values())
        with _within(outer.file):
            for instance in outer.instances:
                refusal = instance.block.refusal
                if instance.class_name in around:
                    circle = " > ".join([*around, instance.class_name])
                    raise refusal(f"A class cannot contain itself: {circle}. Remove an instance.")
                inner = self._classes.get(instance.class_name) or self._beside(instance)
                if len(around) + inner.depth > MOST_DEPTH:
                    raise refusal(f"Instances nest more than {MOST_DEPTH} deep.")
                if not inner.parts:
                    self.measure(inner, around)
                _check_bindings(instance, inner, outer)
                outer.depth = max(outer.depth, inner.depth + 1)
                parts += inner.parts + len(instance.inputs) + len(instance.outputs)
                if parts > MOST_PARTS:
                    raise refusal(
                        f"With {instance.name}, the instances expand to more than {MOST_PARTS:,} "
                        "nodes and arcs, which is the limit."
                    )
        outer.parts = parts

    def instantiate(
        self, outer: _Class, prefix: str, bound: dict[str, str], aliases: dict[str, str]
    ) -> Iterator[tuple[str, _Class, dict[str, str]]]:
        """Each instance's prefix, class and bound inputs. `aliases` gains what names stand for."""
        yield prefix, outer, bound
        for instance in outer.instances:
            within = f"{prefix}{instance.name}."
            if len(within) > MOST_NAME:
                raise FormatError(
                    f"The names of nested instances add up to over {MOST_NAME:,} characters.",
                    outer.file,
                    instance.block.line,
                )
            aliases |= {within + own: prefix + name for own, name in instance.inputs.items()}
            aliases |= {prefix + name: within + own for name, own in instance.outputs.items()}
            inner = self._classes[instance.class_name]
            yield from self.instantiate(inner, within, instance.inputs, aliases)

    def _beside(self, instance: _Instance) -> _Class:
        name = instance.class_name
        for suffix in (".oobn", ".net"):
            path = os.path.realpath(os.path.join(self._folder, name + suffix))
            if os.path.dirname(path) == self._folder and os.path.isfile(path):
                with _within(path), open(path, "rb") as file:
                    self.read(file.read(), path)
                if name in self._classes:
                    return self._classes[name]
        raise instance.block.refusal(
            f"{instance.name} is an instance of the class {name}, which is not in this file. "
            f"Put it in {name}.oobn, in the same folder; a link to another folder is not followed."
        )


def _outermost(classes: list[_Class], path: str) -> _Class:
    inner = {instance.class_name for outer in classes for instance in outer.instances}
    # If every class is inside another, some contain themselves, which measuring will show.
    free = [c for c in classes if c.name not in inner] or [c for c in classes if c.instances][:1]
    named = [c for c in free if c.name == os.path.basename(path).partition(".")[0]]
    if len(free) > 1 and not named:
        raise FormatError(
            f"The classes {listing(c.name for c in free)} are separate models. "
            "Name the file after the one to open.",
            line=1,
        )
    return (named or free)[0]


def _instance(block: NestedBlock) -> _Instance:
    if heading := _INSTANCE.fullmatch(block.heading):
        lists = [[b for b in (text or "").split(",") if b.strip()] for text in heading.groups()[2:]]
        inputs, outputs = ({m[1]: m[2] for m in map(_BINDING.fullmatch, own) if m} for own in lists)
        if len(inputs) + len(outputs) == sum(map(len, lists)):
            return _Instance(heading[1], heading[2], inputs, outputs, block)
    raise block.refusal(
        f"Write {block.heading[:60]!r} as instance Name : Class (input = node; name = output), "
        "with each name bound once."
    )


def _check_bindings(instance: _Instance, inner: _Class, outer: _Class) -> None:
    for name in [*instance.inputs, *instance.outputs.values()]:
        is_passed_on = name not in instance.inputs and name in inner.clones
        if name not in inner.own.draft.nodes and not is_passed_on:
            raise instance.block.refusal(f"The class {inner.name} has no node {name} to bind.")
    for name in instance.outputs:
        if name in outer.own.draft.nodes or name in outer.clones:
            raise instance.block.refusal(f"{name} is declared twice. Keep one of them.")
        outer.clones.add(name)


def _resolved(name: str, aliases: dict[str, str], node: DraftNode) -> str:
    passed: set[str] = set()
    while name in aliases:
        if name in passed:
            raise node.refusal(f"The bindings of {name} lead back to it. Bind it to a node.")
        passed.add(name)
        name = aliases[name]
    aliases.update(dict.fromkeys(passed, name))
    return name


@contextmanager
def _within(file: str | None) -> Iterator[None]:
    try:
        yield
    except FormatError as fault:
        fault.file = fault.file or file
        raise
