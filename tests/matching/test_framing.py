import numpy as np
import pytest

from resight.matching.markings.framing import framing, ways_to_middle

RANDOM = np.random.default_rng(0)
PLACES = RANDOM.uniform(-0.4, 0.4, (50, 2)) @ [1, 1j]
FRAMES = 0.1 * np.exp(1j * RANDOM.uniform(0, 7, 50))


def ways(places, frames, side=1.4, middle=0.7 + 0.7j):
    layout = np.column_stack([(places + middle).real, (places + middle).imag, frames.real, frames.imag])
    return ways_to_middle(layout, np.array([side, side], np.float32))


def test_the_subject_counts_at_any_heading_and_anywhere_in_a_wide_shot():
    crop = ways(PLACES, FRAMES)
    full = framing(crop, crop)
    assert full.min() > 0
    assert framing(crop, ways(PLACES * np.exp(2j), FRAMES * np.exp(2j))) == pytest.approx(full, rel=0.1)
    assert framing(crop, ways(PLACES, FRAMES, side=9, middle=2 + 6j)).sum() > 0.8 * full.sum()


def test_a_companion_does_not_count():
    beside = ways(np.append(PLACES + 0.6, PLACES), np.tile(FRAMES, 2), middle=0.6 + 0.7j)[:50]
    assert not framing(ways(PLACES, FRAMES), beside).any()


def test_a_picture_may_have_no_marks():
    assert not len(ways(PLACES[:0], FRAMES[:0]))
