import io
import subprocess
import sys

import pytest

from resight.cli.catalog import app


@pytest.fixture
def run(capsys):
    def call(*words):
        with pytest.raises(SystemExit) as stop:
            app(list(map(str, words)))
        assert stop.value.code == 0
        return capsys.readouterr().out

    return call


def test_a_sitting_at_the_command_line(catalog, run, sheet, names, tmp_path):
    file = catalog.path
    run("apply", file, sheet("path,identity,decision,match,probability", "x.jpg,,review,Tom,0.5"))
    assert "Tom (50%)" in run("list", file, "--unnamed")
    run("name", file, "Cy", 6), run("rename", file, "Cy", "[b]Di"), run("merge", file, "Bob", "Ann")
    run("split", file, "Tom", 5, "--as", "Tim"), run("unname", file, 1), run("remove", file, 2, 4)
    assert "Removed sightings 2, 4" in run("undo", file)
    run("correct", file, 3, 4, "--date", "2024-03-01")
    assert names(catalog) == [None, "Ann", "Ann", "Tom", "Tim", "[b]Di"]
    assert "photos/Bob/1.jpg" in run("list", file, "Ann") and "[b]Di" in run("list", file)
    assert "Undone by" in run("log", file) and "other" in run("model", file, "other")
    assert "2 sightings" in run(
        "export", file, "--out", tmp_path / "a.inp", "--occasion", 7, "--end", "2024-04-01"
    )
    (tmp_path / "photos").rename(tmp_path / "moved")
    assert "5 photos" in run("info", file) and "5 photos" in run("relink", file, tmp_path / "moved")
    assert "MB" in run("compact", file)


def test_a_terminal_is_asked_what_subfolders_mean(empty, run, photo, tmp_path, monkeypatch, names):
    photo("photos/Ann/1.jpg")
    typed = io.StringIO("identity\n")
    typed.isatty = lambda: True
    monkeypatch.setattr(sys, "stdin", typed)
    run("add", empty.path, tmp_path / "photos", "--no-markings")
    assert names(empty) == ["Ann"] and list(empty.store.fingerprints) == ["identity"]


def test_a_decision_loads_no_pytorch(catalog):
    code = "from resight.cli.catalog import app; app()"
    command = [sys.executable, "-X", "importtime", "-c", code, "merge", catalog.path, "Ann", "Tom"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "Merged" in done.stdout and not loaded & {"torch", "cv2", "numba"}
