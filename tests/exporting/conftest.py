import pytest
import torch
from torch import nn

from resight.models.folder import save_folder
from resight.models.sources import find_model


@pytest.fixture(autouse=True)
def exact(monkeypatch):
    monkeypatch.setenv("RESIGHT_PRECISION", "fp32")


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    """A model folder with these parts, whose weights are far from where they start."""

    def make(name, **parts):
        torch.manual_seed(0)
        source = find_model(name)
        network = source.adapt(source.card.architecture.model_copy(update=parts)).eval().requires_grad_(False)
        for weight in network.parameters():
            weight += 0.05 * torch.randn_like(weight)
        for layer in network.modules():
            if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
                layer.running_mean.normal_(0, 0.1)
                layer.running_var.uniform_(0.5, 2)
        card = source.card.model_copy(update={"architecture": network.architecture})
        folder = tmp_path_factory.mktemp("source")
        save_folder(folder, network, card)
        return folder

    return make
