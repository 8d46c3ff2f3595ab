"""TD(λ) prediction (Sutton & Barto, sections 6.1 and 12.2). It is here to compare Monte Carlo with.

    for each step of each episode, from S to S′:
        δ = R + γ V(S′) − V(S)                  where V is 0 after the end
        z(S) += 1
        for every s:  V(s) += α δ z(s),  z(s) *= γ λ

The eligibility traces z start each episode at 0. A time-out is no end, and episodes do not record
the state that it came to, so the step before it has no δ.
"""

from attrs import frozen

from mcpure.algorithms.step_size import Episodes, StepSizeFold
from mcpure.algorithms.traces import Traces, bump, clear, decay
from mcpure.core.record import Floats
from mcpure.jit.compiling import kernel


@frozen
class TemporalDifference(StepSizeFold):
    lambda_: float

    def learn(self, v: Floats, episodes: Episodes) -> None:
        traces = Traces.empty(len(v))
        update(v, episodes, traces, self.step_size, self.gamma, self.lambda_)


@kernel
def update(
    v: Floats, episodes: Episodes, z: Traces, step_size: float, gamma: float, lambda_: float
) -> None:
    state, episode = episodes.state, episodes.episode
    for t in range(len(state)):
        last = t + 1 == len(state) or episode[t + 1] != episode[t]
        if not (last and episodes.timed_out[episode[t]]):
            delta = episodes.reward[t] + (0.0 if last else gamma * v[state[t + 1]]) - v[state[t]]
            bump(z, state[t])
            for i in range(z.size[0]):
                v[z.key[i]] += step_size * delta * z.value[i]
            decay(z, gamma * lambda_)
        if last:
            clear(z)
