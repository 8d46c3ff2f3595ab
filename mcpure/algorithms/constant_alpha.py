"""Constant-α Monte Carlo prediction (Sutton & Barto, equation 6.1).

for each episode, and each step t of it in order:
    V(S(t)) += α (G(t) − V(S(t)))
"""

from attrs import frozen

from mcpure.algorithms.step_size import Episodes, StepSizeFold
from mcpure.core.record import Floats
from mcpure.jit.compiling import kernel


@frozen
class ConstantAlpha(StepSizeFold):
    def learn(self, v: Floats, episodes: Episodes) -> None:
        update(v, episodes, self.step_size)


@kernel
def update(v: Floats, episodes: Episodes, step_size: float) -> None:
    for t, state in enumerate(episodes.state):
        v[state] += step_size * (episodes.returns[t] - v[state])
