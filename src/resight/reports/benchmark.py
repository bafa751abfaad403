"""A benchmark's runs as the survey's table: the mean and spread over seeds, by dataset and recipe."""

import re
from pathlib import Path

import pandas as pd

from resight.data.writing import write_table
from resight.files import write_text

_METRICS = ("mAP", "rank1", "mINP")
_HEADER = (
    "| Dataset | Protocol | Recipe | mAP | Rank-1 | mINP | Seeds | Steps | Minutes |\n"
    "|---|---|---|--:|--:|--:|--:|--:|--:|\n"
)
_LEGEND = (
    "\nScores are percentages: the mean over seeds ± the sample standard deviation. "
    "Steps and minutes are means. The best mAP on each dataset is in bold.\n"
)


def write_benchmark(folder: Path, results: pd.DataFrame) -> str:
    """Write `results.md`, `results.csv` and `runs.csv` from a row per run, and return the Markdown."""
    summary = _summarise(results)
    markdown = _markdown(summary) + _warnings(results)
    write_table(results, folder / "runs.csv")
    write_table(summary.round(3), folder / "results.csv")
    write_text(folder / "results.md", markdown)
    return markdown


def _summarise(results: pd.DataFrame) -> pd.DataFrame:
    spreads = {f"{metric}_{part}": (metric, part) for metric in _METRICS for part in ("mean", "std")}
    # Scores under different protocols measure different things, so they are never averaged together.
    groups = results.groupby(["dataset", "protocol", "recipe"], sort=False, dropna=False)
    summary = groups.agg(
        **spreads, seeds=("seed", "size"), steps=("steps", "mean"), minutes=("minutes", "mean")
    )
    # A dataset's rows stay together, even when the runs went through the datasets once for each recipe.
    return summary.reset_index().sort_values(["dataset", "protocol"], key=_order_of_appearance, kind="stable")


def _order_of_appearance(names: pd.Series) -> pd.Series:
    return pd.Series(pd.factorize(names)[0], index=names.index)


def _markdown(summary: pd.DataFrame) -> str:
    best = summary.groupby(["dataset", "protocol"], dropna=False)["mAP_mean"].transform("max")
    lines = []
    for row, best_map in zip(summary.to_dict("records"), best, strict=True):
        scores = [_score(row[f"{metric}_mean"], row[f"{metric}_std"]) for metric in _METRICS]
        if row["mAP_mean"] == best_map:
            scores[0] = f"**{scores[0]}**"
        names = [_escaped(row[column]) for column in ("dataset", "protocol", "recipe")]
        cost = [str(row["seeds"]), f"{row['steps']:,.0f}", f"{row['minutes']:.1f}"]
        lines.append(f"| {' | '.join(names + scores + cost)} |\n")
    return _HEADER + "".join(lines) + _LEGEND


def _warnings(results: pd.DataFrame) -> str:
    lines = dict.fromkeys(
        f"- {_escaped(run['dataset'])}: {_escaped(warning)}\n"
        for run in results.to_dict("records")
        for warning in run.get("warnings", "").splitlines()
    )
    return "\nWarnings:\n\n" + "".join(lines) if lines else ""


def _score(mean: float, spread: float) -> str:
    return f"{mean:.1f}" if pd.isna(spread) else f"{mean:.1f} ± {spread:.1f}"


def _escaped(name: object) -> str:
    """A name on one line, with nothing left in it that Markdown or HTML would act on."""
    text = " ".join(str(name).split()).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # An underscore inside a word is plain text already, and the table is also read on a terminal.
    return re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
