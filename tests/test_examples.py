"""The examples of the README and the docs, run page by page on a small herd with tiny models."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image
from typer.main import get_command

import resight
from resight.cli import app, main
from resight.data.herd import write_herd
from resight.inference.detectors.found import Found
from resight.models import sources
from resight.training.recipe import Recipe, load_recipe
from resight.workflows import train
from resight.workflows.detection import finding

ROOT = Path(__file__).parents[1]
PAGES = {
    page.stem: page.read_text(encoding="utf-8") for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
}
# Synopses, what needs a restricted dataset, a published checkpoint or a cluster, and what has a slow test.
NOT_RUN = re.compile(r"\[--|\b(DATA|PHOTOS)\b|iPanda|Market|MSMT|SYSU|RegDB|\.pth|--ray|resight serve|fast")


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


def commands(block):
    return re.findall(r"^resight .*", re.sub(r"\\?\n +", " ", block), re.MULTILINE)


def examples(page):
    for language, block in blocks(page):
        for example in [block] if language == "python" else commands(block):
            if not NOT_RUN.search(example):
                yield language, example


@pytest.mark.parametrize("page", sorted(PAGES))
def test_a_page_names_only_options_settings_and_headings_that_exist(page):
    for line in (line for _, block in blocks(page) for line in commands(block)):
        command, words = get_command(app), line.split()[1:]
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {name for option in command.params for name in option.opts + option.secondary_opts}
        assert set(re.findall(r"--[a-z-]+", line.partition(" #")[0])) <= known, line
        if command.name != "import":
            assert set(re.findall(r"--set ([a-z_]+)=", line)) <= set(Recipe.model_fields), line
    for target, heading in re.findall(r"\]\((?:docs/)?(?:([\w-]+)\.md)?(?:#([\w-]+))?\)", PAGES[page]):
        titles = re.findall(r"^#+ (.*)", PAGES[target or page], re.MULTILINE)
        assert not heading or heading in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


@pytest.fixture(scope="module")
def files(tmp_path_factory, tiny_vit, tiny_siglip, trained):
    """What the pages take for granted."""
    folder = tmp_path_factory.mktemp("examples")
    photos = sorted(write_herd(folder / "photos", individuals=12, photos=4, size=48).glob("*/*.jpg"))
    for number, photo in enumerate(photos):
        name, exif = f"z{number // 4}", Image.Exif()
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = (
            f"2024:0{1 + number % 4}:01 12:00:00"
        )
        Image.open(photo).copy().save(photo, exif=exif)
        homes = ["season2", "new-photos"] if number % 4 == 0 else [f"season1/{name}", f"named-photos/{name}"]
        for home in [*homes, "archive", "card", f"zebras/{name}"]:
            (folder / home).mkdir(parents=True, exist_ok=True)
            shutil.copy(photo, folder / home / f"{number}.jpg")
    for name, photo in zip("ab", photos, strict=False):
        shutil.copy(photo, folder / f"{name}.jpg")
    rows = pd.DataFrame({"path": photos, "identity": [photo.parent.name for photo in photos]})
    rows["caption"] = "a " + rows["identity"]
    for name in ("herd", "cows", "nyala", "captions"):
        rows.to_csv(folder / f"{name}.csv", index=False)
    shutil.copytree(tiny_siglip, folder / "google/siglip-base-patch16-224")
    resight.Catalog(folder / "herd.resight").add(rows, model=tiny_vit)
    return folder


class Everything:
    def find(self, picture):
        return Found(np.array([[0.1, 0.1, 0.9, 0.9]]), np.array([0.9]), ["zebra"])


@pytest.fixture
def small(monkeypatch, tiny_vit):
    find, brief = sources.find_pretrained, {"steps": 2, "minutes": None, "size": 32}
    monkeypatch.setattr(
        sources, "find_pretrained", lambda name: find(tiny_vit if name == "default" else name)
    )
    monkeypatch.setattr(
        train, "load_recipe", lambda name, changes=None: load_recipe(name, changes).changed(brief)
    )
    monkeypatch.setattr(finding, "load_detector", lambda _: Everything())


@pytest.mark.parametrize("page", [page for page in sorted(PAGES) if any(examples(page))])
def test_the_examples_run(page, files, trained, small, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "home"))
    if "--out runs/herd" not in PAGES[page] and '"runs/herd", minutes' not in PAGES[page]:
        shutil.copytree(trained, "runs/herd")
    if "catalog add zebras.resight" not in PAGES[page]:
        shutil.copy("herd.resight", "zebras.resight")
    vectors, ids = np.random.default_rng(0).normal(size=(40, 8)), np.arange(40) % 4
    names = {"resight": resight, "__name__": "example", "paths": ["a.jpg"], "vectors": vectors}
    names |= {"query": vectors[:8], "query_ids": ids[:8], "query_cameras": np.zeros(8, int)}
    names |= {"gallery": vectors, "gallery_ids": ids, "gallery_cameras": np.ones(40, int)}
    for language, example in examples(page):
        if language == "python":
            exec(example, names)
            continue
        monkeypatch.setattr(sys, "argv", shlex.split(example, comments=True))
        with pytest.raises(SystemExit) as stop:
            main()
        assert stop.value.code == 0, example
