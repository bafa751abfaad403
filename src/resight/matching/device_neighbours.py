"""The exact neighbour search on a GPU, where a whole band of similarities and a top-k call are cheap."""

import numpy as np
import torch

from resight.matching.shortlists import Shortlists
from resight.matching.threads import blocks

_BAND_VALUES = 1 << 26


@torch.no_grad()
def neighbours_on(device: str, vectors: np.ndarray, k: int, band_values: int = _BAND_VALUES) -> Shortlists:
    found, rows = Shortlists.empty(len(vectors), k), torch.tensor(vectors, device=device)
    backwards = len(rows) - 1 - torch.arange(len(rows), device=device)
    for band in blocks(len(rows), max(1, band_values // len(rows))):
        similarities = rows[band] @ rows.T
        similarities.diagonal(band.start).fill_(2)  # so that a duplicate cannot displace the row itself
        # topk breaks ties at random. Whole numbers in the floats' order leave room for the position.
        bits = (similarities + 0).view(torch.int32)
        keys = torch.where(bits < 0, bits ^ 0x7FFFFFFF, bits).long().bitwise_left_shift_(32).add_(backwards)
        positions = keys.topk(k).indices
        found.positions[band] = positions.cpu().numpy()
        found.similarities[band] = similarities.gather(1, positions).clamp(max=1).cpu().numpy()
        found.lowest[band] = similarities.amin(dim=1).clamp(max=1).cpu().numpy()
    return found
