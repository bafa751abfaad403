"""What `evaluate` returns and prints."""

from dataclasses import dataclass
from typing import Any

from resight.evaluation.metrics import Scores

_TITLES = {"mAP": "mAP", "rank1": "rank-1", "rank5": "rank-5", "mINP": "mINP"}
_QUERIES = {
    "pictures": "queries",
    "tracklets": "tracklet queries",
    "frames": "single-frame queries",
    "captions": "caption queries",
    "detections": "queries among detections",
}


@dataclass(frozen=True)
class Evaluation(Scores):
    protocol: str
    intervals: dict[str, tuple[float, float]]
    warnings: list[str]
    notes: list[str]  # what may or may not matter, as only the user can tell
    scored: str  # pictures, tracklets, frames, captions or detections
    single_frames: Scores | None  # beside tracklets that are ranked by cosine alone
    detection_recall: float | None  # percent of the gallery's true boxes

    def as_dict(self) -> dict[str, Any]:
        summary = {name: getattr(self, name) for name in (*_TITLES, "queries", "skipped_queries", "protocol")}
        if self.scored != "pictures":
            summary["scored"] = self.scored
        if self.single_frames:
            summary["single_frames"] = {
                name: getattr(self.single_frames, name) for name in (*_TITLES, "queries")
            }
        if self.detection_recall is not None:
            summary["detection_recall"] = self.detection_recall
        return summary | {name: said for name in ("warnings", "notes") if (said := getattr(self, name))}

    def remarks(self) -> list[str]:
        return [*(f"Warning: {one}" for one in self.warnings), *(f"Note: {one}" for one in self.notes)]

    def text(self) -> str:
        trials = f", mean of {len(self.trials)} trials" if self.trials else ""
        lines = [
            f"{self.queries:,} {_QUERIES[self.scored]} under the {self.protocol} protocol{trials} "
            "(95% intervals)"
        ]
        for name, title in _TITLES.items():
            low, high = self.intervals[name]
            lines.append(f"  {title:7}{getattr(self, name):5.1f}  ({low:.1f} to {high:.1f})")
        if self.skipped_queries:
            lines.append(f"{self.skipped_queries:,} more had no possible match and are left out.")
        if frames := self.single_frames:
            lines.append(
                f"As {frames.queries:,} single frames: mAP {frames.mAP:.1f}, rank-1 {frames.rank1:.1f}."
            )
        if self.detection_recall is not None:
            lines.append(f"The detector found {self.detection_recall:.1f}% of the gallery's true boxes.")
        return "\n".join([*lines, *self.remarks()])
