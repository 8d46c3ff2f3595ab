"""The environments that get a model, against published figures and Gymnasium's own code."""

import functools
import inspect
import itertools
import pickle
import sys
import textwrap
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toolz import pipe

import mcpure as mc
from mcpure.envs import blackjack

gym = pytest.importorskip("gymnasium")
from gymnasium.envs import toy_text  # noqa: E402

LAKE_POLICY = dict(enumerate([0, 3, 3, 3, 0, 0, 0, 0, 3, 1, 0, 0, 0, 2, 1, 0]))
BLACKJACKS = [{"sab": s, "natural": n} for s, n in itertools.product([True, False], repeat=2)]


def made(name, **options):
    return mc.from_gymnasium(gym.make(name, **options))


def near(value):
    return pytest.approx(value, abs=1e-6)


def test_frozen_lake_with_and_without_its_limit():
    limited = made("FrozenLake-v1")
    free = mc.from_gymnasium(gym.make("FrozenLake-v1"), time_limit=None)
    assert mc.exact.evaluate(limited, LAKE_POLICY).episode_return == near(0.740165)
    assert mc.exact.evaluate(free, LAKE_POLICY).episode_return == near(14 / 17)
    assert mc.exact.solve(limited).episode_return == near(0.744190)
    assert mc.exact.solve(free, gamma=0.99).episode_return == near(0.542026)
    assert mc.exact.regret(limited, LAKE_POLICY) == pytest.approx(0.744190 - 0.740165, abs=2e-6)


def test_the_optima_of_the_cliff_and_the_taxi():
    assert mc.exact.solve(made("CliffWalking-v1")).episode_return == near(-13)
    assert mc.exact.solve(made("Taxi-v4")).episode_return == near(7.93)


def test_always_left_on_the_cliff_is_an_error():
    cliff = made("CliffWalking-v1")
    with pytest.raises(mc.EndlessEpisodeError):
        pipe(cliff, mc.play(lambda state: 3, episodes=10), mc.first_visit())
    with pytest.raises(mc.EndlessEpisodeError):
        mc.exact.evaluate(cliff, lambda state: 3)


@pytest.mark.parametrize(
    ("options", "stick_at_20", "optimal"),
    [
        ({}, -0.350111, -0.043113),
        ({"natural": True}, -0.350111, -0.043113),
        ({"sab": False}, -0.353554, -0.046556),
        ({"sab": False, "natural": True}, -0.332727, -0.025729),
    ],
)
def test_blackjack_under_each_option(options, stick_at_20, optimal):
    game = made("Blackjack-v1", **options)
    assert len(mc.tabulate(game).index.states) == 280
    assert mc.exact.evaluate(game, blackjack.stick_at(20)).episode_return == near(stick_at_20)
    assert mc.exact.solve(game).episode_return == near(optimal)


class Stacked:
    """Stands in for Gymnasium's generator, and deals these cards in order."""

    def __init__(self, cards):
        self.cards = iter(cards)

    def choice(self, options):
        return options[0] if isinstance(options[0], str) else min(next(self.cards), 10)


def play_both(env, rules, cards, hits):
    env.np_random = Stacked([*cards[2:4], *cards[:2], *cards[4:]])  # It deals the dealer first.
    observation, hand = env.reset()[0], blackjack.deal(rules, cards=cards)
    for action in [blackjack.HIT] * hits + [blackjack.STICK]:
        assert observation == hand.state
        (observation, reward, over, _, _), hand = env.step(action), hand.step(action)
        assert (over, reward) == (hand.reward is not None, hand.reward or 0)
        if over:
            break
    assert len(list(env.np_random.cards)) == len(hand.shoe)


@pytest.mark.parametrize("options", BLACKJACKS)
@settings(deadline=None)
@given(st.lists(st.integers(1, 13), min_size=30, max_size=30), st.integers(0, 5))
def test_our_blackjack_plays_any_cards_as_gymnasium_does(options, cards, hits):
    env = toy_text.BlackjackEnv(**options)
    play_both(env, mc.from_gymnasium(env).rules, cards, hits)


@pytest.mark.parametrize("options", BLACKJACKS)
def test_a_natural_plays_as_in_gymnasium_against_every_dealer(options):
    env = toy_text.BlackjackEnv(**options)
    rules = mc.from_gymnasium(env).rules
    for dealer in itertools.product(range(1, 11), repeat=3):
        for hits in (0, 1):
            play_both(env, rules, [1, 10, *dealer, *[5] * 6], hits)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("FrozenLake8x8-v1", {"render_mode": "ansi"}),
        ("FrozenLake-v1", {"is_slippery": False}),
        ("FrozenLake-v1", {"success_rate": 0.8, "reward_schedule": (5, -3, -1)}),
        ("FrozenLake-v1", {"success_rate": 1.0, "desc": ["SFHFS", "FFFGF"]}),
        ("CliffWalking-v1", {}),
        ("CliffWalkingSlippery-v1", {}),
        ("Taxi-v4", {}),
        ("Taxi-v4", {"is_rainy": True, "rainy_probability": 0.6}),
        ("Taxi-v4", {"fickle_passenger": True, "fickle_probability": 0.0}),
    ],
)
def test_gymnasium_steps_as_the_model_says(name, options):
    env = gym.make(name, **options)
    model, rng = mc.from_gymnasium(env), np.random.default_rng(0)
    state, surprise, variance = env.reset(seed=0)[0], 0.0, 0.0
    for _ in range(3000):
        action = int(rng.integers(env.action_space.n))
        after, reward, terminated, truncated, _ = env.step(action)
        outcomes = model.step(state, action)
        # The probability of what happens has a mean and a variance that the model gives.
        p = np.array(list(outcomes.values()))
        surprise += outcomes[reward, mc.END if terminated else after] - p @ p
        variance += p @ p**2 - (p @ p) ** 2
        state = env.reset()[0] if terminated or truncated else after
        assert not (terminated or truncated) or state in model.start()
    assert abs(surprise) <= 4 * np.sqrt(max(variance, 0)) + 1e-9


def test_the_tightest_of_several_limits_holds_unless_replaced():
    wrappers = gym.wrappers
    env = wrappers.TimeLimit(wrappers.TimeLimit(gym.make("FrozenLake-v1"), 7), 30)
    env = wrappers.RecordEpisodeStatistics(wrappers.Autoreset(env))
    assert repr(mc.from_gymnasium(env)) == "FrozenLake-v1(time_limit=7)"
    assert mc.tabulate(mc.from_gymnasium(env)).time_limit == 7
    assert mc.from_gymnasium(env, time_limit=500).time_limit == 500
    assert mc.from_gymnasium(env.unwrapped).time_limit is None


def test_an_edited_table_is_the_truth_and_later_edits_change_nothing():
    env = gym.make("FrozenLake-v1")
    core = env.unwrapped
    core.initial_state_distrib = np.eye(16)[9]
    core.P[9][0] = [(0.5, np.int64(15), 4, True), (0.5, 5, 4, True), (0.0, 1, 9, False)]
    model = pickle.loads(pickle.dumps(mc.from_gymnasium(env)))
    assert (env.reset(seed=0)[0], *env.step(0)[1:3]) == (9, 4, True)
    core.P[9][0][0] = (0.5, 15, 100, True)
    assert mc.exact.evaluate(model, lambda state: 0).episode_return == 4


def reason(env):
    simulator = mc.from_gymnasium(env)
    assert repr(simulator).endswith(", stepped")
    with pytest.raises(TypeError, match="can only be stepped") as refusal:
        mc.exact.solve(simulator)
    return str(refusal.value)


def test_what_may_differ_from_the_table_is_stepped():
    class Lake(toy_text.FrozenLakeEnv):
        pass

    class Limit(gym.wrappers.TimeLimit):
        pass

    assert "subclass" in reason(Lake())
    assert "wrapper Limit" in reason(Limit(toy_text.FrozenLakeEnv(), 5))
    assert "fickle" in reason(gym.make("Taxi-v4", fickle_passenger=True))
    assert "not valid" in reason(gym.make("FrozenLake-v1", success_rate=1.5))
    taxi, lake = gym.make("Taxi-v4"), gym.make("FrozenLake-v1")
    taxi.unwrapped.fickle_passenger = True
    assert "fickle" in reason(taxi)
    del lake.unwrapped.P[4]
    assert "nothing of state 4" in reason(lake)
    lake.unwrapped.P[0][0].pop()
    assert "sum to 0.66" in reason(lake)


@pytest.mark.parametrize(
    ("name", "owner", "function"),
    [
        ("FrozenLake-v1", lambda env: env, "step"),
        ("FrozenLake-v1", lambda env: env.unwrapped, "reset"),
        ("FrozenLake-v1", lambda env: toy_text.FrozenLakeEnv, "step"),
        ("FrozenLake-v1", lambda env: toy_text.frozen_lake, "categorical_sample"),
        ("Taxi-v4", lambda env: gym.wrappers.TimeLimit, "step"),
        ("Taxi-v4", lambda env: gym.Wrapper, "step"),
        ("Blackjack-v1", lambda env: env.unwrapped, "_get_obs"),
        ("Blackjack-v1", lambda env: toy_text.blackjack, "draw_card"),
    ],
)
def test_a_patched_function_is_noticed(name, owner, function, monkeypatch):
    env = gym.make(name)
    original = getattr(owner(env), function)
    disguised = functools.wraps(original)(lambda *args, **kwargs: original(*args, **kwargs))
    monkeypatch.setattr(owner(env), function, disguised)
    assert "replaced" in reason(env) or "wrapper" in reason(env)


def test_another_deck_is_noticed(monkeypatch):
    monkeypatch.setattr(toy_text.blackjack, "deck", list(range(1, 11)))
    assert "deck" in reason(gym.make("Blackjack-v1"))


@pytest.fixture
def release(tmp_path, monkeypatch):
    """Puts edited source in the place of one of Gymnasium's functions, with every name the same."""

    def edit(owner, name, old, new):
        original = getattr(owner, name)
        source = textwrap.dedent(inspect.getsource(original))
        assert old in source
        path, made = tmp_path / f"{name}.py", {}
        path.write_text(source.replace(old, new))
        exec(compile(path.read_text(), path, "exec"), original.__globals__, made)
        monkeypatch.setattr(owner, name, made[name])

    return edit


@pytest.mark.parametrize(
    ("name", "owner", "function", "old", "new"),
    [
        ("Blackjack-v1", toy_text.BlackjackEnv, "step", "< 17", "< 15"),
        ("Blackjack-v1", toy_text.blackjack, "is_bust", "> 21", "> 22"),
        ("FrozenLake-v1", toy_text.FrozenLakeEnv, "step", "int(s), r,", "int(s), r - 0.1,"),
        ("Taxi-v4", gym.wrappers.TimeLimit, "step", ">= self._max", "> self._max"),
    ],
)
def test_a_release_with_another_rule_is_stepped(name, owner, function, old, new, release):
    release(owner, function, old, new)
    assert "release" in reason(gym.make(name)) or "TimeLimit" in reason(gym.make(name))


def test_a_release_with_the_same_rules_keeps_its_model(release):
    release(
        toy_text.CliffWalkingEnv, "step", "(self, a):", '(self, a: int):\n    """New."""  # Too.'
    )
    env = gym.make("CliffWalking-v1")
    del env.unwrapped._cliff
    model = mc.from_gymnasium(env)
    assert (mc.exact.solve(model).episode_return, model.layout) == (near(-13), None)


def test_the_taxis_mask_leaves_a_model_with_fewer_actions():
    env = gym.make("Taxi-v4")
    masked, (state, info) = mc.from_gymnasium(env, action_mask=True), env.reset(seed=0)
    assert list(masked.actions(state)) == np.flatnonzero(info["action_mask"]).tolist()
    assert mc.exact.solve(masked).episode_return == near(7.93)
    with pytest.raises(ValueError, match="needs info"):
        mc.from_gymnasium(gym.make("FrozenLake-v1"), action_mask=True)


@pytest.mark.parametrize(
    ("name", "options", "kinds"),
    [
        ("FrozenLake-v1", {"desc": ["SFFHF", "FFFFF", "HFFFG"], "is_slippery": False}, 2),
        ("CliffWalking-v1", {}, 10),
    ],
)
def test_arrows_point_the_way_that_actions_go(name, options, kinds):
    model = made(name, **options)
    layout = mc.tabulate(model).drawing
    assert Counter(s.kind for s in layout.squares) == {"start": 1, "goal": 1, "hole": kinds}
    places = {place.state: np.array([place.row, place.column]) for place in layout.places}
    (inland,) = (state for state, place in places.items() if tuple(place) == (1, 1))
    for move in layout.moves:
        ((_, after),) = model.step(inland, move.action)
        shift = {"↑": (-1, 0), "↓": (1, 0), "←": (0, -1), "→": (0, 1)}[move.symbol]
        assert tuple(places[after] - places[inland]) == shift


@pytest.mark.parametrize("name", ["from_gymnasium", "to_gymnasium"])
def test_a_missing_extra_says_how_to_install_it(name, monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[gymnasium\]"'):
        getattr(mc, name)(None)
