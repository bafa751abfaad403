"""What a table's copies, names and encounters come to, in a catalogue that has a history of its own."""

import sqlite3
from collections import defaultdict
from dataclasses import replace
from itertools import chain, count

from resight.catalog import names
from resight.catalog.editing import Edit, counted
from resight.catalog.entries import Claim, Entry
from resight.catalog.store import Store
from resight.errors import InputError


def without_copies(edit: Edit, entries: list[Entry]) -> list[Entry]:
    """One entry for the copies of a photo. Where they disagree on the name, none of them can be trusted."""
    copies = defaultdict(list)
    for entry in entries:
        copies[entry.digest].append(entry)
    distinct, clashes = [], []
    for alike in copies.values():
        named = {entry.claim.name: entry for entry in reversed(alike) if entry.claim.name}
        chosen = next(iter(named.values()), alike[0])
        if len(named) > 1:
            clashes.append(" and ".join(f"{entry.path} ('{name}')" for name, entry in named.items()))
            chosen = replace(alike[0], claim=Claim())
        distinct.append(chosen)
    if extra := len(entries) - len(distinct):
        edit.outcome.notes.append(f"Passed over {counted(extra, 'row')} repeating another's photo and box.")
    if clashes:
        edit.outcome.notes.append(
            f"Took no name for {counted(len(clashes), 'photo')} listed under several, such as {clashes[0]}. "
            "If a photo shows two animals, give each a box."
        )
    return distinct


def current_names(edit: Edit, entries: list[Entry], held: list[sqlite3.Row | None]) -> dict[str | None, str]:
    """What each name of the table is in the catalogue now, after any rename or merge."""
    owners, matches = defaultdict(set), {}
    for entry, sighting in zip(entries, held, strict=True):
        if entry.claim.name:
            owners[entry.claim.name].add(sighting["name"] if sighting else None)
            if entry.claim.is_match:
                matches[entry.claim.name] = entry.path
    current: dict[str | None, str] = {}
    for name, named_now in owners.items():
        current[name] = names.checked_name(name)
        if names.holder(edit.store, name):
            continue
        now = names.former(edit.store, name)
        # An old name alone proves nothing: next season's table may well call another animal 1.
        if now and (name in matches or now["name"] in named_now):
            current[name] = now["name"]
            edit.outcome.notes.append(f"Took '{name}' as '{now['name']}', which it has become.")
        elif now:
            edit.outcome.notes.append(
                f"'{name}' is taken as a new individual. An earlier '{name}' became '{now['name']}': "
                "merge the two if they are one."
            )
        elif name in matches:
            raise InputError(
                f"{matches[name]} is confirmed as '{name}', but the catalogue has nobody of that name. "
                "A spreadsheet may have changed it, as from 007 to 7: have identify write .xlsx."
            )
    return current


def encounter_labels(
    store: Store, entries: list[Entry], held: list[sqlite3.Row | None]
) -> dict[str | None, str]:
    """Tables number their encounters afresh, so a label that another encounter has gets a suffix."""
    labels: dict[str | None, str] = {}
    occasions: dict[str, set[tuple]] = defaultdict(set)
    for entry, sighting in zip(entries, held, strict=True):
        if label := entry.details["encounter"]:
            date = entry.details["date"]
            occasions[label] |= {(date[:10], entry.details["site"])} if date else set()
            if sighting and sighting["encounter"]:
                labels.setdefault(label, sighting["encounter"])
    query = "SELECT substr(date, 1, 10), site FROM sightings WHERE encounter = ?"
    for label in occasions.keys() - labels.keys():
        for candidate in chain([label], (f"{label} ({number})" for number in count(2))):
            taken = {tuple(row) for row in store.rows(query, candidate)}
            if (candidate == label or candidate not in occasions) and (not taken or taken & occasions[label]):
                labels[label] = candidate
                break
    return labels
