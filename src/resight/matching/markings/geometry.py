"""Whether matched marks lie alike on two animals. Only neighbours must agree, so a body may bend."""

import numpy as np

from resight.matching.kernels import kernel

# In bodies.
REACH = 0.22
SAME_MARK = 0.018  # nearer than this is the same spot, found at another size
SLACK = 0.015
STRETCH = 0.2  # more slack for each body of distance


@kernel(fastmath=True)
def support(ours: np.ndarray, theirs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each match, the weight of the nearby matches that lie where its own turn and scale put them.

    `ours` and `theirs` are float32 [4, matches]: x, y and the frame's x and y.
    """
    totals = np.zeros(len(weights), np.float32)
    x, y, other_x, other_y = ours[0], ours[1], theirs[0], theirs[1]
    reach, same = np.float32(REACH**2), np.float32(SAME_MARK**2)
    slack, stretch, zero = np.float32(SLACK**2), np.float32(STRETCH**2), np.float32(0)
    for anchor in range(len(weights)):
        size = ours[2, anchor] ** 2 + ours[3, anchor] ** 2
        cosine = (theirs[2, anchor] * ours[2, anchor] + theirs[3, anchor] * ours[3, anchor]) / size
        sine = (theirs[3, anchor] * ours[2, anchor] - theirs[2, anchor] * ours[3, anchor]) / size
        total = zero
        for match in range(len(weights)):
            across, down = x[match] - x[anchor], y[match] - y[anchor]
            distance = across * across + down * down
            off_across = other_x[match] - other_x[anchor] - (cosine * across - sine * down)
            off_down = other_y[match] - other_y[anchor] - (cosine * down + sine * across)
            allowed = slack + stretch * distance
            fit = max(allowed - off_across * off_across - off_down * off_down, zero) / allowed
            total += weights[match] * fit if same < distance < reach else zero
        totals[anchor] = total
    return totals
