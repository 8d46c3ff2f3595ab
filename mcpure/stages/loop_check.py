"""What control does about an episode that will not end.

Dropping episodes that are merely long would bias every value toward the short ones. So one that
reaches the horizon is played again with a longer one, unless it cannot end or has had `max_steps`.
"""

import numpy as np
from attrs import evolve, frozen

from mcpure.algorithms.agent import Agent
from mcpure.core.environment import EndlessEpisodeError
from mcpure.core.record import Codes

_MOST_TRUNCATIONS = 8


@frozen
class LoopCheck:
    shortest: float
    max_steps: int
    wanted: int = 0
    consecutive_truncations: int = 0
    """Episodes in a row that reached `max_steps` and showed no new loop."""

    @property
    def horizon(self) -> int:
        return int(min(max(self.wanted, self.shortest), self.max_steps))

    def after(self, agent: Agent, loop: Codes, trapped: bool) -> tuple["LoopCheck", bool]:
        """The next check, and whether the episode is abandoned. Its loop is then masked."""
        if not trapped and self.horizon < self.max_steps:
            return evolve(self, wanted=4 * self.horizon), False
        pairs = np.unique(loop)
        new_loop = agent.mask(pairs) and 2 * len(pairs) < len(loop)
        if trapped:
            return evolve(self, wanted=self.horizon // 4), True
        truncations = 0 if new_loop else self.consecutive_truncations + 1
        if truncations >= _MOST_TRUNCATIONS:
            raise EndlessEpisodeError(
                f"no episode has ended in {truncations} tries of {self.max_steps:,} steps. Give "
                "the environment a time limit or, if episodes really are so long, raise "
                "max_steps=. If the task never ends, pipe it through mc.discounted(gamma)"
            )
        return evolve(self, consecutive_truncations=truncations), True
