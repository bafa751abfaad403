import numpy as np
import pandas as pd
import pytest
import torch
import torch.nn.functional as F

from resight import Batch
from resight.models.sources import find_model
from resight.training.augment import mix_channels
from resight.training.batches import BatchMaker
from resight.training.objectives.cluster_contrast import ClusterContrast
from resight.training.objectives.cross_modal import CrossModalContrast
from resight.training.objectives.masking import MaskedContrast
from resight.training.objectives.memory import updated
from resight.training.objectives.self_labelling import SelfLabelling
from resight.training.optimizers import learning_rate
from resight.training.photos import Photos
from resight.training.recipe import load_recipe
from resight.training.sampling import epoch_batches

LABELS = torch.tensor([0, 2, 0, 1, 0, 2])


@pytest.fixture
def network(tiny_vit, monkeypatch):
    monkeypatch.setenv("RESIGHT_PRECISION", "fp32")
    torch.manual_seed(0)
    return find_model(tiny_vit).load().train()


@pytest.fixture
def batch(network):
    return Batch(torch.randn(6, 3, 32, 32), LABELS, torch.full((6,), -1), torch.arange(6))


def day_and_night():
    """Twelve identities, each with four colour photos and four grey ones from two cameras each."""
    labels, night = np.arange(96) // 8, np.arange(96) % 8 >= 4
    pixels = np.random.default_rng(0).integers(256, size=(12, 32, 32, 3), dtype=np.uint8)[labels]
    pixels[night] = pixels[night][..., :1]
    table = pd.DataFrame({"modality": np.where(night, "a", "b"), "camera": np.arange(96) % 8 // 2})
    return Photos(table, pixels, labels)


@pytest.mark.parametrize("hard", [False, True])
def test_the_memory_update_follows_its_definition(hard):
    torch.manual_seed(0)
    memory, vectors = F.normalize(torch.randn(4, 8)), F.normalize(torch.randn(6, 8))
    rows, expected = range(6), memory.clone()
    if hard:
        members = [[row for row in rows if LABELS[row] == label] for label in range(3)]
        rows = [min(own, key=lambda row: vectors[row] @ memory[LABELS[row]]) for own in members]
    for row in rows:
        expected[LABELS[row]] = F.normalize(0.2 * expected[LABELS[row]] + 0.8 * vectors[row], dim=0)
    assert torch.allclose(updated(memory, vectors, LABELS, 0.2, hard), expected, atol=1e-6)


def test_untransreids_loss_is_the_published_sum_and_the_stem_runs_once(network, batch):
    objective = ClusterContrast(network, 0, load_recipe("untransreid"))
    objective.memory = memory = F.normalize(torch.randn(3, 48))
    vit, stems, passes = network.vit.model, [], []
    vit.patch_embed.register_forward_hook(lambda *call: stems.append(call[2]))
    vit.blocks[0].register_forward_pre_hook(lambda _, tokens: passes.append(tokens[0]))
    loss = objective(network, batch)
    assert len(stems) == 1
    clean, masked = (tokens - vit.pos_embed for tokens in passes)
    assert torch.allclose(masked[:, 0], vit.cls_token[0], atol=1e-6)
    in_place = torch.isclose(masked[:, 1:], clean[:, 1:], atol=1e-6).all(dim=2)
    assert in_place.sum(dim=1).tolist() == [4] * 6 and len(in_place.unique(dim=0)) > 1
    assert torch.allclose(masked[:, 1:][~in_place], objective.masked.token, atol=1e-6)
    clean, masked = (vit.norm(vit.blocks(tokens))[:, 0] for tokens in passes[:2])
    z, masked = F.normalize(network.necks[0](clean)), F.normalize(masked)
    expected = F.cross_entropy(z @ memory.T / 0.05, LABELS)
    expected += 0.1 * F.cross_entropy(masked @ z.T / 0.8, torch.arange(6))
    assert loss.item() == pytest.approx(expected.item(), rel=1e-4)
    assert torch.allclose(objective.memory, updated(memory, z, LABELS, 0.2, hard=True), atol=1e-5)
    loss.backward()
    assert objective.masked.token.grad.any()


def test_the_dropping_pass_computes_on_the_kept_tokens_alone(network, batch):
    lengths = []
    network.vit.model.blocks[0].register_forward_pre_hook(
        lambda _, tokens: lengths.append(tokens[0].shape[1])
    )
    masked = MaskedContrast(network, load_recipe("untransreid", {"mask_style": "drop"}))
    masked(network, batch)
    assert lengths == [1 + 16, 1 + 4]


def test_each_modality_has_its_own_memory_and_the_means_are_summed(network):
    objective = CrossModalContrast(network, 0, load_recipe("untransreid-vi"))
    objective.memory, objective.modalities = F.normalize(torch.randn(5, 48)), torch.tensor([0, 0, 1, 1, 1])
    vectors, labels = F.normalize(torch.randn(5, 48)), torch.tensor([1, 0, 4, 2, 2])
    logits = vectors @ objective.memory.T / 0.05
    expected = F.cross_entropy(logits[:2, :2], labels[:2]) + F.cross_entropy(logits[2:, 2:], labels[2:] - 2)
    assert objective.cluster_loss(vectors, labels).item() == pytest.approx(expected.item(), rel=1e-5)


def test_association_starts_late_and_moves_only_the_visible_memory(network):
    recipe = load_recipe("untransreid-vi", {"k1": 4, "k2": 1, "associate_above": 0})
    objective, photos = CrossModalContrast(network, 0, recipe), day_and_night()
    objective.progress = 0.58
    labels = objective.before_epoch(network, photos)
    assert labels.max() == 23 and not set(labels[photos.modalities == 0]) & set(
        labels[photos.modalities == 1]
    )
    early, objective.progress = objective.memory, 0.6
    objective.before_epoch(network, photos)
    assert torch.equal(objective.memory[12:], early[12:])
    mixes = F.normalize(0.1 * early[:12, None] + 0.9 * early[12:], dim=2)
    gaps = (mixes - objective.memory[:12, None]).norm(dim=2)
    assert gaps.amin(dim=1).max() < 1e-5 and len(gaps.argmin(dim=1).unique()) == 12


def test_a_visible_infrared_batch_has_two_visible_views_and_more_infrared(network):
    photos = day_and_night()
    assert photos.modality_names == ("b", "a")
    recipe = load_recipe("untransreid-vi", {"identities_per_batch": 4, "photos_per_identity": 3, "erase": 0})
    labels = photos.labels + 12 * photos.modalities
    rows = epoch_batches(labels, photos, recipe, 0)[0]
    maker = BatchMaker(photos, recipe, network)
    maker.sides = photos.modalities
    batch = maker.make(rows, labels)
    assert batch.sides.tolist() == [0] * 12 + [1] * 18 + [0] * 12
    assert torch.equal(batch.labels[:12], batch.labels[30:])
    assert (batch.images[30:].std(dim=1) < 1e-6).all() and batch.images[:12].std(dim=1).mean() > 0.1
    cameras = photos.table["camera"].to_numpy()[rows].reshape(-1, 3)
    assert (cameras[:, 1:] != cameras[:, :1]).all()


def test_the_spread_sampler_takes_every_modality_and_camera():
    photos = day_and_night()
    rows = epoch_batches(photos.labels, photos, load_recipe("bot", {"sampler": "spread"}), 0)
    assert (np.sort(photos.table["camera"].to_numpy()[rows].reshape(-1, 4)) == range(4)).all()


def test_infrared_channels_are_mixed_in_the_published_shares():
    torch.manual_seed(0)
    images, everyone = torch.tensor([1.0, 2, 4]).view(1, 3, 1, 1).expand(8000, 3, 1, 1), torch.ones(8000) > 0
    mixed = mix_channels(images, ~everyone, everyone).flatten(1).round(decimals=2)
    kinds, counts = mixed.unique(dim=0, return_counts=True)
    assert torch.allclose(kinds, torch.tensor([[1, 1, 1], [1, 2, 4], [1.93] * 3, [2, 2, 2], [4, 4, 4]]))
    assert torch.allclose(counts / 8000, torch.tensor([2, 1, 1, 2, 2]) / 8, atol=0.02)


@pytest.mark.parametrize(("epoch", "factor"), [(0, 1), (19, 1), (20, 0.1), (40, 0.01), (49, 0.01)])
def test_the_rate_falls_to_a_tenth_every_twenty_epochs(epoch, factor):
    assert learning_rate(load_recipe("untransreid"), 1, epoch / 50) == pytest.approx(factor)


def test_a_proxy_meets_rivals_of_other_cameras_only_faintly(network):
    objective = SelfLabelling(network, 0, load_recipe("label-free"))
    objective.memory, vectors = F.normalize(torch.randn(4, 48)), F.normalize(torch.randn(1, 48))
    objective.proxy_groups, objective.proxy_settings = torch.tensor([[0, 0, 1, 2], [3, 7, 3, 7]])
    first, second, near_first, near_second = (vectors @ objective.memory.T / 0.07).exp()[0]
    expected = -torch.log(first / (first + near_first + 0.1 * near_second))
    expected -= torch.log(second / (second + near_second + 0.1 * near_first))
    assert objective._proxy_loss(vectors, torch.tensor([0])).item() == pytest.approx(
        expected.item() / 2, rel=1e-4
    )
