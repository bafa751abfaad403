import pytest
import torch

from resight.training.muon import Muon


@pytest.mark.parametrize("shape", [(24, 8), (8, 24), (16, 16)])
@pytest.mark.parametrize(("precision", "tolerance"), [("bf16", 1e-6), ("fp32", 0.02)])
def test_muon_follows_pytorchs(shape, precision, tolerance, monkeypatch):
    monkeypatch.setenv("RESIGHT_PRECISION", precision)
    torch.manual_seed(0)
    ours, theirs = torch.ones(shape, requires_grad=True), torch.ones(shape, requires_grad=True)
    optimizers = [
        Muon([{"params": [ours], "lr": 0.1}], weight_decay=0.1),
        torch.optim.Muon([theirs], 0.1, 0.1, momentum=0.9, ns_steps=4, adjust_lr_fn="match_rms_adamw"),
    ]
    for _ in range(3):
        ours.grad = theirs.grad = torch.randn(shape)
        for optimizer in optimizers:
            optimizer.step()
    assert (ours - theirs).abs().max() < tolerance < (ours - 1).abs().max() / 3


def test_the_stacks_of_a_gpu_give_the_same_updates(monkeypatch):
    monkeypatch.setenv("RESIGHT_PRECISION", "fp32")
    results = []
    for stacks in (False, True):
        monkeypatch.setattr(Muon, "_stacks", staticmethod(lambda _, stacks=stacks: stacks))
        torch.manual_seed(0)
        matrices = [torch.ones(shape, requires_grad=True) for shape in [(24, 8), (8, 8)] * 3]
        for scale, matrix in enumerate(matrices):
            matrix.grad = 10**scale * torch.randn_like(matrix)
        Muon([{"params": [matrix], "lr": 0.1 * n} for n, matrix in enumerate(matrices)], 0.1).step()
        results.append(torch.cat(matrices))
    assert torch.allclose(*results, atol=1e-4) and not torch.allclose(results[0], torch.ones(1), atol=0.01)
