"""UAI's evidence files: a count, then that many pairs of a variable and its state."""

from typing import Any

from priory.formats.contents import Annotations, ModelFile
from priory.formats.tokens import Scanner, Syntax
from priory.runtime.errors import FormatError


def read_annotations(file: ModelFile) -> Annotations:
    """The findings, with variables named "0", "1", ... and states 0, 1, ..."""
    scanner, numbers = Scanner(file.data, Syntax("", ("#",))), []
    while token := scanner.take():
        if not (token.isdecimal() and len(token) < 10):
            raise scanner.unexpected(token, "a whole number")
        numbers.append(int(token))
    if len(numbers) % 2 == 0 and numbers[:1] == [1]:  # The number of samples may come first.
        del numbers[0]
    count, *pairs = numbers or [0]
    # Merlin's examples give a count of 0 above their findings.
    if len(pairs) % 2 or count not in (0, len(pairs) // 2):
        raise FormatError(
            "The file must hold one case: a count, then that many pairs of variable and state.",
            line=1,
        )
    findings: dict[str, Any] = {}
    for variable, state in zip(pairs[::2], pairs[1::2], strict=True):
        if findings.setdefault(str(variable), state) != state:
            raise FormatError(f"Variable {variable} is given two states. Keep one.", line=1)
    return Annotations(findings)


def evidence_text(findings: dict[str, Any]) -> str:
    """The file for findings on a numbered network."""
    return " ".join([str(len(findings)), *(f"{v} {state}" for v, state in findings.items())]) + "\n"
