"""Which of the boxes that a detector finds enter a catalogue."""

import pandas as pd

from resight.catalog.contents import file_digest_in
from resight.catalog.photos import held_photos
from resight.catalog.store import Store
from resight.data.copies import file_digests
from resight.data.sampling import FEW_FRAMES
from resight.data.table import FILE, is_empty
from resight.messages import say
from resight.workflows.detection.finding import find_boxes, summary
from resight.workflows.detection.settings import Detection
from resight.workflows.detection.tracks import thinned


def boxes_to_enter(table: pd.DataFrame, detection: Detection, store: Store | None) -> pd.DataFrame:
    table = table if store is None else _not_held(table, store)
    if table.empty:
        return table
    table = find_boxes(table, detection)
    empty = is_empty(table)
    example = f", such as {table['path'][empty].iloc[0]}. Those are not added" if empty.any() else ""
    say(f"Found {summary(table)}{example}.")
    kept = thinned(table[~empty])
    if len(kept) < (~empty).sum():
        say(f"Keeping {len(kept):,} of the boxes: at most {FEW_FRAMES} of each track.")
    return kept


def _not_held(table: pd.DataFrame, store: Store) -> pd.DataFrame:
    """A second search would add each animal again, in a slightly different box."""
    held = {file_digest_in(photo["content"]) for photo in held_photos(store)}
    unboxed = table.reindex(columns=["bbox"])["bbox"].isna()
    files = [file for file, digest in file_digests(table[FILE][unboxed].unique()).items() if digest in held]
    if files:
        say(f"Passed over {len(files):,} file(s) that the catalogue holds already, such as {files[0]}.")
    return table[~(unboxed & table[FILE].isin(files))]
