"""What the jobs work on. Each is made when a job first asks for it, outside the timing."""

import os
import shutil
import tempfile
from contextlib import ExitStack
from functools import partial, wraps
from itertools import count
from pathlib import Path

import pandas as pd

import resight
from resight.data.herd import write_herd
from resight.data.reading import ReadOptions, read_dataset
from resight.data.table import FILE

_HERD = 2000
_PHOTO_SIDE = 96  # up to here markings need no outline, which would be DINOv2's time
SIGHTINGS, REAL_SIGHTINGS = 1000, 20


def write_tiny_model(folder: Path) -> None:
    """One block over five tokens, with random weights and the default model's 384 values."""
    from conftest import write_timm_folder

    shape = {"img_size": 32, "patch_size": 16, "embed_dim": 384, "depth": 1, "num_heads": 6, "mlp_ratio": 1}
    write_timm_folder(folder, "vit_tiny_patch16_224", 32, **shape)


def write_tiny_detector(folder: Path) -> None:
    """It gives three boxes a picture, from random weights."""
    import torch
    from transformers import YolosConfig, YolosForObjectDetection, YolosImageProcessor

    torch.manual_seed(0)
    shape = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1, "image_size": [32, 32]}
    config = YolosConfig(**shape, intermediate_size=16, num_detection_tokens=3, id2label={0: "animal"})
    YolosForObjectDetection(config).save_pretrained(folder)
    YolosImageProcessor(size={"shortest_edge": 32, "longest_edge": 64}).save_pretrained(folder)


def once(make):
    """Like `cache`, but it lasts only as long as the `Inputs` that comes first in the call."""

    @wraps(make)
    def made(inputs, *arguments):
        if (make, arguments) not in inputs.made:
            inputs.made[make, arguments] = make(inputs, *arguments)
        return inputs.made[make, arguments]

    return made


class Inputs(ExitStack):
    def __init__(self, work: Path, data: str | None) -> None:
        super().__init__()
        work.mkdir(parents=True, exist_ok=True)
        self.work, self.data, self.made = work, data, {}
        self.scratch = Path(self.enter_context(tempfile.TemporaryDirectory(dir=work)))
        self._names = count()
        self.empty_the_cache()

    def empty_the_cache(self) -> None:
        os.environ["XDG_CACHE_HOME"] = str(self.new())

    def new(self, suffix: str = "") -> Path:
        return self.scratch / f"{next(self._names)}{suffix}"

    def kept(self, name: str, write) -> Path:
        """A folder that a later run may use again."""
        if not (self.work / name).exists():
            write(folder := self.new())
            folder.rename(self.work / name)
        return self.work / name

    @property
    def tiny(self) -> Path:
        return self.kept("tiny", write_tiny_model)

    @property
    def tiny_siglip(self) -> Path:
        from tiny_towers import write_towers

        return self.kept("siglip", lambda folder: write_towers(folder, "siglip"))

    def exported(self, model: object, form: str) -> Path:
        return self.kept(f"{Path(model).name}-{form}", lambda out: resight.export(model, out, format=form))

    @once
    def model(self, name: object):
        return resight.load_model(name)

    def rows(self, size: int) -> pd.DataFrame:
        rows = self._herd(max(size, _HERD))[:size]
        assert len(rows) == size, f"{self.data} has under {size:,} named photos, at ten an individual."
        return rows

    def last_rows(self, size: int) -> pd.DataFrame:
        """Photos that the smaller catalogues lack."""
        return self.rows(max(size, _HERD))[-size:]

    @once
    def _herd(self, size: int) -> pd.DataFrame:
        """Up to ten photos of each individual, with what exports need."""
        draw = partial(write_herd, individuals=-(-size // 10), photos=10, size=_PHOTO_SIDE)
        source = self.data or self.kept(f"herd-{size}", draw)
        table = read_dataset(source, ReadOptions(folders="identity")).table.dropna(subset="identity")
        table = table.groupby("identity").head(10).sort_values("identity", kind="stable", ignore_index=True)
        rows = pd.DataFrame({"path": table[FILE], "identity": table["identity"]})[:size]
        days = pd.to_timedelta(rows.index * 7 % 1500, "D")
        sites = [f"site {row % 12}" for row in rows.index]
        return rows.assign(date=pd.Timestamp(2020, 1, 1, 8) + days, site=sites, species="Equus quagga")

    def table(self, rows: pd.DataFrame) -> Path:
        rows.to_csv(file := self.new(".csv"), index=False)
        return file

    @once
    def photos(self, size: int) -> Path:
        return self.table(self.rows(size))

    @once
    def unnamed(self, size: int) -> Path:
        return self.table(self.last_rows(size)[["path"]])

    @once
    def catalogue(self, size: int, markings: bool = False) -> Path:
        with resight.Catalog(self.new(".resight")) as catalog:
            catalog.add(self.photos(size), model=self.tiny, markings=markings)
        return catalog.path

    @once
    def ledger(self, size: int) -> Path:
        """A catalogue of generated rows with no photos, and then a few real sightings."""
        from serving import generated

        with generated(self.new(".resight"), str(self.tiny), size) as catalog:
            catalog.add(self.photos(REAL_SIGHTINGS))
        return catalog.path

    @once
    def untouched(self, catalogue: object):
        """The ledger's individuals in turn, each with its three sightings, for decisions to use up."""
        return ((f"z{number:05}", [3 * number + 1, 3 * number + 2, 3 * number + 3]) for number in count(50))

    def copy(self, catalogue: Path) -> Path:
        with Path(shutil.copy(catalogue, self.new(".resight"))).open("rb+") as file:
            os.fsync(file.fileno())  # or the job's first commit would pay for the copy
        return Path(file.name)
