from collections import Counter

import numpy as np
import pandas as pd
import pytest
import torch

from resight.data.reading import read_dataset
from resight.models.sources import find_model
from resight.training.augment import augment
from resight.training.photos import Photos, decode_photos
from resight.training.recipe import load_recipe
from resight.training.sampling import epoch_batches
from resight.training.whitening import fit_whitening


def batches_of(labels, recipe, epoch):
    return epoch_batches(labels, Photos(pd.DataFrame(index=range(len(labels))), None, labels), recipe, epoch)


@pytest.mark.parametrize("sampler", ["chunks", "balanced", "spread", "cameras", "modalities"])
@pytest.mark.parametrize("counts", [[1, 1], [9, 1, 3], [8] * 40, [50, 4, 4, 2, 7] * 5])
def test_every_batch_is_full_and_leaves_out_negative_labels(sampler, counts):
    labels = np.random.default_rng(0).permutation(np.repeat(np.arange(-1, len(counts)), [5, *counts]))
    batches = batches_of(labels, load_recipe("bot", {"sampler": sampler}), 0)
    assert len(batches) and labels[batches].min() >= 0
    for batch in batches:
        assert list(Counter(labels[batch]).values()) == [4] * min(16, len(counts))


def test_an_epoch_is_as_long_as_the_data_and_epochs_differ():
    labels, recipe = np.repeat(np.arange(20), [400] + [4] * 19), load_recipe("bot")
    batches = batches_of(labels, recipe, 0)
    assert batches.shape == (8, 64) and set(batches.flat) >= set(range(400, len(labels)))
    assert np.array_equal(batches_of(labels, recipe, 1), batches_of(labels, recipe, 1))
    assert not np.array_equal(batches_of(labels, recipe, 0)[0], batches_of(labels, recipe, 1)[0])


def augmented(tiny_vit, images, **settings):
    torch.manual_seed(0)
    recipe = load_recipe("bot", {"mirror": False, "pad": 0, "erase": 0, **settings})
    return augment(images, recipe, find_model(tiny_vit).load())


def test_pictures_are_mirrored_only_when_asked(tiny_vit):
    ramp = torch.linspace(0, 1, 32).expand(200, 3, 32, 32)
    for mirror, low, high in ((False, 0, 0), (True, 70, 130)):
        images = augmented(tiny_vit, ramp, mirror=mirror, warp=0.1, colour=0.2)
        assert low <= (images[:, 0, 16, 4] > images[:, 0, 16, -4]).sum() <= high


def test_constant_erase_writes_into_the_normalised_picture(tiny_vit):
    images = augmented(tiny_vit, torch.ones(100, 3, 64, 32), erase=1)
    shares = (images[:, 1] == 0.456).float().mean(dim=(1, 2))
    assert 0.015 < shares.min() < 0.06 and 0.3 < shares.max() < 0.43


def test_a_set_too_large_for_memory_gives_the_same_pixels(herd, tmp_path, monkeypatch):
    table = read_dataset(herd).table[:20]
    in_memory = decode_photos(table, (24, 16), tmp_path)
    monkeypatch.setattr("resight.training.photos._MOST_BYTES_IN_MEMORY", 2000)
    on_disk = decode_photos(table, (24, 16), tmp_path)
    assert isinstance(on_disk.pixels, np.memmap) and np.array_equal(on_disk.pixels, in_memory.pixels)
    assert not list(tmp_path.iterdir())


def test_whitening_shrinks_what_varies_within_an_individual():
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(20), 10)
    vectors = rng.normal(size=(20, 32))[labels] + 5
    vectors[:, 0] += 10 * rng.normal(size=200)
    layer = fit_whitening(vectors, labels)
    assert layer.weight[0, 0] < 0.5 and torch.allclose(layer.weight.diag()[1:], torch.ones(31), atol=0.01)
    assert layer(torch.tensor(vectors).float()).mean(dim=0).abs().max() < 1e-4
