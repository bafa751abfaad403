"""Sketches made from photos, to stand in for drawn ones."""

import torch
import torch.nn.functional as F
from torch import Tensor

SKETCH = "sketch"  # the value of `modality` whose stem they train

_REACH = 3  # of a blur, in standard deviations
_FINEST, _COARSEST = 0.4, 1.4  # a stroke's blur, in hundredths of the picture's mean side


def sketched(images: Tensor) -> Tensor:
    """[B, 3, H, W] between 0 and 1, each in a hand of its own, from soft pencil to bare ink lines."""
    width, pressure, ink, shading = torch.rand(4, len(images), 1, 1, 1, device=images.device)
    unit = (images.shape[2] * images.shape[3]) ** 0.5 / 100
    sigma, most = unit * (_FINEST + (_COARSEST - _FINEST) * width), 1.6 * unit * _COARSEST
    light = (images + 0.05).log()  # ratios, so that dark clothes and coats get lines too
    near, far = (_blurred(light, factor * sigma, most) for factor in (0.8, 1.6))
    edges = (far - near).clamp(min=0).amax(dim=1, keepdim=True)
    edges = edges / edges.mean(dim=(2, 3), keepdim=True).clamp(min=1e-3) * (0.1 + 0.25 * pressure)
    strokes = torch.lerp(edges.tanh(), torch.sigmoid(16 * (edges - 0.4)), ink)
    tone = 1 - (2 * shading - 1).clamp(min=0) * 0.5 * (1 - images.mean(dim=1, keepdim=True))
    return ((1 - strokes) * tone).expand_as(images)


def _blurred(images: Tensor, sigmas: Tensor, most: float) -> Tensor:
    """A Gaussian blur of each picture's own width."""
    radius = max(1, round(_REACH * most))
    offsets = torch.arange(-radius, radius + 1, device=images.device)
    kernels = (-0.5 * (offsets / sigmas.repeat_interleave(3, dim=0)) ** 2).softmax(dim=3)
    planes = F.pad(images, (radius,) * 4, mode="replicate").flatten(0, 1)[None]
    for kernel in (kernels, kernels.mT):
        planes = F.conv2d(planes, kernel, groups=len(kernels))
    return planes.reshape(images.shape)
