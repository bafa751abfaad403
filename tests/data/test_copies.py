import pandas as pd

from resight.data.copies import copy_groups, describe_copies


def test_copies_have_the_same_bytes_and_the_same_box(tmp_path):
    contents = {"a": b"x" * 5000 + b"1", "copy": b"x" * 5000 + b"1", "other": b"x" * 5000 + b"2"}
    for name, content in (contents | {"empty": b"", "empty too": b""}).items():
        (tmp_path / name).write_bytes(content)
    names = ["a", "copy", "other", "a", "empty", "empty too", "gone", "gone too"]
    table = pd.DataFrame({"_file": [str(tmp_path / name) for name in names]})
    table["bbox"] = [None, None, None, (0.0, 0.0, 5.0, 5.0), None, None, None, None]
    assert copy_groups(table).tolist() == [0, 0, 1, 2, 3, 4, 5, 6]


def test_copies_across_splits_and_identities_are_pointed_out():
    table = pd.DataFrame(
        {
            "path": ["a", "b", "c", "d"],
            "_file": ["/1", "/1", "/2", "/2"],
            "identity": ["Tom", None, "Ann", "Bob"],
            "split": ["train", "test", "test", "test"],
        }
    )
    assert describe_copies(table, copy_groups(table)) == [
        "2 photos are listed more than once, such as a and b.",
        "1 photo is on both sides of the split, such as a (train) and b (test).",
        "1 photo is under different identities, such as c (Ann) and d (Bob).",
    ]
    assert describe_copies(table[1:3], copy_groups(table[1:3])) == []
