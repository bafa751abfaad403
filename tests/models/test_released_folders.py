"""Folders of each released format open whole. A record holds what that release wrote and computed.

No weights are stored: the record names the tensors, and their values are drawn from a seed.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

import resight

RECORDS = sorted(Path(__file__).with_name("released").glob("*.json"))


def reopened(record, folder):
    random = np.random.RandomState(0)  # NumPy keeps this stream as it is
    tensors = {
        name: np.asarray(
            random.uniform(0.5, 1, shape) if "_var" in name else random.normal(0, 0.1, shape), kind
        )
        for name, (kind, *shape) in record["tensors"].items()
    }
    save_file(tensors, folder / "model.safetensors")
    (folder / "model.json").write_text(json.dumps(record["card"]))
    model = resight.load_model(folder)
    return model, model.embed([random.randint(256, size=(32, 32, 3)).astype(np.uint8)])[0, :8]


@pytest.mark.parametrize("path", RECORDS, ids=lambda path: path.stem)
def test_a_released_folder_keeps_its_vectors_and_its_fingerprint(path, tmp_path, monkeypatch):
    monkeypatch.setenv("RESIGHT_PRECISION", "fp32")
    record = json.loads(path.read_text())
    model, vector = reopened(record, tmp_path)
    assert vector == pytest.approx(record["vector"], abs=1e-4)
    assert model.engine.fingerprint() == record["fingerprint"]  # catalogues hold it
    assert model.card.training.identities == tuple(record["card"]["training"]["identities"])
