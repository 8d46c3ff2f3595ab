"""Exact values by dynamic programming, from the same table that is sampled."""

from mcpure.exact.curves import error_curve, regret_curve, value_error_curve
from mcpure.exact.evaluation import Values, evaluate, of
from mcpure.exact.judging import Mistake, mistakes, regret
from mcpure.exact.solving import Solution, solve

__all__ = [
    "Mistake",
    "Solution",
    "Values",
    "error_curve",
    "evaluate",
    "mistakes",
    "of",
    "regret",
    "regret_curve",
    "solve",
    "value_error_curve",
]
