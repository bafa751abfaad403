import json

import pytest
from PIL import Image

from resight.errors import InputError
from resight.workflows.inspect import inspect


@pytest.fixture
def listed(tmp_path):
    for number, grey in enumerate([0, 40, 80, 120, 0, 160]):
        Image.new("L", (16, 16), grey).save(tmp_path / f"{number}.png")

    def listed(text):
        (tmp_path / "herd.csv").write_text(text)
        return tmp_path / "herd.csv"

    return listed


def test_counts_split_and_faults(listed):
    found = inspect(
        listed(
            "path,identity,split,side\n0.png,Tom,train,left\n1.png,Tom,train,left\n2.png,Ann,test,right\n"
            "3.png,Ann,test,\n4.png,Bob,test,\n5.png,unknown,test,\ngone.png,Ann,test,\ngone.png,Ann,test,\n"
        )
    )
    facts = json.loads(json.dumps(found.as_dict()))
    assert [facts[key] for key in ("rows", "files", "identities", "unlabelled")] == [8, 7, 3, 1]
    assert facts["photos_per_identity"] == {"min": 1, "median": 2, "max": 4}
    assert facts["counts"]["side"] == {"left": 2, "right": 1}
    assert (facts["protocol"], facts["cannot_score"]) == ("animal", None)
    assert facts["parts"]["query"] == {"rows": 3, "identities": 2}
    assert ["0.png", "4.png"] in facts["duplicates"]
    assert found.text().count("gone.png: the file is missing") == 1
    assert "both sides of the split" in found.text()


@pytest.mark.parametrize(
    ("table", "cause"),
    [("path\n0.png\n1.png\n", "identit"), ("path,identity\ngone.png,Tom\n", "--root")],
)
def test_data_that_cannot_be_scored_is_still_described(listed, table, cause):
    found = inspect(listed(table))
    assert cause in found.cannot_score
    assert found.cannot_score in found.text()


def test_an_unknown_protocol_is_a_mistake(listed):
    with pytest.raises(InputError, match="Choose from"):
        inspect(listed("path\n0.png\n"), protocol="anmal")
