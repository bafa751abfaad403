import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file

from resight.data.images import Picture
from resight.errors import InputError
from resight.inference.detectors.foreground import Foreground
from resight.inference.detectors.labels import chosen_labels
from resight.inference.detectors.trained import TrainedDetector
from resight.inference.detectors.tuning import tune

NAMES = dict(enumerate(["person", "car", "cat", "dog", "chair", "bottle"]))
SCENE = Picture(Image.new("RGB", (90, 60), "green"))


@pytest.fixture(scope="module")
def tiny_detector(tmp_path_factory):
    """It always sees one thing in the middle: 40% cat, 30% dog and 20% person."""
    from transformers import YolosConfig, YolosForObjectDetection, YolosImageProcessor

    shape = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 16}
    model = YolosForObjectDetection(YolosConfig(**shape, num_detection_tokens=1, id2label=NAMES))
    for head, values in (
        (model.class_labels_classifier, torch.tensor([0.2, 0.01, 0.4, 0.3, 0.01, 0.01, 0.07]).log()),
        (model.bbox_predictor, torch.tensor([0.5, 0.5, 0.2, 0.4]).logit()),
    ):
        head.layers[-1].weight.data.zero_()
        head.layers[-1].bias.data = values
    folder = tmp_path_factory.mktemp("detector")
    model.save_pretrained(folder)
    YolosImageProcessor(size={"shortest_edge": 32, "longest_edge": 64}).save_pretrained(folder)
    return folder


def test_the_chances_of_all_animals_add_up(tiny_detector):
    found = TrainedDetector(str(tiny_detector), (), None).find(SCENE)
    assert found.labels == ["cat"] and found.confidences == pytest.approx([0.7])
    np.testing.assert_allclose(found.corners, [[0.4, 0.3, 0.6, 0.7]], atol=1e-5)
    assert TrainedDetector(str(tiny_detector), ["person"], None).find(SCENE).labels == []


def test_a_detector_never_half_loads_or_brings_its_own_code(tiny_detector, tmp_path):
    folder = shutil.copytree(tiny_detector, tmp_path / "copy")
    weights = load_file(folder / "model.safetensors")
    del weights["bbox_predictor.layers.0.bias"]
    save_file(weights, folder / "model.safetensors")
    with pytest.raises(InputError, match="lack bbox_predictor"):
        TrainedDetector(str(folder), (), None)
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.C", "AutoModelForObjectDetection": "own.M"}}
    (folder / "config.json").write_text(json.dumps(own))
    with pytest.raises(InputError, match="does not load"):
        TrainedDetector(str(folder), (), None)
    assert not (tmp_path / "ran").exists()


def test_tuning_leaves_a_detectors_answers_as_they_are():
    from transformers import DetrConfig, DetrForObjectDetection, TimmBackboneConfig

    torch.manual_seed(0)
    shape = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "num_queries": 3}
    backbone = TimmBackboneConfig(backbone="test_resnet", out_indices=[4])
    model = DetrForObjectDetection(DetrConfig(backbone_config=backbone, **shape)).eval()
    for values in model.buffers():
        values.uniform_(0.5, 1.5)
    pixels = torch.randn(1, 3, 64, 96)
    with torch.no_grad():
        plain = model(pixels)
        tune(model)
        tuned = model(pixels)
    block = model.model.backbone.model.layer3[0]
    assert isinstance(block.bn3, torch.nn.Identity)
    assert "forward" in vars(block) or not torch.backends.cpu.get_cpu_capability().startswith("AVX")
    for name in ("encoder_last_hidden_state", "logits", "pred_boxes"):
        torch.testing.assert_close(tuned[name], plain[name], atol=1e-3, rtol=1e-3)


def test_persons_and_vehicles_are_kept_only_when_asked_for():
    assert chosen_labels(NAMES, (), "it") == [2, 3]
    assert chosen_labels(NAMES, ["Person", "vehicle", "chair"], "it") == [0, 1, 4]
    assert chosen_labels(dict(enumerate(["jaguar", "person", "vehicle", "tapir"])), (), "it") == [0, 3]
    with pytest.raises(InputError, match=r"no 'jaguar'.*cat, chair"):
        chosen_labels(NAMES, ["jaguar"], "it")


def test_the_foreground_of_a_plain_picture_is_empty(tiny_vit):
    found = Foreground(None, tiny_vit).find(SCENE)
    assert found.corners.shape == (0, 4) and found.labels == []
