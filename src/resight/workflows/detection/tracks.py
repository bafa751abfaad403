"""The tracks of a table of boxes."""

from itertools import count

import numpy as np
import pandas as pd

from resight.data.keys import frames_of, playing_order, track_codes
from resight.data.opening import UnreadablePicture, explaining
from resight.data.sampling import few_of
from resight.data.table import FILE, is_empty
from resight.data.videos import contents_of
from resight.messages import say


def with_tracks(table: pd.DataFrame) -> pd.DataFrame:
    """Number the tracks of the boxes in videos that have none, from 1 across the table."""
    frames = pd.Series(frames_of(table), dtype=object)
    if frames.isna().all():
        return table
    from resight.matching.tracking import link  # photos need not wait for SciPy

    tracks = table.reindex(columns=["track"])["track"].astype(object)
    taken = set(tracks.dropna())
    labels = (label for label in map(str, count(1)) if label not in taken)
    loose = frames.notna() & tracks.isna() & ~is_empty(table)
    frames_by_file = frames.dropna().groupby(table[FILE])
    for file, rows in table[loose].groupby(FILE, sort=False):
        try:
            with explaining(file):
                seconds = contents_of(file).seconds
                contents_of(file).require(frames[rows.index].max())
        except UnreadablePicture as fault:  # only boxes that came with the table have not been read yet
            say(f"Not linked into tracks: {fault}")
            continue
        looked_at = np.unique(frames_by_file.get_group(file).astype(int))
        step = np.median(np.diff(seconds.take(looked_at, mode="clip"))) if len(looked_at) > 1 else 0
        numbers = link(seconds[frames[rows.index].astype(int)], np.array(rows["bbox"].tolist()), float(step))
        names = [next(labels) for _ in range(numbers.max() + 1)]
        tracks[rows.index] = [names[number] for number in numbers]
    return table.assign(track=tracks.where(tracks.notna(), None))


def thinned(table: pd.DataFrame) -> pd.DataFrame:
    """With only a few rows of each track, spread evenly over it."""
    order = playing_order(table)
    kept = np.ones(len(table), bool)
    for track, places in pd.Series(order).groupby(track_codes(table)[order]):
        if track >= 0:
            kept[np.setdiff1d(places, few_of(places.to_numpy()))] = False
    return table[kept].reset_index(drop=True)
