"""Which of a detector's labels are wanted."""

import re
from collections.abc import Mapping, Sequence

from resight.errors import InputError

_KINDS = {
    "person": "person|people|human|pedestrian|man|woman|rider",
    "vehicle": "vehicle|car|truck|bus|van|motorcycle|motorbike|bicycle|boat|train|airplane|aeroplane",
    # Those of COCO and Objects365.
    "animal": "animal|bird|cat|dog|horse|sheep|cow|elephant|bear|zebra|giraffe|wild bird|duck|goose|swan|"
    "pigeon|parrot|penguin|chicken|deer|antelope|yak|pig|donkey|camel|monkey|lion|rabbit|seal|dolphin|"
    "goldfish|other fish|jellyfish|crab|butterfly",
}
_EVERYDAY_THINGS = {"chair", "bottle"}
_NOTHING = "n/a|empty|blank|background|no object"


def chosen_labels(names: Mapping[int, str], wanted: Sequence[str], detector: str) -> list[int]:
    """`animal`, `person` and `vehicle` stand for all labels of their kind.

    A detector that knows no everyday things is taken as one for wildlife, whose other labels are all animals.
    """
    folded = {number: name.casefold().replace("_", " ") for number, name in names.items()}
    kinds = {kind: _fitting(folded, words) for kind, words in _KINDS.items()}
    if not set(folded.values()) >= _EVERYDAY_THINGS:
        kinds["animal"] = folded.keys() - kinds["person"] - kinds["vehicle"] - _fitting(folded, _NOTHING)
    chosen: set[int] = set()
    for label in wanted or ["animal"]:
        word = label.casefold().replace("_", " ")
        if not (numbers := kinds.get(word) or _fitting(folded, re.escape(word))):
            known = sorted({names[number] for number in folded.keys() - _fitting(folded, _NOTHING)})
            raise InputError(
                f"{detector} finds no '{label}'. Choose a --label from: {', '.join(known[:100])}."
            )
        chosen |= numbers
    return sorted(chosen)


def _fitting(names: Mapping[int, str], pattern: str) -> set[int]:
    return {number for number, name in names.items() if re.fullmatch(pattern, name)}
