import numpy as np
from PIL import Image

from resight.data.herd import write_herd


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in sorted(folder.rglob("*.jpg"))}


def test_writes_a_folder_of_different_photos_for_each_individual(tmp_path):
    folder = write_herd(tmp_path / "herd", individuals=3, photos=4, size=50)
    assert [len(list(home.iterdir())) for home in folder.iterdir()] == [4, 4, 4]
    assert len(set(contents(folder).values())) == 12
    with Image.open(next(folder.rglob("*.jpg"))) as photo:
        assert (photo.format, photo.mode, photo.size) == ("JPEG", "RGB", (50, 50))


def test_the_seed_decides_the_herd(tmp_path):
    first, again, other = (
        contents(write_herd(tmp_path / name, individuals=2, photos=2, seed=seed))
        for name, seed in (("first", 0), ("again", 0), ("other", 1))
    )
    assert first == again
    assert not set(first.values()) & set(other.values())


def test_a_large_herd_does_not_run_out_of_names(tmp_path):
    write_herd(tmp_path, individuals=100, photos=1, size=16)
    assert len({home.name.casefold() for home in tmp_path.iterdir()}) == 100


def test_the_coat_tells_individuals_apart_and_colour_does_not(tmp_path):
    paths = sorted(write_herd(tmp_path, individuals=10, photos=12, size=64).rglob("*.jpg"))
    names = np.array([path.parent.name for path in paths])
    flanks = np.stack([np.asarray(Image.open(path), dtype=float)[22:42, 10:46] for path in paths])

    def rank1(vectors):
        distances = np.linalg.norm(vectors[:, None] - vectors, axis=2)
        np.fill_diagonal(distances, np.inf)
        return np.mean(names[distances.argmin(axis=1)] == names)

    grey = flanks.mean(axis=3).reshape(len(paths), -1)
    assert rank1(np.sign(grey - grey.mean(axis=1, keepdims=True))) > 0.5
    assert rank1(flanks.mean(axis=(1, 2))) < 0.25
