"""An agent on a vector environment, in rounds.

A round's episodes are played side by side under the policy as it stands. The learner is then
shown them one by one, in the order in which they began.
"""

import base64
import json
import zlib
from array import array
from collections.abc import Hashable
from typing import Any

import numpy as np

from mcpure.core.record import Floats, Ints
from mcpure.core.vector_simulator import VectorSimulator
from mcpure.jit.compiling import by_class, kernel
from mcpure.jit.random_bits import key_of, random_bits, seed_of
from mcpure.sampling.growing_index import Actions
from mcpure.sampling.in_turn import EpisodeBuffer, conclude, respond
from mcpure.sampling.interaction import AnyAgent, Interaction, Played
from mcpure.sampling.simulator_identity import exclusive
from mcpure.sampling.simulator_interaction import soft_probabilities
from mcpure.sampling.vector_episodes import EPISODE, Episodes, whole_episodes
from mcpure.sampling.vector_runner import IDLE, STEP, VectorRunner, default_max_steps
from mcpure.tabular.experience import Decision, Step, act
from mcpure.tabular.index import Index, offsets
from mcpure.tabular.policy import expect_pure

# Copies that finish early wait for the round to end, so longer rounds waste less. A round has one
# episode for each copy, or up to this many as long as it stays within the two limits below.
_MOST_PER_COPY = 16
_SHARE_OF_THE_PAST = 1 / 16
_ROUND_STEPS = 1 << 19


def _unknown(learner: Any, state: int, pair: int, epsilon: float) -> float:
    return np.nan


_probability = by_class(lambda learner: getattr(learner, "probability", _unknown))


@kernel
def _choose(
    learner: Any, state: Ints, step: Ints, number: Ints, first: int, epsilon: Floats,
    key: np.uint64, out: Ints,
) -> None:  # fmt: skip
    for copy in range(len(state)):
        if state[copy] != IDLE:
            bits = random_bits(key, first + number[copy], 2 * step[copy] + 1)
            own = epsilon[min(number[copy], len(epsilon) - 1)]  # Later ones only fill the time.
            action = act(learner, Decision(state[copy], step[copy], own, bits))
            out[copy] = learner.q.first_pair[state[copy]] + action


@kernel
def _fill_probabilities(learner: Any, state: Any, steps: Any, epsilon: Floats, out: Floats) -> None:
    for j in range(len(steps)):
        out[j] = _probability(learner, state[steps[j].pair], steps[j].pair, epsilon[j])


@kernel
def _learn(
    learner: Any, played: Episodes, probability: Floats, state_of: Any, first: int,
    key: np.uint64, gamma: float, epsilon: Floats, outcomes: Floats, buffer: EpisodeBuffer,
) -> None:  # fmt: skip
    """Take the learner through each episode as if it were playing, whatever it now would choose."""
    for i, episode in enumerate(played.episodes):
        steps = played.steps[episode.offset : episode.offset + episode.length]
        state: Any = np.int64(state_of[steps[0].pair])
        act(learner, Decision(state, 0, epsilon[i], random_bits(key, first + i, 1)))
        for t in range(1, len(steps) + 1):
            last = t == len(steps)
            after: Any = episode.reached if last else np.int64(state_of[steps[t].pair])
            decision = Decision(after, t, epsilon[i], random_bits(key, first + i, 2 * t + 1))
            taken = steps[t - 1]
            step = Step(state, taken.pair, taken.reward, decision, last and episode.timed_out)
            respond(learner, step, probability[episode.offset + t - 1], buffer)
            state = after
        conclude(learner, len(steps), gamma, first + i, epsilon[i:], outcomes[:, i:], buffer)


class VectorInteraction(Interaction):
    def __init__(self, simulator: VectorSimulator, agent: AnyAgent, seed: int) -> None:
        self._agent, self._runner, self._seed = agent, VectorRunner(simulator, self._meet), seed
        self._key, self._behaviour = key_of(seed, 1, learning=True), array("d")
        self.max_steps = default_max_steps(simulator.copies)
        self._buffer = EpisodeBuffer.empty(256, 0)
        self._waiting = Episodes(np.empty(0, STEP), np.empty(0, EPISODE))
        """The round's episodes that the learner has yet to see."""
        self._probability = np.empty(0)
        self._mean_length = 1.0

    def index(self) -> Index:
        return self._runner.index()

    def _meet(self, observation: Hashable, legal: Actions) -> None:
        self._agent.add_state(len(legal))
        if self._agent.behaviour is not None:
            self._behaviour.fromlist(soft_probabilities(self._agent.behaviour, observation, legal))

    def play(self, first: int, epsilon: Floats, horizon: int, outcomes: Floats) -> Played:
        if not len(self._waiting.episodes):
            with exclusive(self._runner.simulator):
                self._play_round(first, horizon)
        if not len(self._waiting.episodes):
            runner = self._runner
            steps = runner.steps[runner.length.argmax(), horizon // 2 : horizon]
            return Played(0, 0, steps["pair"].astype(np.uint32))
        (steps, episodes), agent = self._waiting, self._agent
        self._waiting = Episodes(steps, episodes[len(epsilon) :])
        episodes, pairs = episodes[: len(epsilon)], len(agent.state.q.pairs)
        while episodes["length"].max() > len(self._buffer.taken.pair):
            self._buffer = self._buffer.doubled()
        self._buffer = self._buffer.for_pairs(0 if agent.every_visit else pairs)
        state_of = np.frombuffer(self._runner.state_of, np.uint32)
        _learn(
            agent.state, Episodes(steps, episodes), self._probability, state_of, first, self._key,
            agent.gamma, epsilon, outcomes, self._buffer,
        )  # fmt: skip
        return Played(len(episodes), int(episodes["timed_out"].sum()))

    def _play_round(self, first: int, horizon: int) -> None:
        """It leaves nothing waiting if an episode outlasts the horizon."""
        runner, agent, known = self._runner, self._agent, len(self._runner.states)
        copies = runner.simulator.copies
        affordable = min(first * _SHARE_OF_THE_PAST, _ROUND_STEPS / self._mean_length) // copies
        size = copies * int(np.clip(affordable, 1, _MOST_PER_COPY))
        rng = np.random.default_rng(seed_of(self._seed, first + 2, learning=True))
        pair, epsilon = np.zeros(copies, np.int64), np.empty(size)
        agent.fill_epsilons(first, epsilon)

        def choose(number: Ints) -> Ints:
            if agent.behaviour is not None:
                return runner.draw(self._behaviour, rng)
            step = runner.length.copy()
            step[runner.ended] = 0
            _choose(agent.state, runner.state, step, number, first, epsilon, self._key, pair)
            return pair

        runner.reset(int(rng.integers(1 << 30)))
        parts = list(whole_episodes(runner, choose, 0, size, horizon, with_reached=True))
        if runner.longest > horizon:
            return
        steps, episodes = (
            np.concatenate(each, dtype=each[0].dtype) for each in zip(*parts, strict=True)
        )
        episodes["offset"] = offsets(episodes["length"])[:-1]
        self._waiting, self._mean_length = Episodes(steps, episodes), len(steps) / size
        if agent.behaviour is not None:
            expect_pure(agent.behaviour, runner.states[known:], len(steps))
            self._probability = np.frombuffer(self._behaviour)[steps["pair"]]
        else:
            self._probability = np.empty(len(steps))
            state_of = np.frombuffer(runner.state_of, np.uint32)
            by_step = np.repeat(epsilon, episodes["length"])
            _fill_probabilities(agent.state, state_of, steps, by_step, self._probability)

    @property
    def random_state(self) -> str:
        """The rest of the round, which could not be played again: its policy is gone."""
        steps, episodes = self._waiting
        seen = len(steps) - int(episodes["length"].sum())
        columns = {name: steps[name][seen:] for name in ("pair", "reward")}
        columns |= {name: episodes[name] for name in ("length", "reached", "timed_out")}
        columns["probability"] = self._probability[seen:]
        packed = {name: _as_text(column) for name, column in columns.items()}
        return json.dumps({"mean_length": self._mean_length, **packed})

    def resume(self, index: Index, random_state: Any) -> None:
        for observation, legal in zip(index.states, index.legal, strict=True):
            self._runner.add(observation, legal)
        stored = json.loads(random_state)
        self._mean_length = float(stored["mean_length"])
        self._probability, length = _from_text(stored["probability"]), _from_text(stored["length"])
        steps, episodes = np.zeros(len(self._probability), STEP), np.zeros(len(length), EPISODE)
        for name in "pair", "reward", "length", "reached", "timed_out":
            (steps if name in ("pair", "reward") else episodes)[name] = _from_text(stored[name])
        episodes["offset"] = offsets(episodes["length"])[:-1]
        if not (  # Kernels do not check bounds.
            length.sum() == len(steps)
            and np.isin(steps["pair"], range(self._runner.pairs)).all()
            and np.isin(episodes["reached"], range(-1, len(index.states))).all()
            and (episodes["length"] == np.maximum(length, 1)).all()
        ):
            raise ValueError("cannot resume a run whose last round of episodes is damaged")
        self._waiting = Episodes(steps, episodes)


def _as_text(numbers: Any) -> str:
    return base64.b64encode(zlib.compress(numbers.astype("<f8").tobytes(), 1)).decode()


def _from_text(text: str) -> Floats:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), "<f8").astype(float)
