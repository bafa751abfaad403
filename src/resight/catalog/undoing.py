"""Taking a decision back, as a new decision. What later decisions have built on is never taken back."""

import json
import sqlite3

from resight.catalog.editing import Edit, Outcome, Stale, editing
from resight.catalog.models import all_described
from resight.catalog.store import Store
from resight.errors import InputError


def undo(store: Store, number: int | None) -> Outcome:
    """Without a number, the latest decision that stands and is no undo. Undoing an undo is a redo."""
    with editing(store, "undo") as edit:
        decision = _chosen(edit, number)
        refusal = f"Cannot undo decision {decision['id']} ({decision['summary'].rstrip('.')})"
        changes = store.rows("SELECT * FROM changes WHERE decision = ? ORDER BY id DESC", decision["id"])
        try:
            for change in changes:
                _revert(edit, change, refusal)
        except sqlite3.IntegrityError:
            raise Stale(
                f"{refusal}: a later decision has taken a name or a photo that it needs. Undo that first."
            ) from None
        if any(map(_needs_features, changes)) and not all_described(edit):
            raise Stale(
                f"{refusal}: the catalogue was compacted or has moved to another model, so features are "
                "missing. Use `resight catalog add` or `resight catalog model` instead."
            )
        edit.update("decisions", decision["id"], {"undone_by": edit.number})
        edit.outcome.summary = f"Undid decision {decision['id']}: {decision['summary']}"
    return edit.outcome


def _chosen(edit: Edit, number: int | None) -> sqlite3.Row:
    if number is None:
        query = (
            "SELECT id FROM decisions WHERE undone_by IS NULL AND action != 'undo' ORDER BY id DESC LIMIT 1"
        )
        if (number := edit.store.value(query)) is None:
            raise InputError("There is nothing to undo.")
    decision = edit.row("decisions", int(number)) if 0 < number < edit.number else None
    if decision is None:
        raise InputError(f"There is no decision {number}. `resight catalog log` shows their numbers.")
    if decision["undone_by"] is not None:
        raise Stale(f"Decision {number} was undone already, by decision {decision['undone_by']}.")
    return decision


def _revert(edit: Edit, change: sqlite3.Row, refusal: str) -> None:
    kind, item = change["kind"], change["item"]
    old, new = (json.loads(change[state] or "null") for state in ("old", "new"))
    row = edit.row(kind, item)
    if (row and {name: row[name] for name in new or row.keys()}) != new:
        later = edit.last_change(kind, item, after=change["decision"])
        raise Stale(f"{refusal}. First undo {later}")
    if old is None:
        edit.delete(kind, item)
    elif new is None:
        edit.insert(kind, old)
    else:
        edit.update(kind, item, old)


def _needs_features(change: sqlite3.Row) -> bool:
    """Whether it brings back a sighting, a box or a model."""
    return change["kind"] == "state" or "digest" in json.loads(change["old"] or "{}")
