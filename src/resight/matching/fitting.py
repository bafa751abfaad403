"""From trials to a calibration: the weights, the probabilities, and the bars that keep an error rate."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, softmax

from resight.matching.calibration import NO_CANDIDATE, Calibration, Tolerance, chance_of_new, standing_of
from resight.matching.evidence import USUAL_WEIGHTS, unframed
from resight.matching.trials import STRANGER, Trials, is_enough

_CAUTION = 1.28  # in standard errors: a one-sided bound of 90%
# The most doubt in one answer, in error rates. No `new` is so sure that it could pay for doubtful ones.
_KNOWN_DOUBT, _NEW_DOUBT = 4, 1.5
_FAINTEST = 0.04  # the share of strangers that match everything so weakly that the photo itself is suspect
_PLAIN = 5  # a lead of this many times the high ones of wrong candidates is as good as any
_HOPELESS = 0.05  # how well "no match" explains a catalogued animal, which may show its other flank


def calibrated(trials: Trials, tolerance: Tolerance) -> Calibration:
    strangers = trials.truths == STRANGER
    if not (is_enough(trials.askers[~strangers]) and strangers.any()):
        return Calibration(USUAL_WEIGHTS, USUAL_WEIGHTS)
    # A model has learned its training pictures by heart, so their vectors say nothing about new ones.
    tested = np.array([not trials.memorised.any(), *(np.nansum(trials.clues[..., 1:], axis=(0, 1)) > 0)])
    if not tested.any():
        return Calibration(USUAL_WEIGHTS, USUAL_WEIGHTS)
    share = tolerance.strangers
    counts = np.where(strangers, share / strangers.mean(), (1 - share) / (1 - strangers.mean()))
    trusted = _fusion(trials.clues * tested, trials.truths) * tested
    scores = np.nan_to_num(trials.clues @ trusted, nan=NO_CANDIDATE)
    ranked, is_right = -np.sort(-scores, axis=1), scores.argmax(axis=1) == trials.truths
    # Were leads not capped, a catalogue of easy bursts would expect every match to be as strong as its own.
    leads = np.where(ranked[:, 1] > NO_CANDIDATE, ranked[:, 0] - ranked[:, 1], 0)
    plain_lead = max(1, _PLAIN * float(np.quantile(leads[~is_right], 0.98)))
    standing = standing_of(ranked, plain_lead)
    right = _logistic(standing, is_right, counts)
    stranger = _logistic(standing[~is_right], strangers[~is_right], counts[~is_right])
    known = expit(standing @ right)
    faint_bar = float(np.quantile(ranked[strangers, 0], _FAINTEST))
    anywhere = np.nanmax(trials.clues @ unframed(trusted), axis=1)
    usual, high = np.quantile(anywhere[strangers], [0.5, 0.95])
    stray_bar = float(min((usual + np.median(anywhere[~strangers])) / 2, high + plain_lead / 2))
    new = chance_of_new(standing, known, stranger, (ranked[:, 0] < faint_bar) | (anywhere > stray_bar))
    return Calibration(
        np.where(tested, trusted, USUAL_WEIGHTS),
        trusted,
        right,
        stranger,
        plain_lead,
        _bar(known, ~is_right, counts, tolerance.error, _KNOWN_DOUBT),
        _bar(new, ~strangers, counts, 2 * tolerance.error, _NEW_DOUBT),
        faint_bar,
        stray_bar,
        float(np.quantile(ranked[strangers, 0], 0.98)),
    )


def _fusion(clues: np.ndarray, truths: np.ndarray) -> np.ndarray:
    """The weights under which the truth wins a softmax among the candidates and "no match"."""
    padding = np.where(np.isnan(clues[..., 0]), NO_CANDIDATE, 0)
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
    probabilities: np.ndarray, wrong: np.ndarray, counts: np.ndarray, error: float, doubt: float
) -> float:
    """The lowest probability from which answers keep the error rate, both as counted and as predicted.

    The count is taken at Wilson's upper bound. Sure answers do not pay for very doubtful ones.
    """
    order = np.argsort(-probabilities, kind="stable")
    # No mistake may count as more than the one observation that it is.
    counts = counts[order] / (counts[wrong].max() if wrong.any() else 1)
    probabilities, answers, errors = probabilities[order], counts.cumsum(), (counts * wrong[order]).cumsum()
    spread = _CAUTION * np.sqrt(errors * (1 - errors / answers).clip(0) + _CAUTION**2 / 4)
    counted = (errors + _CAUTION**2 / 2 + spread) / (answers + _CAUTION**2)
    predicted = (counts * (1 - probabilities)).cumsum() / answers
    floor = max(1 - doubt * error, 0.75)
    # A short clean run is luck. And the prediction gets some room, since Platt's targets make it modest.
    holds = (counted <= error) & (answers >= 1.5 / error) & (predicted <= 1.5 * error)
    kept = np.flatnonzero(holds & (probabilities >= floor))
    if not len(kept):
        return np.inf
    return floor if kept[-1] + 1 == (probabilities >= floor).sum() else float(probabilities[kept[-1]])
