import pickle
import socket
import sys

import numpy as np
import pandas as pd
import pytest
from local_ray import local_cluster

import resight
from resight.data.images import Picture
from resight.inference.bulk import jobs, resuming
from resight.inference.bulk.actors import Embedder
from resight.inference.bulk.cluster import plan_actors
from resight.models.card import CARD
from resight.models.exports import RECORD, Export, digest_of


@pytest.fixture
def exported(tiny_vit, tmp_path):
    """Its vector is the picture's pixels. An export spares each actor the import of PyTorch."""
    import onnx.parser

    graph = """<ir_version: 9, opset_import: ["" : 18]>
    flat (uint8[N, 32, 32, 3] pixels) => (float[N, 3072] vectors) {
        values = Cast <to = 1> (pixels)
        vectors = Flatten (values)
    }"""
    onnx.save(onnx.parser.parse_model(graph), tmp_path / "model.onnx")
    names = {"fingerprint": "a", "source_fingerprint": "a", "digest": digest_of(tmp_path)}
    export = Export(format="onnx", dimensions=3072, batch_size=3, **names)
    (tmp_path / RECORD).write_text(export.model_dump_json())
    (tmp_path / CARD).write_text(resight.load_model(tiny_vit).card.model_dump_json())
    return tmp_path


@pytest.mark.skipif(sys.platform != "linux", reason="Ray runs several nodes on Linux only")
def test_a_cluster_that_loses_a_machine_gives_the_local_rows(herd, exported, tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "SHARD_ROWS", 4)
    resight.embed(herd, tmp_path / "local.parquet", model=exported)
    save, saved = resuming.save_shard, []

    def save_and_lose_a_machine(file, *rest):
        save(file, *rest)
        saved.append(file)
        if len(saved) == 3:
            cluster.remove_node(*cluster.worker_nodes, allow_graceful=False)

    monkeypatch.setattr(resuming, "save_shard", save_and_lose_a_machine)
    with local_cluster(workers=2) as cluster:
        assert resight.embed(herd, tmp_path / "ray.parquet", model=exported, ray=cluster.address) == 160
    assert len(saved) == len(set(saved)) == 40
    local, on_ray = (pd.read_parquet(tmp_path / f"{name}.parquet") for name in ("local", "ray"))
    assert np.array_equal(np.stack(on_ray.pop("embedding")), np.stack(local.pop("embedding")))
    pd.testing.assert_frame_equal(on_ray, local)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"file": "unmounted.jpg"}, "cannot be read. Every worker needs the same photos"),
        ({"size": 1}, "is another file"),
        ({"model": "/unmounted/model"}, "does not load. Every worker needs the same model"),
        ({}, "is another model"),
    ],
)
def test_a_worker_says_what_it_lacks(herd, tiny_vit, monkeypatch, change, message):
    monkeypatch.setenv("RESIGHT_PRECISION", "auto")
    photo = next(herd.glob("*/*.jpg"))
    given = {"file": str(photo), "size": photo.stat().st_size, "model": tiny_vit} | change
    job = jobs.Job(0, 0, np.arange(1), [Picture(given["file"])], np.full(1, -1))
    task = {"task": pickle.dumps(([job], {given["file"]: given["size"]}))}
    (answer,) = Embedder(given["model"], "a fingerprint", "auto")(task)
    assert message in str(pickle.loads(answer["result"]))


def test_only_a_running_cluster_is_joined(herd, tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", "local")
    for address in ("local", "auto", "", "ray://127.0.0.1:10001"):
        with pytest.raises(resight.InputError, match="HOST:PORT"):
            resight.embed(herd, tmp_path / "v.parquet", ray=address)
    with socket.socket() as deaf, pytest.raises(resight.InputError, match="No Ray cluster answers"):
        deaf.bind(("127.0.0.1", 0))
        resight.embed(herd, tmp_path / "v.parquet", ray=f"127.0.0.1:{deaf.getsockname()[1]}")
    assert not list(tmp_path.iterdir())


def test_each_gpu_gets_an_actor_and_otherwise_cores_are_shared_out():
    nodes = [{}, {"CPU": 16}, {"CPU": 6, "GPU": 2}]
    assert plan_actors(nodes, can_use_gpu=True) == (2, 3, 1)
    assert plan_actors(nodes, can_use_gpu=False) == (5, 4, 0)
    with pytest.raises(resight.InputError, match="no worker"):
        plan_actors([{}], can_use_gpu=True)
