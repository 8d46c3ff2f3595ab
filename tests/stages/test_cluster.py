"""Process pools and a real Dask cluster give the local result, to the last bit."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from operator import attrgetter
from pathlib import Path

import attrs
import pytest
from storage_cases import CORRIDOR, STEPPED, TIMED, WAVERING, everything, onward
from toolz import pipe

import mcpure as mc
from mcpure.envs import blackjack
from mcpure.stages.workers import in_order

GAME = blackjack.Blackjack()
FOLDS = {
    "first_visit": mc.first_visit(),
    "every_visit": mc.every_visit(0.9),
    "weighted": mc.off_policy(onward),
    "per_decision": mc.off_policy(onward, "per_decision"),
}
LEARN = mc.control(mc.EpsilonGreedy(mc.Harmonic(20)), episodes=200)
PREDICT = mc.play(mc.uniform, episodes=200), mc.first_visit()
REPEATS = {
    "control": lambda: (GAME, [LEARN]),
    "prediction": lambda: (GAME, PREDICT),
    "picked": lambda: (GAME, [*PREDICT, attrgetter("episode_return")]),
    "stepped control": lambda: (STEPPED, [LEARN]),
    "stepped prediction": lambda: (STEPPED, PREDICT),
    "timed policy": lambda: (TIMED, [mc.play(WAVERING, episodes=200), mc.first_visit()]),
}


def stream_of(environment, spans):
    span = mc.play(mc.uniform, episodes=1)(environment).sampler.span
    return mc.play(mc.uniform, episodes=int(spans * span), seed=3)(environment)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    distributed = pytest.importorskip("distributed", reason="needs mcpure[dask]")
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # Without this, the scheduler's health pages would ask for a fixed port.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path_factory.mktemp("dask"),
    )
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="module", params=["processes", "dask"])
def executor(request):
    if request.param == "dask":
        yield request.getfixturevalue("client").get_executor()
    else:
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
            yield pool


@pytest.mark.filterwarnings("error:the executor broke")
@pytest.mark.parametrize("fold", FOLDS)
@pytest.mark.parametrize("environment", [CORRIDOR, STEPPED], ids=repr)
def test_a_fold_elsewhere_equals_the_local_one(executor, environment, fold):
    stream = stream_of(environment, 3.5)
    remote = attrs.evolve(FOLDS[fold], executor=executor)(stream)
    assert everything(remote) == everything(FOLDS[fold](stream))


@pytest.mark.filterwarnings("error:the executor broke")
@pytest.mark.parametrize("name", REPEATS)
def test_repeats_elsewhere_equal_the_local_ones(executor, name):
    environment, stages = REPEATS[name]()
    remote = mc.repeat(*stages, seeds=4, executor=executor)(environment)
    assert everything(remote) == everything(mc.repeat(*stages, seeds=4)(environment))


def _broken_step(state, action, rng):
    raise ZeroDivisionError("the user's own fault")


def test_a_users_error_on_a_worker_comes_back_as_itself(executor):
    stream = stream_of(attrs.evolve(STEPPED, step=_broken_step), 1)
    with pytest.raises(ZeroDivisionError, match="own fault"):
        mc.first_visit(executor=executor)(stream)


def test_a_model_made_of_lambdas_needs_no_pickling(executor):
    coin = mc.Model("s", [0], lambda s, a: {(1, "s"): 0.5, (0, mc.END): 0.5})
    stream = mc.play(lambda state: 0, episodes=1000)(coin)
    assert mc.first_visit(executor=executor)(stream) == mc.first_visit()(stream)


def test_what_does_not_pickle_is_explained():
    stream = mc.play(lambda cell: onward(cell), episodes=10)(STEPPED)
    with (
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
        pytest.raises((pickle.PicklingError, AttributeError), match="top level of a module"),
    ):
        mc.first_visit(executor=pool)(stream)


@attrs.frozen
class Fatal:
    """The corridor's step, which kills the first worker to take it once `trigger` exists."""

    trigger: Path
    home: int = attrs.field(factory=os.getpid)

    def __call__(self, cell, way, rng):
        if os.getpid() != self.home and cell.column == 2:
            try:
                self.trigger.unlink()
            except FileNotFoundError:
                pass
            else:
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return STEPPED.step(cell, way, rng)


def survives_a_kill(executor, trigger):
    """The trigger is set after the first span has come back, so that the kill is mid-run."""
    stream, arrived = stream_of(attrs.evolve(STEPPED, step=Fatal(trigger)), 8), []

    def arm(result):
        if not arrived:
            trigger.touch()
        arrived.append(result.episodes)

    fold = mc.first_visit(executor=executor, workers=1, checkpoint=arm, checkpoint_seconds=0)
    assert everything(fold(stream)) == everything(mc.first_visit()(stream))
    assert not trigger.exists()


def test_a_broken_pool_leaves_the_rest_to_this_process(tmp_path):
    with (
        ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool,
        pytest.warns(UserWarning, match="the executor broke"),
    ):
        survives_a_kill(pool, tmp_path / "trigger")


def test_dask_makes_up_for_a_killed_worker(client, tmp_path):
    survives_a_kill(client.get_executor(), tmp_path / "trigger")
    (tmp_path / "trigger").touch()
    fatal = attrs.evolve(STEPPED, step=Fatal(tmp_path / "trigger"))
    remote = mc.repeat(LEARN, seeds=4, executor=client.get_executor())(fatal)
    assert not (tmp_path / "trigger").exists()
    assert remote == mc.repeat(LEARN, seeds=4)(fatal)


def test_a_dask_client_is_told_from_its_executor(client):
    with pytest.raises(TypeError, match=r"client\.get_executor\(\)"):
        mc.first_visit(executor=client)


@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe only on Linux")
@pytest.mark.filterwarnings("error:the executor broke", "ignore:.*fork:DeprecationWarning")
def test_a_pool_forked_after_a_run_on_threads():
    streams = [stream_of(environment, 2.5) for environment in (GAME, STEPPED)]
    local = [mc.first_visit(workers=2)(stream) for stream in streams]
    runs = mc.repeat(LEARN, seeds=3, workers=2)(GAME)
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
        assert [mc.first_visit(executor=pool)(stream) for stream in streams] == local
        assert mc.repeat(LEARN, seeds=3, executor=pool)(GAME) == runs


class Wire(Executor):
    """Does each job at once, through pickle, and keeps what comes back."""

    def __init__(self):
        self.replies = []

    def submit(self, task, job):
        self.replies.append(pickle.dumps(pickle.loads(pickle.dumps(task))(job)))
        future = Future()
        future.set_result(pickle.loads(self.replies[-1]))
        return future


def test_a_fold_sends_back_statistics_alone():
    wire = Wire()
    result = mc.first_visit(executor=wire)(stream_of(GAME, 2))
    assert len(wire.replies) == 2
    for reply in wire.replies:
        assert len(reply) < 1.25 * result.statistics.moments.nbytes
        assert b"State" not in reply


@pytest.mark.parametrize("name", ["control", "prediction", "timed policy"])
def test_repeats_send_back_no_table_and_share_the_local_one(name):
    wire, (environment, stages) = Wire(), REPEATS[name]()
    results = pipe(environment, mc.repeat(*stages, seeds=3, executor=wire))
    assert not any(b"Table" in reply or b"Layout" in reply for reply in wire.replies)
    assert len({id(result.origin.table) for result in results}) == 1
    assert results[0].origin.table.copies == (4 if name == "timed policy" else 1)


def test_work_in_flight_is_bounded():
    wire, ahead = Wire(), []

    def note(result):
        ahead.append(len(wire.replies) - len(ahead))

    fold = mc.first_visit(executor=wire, workers=2, checkpoint=note, checkpoint_seconds=0)
    fold(stream_of(GAME, 20))
    assert (len(wire.replies), max(ahead)) == (20, 8)


def test_giving_up_cancels_what_has_not_begun_and_leaves_the_executor_open():
    begun, go_on = [], threading.Event()

    def task(job):
        begun.append(job)
        return job == 0 or go_on.wait(60)

    with ThreadPoolExecutor(1) as pool:
        results = in_order(task, range(10**9), 2, pool)
        next(results)
        results.close()
        go_on.set()
        assert pool.submit(time.time).result()
    assert begun in ([0], [0, 1])


def test_giving_up_stops_the_folds_that_threads_are_in_the_middle_of():
    going, stopped = threading.Event(), threading.Event()
    fold = mc.first_visit(checkpoint=lambda _: going.set(), checkpoint_seconds=0)

    def task(job):
        if job == 0:
            return going.wait(60)
        try:
            fold(stream_of(GAME, 10**9))
        finally:
            stopped.set()

    results = in_order(task, range(2), 2, None)
    assert next(results)
    results.close()
    assert stopped.wait(60)
