"""Plots of predictions against what happened, from plain arrays."""

import io
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from priory.pictures.plots import BLUE, GREY, axes_for, literal, pyplot
from priory.runtime.arrays import Floats, Numbers
from priory.runtime.errors import ModelError
from priory.runtime.extras import optional

KINDS = ("roc", "calibration", "confusion")

_SIDE = 3.8
_MOST_LINES, _MOST_LABELS, _MOST_POINTS, _LONGEST_LABEL = 10, 20, 2000, 24

Curve = tuple[object, Floats, Floats, float]
"""A class, its false and true positive rates, and the area under them."""
Bin = tuple[object, float, float, float]
"""A class, its mean probability in a bin, its share there, and the bin's cases."""


def plot_classification(
    curves: Sequence[Curve],
    bins: Sequence[Bin],
    states: Sequence[object],
    counts: Numbers,
    kind: str | None,
    ax: Any,
) -> Any:
    """One of the `KINDS` of plot on its axes, or all of them side by side."""
    if kind is not None and kind not in KINDS:
        raise ModelError(f"The plot is one of {', '.join(KINDS)}, not {kind!r}.")
    kinds = KINDS if kind is None else (kind,)
    if ax is None:
        size = (_SIDE * len(kinds), _SIDE)
        ax = pyplot().subplots(1, len(kinds), figsize=size, layout="constrained")[1]
    panels = list(np.ravel(ax))
    if len(panels) != len(kinds):
        raise ModelError(f"Give axes for each of {', '.join(kinds)}, or name one plot.")
    for name, panel in zip(kinds, map(axes_for, panels), strict=True):
        if name == "roc":
            _plot_roc(curves, panel)
        elif name == "calibration":
            _plot_calibration(bins, panel)
        else:
            _plot_confusion(states, counts, panel)
    return panels if kind is None else panels[0]


def plot_estimates(name: str, actual: Floats, means: Floats, ax: Any = None) -> Any:
    """Each predicted number against the actual one, or an even sample of them."""
    ax, some = axes_for(ax, (_SIDE, _SIDE)), slice(None, None, 1 + len(actual) // _MOST_POINTS)
    ax.scatter(actual[some], means[some], s=10, color=BLUE, alpha=0.5, lw=0)
    ax.axline((np.nanmean(means),) * 2, slope=1, color=GREY, ls=":", lw=1)
    ax.set(xlabel=f"Actual {_short(name)}", ylabel=f"Predicted {_short(name)}")
    return ax


def as_svg(plot: Callable[[Any], Any], panels: int) -> str:
    """What `plot` draws on so many axes, as an SVG element. No window opens."""
    figure = optional("matplotlib.figure", "draw").Figure(
        (_SIDE * panels, _SIDE), layout="constrained"
    )
    plot(figure.subplots(1, panels))
    text, style = io.StringIO(), {"svg.fonttype": "none", "svg.hashsalt": "priory"}
    with optional("matplotlib", "draw").rc_context(style):
        nothing = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(text, format="svg", metadata=nothing)
    return text.getvalue()[text.getvalue().index("<svg") :]


def _plot_roc(curves: Sequence[Curve], ax: Any) -> None:
    for _, false, true, _ in curves:
        some = np.unique(np.linspace(0, len(false) - 1, _MOST_POINTS).astype(int))
        ax.plot(false[some], true[some])
    _finish(ax, [f"{_short(state)} (AUC {area:.3f})" for state, *_, area in curves])
    ax.set(title="ROC", xlabel="False positive rate", ylabel="True positive rate")


def _plot_calibration(bins: Sequence[Bin], ax: Any) -> None:
    states = list(dict.fromkeys(state for state, *_ in bins))
    for state in states:
        predicted, observed, cases = np.array([row[1:] for row in bins if row[0] == state]).T
        (line,) = ax.plot(predicted, observed, lw=1)
        ax.scatter(predicted, observed, 8 + 70 * cases / cases.max(), color=line.get_color())
    _finish(ax, list(map(_short, states)))
    ax.set(title="Calibration", xlabel="Predicted probability", ylabel="Observed share")


def _plot_confusion(states: Sequence[object], counts: Floats, ax: Any) -> None:
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none", aspect="auto")
    ticks = range(0, len(states), -(-len(states) // _MOST_LABELS))
    labels = [_short(states[tick]) for tick in ticks]
    slant = {"rotation": 40, "ha": "right"} if sum(map(len, labels)) > 28 else {}
    ax.set_xticks(ticks, labels, **slant)
    ax.set_yticks(ticks, labels)
    for row, column in np.ndindex(counts.shape) if len(states) <= _MOST_LINES else ():
        count, ink = counts.item(row, column), "white" if shares[row, column] > 0.55 else "black"
        text = f"{count:,.0f}" if count == round(count) or count > 100 else f"{count:.3g}"
        ax.text(column, row, text, ha="center", va="center", color=ink, fontsize="small")
    ax.set(title="Confusion", xlabel="Predicted", ylabel="Actual")


def _finish(ax: Any, labels: Sequence[str]) -> None:
    """Name the lines so far, and add the diagonal."""
    if 0 < len(labels) <= _MOST_LINES:
        lines = ax.get_lines()[-len(labels) :]
        legend = ax.legend(lines, ["state"] * len(lines), frameon=False, fontsize="small")
        # Set afterwards, because a legend drops labels that start with an underscore.
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)
    ax.plot([0, 1], [0, 1], color=GREY, ls=":", lw=1)
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))


def _short(label: object) -> str:
    text = str(label)
    return literal(text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 1]}…")
