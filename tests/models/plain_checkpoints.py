"""Small checkpoints in the published layouts, and the published forward passes, in plain functions."""

import torch
import torch.nn.functional as F

WIDTH, DEPTH, HEADS = 128, 2, 2
IMAGENET, HALF = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)), ((0.5,) * 3, (0.5,) * 3)


def under(prefix, tensors):
    return {prefix + name: tensor for name, tensor in tensors.items()}


def inside(prefix, tensors):
    return {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}


def weight(*shape):
    return torch.randn(shape) / torch.Size(shape[1:]).numel() ** 0.5


def layer(name, *shape):
    return {f"{name}.weight": weight(*shape), f"{name}.bias": 0.1 * torch.randn(shape[0])}


def norm(name, width):
    return {f"{name}.weight": 0.5 + torch.rand(width), f"{name}.bias": 0.1 * torch.randn(width)}


def batch_norm(name, width):
    running = {"running_mean": 0.3 * torch.randn(width), "running_var": 0.5 + torch.rand(width)}
    return norm(name, width) | under(f"{name}.", running | {"num_batches_tracked": torch.tensor(7)})


def block(width=WIDTH, ratio=4):
    tensors = norm("norm1", width) | layer("attn.qkv", 3 * width, width) | layer("attn.proj", width, width)
    tensors |= norm("norm2", width) | layer("mlp.fc1", ratio * width, width)
    return tensors | layer("mlp.fc2", width, ratio * width)


def branch(name):
    return under(f"{name}.0.", block()) | norm(f"{name}.1", WIDTH)


def ics_stem(width=WIDTH):
    tensors = {"conv.0.weight": weight(64, 3, 7, 7)} | layer("proj", width, 64, 8, 8)
    tensors |= {"conv.3.weight": weight(64, 64, 3, 3), "conv.6.weight": weight(64, 64, 3, 3)}
    for index in (1, 4):
        tensors |= norm(f"conv.{index}.IN", 32) | batch_norm(f"conv.{index}.BN", 32)
    return tensors | batch_norm("conv.7", 64)


def bare_vit(patches=128, ics=False, width=WIDTH, depth=DEPTH, ratio=4):
    tensors = {"cls_token": torch.randn(1, 1, width), "pos_embed": torch.randn(1, patches + 1, width)}
    tensors |= under("patch_embed.", ics_stem(width) if ics else layer("proj", width, 3, 16, 16))
    for index in range(depth):
        tensors |= under(f"blocks.{index}.", block(width, ratio))
    return tensors | norm("norm", width)


def head(suffix="", width=WIDTH):
    return batch_norm(f"bottleneck{suffix}", width) | {f"classifier{suffix}.weight": weight(11, width)}


def transreid(patches=128, ics=False, jpm=False, sie_rows=0):
    tensors = under("base.", bare_vit(patches, ics) | layer("fc", 1000, WIDTH)) | head()
    if sie_rows:
        tensors["base.sie_embed"] = 0.3 * torch.randn(sie_rows, 1, WIDTH)
    if jpm:
        tensors |= branch("b1") | branch("b2") | head("_1") | head("_2") | head("_3") | head("_4")
    return tensors


def rottrans():
    tensors = transreid(441, jpm=True) | head("_5") | head("_6") | head("_a")
    for number in range(1, 6):
        tensors |= branch(f"b2_{number}")
    return tensors


def untransreid():
    return bare_vit(ics=True) | {"mask_token": torch.randn(1, 1, WIDTH)} | batch_norm("bottleneck", WIDTH)


def visible_infrared():
    base = bare_vit(192, ics=True) | under("patch_embed2.", ics_stem())
    base |= layer("fc", 1000, WIDTH) | norm("decoder_norm", WIDTH)
    return under("base.", base) | branch("b1") | branch("b2") | batch_norm("bottleneck", WIDTH)


def _bottlenecks():
    """ResNet-50's blocks: name, input channels, inner channels, and the stride with the last stage at 1."""
    channels = 64
    for stage, (count, stride) in enumerate([(3, 1), (4, 2), (6, 2), (3, 1)]):
        for index in range(count):
            yield f"layer{stage + 1}.{index}", channels, 64 << stage, stride if index == 0 else 1
            channels = 256 << stage


def bot():
    base = {"conv1.weight": weight(64, 3, 7, 7)} | batch_norm("bn1", 64)
    for name, channels, inner, _ in _bottlenecks():
        shapes = [(inner, channels, 1, 1), (inner, inner, 3, 3), (4 * inner, inner, 1, 1)]
        for number, shape in enumerate(shapes, 1):
            base |= {f"{name}.conv{number}.weight": weight(*shape)}
            base |= batch_norm(f"{name}.bn{number}", shape[0])
        if name.endswith(".0"):
            base |= {f"{name}.downsample.0.weight": weight(4 * inner, channels, 1, 1)}
            base |= batch_norm(f"{name}.downsample.1", 4 * inner)
    tensors = under("base.", base) | head(width=2048)
    return {name: tensor for name, tensor in tensors.items() if "num_batches" not in name}  # an old PyTorch


def normalised(pixels, statistics):
    mean, std = map(torch.tensor, statistics)
    return ((torch.from_numpy(pixels) / 255 - mean) / std).permute(0, 3, 1, 2)


def run_batch_norm(t, name, x):
    parts = [t[f"{name}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")]
    return F.batch_norm(x, *parts, eps=1e-5)


def run_linear(t, name, x):
    return F.linear(x, t[f"{name}.weight"], t.get(f"{name}.bias"))


def run_norm(t, name, x):
    return F.layer_norm(x, x.shape[-1:], t[f"{name}.weight"], t[f"{name}.bias"], eps=1e-6)


def run_block(t, x, heads=HEADS, scale=None):
    qkv = run_linear(t, "attn.qkv", run_norm(t, "norm1", x)).reshape(*x.shape[:2], 3, heads, -1)
    q, k, v = qkv.permute(2, 0, 3, 1, 4)
    attention = (q @ k.mT * (scale or q.shape[-1] ** -0.5)).softmax(-1)
    x = x + run_linear(t, "attn.proj", (attention @ v).transpose(1, 2).flatten(2))
    return x + run_linear(t, "mlp.fc2", F.gelu(run_linear(t, "mlp.fc1", run_norm(t, "norm2", x))))


def run_stem(t, x, stride):
    if "conv.0.weight" in t:
        for index, step, pad in [(0, 2, 3), (3, 1, 1)]:
            x, name = F.conv2d(x, t[f"conv.{index}.weight"], stride=step, padding=pad), f"conv.{index + 1}"
            first = F.instance_norm(x[:, :32], weight=t[f"{name}.IN.weight"], bias=t[f"{name}.IN.bias"])
            x = torch.cat([first, run_batch_norm(t, f"{name}.BN", x[:, 32:])], dim=1).relu()
        x = run_batch_norm(t, "conv.7", F.conv2d(x, t["conv.6.weight"], padding=1)).relu()
        stride //= 2
    return F.conv2d(x, t["proj.weight"], t["proj.bias"], stride=stride).flatten(2).transpose(1, 2)


def run_trunk(t, images, stride=16, offset=0, stem="patch_embed.", **attention):
    """The tokens before the last block."""
    patches = run_stem(inside(stem, t), images, stride)
    x = torch.cat([t["cls_token"].expand(len(images), -1, -1), patches], dim=1) + t["pos_embed"] + offset
    for index in range(DEPTH - 1):
        x = run_block(inside(f"blocks.{index}.", t), x, **attention)
    return x


def run_vit(t, images, stride=16, offset=0, **attention):
    x = run_trunk(t, images, stride, offset, **attention)
    return run_norm(t, "norm", run_block(inside(f"blocks.{DEPTH - 1}.", t), x, **attention))[:, 0]


def run_branch(t, name, x):
    return run_norm(t, f"{name}.1", run_block(inside(f"{name}.0.", t), x))[:, 0]


def run_jpm(t, tokens, shift):
    count = tokens.shape[1] - 1
    shifted = [1 + (i + shift - 1) % count for i in range(count)]
    if count % 2:
        shifted.append(shifted[count - 2])
    shuffled = [shifted[a * len(shifted) // 2 + j] for j in range(len(shifted) // 2) for a in range(2)]
    n = count // 4
    parts = [run_branch(t, "b2", tokens[:, [0, *shuffled[k * n : (k + 1) * n]]]) / 4 for k in range(4)]
    return torch.cat([run_branch(t, "b1", tokens), *parts], dim=1)


def run_bot(tensors, images):
    t = inside("base.", tensors)

    def convolve(x, conv, bn, stride=1):
        kernel = t[f"{conv}.weight"]
        return run_batch_norm(t, bn, F.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2))

    x = F.max_pool2d(convolve(images, "conv1", "bn1", 2), 3, 2, 1)  # no ReLU
    for name, _, _, stride in _bottlenecks():
        y = convolve(x, f"{name}.conv1", f"{name}.bn1").relu()
        y = convolve(y, f"{name}.conv2", f"{name}.bn2", stride).relu()
        if name.endswith(".0"):
            x = convolve(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        x = (x + convolve(y, f"{name}.conv3", f"{name}.bn3")).relu()
    return run_batch_norm(tensors, "bottleneck", x.mean(dim=(2, 3)))
