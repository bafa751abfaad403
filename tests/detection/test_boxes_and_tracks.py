import numpy as np
import pytest

from resight.data.boxes import distinct, overlaps
from resight.matching.foreground import foreground_boxes
from resight.matching.tracking import link


def test_overlaps_count_pixels():
    boxes = np.random.default_rng(0).integers(1, 12, (20, 4))
    pixels = [{(a, b) for a in range(x, x + w) for b in range(y, y + h)} for x, y, w, h in boxes]
    plain = [[len(first & second) / len(first | second) for second in pixels[:7]] for first in pixels]
    np.testing.assert_allclose(overlaps(boxes, boxes[:7]), plain)
    assert overlaps(boxes[:0], boxes).shape == (0, 20)


def test_repeated_boxes_merge_but_a_calf_stays():
    mother, again, her_front, calf = (0, 0, 100, 60), (4, 2, 100, 60), (0, 0, 50, 60), (30, 30, 30, 25)
    assert distinct(np.array([again, mother, her_front, calf]), np.array([0.8, 0.9, 0.7, 0.6])) == [1, 3]


def walks(*paths):
    """Each path is where a 40×40 box is, ten times a second; None where it is not seen."""
    seen = [
        (at / 10, (*xy, 40, 40), who) for who, path in enumerate(paths) for at, xy in enumerate(path) if xy
    ]
    seconds, boxes, animals = map(np.array, zip(*seen, strict=True))
    return link(seconds, boxes.astype(float), 0.1), animals


def test_animals_that_pass_each_other_keep_their_tracks():
    tracks, animals = walks([(15 * t, 0) for t in range(20)], [(285 - 15 * t, 20) for t in range(20)])
    assert tracks.tolist() == animals.tolist()


@pytest.mark.parametrize(("hidden", "count"), [(5, 1), (15, 2)])
def test_a_track_bridges_only_a_short_gap(hidden, count):
    tracks, _ = walks([None if 5 <= t < 5 + hidden else (10 * t, 0) for t in range(30)])
    assert len(set(tracks)) == count


def test_animals_that_meet_and_turn_back_are_not_swapped():
    there_and_back = [*range(0, 100, 10), *[100] * 8, *range(90, 0, -10)]
    tracks, animals = walks([(x, 0) for x in there_and_back], [(201 - x, 0) for x in there_and_back])
    meeting = np.tile(np.array(there_and_back) == 100, 2)
    assert all(len(set(animals[(tracks == track) & ~meeting])) <= 1 for track in set(tracks))


@pytest.mark.parametrize("places", [[], [(2, 3)], [(2, 3), (12, 20), (2, 14), (12, 4)]])
def test_the_foreground_boxes_each_animal_and_none_in_an_empty_scene(places):
    rng = np.random.default_rng(0)
    ground, fur = rng.normal(size=(2, 32))
    patches, attention = ground + rng.normal(size=(20, 30, 32)) / 3, rng.uniform(0.5, 1.5, (20, 30))
    attention[18, 28] = 80  # a stray patch
    for row, column in places:
        patches[row : row + 4, column : column + 6] += fur - ground
        attention[row : row + 4, column : column + 6] = 40 / len(places)
    corners, confidences = foreground_boxes(patches, attention)
    found = (corners[confidences > 0.25] * (30, 20, 30, 20)).round().tolist()
    assert sorted(found) == sorted([column, row, column + 6, row + 4] for row, column in places)
