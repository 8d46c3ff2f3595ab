"""A compiled simulator is one more source: the same folds and learners, and the same laws."""

import gc
import multiprocessing
import signal
import threading
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import numba
import numpy as np
import pytest
from attrs import evolve
from oracle import assert_holds, assert_is_the_obvious_fold
from toolz import take
from worlds import corridor

import mcpure as mc

MODEL = corridor(5, time_limit=12)
RIGHTWARD = {cell: {-1: 0.3, 1: 0.7} for cell in range(5)}


@numba.njit
def reset(rng):
    return 0


@numba.njit
def step(cell, move, rng):
    to = cell + move if rng.random() < 0.8 else cell - move
    if move == 0:
        raise ArithmeticError("the user's own fault")
    return -1, max(to, 0), to == 5


CORRIDOR = mc.CompiledSimulator(reset, [-1, 1], step, time_limit=12)


def stream(episodes, task=CORRIDOR, policy=RIGHTWARD, **options):
    return mc.play(policy, episodes=episodes, **options)(task)


@pytest.mark.parametrize("every", [False, True])
def test_it_samples_what_its_model_does(every):
    fold = (mc.every_visit if every else mc.first_visit)(0.9)
    exact = mc.exact.evaluate(MODEL, RIGHTWARD, 0.9, every_visit=every)
    assert_holds(fold(stream(200_000)).q, exact.q)
    assert_is_the_obvious_fold(fold(stream(5000)), list(stream(5000)), 0.9, every)


def test_episodes_repeat_and_know_their_probabilities_and_time_outs():
    episodes = list(stream(300))
    assert episodes == list(take(300, stream(10**12))) != list(stream(300, seed=1))
    assert all(s.probability == RIGHTWARD[s.state][s.action] for e in episodes for s in e)
    assert {len(episode) for episode in episodes if episode.timed_out} == {12}


def test_workers_and_resuming_change_no_bit(tmp_path):
    episodes = int(2.5 * stream(1).sampler.span)
    whole = mc.first_visit()(stream(episodes))
    mc.first_visit(checkpoint=tmp_path / "v")(stream(episodes // 2))
    assert mc.first_visit(checkpoint=tmp_path / "v", workers=2)(stream(episodes)) == whole
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert mc.first_visit(executor=pool)(stream(episodes)) == whole
    with pytest.raises(ValueError, match="different problems"):
        whole.merge(mc.first_visit()(stream(9, evolve(CORRIDOR, time_limit=11), seed=1)))


def test_states_may_hold_arrays_and_actions_may_depend_on_what_is_seen():
    def fill(bins, action, rng):
        bins[action[0]] += action[1]
        return bins.sum(), bins, bins.sum() >= 30

    def legal(seen):
        return [(0, 1), (1, 2)] if seen[1] else [(0, 1), (1, 1), (2, 1)]

    asked = Counter()
    task = mc.CompiledSimulator(
        lambda rng: np.zeros(3),
        legal,
        fill,
        observe=lambda bins: (int(bins[0]), bins[1] > 2, np.int8(bins[2])),
    )
    result = mc.first_visit()(stream(3000, task, mc.uniform))
    assert len(result) > 100 and result[0, False, 0].count == 3000
    assert all(action in legal(seen) for seen, action in result.q)
    mc.first_visit()(stream(100_000, task, lambda seen: asked.update([seen]) or (0, 1)))
    assert len(asked) == 30 and asked.total() < 3000


def test_discounting_gives_an_endless_task_episodes():
    pension = mc.CompiledSimulator(reset, [0], lambda state, action, rng: (1, state, False))
    with pytest.raises(mc.EndlessEpisodeError, match="200,000 steps"):
        mc.first_visit()(stream(1, pension, mc.uniform))
    result = mc.first_visit()(stream(50_000, mc.discounted(0.9)(pension), mc.uniform))
    assert_holds(result.v, {0: 10})


@pytest.mark.parametrize(
    ("error", "why", "change"),
    [
        (TypeError, "cannot compile step", {"step": lambda s, a, rng: Counter()}),
        (TypeError, r"must give \(reward, next state, done\)", {"step": lambda s, a, rng: (1, s)}),
        (TypeError, "but step one of", {"step": lambda s, a, rng: (1, (s, s), True)}),
        (TypeError, "give observe=", {"reset": lambda rng: 0.5}),
        (TypeError, "of one type", {"actions": [0, "up"]}),
        (ValueError, "in state 0 is nan", {"step": lambda s, a, rng: (np.nan, s, True)}),
        (ArithmeticError, "own fault", {"actions": [0]}),
        (IndexError, "out of bounds", {"step": lambda s, a, rng: (np.ones(2)[s + 2], s, True)}),
    ],
)
def test_a_fault_gets_a_clear_error(error, why, change):
    with pytest.raises(error, match=why):
        mc.first_visit()(stream(5, evolve(CORRIDOR, **change), mc.uniform))


@pytest.mark.parametrize("fractional", [0, 1])
def test_an_action_reaches_the_step_unchanged_or_is_refused(fractional):
    """Types are taken from one start, which need not be the first that is played."""
    task = mc.CompiledSimulator(
        lambda rng: int(rng.random() > 0.63),
        lambda state: [0.5, 1.0] if state == fractional else [1],
        lambda state, action, rng: (action, state, True),
    )
    episodes = stream(200, task, mc.uniform)
    if task.reset(np.random.default_rng(0)) == fractional:
        assert {(e[0].action, e[0].reward) for e in episodes} == {(0.5, 0.5), (1, 1)}
    else:
        with pytest.raises(TypeError, match="not of type int64"):
            list(episodes)


def test_ctrl_c_stops_a_run_and_not_the_process():
    mc.first_visit()(stream(10))  # So that the signals meet the loop, and not the compiler.
    gc.collect()  # Python drops an interrupt that meets a finaliser, and the compiler leaves many.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        for _ in range(8):
            with pytest.raises(KeyboardInterrupt):
                threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
                mc.first_visit()(stream(10**9))
    finally:
        assert signal.signal(signal.SIGINT, handler) is signal.default_int_handler
