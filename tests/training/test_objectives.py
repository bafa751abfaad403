import math

import pytest
import torch
import torch.nn.functional as F

from resight import Batch
from resight.models.rearrange import rotate_grid
from resight.models.sources import find_model
from resight.training.objectives.identity_triplet import IdentityTriplet
from resight.training.objectives.losses import batch_hard_triplet, supervised_contrast
from resight.training.objectives.rotation import Rotation
from resight.training.recipe import load_recipe

LABELS = torch.tensor([0, 0, 0, 1, 1, 2])  # unequal counts


@pytest.fixture
def batch(monkeypatch):
    monkeypatch.setenv("RESIGHT_PRECISION", "fp32")
    torch.manual_seed(0)
    return Batch(torch.randn(6, 3, 32, 32), LABELS, torch.full((6,), -1), torch.arange(6))


def network_of(name, **changes):
    source = find_model(name)
    return source.adapt(source.card.architecture.model_copy(update=changes))


def plain_triplet(features, margin=None):
    losses = []
    for anchor, label in zip(features.tolist(), LABELS, strict=True):
        distances = torch.tensor([math.dist(anchor, other) for other in features.tolist()])
        gap = float(distances[label == LABELS].max() - distances[label != LABELS].min())
        losses.append(math.log1p(math.exp(gap)) if margin is None else max(0, gap + margin))
    return sum(losses) / len(losses)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("margin", [None, 0.3])
def test_triplet_equals_the_plain_form(seed, margin):
    features = torch.randn(6, 5, generator=torch.Generator().manual_seed(seed))
    assert float(batch_hard_triplet(features, LABELS, margin)) == pytest.approx(
        plain_triplet(features, margin), abs=1e-3
    )


def test_contrast_equals_the_plain_form():
    vectors = F.normalize(torch.randn(6, 5, generator=torch.Generator().manual_seed(0)))
    weights = (vectors @ vectors.T / 0.1).exp().fill_diagonal_(0)
    pairs = [(i, j) for i in range(6) for j in range(6) if i != j and LABELS[i] == LABELS[j]]
    expected = -sum(math.log(weights[i, j] / weights[i].sum()) for i, j in pairs) / len(pairs)
    assert float(supervised_contrast(vectors, LABELS, 0.1)) == pytest.approx(expected, rel=1e-4)


@torch.no_grad()
def test_transreid_weighs_the_global_feature_like_the_four_parts_together(tiny_vit, batch):
    network = network_of(tiny_vit, jigsaw_shift=5)
    objective = IdentityTriplet(network, 3, load_recipe("transreid"))
    terms = [
        float(F.cross_entropy(objective.classifiers[k](network.necks[k](f)), LABELS)) + plain_triplet(f)
        for k, f in enumerate(network(batch.images))
    ]
    assert float(objective(network, batch)) == pytest.approx(terms[0] / 2 + sum(terms[1:]) / 8, abs=2e-3)


@torch.no_grad()
def test_centres_take_a_plain_step_on_the_unweighted_term(tiny_resnet, batch):
    network = network_of(tiny_resnet)
    objective = IdentityTriplet(network, 3, load_recipe("bot", {"centre_weight": 5e-4}))
    features = network(batch.images)[0]
    with torch.enable_grad():
        centres = objective.centres.clone().requires_grad_()
        ((features - centres[LABELS]).square().sum() / 6).backward()
    objective(network, batch)
    assert torch.allclose(objective.centres, centres - 0.5 * centres.grad, atol=1e-5)


@torch.no_grad()
@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_rottrans_keeps_every_published_term(tiny_vit, batch, smoothing):
    network = network_of(tiny_vit, patch_stride=2)
    objective = Rotation(network, 3, load_recipe("rottrans", {"label_smoothing": smoothing}))
    for classifier in objective.classifiers:
        classifier.weight.normal_()
    tokens = network.vit.trunk(network.vit.patches(batch.images))
    torch.manual_seed(1)
    features = [network(batch.images)[0]] + [
        branch(torch.cat([tokens[:, :1], rotate_grid(tokens[:, 1:], (13, 13), angle)], 1))[:, 0]
        for branch, angle in zip(objective.branches, torch.randint(-10, 11, (4,)).tolist(), strict=True)
    ]
    necks = [*network.necks, *objective.necks]
    logits = [objective.classifiers[k](necks[k](f)) for k, f in enumerate(features)]
    identity = [F.cross_entropy(s, LABELS, label_smoothing=smoothing) for s in logits]
    expected = identity[0] / 2 + sum(identity[1:]) / 8
    expected += plain_triplet(features[0]) + sum(map(plain_triplet, features[1:])) / 4
    expected += sum(F.smooth_l1_loss(outputs[0], sum(outputs[1:]) / 4) for outputs in (features, logits))
    torch.manual_seed(1)
    assert float(objective(network, batch)) == pytest.approx(float(expected), abs=5e-3)
