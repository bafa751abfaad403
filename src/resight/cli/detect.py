"""`resight detect`, and the options that commands with --detect share with it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

from typer import Option

from resight.cli import options as o
from resight.errors import InputError

if TYPE_CHECKING:
    from resight.workflows.detection.settings import Detection

_FINDING = "Finding the animals"

Wanted: TypeAlias = "Detection | bool"
Detect = Annotated[
    bool, Option("--detect", help="First find the animals in uncropped pictures.", rich_help_panel=_FINDING)
]
Detector = Annotated[
    str | None,
    Option(
        help="A Transformers detection model's name or folder, or foreground for whatever stands out. "
        "By default, facebook/detr-resnet-50.",
        rich_help_panel=_FINDING,
    ),
]
Labels = Annotated[
    list[str] | None,
    Option(
        "--label",
        help="What to keep: animal (the default), person, vehicle, or one of the detector's labels.",
        rich_help_panel=_FINDING,
    ),
]
Threshold = Annotated[
    float | None, Option(help="The least confidence of a box, from 0 to 1.", rich_help_panel=_FINDING)
]
Rate = Annotated[
    float | None,
    Option(help="Frames a second to look at in a video. By default, 4.", rich_help_panel=_FINDING),
]


@o.reads_data
def detect(
    data: o.Data,
    out: Annotated[Path, Option(metavar="FILE.csv", help="Where the boxes go, a row each.")],
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Also show the boxes.")] = None,
    detector: Detector = None,
    labels: Labels = None,
    threshold: Threshold = None,
    rate: Rate = None,
    *,
    options: o.Reading,
) -> None:
    """Find the animals in uncropped photos and videos, and follow them from frame to frame."""
    from resight.workflows import detect as workflow  # --help should not wait for pandas
    from resight.workflows.detection.finding import summary

    table = workflow.detect(
        data,
        out,
        detector=detector,
        labels=labels or (),
        threshold=threshold,
        rate=rate,
        report=report,
        options=options,
    )
    print(f"{summary(table)}, in {out}")


def read_detection(
    detect: Detect = False,
    detector: Detector = None,
    labels: Labels = None,
    threshold: Threshold = None,
    rate: Rate = None,
) -> Wanted:
    from resight.workflows.detection.settings import Detection

    detection = Detection(detector, labels or (), threshold, rate)
    if not detect and detection != Detection():
        raise InputError("--detector, --label, --threshold and --rate go with --detect. Add that.")
    return detect and detection


detects = o.option_group("detect", read_detection)
