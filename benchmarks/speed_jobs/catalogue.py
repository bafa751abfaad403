"""The `catalog` commands, and the methods of `Catalog` that read."""

import shutil
from functools import partial

import pandas as pd

import resight
from speed_jobs.commands import command, identify
from speed_jobs.inputs import SIGHTINGS, once
from speed_jobs.measuring import CONSTANT, LINEAR, Job


@once
def edited(inputs, size):
    return inputs.copy(inputs.ledger(size))


def on_ledger(name, needs, words=lambda name, sightings: []):
    def prepare(inputs, size):
        catalogue = edited(inputs, size)
        return command("catalog", name, catalogue, *words(*next(inputs.untouched(catalogue))))

    return Job(f"catalog {name}", SIGHTINGS, "sightings", needs, prepare)


def undo(inputs, size):
    catalogue = edited(inputs, size)
    command("catalog", "unname", catalogue, *next(inputs.untouched(catalogue))[1])()
    return command("catalog", "undo", catalogue)


def add(inputs, size, *options):
    return command(
        "catalog", "add", inputs.new(".resight"), inputs.photos(size), "--model", inputs.tiny, *options
    )


def apply(inputs, size):
    catalogue = inputs.copy(inputs.catalogue(200))
    return command("catalog", "apply", catalogue, answers(inputs, size), "--accept")


@once
def answers(inputs, size):
    ask = identify(inputs, inputs.catalogue(200), size, "--no-local")
    ask()
    return ask.args[0][ask.args[0].index("--out") + 1]


@once
def moved(inputs, size):
    """A catalogue, and the folder to which its photos have gone."""
    (before := inputs.new()).mkdir()
    rows = inputs.rows(size)
    copies = [shutil.copy(path, before / f"{row}.jpg") for row, path in rows["path"].items()]
    with resight.Catalog(inputs.new(".resight")) as catalog:
        catalog.add(inputs.table(rows.assign(path=copies)), model=inputs.tiny, markings=False)
    return catalog.path, before.rename(inputs.new())


def export(form, suffix="", options="", *, sites=False, pictures=False):
    def prepare(inputs, size):
        catalogue = inputs.catalogue(size) if pictures else inputs.ledger(size)
        words = ["--format", form, "--out", inputs.new(suffix), *options.split()]
        if sites:
            places = [(f"site {n}", n / 100, 36, "UTC+3", "2019-01-01", "2025-01-01") for n in range(12)]
            columns = ["site", "latitude", "longitude", "timezone", "start", "end"]
            words += ["--sites", inputs.table(pd.DataFrame(places, columns=columns))]
        return command("catalog", "export", catalogue, *words)

    name = f"catalog export --format {form}" + (f", {suffix}" if form == "table" else "")
    return Job(name, 100 if pictures else SIGHTINGS, "sightings", LINEAR, prepare)


def reading(method):
    def prepare(inputs, size):
        return partial(getattr(inputs.enter_context(resight.Catalog(inputs.ledger(size))), method))

    return Job(f"Catalog.{method}", SIGHTINGS, "sightings", LINEAR, prepare)


JOBS = [
    Job("catalog add --no-markings", 200, "photos", LINEAR, lambda i, n: add(i, n, "--no-markings")),
    Job("catalog add", 10, "photos", LINEAR, add),
    Job(
        "catalog add, one photo",
        SIGHTINGS,
        "sightings",
        CONSTANT,
        lambda i, n: command("catalog", "add", i.copy(i.ledger(n)), i.unnamed(1)),
    ),
    Job("catalog apply", 100, "rows", LINEAR, apply),
    Job(
        "catalog model",
        100,
        "sightings",
        LINEAR,
        lambda i, n: command("catalog", "model", i.copy(i.catalogue(n)), i.tiny_siglip),
    ),
    Job(
        "catalog relink",
        100,
        "sightings",
        LINEAR,
        lambda i, n: command("catalog", "relink", i.copy(moved(i, n)[0]), moved(i, n)[1]),
    ),
    on_ledger("info", LINEAR),
    on_ledger("list", LINEAR),
    on_ledger("name", CONSTANT, lambda name, sightings: ["z00000", sightings[0]]),
    on_ledger("unname", CONSTANT, lambda name, sightings: sightings[:1]),
    on_ledger("rename", CONSTANT, lambda name, sightings: [name, f"{name}b"]),
    on_ledger("merge", CONSTANT, lambda name, sightings: [name, "z00001"]),
    on_ledger("split", CONSTANT, lambda name, sightings: [name, sightings[0]]),
    on_ledger("correct", CONSTANT, lambda name, sightings: [sightings[0], "--side", "left"]),
    on_ledger("remove", CONSTANT, lambda name, sightings: sightings[:1]),
    Job("catalog undo", SIGHTINGS, "sightings", CONSTANT, undo),
    on_ledger("log", CONSTANT),
    on_ledger("compact", LINEAR),
    export("table", ".csv"),
    export("table", ".xlsx"),
    export("mark", ".inp", "--occasion month"),
    export("secr", options="--occasion month", sites=True),
    export("folders", pictures=True),
    export("wildbook", pictures=True),
    export("camtrap", options="--coordinates", sites=True, pictures=True),
    reading("sightings"),
    reading("individuals"),
]
