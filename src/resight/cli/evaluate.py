"""`resight evaluate`."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

import resight
from resight.cli import options as o
from resight.cli.detect import Detector, Labels, Threshold, read_detection


@o.reads_data
def evaluate(
    data: o.Data,
    model: o.Model = "default",
    protocol: o.Protocol = None,
    seed: Annotated[int | None, Option(min=0, help="Seeds the split. By default the model's, or 0.")] = None,
    rerank: Annotated[bool, Option("--rerank", help="Apply k-reciprocal re-ranking.")] = False,
    local: Annotated[bool, Option("--local", help="Rank by markings as well as vectors.")] = False,
    frames: Annotated[bool, Option("--frames", help="Score single frames, not tracklets.")] = False,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Also write a report.")] = None,
    as_json: o.AsJson = False,
    detect: Annotated[
        bool, Option("--detect", help="Search a detector's boxes, not the gallery's true ones.")
    ] = False,
    detector: Detector = None,
    labels: Labels = None,
    threshold: Threshold = None,
    *,
    options: o.Reading,
) -> None:
    """Score a model: mAP, rank-1, rank-5 and mINP."""
    result = resight.evaluate(
        data,
        model,
        protocol=protocol,
        seed=seed,
        rerank=rerank,
        local=local,
        frames=frames,
        detect=read_detection(detect, detector, labels, threshold, rate=None),
        report=report,
        options=options,
    )
    if as_json:
        for remark in result.remarks():
            print(remark, file=sys.stderr)
    print(json.dumps(result.as_dict()) if as_json else result.text())
