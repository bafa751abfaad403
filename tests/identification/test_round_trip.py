"""From identify, through a person's review, to apply."""

import openpyxl
import pandas as pd
import pytest
from coats import photograph

from resight import ReadOptions
from resight.errors import InputError


@pytest.fixture
def season(tmp_path):
    (tmp_path / "season").mkdir()
    photograph(0, 7).save(tmp_path / "season/IMG_1.png")
    return tmp_path / "season"


def test_a_persons_table_is_not_overwritten_or_identified_again(catalog, season, tmp_path):
    out = tmp_path / "out.xlsx"
    catalog.identify(season, out)
    catalog.identify(season, out)
    workbook = openpyxl.load_workbook(out)
    [(header, cell)] = [column for column in workbook.active.columns if column[0].value == "identity"]
    assert cell.value is None and cell.number_format == header.number_format == "@"
    cell.value = "yes"
    workbook.save(out)
    reviewed = out.read_bytes()
    with pytest.raises(InputError, match="holds a review"):
        catalog.identify(season, out)
    with pytest.raises(InputError, match="catalog apply"):
        catalog.identify(out, options=ReadOptions(root=season))
    assert out.read_bytes() == reviewed
    for content in ("site,latitude\nHill,1\n", "path,identity\nIMG_1.png,\n"):
        (tmp_path / "mine.csv").write_text(content)
        with pytest.raises(InputError, match="not a table from identify"):
            catalog.identify(season, tmp_path / "mine.csv")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_inputs_own_names_are_no_review(catalog, coats, tmp_path, suffix):
    queries, out = coats.iloc[[4, 9, 14]].assign(identity=["007", "=A", None]), tmp_path / f"out.{suffix}"
    pd.testing.assert_frame_equal(catalog.identify(queries, out), catalog.identify(queries, out))


def test_apply_refuses_another_photo_of_the_same_name(catalog, season, tmp_path):
    assert catalog.identify(season, tmp_path / "out.csv")["path"].tolist() == ["IMG_1.png"]
    photograph(1, 7).save(tmp_path / "IMG_1.png")
    with pytest.raises(InputError, match=r"row 2: .* not the photo that identify saw"):
        catalog.apply(tmp_path / "out.csv", accept=True)
    catalog.apply(tmp_path / "out.csv", accept=True, options=ReadOptions(root=season))
    assert catalog.sightings()["identity"].tolist()[48:] == ["A0"]


def test_apply_takes_what_identify_returns(catalog, season):
    catalog.apply(catalog.identify(season).assign(identity="yes"))
    assert catalog.sightings()["identity"].tolist()[48:] == ["A0"]


def test_own_columns_get_their_names_back(catalog, coats):
    own = {"group": "herd", "group_before": "earlier", "Match 7": "mine"}
    catalog.apply(catalog.identify(coats[4:5][["path"]].assign(**own)))
    added = catalog.sightings().iloc[-1]
    assert added["digest":].dropna()[1:].to_dict() == own
