"""Which model a catalogue's features come from. Every sighting has features of that model, always."""

import json
from collections.abc import Mapping
from pathlib import Path

from resight.catalog.editing import Edit, Outcome, Stale, editing
from resight.catalog.photos import place_of
from resight.catalog.store import Store


def is_empty(store: Store) -> bool:
    return not store.rows("SELECT 1 FROM sightings LIMIT 1")


def bind(edit: Edit, model: str, fingerprints: Mapping[str, str]) -> None:
    """Before an add. An empty catalogue takes any model; that is not logged, as later adds rest on it."""
    if is_empty(edit.store):
        state = _state(edit.store, model, fingerprints)
        edit.store.rows("UPDATE state SET model = ?, nearby = ?, fingerprints = ?", *state.values())
    elif edit.store.fingerprints != fingerprints:
        raise Stale("Another program changed the catalogue's model meanwhile. Run the command again.")


def move(store: Store, model: str, fingerprints: Mapping[str, str]) -> Outcome:
    """Switch to features that are stored already."""
    with editing(store, "model") as edit:
        if edit.update("state", 1, _state(store, model, fingerprints)):
            markings = "with" if "markings" in fingerprints else "without"
            edit.outcome.summary = f"Moved to the model {model}, {markings} markings."
        check_described(edit)
    return edit.outcome


def all_described(edit: Edit) -> bool:
    """Whether the sightings that a decision has changed have their features. A new model changes them all."""
    store = edit.store
    changed = "SELECT item FROM changes INDEXED BY by_decision WHERE decision = ? AND kind = ?"
    if store.rows(changed, edit.number, "state"):
        rows = store.rows("SELECT digest FROM sightings")
    else:
        rows = store.rows(f"SELECT digest FROM sightings WHERE id IN ({changed})", edit.number, "sightings")
    return not store.undescribed((row[0] for row in rows), store.fingerprints)


def check_described(edit: Edit) -> None:
    """The last step of a decision whose features were stored ahead of it."""
    if not all_described(edit):
        raise Stale("Another program changed the catalogue meanwhile. Run the command again to carry on.")


def _state(store: Store, model: str, fingerprints: Mapping[str, str]) -> dict[str, str | None]:
    is_folder = model != "default" and Path(model).is_dir()
    place = place_of(Path(model).resolve(), store.home) if is_folder else {"file": model}
    return {
        "model": place["file"],
        "nearby": place.get("nearby"),
        "fingerprints": json.dumps(dict(fingerprints), sort_keys=True),
    }
