"""The HTTP routes, over loopback, on a server whose background work has caught up.

Each decision sets that work going again, so the decisions are timed beside it, as a person meets them.
"""

import time
from contextlib import ExitStack
from functools import partial
from itertools import count
from pathlib import Path

from serving import Client, served

import resight
from speed_jobs.commands import searched
from speed_jobs.inputs import SIGHTINGS, once
from speed_jobs.measuring import CONSTANT, LINEAR, Job, taken_by

_SEARCH = {"description": "a dark animal"}
_widths = count(20)


def wait_until(is_done):
    while not is_done():
        time.sleep(0.02)


@once
def server(inputs, size):
    catalog = inputs.enter_context(resight.Catalog(inputs.copy(searched(inputs, size))))
    bench, port = inputs.enter_context(served(catalog, str(inputs.tiny_siglip)))
    client = Client(port)
    wait_until(lambda: all(map(bench.opinions.last, range(size * 9 // 10 + 1, size + 1))))
    wait_until(lambda: not client("/search", _SEARCH)["is_loading"])
    client("/groups")
    return client


def route(name, needs, path=None, body=None):
    """`path` and `body` may be functions of the inputs, the size and the client."""
    method, template = name.split(",")[0].split()

    def prepare(inputs, size):
        client = server(inputs, size)
        where, what = (part(inputs, size, client) if callable(part) else part for part in (path, body))
        return partial(client, where or template.removeprefix("/api"), what, method)

    return Job(name, SIGHTINGS, "sightings", needs, prepare)


def decision(kind, body):
    """`body` is given an untouched individual and its sightings."""

    def with_revision(inputs, size, client):
        return body(*next(inputs.untouched(client))) | {"seen": client("/status")["revision"]}

    return route(f"POST /api/decisions/{kind}", CONSTANT, body=with_revision)


def box(inputs, size, client):
    return {"sighting": size + 1, "bbox": [0, 0, next(_widths), 50]}


def something_to_undo(inputs, size, client):
    body = {"sightings": next(inputs.untouched(client))[1], "seen": client("/status")["revision"]}
    return {"decision": client("/decisions/unname", body)["decision"]}


def photo(inputs, *_):
    return Path(inputs.last_rows(1)["path"].item()).read_bytes()


def upload(inputs, size, client, photos=1):
    key = client("/uploads", {})["key"]
    for _ in range(photos):
        client(f"/uploads/{key}/photos?name=a.jpg", photo(inputs))
    return f"/uploads/{key}"


def serve(inputs, size):
    def start(running):
        catalog = running.enter_context(resight.Catalog(inputs.ledger(size)))
        catalog.start()
        Client(running.enter_context(served(catalog))[1])("/overview")

    def start_and_stop():
        with ExitStack() as running:
            return taken_by(partial(start, running))

    inputs.ledger(size)
    return start_and_stop


JOBS = [
    Job("serve, to the first page", SIGHTINGS, "sightings", LINEAR, serve),
    route("GET /api/status", CONSTANT),
    route("GET /api/overview", CONSTANT),
    route("GET /api/individuals", CONSTANT),
    route("GET /api/individual", CONSTANT, "/individual?name=z00040"),
    route("GET /api/sightings", CONSTANT, "/sightings?unnamed=true"),
    route("GET /api/sightings/{number}", CONSTANT, "/sightings/7"),
    route("GET /api/sightings/{number}/picture", CONSTANT, "/sightings/7/picture"),
    route("GET /api/sightings/{number}/candidates", CONSTANT, lambda i, n, c: f"/sightings/{n}/candidates"),
    route("GET /api/sightings/{number}/marks/{other}", CONSTANT, "/sightings/1/marks/2"),
    route("GET /api/queue", CONSTANT),
    route("POST /api/queue/{number}/skip", CONSTANT, lambda i, n, c: f"/queue/{n}/skip"),
    route("GET /api/groups", CONSTANT),
    route("POST /api/identify", LINEAR, body=photo),
    route("POST /api/embed", CONSTANT, body=photo),
    route("POST /api/search", LINEAR, body=_SEARCH),
    route("POST /api/exports", LINEAR, body={"format": "csv"}),
    route(
        "GET /api/exports/{key}",
        LINEAR,
        lambda i, n, c: f"/exports/{c('/exports', {'format': 'csv'})['key']}",
    ),
    route("POST /api/uploads", CONSTANT),
    route(
        "POST /api/uploads/{key}/photos",
        CONSTANT,
        lambda *given: upload(*given, 0) + "/photos?name=a.jpg",
        photo,
    ),
    route("POST /api/uploads/{key}/stop", CONSTANT, lambda *given: upload(*given) + "/stop"),
    route("GET /api/uploads", CONSTANT),
    route("DELETE /api/uploads/{key}", CONSTANT, upload),
    route("POST /api/uploads/{key}/add", CONSTANT, lambda *given: upload(*given) + "/add", {}),
    decision("name", lambda name, sightings: {"sightings": sightings[:1], "identity": "z00000"}),
    decision("unname", lambda name, sightings: {"sightings": sightings[:1]}),
    decision("reject", lambda name, sightings: {"sighting": sightings[0], "identity": "z00002"}),
    decision("rename", lambda name, sightings: {"identity": name, "new_name": f"{name}b"}),
    decision("merge", lambda name, sightings: {"identity": name, "into": "z00001"}),
    decision("split", lambda name, sightings: {"identity": name, "sightings": sightings[:1]}),
    decision("correct", lambda name, sightings: {"sightings": sightings[:1], "details": {"side": "left"}}),
    decision("remove", lambda name, sightings: {"sightings": sightings[:1]}),
    route("POST /api/decisions/undo", CONSTANT, body=something_to_undo),
    route(
        "POST /api/decisions/set-box",
        CONSTANT,
        body=lambda i, n, c: box(i, n, c) | {"seen": c("/status")["revision"]},
    ),
    route("POST /api/decisions/add-box", CONSTANT, body=box),
    route("GET /api/log", CONSTANT),
    route("GET /api/doubts", LINEAR),
    route("POST /api/doubts", LINEAR),  # it starts a check, which would run beside any later call
]
