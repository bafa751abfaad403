"""What a user can say about how animals are found."""

from collections.abc import Sequence
from dataclasses import dataclass

from resight.errors import InputError

DEFAULT_DETECTOR = "facebook/detr-resnet-50"
FOREGROUND = "foreground"


@dataclass(frozen=True)
class Detection:
    detector: str | None = None  # a Transformers detection model's name or folder, or `foreground`
    labels: str | Sequence[str] = ()  # the detector's labels to keep; by default, its animals
    threshold: float | None = None  # the least confidence; by default, the detector's own
    rate: float | None = None  # frames a second to look at in a video

    def __post_init__(self) -> None:
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise InputError(f"--threshold is a confidence from 0 to 1, unlike {self.threshold}.")
        if self.rate is not None and not 0 < self.rate <= 1000:
            raise InputError(f"--rate is frames a second, above 0 and up to 1000, unlike {self.rate}.")
        if self.labels and self.detector == FOREGROUND:
            raise InputError("The foreground has no labels. Leave --label out, or choose another --detector.")


def detection_of(detect: "bool | Detection") -> Detection | None:
    return detect if isinstance(detect, Detection) else Detection() if detect else None
