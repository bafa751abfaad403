"""Linking the boxes of one video into tracks, by where each track was heading.

A track is taken for one animal, so a swap would give one animal another's name, while a break costs only a
second question. Hence a track ends wherever it is in doubt.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from resight.data.boxes import overlaps

_LONGEST_GAP_SECONDS = 1.0
_MARGIN = 0.3  # of a box's size, added on each side, so that a fast animal still overlaps its last place
_LEAST_OVERLAP = 0.45
_LEAST_LEAD = 0.25  # in overlap, over the next best way to link the same boxes
_MOTION_SECONDS = 0.2  # over which speed is averaged


@dataclass
class _Track:
    number: int
    time: float
    box: np.ndarray
    speed: np.ndarray | None = None  # of the centre, a second

    def expected(self, time: float) -> np.ndarray:
        shift = np.zeros(2) if self.speed is None else self.speed * (time - self.time)
        return self.box + np.append(shift, (0, 0))

    def move(self, time: float, box: np.ndarray) -> None:
        elapsed = time - self.time
        speed = (box[:2] + box[2:] / 2 - self.box[:2] - self.box[2:] / 2) / elapsed
        kept = np.exp(-elapsed / _MOTION_SECONDS)
        self.speed = speed if self.speed is None else kept * self.speed + (1 - kept) * speed
        self.time, self.box = time, box


def link(seconds: np.ndarray, boxes: np.ndarray, step: float = 0) -> np.ndarray:
    """A track's number from 0 for each of [N, 4] xywh boxes, given when each is seen.

    `step` is the time between the frames that were looked at, which is no gap.
    """
    numbers, count = np.empty(len(boxes), np.int64), 0
    tracks: list[_Track] = []
    order = np.argsort(seconds, kind="stable")
    times, starts = np.unique(seconds[order], return_index=True)
    for time, rows in zip(times, np.split(order, starts[1:]), strict=False):
        tracks = [track for track in tracks if time - track.time <= _LONGEST_GAP_SECONDS + step]
        expected = np.reshape([track.expected(time) for track in tracks], (-1, 4))
        sure, doubted = _assign(overlaps(_widened(expected), _widened(boxes[rows])))
        started = []
        for place, row in enumerate(rows):
            if place in sure:
                tracks[sure[place]].move(time, boxes[row])
                numbers[row] = tracks[sure[place]].number
            else:
                started.append(_Track(count, time, boxes[row]))
                numbers[row], count = count, count + 1
        tracks = [track for place, track in enumerate(tracks) if place not in doubted] + started
    return numbers


def _assign(overlap: np.ndarray) -> tuple[dict[int, int], set[int]]:
    """From [tracks, boxes] overlaps: the track of each box that surely has one, and the tracks to end."""
    overlap = np.where(overlap >= _LEAST_OVERLAP, overlap, 0)
    tracks, boxes = linear_sum_assignment(overlap, maximize=True)
    best = overlap[tracks, boxes].sum()
    sure, doubted = {}, set()
    for track, box in zip(tracks.tolist(), boxes.tolist(), strict=True):
        if not overlap[track, box]:
            continue
        without = overlap.copy()
        without[track, box] = 0
        if best - without[linear_sum_assignment(without, maximize=True)].sum() >= _LEAST_LEAD:
            sure[box] = track
        else:
            doubted |= set(np.flatnonzero(overlap[:, box]).tolist())
    return sure, doubted - set(sure.values())


def _widened(boxes: np.ndarray) -> np.ndarray:
    return np.hstack([boxes[:, :2] - _MARGIN * boxes[:, 2:], (1 + 2 * _MARGIN) * boxes[:, 2:]])
