"""What a person can decide about sightings and individuals. Each function is one decision."""

import sqlite3
from collections.abc import Iterable, Mapping

from resight.catalog import names
from resight.catalog.contents import frame_in
from resight.catalog.editing import Edit, Outcome, counted, editing
from resight.catalog.store import Store
from resight.data import cells
from resight.data.catalog_file import DETAILS
from resight.data.dates import parse_date
from resight.errors import InputError


def name(store: Store, sightings: Iterable[int], identity: str | None, seen: int | None) -> Outcome:
    """Give sightings to an individual, known or new. With no `identity`, to a new one with a made-up name."""
    with editing(store, "name", seen) as edit:
        rows = _sightings(edit, sightings)
        identity = names.unused_name(store) if identity is None else names.checked_name(identity)
        status = "" if names.holder(store, identity) else ", a new individual"
        if sum(give_name(edit, row, identity) for row in rows):
            edit.outcome.summary = f"Named {_listed(rows)} '{identity}'{status}."
    return edit.outcome


def unname(store: Store, sightings: Iterable[int], seen: int | None) -> Outcome:
    """Take names away. That is also a rejection, so that adding the same table does not put them back."""
    with editing(store, "unname", seen) as edit:
        if rows := [row for row in _sightings(edit, sightings) if row["individual"] is not None]:
            edit.outcome.summary = f"Took the name from {_listed(rows)}."
        for row in rows:
            edit.update("sightings", row["id"], {"individual": None})
            add_rejection(edit, row["id"], row["individual"])
    return edit.outcome


def reject(store: Store, sighting: int, identity: str, seen: int | None) -> Outcome:
    with editing(store, "reject", seen) as edit:
        row, individual = edit.sighting(sighting), names.existing(store, identity)
        edit.check_fresh("individuals", individual["id"])
        if row["individual"] == individual["id"]:
            raise InputError(f"Sighting {sighting} is named '{identity}'. Take the name away instead.")
        if add_rejection(edit, row["id"], individual["id"]):
            edit.outcome.summary = f"Sighting {sighting} is not '{individual['name']}'."
    return edit.outcome


def split(
    store: Store, identity: str, sightings: Iterable[int], new_name: str | None, seen: int | None
) -> Outcome:
    with editing(store, "split", seen) as edit:
        rows, individual = _sightings(edit, sightings), names.existing(store, identity)
        if strangers := [row for row in rows if row["individual"] != individual["id"]]:
            raise InputError(f"'{identity}' does not have {_listed(strangers)}.")
        if len(rows) == individual["sightings"]:
            raise InputError(f"Those are all the sightings of '{identity}'. Use rename instead.")
        new_name = names.unused_name(store) if new_name is None else names.checked_name(new_name)
        if taken := names.holder(store, new_name):
            raise InputError(f"'{taken['name']}' exists already. To move sightings there, use name.")
        for row in rows:
            give_name(edit, row, new_name)
            add_rejection(edit, row["id"], individual["id"])
        edit.outcome.summary = f"Split {_listed(rows)} from '{individual['name']}' as '{new_name}'."
    return edit.outcome


def rename(store: Store, identity: str, new_name: str, seen: int | None) -> Outcome:
    with editing(store, "rename", seen) as edit:
        individual, new_name = names.existing(store, identity), names.checked_name(new_name)
        taken = names.holder(store, new_name)
        if taken and taken["id"] != individual["id"]:
            raise InputError(f"'{taken['name']}' exists already. If the two are one animal, use merge.")
        if edit.update("individuals", individual["id"], {"name": new_name, "folded": new_name.casefold()}):
            was = {"name": individual["name"], "folded": individual["folded"], "became": individual["id"]}
            edit.insert("individuals", was)
            edit.outcome.summary = f"Renamed '{individual['name']}' to '{new_name}'."
    return edit.outcome


def merge(store: Store, identity: str, into: str, seen: int | None) -> Outcome:
    with editing(store, "merge", seen) as edit:
        leaving, staying = names.existing(store, identity), names.existing(store, into)
        if leaving["id"] == staying["id"]:
            raise InputError(f"A merge takes two individuals, and both of these are '{into}'.")
        for individual in (leaving, staying):
            edit.check_fresh("individuals", individual["id"])
        for row in store.rows("SELECT id FROM sightings WHERE individual = ?", staying["id"]):
            edit.check_fresh("sightings", row["id"])
        rows = store.rows("SELECT * FROM sightings WHERE individual = ?", leaving["id"])
        for row in rows:
            give_name(edit, row, staying["name"])
        for row in store.rows("SELECT id FROM individuals WHERE ? IN (id, became)", leaving["id"]):
            edit.update("individuals", row["id"], {"became": staying["id"]})
        edit.outcome.summary = (
            f"Merged '{leaving['name']}' ({counted(len(rows), 'sighting')}) into '{staying['name']}'."
        )
    return edit.outcome


def remove(store: Store, sightings: Iterable[int], seen: int | None) -> Outcome:
    with editing(store, "remove", seen) as edit:
        rows = _sightings(edit, sightings)
        for row in rows:
            edit.delete("sightings", row["id"])
        edit.outcome.summary = f"Removed {_listed(rows)}."
    return edit.outcome


def correct(
    store: Store, sightings: Iterable[int], details: Mapping[str, object], seen: int | None
) -> Outcome:
    values = {column: _detail(column, value) for column, value in details.items()}
    with editing(store, "correct", seen) as edit:
        rows = _sightings(edit, sightings)
        if sum(edit.update("sightings", row["id"], values) for row in rows):
            edit.outcome.summary = f"Corrected the {' and '.join(values)} of {_listed(rows)}."
    return edit.outcome


def give_name(edit: Edit, sighting: sqlite3.Row, identity: str) -> bool:
    """Returns whether the sighting had another name, or none."""
    individual = names.existing_or_new(edit, identity)
    query = """SELECT file, content FROM sightings s JOIN photos p ON p.id = photo
        WHERE photo = ? AND individual = ? AND s.id != ?"""
    if twins := edit.store.rows(query, sighting["photo"], individual, sighting["id"]):
        frame = frame_in(twins[0]["content"])
        place = twins[0]["file"] if frame is None else f"frame {frame} of {twins[0]['file']}"
        raise InputError(
            f"'{identity}' would be in {place} twice, and two animals in one photo are never one "
            "individual. Give one of them another name or none, or remove it."
        )
    for rejection in names.rejections_of(edit.store, sighting["id"], identity):
        edit.check_fresh("rejections", rejection)
        edit.delete("rejections", rejection)
    return edit.update("sightings", sighting["id"], {"individual": individual})


def add_rejection(edit: Edit, sighting: int, individual: int) -> bool:
    query = "SELECT id FROM rejections WHERE sighting = ? AND individual = ?"
    if is_new := not edit.store.rows(query, sighting, individual):
        edit.insert("rejections", {"sighting": sighting, "individual": individual})
    return is_new


def _detail(column: str, value: object) -> str | None:
    if column not in DETAILS:
        raise InputError(f"'{column}' cannot be corrected. These can: {', '.join(DETAILS)}.")
    if column == "side" and cells.text(value) and not cells.side(value):
        raise InputError(f"A side is left, right, front, back or top, unlike '{value}'.")
    if column != "date":
        return cells.side(value) if column == "side" else cells.text(value)
    try:
        date = parse_date(value, None)
    except cells.BadCell:
        raise InputError(f"Write the date like 2024-03-28 14:05, unlike '{value}'.") from None
    return date.isoformat() if date else None


def _sightings(edit: Edit, numbers: Iterable[int]) -> list[sqlite3.Row]:
    if not (rows := [edit.sighting(number) for number in dict.fromkeys(numbers)]):
        raise InputError("No sighting was given.")
    return rows


def _listed(rows: list[sqlite3.Row]) -> str:
    if len(rows) > 5:
        return counted(len(rows), "sighting")
    return f"sighting{'s' * (len(rows) > 1)} {', '.join(str(row['id']) for row in rows)}"
