"""From a name to the individual that has it."""

import sqlite3
from difflib import get_close_matches
from itertools import count

from resight.catalog.editing import Edit
from resight.catalog.store import Store
from resight.data import cells
from resight.errors import InputError

_LONGEST_NAME = 200


def checked_name(name: str) -> str:
    """Names follow the rules of a table's identities, so that each comes back from an export unchanged."""
    tidied = cells.text(name)
    if tidied is None:
        raise InputError(f"'{name}' cannot be a name, because in a table it means that there is none.")
    if len(tidied) > _LONGEST_NAME or any(
        letter < " " or "\ud800" <= letter <= "\udfff" for letter in tidied
    ):
        raise InputError(f"A name is one line of at most {_LONGEST_NAME} characters, unlike {tidied[:40]!r}.")
    return tidied


def holder(store: Store, name: str) -> sqlite3.Row | None:
    """The individual that has this name, in any letter case."""
    query = "SELECT * FROM individuals WHERE folded = ? AND sightings > 0"
    return next(iter(store.rows(query, name.casefold())), None)


def is_name(store: Store, name: str) -> bool:
    found = holder(store, name)
    return found is not None and found["name"] == name


def former(store: Store, name: str) -> sqlite3.Row | None:
    """The individual that had this name until a rename or merge. `former` is the row that says so."""
    query = """SELECT now.*, was.id AS former FROM individuals was JOIN individuals now ON now.id = was.became
        WHERE was.folded = ? AND was.became IS NOT NULL AND now.sightings > 0 ORDER BY was.id DESC"""
    return next(iter(store.rows(query, name.casefold())), None)


def existing(store: Store, name: str) -> sqlite3.Row:
    name = checked_name(name)
    found = holder(store, name)
    if found and found["name"] == name:
        return found
    if not found and (now := former(store, name)):
        raise InputError(f"There is no individual '{name}' any more: it is now '{now['name']}'.")
    names = [row["name"] for row in store.rows("SELECT name FROM individuals WHERE sightings > 0")]
    close = [found["name"]] if found else get_close_matches(name, names, 1)
    hint = f"Did you mean '{close[0]}'?" if close else "`resight catalog list` shows the names."
    raise InputError(f"There is no individual '{name}'. {hint}")


def existing_or_new(edit: Edit, name: str) -> int:
    name = checked_name(name)
    if (found := holder(edit.store, name)) is None:
        if now := former(edit.store, name):
            edit.check_fresh("individuals", now["former"])
        # Not logged: it vanishes with its last sighting, whichever decision takes that away.
        return edit.insert("individuals", {"name": name, "folded": name.casefold()}, logged=False)
    if found["name"] != name:
        raise InputError(
            f"'{name}' differs only in letter case from '{found['name']}' in the catalogue. "
            "Spell them alike if they are one individual, or choose another name if they are two."
        )
    edit.check_fresh("individuals", found["id"])  # the name may have passed to another animal
    return found["id"]


def unused_name(store: Store) -> str:
    """N0001 and so on, for a new individual that nobody has named."""
    first = store.value("SELECT coalesce(max(id), 0) + 1 FROM individuals")
    names = (f"N{number:04}" for number in count(first))
    return next(name for name in names if not holder(store, name) and not former(store, name))


def rejections_of(store: Store, sighting: int, name: str) -> list[int]:
    """The rows which say that the sighting is not this individual, or one that was merged into it."""
    query = """SELECT r.id FROM rejections r JOIN individuals was ON was.id = r.individual
        LEFT JOIN individuals now ON now.id = was.became
        WHERE sighting = ? AND coalesce(now.folded, was.folded) = ?"""
    return [row["id"] for row in store.rows(query, sighting, name.casefold())]
