import shutil

import pytest

import resight
from resight.data.reading import ReadOptions
from resight.errors import InputError
from resight.workflows.catalog import Catalog


def test_an_interrupted_move_keeps_the_old_model_and_carries_on(catalog, described, names):
    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        catalog.use_model("other", on_progress=interrupt)
    assert catalog.describer().fingerprints == {"identity": "default", "markings": "spots"}
    catalog.use_model("other")
    assert catalog.describer().fingerprints == {"identity": "other", "markings": "spots"}
    assert described[5:] == [("other",)] * 5  # once each, and the markings not again
    assert names(catalog) == ["Ann", "Ann", "Bob", "Tom", "Tom"]


def test_a_move_refuses_a_photo_whose_place_another_took(catalog, tmp_path):
    shutil.copy(tmp_path / "photos/Tom/1.jpg", tmp_path / "photos/Ann/1.jpg")
    with pytest.raises(InputError, match=r"1\.jpg \(sighting 1\).*relink"):
        catalog.use_model("other")


@pytest.mark.parametrize("other", [{"model": "other"}, {"markings": False}])
def test_an_add_never_mixes_models(catalog, photo, other):
    with pytest.raises(InputError, match="catalog model"):
        catalog.add(photo("x.jpg"), **other)
    assert catalog.add(photo("x.jpg"), model="default", markings=True).decision


def test_a_move_during_an_add_is_noticed(catalog, photo):
    with pytest.raises(InputError, match="meanwhile"):
        catalog.add(photo("x.jpg"), on_progress=lambda *_: Catalog(catalog.path).use_model("other"))
    assert catalog.add(photo("x.jpg")).decision
    assert len(list(catalog.store.features("identity", "other"))) == 6


def test_a_real_model_that_moves_or_changes(herd, tiny_vit, trained, photo, tmp_path):
    model = shutil.copytree(trained, tmp_path / "model")
    with Catalog(tmp_path / "herd.resight") as catalog:
        catalog.add(herd, model=model, markings=False, options=ReadOptions(folders="identity"))
    assert resight.evaluate(catalog.path, tiny_vit).queries > 0
    moved = model.rename(tmp_path / "moved")
    with pytest.raises(InputError, match="no longer at"):
        Catalog(catalog.path).describer()
    Catalog(catalog.path).use_model(moved)
    assert Catalog(catalog.path).add(photo("x.jpg")).decision
    shutil.rmtree(moved), shutil.copytree(tiny_vit, moved)
    with pytest.raises(InputError, match="cannot be compared"):
        Catalog(catalog.path).add(photo("y.jpg"))
