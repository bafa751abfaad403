"""Decisions: each is one transaction, and logs what it changed so that it can be undone."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from resight.catalog.store import Store
from resight.errors import InputError


class Stale(InputError):
    """A later decision has changed what this one is about."""


@dataclass
class Outcome:
    summary: str = "Nothing changed."
    decision: int | None = None  # its number in the log, if anything changed
    notes: list[str] = field(default_factory=list)  # what was left as it is, and why


class Edit:
    """The changes of one decision. `kind` is always the name of a table, and never a user's text."""

    def __init__(self, store: Store, seen: int | None) -> None:
        self.store, self.seen = store, seen
        self.number = store.revision + 1
        self.outcome = Outcome()

    def row(self, kind: str, item: int) -> sqlite3.Row | None:
        return next(iter(self.store.rows(f"SELECT * FROM {kind} WHERE id = ?", item)), None)

    def sighting(self, number: int) -> sqlite3.Row:
        number = int(number)  # SQLite would take a NumPy integer for bytes
        if 0 < number < 2**63:
            self.check_fresh("sightings", number)
            if row := self.row("sightings", number):
                return row
        raise InputError(f"There is no sighting {number}. `resight catalog list` shows their numbers.")

    def insert(self, kind: str, values: dict[str, Any], logged: bool = True) -> int:
        query = f"INSERT INTO {kind} ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
        self.store.rows(query, *values.values())
        item = self.store.value("SELECT last_insert_rowid()")
        if logged:
            self._log(kind, item, None, values | {"id": item})
        return item

    def update(self, kind: str, item: int, values: dict[str, Any]) -> bool:
        """Returns whether any value was new."""
        self.check_fresh(kind, item)
        row = dict(self.row(kind, item) or {})
        new = {name: value for name, value in values.items() if row[name] != value}
        if new:
            fields = ", ".join(f"{name} = ?" for name in new)
            self.store.rows(f"UPDATE {kind} SET {fields} WHERE id = ?", *new.values(), item)
            self._log(kind, item, {name: row[name] for name in new}, new)
        return bool(new)

    def delete(self, kind: str, item: int) -> None:
        self._log(kind, item, dict(self.row(kind, item) or {}), None)
        self.store.rows(f"DELETE FROM {kind} WHERE id = ?", item)

    def check_fresh(self, kind: str, item: int) -> None:
        if self.seen is not None and (later := self.last_change(kind, item, after=self.seen)):
            raise Stale(f"This has changed since you saw it, by {later} Look again before you decide.")

    def last_change(self, kind: str, item: int, after: int) -> str | None:
        """The latest finished decision about a row, as the end of a sentence."""
        return self.store.value(
            """SELECT 'decision ' || d.id || ': ' || summary FROM changes JOIN decisions d ON d.id = decision
            WHERE kind = ? AND item = ? AND decision > ? ORDER BY decision DESC LIMIT 1""",
            *(kind, item, after),
        )

    def _log(self, kind: str, item: int, old: dict | None, new: dict | None) -> None:
        self.outcome.decision = self.number
        self.store.rows(
            "INSERT INTO changes (decision, kind, item, old, new) VALUES (?, ?, ?, ?, ?)",
            *(self.number, kind, item, old and json.dumps(old), new and json.dumps(new)),
        )


@contextmanager
def editing(store: Store, action: str, seen: int | None = None, keep: bool = True) -> Iterator[Edit]:
    """`seen` is the revision that the person was looking at: what has changed since then is refused."""
    with store.transaction(keep=keep):
        edit = Edit(store, seen)
        yield edit
        if edit.outcome.decision is not None:
            time = datetime.now(UTC).isoformat(timespec="seconds")
            values = (edit.number, time, action, edit.outcome.summary)
            store.rows("INSERT INTO decisions (id, time, action, summary) VALUES (?, ?, ?, ?)", *values)
            store.rows("UPDATE state SET revision = ?", edit.number)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"
