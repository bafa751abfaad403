import pandas as pd
import pytest
import timm
import torch
import torch.nn.functional as F

from resight import InputError
from resight.models.card import Architecture
from resight.models.network import Network
from resight.models.pretrained import create_timm_model
from resight.models.sources import find_model


@pytest.fixture(autouse=True)
def exact(monkeypatch):
    monkeypatch.setenv("RESIGHT_PRECISION", "fp32")
    torch.manual_seed(0)


def adapted(name, smooth=True, **changes):
    source = find_model(name)
    return source.adapt(source.card.architecture.model_copy(update=changes), smooth).eval()


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("vit_tiny_patch16_224", (64, 32)),
        ("deit_tiny_distilled_patch16_224", (48, 80)),
        ("vit_wee_patch16_reg1_gap_256", (64, 48)),
        ("vit_tiny_r_s16_p8_224", (64, 64)),
        ("eva02_tiny_patch14_224", (56, 28)),
        ("resnet10t", (50, 70)),
        ("convnext_atto", (64, 64)),
        ("mobilenetv3_small_050", (64, 64)),
        ("swin_tiny_patch4_window7_224", (224, 224)),
    ],
)
def test_timm_families_embed_at_any_size_and_show_where_they_look(name, size):
    architecture = Architecture(backbone=name, size=size, mean=(0, 0, 0), std=(1, 1, 1), last_stride=1)
    network = Network(architecture, create_timm_model(architecture, None)).eval()
    images = torch.randn(2, 3, *size)
    with torch.no_grad():
        assert network.embed(images).shape == (2, network.dimensions)
        assert torch.allclose(network(images)[0], network.backbone.model(images), atol=1e-5)
        maps = network.backbone.saliency(images)
    assert maps.ndim == 3 and maps.min() >= 0 and maps.shape[1] <= size[0] // 8


def test_published_weights_arrive_unchanged(tiny_vit):
    images = torch.randn(2, 3, 32, 32)
    expected = timm.create_model(f"local-dir:{tiny_vit}", pretrained=True).eval()(images)
    assert torch.allclose(find_model(tiny_vit).load().eval().embed(images), F.normalize(expected), atol=1e-6)


def test_overlapping_patches_resample_positions_from_a_grid_that_is_not_square(tiny_vit):
    vit = adapted(tiny_vit, size=(64, 16)).vit
    before = vit.model.pos_embed.detach()
    architecture = find_model(tiny_vit).card.architecture
    vit.fit_input(architecture.model_copy(update={"size": (50, 27), "patch_stride": 6}), smooth=False)
    expected = F.interpolate(before[0, 1:].T.reshape(1, 48, 8, 2), (8, 4), mode="bilinear")
    assert vit.grid == (8, 4)
    assert torch.equal(vit.model.pos_embed[0], torch.cat([before[0, :1], expected.reshape(48, 32).T]))
    assert vit.trunk(vit.patches(torch.zeros(1, 3, 50, 27))).shape == (1, 33, 48)


def test_the_jigsaw_embedding_joins_the_global_feature_and_a_quarter_of_each_part(tiny_vit):
    network, images = adapted(tiny_vit, jigsaw_shift=5), torch.randn(2, 3, 32, 32)
    whole, *parts = network(images)
    assert torch.allclose(network.embed(images), F.normalize(torch.cat([whole, *(p / 4 for p in parts)], 1)))
    assert network.dimensions == 5 * 48


def test_an_unseen_camera_takes_the_mean_side_embedding(tiny_vit):
    network = adapted(tiny_vit, side_columns=("camera",), side_keys=("a", "b"))
    sides = network.side_indices(pd.DataFrame({"camera": ["b", "new", None]}))
    assert sides.tolist() == [1, -1, -1]
    rows = network.side_embedding
    expected = 3 * torch.stack([rows[1], rows.mean(0), rows.mean(0)])
    assert torch.allclose(network.side_offset(torch.as_tensor(sides)), expected)


@pytest.mark.parametrize(
    ("views", "change"), [("turned", lambda x: x.rot90(1, (2, 3))), ("mirrored", lambda x: x.flip(3))]
)
def test_averaged_views_make_the_embedding_blind_to_that_change(tiny_vit, views, change):
    images = torch.randn(2, 3, 32, 32)
    for network, blind in ((adapted(tiny_vit, views=views), True), (adapted(tiny_vit), False)):
        assert torch.allclose(network.embed(images), network.embed(change(images)), atol=1e-6) == blind


def test_pooled_patches_join_the_class_token(tiny_vit):
    network, images = adapted(tiny_vit, pool_patches=True), torch.randn(2, 3, 32, 32)
    tokens = network.vit.model.forward_features(images)
    assert torch.allclose(network(images)[0], torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1), atol=1e-6)


def test_last_stride_one_doubles_a_resnets_last_map(tiny_resnet):
    images = torch.zeros(1, 3, 64, 32)
    maps = [adapted(tiny_resnet, last_stride=s).backbone.feature_map(images).shape[2:] for s in (2, 1)]
    assert maps == [(2, 1), (4, 2)]


def test_token_methods_refuse_a_resnet(tiny_resnet):
    with pytest.raises(InputError, match="Vision Transformer"):
        adapted(tiny_resnet, jigsaw_shift=5)
