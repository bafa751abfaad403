"""timm models behind one interface: pictures in, one vector each out."""

from copy import deepcopy
from typing import Any

import torch
import torch.nn.functional as F
from timm.layers import DropPath, PatchEmbed
from timm.models import ResNet, VisionTransformer
from timm.models.vision_transformer import Block
from torch import Tensor, nn

from resight.errors import InputError
from resight.models.card import Architecture
from resight.models.hardware import mixed_precision
from resight.models.stems import IcsStem
from resight.models.towers import Towers

GEM_POWER = "global_pool.power"


class PooledBackbone(nn.Module):
    """Any timm model, through its own pooling."""

    def __init__(self, model: Any, architecture: Architecture) -> None:
        super().__init__()
        parts = ("patch_stride", "jigsaw_shift", "side_keys", "modalities")
        if any(getattr(architecture, part) for part in parts):
            raise InputError(f"This recipe needs a plain Vision Transformer, not {architecture.backbone}.")
        if isinstance(model, ResNet):
            _adapt_resnet(model, architecture)
        self.model = model
        self.width: int = getattr(model, "head_hidden_size", model.num_features)

    def forward(self, images: Tensor) -> Tensor:
        with mixed_precision(images.device):
            return self.model(images.contiguous(memory_format=torch.channels_last)).float()

    def feature_map(self, images: Tensor) -> Tensor:
        with mixed_precision(images.device):
            if hasattr(self.model, "forward_intermediates"):
                features = self.model.forward_intermediates(images, indices=1, intermediates_only=True)[-1]
            else:
                features = self.model.forward_features(images)
        return features.float()

    def saliency(self, images: Tensor) -> Tensor:
        """How strongly each cell of the last feature map responds."""
        return self.feature_map(images).norm(dim=1)


class _GeneralisedMean(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.power = nn.Parameter(torch.tensor([3.0]))

    def forward(self, features: Tensor) -> Tensor:
        return features.float().clamp(min=1e-6).pow(self.power).mean(dim=(2, 3)).pow(1 / self.power)


def _adapt_resnet(model: Any, architecture: Architecture) -> None:
    if architecture.last_stride == 1:
        for layer in model.layer4[0].modules():
            if isinstance(layer, nn.Conv2d):
                layer.stride = (1, 1)
            elif isinstance(layer, nn.AvgPool2d):  # the shortcut of the "D" variants
                layer.kernel_size, layer.stride = 1, 1
    if not architecture.stem_relu:
        model.act1 = nn.Identity()
    if architecture.gem:
        model.global_pool = _GeneralisedMean()


class TokenBackbone(nn.Module):
    """A plain ViT at any size and stride, cut before its last block so that methods can branch there."""

    def __init__(self, model: Any, architecture: Architecture) -> None:
        super().__init__()
        self.model = model
        model.blocks = model.blocks[: architecture.blocks]
        self.pool_patches, self.bands = architecture.pool_patches, architecture.bands
        self.token_width: int = model.embed_dim
        self.width = self.token_width * (1 + self.bands * self.pool_patches)
        self.prefix: int = model.num_prefix_tokens
        self.grid: tuple[int, int] = model.patch_embed.grid_size
        self.patch: int = model.patch_embed.patch_size[0]
        self.keep_share = 1.0  # of the patches, while training
        # SigLIP loses half of its accuracy if its outermost positions are blended with their neighbours.
        self._keeps_borders = architecture.backbone == "siglip"
        if architecture.stem == "ics" and not isinstance(model.patch_embed, IcsStem):
            model.patch_embed = IcsStem(self.token_width, self.patch, self.grid)
        self.other_stems = nn.ModuleList(deepcopy(model.patch_embed) for _ in architecture.modalities[1:])

    @property
    def stems(self) -> list[Any]:
        return [self.model.patch_embed, *self.other_stems]

    def fit_input(self, architecture: Architecture, smooth: bool = True) -> None:
        """Resample the position embedding for a size and stride. `smooth` is bicubic, otherwise bilinear."""
        model, patch = self.model, self.patch
        stride = architecture.patch_stride or patch
        if min(architecture.size) < patch:
            raise InputError(f"size {list(architecture.size)} is smaller than one patch of {patch} px.")
        shrink = 2 if architecture.stem == "ics" else 1  # its first convolution halves the picture
        window, step = patch // shrink, max(1, stride // shrink)
        rows, columns = ((-(-side // shrink) - window) // step + 1 for side in architecture.size)
        if model.pos_embed is not None and (rows, columns) != self.grid:
            model.pos_embed = nn.Parameter(self._resampled_positions((rows, columns), smooth))
        self.grid = (rows, columns)
        for stem in self.stems:
            stem.grid_size, stem.img_size, stem.proj.stride = self.grid, architecture.size, (step, step)

    def _resampled_positions(self, grid: tuple[int, int], smooth: bool) -> Tensor:
        # Not timm's resample_abs_pos_embed: it skips grids that differ in shape but not in cell count.
        positions = self.model.pos_embed.detach()
        prefix = 0 if self.model.no_embed_class else self.prefix
        cells = positions[:, prefix:].unflatten(1, self.grid).permute(0, 3, 1, 2)
        if self._keeps_borders:
            cells = F.interpolate(cells, grid, mode="bilinear", align_corners=True)
        else:
            cells = F.interpolate(cells, grid, mode="bicubic" if smooth else "bilinear", antialias=smooth)
        return torch.cat([positions[:, :prefix], cells.flatten(2).transpose(1, 2)], dim=1)

    def set_drop_path(self, deepest: float) -> None:
        blocks = self.model.blocks
        for depth, block in enumerate(blocks):
            rate = deepest * depth / max(len(blocks) - 1, 1)
            block.drop_path1, block.drop_path2 = DropPath(rate), DropPath(rate)

    def patches(self, images: Tensor, stems: Tensor | None = None) -> Tensor:
        """Patch tokens before their positions are added. `stems` numbers each picture's stem."""
        with mixed_precision(images.device):
            if stems is None:
                return self.model.patch_embed(images)
            if torch.compiler.is_exporting():  # a graph cannot branch on its input
                return torch.stack([stem(images) for stem in self.stems])[stems, torch.arange(stems.shape[0])]
            parts = [self.stems[number](images[stems == number]) for number in stems.unique().tolist()]
            return torch.cat(parts)[stems.argsort(stable=True).argsort()]

    def trunk(self, patches: Tensor, offset: Tensor | None = None, keep_share: float | None = None) -> Tensor:
        """The tokens that enter the last block. `offset` is one vector a picture, added to all its tokens."""
        model, keep_share = self.model, keep_share or self.keep_share
        with mixed_precision(patches.device):
            tokens = model._pos_embed(patches)
            if offset is not None:
                tokens = tokens + offset[:, None]
            if self.training and keep_share < 1:
                tokens = self._drop_patches(tokens, keep_share)
            return model.blocks[:-1](model.norm_pre(tokens))

    def _drop_patches(self, tokens: Tensor, keep_share: float) -> Tensor:
        order = torch.rand(tokens.shape[:2], device=tokens.device)
        order[:, : self.prefix] = torch.arange(-self.prefix, 0, device=tokens.device)
        count = self.prefix + max(1, round(keep_share * (tokens.shape[1] - self.prefix)))
        return tokens.take_along_dim(order.argsort(dim=1)[:, :count, None].sort(dim=1).values, dim=1)

    def top(self, tokens: Tensor, branch: Any = None) -> Tensor:
        """Run the last block and final norm, or a `branch` that stands in for them, and pool."""
        block, norm = branch or (self.model.blocks[-1], self.model.norm)
        with mixed_precision(tokens.device):
            tokens = norm(self._last_block(block, tokens))
            pooled = self.model.forward_head(tokens, pre_logits=True).float()
        if self.pool_patches:
            return torch.cat([pooled, self.pool_bands(tokens, self.bands)], dim=1)
        return pooled

    def pool_bands(self, tokens: Tensor, bands: int) -> Tensor:
        """The mean patch token of each band. Patches run row by row, also when some are dropped."""
        return F.adaptive_avg_pool1d(tokens[:, self.prefix :].float().mT, bands).mT.flatten(1)

    def _last_block(self, block: Any, tokens: Tensor) -> Tensor:
        """At inference, leave out the MLP of the tokens that pooling will not read."""
        if (
            self.training
            or self.pool_patches
            or self.model.global_pool != "token"
            or type(block) is not Block
        ):
            return block(tokens)
        read = (tokens + block.ls1(block.attn(block.norm1(tokens))))[:, : self.prefix]
        return read + block.ls2(block.mlp(block.norm2(read)))

    def new_branch(self) -> nn.Sequential:
        return deepcopy(nn.Sequential(self.model.blocks[-1], self.model.norm))

    def forward(self, images: Tensor) -> Tensor:
        return self.top(self.trunk(self.patches(images)))

    def feature_map(self, images: Tensor) -> Tensor:
        with mixed_precision(images.device):
            patches = self.model.forward_features(images)[:, self.prefix :]
        return patches.float().mT.unflatten(2, self.grid)

    def saliency(self, images: Tensor) -> Tensor:
        """The last block's attention from the class token (or from all tokens) to each patch."""
        tokens = self.trunk(self.patches(images))
        block = self.model.blocks[-1]
        with mixed_precision(images.device):
            qkv = block.attn.qkv(block.norm1(tokens)).unflatten(2, (3, block.attn.num_heads, -1))
        queries, keys, _ = qkv.float().permute(2, 0, 3, 1, 4)
        queries = queries[:, :, :1] if self.prefix else queries
        attention = (queries @ keys.mT * block.attn.scale).softmax(dim=-1).mean(dim=(1, 2))
        return attention[:, self.prefix :].unflatten(1, self.grid)


class JointBackbone(TokenBackbone):
    """A ViT and a text tower, whose vectors share one space."""

    def __init__(self, towers: Towers, architecture: Architecture) -> None:
        after_neck = architecture.embedding == "after_neck"
        if architecture.pool_patches or architecture.jigsaw_shift or after_neck:
            raise InputError(
                "Descriptions are compared with the plain pooled vector. With text, leave out pool_patches "
                "and jigsaw_shift, and keep embedding = before_neck."
            )
        super().__init__(towers.pictures, architecture)
        self.projection, self.text, self.width = towers.projection, towers.text, towers.dimensions

    @property
    def towers(self) -> Towers:
        return Towers(self.model, self.projection, self.text, self.width)

    def top(self, tokens: Tensor, branch: Any = None) -> Tensor:
        pooled = super().top(tokens, branch)
        with mixed_precision(tokens.device):
            return self.projection(pooled).float()

    def embed_texts(self, texts: list[str]) -> Tensor:
        return self.text(*self.text.encode(texts))


def wrap_backbone(model: Any, architecture: Architecture, smooth: bool) -> PooledBackbone | TokenBackbone:
    vit = model.pictures if isinstance(model, Towers) else model
    if not (isinstance(vit, VisionTransformer) and type(vit.patch_embed) in (PatchEmbed, IcsStem)):
        return PooledBackbone(model, architecture)
    backbone = JointBackbone(model, architecture) if architecture.text else TokenBackbone(vit, architecture)
    backbone.fit_input(architecture, smooth)
    return backbone
