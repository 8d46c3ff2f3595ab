"""A simulator that is told how can start anywhere."""

import pytest
from oracle import simulator_of, z_for
from worlds import corridor

import mcpure as mc

MODEL = corridor(time_limit=40)
STEPPED = simulator_of(MODEL, start_at=lambda state, rng: state)


def value(task):
    return mc.first_visit()(mc.play(lambda cell: 1, episodes=1000)(task))


def test_starting_at_gives_that_states_value():
    estimate = value(mc.starting_at(3)(STEPPED)).episode_return
    exact = mc.exact.evaluate(mc.starting_at(3)(MODEL), lambda cell: 1).episode_return
    assert abs(estimate.mean - exact) < z_for(1) * estimate.stderr
    with pytest.raises(ValueError, match="cannot merge"):
        value(mc.starting_at(3)(STEPPED)).merge(value(mc.starting_at(2)(STEPPED)))


def test_a_start_that_is_not_the_one_asked_for_is_refused():
    with pytest.raises(ValueError, match="asked for 3, but gave a state that looks like 0"):
        value(mc.starting_at(3)(simulator_of(MODEL, start_at=lambda state, rng: 0)))
    for stage in mc.starting_at(3), mc.control(mc.ExploringStarts(), episodes=1):
        with pytest.raises(TypeError, match="start_at="):
            stage(simulator_of(MODEL))


def lock(state, action, rng):
    """Only 12 right digits in a row open it, which no random walk would find; and two doors."""
    door, depth = state
    if action != (depth + door) % 4:
        return -0.01 * rng.random(), mc.END
    return (1, mc.END) if depth == 11 else (0, (door, depth + 1))


@pytest.mark.parametrize("learner", [mc.ExploringStarts(), mc.AdaptiveStarts()], ids=repr)
def test_chosen_starts_reach_every_state_and_resume(learner, tmp_path):
    task = mc.Simulator(
        lambda rng: (int(rng.integers(2)), 0), range(4), lock, start_at=lambda state, rng: state
    )
    run = mc.control(learner, episodes=10_000)(task)
    assert dict(run.policy) == {(d, n): (n + d) % 4 for d in range(2) for n in range(12)}
    mc.save(path := tmp_path / "run.mcpure")(mc.control(learner, episodes=333)(task))
    assert mc.control(learner, episodes=10_000, resume=mc.load(path))(task) == run


def test_the_default_learner_uses_them_at_times_and_resumes():
    asked = set()
    task = simulator_of(MODEL, start_at=lambda state, rng: asked.add(state) or state, identity="a")
    resumed = mc.control(episodes=900, resume=mc.control(episodes=333)(task))(task)
    assert resumed == mc.control(episodes=900)(task) and asked == set(range(5))


def test_a_gymnasium_environment_is_moved_by_the_users_function():
    gym = pytest.importorskip("gymnasium")
    env = gym.Wrapper(gym.make("FrozenLake-v1", is_slippery=False))
    lake = mc.from_gymnasium(env, start_at=lambda env, state: setattr(env.unwrapped, "s", state))
    (episode,) = mc.play(lambda state: 2, episodes=1)(mc.starting_at(13)(lake))
    assert (episode.states, episode.rewards) == ((13, 14), (0, 1))
