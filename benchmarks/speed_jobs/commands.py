"""The commands, but for `catalog`. Unless a job says that it starts cold, Python's start is not in it."""

from functools import partial

import pandas as pd

import resight
from resight.cli import app
from speed_jobs import peers
from speed_jobs.inputs import SIGHTINGS, once, write_tiny_detector
from speed_jobs.measuring import CONSTANT, LINEAR, QUADRATIC, Job, Peer, in_new_process, taken_by

_MAIN = "from resight.cli import main; main()"


def command(*words):
    return partial(app, list(map(str, words)), standalone_mode=False)


def on_photos(name, size, needs, out=None, *, report=False, extra=""):
    """The job's name is its command line, less the data, the model and the outputs."""

    def prepare(inputs, size):
        first, *options = name.split(",")[0].split()
        options += [] if out is None else ["--out", inputs.new(out)]
        options += ["--report", inputs.new(".html")] if report else []
        return command(first, inputs.photos(size), "--model", inputs.tiny, *options, *extra.split())

    return Job(name, size, "photos", needs, prepare)


def identify(inputs, catalogue, photos, *options):
    return command("identify", catalogue, inputs.unnamed(photos), "--out", inputs.new(".csv"), *options)


def identify_first(inputs, catalogue, *options):
    inputs.empty_the_cache()
    return identify(inputs, catalogue, 1, *options)


def identify_again(inputs, catalogue, photos, *options):
    identify(inputs, catalogue, 1, *options)()
    return identify(inputs, catalogue, photos, *options)


def identify_cold(inputs, _):
    with resight.Catalog(inputs.new(".resight")) as catalog:
        catalog.add(inputs.photos(200), model=inputs.exported(inputs.tiny, "onnx"), markings=False)
    words = identify_again(inputs, catalog.path, 1, "--no-local").args[0]
    return partial(in_new_process, _MAIN, *words)


def wildlife_matches(inputs, size):
    known = inputs.rows(1000)
    vectors = inputs.model(inputs.tiny).embed(known)
    return peers.wildlife_matches(inputs.tiny, known, vectors, inputs.last_rows(size))


def detect(inputs, data, *options, detector=None):
    inputs.empty_the_cache()
    options += ("--detector", detector or inputs.kept("detector", write_tiny_detector))
    return command("detect", data, "--threshold", 0.3, "--out", inputs.new(".csv"), *options)


def export(inputs, form, *options):
    return command("export", inputs.tiny, "--format", form, "--out", inputs.new(), *options)


def search(inputs, catalogue):
    return command("search", catalogue, "a dark animal", "--model", inputs.tiny_siglip)


@once
def searched(inputs, size):
    search(inputs, catalogue := inputs.copy(inputs.ledger(size)))()
    return catalogue


def import_checkpoint(inputs, _):
    import torch
    from models.plain_checkpoints import bare_vit

    torch.save(bare_vit(width=384, depth=12), file := inputs.new(".pth"))
    return command("import", file, "--recipe", "transreid-ssl", "--out", inputs.new())


@once
def video(inputs, frames):
    from clips import write_video

    return write_video(inputs.new(".mp4"), frames)


def shuffled_frames(inputs, frames):
    rows = pd.DataFrame({"path": video(inputs, frames), "frame": range(frames)})
    return inputs.table(rows.assign(track=rows["frame"] // 20).sample(frac=1, random_state=0))


def embed_on_ray(inputs, _):
    from local_ray import local_cluster

    embed = command("embed", inputs.photos(2000), "--model", inputs.tiny, "--out", inputs.new(".parquet"))

    def run():
        with local_cluster(workers=1) as cluster:
            return taken_by(command(*embed.args[0], "--ray", cluster.address))

    return run


_DETR = "facebook/detr-resnet-50"
_FIVE_STEPS = "--steps 5 --set size=32"
JOBS = [
    Job("inspect", 200, "photos", LINEAR, lambda i, n: command("inspect", i.photos(n))),
    on_photos("embed, .npz", 200, LINEAR, ".npz"),
    on_photos("embed, .parquet", 200, LINEAR, ".parquet"),
    Job(
        "embed, shuffled video",
        200,
        "frames",
        LINEAR,
        lambda i, n: command("embed", shuffled_frames(i, n), "--model", i.tiny, "--out", i.new(".npz")),
    ),
    Job("embed --ray, one worker", 0, "2,000 photos", LINEAR, embed_on_ray),
    Job("detect", 50, "photos", LINEAR, lambda i, n: detect(i, i.unnamed(n))),
    Job("detect, a video", 50, "frames", LINEAR, lambda i, n: detect(i, video(i, n), "--rate", 10)),
    Job(
        "detect, DETR",
        0,
        "3 photos",
        LINEAR,
        lambda i, n: detect(i, i.unnamed(3), detector=_DETR),
        [Peer("Transformers' pipeline", lambda i, n: peers.transformers_boxes(_DETR, i.unnamed(3)))],
    ),
    on_photos("evaluate", 200, QUADRATIC),
    on_photos("evaluate --rerank", 200, QUADRATIC),
    on_photos("evaluate, with a report", 200, QUADRATIC, report=True),
    on_photos("evaluate --local", 60, QUADRATIC),
    on_photos("cluster --no-local", 200, QUADRATIC, ".csv"),
    on_photos("cluster", 20, QUADRATIC, ".csv"),
    on_photos("train, 5 steps", 200, LINEAR, "", extra=_FIVE_STEPS),
    on_photos("train --ignore-labels, 5 steps", 200, QUADRATIC, "", extra=_FIVE_STEPS),
    on_photos("benchmark, 5 steps", 200, QUADRATIC, "", extra=f"{_FIVE_STEPS} --recipe default"),
    Job(
        "identify --no-local",
        100,
        "photos, 1,000 sightings",
        LINEAR,
        lambda i, n: identify_again(i, i.catalogue(1000), n, "--no-local"),
        [Peer("wildlife-tools, with no decision", wildlife_matches)],
    ),
    Job(
        "identify --no-local, one photo, first time",
        SIGHTINGS,
        "sightings",
        LINEAR,
        lambda i, n: identify_first(i, i.ledger(n), "--no-local"),
    ),
    Job(
        "identify --no-local, one photo",
        SIGHTINGS,
        "sightings",
        LINEAR,
        lambda i, n: identify_again(i, i.ledger(n), 1, "--no-local"),
    ),
    Job(
        "identify, with a report",
        4,
        "photos, 20 sightings",
        LINEAR,
        lambda i, n: identify_again(i, i.catalogue(20, True), n, "--report", i.new(".html")),
    ),
    Job(
        "identify, one photo, first time",
        20,
        "sightings",
        QUADRATIC,
        lambda i, n: identify_first(i, i.catalogue(n, True)),
    ),
    Job(
        "identify, one photo",
        20,
        "sightings",
        LINEAR,
        lambda i, n: identify_again(i, i.catalogue(n, True), 1),
    ),
    Job(
        "identify --no-local, cold, ONNX export",
        0,
        "one photo, 200 sightings",
        CONSTANT,
        identify_cold,
        [Peer("`import timm`", lambda i, n: partial(in_new_process, "import timm"))],
    ),
    Job("--help, cold", 0, "", CONSTANT, lambda i, n: partial(in_new_process, _MAIN, "--help")),
    Job("search, first time", 200, "sightings", LINEAR, lambda i, n: search(i, i.copy(i.catalogue(n)))),
    Job("search", SIGHTINGS, "sightings", LINEAR, lambda i, n: search(i, searched(i, n))),
    Job("export --format onnx", 0, "", CONSTANT, lambda i, n: export(i, "onnx")),
    Job("export --format openvino", 0, "", CONSTANT, lambda i, n: export(i, "openvino")),
    Job("export --fast", 200, "photos", LINEAR, lambda i, n: export(i, "openvino", "--fast", i.photos(n))),
    Job("import", 0, "a ViT-S", LINEAR, import_checkpoint),
    Job("demo, DINOv2", 0, "", CONSTANT, lambda i, n: command("demo", "--out", i.new())),
]
