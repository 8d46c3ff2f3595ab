"""How a run's greedy policy did when it was played afresh."""

from attrs import frozen

from mcpure.core.estimate import Estimate


@frozen
class Evaluation:
    """Where there is no model to give exact values, this is the policy's worth.

    The policy acted at random in states that the run had not learned about.
    """

    episodes: int
    episode_return: Estimate | None
    """None if an episode did not end."""
    score: Estimate | None
    """The sum of an episode's rewards, with no discount."""
    timed_out: float = 0.0
    """The share of episodes that the task's time limit ended."""

    @property
    def endless(self) -> bool:
        """Whether an episode reached `max_steps`, as in a loop."""
        return self.episode_return is None
