"""The plots of a comparison, as SVG addresses for its page."""

import base64
import io
from collections.abc import Mapping
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

_INK, _LINE = "#145c9e", "#5f6b7a"
_STYLE: Any = {"font.size": 8, "svg.fonttype": "none", "svg.hashsalt": "", "text.parse_math": False}


def bland_altman(title: str, a: np.ndarray, b: np.ndarray, found: Mapping[str, Any]) -> str:
    with matplotlib.rc_context(_STYLE):
        axes = _axes(title, "Mean of A and B", "B less A")
        for name, style in (("bias", "-"), ("lower_limit", "--"), ("upper_limit", "--")):
            if found[name] is not None:
                axes.axhline(found[name], color=_LINE, linestyle=style, linewidth=1)
            if found[f"{name}_low"] is not None:
                axes.axhspan(
                    found[f"{name}_low"], found[f"{name}_high"], color=_LINE, alpha=0.1, lw=0
                )
        _dots(axes, (a + b) / 2, b - a)
        return _address(axes)


def scatter(
    title: str, x: tuple[str, np.ndarray], y: tuple[str, np.ndarray], line: tuple[float, float]
) -> str:
    """`line` is an intercept and a slope."""
    with matplotlib.rc_context(_STYLE):
        axes, ends = _axes(title, x[0], y[0]), np.array([x[1].min(), x[1].max()])
        axes.plot(ends, line[0] + line[1] * ends, color=_LINE, linewidth=1)
        _dots(axes, x[1], y[1])
        return _address(axes)


def violins(title: str, samples: Mapping[str, np.ndarray]) -> str:
    with matplotlib.rc_context(_STYLE):
        axes = _axes(title, "", "")
        for place, sample in enumerate(samples.values()):
            if len(sample) > 1 and np.ptp(sample):
                body: Any = axes.violinplot([sample], [place], showextrema=False)["bodies"]
                body[0].set_facecolor(_INK)
            _dots(axes, place + np.linspace(-0.08, 0.08, len(sample)), sample)
        axes.set_xticks(range(len(samples)), list(samples))
        return _address(axes)


def roc(title: str, positive: np.ndarray, readings: Mapping[str, np.ndarray]) -> str:
    with matplotlib.rc_context(_STYLE):
        axes = _axes(title, "1 − specificity", "Sensitivity")
        axes.plot([0, 1], [0, 1], color=_LINE, linestyle=":", linewidth=1)
        for label, values in readings.items():
            axes.plot(*roc_curve(positive, values)[:2], label=label)
        axes.legend(loc="lower right")
        return _address(axes)


def _axes(title: str, x_label: str, y_label: str) -> Axes:
    figure = Figure((3.7, 2.8))
    figure.subplots_adjust(0.2, 0.16, 0.97, 0.9)
    axes = figure.add_subplot(title=title, xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _dots(axes: Axes, x: np.ndarray, y: np.ndarray) -> None:
    axes.plot(x, y, ".", color=_INK, alpha=0.6, markersize=5, rasterized=len(x) > 300)


def _address(axes: Axes) -> str:
    drawn, figure = io.BytesIO(), axes.get_figure(root=True)
    assert figure
    figure.savefig(drawn, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(drawn.getvalue()).decode()}"
