"""ATRW's re-identification set. An identity is one side of one tiger."""

from pathlib import Path

import pandas as pd

from resight.data.coco import read_json
from resight.data.delimited import read_text
from resight.data.readers.building import animal_set
from resight.data.table import Dataset
from resight.errors import InputError
from resight.messages import say


def read(root: Path) -> Dataset | None:
    places = [root / "atrw_anno_reid_train" / "reid_list_train.csv", root / "reid_list_train.csv"]
    train_labels = next((place for place in places if place.is_file()), None)
    if train_labels is None:
        return None
    rows = _train_rows(root, train_labels) + _test_rows(root)
    raw = pd.DataFrame(rows, columns=["path", "identity", "original_split", "original_query"], dtype=object)
    return animal_set("ATRW", root, raw)


def _folder(root: Path, part: str) -> str:
    return f"atrw_reid_{part}/{part}" if (root / f"atrw_reid_{part}").is_dir() else part


def _train_rows(root: Path, labels: Path) -> list[tuple]:
    folder = _folder(root, "train")
    pairs = [line.split(",") for line in read_text(labels).splitlines() if line.strip()]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(f"{labels} needs an identity and a file name on each line.")
    return [(f"{folder}/{name.strip()}", identity, "train", None) for identity, name in pairs]


def _test_rows(root: Path) -> list[tuple]:
    labels = min(root.rglob("gt_test_plain.json"), default=None)
    if labels is None:
        say(
            f"Reading only ATRW's training pictures. For the test ones, put gt_test_plain.json "
            f"from the repository cvwc2019/ATRWEvalScript anywhere in {root}."
        )
        return []
    folder = _folder(root, "test")
    try:
        records = sorted(read_json(labels), key=lambda record: record["imgid"])
        return [(f"{folder}/{r['imgid']:06}.jpg", r["entityid"], "test", r["query"]) for r in records]
    except (KeyError, TypeError):
        raise InputError(f"{labels} needs a list of records with imgid, entityid and query.") from None
