"""Names in the letters that a file system or another program accepts, each still distinct."""

import re
from collections.abc import Callable, Iterable
from itertools import chain, count

_WINDOWS_DEVICES = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)")
_LONGEST = 60  # at four bytes a letter, that still fits a file name


def distinct_labels(names: Iterable[str], clean: Callable[[str], str]) -> dict[str, str]:
    """A name that needs no change keeps itself; the others give way to it."""
    labels: dict[str, str] = {}
    taken: set[str] = set()
    for name in sorted(set(names), key=lambda name: (clean(name) != name, name)):
        candidates = chain([clean(name)], (f"{clean(name)}-{number}" for number in count(2)))
        labels[name] = next(label for label in candidates if label.casefold() not in taken)
        taken.add(labels[name].casefold())
    return labels


def folder_name(name: str) -> str:
    safe = re.sub(r'[<>:"/\\|?*\x00-\x1f]|^\.|[. ]$', "_", name[:_LONGEST])
    return f"_{safe}" if _WINDOWS_DEVICES.match(safe) else safe


def secr_identifier(name: str) -> str:
    """No spaces, commas, underscores, quotes or #. To secr, NONE marks a session with no capture."""
    safe = re.sub(r"[^\w.-]|_", "-", name)
    return f"{safe}-1" if safe == "NONE" else safe


def mark_comment(name: str) -> str:
    """Nothing that could end the comment, or the record."""
    return re.sub(r"[*;]", "-", name)
