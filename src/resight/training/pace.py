"""Turning a budget into how far along the schedule each step is."""

import math
from dataclasses import dataclass, field

import numpy as np

_LEGS = 8  # a timed run plans an eighth of what is left, then looks at the clock again


@dataclass
class Pace:
    """Progress from 0 to 1 by step: straight lines between marks of (step, progress).

    A run of fixed length has its marks from the start. A timed run adds them as it goes, and the same
    marks replay it exactly on a machine of any speed.
    """

    marks: list[tuple[int, float]] = field(default_factory=lambda: [(0, 0.0), (1, 0.0)])

    @classmethod
    def of_steps(cls, steps: int) -> "Pace":
        return cls([(0, 0.0), (steps, 1.0)])

    def progress(self, step: int) -> float:
        steps, shares = zip(*self.marks, strict=True)
        return float(np.interp(step, steps, shares))

    def is_done(self, step: int) -> bool:
        last_step, share = self.marks[-1]
        return step >= last_step and share >= 1

    def needs_plan(self, step: int) -> bool:
        return step >= self.marks[-1][0] and not self.is_done(step)

    def plan(self, steps_left: float) -> None:
        """Add the next mark, given how many more steps there is time for."""
        step, share = self.marks[-1]
        left = max(1, int(steps_left))
        # The first steps are a poor guide to the speed, so early legs are short.
        leg = min(math.ceil(left / _LEGS), 2 * step)
        self.marks.append((step + leg, 1.0 if leg == left else share + (1 - share) * leg / left))
