"""MegaDetector results: a row for each animal that it found."""

from collections import Counter
from pathlib import Path

import pandas as pd

from resight.data.cells import Box
from resight.data.fractions import with_pixel_boxes
from resight.data.normalising import normalise
from resight.data.photos import is_photo
from resight.data.table import CONFIDENCE
from resight.errors import InputError
from resight.messages import say

_USUAL_THRESHOLD = 0.2  # for a file that recommends none


def read_megadetector(results: dict, path: Path, root: Path, folders: str | None) -> pd.DataFrame:
    try:
        recommended = (results.get("info") or {}).get("detector_metadata") or {}
        threshold = float(recommended.get("typical_detection_threshold", _USUAL_THRESHOLD))
        found = _animals(results, threshold)
    except (KeyError, TypeError, AttributeError, ValueError) as fault:
        raise InputError(f"{path} is not in the form of MegaDetector's results: {fault!r}.") from None
    if not found:
        raise InputError(f"{path} has no animal in a photo with a confidence of {threshold:g} or more.")
    files, confidences, boxes = zip(*found, strict=True)
    animals = Counter(files)
    say(
        f"{path}: {len(found):,} animals with a confidence of {threshold:g} or more, "
        f"in {len(animals):,} of its {len(results['images']):,} files."
    )
    raw = pd.DataFrame({"path": files, CONFIDENCE: confidences}, dtype=object)
    subfolders = [file.split("/")[0] if "/" in file else None for file in files]
    if folders == "site":
        raw["site"] = subfolders
    elif folders == "identity":
        raw["identity"] = [
            name if animals[file] == 1 else None for file, name in zip(files, subfolders, strict=True)
        ]
        if crowded := sum(count > 1 for count in animals.values()):
            say(f"{crowded:,} photo(s) show several animals, so their folder's name goes to none of them.")
    return with_pixel_boxes(normalise(raw, root, str(path)), list(boxes), str(path))


def _animals(results: dict, threshold: float) -> list[tuple[str, float, Box]]:
    categories = results["detection_categories"]
    found = []
    for image in results["images"]:
        for detection in (image.get("detections") or []) if is_photo(image["file"]) else []:
            if categories.get(str(detection["category"])) == "animal" and detection["conf"] >= threshold:
                x, y, width, height = map(float, detection["bbox"])
                found.append((image["file"].replace("\\", "/"), detection["conf"], (x, y, width, height)))
    return found
