"""A small Transformer that reads a tracklet's frames together, and says how much each should count."""

import torch.nn.functional as F
from torch import Tensor, nn

_WIDTH, _HEADS = 64, 2
_REACH = 1.5  # of a frame's score. Unbounded, training ends up trusting one frame and losing the mean's calm


class FrameWeigher(nn.Module):
    """It only weighs, so a tracklet's vector stays comparable with a still photo's.

    Frames have no positions: tracklets come at any frame rate, with gaps.
    """

    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.read = nn.Linear(dimensions + 1, _WIDTH)
        self.qkv, self.mix = nn.Linear(_WIDTH, 3 * _WIDTH), nn.Linear(_WIDTH, _WIDTH)
        self.mlp = nn.Sequential(nn.Linear(_WIDTH, 2 * _WIDTH), nn.GELU(), nn.Linear(2 * _WIDTH, _WIDTH))
        self.score = nn.Linear(_WIDTH, 1, bias=False)
        nn.init.zeros_(self.score.weight)  # training starts from the mean

    def forward(self, frames: Tensor) -> Tensor:
        """[tracklets, frames] weights that sum to one, for [tracklets, frames, D] unit vectors."""
        agreement = (frames * F.normalize(frames.mean(dim=1, keepdim=True), dim=2)).sum(dim=2, keepdim=True)
        scaled = F.pad(frames * frames.shape[2] ** 0.5, (0, 1)) + F.pad(20 * agreement, (frames.shape[2], 0))
        tokens = self.read(scaled)
        heads = self.qkv(_normed(tokens)).unflatten(2, (3, _HEADS, -1)).permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(heads[0], heads[1], heads[2])
        tokens = tokens + self.mix(attended.transpose(1, 2).flatten(2))
        tokens = tokens + self.mlp(_normed(tokens))
        scores = self.score(_normed(tokens))[..., 0]
        return (_REACH * (scores - scores.mean(dim=1, keepdim=True)).tanh()).softmax(dim=1)


def _normed(tokens: Tensor) -> Tensor:
    return F.layer_norm(tokens, (_WIDTH,))
