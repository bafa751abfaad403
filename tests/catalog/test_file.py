import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from resight.catalog.guesses import Guess, open_guesses
from resight.catalog.store import Store
from resight.data.reading import read_dataset
from resight.errors import InputError
from resight.workflows.catalog import Catalog


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def test_a_version_1_catalogue_opens_and_its_log_can_be_undone(tmp_path, names):
    run_sql(tmp_path / "old.resight", Path(__file__).with_name("version_1.sql").read_text())
    with Catalog(tmp_path / "old.resight") as catalog:
        assert names(catalog) == ["Tom", "Tom", None] and catalog.sightings()["bbox"][0] == (5, 5, 30, 20)
        assert list(catalog.store.features("identity", "abc")) == [(1, b"\1"), (2, b"\2"), (3, b"\3")]
        assert open_guesses(catalog.store) == [Guess(3, "Tom", 0.75)]
        catalog.undo()
        assert names(catalog) == ["Ann", "Tom", None]


def test_other_files_are_refused_and_left_as_they_are(empty, photo, tmp_path):
    run_sql(tmp_path / "other.db", "CREATE TABLE things (name)")
    for file in (tmp_path / "other.db", photo("a.jpg")):
        before = file.read_bytes()
        with pytest.raises(InputError, match="not a Resight catalogue"):
            Catalog(file).add(photo("b.jpg"))
        assert file.read_bytes() == before
    for path, cause in ((tmp_path, "is a folder"), (tmp_path / "typo", "There is no catalogue")):
        with pytest.raises(InputError, match=cause):
            Store(path)
    assert not (tmp_path / "typo").exists()


@pytest.mark.parametrize("read", [Store, read_dataset])
def test_a_newer_format_is_refused(catalog, read):
    run_sql(catalog.path, "PRAGMA user_version = 3")
    with pytest.raises(InputError, match="Upgrade Resight"):
        read(catalog.path)


def test_a_copy_that_was_cut_off_is_called_damaged(catalog, tmp_path):
    (tmp_path / "cut.resight").write_bytes(catalog.path.read_bytes()[:50_000])
    with pytest.raises(InputError, match="damaged"):
        Catalog(tmp_path / "cut.resight").sightings()


def test_a_full_disk_is_explained_and_loses_nothing(catalog, sheet, names):
    catalog.store.rows("PRAGMA max_page_count = 1")  # SQLite then reports a full disk at the present size
    table = sheet("path", *(f"{number}.jpg" for number in range(20)))
    with pytest.raises(InputError, match="the disk is full"):
        catalog.add(table)
    assert len(names(catalog)) == 5 and Catalog(catalog.path).add(table).decision


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_kills_and_two_writers():
    script = Path(__file__).parents[2] / "benchmarks" / "durability.py"
    done = subprocess.run([sys.executable, script, "--kills", "4"], capture_output=True, text=True)
    assert "held every acknowledged change" in done.stdout, done.stderr
