"""Rows that name a video but no frame, turned into a row for each of a few frames a second."""

import numpy as np
import pandas as pd

from resight.data.keys import frames_of
from resight.data.opening import UnreadablePicture, explaining
from resight.data.photos import is_video
from resight.data.table import FILE
from resight.data.videos import contents_of
from resight.messages import say

FEW_FRAMES = 8  # of a track in a catalogue; more would add room and reviewing, and hardly a new view


def whole_videos(table: pd.DataFrame) -> np.ndarray:
    """A mask of the rows that name a video and no frame of it."""
    pairs = zip(table[FILE].tolist(), frames_of(table), strict=True)
    return np.array([frame is None and is_video(file) for file, frame in pairs], bool)


def with_sampled_frames(table: pd.DataFrame, per_second: float, few: bool = False) -> pd.DataFrame:
    whole = whole_videos(table)
    if not whole.any():
        return table
    frames = table["frame"].tolist() if "frame" in table else [None] * len(table)
    chosen = [
        _sample(file, per_second, few) if is_whole else [frame]
        for file, frame, is_whole in zip(table[FILE], frames, whole, strict=True)
    ]
    table = table.iloc[np.repeat(np.arange(len(table)), list(map(len, chosen)))].reset_index(drop=True)
    return table.assign(frame=pd.Series([frame for some in chosen for frame in some], dtype=object))


def with_videos_as_tracks(table: pd.DataFrame, few: bool) -> pd.DataFrame:
    """As a photo without a box shows one animal, so does a video without boxes."""
    whole = whole_videos(table)
    if not whole.any():
        return table
    frames = f"up to {FEW_FRAMES} whole frames" if few else "a whole frame a second"
    say(
        f"Taking {whole.sum():,} video(s) without boxes, such as {table['path'][whole].iloc[0]}, as one "
        f"animal each, in {frames}. `resight detect` finds the animals in uncropped videos."
    )
    tracks = table.get("track", pd.Series(None, table.index, object))
    return with_sampled_frames(table.assign(track=tracks.mask(whole & tracks.isna(), "whole")), 1, few)


def few_of(frames: np.ndarray) -> np.ndarray:
    """From the middle of each of FEW_FRAMES stretches, because an animal is cut off at both ends."""
    count = min(len(frames), FEW_FRAMES)
    return frames[((np.arange(count) + 0.5) * len(frames) / count).astype(int)]


def _sample(file: str, per_second: float, few: bool) -> list[int]:
    """The first frame of each interval. By time, because the frame rate may vary."""
    try:
        with explaining(file):
            contents = contents_of(file)
    except UnreadablePicture:
        return [0]  # whoever decodes the row reports it
    if contents.is_cut_off:
        say(f"{file} is cut off. Only its first {contents.seconds[-1]:.1f} seconds are read.")
    # Containers round their timestamps, some to a millisecond.
    frames = np.unique(np.floor((contents.seconds + 1e-3) * per_second), return_index=True)[1]
    return (few_of(frames) if few else frames).tolist()
