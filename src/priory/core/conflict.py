"""The findings that are to blame when evidence is impossible."""

from collections.abc import Callable

from priory.core.evidence import Findings


def minimal_conflict(findings: Findings, is_impossible: Callable[[Findings], bool]) -> Findings:
    """Some of these impossible findings that are impossible still, but not with any one fewer.

    Halving (Junker's QuickXplain, 2004) takes about 2 k log(n / k) tests to find k among n.
    """

    def blame(assumed: list[int], is_new: bool, suspects: list[int]) -> list[int]:
        if is_new and is_impossible({variable: findings[variable] for variable in assumed}):
            return []
        if len(suspects) <= 1:
            return suspects
        first, second = suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :]
        in_second = blame(assumed + first, True, second)
        return blame(assumed + in_second, bool(in_second), first) + in_second

    return {variable: findings[variable] for variable in blame([], True, list(findings))}
