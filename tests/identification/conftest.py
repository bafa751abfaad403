"""Spotted coats that fill their pictures. They are small enough to need no outline, and so no download."""

import shutil

import numpy as np
import pandas as pd
import pytest
from coats import photograph

import resight


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def coats(tmp_path_factory):
    """Five photos of each of 16 animals."""
    folder, rows = tmp_path_factory.mktemp("coats"), []
    for animal, shot in np.ndindex(16, 5):
        path = folder / f"{animal}-{shot}.png"
        photograph(animal, shot).save(path)
        rows.append({"path": str(path), "identity": f"A{animal}", "animal": animal, "shot": shot})
    return pd.DataFrame(rows)


@pytest.fixture(scope="session")
def stocked(coats, tiny_vit, tmp_path_factory):
    """Four left flanks of each of the first twelve."""
    path = tmp_path_factory.mktemp("stocked") / "coats.resight"
    named = coats.query("animal < 12 and shot < 4")
    sites = np.where(named["animal"] < 6, "North", "South")
    dates = [f"200{shot}-06-01" for shot in named["shot"]]
    with resight.Catalog(path) as catalog:
        catalog.add(named.assign(side="left", site=sites, date=dates), model=tiny_vit)
    return path


@pytest.fixture
def catalog(stocked, tmp_path):
    with resight.Catalog(shutil.copy(stocked, tmp_path)) as copy:
        yield copy
