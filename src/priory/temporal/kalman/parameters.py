"""The free parts of a Gaussian model as one vector, every value of which is a valid model.

A covariance is free through its Cholesky factor, so a variance of 0 is an ordinary point and not an
edge. Each number is the inverse sinh of a share of its natural size: like a logarithm when large,
and linear through 0.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from priory.core.labels import Labels
from priory.runtime.arrays import Flags, Floats, starts
from priory.runtime.errors import ModelError
from priory.runtime.wording import listing
from priory.temporal.kalman.system import NOISES, PARTS, Noise, System, read_noise, symmetric

PartNames = Iterable[str] | str | None

_USUAL = ("process_noise", "observation_noise", "mean")
_LOGARITHMIC_FROM = 0.03  # The share of its natural size above which a deviation moves by ratios.


class FreeParts(NamedTuple):
    """The parts that a fit changes, those of them that are free in every entry, and any notes."""

    parts: tuple[str, ...]
    whole: frozenset[str]
    scaled: frozenset[str]
    """The covariances that change only by one factor."""
    notes: tuple[str, ...]


def choose_parts(
    system: System,
    fixed: PartNames,
    free: PartNames,
    scaled: PartNames,
    absent: Collection[str] = (),
) -> FreeParts:
    """What the first three ask for. The `absent` parts are not numbers in this model."""
    held, whole, shaped = (_read_parts(system, names) for names in (fixed, free, scaled))
    titles, notes = system.titles, []
    added = whole | shaped
    if twice := (held & added) | (whole & shaped):
        raise ModelError(f"Name {titles[min(twice)]} in only one of fixed=, free= and scaled=.")
    if others := shaped - set(NOISES):
        raise ModelError(f"scaled= is for covariances, and {titles[min(others)]} is not one.")
    unknown = {"mean", "covariance"} if system.is_diffuse else set()
    lacking = {*absent, *unknown, *system.lengths, *(set(PARTS) - system.given.keys())}
    if refused := added & lacking:
        name = min(refused)
        reason = (
            "it varies by step"
            if name in system.lengths
            else "a diffuse start has none to learn"
            if name in unknown
            else "this model has no numbers for it"
        )
        raise ModelError(f"{titles[name]} cannot be learnt: {reason}. Leave it out.")
    usual = set(_USUAL) - held - added
    if varying := [titles[name] for name in PARTS if name in usual & system.lengths.keys()]:
        notes.append(f"Held fixed, because they vary by step: {listing(varying)}.")
    is_pinned = system.noises["covariance"].rank < system.n and not system.floors().all()
    if "mean" in usual and is_pinned:
        notes.append("The mean was held fixed, because exact readings leave it no room.")
        usual.remove("mean")
    chosen = tuple(name for name in PARTS if name in (usual - lacking) | added)
    return FreeParts(chosen, frozenset(whole), frozenset(shaped), tuple(notes))


def _read_parts(system: System, names: PartNames) -> set[str]:
    if not names:
        return set()
    titles, found = Labels(system.titles.values(), are_states=False), set()
    for name in [names] if isinstance(names, str) else names:
        if (position := titles.find(name)) is None:
            raise titles.unknown(name, "a part of the model")
        found.add(PARTS[position])
    return found


class FreeCovariance:
    """The covariances with the zeros and the rank of a given one, as `factor @ factor.T`."""

    def __init__(self, covariance: Floats, noise: Noise, is_whole: bool = False) -> None:
        size = len(covariance)
        self.pattern: Flags = (covariance != 0) | is_whole
        self.factor, self._variances = noise.scaled_rows().T.copy(), np.sign(noise.variances)
        self.is_pivot = np.zeros((size, size), bool)
        self.is_free = np.zeros((size, size), bool)
        self._tied: list[tuple[int, int, int]] = []
        """The row, source and pivot of each entry that must cancel others to keep a zero."""
        self.is_rigid = False
        """Whether some zero comes of a cancellation that no entry is left to keep up."""
        if np.count_nonzero(self.pattern) == np.count_nonzero(self.factor) == noise.rank:
            self.is_free = self.is_pivot = self.factor != 0
        else:
            self._follow_zeros(noise)

    def _follow_zeros(self, noise: Noise) -> None:
        size = len(self.factor)
        is_left, is_used = np.ones(size, bool), np.zeros((size, size), bool)
        for source in np.flatnonzero(noise.variances).tolist():
            is_last = ~noise.rows[source + 1 :].any(axis=0)
            pivot = int((is_left & is_last & (noise.rows[source] == 1)).argmax())
            is_used[:, source] = self.is_free[:, source] = is_left & self.pattern[pivot]
            self.is_pivot[pivot, source], is_left[pivot] = True, False
            is_tied = is_left & ~self.pattern[pivot] & (is_used & is_used[pivot]).any(axis=1)
            self._tied += [(row, source, pivot) for row in np.flatnonzero(is_tied).tolist()]
            is_used[is_tied, source] = True
        rest = np.ix_(is_left, is_left)
        self.is_rigid = bool(((is_used @ is_used.T) & ~self.pattern)[rest].any())
        self.is_free &= not self.is_rigid

    def units(self, deviations: Floats) -> Floats:
        """The size of each free entry, from the natural size of each variable."""
        shares = np.where(self.is_pivot, _LOGARITHMIC_FROM, 1)
        return np.asarray(deviations[:, None] * shares)[self.is_free]

    def entries(self, deviations: Floats | None = None) -> Floats:
        """The free entries as given, or with the same correlations and these deviations."""
        if deviations is None:
            return self.factor[self.is_free]
        lengths = np.linalg.norm(self.factor, axis=1)
        ratios = deviations / np.where(lengths, lengths, 1)
        return np.asarray(self.factor * ratios[:, None])[self.is_free]

    def build(self, entries: Floats) -> tuple[Floats, Noise]:
        """The covariance with these free entries, and its sources."""
        factor = self.factor.copy()
        factor[self.is_free] = entries
        for row, source, pivot in self._tied:
            shared = factor[row, :source] @ factor[pivot, :source]
            factor[row, source] = -shared / factor[pivot, source]
        return factor.dot(factor.T) * self.pattern, Noise(factor.T, self._variances)

    def slope(self, noise: Noise, by_covariance: Floats) -> Floats:
        """The derivatives by the free entries, from those by the covariance."""
        factor = noise.rows.T
        slopes: Floats = 2 * by_covariance.dot(factor)
        for row, source, pivot in reversed(self._tied):
            share = slopes[row, source] / factor[pivot, source]
            slopes[row, :source] -= share * factor[pivot, :source]
            slopes[pivot, :source] -= share * factor[row, :source]
            slopes[pivot, source] -= share * factor[row, source]
        return slopes[self.is_free]


class ScaledCovariance(FreeCovariance):
    """The multiples of a given covariance. Its one entry multiplies the deviations."""

    def units(self, deviations: Floats) -> Floats:
        """As for a variable of its own."""
        return _LOGARITHMIC_FROM * self.entries(deviations)

    def entries(self, deviations: Floats | None = None) -> Floats:
        """1, or what brings the deviations nearest to these."""
        lengths = np.linalg.norm(self.factor, axis=1)
        if deviations is None or not lengths.any():
            return np.ones(int(lengths.any()))
        return np.exp([np.log(deviations[lengths > 0] / lengths[lengths > 0]).mean()])

    def build(self, entries: Floats) -> tuple[Floats, Noise]:
        """The multiple, and its sources."""
        factor = entries * self.factor
        return factor.dot(factor.T) * self.pattern, Noise(factor.T, self._variances)

    def slope(self, noise: Noise, by_covariance: Floats) -> Floats:
        """The derivative by the one entry."""
        return np.array([2 * (by_covariance @ noise.rows.T * self.factor).sum()])


class Parameters:
    """`sizes` has a natural size for each entry of a matrix, and each deviation of a covariance."""

    def __init__(self, system: System, choice: FreeParts, sizes: dict[str, Floats]) -> None:
        self.system, self.notes = system, choice.notes
        self.covariances: dict[str, FreeCovariance] = {}
        origins, units = {}, {}
        for name in choice.parts:
            if name not in NOISES:
                origins[name], units[name] = system.parts[name].ravel(), sizes[name].ravel()
                continue
            covariance, noise = system.parts[name], system.noises[name]
            if name in choice.whole and noise.rank < len(covariance):
                variances = covariance.diagonal()
                covariance = covariance + np.diag(
                    np.where(variances, variances, sizes[name] ** 2) / 9
                )
                noise = read_noise(covariance, name)
            kind = ScaledCovariance if name in choice.scaled else FreeCovariance
            own = kind(covariance, noise, name in choice.whole)
            if own.is_rigid and name not in choice.scaled:
                title = system.titles[name]
                self.notes += (f"{title} was held fixed, to keep both its zeros and its rank.",)
            if len(own.entries()):
                self.covariances[name], units[name] = own, own.units(sizes[name])
                origins[name] = 0 * units[name]
        bounds = starts([len(own) for own in units.values()]).tolist()
        self.spans = {name: slice(*bounds[k : k + 2]) for k, name in enumerate(units)}
        self._origin = np.concatenate([[], *origins.values()])
        self._units = np.concatenate([[], *units.values()])
        self.are_deviations = np.zeros(len(self._units), bool)
        for name, own in self.covariances.items():
            self.are_deviations[self.spans[name]] = (
                name in choice.scaled or own.is_pivot[own.is_free]
            )

    def __len__(self) -> int:
        return len(self._units)

    def point(self, deviations: dict[str, Floats], mean: Floats | None = None) -> Floats:
        """The model's own numbers, but for these deviations of its covariances and this mean."""
        entries = self._origin.copy()
        for name, own in self.covariances.items():
            entries[self.spans[name]] = own.entries(deviations.get(name))
        if mean is not None:
            entries[self.spans["mean"]] = mean
        return np.asarray(np.arcsinh((entries - self._origin) / self._units))

    def at(self, point: Floats) -> System:
        """The system at a point."""
        entries, parts, noises = self._origin + self._units * np.sinh(point), {}, {}
        for name, span in self.spans.items():
            if name in self.covariances:
                parts[name], noises[name] = self.covariances[name].build(entries[span])
            else:
                parts[name] = entries[span].reshape(self.system.parts[name].shape)
        return self.system.changed(parts, noises)

    def slope(self, point: Floats, system: System, by_parts: dict[str, Floats]) -> Floats:
        """The derivatives by the point, from those by its system's parts. The others' are 0."""
        slopes = np.zeros(len(point))
        for name, own in by_parts.items():
            slopes[self.spans[name]] = (
                self.covariances[name].slope(system.noises[name], own)
                if name in self.covariances
                else own.ravel()
            )
        slopes *= self._units * np.cosh(point)
        return slopes

    def parts(self, point: Floats) -> dict[str, Floats]:
        """The free parts at a point."""
        parts = self.at(point).parts
        return {
            name: symmetric(parts[name]) if name in NOISES else parts[name] for name in self.spans
        }

    def labelled(self, axes: dict[str, Sequence[Sequence[str]]]) -> list[tuple[str, str, int]]:
        """For each entry that a fit may change: its label, its part and its flat position."""
        entries = []
        for name in self.spans:
            shape, title = self.system.parts[name].shape, self.system.titles[name]
            own = self.covariances.get(name)
            for flat in np.flatnonzero(np.triu(own.pattern) if own else np.ones(shape)).tolist():
                place = np.unravel_index(flat, shape)
                names = [axis[int(k)] for axis, k in zip(axes[name], place, strict=True)]
                inside = ", ".join(dict.fromkeys(names) if own else names)
                entries.append((f"{title}[{inside}]" if max(shape) > 1 else title, name, flat))
        return entries
