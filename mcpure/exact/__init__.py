"""Exact values by dynamic programming, from the same table that is sampled."""

from mcpure.exact.evaluation import Values, evaluate, of
from mcpure.exact.judging import Mistake, error_curve, mistakes, regret, regret_curve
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
]
