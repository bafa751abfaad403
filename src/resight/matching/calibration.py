"""From trials to probabilities, and to the bars that keep a stated error rate."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, softmax

from resight.errors import InputError
from resight.matching.evidence import USUAL_WEIGHTS
from resight.matching.trials import STRANGER, Trials, is_enough

_NO_CANDIDATE = -1e4
# In standard errors. Less for `new`, because a trial already lacks an encounter that a real query can match.
_KNOWN_CAUTION, _NEW_CAUTION = 1.28, 0.5
_FAINTEST = 0.04  # the share of strangers that match everything so weakly that the photo itself is suspect
_HOPELESS = 0.05  # how well "no match" explains a catalogued animal, which may show its other flank


@dataclass(frozen=True)
class Tolerance:
    error: float = 0.05  # the share of `known` answers that may be wrong; for `new` it is twice that
    strangers: float = 0.3  # the share of queries that are expected to be new animals

    def __post_init__(self) -> None:
        if not 0 < self.error <= 0.2:
            raise InputError(f"--error is a share above 0 and up to 0.2, such as 0.05, unlike {self.error}.")
        if not 0.01 <= self.strangers <= 0.99:
            raise InputError(f"--strangers is a share from 0.01 to 0.99, unlike {self.strangers}.")


class Odds(NamedTuple):
    order: np.ndarray  # the candidates' places, best first
    probabilities: np.ndarray  # in that order
    new: float


@dataclass(frozen=True)
class Calibration:
    """Without `right`, the catalogue was too small: candidates are ranked, and have no probability."""

    weights: np.ndarray  # of the clues, for ranking
    trusted: np.ndarray  # the same without any clue that the trials could not test
    right: np.ndarray | None = None  # logistic: the best candidate is right
    stranger: np.ndarray | None = None  # logistic: if it is not, the animal is new
    known_bar: float = np.inf
    new_bar: float = np.inf
    faint_bar: float = -np.inf  # a photo that scores less is blank, blurred or of something else
    link_bar: float = np.inf  # a trusted score that hardly any stranger reaches

    @classmethod
    def fit(cls, trials: Trials, tolerance: Tolerance) -> "Calibration":
        strangers = trials.truths == STRANGER
        if not (is_enough(trials.askers[~strangers]) and strangers.any()):
            return cls(USUAL_WEIGHTS, USUAL_WEIGHTS)
        # A model has learned its training pictures by heart, so their vectors say nothing about new ones.
        tested = np.array([not trials.memorised.any(), *(np.nansum(trials.clues[..., 1:], axis=(0, 1)) > 0)])
        if not tested.any():
            return cls(USUAL_WEIGHTS, USUAL_WEIGHTS)
        share = tolerance.strangers
        counts = np.where(strangers, share / strangers.mean(), (1 - share) / (1 - strangers.mean()))
        trusted = _fusion(trials.clues * tested, trials.truths) * tested
        scores = np.nan_to_num(trials.clues @ trusted, nan=_NO_CANDIDATE)
        standing = _standing(-np.sort(-scores, axis=1))
        is_right = scores.argmax(axis=1) == trials.truths
        right = _logistic(standing, is_right, counts)
        stranger = _logistic(standing[~is_right], strangers[~is_right], counts[~is_right])
        known = expit(standing @ right)
        faint_bar = float(np.quantile(standing[strangers, 1], _FAINTEST))
        new = _new(standing, known, stranger, faint_bar)
        return cls(
            np.where(tested, trusted, USUAL_WEIGHTS),
            trusted,
            right,
            stranger,
            _bar(known, ~is_right, counts, tolerance.error, _KNOWN_CAUTION),
            _bar(new, ~strangers, counts, 2 * tolerance.error, _NEW_CAUTION),
            faint_bar,
            float(np.quantile(standing[strangers, 1], 0.98)),
        )

    def odds(self, clues: np.ndarray) -> Odds:
        """For the [candidates, CLUES] of one query."""
        order = np.argsort(-clues @ self.weights, kind="stable")
        if self.right is None or self.stranger is None:
            return Odds(order, np.full(len(order), np.nan), np.nan)
        if not len(order):
            return Odds(order, np.empty(0), 1.0)
        scores = clues[order] @ self.trusted
        standing = _standing(np.array([[scores[0], *-np.sort(-scores[1:])]]))[0]
        first = expit(standing @ self.right)
        new = _new(standing, first, self.stranger, self.faint_bar)
        # The others share what is left with the individuals that did not make the list.
        others = (1 - first - new) * softmax([*scores[1:], scores.min()])[:-1]
        return Odds(order, np.minimum.accumulate([first, *others]), float(new))


def _new(standing: np.ndarray, right: np.ndarray, stranger: np.ndarray, faint_bar: float) -> np.ndarray:
    return np.minimum(
        (1 - right) * expit(standing @ stranger), np.where(standing[..., 1] < faint_bar, 0.5, 1)
    )


def _standing(scores: np.ndarray) -> np.ndarray:
    """For rows of scores, best first: 1, the best, its lead, and the level of the next few."""
    scores = np.pad(scores[:, :6], ((0, 0), (0, max(0, 6 - scores.shape[1]))), constant_values=_NO_CANDIDATE)
    real = scores > _NO_CANDIDATE
    # Where a filter leaves few candidates, the last stands in for the rest. That errs toward review.
    scores = np.where(real, scores, np.where(real, scores, np.inf).min(axis=1, keepdims=True))
    lead = np.log((scores[:, 0] - scores[:, 1]).clip(0) + 0.5)
    return np.column_stack([np.ones(len(scores)), scores[:, 0], lead, scores[:, 2:].mean(axis=1)])


def _fusion(clues: np.ndarray, truths: np.ndarray) -> np.ndarray:
    """The weights under which the truth wins a softmax among the candidates and "no match"."""
    padding = np.where(np.isnan(clues[..., 0]), _NO_CANDIDATE, 0)
    options = np.pad(np.nan_to_num(clues), ((0, 0), (0, 1), (0, 1))).astype(np.float64)
    options[:, -1, -1] = 1
    padding = np.pad(padding, ((0, 0), (0, 1)))
    fitting = np.zeros(padding.shape)
    fitting[:, -1] = np.where(truths < 0, 1, _HOPELESS)
    fitting[truths >= 0, truths[truths >= 0]] = 1

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        shares = softmax(options @ values + padding, axis=1)
        explained = (shares * fitting).sum(axis=1, keepdims=True) + 1e-12
        away = np.append(values[:-1] - USUAL_WEIGHTS, 0)
        slope = np.einsum("tc,tcw->w", shares - shares * fitting / explained, options)
        return -np.log(explained).sum() + away @ away / 4, slope + away / 2

    start = np.append(USUAL_WEIGHTS, np.median(np.nanmax(clues @ USUAL_WEIGHTS, axis=1)))
    # The vector always counts a little, to order the candidates that no mark speaks for.
    bounds = [(0.01, None), *[(0, None)] * (len(USUAL_WEIGHTS) - 1), (None, None)]
    return minimize(loss, start, jac=True, bounds=bounds).x[:-1]


def _logistic(features: np.ndarray, outcomes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Platt's targets stop short of 0 and 1, so a clean record on few trials is not taken for certainty."""
    targets = np.where(outcomes, 1 - 1 / (outcomes.sum() + 2), 1 / ((~outcomes).sum() + 2))
    penalty = np.append(0, np.ones(features.shape[1] - 1))

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        logits = features @ values
        fit = counts @ (targets * log_expit(logits) + (1 - targets) * log_expit(-logits))
        return penalty @ values**2 / 2 - fit, penalty * values + (
            counts * (expit(logits) - targets)
        ) @ features

    return minimize(loss, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B").x


def _bar(
    probabilities: np.ndarray, wrong: np.ndarray, counts: np.ndarray, error: float, caution: float
) -> float:
    """The lowest probability from which answers keep the error rate, both as counted and as predicted.

    The count is taken at Wilson's upper bound. Sure answers do not pay for very doubtful ones.
    """
    order = np.argsort(-probabilities, kind="stable")
    # No mistake may count as more than the one observation that it is.
    counts = counts[order] / (counts[wrong].max() if wrong.any() else 1)
    probabilities, answers, errors = probabilities[order], counts.cumsum(), (counts * wrong[order]).cumsum()
    spread = caution * np.sqrt(errors * (1 - errors / answers).clip(0) + caution**2 / 4)
    counted = (errors + caution**2 / 2 + spread) / (answers + caution**2)
    predicted = (counts * (1 - probabilities)).cumsum() / answers
    floor = max(1 - 4 * error, 0.75)
    # A short clean run is luck. And the prediction gets some room, since Platt's targets make it modest.
    holds = (counted <= error) & (answers >= 1.5 / error) & (predicted <= 1.5 * error)
    kept = np.flatnonzero(holds & (probabilities >= floor))
    if not len(kept):
        return np.inf
    return floor if kept[-1] + 1 == (probabilities >= floor).sum() else float(probabilities[kept[-1]])
