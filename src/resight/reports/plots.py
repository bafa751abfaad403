"""Charts as SVG text, ready to go inside a page."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

_TEAL, _RUST, _GREY = "#0b7268", "#b8431a", "#5c6866"
_STYLE = {
    "svg.fonttype": "none",  # text stays text: smaller, and it can be searched
    "svg.hashsalt": "resight",  # the same results give the same file
    "font.size": 10,
    "text.color": _GREY,
    "axes.labelcolor": _GREY,
    "axes.edgecolor": "#c5cdca",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": "#e8ecea",
    "xtick.color": _GREY,
    "ytick.color": _GREY,
    "ytick.major.size": 0,
    "legend.frameon": False,
}


def cmc_curve(cmc: np.ndarray, baseline: np.ndarray | None = None) -> str:
    """The percentage of queries with a true match by each rank, from rank 1."""
    with _chart() as axes:
        ranks = np.arange(1, len(cmc) + 1)
        axes.plot(ranks, cmc, "o-", markevery=[0], color=_TEAL, lw=2.2, clip_on=False, label="This model")
        if baseline is not None:
            ranks_before = np.arange(1, len(baseline) + 1)
            axes.plot(ranks_before, baseline, "o--", markevery=[0], color=_GREY, label="Before training")
        axes.set(xlabel="Matches looked at (rank)", ylabel="Queries with a true match", ylim=(0, 101))
        # The first few ranks matter most, so they get the most room.
        axes.set_xscale("log")
        ticks = [rank for rank in (1, 2, 3, 5, 10, 20, 50) if rank <= len(cmc)]
        axes.set_xticks(ticks, [str(rank) for rank in ticks])
        axes.minorticks_off()
        return _svg(axes, "cmc")


def similarity_histograms(same: np.ndarray, different: np.ndarray) -> str:
    with _chart() as axes:
        both = np.concatenate([same, different]).astype(np.float64)
        low, high = (both.min(), both.max()) if len(both) else (0, 1)
        edges = np.linspace(low - 0.002, high + 0.002, int(np.clip(np.sqrt(len(same)), 12, 48)) + 1)
        for values, label, colour, dashes in (
            (same, "Same individual", _TEAL, "-"),
            (different, "Different individuals", _RUST, "--"),
        ):
            shares = 100 * np.histogram(values, edges)[0] / max(len(values), 1)
            axes.stairs(shares, edges, fill=True, color=colour, alpha=0.2)
            axes.stairs(shares, edges, color=colour, lw=1.6, linestyle=dashes, label=label)
        axes.set(xlabel="Cosine similarity", ylabel="Share of pairs")
        return _svg(axes, "similarities")


@contextmanager
def _chart() -> Iterator[Axes]:
    # Starting from the defaults keeps the user's own Matplotlib settings out of the page.
    with matplotlib.style.context(["default", _STYLE]):
        yield Figure(figsize=(5.2, 3.2), layout="constrained").subplots()


def _svg(axes: Axes, name: str) -> str:
    axes.yaxis.set_major_formatter(PercentFormatter(decimals=0))
    axes.locator_params(axis="y", integer=True, nbins=6)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1.02), ncols=2, borderaxespad=0)
    text = io.StringIO()
    no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    axes.figure.canvas.print_figure(text, format="svg", metadata=no_metadata)
    svg = text.getvalue()
    # Ids must be unique across the page, and every chart numbers its own from one.
    return re.sub(r'( id="|href="#|url\(#)', rf"\1{name}-", svg[svg.index("<svg") :])
