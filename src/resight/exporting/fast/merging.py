"""Which patch tokens become one.

`members` is [B, tokens, patches], with a 1 where a token stands for a patch. The number of tokens never
depends on the picture, so the graph's shapes are static.
"""

import torch
import torch.nn.functional as F
from torch import Tensor


def merge_alike(members: Tensor, keys: Tensor, count: int) -> Tensor:
    """The members of `count` tokens, at least half as many as now, by ToMe's bipartite matching.

    Every other token finds the most alike among the rest, and those with the best matches join them.
    """
    keys = F.normalize(keys, dim=2)
    movers, hosts = members[:, ::2], members[:, 1::2]
    likeness, host = (keys[:, ::2] @ keys[:, 1::2].mT).max(dim=2)
    stays = _one_hot(likeness.topk(count - hosts.shape[1], largest=False).indices, movers.shape[1])
    joins = _one_hot(host, hosts.shape[1]).mT * (1 - stays.sum(dim=1, keepdim=True))
    return torch.cat([hosts + joins @ movers, stays @ movers], dim=1)


def means(members: Tensor) -> Tensor:
    """The matrix that averages each token's patches."""
    return members / members.sum(dim=2, keepdim=True)


def _one_hot(indices: Tensor, count: int) -> Tensor:
    return (indices[..., None] == torch.arange(count)).float()
