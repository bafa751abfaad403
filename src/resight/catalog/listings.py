"""A catalogue in plain text, for a terminal."""

from collections.abc import Sequence
from datetime import datetime

import pandas as pd

from resight.catalog import browsing
from resight.catalog.editing import counted
from resight.catalog.guesses import open_guesses
from resight.catalog.photos import missing_photos
from resight.catalog.store import Store
from resight.data.catalog_file import NUMBER, path_from
from resight.data.keys import frames_of


def overview(store: Store) -> str:
    counts = {name.capitalize(): f"{count:,}" for name, count in browsing.counts(store).items()}
    markings = "with" if "markings" in store.fingerprints else "without"
    lines = counts | {"Model": f"{store.model}, {markings} markings" if store.fingerprints else "none yet"}
    if missing := missing_photos(store):
        lines["Missing"] = f"{counted(len(missing), 'photo')}, such as {missing[0]}. Use relink to find them."
    return _aligned(list(lines.items()))


def individuals_text(store: Store) -> str:
    rows = [
        (found.name, found.sightings, (found.first_seen or "")[:10], (found.last_seen or "")[:10])
        for found in browsing.individuals(store)
    ]
    return _table(("name", "sightings", "first seen", "last seen"), rows, "No individual has a name yet.")


def sightings_text(store: Store, identity: str | None) -> str:
    """Those of an individual, or else the unnamed ones."""
    guesses = {
        guess.sighting: guess.identity + ("" if guess.probability is None else f" ({guess.probability:.0%})")
        for guess in reversed(open_guesses(store))
    }
    rows = [
        (
            found.number,
            (found.details["date"] or "").removesuffix("T00:00:00").replace("T", " "),
            found.details["site"],
            found.details["side"],
            guesses.get(found.number),
            path_from(store.home, found.file),
            None if found.frame is None else str(found.frame),
            found.own_columns.get("track"),
            found.bbox and _box_text(found.bbox),
        )
        for found in browsing.sightings(store, identity, unnamed=identity is None)
    ]
    headers = ("sighting", "date", "site", "side", "guess", "photo", "frame", "track", "box")
    return _table(headers, rows, "Every sighting has a name.")


def log_text(store: Store, last: int) -> str:
    rows = [
        (
            decision.number,
            f"{datetime.fromisoformat(decision.time).astimezone():%Y-%m-%d %H:%M}",
            decision.summary + (f" (Undone by {decision.undone_by}.)" if decision.undone_by else ""),
        )
        for decision in reversed(browsing.decisions(store, limit=last))
    ]
    return _table(("decision", "time", "what"), rows, "Nothing has been decided yet.")


def hits_text(hits: pd.DataFrame) -> str:
    """What `search` found."""
    cells = hits.reindex(columns=["score", NUMBER, "identity", "date", "site", "path", "bbox"])
    cells["score"], cells["date"] = (
        hits["score"].map("{:.3f}".format),
        cells["date"].astype("string").str[:10],
    )
    cells["bbox"] = [isinstance(box, tuple) and _box_text(box) for box in cells["bbox"]]
    cells["frame"] = [frame is not None and str(frame) for frame in frames_of(hits)]
    headers = ("score", "sighting", "individual", "date", "site", "photo", "box", "frame")
    return _table(headers, cells.astype(object).where(cells.notna(), None).to_numpy().tolist(), "Nothing.")


def _box_text(box: tuple[float, ...]) -> str:
    return f"[{', '.join(f'{value:g}' for value in box)}]"


def _table(headers: Sequence[str], rows: Sequence[Sequence[object]], if_empty: str) -> str:
    filled = [place for place in range(len(headers)) if any(row[place] for row in rows)]
    return _aligned([[row[place] for place in filled] for row in (headers, *rows)]) if rows else if_empty


def _aligned(rows: Sequence[Sequence[object]]) -> str:
    cells = [[str(cell or "") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
