"""The report's charts, as SVG."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from scipy.special import logit
from sklearn.metrics import roc_curve

from mailfilter.evaluation.summary import Scores

HAM, SPAM = "#0072b2", "#d55e00"
WIDEST_ODDS = 12


def roc(scores: Scores) -> str:
    axes = _axes("Ham junked, %", "Spam caught, %")
    floor = 100.0
    for name, votes in [
        *((f"member {name}", own) for name, own in scores.members.items()),
        ("vote", scores.vote),
    ]:
        junked, caught, _ = roc_curve(scores.labels, votes)
        style: dict[str, Any] = {"color": "black", "linewidth": 2} if name == "vote" else {"linewidth": 1}
        axes.plot(100 * junked, 100 * caught, label=name, **style)
        floor = min(floor, 100 * caught[junked <= 0.001].max())
    axes.set_xscale("symlog", linthresh=0.1, linscale=0.4)
    axes.set_xticks([0, 0.1, 1, 10, 100], ["0", "0.1", "1", "10", "100"])
    margin = max(100 - floor, 2) / 4
    axes.set(xlim=(0, 100), ylim=(max(floor - 2 * margin, -1), 100 + margin / 5))
    return _svg(axes)


def histogram(labels: Any, votes: Any) -> str:
    """Scores crowd at 0 and 1, so the axis is in log-odds."""
    axes = _axes("Score", "Messages")
    odds = np.clip(logit(votes), -WIDEST_ODDS, WIDEST_ODDS)
    for name, rows, colour in ("ham", ~labels, HAM), ("spam", labels, SPAM):
        axes.hist(odds[rows], 48, range=(-WIDEST_ODDS, WIDEST_ODDS), color=colour, alpha=0.65, label=name)
    axes.set_yscale("symlog", linthresh=1, linscale=0.3)
    axes.yaxis.set_major_formatter("{x:,.0f}")
    ticks = [0.0001, 0.01, 0.5, 0.99, 0.9999]
    axes.set_xticks(logit(ticks), map(str, ticks))
    return _svg(axes)


def learning(curve: Mapping[int, Mapping[str, float]]) -> str:
    axes = _axes("Examples learned", "%")
    sizes = sorted(curve)
    for key, name in ("error", "error at 0.5"), ("auc_error", "1-AUC"):
        axes.plot(sizes, [100 * curve[size].get(key, np.nan) for size in sizes], marker="o", label=name)
    axes.set_xscale("log")
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.minorticks_off()
    axes.set_ylim(bottom=0)
    return _svg(axes)


def _axes(across: str, up: str) -> Any:
    axes = Figure(figsize=(5.2, 3.4), layout="constrained").add_subplot(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return axes


def _svg(axes: Any) -> str:
    axes.legend(frameon=False)
    text = io.StringIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "mailfilter"}):
        axes.figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "<svg" + text.getvalue().partition("<svg")[2]
