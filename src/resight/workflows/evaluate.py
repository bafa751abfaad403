"""`resight evaluate`: a model's scores on a dataset, and the report."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from resight.data.copies import copy_groups, describe_copies, photo_digests
from resight.data.fingerprints import fingerprint
from resight.data.reading import ReadOptions, read_dataset
from resight.data.table import Dataset
from resight.errors import InputError
from resight.evaluation.intervals import intervals
from resight.evaluation.metrics import Scores
from resight.evaluation.plans import Plan
from resight.evaluation.protocols import plan, score_plan
from resight.evaluation.similarities import score_similarities
from resight.inference.model import Model, load_model
from resight.messages import say
from resight.workflows.identification.described import Described
from resight.workflows.outputs import check_names

_TITLES = {"mAP": "mAP", "rank1": "rank-1", "rank5": "rank-5", "mINP": "mINP"}


@dataclass(frozen=True)
class Evaluation(Scores):
    protocol: str
    intervals: dict[str, tuple[float, float]]
    warnings: list[str]

    def as_dict(self) -> dict[str, Any]:
        summary = {name: getattr(self, name) for name in (*_TITLES, "queries", "skipped_queries", "protocol")}
        return summary | ({"warnings": self.warnings} if self.warnings else {})

    def text(self) -> str:
        trials = f", mean of {len(self.trials)} trials" if self.trials else ""
        lines = [f"{self.queries:,} queries under the {self.protocol} protocol{trials} (95% intervals)"]
        for name, title in _TITLES.items():
            low, high = self.intervals[name]
            lines.append(f"  {title:7}{getattr(self, name):5.1f}  ({low:.1f} to {high:.1f})")
        if self.skipped_queries:
            lines.append(f"{self.skipped_queries:,} more had no possible match and are left out.")
        return "\n".join([*lines, *(f"Warning: {warning}" for warning in self.warnings)])


def evaluate(
    data: str | Path | pd.DataFrame,
    model: str | Path | Model = "default",
    *,
    protocol: str | None = None,
    seed: int | None = None,
    rerank: bool = False,
    local: bool = False,
    report: str | Path | None = None,
    baseline: Scores | None = None,
    options: ReadOptions | None = None,
) -> Evaluation:
    """Score a model. Unless given, the seed and protocol are those of its training, so the split is too.

    `local` ranks by markings as well as vectors.
    `baseline`, the result of another model on the same split, is drawn beside this one in the report.
    """
    check_names(report=report)
    if rerank and local:
        raise InputError("--rerank works on vectors alone, so it cannot be combined with --local.")
    dataset = read_dataset(data, options or ReadOptions())
    model = model if isinstance(model, Model) else load_model(model)
    table, split = dataset.table, _plan_like_training(dataset, model, protocol, seed)
    say(f"Protocol {split.protocol}: {split.description}")
    if unlabelled := int(table["identity"].isna().sum()):
        say(f"{unlabelled:,} rows have no identity and are left out.")
    copies = copy_groups(table)
    split.require_matches(table, copies)

    rows = split.tested
    if local:
        described = Described.of(table.iloc[rows], model)
        vectors, readable = described.vectors, described.readable
    else:
        vectors, readable = model.embed_readable(table.iloc[rows])
    split = split.without(rows[~readable])
    queries, gallery = (vectors[np.searchsorted(rows, part)] for part in (split.query, split.gallery))
    keep_top = 10 if report else 0
    if local:
        places = (np.searchsorted(rows, part) for part in (split.query, split.gallery))
        similarities = described.similarities(table.iloc[rows], *places)
        scores = score_similarities(split, table, copies, similarities, keep_top)
    else:
        scores = score_plan(split, table, copies, queries, gallery, rerank, keep_top)

    warnings = [
        *_seen_identities(model, table, split),
        *_seen_photos(model, table, split),
        *describe_copies(table, copies),
    ]
    if not readable.all():
        warnings.append(
            f"{(~readable).sum():,} of {len(rows):,} pictures could not be read and are left out."
        )
    ranges = intervals(scores, table["identity"].iloc[split.query])
    if report is not None:
        from resight.reports.evaluation import EvaluationReport, write_report  # Matplotlib is slow to load

        shown = split.each_trial()[0]
        page = EvaluationReport(
            dataset=dataset.name,
            model=f"{model.name}, with markings" if local else model.name,
            protocol=split.protocol,
            protocol_description=split.description,
            reranked=rerank,
            notes=warnings,
            scores=scores,
            intervals=ranges,
            queries=table.iloc[split.query],
            gallery=table.iloc[shown.gallery],
            query_vectors=queries,
            gallery_vectors=vectors[np.searchsorted(rows, shown.gallery)],
            ignore=shown.ignore_rules(table, copies),
            saliency=model.saliency,
            baseline=baseline,
            ranks_identities=split.ranks_identities,
        )
        write_report(Path(report), page)
        say(f"Report: {report}")
    return Evaluation(**vars(scores), protocol=split.protocol, intervals=ranges, warnings=warnings)


def _plan_like_training(dataset: Dataset, model: Model, protocol: str | None, seed: int | None) -> Plan:
    training = model.card.training
    if training is None:
        return plan(dataset, protocol, seed or 0)
    trained_under = training.protocols.get(fingerprint(dataset.table))
    protocol = protocol or trained_under
    asked = plan(dataset, protocol, training.seed if seed is None else seed)
    if not (trained_under and asked.published):  # elsewhere, whatever it trained on is only warned of
        return asked
    if not np.array_equal(asked.train, plan(dataset, protocol, training.seed).train):
        raise InputError(
            f"{model.name} was trained on the split of {dataset.name} that seed {training.seed} picks, and "
            f"--seed {seed} picks another, which tests on individuals that it trained on. Leave --seed out, "
            f"or train a model with --seed {seed}. `resight benchmark --seeds N` trains one for each split."
        )
    return asked


def _seen_photos(model: Model, table: pd.DataFrame, split: Plan) -> list[str]:
    if not (trained := model.card.trained_photos):
        return []
    seen = photo_digests(table.iloc[split.query]).isin(trained)
    if not seen.any():
        return []
    return [
        f"The model was trained on {seen.sum():,} of the {len(seen):,} query photos, so scores are too high."
    ]


def _seen_identities(model: Model, table: pd.DataFrame, split: Plan) -> list[str]:
    if model.card.training is None or not split.unseen_identities:
        return []
    tested = set(table["identity"].iloc[split.query])
    seen = sorted(tested & set(model.card.training.identities))
    if not seen:
        return []
    return [
        f"The model was trained on {len(seen)} of the {len(tested)} test identities, going by their names "
        f"(such as {', '.join(seen[:3])}). This protocol assumes unseen individuals, so the scores are "
        "too high unless those names stand for others here."
    ]
