"""Getting many frames out of videos without decoding any of them twice."""

import tempfile
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack

import numpy as np
from PIL import Image

from resight.data.opening import UnreadablePicture, explaining
from resight.data.videos import Video, contents_of
from resight.errors import InputError

_MOST_OPEN = 4
_MOST_BYTES_IN_MEMORY = 64 * 2**20

_paused: list[Video] = []  # they stay open where they were last read; the last used comes last
_one_reader = threading.RLock()  # FFmpeg uses every core by itself


def single_frame(file: str, number: int) -> Image.Image:
    """It costs only itself after the frame before it, and otherwise a seek."""
    with _one_reader:
        video = _resume(file, number)
        try:
            return video.frame(number)
        finally:
            _pause(video)


def _resume(file: str, number: int) -> Video:
    """Passes over one video that take turns, as for vectors and thumbnails, each keep their own place."""
    contents = contents_of(file)
    with _one_reader:
        before = [video for video in _paused if video.contents is contents and video.earliest <= number]
        if not before:
            return Video(file)
        return _paused.pop(_paused.index(max(before, key=lambda video: video.earliest)))


def _pause(video: Video) -> None:
    with _one_reader:
        _paused.append(video)
        if len(_paused) > _MOST_OPEN:
            _paused.pop(0).close()


def in_row_order(
    rows: Sequence[tuple[str, int]], render: Callable[[int, Image.Image], np.ndarray]
) -> Generator[np.ndarray | UnreadablePicture]:
    """`render(row, frame)` for each row of file and frame number, playing each video once.

    A row that the video reaches before its turn waits, rendered, in a temporary file.
    """
    queues: dict[str, deque[int]] = defaultdict(deque)
    for row in sorted(range(len(rows)), key=lambda row: rows[row][1]):
        queues[rows[row][0]].append(row)
    playing: dict[str, Video] = {}

    def play_next(file: str) -> None:
        row = queues[file].popleft()
        number = rows[row][1]
        result: np.ndarray | UnreadablePicture
        try:
            with explaining(file):
                video = playing.pop(file) if file in playing else _resume(file, number)
                playing[file] = video  # the last used comes last
                result = render(row, video.frame(number))
        except UnreadablePicture as fault:
            result = UnreadablePicture(str(fault))  # without the traceback, which holds the frame
        waiting.put(row, result)
        if not queues[file] and file in playing:
            _pause(playing.pop(file))

    def close_all() -> None:
        for video in playing.values():
            video.close()

    with ExitStack() as stack:
        waiting = _Waiting(stack.enter_context(tempfile.SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY)))
        stack.callback(close_all)
        for row, (file, _) in enumerate(rows):
            while row not in waiting.rows:
                crowded = file not in playing and len(playing) == _MOST_OPEN
                oldest = next(iter(playing), file)
                while crowded and queues[oldest]:
                    play_next(oldest)
                play_next(file)
            yield waiting.take(row)


class _Waiting:
    """Pictures of one shape in the slots of a file, which grows only when all of them are taken."""

    def __init__(self, store: tempfile.SpooledTemporaryFile) -> None:
        self.rows: dict[int, int | UnreadablePicture] = {}
        self._store, self._end = store, 0
        self._free: list[int] = []
        self._shape: tuple[int, ...] = ()

    def put(self, row: int, result: np.ndarray | UnreadablePicture) -> None:
        if isinstance(result, UnreadablePicture):
            self.rows[row] = result
            return
        self.rows[row] = place = self._free.pop() if self._free else self._end
        self._shape, self._end = result.shape, max(self._end, place + result.nbytes)
        try:
            self._store.seek(place)
            self._store.write(result.tobytes())
        except OSError as fault:
            raise InputError(
                f"Cannot keep video frames in {tempfile.gettempdir()}: {fault.strerror}. "
                "Set TMPDIR to a folder with more room, or sort the table by path and frame."
            ) from None

    def take(self, row: int) -> np.ndarray | UnreadablePicture:
        place = self.rows.pop(row)
        if isinstance(place, UnreadablePicture):
            return place
        pixels = np.empty(self._shape, np.uint8)
        self._store.seek(place)
        self._store.readinto(pixels.data)
        self._free.append(place)
        return pixels
