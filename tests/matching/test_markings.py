import numpy as np
import pytest
from coats import photograph

from resight.matching.markings import geometry, index
from resight.matching.markings.descriptors import blurred, describe
from resight.matching.markings.extraction import extract
from resight.matching.markings.index import MarkIndex
from resight.matching.markings.outlines import WHOLE_PICTURE, outline_of
from resight.matching.markings.record import HALF_TURN, Markings
from resight.matching.markings.scanning import MARKS_PER_INDIVIDUAL, NOTHING, Nearest, Postings


def test_the_scan_keeps_the_best_marks_of_the_best_individuals():
    random = np.random.default_rng(0)
    codes = random.integers(-127, 128, (900, 80), dtype=np.int8)
    cells, pictures = random.integers(4, size=900), random.integers(30, size=900, dtype=np.int32)
    individuals = random.integers(-1, 7, 30, dtype=np.int32)
    queries = random.integers(-127, 128, (2, 10, 80), dtype=np.int8)
    probes = np.array([random.permutation(5)[:2] - 1 for _ in range(20)], np.int32).reshape(2, 10, 2)
    nearest = Nearest.empty(10, 4)
    for half in np.split(np.arange(900), 2):
        postings = Postings.of(4, cells[half], codes[half], pictures[half], half.astype(np.int16))
        nearest.scan(queries, probes, postings, individuals)
    for mark in range(10):
        met = {}
        for turned, entry in np.ndindex(2, 900):
            if cells[entry] in probes[turned, mark] and individuals[pictures[entry]] >= 0:
                product = int(queries[turned, mark].astype(int) @ codes[entry])
                met.setdefault(individuals[pictures[entry]], []).append(
                    [product, pictures[entry], entry, turned]
                )
        best = sorted(met, key=lambda individual: max(met[individual]))[-4:]
        bar = max(met[best[0]])[0]
        assert sorted(nearest.individuals[mark]) == sorted(best)
        for individual, found in zip(nearest.individuals[mark], nearest.found[mark].tolist(), strict=True):
            wanted = [row for row in sorted(met[individual])[-MARKS_PER_INDIVIDUAL:] if row[0] > bar]
            assert sorted(row for row in found if row[0] > max(bar, NOTHING)) == wanted


def test_support_follows_its_definition():
    random = np.random.default_rng(0)
    ours = random.uniform(0, 0.5, (4, 40)).astype(np.float32)
    place, frame = ours[0] + 1j * ours[1], ours[2] + 1j * ours[3]
    other, other_frame = place * (0.6 + 0.9j) + random.normal(0, 0.02, 40), frame * (0.6 + 0.9j)
    theirs = np.float32([other.real, other.imag, other_frame.real, other_frame.imag])
    weights = random.random(40, np.float32)
    steps = place - place[:, None]
    misses = abs(other - other[:, None] - (other_frame / frame)[:, None] * steps)
    fits = (1 - misses**2 / (geometry.SLACK**2 + (geometry.STRETCH * abs(steps)) ** 2)).clip(0)
    near = (abs(steps) > geometry.SAME_MARK) & (abs(steps) < geometry.REACH)
    assert geometry.support(ours, theirs, weights) == pytest.approx(
        (fits * near) @ weights, rel=1e-3, abs=1e-4
    )


def test_a_half_turn_only_reorders_a_descriptor():
    image = blurred(np.random.default_rng(0).random((80, 80), np.float32), 2)
    places, directions = np.complex64([40 + 40j, 5 + 70j]), np.exp(1j * np.float32([0.3, -1]))
    turned = describe(image, places, -directions).astype(int)
    assert (
        turned.all(axis=1).any()
        and abs(describe(image, places, directions)[:, HALF_TURN] - turned).max() <= 1
    )


def test_marks_stay_inside_the_outline_and_survive_storage():
    random = np.random.default_rng(0)
    animal, ground = random.normal(size=(2, 32))
    inside = np.zeros((16, 16), bool)
    inside[3:12, 2:11] = True
    outline = outline_of(
        animal, np.where(inside[..., None], animal, ground) + random.normal(0, 0.4, (16, 16, 32))
    )
    assert np.array_equal(outline.inside > 0, inside)
    markings = extract(np.asarray(photograph(0, 0, size=256)), outline)
    x, y = 16 * markings.marks["place"].T
    assert set(markings.marks["kind"]) == {0, 1, 2}
    assert 1.8 < x.min() < x.max() < 11.2 and 2.8 < y.min() < y.max() < 12.2
    assert all(map(np.array_equal, markings, Markings.from_bytes(markings.to_bytes())))


@pytest.mark.parametrize("shape", [(1, 1), (1, 2000), (2000, 2), (90, 90)])
def test_a_blank_picture_of_any_shape_has_no_marks(shape):
    assert not len(extract(np.full((*shape, 3), 80, np.uint8), WHOLE_PICTURE).marks)


def test_an_index_finds_the_same_in_any_batches(monkeypatch):
    query, *pictures = (extract(np.asarray(photograph(animal, 0)), WHOLE_PICTURE) for animal in range(15))
    whole = MarkIndex.of(pictures)
    monkeypatch.setattr(index, "_PICTURES_PER_BATCH", 1)
    monkeypatch.setattr(index, "_SMALL_BATCH", len(whole.batches[0].codes) // 3)
    parted = MarkIndex.from_arrays(MarkIndex(whole.vocabulary).plus(pictures).to_arrays())
    assert 2 < len(parted.batches) < len(parted) == 14
    ours, theirs = (np.sort(one.nearest(query, np.arange(14), 4).best) for one in (whole, parted))
    assert np.array_equal(ours, theirs)
