import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from tiny_towers import write_towers

import resight
from resight.catalog.listings import hits_text
from resight.data.options import ReadOptions
from resight.errors import InputError
from resight.workflows.search import Searcher, search

COLOURS = ("red", "green", "blue", "yellow", "pink")


@pytest.fixture
def catalog(tmp_path, tiny_vit):
    for colour in COLOURS:
        (tmp_path / "photos" / colour).mkdir(parents=True)
        Image.new("RGB", (40, 30), colour).save(tmp_path / "photos" / colour / "1.png")
    with resight.Catalog(tmp_path / "herd.resight") as catalog:
        options = ReadOptions(folders="identity")
        catalog.add(tmp_path / "photos", model=tiny_vit, markings=False, options=options)
        yield catalog


@pytest.fixture
def indexed(monkeypatch):
    """The sightings that were embedded, two at a time."""
    done, index = [], Searcher.index
    monkeypatch.setattr(Searcher, "batch_size", 2)
    monkeypatch.setattr(Searcher, "index", lambda self, some: (index(self, some), done.extend(some)))
    return done


def test_sightings_come_in_the_order_of_their_cosines(catalog, tiny_siglip, tmp_path):
    model, table, revision = resight.load_model(tiny_siglip), catalog.sightings(), catalog.store.revision
    cosines = model.embed(table) @ model.embed_texts(["a red animal"])[0]
    found = catalog.search("A red animal", model=tiny_siglip, top=3, out=tmp_path / "hits" / "red.csv")
    best = np.argsort(-cosines)[:3]
    assert found["identity"].tolist() == table["identity"][best].tolist()
    np.testing.assert_allclose(found["score"], cosines[best], atol=0.02)  # thumbnails are JPEGs
    written = pd.read_csv(tmp_path / "hits" / "red.csv")
    assert written["resight_id"].tolist() == table["sighting"][best].tolist()
    assert all((tmp_path / "hits" / path).is_file() for path in written["path"])
    header, first, *_ = (line.split() for line in hits_text(found).splitlines())
    assert header == ["score", "sighting", "individual", "photo"] and first[2] == found["identity"][0]
    assert catalog.store.revision == revision


def test_an_interrupted_index_goes_on_and_needs_no_photos(
    catalog, tiny_siglip, indexed, monkeypatch, tmp_path
):
    def stopping(self, some, index=Searcher.index):
        index(self, some)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Searcher, "index", stopping)
        search(catalog.path, "red", model=tiny_siglip)
    assert indexed == [1, 2]
    (tmp_path / "photos").rename(tmp_path / "unplugged")
    assert len(search(catalog.path, "red", model=tiny_siglip)) == 5
    assert indexed == [1, 2, 3, 4, 5]


def test_vectors_follow_the_catalogue(catalog, tiny_siglip, tiny_resnet, indexed, tmp_path):
    def found():
        indexed.clear()
        return sorted(search(catalog.path, "red", model=tiny_siglip)["resight_id"]), indexed

    found()
    catalog.remove([2])
    assert found() == ([1, 3, 4, 5], [])
    catalog.undo()
    catalog.use_model(tiny_resnet)
    catalog.compact()
    assert found() == ([1, 2, 3, 4, 5], [])
    Image.new("RGB", (40, 30), "teal").save(tmp_path / "new.png")
    catalog.add(pd.DataFrame({"path": [str(tmp_path / "new.png")]}))
    catalog.set_box(3, (0, 0, 20, 20))
    assert found() == ([1, 2, 3, 4, 5, 6], [3, 6])
    catalog.remove([1])
    catalog.compact()
    query = "SELECT count(*) FROM features WHERE purpose = 'search'"
    assert catalog.store.value(query) == 5


def test_each_model_has_its_own_vectors(catalog, tiny_siglip, indexed, tmp_path):
    write_towers(tmp_path / "clip", "clip")
    moved = shutil.copytree(tiny_siglip, tmp_path / "moved")
    first, other, again = (
        search(catalog.path, "red", model=m) for m in (tiny_siglip, tmp_path / "clip", moved)
    )
    assert len(indexed) == 10 and first.equals(again) and not first.equals(other)


@pytest.mark.parametrize(
    ("description", "options", "complaint"),
    [
        (" ?", {}, "in words"),
        ("red " * 12, {}, "longer than this model's 12 tokens"),
        ("red " * 501, {}, "2,004 letters"),
        ("red", {"top": 0}, "at least 1"),
        ("red", {"out": "hits.txt"}, "must end in"),
    ],
)
def test_refusals_come_before_indexing(catalog, tiny_siglip, indexed, description, options, complaint):
    with pytest.raises(InputError, match=complaint):
        search(catalog.path, description, model=tiny_siglip, **options)
    assert not indexed


def test_out_replaces_only_unchanged_hits(catalog, tiny_siglip, tmp_path):
    out = tmp_path / "hits.csv"
    for description in ("red", "blue"):
        search(catalog.path, description, model=tiny_siglip, out=out)
    out.write_text("path,identity\na.jpg,Ada\n")
    with pytest.raises(InputError, match="not as Resight wrote it"):
        search(catalog.path, "red", model=tiny_siglip, out=out)
    assert "Ada" in out.read_text()


def test_a_model_that_was_replaced_meanwhile_stores_no_vector(catalog, tiny_siglip, tmp_path):
    folder = shutil.copytree(tiny_siglip, tmp_path / "model")
    searcher = Searcher(catalog.store, folder)
    (folder / "preprocessor_config.json").write_text('{"image_mean": [0.1, 0.2, 0.3]}')
    with pytest.raises(InputError, match="replaced by another model"):
        searcher.index([1])
    assert len(searcher.vectors.unindexed()) == 5


def test_a_model_that_reads_no_text_is_refused(catalog, tiny_vit):
    with pytest.raises(InputError, match="no model that reads text"):
        search(catalog.path, "red", model=tiny_vit)


def test_the_command_searches_an_indexed_catalogue_without_pytorch(catalog, tiny_siglip):
    expected = hits_text(resight.search(catalog.path, "red", model=tiny_siglip, top=2))
    program = "import sys; sys.modules['torch'] = None; from resight.cli import main; main()"
    words = ["search", catalog.path, "red", "--model", tiny_siglip, "--top", "2"]
    assert subprocess.check_output([sys.executable, "-c", program, *words], text=True) == expected + "\n"
