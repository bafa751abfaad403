import numpy as np
import pandas as pd
import pytest
from coats import photograph
from PIL import Image

import resight
from resight import InputError

COLOURS = {"<b>red": (200, 30, 30), "=green": (30, 200, 30), "blue": (30, 30, 200)}


@pytest.fixture
def photos(tmp_path):
    rng, rows = np.random.default_rng(0), []
    for size, (name, colour) in zip((8, 12, 10), COLOURS.items(), strict=True):
        for _ in range(size):
            rows.append({"path": f"{len(rows)}.png", "identity": name, "group": "herd A"})
            pixels = colour + rng.integers(-25, 25, (32, 32, 3))
            Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / rows[-1]["path"])
    (tmp_path / "empty.png").touch()
    pd.DataFrame([{"path": "empty.png"}, *rows]).to_csv(tmp_path / "photos.csv", index=False)
    return tmp_path / "photos.csv"


def test_groups_come_largest_first_with_every_row_and_column_kept(photos, tiny_vit):
    result = resight.cluster(photos, photos.with_name("groups.csv"), model=tiny_vit)
    written = pd.read_csv(photos.with_name("groups.csv"), dtype=str, keep_default_na=False)
    assert written["group"].tolist() == [""] + ["3"] * 8 + ["1"] * 12 + ["2"] * 10
    assert written["group_before"].tolist() == [""] + ["herd A"] * 30
    assert result.agreement.adjusted_rand_index == 1 and "3 groups hold 30 of 31" in result.text()
    sheet = photos.with_name("groups.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;red" in sheet and "<b>red" not in sheet and sheet.count("<img") == 24


def test_identities_only_score_the_groups(photos, tiny_vit):
    table, options = pd.read_csv(photos), resight.ReadOptions(root=photos.parent)
    misnamed = resight.cluster(table.assign(identity=table.index % 5), model=tiny_vit, options=options)
    unnamed = resight.cluster(table[["path"]], model=tiny_vit, options=options)
    assert misnamed.table["group"].equals(unnamed.table["group"])
    assert misnamed.agreement.adjusted_rand_index < 0.1 and unnamed.agreement is None


def test_no_file_of_the_users_is_overwritten(photos, tiny_vit):
    with pytest.raises(InputError, match="overwrite the input"):
        resight.cluster(photos, photos, model=tiny_vit)
    photos.with_name("notes.html").write_text("mine")
    with pytest.raises(InputError, match="--report"):
        resight.cluster(photos, photos.with_name("notes.csv"), model=tiny_vit)
    for _ in range(2):  # its own sheet may go
        assert resight.cluster(photos, photos.with_name("groups.csv"), model=tiny_vit).agreement


def test_markings_group_what_the_vector_cannot(tiny_vit, tmp_path):
    for animal, shot in np.ndindex(12, 6):
        (tmp_path / str(animal)).mkdir(exist_ok=True)
        photograph(animal, shot).save(tmp_path / str(animal) / f"{shot}.png")
    fused, alone = (resight.cluster(tmp_path, model=tiny_vit, local=local) for local in (True, False))
    assert fused.agreement.adjusted_rand_index > 0.8 > 0.3 > alone.agreement.adjusted_rand_index
