"""Which factors each step of variable elimination joins, from their scopes alone."""

from collections import defaultdict
from collections.abc import Iterator, Sequence


def joins(
    scopes: Sequence[Sequence[str]], order: Sequence[str]
) -> Iterator[tuple[tuple[int, ...], tuple[str, ...]]]:
    """For each variable in turn, the factors that mention it and the scope of their product."""
    waiting = dict(enumerate(scopes))
    holders = defaultdict(list)
    for key, scope in waiting.items():
        for name in scope:
            holders[name].append(key)
    for number, variable in enumerate(order, start=len(scopes)):
        joined = tuple(key for key in holders[variable] if key in waiting)
        scope = tuple(dict.fromkeys(name for key in joined for name in waiting.pop(key)))
        waiting[number] = [name for name in scope if name != variable]
        for name in waiting[number]:
            holders[name].append(number)
        yield joined, scope
