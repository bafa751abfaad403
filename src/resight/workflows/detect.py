"""`resight detect`: uncropped photos and videos to the table of boxes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from resight.data.catalog_file import path_from
from resight.data.reading import ReadOptions, read_dataset, without_assumed_names
from resight.data.table import FILE
from resight.data.writing import write_table
from resight.messages import say
from resight.reports.boxes import write_boxes
from resight.workflows.detection.finding import find_boxes
from resight.workflows.detection.settings import DEFAULT_DETECTOR, Detection
from resight.workflows.outputs import check_names, protect, remember


def detect(
    data: str | Path | pd.DataFrame,
    out: str | Path | None = None,
    *,
    detector: str | None = None,
    labels: str | Sequence[str] = (),
    threshold: float | None = None,
    rate: float | None = None,
    report: str | Path | None = None,
    options: ReadOptions | None = None,
) -> pd.DataFrame:
    """A row for each box: the input's columns, `bbox`, `detection_confidence` and `detection_label`.

    Boxes in videos also have `frame` and `track`. A picture with no animal has one row, whose `bbox` is the
    word `empty`, and which every command leaves out. The returned table also has `_file`, where each file is.
    """
    detection = Detection(detector, labels, threshold, rate)
    check_names(data, out=out, report=report)
    protect(out)
    options = replace(without_assumed_names(data, options or ReadOptions()), for_detection=True)
    dataset = read_dataset(data, options)
    table = find_boxes(dataset.table, detection)
    if out is not None:
        protect(out)
        paths = [path_from(Path(out).parent.resolve(), file) for file in table[FILE]]
        write_table(table.assign(path=paths), out)
        remember(out)
    if report is not None:
        write_boxes(Path(report), dataset.name, table, str(detector or DEFAULT_DETECTOR))
        say(f"Report: {report}")
    return table
