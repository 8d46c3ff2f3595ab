"""The difference between two targets, each estimated off-policy from the same episodes."""

import math

import numpy as np

from mcpure.algorithms.fitted import Jackknifed, Z, errors_reaching
from mcpure.core.estimate import Estimate, doubt_of
from mcpure.results.prediction import Prediction
from mcpure.stages.off_policy import off_policy
from mcpure.stages.rereading import Reread
from mcpure.statistics.estimates import summary_of


def difference(first: off_policy, second: off_policy, source: Reread) -> Estimate:
    """Both leave out the same subsamples, so the luck that they share cancels.

    What widened either estimate is no luck of these episodes, and counts in full.
    """
    (one, own), (other, others) = first.jackknifed(source), second.jackknifed(source)
    errors = Jackknifed(np.array([own - others, own, others]), np.zeros(3)).errors()
    a, b = one.episode_return, other.episode_return
    stderr, skew_term = float(errors[0][0]), float(errors[1][0])
    # Heavy weights differ most where they are unseen, so on a few the pairing is not trusted.
    doubt = float(doubt_of(min(_effective(one), _effective(other))))
    stderr += doubt * max(math.hypot(*errors[0][1:]) - stderr, 0)
    if not math.isfinite(stderr + a.stderr + b.stderr):
        stderr, skew_term = math.inf, 0.0
    elif a.caveat or b.caveat:
        beyond = _beyond_luck(one, errors[0][1]) + _beyond_luck(other, errors[0][2])[::-1]
        stderr, skew_term = map(float, errors_reaching(*np.hypot(Z * stderr, beyond)))
    (low, high), effective = a.bounds, min(a.effective, b.effective)
    caveat = max((a, b), key=lambda each: (bool(each.caveat), each.stderr)).caveat
    return Estimate(
        a - b, stderr, one.episodes, effective, skew_term, (low - high, high - low), caveat
    )


def _effective(result: Prediction) -> float:
    """The sample size of its weights, by the sample or by the model, whichever is less."""
    if result.origin.reweighting is None or result.diagnostics is None:
        return math.inf
    return min(result.episode_return.effective, result.diagnostics.modelled_effective or math.inf)


def _beyond_luck(result: Prediction, stderr: float) -> np.ndarray:
    """How far the interval reaches below and above, apart from its sampling error."""
    estimate = result.episode_return
    if not (estimate.caveat and estimate.stderr):
        return np.zeros(2)
    if result.origin.reweighting is not None:  # Its own sample says it better than the jackknife.
        stderr = summary_of(result.statistics.moments[:, :1]).stderr[0]
    reach = np.abs(np.subtract(estimate.interval(), estimate.mean))
    beyond: np.ndarray = np.sqrt(np.maximum(reach**2 - (Z * stderr) ** 2, 0))
    return beyond
