"""Augmentation of a whole batch at once, on the device that trains."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor
from torchvision.transforms.v2 import ColorJitter

from resight.models.network import Network
from resight.training.recipe import Recipe

_CONSTANT_FILL = (0.485, 0.456, 0.406)  # as published, written into the normalised picture
_HARSH, _GREY_SHARE = 0.5, 0.2
_GREY_WEIGHTS = (0.2989, 0.5870, 0.1140)
_MOST_SLIMMING = 0.7  # as a logarithm


def augment(images: Tensor, recipe: Recipe, network: Network) -> Tensor:
    """[B, 3, H, W] between 0 and 1, to augmented and normalised."""
    rotation, warp, colour = float(recipe.rotation), float(recipe.warp), float(recipe.colour)
    if recipe.jitter:
        jitter = ColorJitter(recipe.jitter, recipe.jitter, recipe.jitter, recipe.jitter)
        images = torch.stack([jitter(image) for image in images])
    if recipe.mirror:
        images = torch.where(
            torch.rand(len(images), 1, 1, 1, device=images.device) < 0.5, images.flip(3), images
        )
    if rotation or warp:
        images = _warp(images, rotation, warp)
    if recipe.occlusion:
        images = _occlude(images, recipe.occlusion)
    if recipe.blur:
        images = _soften(images, float(recipe.blur))
    if recipe.pad:
        images = _pad_and_crop(images, recipe.pad)
    if recipe.harsh_light:
        images = _change_tones(_change_light(images, max(colour, _HARSH)))
    elif colour:
        images = _change_light(images, colour)
    images = network.normalise(images)
    return _erase(images, float(recipe.erase), recipe.erase_fill) if recipe.erase else images


def mix_channels(images: Tensor, second_view: Tensor, infrared: Tensor) -> Tensor:
    """Channel augmentation (Ye et al. 2021) of normalised pictures. The masks say which is of what kind.

    A visible picture's second view becomes one of its channels. So do three quarters of the infrared
    pictures, and half of the others become grey.
    """
    draws = torch.rand(len(images), device=images.device)
    choices = torch.where(second_view, draws * 3, draws * 4).long()
    mixes = images.new_tensor([*torch.eye(3).tolist(), _GREY_WEIGHTS])[choices]
    mixed = (images * mixes[:, :, None, None]).sum(dim=1, keepdim=True)
    return torch.where((second_view | infrared & (draws < 7 / 8)).view(-1, 1, 1, 1), mixed, images)


def _sent(draws: Tensor, images: Tensor) -> Tensor:
    """A plain copy would first wait for all that the device has yet to do."""
    return draws.to(images.device, non_blocking=True)


def _uniform(reach: float, *shape: int) -> Tensor:
    return (2 * torch.rand(shape) - 1) * reach


def _warp(images: Tensor, degrees: float, strength: float) -> Tensor:
    """Rotate, zoom, stretch and shift in one resampling."""
    count, _, height, width = images.shape
    angle = _uniform(math.radians(degrees), count)
    zoom, stretch = _uniform(strength, count).exp(), _uniform(strength / 2, count).exp()
    across, down = zoom * stretch, zoom / stretch
    shift = _uniform(strength, 2, count)
    top = [angle.cos() * across, -angle.sin() * down * height / width, shift[0]]
    bottom = [angle.sin() * across * width / height, angle.cos() * down, shift[1]]
    matrices = torch.stack(top + bottom, dim=1).view(count, 2, 3)
    if degrees >= 90:
        matrices = matrices * _slimming(angle)
    grid = F.affine_grid(_sent(matrices, images), list(images.shape), align_corners=False)
    return F.grid_sample(images, grid, padding_mode="border", align_corners=False)


def _slimming(angle: Tensor) -> Tensor:
    """A long body fills its box when it lies along an edge, but is a slim diagonal when it is turned."""
    slim = (torch.rand(len(angle)) * _MOST_SLIMMING * (2 * angle).sin().abs()).exp()
    scales = torch.stack([slim, slim**-0.3], dim=1)
    return torch.where(torch.rand(len(angle), 1) < 0.5, scales, scales.flip(1))[..., None]


def _soften(images: Tensor, share: float) -> Tensor:
    """Blur some pictures more or less, so that focus and distance say nothing about identity."""
    side = 2 * max(1, round(min(images.shape[2:]) / 40)) + 1
    blurred = F.avg_pool2d(images, side, stride=1, padding=side // 2, count_include_pad=False)
    chosen, amount = torch.rand(2, len(images), 1, 1, 1, device=images.device)
    return torch.lerp(images, blurred, amount * (chosen < share))


def _pad_and_crop(images: Tensor, pad: int) -> Tensor:
    count, _, height, width = images.shape
    top, left = torch.randint(2 * pad + 1, (2, count), device=images.device)
    windows = F.pad(images, (pad,) * 4).unfold(2, height, 1).unfold(3, width, 1)
    return windows[torch.arange(count, device=images.device), :, top, left]


def _occlude(images: Tensor, share: float) -> Tensor:
    """Something reaches in from an edge: an enlarged corner of another picture, which is mostly scenery."""
    count, _, height, width = images.shape
    chosen, edge, depth, span, start = torch.rand(5, count, device=images.device)
    depth, span = 0.2 + 0.35 * depth, (0.5 + span).clamp(max=1)
    inward = torch.stack([torch.where((edge < 0.5) | (edge > 0.8), 1 - depth, 0), depth])
    along = torch.stack([start * (1 - span), span])
    # From below half of the time, then from above, the left and the right.
    rows, columns = torch.where(edge < 0.6, torch.stack([inward, along]), torch.stack([along, inward]))
    hidden = _boxes(images, *(rows * height), *(columns * width)) & (chosen < share).view(-1, 1, 1, 1)
    corners = images.roll(count // 2, dims=0)[..., : max(1, height // 3), : max(1, width // 3)]
    return torch.where(hidden, F.interpolate(corners, (height, width), mode="bilinear"), images)


def _boxes(images: Tensor, top: Tensor, height: Tensor, left: Tensor, width: Tensor) -> Tensor:
    """A [B, 1, H, W] mask with one box in each picture."""
    down, across = (torch.arange(side, device=images.device) for side in images.shape[2:])
    rows = (down >= top[:, None]) & (down < (top + height)[:, None])
    columns = (across >= left[:, None]) & (across < (left + width)[:, None])
    return rows[:, None, :, None] & columns[:, None, None, :]


def _change_light(images: Tensor, strength: float) -> Tensor:
    """Saturation, contrast and brightness, and only a slight cast: colour is evidence of identity."""
    saturation, contrast, brightness = _sent(_uniform(strength, 3, len(images), 1, 1, 1).exp(), images)
    cast = _sent(_uniform(strength / 6, len(images), 3, 1, 1).exp(), images)
    images = torch.lerp(images.mean(dim=1, keepdim=True), images, saturation)
    images = torch.lerp(images.mean(dim=(1, 2, 3), keepdim=True), images, contrast)
    return (images * (brightness * cast)).clamp_(0, 1)


def _change_tones(images: Tensor) -> Tensor:
    """A random gamma, and now and then no colour at all."""
    images = images.clamp(min=1e-3) ** _sent(_uniform(_HARSH, len(images), 1, 1, 1).exp(), images)
    grey = torch.rand(len(images), 1, 1, 1, device=images.device) < _GREY_SHARE
    return torch.where(grey, images.mean(dim=1, keepdim=True), images)


def _erase(images: Tensor, share: float, fill: str) -> Tensor:
    """BoT's constant erase or timm's noise erase. Each picture takes the first of its draws that fits."""
    count, _, height, width = images.shape
    constant = fill == "constant"
    area_draws, ratio_draws = torch.rand(2, count, 100 if constant else 10, device=images.device)
    areas = (0.02 + area_draws * ((0.4 if constant else 1 / 3) - 0.02)) * height * width
    ratios = 0.3 + ratio_draws * (1 / 0.3 - 0.3) if constant else 0.3 ** (1 - 2 * ratio_draws)
    sizes = torch.stack([areas * ratios, areas / ratios]).sqrt().round()
    fits, first = ((sizes[0] < height) & (sizes[1] < width)).max(dim=1)
    h, w = sizes[:, torch.arange(count, device=images.device), first]
    chosen, down, across = torch.rand(3, count, device=images.device)
    holes = _boxes(images, (down * (height - h + 1)).floor(), h, (across * (width - w + 1)).floor(), w)
    filling = images.new_tensor(_CONSTANT_FILL).view(3, 1, 1) if constant else torch.randn_like(images)
    return torch.where(holes & (fits & (chosen < share)).view(-1, 1, 1, 1), filling, images)
