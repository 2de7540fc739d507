"""Matplotlib plots of plain arrays. Each returns its axes, which are new unless given."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from priory.runtime.arrays import Floats
from priory.runtime.errors import ModelError
from priory.runtime.extras import optional
from priory.runtime.wording import printable

BLUE, _ORANGE, GREY = "#3f7cc0", "#e0891c", "#5d6b7a"
_MOST_LINES, _MOST_TRACKS, _MOST_MARKERS, _BAND_POINTS = 10, 24, 60, 4000


def plot_beliefs(name: str, states: Sequence[object], beliefs: Floats, ax: Any = None) -> Any:
    """A line for each state's probability over the steps, or a heat map if the states are many."""
    ax = axes_for(ax)
    labels = [literal(state) for state in states]
    if len(states) > _MOST_LINES and len(beliefs):
        image = ax.imshow(beliefs.T, aspect="auto", cmap="Blues", vmin=0, origin="lower")
        ax.figure.colorbar(image, ax=ax, label="Probability")
        ticks = range(0, len(labels), -(-len(labels) // 20))
        ax.set_yticks(ticks, [labels[tick] for tick in ticks])
        ax.set_ylabel(literal(name))
    else:
        lines = ax.plot(beliefs, marker="o" if len(beliefs) <= _MOST_MARKERS else None, ms=4)
        legend = ax.legend(
            lines, ["state"] * len(lines), title=literal(name), loc=(1.02, 0.1), frameon=False
        )
        # Set afterwards, because a legend drops labels that start with an underscore.
        for text, label in zip(legend.get_texts(), labels, strict=False):
            text.set_text(label)
        ax.set(ylabel="Probability", ylim=(-0.03, 1.03))
    return _by_step(ax)


def plot_tracks(
    names: Sequence[str], means: Floats, deviations: Floats, start: int = 0, ax: Any = None
) -> Any:
    """Each mean inside its 95% band, on axes of its own: one if there is one name, else a list."""
    if not 0 < len(names) <= _MOST_TRACKS:
        raise ModelError(f"Name from 1 to {_MOST_TRACKS} states to plot, not {len(names)}.")
    if ax is None:
        size = (7, 1.2 + 1.8 * len(names))
        ax = pyplot().subplots(len(names), sharex=True, figsize=size, layout="constrained")[1]
    panels = list(np.ravel(ax))
    if len(panels) != len(names):
        raise ModelError(f"Give axes for each of the {len(names)} states, or name fewer states.")
    steps = np.arange(start, start + len(means))
    # A long band is drawn as its envelope over runs of steps, which looks the same.
    runs = np.arange(0, len(means), 1 + len(means) // _BAND_POINTS)
    for panel, name, mean, margin in zip(panels, names, means.T, 1.96 * deviations.T, strict=True):
        low = np.minimum.reduceat(mean - margin, runs)
        high = np.maximum.reduceat(mean + margin, runs)
        panel.fill_between(steps[runs], low, high, color=BLUE, alpha=0.2, lw=0, label="95% band")
        panel.plot(steps, mean, color=BLUE, label="Mean")
        axes_for(panel).set_ylabel(literal(name))
    _by_step(panels[-1])
    return panels if len(panels) > 1 else panels[0]


def plot_lottery(outcomes: Floats, probabilities: Floats, cumulative: bool, ax: Any = None) -> Any:
    """Each outcome's probability, or that of doing no better, with the mean marked."""
    ax = axes_for(ax)
    if cumulative:
        heights = np.append(0, np.cumsum(probabilities))
        ax.step(np.append(outcomes[0], outcomes), heights, where="post", color=BLUE)
    else:
        width = 7 if len(outcomes) <= 20 else 1.5
        ax.vlines(outcomes, 0, probabilities, color=BLUE, lw=width)
    mean = float(outcomes @ probabilities)
    line = ax.axvline(mean, color=_ORANGE, ls="--", label=f"Expected value {mean:,.6g}")
    ax.legend(handles=[line], frameon=False, loc="lower right", bbox_to_anchor=(1, 1))
    ax.set(xlabel="Outcome", ylabel="Cumulative probability" if cumulative else "Probability")
    ax.set_ylim(bottom=0)
    return ax


def plot_density(
    name: str, places: Floats, heights: Floats, values: Floats, masses: Floats, mean: float, ax: Any
) -> Any:
    """A density, with the mean marked, and a line with its probability at each certain value."""
    ax = axes_for(ax)
    if heights.any():
        ax.plot(places, heights, color=BLUE)
        ax.fill_between(places, heights, color=BLUE, alpha=0.2, lw=0)
    for value, mass in zip(values.tolist(), masses.tolist(), strict=True):
        ax.axvline(value, ymax=0.9 * mass, color=BLUE, lw=3)
        if len(values) <= _MOST_LINES:
            ax.text(value, 0.9 * mass, f" P = {mass:.3g}", transform=ax.get_xaxis_transform())
    line = ax.axvline(mean, color=_ORANGE, ls="--", label=f"Mean {mean:,.6g}")
    ax.legend(handles=[line], frameon=False, loc="lower right", bbox_to_anchor=(1, 1))
    ax.set(xlabel=literal(name), ylabel="Density")
    ax.set_ylim(bottom=0)
    return ax


def plot_tornado(title: str, labels: Sequence[str], slopes: Sequence[float], ax: Any = None) -> Any:
    """A bar for each derivative, with the first on top."""
    ax = axes_for(ax, (5 + 0.085 * max(map(len, labels), default=0), 1.4 + 0.3 * len(labels)))
    rows = range(len(labels))
    ax.barh(rows, slopes, color=[BLUE if slope > 0 else _ORANGE for slope in slopes])
    ax.axvline(0, color=GREY, lw=0.8)
    ax.set_yticks(rows, [literal(label) for label in labels])
    ax.set(ylim=(max(len(labels), 1) - 0.4, -0.6), xlabel="Derivative")
    ax.set_title(literal(title), fontsize="medium", loc="right")
    return ax


def pyplot() -> Any:
    """Matplotlib, or a refusal that says how to install it."""
    return optional("matplotlib.pyplot", "draw")


def axes_for(ax: Any, size: tuple[float, float] = (7, 3.4)) -> Any:
    """The given axes, or new ones, in the style of all the plots."""
    if ax is None:
        ax = pyplot().subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _by_step(ax: Any) -> Any:
    ax.set_xlabel("Step")
    ax.locator_params(axis="x", integer=True)
    return ax


def literal(label: object) -> str:
    """Matplotlib would read what lies between dollar signs as mathematics."""
    return printable(str(label)).replace("$", r"\$")
