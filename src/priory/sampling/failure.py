"""Why a sampler has nothing to show."""

from contextlib import suppress

from priory.core.errors import TooLarge
from priory.core.evidence import Findings
from priory.core.network import Factorisation


def refuse_impossible(network: Factorisation, findings: Findings) -> None:
    """Raise `ImpossibleEvidence`, with a minimal conflict, if exact inference can show it."""
    from priory.exact.posterior import PosteriorSampler

    with suppress(TooLarge):
        PosteriorSampler(network, findings)
