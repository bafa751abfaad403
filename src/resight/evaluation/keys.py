"""Labels as integer keys, and the gallery rows that share each query's key."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from resight.errors import InputError

# (query keys, gallery keys): a query is tied to the gallery rows with its key. A negative key ties nothing.
KeyPair = tuple[np.ndarray, np.ndarray]


def as_labels(values: Any, name: str, count: int) -> np.ndarray:
    """A list, array, Series or tensor of `count` labels as Python objects, so that 7 and "7" stay apart."""
    expected = f"{name} must hold one label for each of the {count:,} vectors"
    if isinstance(values, str) or not np.iterable(values) or getattr(values, "ndim", 1) != 1:
        raise InputError(f"{expected}, in a flat list or array.")
    items = values.tolist() if hasattr(values, "tolist") else list(values)
    if len(items) != count:
        raise InputError(f"{expected}, but holds {len(items):,}.")
    if any(hasattr(kind, "tolist") for kind in set(map(type, items))):
        # A tensor in a list hashes by address, so it would never equal another.
        items = [item.tolist() if hasattr(item, "tolist") else item for item in items]
    if not all(kind.__hash__ is not None for kind in set(map(type, items))):
        raise InputError(f"{expected}, in a flat list or array.")
    return np.fromiter(items, object, count)


def shared_keys(query_labels: np.ndarray, gallery_labels: np.ndarray) -> KeyPair:
    """Equal keys for equal labels, and -1 for a missing one."""
    keys = pd.factorize(np.concatenate([query_labels, gallery_labels]))[0]
    return keys[: len(query_labels)], keys[len(query_labels) :]


def both(first: KeyPair, second: KeyPair) -> KeyPair:
    """Keys that are equal only where both of two keys are."""
    span = max(int(keys.max(initial=0)) for keys in second) + 1
    query, gallery = (
        np.where((one >= 0) & (other >= 0), one * span + other, -1)
        for one, other in zip(first, second, strict=True)
    )
    return query, gallery


class Groups(NamedTuple):
    """Query i shares its key with gallery rows `members[starts[i]:stops[i]]`, which ascend."""

    members: np.ndarray
    starts: np.ndarray
    stops: np.ndarray

    @classmethod
    def from_keys(cls, keys: KeyPair) -> "Groups":
        query, gallery = (np.asarray(side, np.int64) for side in keys)
        members = np.argsort(gallery, kind="stable")
        starts, stops = np.searchsorted(gallery[members], [query, query + 1])
        return cls(members, starts, np.where(query < 0, starts, stops))

    def of_queries(self, rows: slice) -> "Groups":
        return Groups(self.members, self.starts[rows], self.stops[rows])
