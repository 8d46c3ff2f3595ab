"""Off-policy prediction: one policy's values from another's episodes."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from attrs import evolve, field, frozen

from mcpure.core import checks
from mcpure.core.checks import brief
from mcpure.core.environment import EndlessEpisodeError
from mcpure.core.episode import Episode
from mcpure.core.policy import AnyPolicy, TimedPolicy, as_policy, describe
from mcpure.core.record import Flags, Floats
from mcpure.engine.acting import Acting, Answer, by_pair, consult
from mcpure.engine.batch import Batch, Kinds
from mcpure.engine.digest import digest, policy_digest
from mcpure.engine.importance import ESTIMATORS, Reweighted, layers_for, reach_of
from mcpure.engine.index import Index
from mcpure.engine.sample import Sampler
from mcpure.engine.tally import Rule, Tally
from mcpure.engine.usage import share_episodes
from mcpure.methods.fold import Fold
from mcpure.methods.play import Stream
from mcpure.results.origin import Origin
from mcpure.results.prediction import Prediction
from mcpure.results.run import Run

_VANISHED = -300  # Weights below 2 to this power leave nothing of a return.
_LEAST_PROBABILITY = 1e-200


def _target(policy: AnyPolicy) -> AnyPolicy:
    if isinstance(policy, TimedPolicy):
        raise ValueError("a target policy must not depend on the step; use policy.steps[0]")
    return as_policy(policy)


@frozen(eq=False)
class _Correction:
    """Works out the ratios for whatever states each batch holds."""

    target: AnyPolicy
    estimator: str
    gamma: float
    guess: Mapping[Any, float]
    _consulted: dict[int, Any] = field(factory=dict)

    @property
    def layers(self) -> int:
        return layers_for(self.estimator)

    def add(self, tally: Tally, batch: Batch) -> None:
        kinds, index = batch.kinds, batch.index
        for k in np.flatnonzero(~(kinds.probability >= _LEAST_PROBABILITY))[:1]:
            state, action = index.pair(kinds.pair[k])
            raise ValueError(
                f"action {brief(action)} in state {brief(state)} comes with no usable probability. "
                "Off-policy estimates need the behaviour's probability of every action: give it as "
                "the fourth item of each step, or in a log's `probability` column"
            )
        self.for_kinds(index, kinds, np.ones(len(kinds.pair), np.bool_)).add(tally, batch)

    def _consult(self, index: Index) -> tuple[list[Answer], Floats, Floats, Floats]:
        """The target's answers, its probability and q̂ by pair, and v̂ by state."""
        held, *known = self._consulted.get(0, [None])
        if held is not index:
            answers, guess = consult(self.target, index), self.guess
            q_hat, v_hat = np.zeros(len(index.state_of)), np.zeros(len(index.states))
            if guess:
                q_hat[:] = [guess.get(pair, 0.0) for pair in index.pairs()]
                for i, (state, answer) in enumerate(zip(index.states, answers, strict=True)):
                    if not isinstance(answer, Exception):
                        v_hat[i] = sum(p * guess.get((state, a), 0.0) for a, p in answer.items())
            known = [answers, by_pair(answers, index), q_hat, v_hat]
            self._consulted[0] = [index, *known]
        return known[0], known[1], known[2], known[3]

    def for_kinds(self, index: Index, kinds: Kinds, occurs: Flags) -> Reweighted:
        answers, target, q_hat, v_hat = self._consult(index)
        pair, chance = kinds.pair[occurs], kinds.probability[occurs]
        size = len(index.states)
        visited = np.bincount(index.state_of[pair], minlength=size) > 0
        for state in np.flatnonzero(visited & ([isinstance(a, Exception) for a in answers])):
            raise answers[state]  # type: ignore[misc]
        # The behaviour is known never to do anything else where what it did accounts for all of
        # its probability: in a single step, or over all the actions seen.
        least = np.full(len(target), np.inf)
        np.minimum.at(least, pair, chance)
        seen = np.isfinite(least)
        accounted = np.bincount(index.state_of[seen], least[seen], size) > 1 - 1e-9
        covered = np.bincount(index.state_of[seen], target[seen], size) > 1 - 1e-9
        for number in pair[(chance == 1) & (target[pair] < 1 - 1e-9)][:1]:
            raise _uncovered(index, answers, index.state_of[number], [number])
        for state in np.flatnonzero(accounted & ~covered)[:1]:
            raise _uncovered(
                index, answers, state, np.flatnonzero(seen & (index.state_of == state))
            )
        ratio = np.divide(
            target[kinds.pair], kinds.probability, out=np.zeros(len(occurs)), where=occurs
        )
        return Reweighted(self.gamma, self.estimator, ratio, q_hat[kinds.pair], v_hat[kinds.state])


def _uncovered(index: Index, answers: list[Any], state: int, taken: Iterable[int]) -> ValueError:
    actions = {index.pair(pair)[1] for pair in taken}
    action = next(action for action in answers[state] if action not in actions)
    return ValueError(
        f"the behaviour never takes action {brief(action)} in state {brief(index.states[state])}, "
        "but the target does, so these episodes cannot say what the target is worth. "
        "Play a softer behaviour, such as mc.uniform"
    )


def _expect_an_end(target: Acting, behaviour: Acting) -> None:
    """Weighing whole episodes would give the target's value in just those that it ends."""
    table = target.table
    if table.may_loop:
        for row in np.flatnonzero(target.endless & np.isfinite(behaviour.distance))[:1]:
            raise EndlessEpisodeError(
                f"the target never ends an episode from state {brief(table.state(row))}. With a "
                'gamma below 1, "per_decision" and "discounting_aware" can still estimate it'
            )


def _guess(q: Any) -> dict[tuple[Hashable, Hashable], float]:
    values = {} if q is None else getattr(q, "q", q)
    if not isinstance(values, Mapping):
        raise TypeError(f"q must be a result, or map (state, action) to a value, not {brief(q)}")
    guess = {}
    for key, value in values.items():
        if not isinstance(key, tuple) or len(key) != 2:
            raise ValueError(f"q maps (state, action) to a value, but has the key {brief(key)}")
        largest = checks.LARGEST_REWARD
        guess[key] = checks.number(f"q[{brief(key)}]", float(value), -largest, largest)
    return guess


@frozen(repr=False, kw_only=True)
class off_policy(Fold):
    """The fold that estimates `target`'s values by first-visit importance sampling.

    `estimator` is "weighted", "ordinary", "per_decision", "doubly_robust" or "discounting_aware".
    Doubly robust needs `q`: guesses by (state, action), or a result made from other episodes.
    Pairs that it lacks count as 0, which costs precision but adds no bias.

    >>> from mcpure import Episode
    >>> log = [Episode.from_steps([("s", a, r, 0.5)]) for a, r in [("up", 1), ("down", 0)]]
    >>> off_policy({"s": "up"})(log).v["s"].mean
    1.0
    """

    target: AnyPolicy = field(converter=_target, kw_only=False)
    estimator: str = field(default="weighted", kw_only=False)
    gamma: float = field(default=1.0, converter=checks.as_gamma, kw_only=False)
    q: Prediction | Run | Mapping[Any, Any] | None = None

    @cached_property
    def _guesses(self) -> tuple[dict[tuple[Hashable, Hashable], float], str]:
        """q̂ as plain numbers, and a digest of them."""
        guess = _guess(self.q)
        return guess, digest(guess)

    def __attrs_post_init__(self) -> None:
        if self.estimator not in ESTIMATORS:
            raise ValueError(f"estimator must be one of {ESTIMATORS}, not {brief(self.estimator)}")
        if (self.q is None) == (self.estimator == "doubly_robust"):
            raise ValueError(
                'estimator="doubly_robust", and no other, takes q=: guesses by (state, action), '
                "or a result made from other episodes"
            )

    def __call__(self, episodes: Iterable[Episode]) -> Prediction:
        result = super().__call__(episodes)
        weights = result.statistics.moments[-1, 0]
        if layers_for(self.estimator) == 2 and weights["scale"] < _VANISHED:
            warnings.warn(
                f"every episode's importance weight is below 2^{_VANISHED}, so the "
                f'{self.estimator!r} estimates miss what happens late; use estimator="weighted"',
                RuntimeWarning,
                stacklevel=2,
            )
        return result

    def _rule(self, stream: Stream | None) -> Rule:
        correction = _Correction(self.target, self.estimator, self.gamma, self._guesses[0])
        if stream is None or stream.acting is None or not isinstance(stream.sampler, Sampler):
            return correction
        table, chance = stream.acting.table, stream.acting.chance
        taken = np.isfinite(stream.acting.distance)[table.row_of] & (chance > 0)
        return correction.for_kinds(table.index, stream.sampler.kinds, taken[table.choice_of])

    def _signed(self, origin: Origin, stream: Stream | None) -> Origin:
        if isinstance(self.q, Prediction) and share_episodes(self.q.origin.runs, origin.runs):
            raise ValueError(
                "q was estimated from the episodes that it would correct, which biases the "
                "doubly robust estimate; estimate it from another seed or another log"
            )
        target, table = None, origin.table
        if table is not None:
            target = by_pair(consult(self.target, table.index), table.index)[table.pair_of]
        policy = policy_digest(self.target) if target is None else target
        recipe = digest(origin.recipe, self.estimator, policy, self._guesses[1])
        reach = reach_of(self.estimator, self.gamma)
        if target is not None and reach == 1 and stream is not None and stream.acting is not None:
            _expect_an_end(Acting(stream.acting.table, target), stream.acting)
        return evolve(origin, recipe=recipe, target=target, reweighting=reach)

    def __repr__(self) -> str:
        q = "" if self.q is None else ", q=..."
        how = f"estimator={self.estimator!r}, gamma={self.gamma}{q}"
        return f"off_policy({describe(self.target)}, {how})"
