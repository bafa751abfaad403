"""Which Vision Transformer a checkpoint holds, from the shapes of its tensors."""

import re
from itertools import product
from typing import Any

from torch import Tensor

from resight.errors import InputError
from resight.models.importing.layouts import any_starts
from resight.models.importing.settings import Choices

_PATCH, _HEAD_WIDTH = 16, 64
_SIZES, _STRIDES = ((256, 128), (384, 128), (256, 256)), (16, 12)  # no two pairs give as many patches
_PUBLISHED = {384: "vit_small_patch16_224", 768: "vit_base_patch16_224"}
_PUBLISHED_DEPTH = 12
_OLD_SMALL_DEPTH, _OLD_SMALL_HEADS = 8, 8


def describe_vit(tensors: dict[str, Tensor], prefix: str, choices: Choices) -> dict[str, Any]:
    """The Architecture fields of the ViT whose names start with `prefix`."""
    width = _shape(tensors, f"{prefix}cls_token")[2]
    size, stride = _input(_shape(tensors, f"{prefix}pos_embed")[1] - 1, f"{prefix}pos_embed", choices)
    # TransReID's "vit_small" is not ViT-S. Both signs are needed, or a lost bias would pass for it.
    old_small = not any_starts(r".*\.qkv\.bias$", tensors) and any(
        name.endswith(".fc1.bias") and tensor.shape == (3 * width,) for name, tensor in tensors.items()
    )
    arguments = {
        "embed_dim": width,
        "depth": _depth(tensors, prefix, width, old_small, choices),
        "num_heads": _heads(width, old_small, choices),
    }
    return {
        "backbone": _PUBLISHED.get(width, _PUBLISHED[768]),
        "backbone_arguments": arguments | ({"mlp_ratio": 3, "qkv_bias": False} if old_small else {}),
        "size": size,
        "patch_stride": None if stride == _PATCH else stride,
        "stem": "ics" if any_starts(re.escape(f"{prefix}patch_embed.conv."), tensors) else "patch",
    }


def in_timm_form(name: str, tensor: Tensor, arguments: dict[str, Any]) -> Tensor:
    """A tensor that computes in timm's ViT what it did in the method's. Misshapen ones pass as they are."""
    width = arguments["embed_dim"]
    if name.endswith("patch_embed.proj.weight") and tensor.shape == (width, 3 * _PATCH**2):
        return tensor.reshape(width, 3, _PATCH, _PATCH)  # from a linear layer
    if name.endswith(".qkv.weight") and "qkv_bias" in arguments and tensor.shape == (3 * width, width):
        # The old "vit_small" scales attention by the whole width, and timm by a head's.
        tensor = tensor.clone()
        tensor[:width] /= arguments["num_heads"] ** 0.5
    return tensor


def _shape(tensors: dict[str, Tensor], name: str) -> tuple[int, ...]:
    if name not in tensors:
        raise InputError(f"The checkpoint is not whole: {name} is missing.")
    shape = tensors[name].shape
    if len(shape) != 3 or 0 in shape:
        raise InputError(f"The checkpoint's {name} has shape {list(shape)}, not [1, tokens, width].")
    return shape


def _input(patches: int, name: str, choices: Choices) -> tuple[tuple[int, int], int]:
    """The size and stride that give this many patches. The grid is seldom square."""
    size, stride = choices.get("size"), choices.get("patch_stride")
    fitting = [
        ((height, width), step)
        for (height, width), step in product([size] if size else _SIZES, [stride] if stride else _STRIDES)
        if ((height - _PATCH) // step + 1) * ((width - _PATCH) // step + 1) == patches
    ]
    if len(fitting) != 1:
        tried = "{}x{}".format(*size) if size else "a published size"
        raise InputError(
            f"The checkpoint's {name} is for {patches} patches, which {tried} gives at "
            f"{'more than one' if fitting else 'no'} stride tried. Say what it was trained at: "
            "--set size=HEIGHTxWIDTH --set patch_stride=N."
        )
    reason = f"it gives the file's {patches} patches"
    return choices.settle("size", fitting[0][0], reason), choices.settle(
        "patch_stride", fitting[0][1], reason
    )


def _depth(tensors: dict[str, Tensor], prefix: str, width: int, old_small: bool, choices: Choices) -> int:
    if depth := choices.get("depth"):
        return depth
    block = re.compile(re.escape(prefix) + r"blocks\.(\d+)\.")
    found = len({match[1] for name in tensors if (match := block.match(name))})
    if width not in _PUBLISHED:
        return max(found, 1)
    published = _OLD_SMALL_DEPTH if old_small else _PUBLISHED_DEPTH
    if found < published:  # a file that lost its last blocks would load without a fault
        lost = next(n for n in range(published) if not any_starts(rf"{prefix}blocks\.{n}\.", tensors))
        raise InputError(
            f"The checkpoint has {found} of the published {published} blocks: {prefix}blocks.{lost} is "
            f"missing. If it was trained that way, add --set depth={found}."
        )
    return published


def _heads(width: int, old_small: bool, choices: Choices) -> int:
    if old_small:
        heads = choices.settle("heads", _OLD_SMALL_HEADS, 'as in TransReID\'s own "vit_small"')
    elif width % _HEAD_WIDTH == 0:
        heads = choices.settle("heads", width // _HEAD_WIDTH, f"published heads are {_HEAD_WIDTH} wide")
    else:
        heads = choices.get("heads")
    if not heads or width % heads:
        raise InputError(f"Say how many attention heads share the width of {width}: --set heads=N.")
    return heads
