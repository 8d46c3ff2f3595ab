"""A learner's side of playing one episode at a time, for any environment that can be stepped.

action = act(learner, decision)
for each step:
    the environment takes the action
    action = respond(learner, step, probability, buffer)
conclude(learner, length, ..., buffer)
"""

from typing import Any, NamedTuple

import numpy as np

from mcpure.core.record import Flags, Floats
from mcpure.jit.compiling import by_class, inlined
from mcpure.sampling.interaction import LENGTH, RETURN, SCORE
from mcpure.sampling.learning import Finished, StepArrays, Workspace, learn
from mcpure.tabular.experience import NO_STATE, Step, act, update
from mcpure.tabular.returns import SortedSteps, fill_returns


class EpisodeBuffer(NamedTuple):
    """Room for one episode. Each step is a transition of its own."""

    taken: StepArrays
    steps: SortedSteps
    work: Workspace
    timed_out: Flags

    @staticmethod
    def empty(steps: int, pairs: int, counts_steps: bool = True) -> "EpisodeBuffer":
        """`pairs` is 0 if every visit counts, or is a first."""
        numbers, zeros = np.arange(steps, dtype=np.uint32), np.zeros(steps, np.uint32)
        in_order = SortedSteps(numbers, zeros, np.empty(steps), np.empty(1, np.uint32))
        work = Workspace.empty(steps, pairs, counts_steps)
        return EpisodeBuffer(StepArrays.empty(steps), in_order, work, np.zeros(1, bool))

    def for_pairs(self, pairs: int) -> "EpisodeBuffer":
        """The same, with room for the first-visit rule among so many."""
        if pairs == len(self.work.last_seen):
            return self
        return self._replace(work=self.work._replace(last_seen=np.full(pairs, -1)))

    def doubled(self) -> "EpisodeBuffer":
        """With the steps taken so far, and room for as many again."""
        larger = EpisodeBuffer.empty(2 * len(self.taken.pair), len(self.work.last_seen))
        arrays: Any = zip(larger.taken, self.taken, strict=True)
        for new, old in arrays:
            new[: len(old)] = old
        return larger


def _update_now(learner: Any, step: Step) -> Any:
    return np.int64(update(learner, step))


def _only_act(learner: Any, step: Step) -> Any:
    goes_on = step.next.state != NO_STATE and not step.timed_out
    return np.int64(act(learner, step.next) if goes_on else 0)


_next_action = by_class(lambda learner: _update_now if learner.updates_by is Step else _only_act)


@inlined
def respond(learner: Any, step: Step, probability: float, buffer: EpisodeBuffer) -> Any:
    """Note a step, and give the next action. `probability` is a fixed behaviour's, or NaN."""
    t, taken = np.uint32(step.next.step - 1), buffer.taken
    taken.state[t], taken.pair[t] = step.state, step.pair
    taken.reward[t], taken.probability[t] = step.reward, probability
    buffer.timed_out[0] = step.timed_out
    return _next_action(learner, step)


@inlined
def conclude(
    learner: Any, length: int, gamma: float, number: int, epsilon: Floats, outcomes: Floats,
    buffer: EpisodeBuffer,
) -> None:  # fmt: skip
    """Learn from episode `number`, whose ε and outcome are the first items of those arrays."""
    steps, reward = buffer.steps, buffer.taken.reward
    steps.ends[0], outcomes[RETURN, 0] = length, 0
    transition = steps.transition[:length]
    fill_returns(transition, steps.episode, reward, gamma, outcomes[RETURN], steps.returns)
    if gamma < 1:
        outcomes[SCORE, 0] = reward[:length].sum()
    outcomes[LENGTH, 0] = length
    episode = Finished(steps, buffer.taken, epsilon, buffer.timed_out, number, False, False)
    learn(learner, episode, buffer.work)
