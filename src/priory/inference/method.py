"""What every way of answering a query provides."""

from collections.abc import Sequence
from typing import ClassVar

from priory.core.distribution import Distribution
from priory.core.findings import Findings
from priory.inference.factorisation import Factorisation


class Method:
    """A value to pass as `method=`, in place of the automatic exact engine."""

    is_exact: ClassVar[bool] = False
    """Only an exact method can give a conditional table, which has no error bars."""

    def posteriors(
        self, network: Factorisation, findings: Findings, questions: Sequence[tuple[int, ...]]
    ) -> list[Distribution]:
        """For each question, the joint distribution of the variables at those positions."""
        raise NotImplementedError
