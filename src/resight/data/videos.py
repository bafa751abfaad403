"""Frames of a video by number: 0 is the first that a player shows, whatever the frame rate."""

import math
import struct
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from resight.data.opening import TURNS, check_size
from resight.extras import need

# Only containers that hold their own pictures: a playlist would have FFmpeg open other files or addresses.
_LOCAL_ONLY = {"protocol_whitelist": "file", "format_whitelist": "mov,matroska,avi,asf,mpeg,mpegts,mpegvideo"}
_RECENT_BYTES = 48 * 2**20
_ORIENTATIONS = {  # from the signs of a display matrix to the EXIF orientation that means the same
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}


@dataclass(frozen=True)
class Contents:
    """What a video holds, from its first frame and one pass over its packets that decodes nothing."""

    stored_size: tuple[int, int]  # width and height, in square pixels
    turn: int  # as an EXIF orientation
    seconds: np.ndarray  # when each frame is shown, from 0
    stamps: np.ndarray | None  # each frame's timestamp; None where only counting from the start is exact
    keyframes: np.ndarray  # the numbers of the frames to seek to
    is_cut_off: bool  # its header promises more frames
    tags: dict[str, str]  # the camera's notes, such as when it began

    @property
    def size(self) -> tuple[int, int]:
        """Width and height as shown."""
        return self.stored_size[::-1] if self.turn >= 5 else self.stored_size

    def require(self, number: int) -> None:
        if not 0 <= number < len(self.seconds):
            raise _past_the_end(len(self.seconds))


def contents_of(file: str) -> Contents:
    status = Path(file).stat()
    if not status.st_size:
        raise ValueError("the file is empty")
    return _contents(file, status.st_size, status.st_mtime_ns)


class Video:
    """Cheapest when asked for frames in order. For one thread at a time."""

    def __init__(self, file: str) -> None:
        self.file, self.contents = file, contents_of(file)
        width, height = self.contents.size
        self._recent: deque[tuple[int, Any]] = deque(maxlen=max(1, _RECENT_BYTES // (2 * width * height)))
        self._shown: tuple[int, Image.Image] | None = None
        self._container: Any = None
        self._frames: Iterator[tuple[int, Any]] = iter(())

    @property
    def earliest(self) -> int:
        """The first frame that it can give without going back."""
        return self._recent[0][0] if self._recent else 0

    def frame(self, number: int) -> Image.Image:
        """Upright, in square pixels, and full-range RGB."""
        if self._shown is None or self._shown[0] != number:
            self.contents.require(number)
            frame = next((frame for at, frame in self._recent if at == number), None)
            self._shown = number, self._as_shown(self._decode_up_to(number) if frame is None else frame)
        return self._shown[1]

    def close(self) -> None:
        self._recent.clear()
        if self._container is not None:
            self._container.close()

    def _decode_up_to(self, number: int) -> Any:
        keyframes = self.contents.keyframes
        start = int(keyframes[np.searchsorted(keyframes, number, "right") - 1])
        if not self._recent or not start - 1 <= self._recent[-1][0] < number:
            self._start_at(start)
        for at, frame in self._frames:
            self._recent.append((at, frame))
            if at == number:
                return frame
            if at > number:
                break
        if self.contents.stamps is None:
            raise _past_the_end(self._recent[-1][0] + 1 if self._recent else 0)
        raise ValueError("some of its frames are damaged")

    def _start_at(self, keyframe: int) -> None:
        stamps = self.contents.stamps
        if self._container is None or keyframe == 0:
            self.close()
            self._container = _open(self.file)
        self._recent.clear()
        if stamps is None:
            self._frames = enumerate(_decoded(self._container))
            return
        if keyframe:
            self._container.seek(int(stamps[keyframe]), stream=_stream(self._container))
        self._frames = _numbered(_decoded(self._container), stamps)

    def _as_shown(self, frame: Any) -> Image.Image:
        if frame.is_corrupt:
            raise ValueError("some of its frames are damaged")
        width, height = self.contents.stored_size
        # A new reformatter, because a frame's own would stay in memory with it, threads and all.
        reformatter = need("av.video.reformatter", "video").VideoReformatter()
        rgb = reformatter.reformat(frame, width, height, "rgb24", interpolation="BICUBIC", threads=1)
        image = Image.fromarray(rgb.to_ndarray())
        if frame.interlaced_frame:  # the other lines show another moment, and would stripe whatever moves
            field = Image.fromarray(rgb.to_ndarray()[::2])
            image = field.resize(image.size, Image.Resampling.BICUBIC)
        return image.transpose(TURNS[self.contents.turn]) if self.contents.turn > 1 else image


def _past_the_end(count: int) -> ValueError:
    """Without the number that was asked for, so that a short video is named only once."""
    return ValueError(f"the frames after {count - 1} are missing; the video ends or is cut off there")


def _open(file: str) -> Any:
    av = need("av", "video")
    try:
        container = av.open(f"file:{file}", container_options=_LOCAL_ONLY)
    except (ValueError, EOFError):
        raise ValueError("it is cut off, or not a video of a known kind") from None
    stream = _stream(container)
    if stream is None or stream.codec_context is None:
        raise ValueError("it holds no pictures of a known kind")
    check_size(stream.codec_context.width, stream.codec_context.height)
    stream.codec_context.thread_type = "AUTO"
    return container


def _stream(container: Any) -> Any:
    return container.streams.best("video")


def _decoded(container: Any) -> Iterator[Any]:
    """A damaged packet costs its own frame, as in a player, and not the rest of the video."""
    fault = need("av", "video").FFmpegError
    for packet in container.demux(_stream(container)):
        with suppress(fault):
            yield from () if packet.is_corrupt else packet.decode()


def _numbered(frames: Iterator[Any], stamps: np.ndarray) -> Iterator[tuple[int, Any]]:
    for frame in frames:
        number = len(stamps) if frame.pts is None else int(np.searchsorted(stamps, frame.pts))
        if number < len(stamps) and stamps[number] == frame.pts:
            yield number, frame


@lru_cache(maxsize=64)
def _contents(file: str, *_version: int) -> Contents:
    with _open(file) as container:
        stream, first = _stream(container), next(_decoded(container), None)
        if first is None:
            raise ValueError("none of its frames can be decoded")
        size = max(1, round(first.width * (stream.sample_aspect_ratio or 1))), first.height
        check_size(*size)
        # Matroska's date is in UTC, and says when a program wrote the file.
        tags = {} if "matroska" in container.format.name else dict(container.metadata)
    with _open(file) as container:
        return Contents(size, _turn(first), *_timeline(container, file, first.pts), tags)


def _turn(frame: Any) -> int:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 1
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    first, second, third, fourth = (round(value / (math.hypot(a, b) or 1)) for value in (a, b, c, d))
    return _ORIENTATIONS.get((first, second, third, fourth), 1)


def _timeline(
    container: Any, file: str, first_stamp: int | None
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray, bool]:
    """The seconds, stamps, keyframes and is_cut_off of `Contents`."""
    stream, kinds = _stream(container), container.format.name.split(",")
    whole = (packet for packet in container.demux(stream) if packet.size and not packet.is_corrupt)
    shown, decoded, keys = zip(*((p.pts, p.dts, p.is_keyframe) for p in whole), strict=True)
    # An AVI's header counts ticks, and a camera may leave some without a frame.
    promised = len(stream.index_entries) if "mov" in kinds else 0
    is_cut_off = len(shown) < promised or ("avi" in kinds and (decoded[-1] or 0) + 1 < 0.9 * stream.frames)
    is_cut_off |= "matroska" in kinds and _segment_is_cut_off(file)
    # Other containers guess the timestamps of reordered frames, or seek only roughly.
    stamped = "mov" in kinds or "matroska" in kinds or ("avi" in kinds and all(keys))
    if not stamped or None in shown or len(set(shown)) < len(shown) or first_stamp not in shown:
        return _rough_seconds(stream, shown, decoded), None, np.zeros(1, int), is_cut_off
    stamps = np.sort(shown)
    stamps = stamps[stamps >= first_stamp]  # a clip that was trimmed keeps frames that it does not show
    if is_cut_off:
        stamps = stamps[stamps <= max(decoded[-1] or 0, stamps[0])]  # past this, a cut-off file has gaps
    keyframes = np.union1d([0], np.flatnonzero(np.isin(stamps, np.compress(keys, shown))))
    return (stamps - stamps[0]) * float(stream.time_base), stamps, keyframes, is_cut_off


def _segment_is_cut_off(file: str) -> bool:
    """Matroska says how many bytes follow its header, in a number whose leading zeros give its length."""
    with Path(file).open("rb") as stream:
        head = stream.read(1024)
    before, segment, rest = head.partition(b"\x18\x53\x80\x67")
    if not rest:
        return False
    length = 9 - rest[0].bit_length()
    unknown = 2 ** (7 * length) - 1  # as in a live recording
    size = int.from_bytes(rest[:length]) & unknown
    return size != unknown and len(before + segment) + length + size > Path(file).stat().st_size


def _rough_seconds(stream: Any, *clocks: tuple[int | None, ...]) -> np.ndarray:
    """By the first clock that gives each packet a time of its own, or else by the nominal rate."""
    for ticks in clocks:
        if len(set(ticks) - {None}) == len(ticks):
            ordered = np.sort(np.array(ticks))
            return (ordered - ordered[0]) * float(stream.time_base)
    return np.arange(len(clocks[0])) / float(stream.guessed_rate or stream.average_rate or 25)
