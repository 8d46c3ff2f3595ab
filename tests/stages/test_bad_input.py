"""Bad input gets an error that names the cause, before any long work."""

import math
import random

import pytest
from oracle import simulator_of
from toolz import pipe
from worlds import bandit, corridor

import mcpure as mc
from mcpure import END
from mcpure.envs.blackjack import Blackjack, Rules, stick_at

GAME, STICK_20, MANY = Blackjack(), stick_at(20), 10**13
PLAY = mc.play(STICK_20, episodes=MANY)


def played(environment, policy=mc.uniform):
    return pipe(environment, mc.play(policy, episodes=MANY), mc.first_visit())


def stepping(outcomes):
    return mc.Model("s", ["go"], lambda state, action: outcomes)


def learned(environment, learner):
    return mc.control(learner, episodes=MANY)(environment)


def values():
    return pipe(GAME, mc.play(STICK_20, episodes=5000), mc.first_visit())


class NoStarts(mc.ExploringStarts):
    def starts(self, q, episodes):
        return 0 * q.visits


FOREVER = stepping({(0, "s"): 1})
CASES = {
    "gamma must be from 0 to 1, not 1.1": lambda: mc.first_visit(gamma=1.1),
    "gamma must be from 0 to 1, not nan": lambda: mc.control(
        mc.EpsilonGreedy(), episodes=1, gamma=math.nan
    ),
    "gamma must be from 0 to 1, not -1": lambda: mc.exact.solve(GAME, -1),
    "epsilon must be from 0 to 1, not nan": lambda: mc.EpsilonGreedy(math.nan),
    "epsilon must be a number": lambda: mc.EpsilonGreedy("0.1"),
    "epsilon in episode 3 must be": lambda: learned(GAME, mc.EpsilonGreedy(lambda k: k / 2)),
    "step_size must be above 0": lambda: mc.EpsilonGreedy(step_size=0),
    "episodes must be a whole number, 0 or more, not -1": lambda: mc.play(STICK_20, episodes=-1),
    "episodes .* not 2.5": lambda: mc.play(STICK_20, episodes=2.5),
    "episodes .* not inf": lambda: mc.control(mc.EpsilonGreedy(), episodes=math.inf),
    "seed must be a whole number, not None": lambda: mc.play(STICK_20, episodes=1, seed=None),
    "workers .* 1 or more": lambda: mc.first_visit(workers=0),
    "executor must be": lambda: mc.first_visit(executor=4),
    "level must be between": lambda: values().episode_return.interval(95),
    "estimator must be one of": lambda: mc.off_policy(STICK_20, "wieghted"),
    "takes q=": lambda: mc.off_policy(STICK_20, "weighted", q={}),
    "first_decision must be": lambda: Rules(first_decision=15),
    "episodes must be at most": lambda: mc.control(mc.EpsilonGreedy(), episodes=1e30),
    "and not all 0": lambda: learned(GAME, NoStarts()),
    # Policies
    r"no entry for state State\(player_sum=": lambda: played(GAME, {(20, 10, False): 0}),
    "no entry for state 's'": lambda: played(simulator_of(bandit(1)), {}),
    "illegal action 'hit'.*0, 1": lambda: played(GAME, lambda state: "hit"),
    "illegal action None": lambda: played(GAME, lambda state: None),
    "policy in state 's' has probabilities that sum to 0.9": lambda: played(
        bandit(0, 1), {"s": {0: 0.5, 1: 0.4}}
    ),
    "the probability -0.5": lambda: played(bandit(0, 1), lambda s: {0: 1.5, 1: -0.5}),
    "two different answers": lambda: played(GAME, lambda state: random.choice([0, 1])),
    "behaviour never takes action 0": lambda: learned(GAME, mc.OffPolicy(lambda state: 1)),
    # Environments
    "action 'go' in state 's' has probabilities that sum to 0.5": lambda: played(
        stepping({(0, END): 0.5})
    ),
    "action 'go' in state 's' is nan": lambda: played(stepping({(math.nan, END): 1})),
    "action 'go' in state 's' is inf": lambda: played(simulator_of(stepping({(math.inf, END): 1}))),
    "action 0 in state 'a' is '1'": lambda: mc.Episode.from_steps([("a", 0, "1")]),
    r"expected \(reward, next state": lambda: played(stepping({END: 1})),
    "must be a mapping": lambda: played(stepping((1, END))),
    "state 's' has no legal action": lambda: played(mc.Model("s", [], print)),
    "action 0 in state 's'.*hashable": lambda: played(
        mc.Model("s", [0], lambda s, a: {(0, [s]): 1})
    ),
    "must be hashable; use tuples": lambda: played(mc.Simulator(lambda rng: [1], [0], print)),
    "same legal actions": lambda: played(
        mc.Model({1: 0.5, 2: 0.5}, range, lambda s, a: {(0, END): 1}, observe=bool)
    ),
    "more than 500 states": lambda: mc.tabulate(
        mc.Model(0, [0], lambda s, a: {(0, s + 1): 1}), 500
    ),
    "can only be stepped": lambda: mc.exact.solve(simulator_of(bandit(1))),
    "Chosen starts need a model": lambda: learned(simulator_of(bandit(1)), mc.ExploringStarts()),
    "time_limit= in place of TIME_UP": lambda: played(stepping({(0, mc.TIME_UP): 1})),
    # Episodes that never end
    "never ends an episode once it is in state 0": lambda: played(
        corridor(slip=0), lambda cell: -1
    ),
    "not ended after 10,000,000": lambda: played(corridor(60), lambda cell: -1),
    "not ended after 200,000": lambda: played(simulator_of(FOREVER)),
    "no policy can end an episode from state 's'": lambda: learned(FOREVER, mc.EpsilonGreedy()),
    "no episode has ended": lambda: learned(simulator_of(FOREVER), mc.EpsilonGreedy()),
    # Stages in the wrong order
    "first_visit expects episodes.*put mc.play": lambda: pipe(GAME, mc.first_visit()),
    "every_visit expects episodes, not Prediction": lambda: mc.every_visit()(values()),
    "mc.play expects an environment": lambda: pipe(GAME, PLAY, PLAY),
    "mc.control expects an environment": lambda: learned(PLAY(GAME), mc.EpsilonGreedy()),
    "expects a learner": lambda: mc.control(0.1, episodes=1),
    r"call it first: Blackjack\(\)": lambda: PLAY(Blackjack),
    r"missing its \(\)": lambda: pipe(GAME, PLAY, mc.first_visit),
    "Episode.from_steps": lambda: mc.first_visit()([[("a", 0, 1)]]),
    "a step is": lambda: mc.Episode.from_steps([("a", 1)]),
    "until expects a stream": lambda: mc.until(0.1)([]),
    "repeat expects stages": lambda: mc.repeat(mc.first_visit(), seeds=3),
    # Look-ups
    r"no state \[20, 10, False\]": lambda: values()[[20, 10, False]],
    "no state 1: it was never reached": lambda: mc.until(0.1, states=[1])(
        mc.play({0: 0}, episodes=MANY)(mc.Model(0, [0, 1], lambda s, a: {(0, a or END): 1}))
    ),
    r"no state \(10, 20, False\).*looks like State\(player_sum=": lambda: values().v[10, 20, False],
    r"looks like \(State\(": lambda: values().q[20, 10, False],
    r"no state \(99, 1, True\)": lambda: mc.exact.solve(GAME).policy[99, 1, True],
    "no state 20": lambda: mc.until(0.1, states=(20, 10, False))(PLAY(GAME)),
}


@pytest.mark.parametrize("message", CASES)
def test_the_error_names_the_cause(message):
    with pytest.raises((TypeError, ValueError, KeyError), match=message):
        CASES[message]()


@pytest.mark.parametrize("stepped", [False, True])
def test_a_policy_that_raises_keeps_its_error_and_gains_the_state(stepped):
    with pytest.raises(ZeroDivisionError) as caught:
        played(simulator_of(bandit(1)) if stepped else bandit(1), lambda state: 1 / 0)
    assert caught.value.__notes__ == ["raised by the policy in state 's'"]


def test_a_simulator_that_raises_leaves_everything_usable():
    broken = mc.Simulator(lambda rng: 0, [0], lambda state, action, rng: 1 / 0)
    for attempt in (lambda: played(broken), lambda: learned(broken, mc.EpsilonGreedy())):
        with pytest.raises(ZeroDivisionError):
            attempt()
    assert (
        pipe(simulator_of(bandit(4)), mc.play(mc.uniform, episodes=9), mc.first_visit())["s"].mean
        == 4
    )
