"""How often linking swaps two animals: python benchmarks/tracking.py koi.csv [DETECTOR SECONDS]

The table needs one video, `identity` and `split`. Alone, it links the true boxes, and each rate is the mean
over every choice of first frame. With a detector, it searches the first seconds of the queries' frames.
"""

import sys

import numpy as np

import resight
from resight.data.boxes import overlaps
from resight.data.keys import codes
from resight.data.reading import read_dataset
from resight.data.sampling import with_sampled_frames
from resight.data.table import FILE, is_empty
from resight.data.videos import contents_of
from resight.matching.tracking import link


def swaps(names, tracks):
    return sum(np.count_nonzero(np.diff(names[tracks == track])) for track in set(tracks))


def link_true_boxes(table, seconds):
    print("split    frames/s  boxes  identities  tracks  swaps")
    for split, rows in table.groupby("split"):
        frames, names = rows["frame"].to_numpy(int), codes(rows, "identity")
        boxes = np.array(rows["bbox"].tolist())
        for stride in (1, 6, 12, 24):
            step, counts = stride * np.diff(seconds).mean(), []
            for seen in (frames % stride == first for first in range(stride)):
                tracks = link(seconds[frames[seen]], boxes[seen], step)
                counts.append(
                    (seen.sum(), len(set(names[seen])), tracks.max() + 1, swaps(names[seen], tracks))
                )
            means = np.mean(counts, axis=0)
            print("{:<9}{:8.0f}{:7.0f}{:12.1f}{:8.1f}{:7.2f}".format(split, 1 / step, *means))


def link_found_boxes(table, seconds, detector, length):
    frames = with_sampled_frames(table[["path", FILE]][:1], 4)
    since = seconds[frames["frame"].astype(int)] - seconds[table["frame"][table["split"] == "query"].min()]
    frames = frames[(since >= 0) & (since < length)]
    found = resight.detect(frames, detector=detector)
    found, true = found[~is_empty(found)], table[table["frame"].isin(frames["frame"])]
    overlap = overlaps(np.array(found["bbox"].tolist()), np.array(true["bbox"].tolist()))
    overlap *= found["frame"].to_numpy()[:, None] == true["frame"].to_numpy()
    hit = overlap.max(axis=1) >= 0.5
    names = codes(true, "identity")[overlap.argmax(axis=1)]
    print(
        f"{len(frames)} frames, {len(true)} true boxes, {(overlap >= 0.5).any(axis=0).sum()} of them found; "
        f"{(~hit).sum()} other boxes; {found['track'].nunique()} tracks, "
        f"{swaps(names[hit], codes(found, 'track')[hit])} swaps"
    )


table = read_dataset(sys.argv[1]).table.sort_values("frame")
seconds = contents_of(table[FILE].iloc[0]).seconds
if sys.argv[2:]:
    link_found_boxes(table, seconds, sys.argv[2], float(sys.argv[3]))
else:
    link_true_boxes(table, seconds)
