"""Exploring starts that go where the best action is still in doubt."""

import numpy as np
from attrs import frozen

from mcpure.core.record import Floats
from mcpure.methods.learners import ExploringStarts
from mcpure.results.estimates import Estimates


@frozen(repr=False)
class AdaptiveStarts(ExploringStarts):
    """To be tuned."""
