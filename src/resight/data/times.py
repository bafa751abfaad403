"""When photos were taken, and which of them form a burst."""

from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import pandas as pd
from PIL import ExifTags, Image

from resight.data.dates import parse_date
from resight.data.keys import frames_of, picture_codes, track_codes
from resight.data.opening import UnreadablePicture, explaining, opened
from resight.data.table import FILE
from resight.data.videos import contents_of

BURST_GAP = pd.Timedelta(minutes=1)


def exif_time(file: str) -> datetime | None:
    """The camera's clock at the shot. The plain DateTime tag is passed over, because editors rewrite it."""
    with suppress(UnreadablePicture), opened(file) as image:  # a damaged date counts as unreadable too
        # The base method, because PNG's decodes the whole picture.
        tags = Image.Image.getexif(image).get_ifd(ExifTags.IFD.Exif)
        written = tags.get(ExifTags.Base.DateTimeOriginal) or tags.get(ExifTags.Base.DateTimeDigitized)
        return parse_date(written, None)
    return None


def frame_time(file: str, frame: int) -> datetime | None:
    """The time that the camera wrote into the video, plus the frame's own."""
    with suppress(UnreadablePicture), explaining(file):
        contents = contents_of(file)
        start = _local_start(contents.tags)
        if start and start.year > 1970:  # a clock that was never set
            return start + timedelta(seconds=int(contents.seconds[frame]))
    return None


def _local_start(tags: dict[str, str]) -> datetime | None:
    """A camera trap writes its own clock, as in EXIF. A phone writes UTC, which may be another day."""
    if local := tags.get("com.apple.quicktime.creationdate"):
        return parse_date(local, None)
    start = parse_date(tags.get("creation_time", "").split(";")[0], None)  # a copied tag stands twice
    if start and (offset := tags.get("com.samsung.android.utc_offset")):
        return start + (datetime.strptime(offset, "%z").utcoffset() or timedelta())
    return None if any(tag.startswith(("com.android.", "com.apple.")) for tag in tags) else start


def with_exif_times(table: pd.DataFrame) -> pd.DataFrame:
    """Fill the blanks of `date` from the photos and videos."""
    dates = table["date"].tolist() if "date" in table else [None] * len(table)
    times = [
        date if pd.notna(date) else exif_time(file) if frame is None else frame_time(file, frame)
        for file, frame, date in zip(table[FILE], frames_of(table), dates, strict=True)
    ]
    return table.assign(date=pd.to_datetime(pd.Series(times, table.index, object)))


def bursts(table: pd.DataFrame) -> pd.Series:
    """A label for each row that has a time of day: its place and the start of its burst.

    The place is the site and camera, or the photo's folder where there is no site.
    """
    labels = pd.Series(None, table.index, object)
    known = table.reindex(columns=["site", "camera"]).astype(object).fillna("")
    folders = table[FILE].map(lambda file: str(Path(file).parent))
    places = known["site"].where(known["site"] != "", folders)
    dates = table["date"][table["date"] > table["date"].dt.normalize()]  # midnight is a day with no time
    used: set[str] = set()
    for (place, camera), times in dates.sort_values().groupby([places, known["camera"]]):
        for _, burst in times.groupby((times.diff() > BURST_GAP).cumsum()):
            label = " ".join(filter(None, (Path(place).name, camera, f"{burst.iloc[0]:%Y-%m-%d %H:%M:%S}")))
            while label in used:  # two folders of one name
                label += "+"
            used.add(label)
            labels[burst.index] = label
    return labels


def with_bursts_as_encounters(table: pd.DataFrame) -> pd.DataFrame:
    """Fill the blanks of `encounter`, but not in bursts that plainly show several animals."""
    labels = bursts(table)
    tracks = pd.Series(track_codes(table), table.index)
    several = (
        pd.Series(picture_codes(table), table.index).duplicated(keep=False)
        | (tracks.where(tracks >= 0).groupby(table[FILE]).transform("nunique") > 1)
        | (table["identity"].groupby(labels).transform("nunique") > 1)
    )
    labels = labels.where(~labels.isin(labels[several]), None)
    given = table.get("encounter", labels)
    return table.assign(encounter=given.where(given.notna(), labels))
