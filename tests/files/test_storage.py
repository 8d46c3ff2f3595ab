"""What is saved is what is loaded."""

import gc
import pickle

import pytest
from storage_cases import (
    CORRIDOR,
    FORMAT_1,
    STEPPED,
    TIMED,
    WAVERING,
    Cell,
    Way,
    again,
    everything,
    onward,
    pack,
    predicted,
    seen_in,
    specimens,
    unpacked,
)
from toolz import pipe

import mcpure as mc
from mcpure.envs import blackjack
from mcpure.statistics.convergence import CHECKPOINTS

GAME = blackjack.Blackjack()


def learned(environment, episodes=300):
    return pipe(environment, mc.control(mc.EpsilonGreedy(0.1), episodes=episodes))


RESULTS = {
    "blackjack": lambda: predicted(GAME),
    "blackjack run": lambda: learned(GAME),
    "no episodes": lambda: tuple(
        make(task, episodes=0) for make in (predicted, learned) for task in (GAME, STEPPED)
    ),
    "no records": lambda: mc.first_visit()([]),
    "records": lambda: seen_in("a", "b"),
    "merged": lambda: mc.merge(predicted(STEPPED), predicted(STEPPED, seed=1)),
    "huge seed": lambda: predicted(CORRIDOR, seed=2**200),
    "time limit": lambda: (predicted(TIMED), learned(TIMED)),
    "timed policy": lambda: predicted(TIMED, WAVERING),
    "off-policy run": lambda: pipe(CORRIDOR, mc.control(mc.OffPolicy(), episodes=1)),
    "specimens": specimens,
    "one in a tuple": lambda: (predicted(CORRIDOR),),
    "nothing": tuple,
}


@pytest.mark.parametrize("name", RESULTS)
def test_every_field_comes_back(name, path):
    result = RESULTS[name]()
    loaded = again(result, path)
    assert loaded == result
    assert everything(loaded) == everything(result)
    assert repr(loaded) == repr(result)


def test_a_loaded_result_has_exact_values_and_merges(path):
    first, second = predicted(GAME), predicted(GAME, seed=1)
    loaded = again(first, path)
    assert dict(mc.exact.of(loaded).v) == dict(mc.exact.of(first).v)
    assert mc.merge(loaded, second) == mc.merge(first, second)
    with pytest.raises(ValueError, match="share episodes"):
        mc.merge(loaded, predicted(GAME, episodes=5))
    with pytest.raises(ValueError, match="different problems"):
        mc.merge(loaded, predicted(GAME, blackjack.stick_at(17), seed=1))
    with pytest.raises(ValueError, match="different methods"):
        mc.merge(loaded, pipe(GAME, mc.play(mc.uniform, episodes=5, seed=1), mc.every_visit()))


def test_repeats_store_their_table_once(path):
    runs = pipe(GAME, mc.repeat(mc.control(mc.EpsilonGreedy(0.1), episodes=50), seeds=5))
    loaded = again([pickle.loads(pickle.dumps(run)) for run in runs], path)
    header, _ = unpacked(path)
    assert (len(header["tables"]), len(header["indexes"])) == (1, 1)
    assert loaded == runs
    assert all(run.origin.table is loaded[0].origin.table for run in loaded)


def test_the_same_result_makes_the_same_bytes(path):
    before = mc.save(path)(specimens()) and path.read_bytes()
    mc.save(path)(mc.load(path))
    assert path.read_bytes() == before


def test_format_1_is_still_read():
    prediction, run, weighed, stepped = mc.load(FORMAT_1)
    header, arrays = unpacked(FORMAT_1)
    stored = header["results"][0]["statistics"]
    whole, start = arrays[stored["moments"]][0, :2]
    for estimate, cell in ((prediction.episode_return, whole), (prediction[Cell(0, False)], start)):
        assert estimate.mean == cell["centre"] + cell["offset"] / cell["weight"]
        assert estimate.count == cell["visits"]
    assert [r.episodes for r in (prediction, run, weighed, stepped)] == [12] * 4
    assert [r.origin.seeds for r in (prediction, run, weighed, stepped)] == [(1,), (2,), (3,), (4,)]
    assert everything(run.origin.table) == everything(mc.tabulate(CORRIDOR))
    truth = mc.exact.evaluate(CORRIDOR, onward, 0.9).episode_return
    assert mc.exact.of(prediction).episode_return == pytest.approx(truth, rel=1e-12)
    assert {type(action) for action in (*run.policy.values(), *stepped.policy.values())} == {Way}
    assert len(prediction.convergence()) == 11


def test_the_marks_of_a_trace_are_those_that_the_format_states():
    steps = (10, 12, 15, 20, 25, 30, 40, 50, 60, 80)
    assert CHECKPOINTS.tolist() == [*range(1, 10)] + [s * 10**p for p in range(15) for s in steps]


def test_unknown_fields_are_ignored_and_a_drawing_takes_its_defaults(path):
    header, arrays = unpacked(FORMAT_1)
    header["results"][0]["later"] = header["tables"][0]["drawing"]["later"] = 1
    del header["tables"][0]["drawing"]["squares"]
    assert everything(mc.load(pack(path, header, arrays))) == everything(mc.load(FORMAT_1))


def test_save_refuses_what_is_no_result(path):
    with pytest.raises(TypeError, match=r"for episodes, use mc\.write_episodes"):
        pipe(GAME, mc.play(mc.uniform, episodes=1), mc.save(path))
    with pytest.raises(TypeError, match=r"not 0\.5"):
        mc.save(path)((0.5,))
    with pytest.raises(TypeError, match=r"as in pipe\(result, mc\.save\(path\)\)"):
        mc.save(seen_in("a"))
    assert not path.exists()


def test_a_bad_path_is_refused_before_any_work(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match="not an ordinary file"):
        mc.save(tmp_path)
    with pytest.raises(NotADirectoryError):
        mc.save(tmp_path / "file" / "below" / "result")
    stage = mc.save(tmp_path / "new" / "result")
    assert not (tmp_path / "new").exists()
    assert stage(seen_in("a")) == mc.load(tmp_path / "new" / "result")


@pytest.mark.parametrize("collecting", [True, False])
def test_the_collector_is_left_as_it_was_found(path, collecting):
    result = mc.first_visit()([mc.Episode.from_steps([("a", 0, 1)])])
    (gc.enable if collecting else gc.disable)()
    try:
        mc.save(path)(result)
        assert mc.load(path) == result and gc.isenabled() == collecting
        path.write_bytes(path.read_bytes()[:-30])
        with pytest.raises(ValueError, match="cut short"):
            mc.load(path)
        assert gc.isenabled() == collecting
    finally:
        gc.enable()
