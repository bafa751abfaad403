"""SealID's full images."""

from pathlib import Path

from resight.data.options import ReadOptions
from resight.data.readers.building import animal_set
from resight.data.table import Dataset
from resight.data.table_files import read_table_file
from resight.errors import InputError


def read(root: Path) -> Dataset | None:
    prefix = "full images/" if (root / "full images").is_dir() else ""
    labels = root / prefix / "annotation.csv"
    if not (labels.is_file() and (root / prefix / "source_database").is_dir()):
        return None
    raw = read_table_file(labels, ReadOptions(columns={"path": "file"}))
    if not {"file", "class_id", "reid_split"} <= set(raw.columns):
        raise InputError(f"{labels} needs SealID's columns: file, class_id and reid_split.")
    raw["file"] = prefix + "source_" + raw["reid_split"] + "/" + raw["file"]
    raw = raw.rename(columns={"file": "path", "class_id": "identity", "reid_split": "original_split"})
    return animal_set("SealID", root, raw)
