"""The value that asks for a particle filter."""

from dataclasses import KW_ONLY, dataclass

from priory.core.errors import ModelError
from priory.core.labels import Labels
from priory.core.numbers import read_count, read_number
from priory.core.settings import require_memory
from priory.sampling.resampling import SCHEMES
from priory.sampling.uniforms import read_seed


@dataclass(frozen=True)
class Particles:
    """Filter with `n` weighted samples, as in `hmm.filter(readings, method=Particles(1000))`.

    They are resampled whenever the effective sample size falls below `threshold` times `n`.
    `resampling` is "systematic", "stratified", "residual" or "multinomial".
    """

    n: int = 1000
    seed: int | None = None
    _: KW_ONLY
    resampling: str = "systematic"
    threshold: float = 0.5

    def __post_init__(self) -> None:
        schemes = Labels(SCHEMES)
        scheme = schemes.find(self.resampling)
        if scheme is None:
            raise schemes.unknown(self.resampling, "a way of resampling")
        threshold = float(read_number(self.threshold, "The threshold"))
        if not 0 <= threshold <= 1:
            raise ModelError(f"The threshold is a share of n, from 0 to 1, not {threshold:g}.")
        self.__dict__.update(
            n=read_count(self.n, "The number of particles", 1),
            seed=read_seed(self.seed),
            resampling=SCHEMES[scheme],
            threshold=threshold,
        )

    def require_memory(self, width: int = 1) -> None:
        """Refuse more particles, of `width` numbers each, than there is room for."""
        size = 8 * self.n * (3 * width + 8)
        require_memory(size, f"A filter of {self.n:,} particles", "Use fewer.")


def read_method(method: object) -> Particles:
    """The `method=` of a filter that is not exact."""
    if not isinstance(method, Particles):
        raise ModelError(f"A filter's method is None, for exact, or Particles(n), not {method!r}.")
    return method
