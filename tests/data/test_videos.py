import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from clips import HEIGHT, WIDTH, number_in, numbered_frame, write_video
from PIL import Image

from resight.data import playback, videos
from resight.data.copies import copy_groups, photo_digests, sighting_digest
from resight.data.images import (
    Picture,
    UnreadablePicture,
    decode,
    decode_all,
    pictures_of,
    thumbnail,
    upright_size,
)
from resight.data.keys import track_codes
from resight.data.reading import ReadOptions, read_dataset
from resight.data.times import frame_time
from resight.errors import InputError
from resight.inference.decoding import readable_pixels

SIZE = (HEIGHT, WIDTH)


@pytest.fixture
def decoded_frames(monkeypatch):
    """Grows by one for each frame that FFmpeg decodes. Only the last frame is remembered."""
    seen, decoded = [], videos._decoded
    monkeypatch.setattr(videos, "_RECENT_BYTES", 0)
    monkeypatch.setattr(videos, "_decoded", lambda file: (seen.append(1) or frame for frame in decoded(file)))
    return seen


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        *((f"v.{suffix}", "libx264") for suffix in ("mp4", "mkv", "avi", "mts")),
        *(("v.AVI", "mjpeg"), ("v.mov", "mpeg4"), ("v.wmv", "wmv2"), ("v.mpg", "mpeg2video")),
    ],
)
def test_single_frames_are_exact_in_any_order(tmp_path, decoded_frames, name, codec):
    file = write_video(tmp_path / name, codec=codec, rate=25)
    wanted = np.random.default_rng(0).permutation(40).tolist()
    assert [number_in(decode(Picture(file, frame=number), SIZE)) for number in wanted] == wanted


@pytest.mark.parametrize(("name", "codec"), [("v.mp4", "libx264"), ("v.MTS", "libx264"), ("v.wmv", "wmv2")])
def test_frames_are_counted_and_sampled_rightly_at_a_varying_rate(tmp_path, decoded_frames, name, codec):
    stamps = [*range(20), *range(20, 120, 5)]
    file = write_video(tmp_path / name, codec=codec, stamps=stamps)
    assert [number_in(thumbnail(Picture(file, frame=n), 64)) for n in (39, 21, 3, 30)] == [39, 21, 3, 30]
    assert read_dataset(file).table["frame"].tolist() == [0, 10, *range(20, 40, 2)]


def test_a_trimmed_clip_starts_with_the_first_frame_that_it_shows(tmp_path, decoded_frames):
    file = write_video(tmp_path / "v.mp4", stamps=list(range(-4, 36)))
    assert [number_in(decode(Picture(file, frame=n), SIZE)) for n in (35, 0, 17)] == [39, 4, 21]


def test_a_single_frame_costs_a_seek_and_the_next_only_itself(tmp_path, decoded_frames):
    file = write_video(tmp_path / "v.mp4", 100)
    assert upright_size(Picture(file, (4, 4, 100, 10), 83)) == (10, 60)
    for number in (83, 83, 84, 85):
        thumbnail(Picture(file, frame=number), 32)
    assert len(decoded_frames) == 1 + 6  # the first frame, for the size, and 80 to 85


def test_shuffled_rows_play_each_video_once(tmp_path, decoded_frames, monkeypatch):
    monkeypatch.setattr(playback, "_MOST_BYTES_IN_MEMORY", 10_000)
    files = [write_video(tmp_path / f"{n}.mp4", 20) for n in range(6)]
    Image.fromarray(numbered_frame(99)).save(tmp_path / "still.png")
    boxes = (None, (0, 24, 64, 24))
    pictures = [Picture(file, box, frame) for file in files for frame in range(20) for box in boxes]
    pictures += [Picture(tmp_path / "still.png")] * 5
    pictures = [pictures[row] for row in np.random.default_rng(0).permutation(len(pictures))]
    results = list(decode_all(pictures, SIZE))
    assert list(map(number_in, results)) == [99 if p.frame is None else p.frame for p in pictures]
    assert len(decoded_frames) == 6 * (1 + 20)
    assert all(np.array_equal(results[row], decode(pictures[row], SIZE)) for row in range(10))


@pytest.mark.parametrize(("degrees", "mirrored"), [(90, False), (-90, False), (180, False), (90, True)])
def test_a_turned_video_is_upright(tmp_path, degrees, mirrored):
    file = write_video(tmp_path / "v.mp4", 6, prepare=lambda s: s.set_display_rotation(degrees, mirrored))
    expected = np.rot90(numbered_frame(5), degrees // 90)[:, :: -1 if mirrored else 1]
    assert upright_size(Picture(file, frame=5)) == expected.shape[:2]
    assert np.abs(decode(Picture(file, frame=5), expected.shape[:2]) - expected.astype(int)).mean() < 8


def test_an_interlaced_frame_shows_one_moment(tmp_path):
    def interlace(stream):
        stream.codec_context.options = {"x264-params": "tff=1"}

    woven = numbered_frame(0b1111)
    woven[1::2] = numbered_frame(0b11110000)[1::2]
    pixels = decode(Picture(write_video(tmp_path / "v.mts", [woven] * 3, prepare=interlace), frame=1), SIZE)
    assert np.abs(pixels[20:] - numbered_frame(0b1111)[20:].astype(int)).mean() < 8


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [("v.mp4", "libx264", {"movflags": "faststart"}), ("v.avi", "mjpeg", {}), ("v.mkv", "libx264", {})],
)
def test_a_cut_off_video_is_read_as_far_as_it_goes_and_named(tmp_path, capsys, name, codec, options):
    file = Path(write_video(tmp_path / name, codec=codec, options=options))
    assert len(read_dataset(file).table) == 4 and "cut off" not in capsys.readouterr().err
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 4])
    assert 0 < len(read_dataset(file).table) < 4 and f"{name} is cut off" in capsys.readouterr().err


def test_tags_that_are_not_unicode_do_no_harm(tmp_path):
    def title(stream):
        stream.container.metadata["title"] = "TITLE"

    file = Path(write_video(tmp_path / "v.mov", 3, prepare=title))
    file.write_bytes(file.read_bytes().replace(b"TITLE", b"L\xe9a\xff\xfe"))
    assert number_in(decode(Picture(file, frame=2), SIZE)) == 2


def test_wide_pixels_become_square(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    picture = Picture(write_video(tmp_path / "v.mp4", 6, prepare=widen), frame=5)
    assert upright_size(picture) == (HEIGHT, 2 * WIDTH)
    assert number_in(thumbnail(picture, 500)) == 5


@pytest.mark.parametrize(("name", "codec"), [("v.mp4", "libx264"), ("v.webm", "libvpx-vp9")])
@pytest.mark.parametrize("colour_range", [1, 2])
def test_greys_keep_their_level_in_either_colour_range(tmp_path, name, codec, colour_range):
    def prepare(stream):
        stream.codec_context.color_range = colour_range

    file = write_video(tmp_path / name, [np.full((*SIZE, 3), 30, np.uint8)] * 3, codec, prepare=prepare)
    assert decode(Picture(file, frame=1), SIZE).mean() == pytest.approx(30, abs=3)


def test_faulty_videos_are_named_once_and_left_out(tmp_path, capsys):
    whole = write_video(tmp_path / "whole.mp4", 20)
    streamable = Path(write_video(tmp_path / "cut.mp4", options={"movflags": "faststart"}))
    streamable.write_bytes(streamable.read_bytes()[:-300])
    (tmp_path / "headless.mp4").write_bytes(Path(whole).read_bytes()[:900])
    (tmp_path / "empty.mp4").touch()
    names = ("whole", "cut", "headless", "empty", "missing")
    pictures = [Picture(str(tmp_path / f"{name}.mp4"), frame=n) for name in names for n in range(40)]
    read = dict(readable_pixels(pictures, SIZE))
    assert all(number_in(pixels) == pictures[row].frame for row, pixels in read.items())
    assert {*range(20), *range(40, 55)} <= read.keys() <= {*range(20), *range(40, 79)}
    said = capsys.readouterr().err
    assert [said.count(f"{name}.mp4") for name in names] == [1] * 5


def test_a_playlist_is_no_video(tmp_path):
    write_video(tmp_path / "real.mp4", 3)
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile real.mp4\n")
    with pytest.raises(UnreadablePicture, match="not a video of a known kind"):
        decode(Picture(tmp_path / "list.mp4", frame=0), SIZE)


def test_frames_are_not_copies_and_a_photos_digest_ignores_its_frame(tmp_path):
    video, photo = write_video(tmp_path / "v.mp4", 3), tmp_path / "p.png"
    Image.new("RGB", (8, 8)).save(photo)
    rows = pd.DataFrame({"path": [video] * 3 + [str(photo)] * 2, "frame": ["0", "1.0", 1, "A7", None]})
    table = read_dataset(rows).table
    assert [picture.frame for picture in pictures_of(table)] == [0, 1, 1, None, None]
    assert copy_groups(table).tolist() == pd.factorize(photo_digests(table))[0].tolist() == [0, 1, 1, 2, 2]
    assert sighting_digest(b"photo", (1, 2, 3, 4)) == "8bc19b63c9df60bb"


def test_videos_in_a_folder_become_tracks(tmp_path, capsys):
    for name in ("Ada/1.mp4", "Bo/1.mp4"):
        write_video(tmp_path / name, 25)
    table = read_dataset(tmp_path).table
    assert table["frame"].tolist() == [0, 10, 20, 0, 10, 20]
    assert table["identity"].tolist() == ["Ada"] * 3 + ["Bo"] * 3
    assert track_codes(table).tolist() == [0, 0, 0, 1, 1, 1]
    assert "2 video(s)" in capsys.readouterr().err


def test_videos_among_photos_are_read_only_for_detection(tmp_path, capsys, monkeypatch):
    for name in ("1.AVI", "live.MOV"):
        (tmp_path / name).touch()
    Image.new("RGB", (8, 8)).save(tmp_path / "live.jpg")
    detecting = ReadOptions(for_detection=True)
    assert read_dataset(tmp_path, detecting).table["path"].tolist() == ["1.AVI", "live.jpg"]
    assert "live.MOV" in capsys.readouterr().err
    monkeypatch.setitem(sys.modules, "av", None)
    table = read_dataset(tmp_path).table
    assert table["path"].tolist() == ["live.jpg"] and not {"frame", "track"} & set(table)
    assert "passed over 2 video(s)" in capsys.readouterr().err
    with pytest.raises(InputError, match=r"pip install.*video"):
        read_dataset(tmp_path, detecting)


@pytest.mark.parametrize(
    ("name", "tags", "expected"),
    [
        ("v.mp4", {}, "2024-03-28 23:00:01"),
        ("v.mov", {"com.apple.quicktime.creationdate": "2024-03-29T02:00:00+0300"}, "2024-03-29 02:00:01"),
        (
            "v.mp4",
            {"com.android.version": "14", "com.samsung.android.utc_offset": "-0330"},
            "2024-03-28 19:30:01",
        ),
        ("v.mp4", {"com.android.version": "14"}, "None"),
        ("v.mkv", {}, "None"),
    ],
)
def test_a_frame_has_local_time_or_none(tmp_path, name, tags, expected):
    def tag(stream):
        stream.container.metadata.update(tags | {"creation_time": "2024-03-28T23:00:00Z"})

    options = {"movflags": "use_metadata_tags"} if tags else {}
    assert str(frame_time(write_video(tmp_path / name, 11, prepare=tag, options=options), 10)) == expected


def test_tracks_of_frames_saved_as_photos_may_restart_for_each_video():
    rows = pd.DataFrame({"path": ["a/1.jpg", "a/2.jpg", "b/1.jpg"], "track": 1})
    cases = {"000": rows, "001": rows.assign(frame=[1, 2, 1]), "011": rows.assign(frame=1, video=[7, 8, 8])}
    for expected, table in cases.items():
        assert "".join(map(str, track_codes(read_dataset(table).table))) == expected


def test_empty_pictures_can_keep_their_place_in_a_table():
    rows = pd.DataFrame({"path": ["1.jpg", "2.jpg", "3.jpg"], "bbox": ["Empty", "1 2 3 4", None]})
    table = read_dataset(rows, ReadOptions(keep_empty=True)).table
    assert table["bbox"].tolist() == ["empty", (1, 2, 3, 4), None]


@pytest.mark.parametrize(
    ("row", "message"),
    [({"frame": -1}, "not a frame"), ({"frame": 1.5}, "not a frame"), ({"bbox": "1 2 3 4"}, "its frame")],
)
def test_unusable_frames_are_refused_by_row(row, message):
    with pytest.raises(InputError, match=f"row 0.*{message}"):
        read_dataset(pd.DataFrame([{"path": "v.mp4", **row}]))
