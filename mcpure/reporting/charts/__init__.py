"""Every chart of a report, as a function that gives an ordinary Altair chart.

Each takes one result, a tuple of them from `mc.repeat`, a list, or a dict of label to result.
"""

from mcpure.reporting.charts.any_curves import compared
from mcpure.reporting.charts.bars import facts, mistakes, outcomes
from mcpure.reporting.charts.curves import convergence, error_curve, learning_curve, regret_curve
from mcpure.reporting.charts.dots import agreement, key_states, ranked, returns
from mcpure.reporting.charts.heat_maps import errors, gaps, values, visits
from mcpure.reporting.charts.paths import paths
from mcpure.reporting.charts.policies import policy
from mcpure.reporting.charts.return_distribution import cdf, distribution

__all__ = [
    "agreement",
    "cdf",
    "compared",
    "convergence",
    "distribution",
    "error_curve",
    "errors",
    "facts",
    "gaps",
    "key_states",
    "learning_curve",
    "mistakes",
    "outcomes",
    "paths",
    "policy",
    "ranked",
    "regret_curve",
    "returns",
    "values",
    "visits",
]
