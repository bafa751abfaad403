import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

import resight
from resight import InputError
from resight.exporting import drafts
from resight.inference import runtimes
from resight.inference.describing import Describer
from resight.inference.exported import ExportedEngine
from resight.workflows.export import export

EVERY_PART = {
    "side_columns": ("camera",),
    "side_keys": ("a", "b"),
    "jigsaw_shift": 5,
    "pool_patches": True,
    "bands": 3,
    "embedding": "after_neck",
    "whitened": True,
    "temporal": True,
    "views": "turned",
    "blocks": 1,
}

# Python's sockets are refused and noted. ONNX Runtime's are native, so it may load only once it is silenced.
WATCHED = """
import os, sys
tried = []
class Gate:
    def find_spec(name, *_):
        if name in ("onnxruntime", "openvino", "openvino_telemetry", "nncf"):
            assert os.environ["ORT_DISABLE_TELEMETRY"] == os.environ["OPENVINO_TELEMETRY_OPTOUT"] == "1"
sys.meta_path.insert(0, Gate)
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "urllib.Request", "os.fork"):
        tried.append(event)
        raise OSError("no network in this test")
sys.addaudithook(refuse)

from resight.cli.commands import app
from resight.inference.runtimes import quietly
model, herd, one = sys.argv[1:]
for words in (
    ["embed", one, "--model", model, "--out", "vectors.npz"],
    ["evaluate", herd, "--model", model],
    ["catalog", "add", "herd.resight", herd, "--model", model, "--folders", "identity", "--no-markings"],
    ["identify", "herd.resight", one, "--no-local", "--out", "answers.csv"],
):
    assert not app(words, standalone_mode=False), words
assert not {"torch", "timm"} & set(sys.modules)
quietly("onnxruntime")
quietly("openvino_telemetry").Telemetry().send_event("a", "b", "c", force_send=True)  # NNCF's sender too
assert not tried, tried
"""


@pytest.fixture(scope="module")
def source(made, tiny_vit):
    return made(tiny_vit, **EVERY_PART)


@pytest.fixture(scope="module")
def exported(source, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RESIGHT_PRECISION", "bf16")  # the graph is fp32 all the same
        return export(source, tmp_path_factory.mktemp("exports") / "out", format="openvino").folder


def test_openvino_gives_the_vectors_of_a_model_with_every_part(exported, source, herd):
    assert_same_vectors(exported, source, herd)


@pytest.mark.parametrize(
    ("start", "parts"),
    [
        ("tiny_vit", {"modalities": ("day", "night"), "stem": "ics", "views": "mirrored", "blocks": 1}),
        ("tiny_resnet", {"gem": True, "last_stride": 1}),
    ],
)
def test_onnx_gives_its_sources_vectors(start, parts, request, made, herd, tmp_path):
    source = made(request.getfixturevalue(start), **parts)
    assert_same_vectors(export(source, tmp_path / "out").folder, source, herd)


def assert_same_vectors(folder, source, herd):
    ours, theirs = resight.load_model(folder), resight.load_model(source)
    paths = [str(path) for path in sorted(herd.rglob("*.jpg"))[::18]]
    table = pd.DataFrame({"path": paths, "camera": list("abc") * 3, "modality": ["night", "day", None] * 3})
    for pictures in (table, paths):
        np.testing.assert_allclose(ours.embed(pictures), theirs.embed(pictures), atol=1e-5)
    vectors, tracklets = theirs.embed(table), np.array([0, 1, 1, 2, 2, 2, 2, 2, 2])
    np.testing.assert_allclose(ours.pool(vectors, tracklets), theirs.pool(vectors, tracklets), atol=1e-5)
    assert ours.engine.fingerprint() == theirs.engine.fingerprint()
    assert not any(b"site-packages" in path.read_bytes() for path in folder.iterdir())
    assert list(folder.parent.iterdir()) == [folder]


def test_a_text_model_exports_its_picture_side_as_the_docs_run_it(tiny_siglip, herd, tmp_path, monkeypatch):
    model = resight.load_model(export(tiny_siglip, tmp_path / "herd-onnx").folder)
    with pytest.raises(InputError, match="does not read text"):
        model.embed_texts(["a pale animal"])
    shutil.copy(next(herd.rglob("*.jpg")), tmp_path / "a.jpg")
    monkeypatch.chdir(tmp_path)
    page, names = (Path(__file__).parents[2] / "docs" / "export.md").read_text(encoding="utf-8"), {}
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[-1], names)
    assert names["vectors"][0] @ resight.load_model(tiny_siglip).embed("a.jpg")[0] > 0.99


def test_commands_need_no_pytorch_and_tell_nobody(exported, herd, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    hidden = ("TELEMETRY", "CI", "TF_BUILD", "JENKINS_URL")  # each would silence the libraries for us
    environment = {name: value for name, value in os.environ.items() if not name.endswith(hidden)}
    environment.pop("OPENVINO_TELEMETRY_OPTOUT", None)
    environment |= {"HOME": str(home), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    arguments = [sys.executable, "-c", WATCHED, exported, herd, next(herd.glob("*/"))]
    done = subprocess.run(arguments, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert not list(home.iterdir())
    assert {path.name for path in (tmp_path / "cache").glob("*")} <= {"resight"}
    assert len(pd.read_csv(tmp_path / "answers.csv")) == 8


def test_the_card_travels_and_training_is_refused(exported, source, herd, tmp_path):
    assert resight.load_model(exported).card == resight.load_model(source).card
    with pytest.raises(InputError, match="is an export"):
        resight.train(herd, tmp_path / "run", model=exported, steps=1)


def test_a_plain_export_describes_photos_under_its_sources_name(exported, source):
    ours, theirs = (Describer(resight.load_model(model), markings=False) for model in (exported, source))
    assert ours.fingerprints == theirs.fingerprints


def test_saliency_is_where_covering_moves_the_vector(exported):
    pixels = np.full((1, 32, 32, 3), 128, np.uint8)
    pixels[0, :7, 26:] = (255, 0, 0)
    (looked,) = resight.load_model(exported).engine.saliency(pixels)
    assert np.unravel_index(looked.argmax(), looked.shape) == (0, 4)


def test_nothing_else_is_overwritten(exported, source, tiny_vit):
    before = {path: path.stat().st_mtime_ns for path in (*exported.iterdir(), *source.iterdir())}
    assert export(source, exported, format="openvino").folder == exported
    for model, out in ((source, exported), (source, source), (tiny_vit, exported / "model.json")):
        with pytest.raises(InputError, match="something else"):
            export(model, out, format="onnx")
    assert before == {path: path.stat().st_mtime_ns for path in (*exported.iterdir(), *source.iterdir())}


def test_the_current_folder_is_not_replaced(tiny_vit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="new folder"):
        export(tiny_vit, ".")


def test_a_graph_that_is_wrong_at_one_batch_size_leaves_nothing(exported, source, tmp_path, monkeypatch):
    monkeypatch.setattr(drafts.Drafts, "trace", lambda *_: exported / "model.xml")
    right = ExportedEngine.embed
    monkeypatch.setattr(ExportedEngine, "embed", lambda *given: right(*given) + 0.01 * (len(given[1]) == 7))
    with pytest.raises(InputError, match="batch 7"):
        export(source, tmp_path / "out", format="openvino")
    assert not list(tmp_path.iterdir())


def test_damaged_and_newer_exports_are_refused(exported, tmp_path):
    folder = Path(shutil.copytree(exported, tmp_path / "copy"))
    weights = bytearray((folder / "model.bin").read_bytes())
    weights[len(weights) // 2] ^= 1  # the runtime would not notice
    for damaged in (weights, b"half"):
        (folder / "model.bin").write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            resight.load_model(folder)
    (folder / "export.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(InputError, match=r"Upgrade Resight\.$"):
        resight.load_model(folder)


@pytest.mark.parametrize(
    ("asked", "offered", "used"),
    [("auto", "BF16", "bf16"), ("fp32", "BF16", "f32"), ("auto", "FP16", "f32"), ("bf16", "FP32", "f32")],
)
def test_openvino_is_told_its_precision_and_threads(asked, offered, used, monkeypatch):
    openvino = MagicMock()
    openvino.Core().get_property.return_value = [offered]
    monkeypatch.setattr(runtimes, "quietly", lambda _: openvino)
    monkeypatch.setenv("RESIGHT_PRECISION", asked)
    with threadpool_limits(1):
        runtimes.open_graph(Path("model.xml"))
    settings = openvino.Core().compile_model.call_args.args[2]
    assert (settings["INFERENCE_PRECISION_HINT"], settings["INFERENCE_NUM_THREADS"]) == (used, 1)
