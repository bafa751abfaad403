"""Known benchmarks, recognised by their layout. To add one, write a module and list its `read` here."""

from collections.abc import Callable
from pathlib import Path

from resight.data.photos import listing
from resight.data.readers import (
    atrw,
    elpephants,
    ipanda,
    llcm,
    ltcc,
    market,
    mars,
    msmt,
    pedes,
    prai,
    prcc,
    regdb,
    sealid,
    sysu,
    vehicleid,
    veri,
    wildme,
)
from resight.data.table import Dataset

# A reader returns None for a folder that does not have its layout.
READERS: list[Callable[[Path], Dataset | None]] = [
    prai.read,  # before Market-1501, whose folders it has
    market.read,
    msmt.read,
    mars.read,
    prcc.read,
    ltcc.read,
    pedes.read,
    veri.read,
    vehicleid.read,
    sysu.read,
    regdb.read,
    llcm.read,
    ipanda.read,
    elpephants.read,
    sealid.read,
    atrw.read,
    wildme.read,
]

_WRAPPERS = 3  # archives unpack into a folder of their own, sometimes inside another


def read_benchmark(folder: Path) -> Dataset | None:
    for _ in range(_WRAPPERS + 1):
        for read in READERS:
            dataset = read(folder)
            if dataset is not None:
                return dataset
        photos, subfolders = listing(folder)
        if photos or len(subfolders) != 1:
            break
        folder = folder / subfolders[0]
    return None
