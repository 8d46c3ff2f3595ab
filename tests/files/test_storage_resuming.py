"""Resuming equals not stopping, and neither a kill nor a full disk loses what was saved."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import attrs
import pytest
from storage_cases import (
    CORRIDOR,
    FORMAT_1,
    STEPPED,
    TIMED,
    Cell,
    Way,
    everything,
    onward,
    pack,
    unpacked,
)
from toolz import pipe

import mcpure as mc
from mcpure.envs import blackjack

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")

TASKS = {
    "table": CORRIDOR,
    "timed": TIMED,
    "simulator": STEPPED,
}
GUESS = {(Cell(0, False), Way.ON): 0.5}
FOLDS = {
    "first_visit": mc.first_visit(),
    "every_visit": mc.every_visit(0.9),
    "weighted": mc.off_policy(onward),
    "ordinary": mc.off_policy(onward, "ordinary"),
    "per_decision": mc.off_policy(onward, "per_decision"),
    "doubly_robust": mc.off_policy(onward, "doubly_robust", q=GUESS),
    "discounting_aware": mc.off_policy(onward, "discounting_aware", 0.9),
}
LEARNERS = [
    mc.EpsilonGreedy(0.1),
    mc.EpsilonGreedy(mc.Harmonic(50), initial=2, every_visit=True),
    mc.EpsilonGreedy(mc.Linear(1, 0.1, 500), step_size=0.05),
    mc.EpsilonGreedy(mc.Exponential(1, 0.05, 200)),
    mc.ExploringStarts(),
    mc.AdaptiveStarts(),
    mc.OffPolicy(),
    mc.OffPolicy(mc.uniform),
]


@pytest.fixture(params=["in memory", "stored"])
def kept(request, path):
    if request.param == "in memory":
        return lambda result: result
    return lambda result: (mc.save(path)(result), mc.load(path))[1]


@pytest.mark.parametrize("fold", FOLDS)
@pytest.mark.parametrize("task", TASKS)
def test_a_resumed_prediction_equals_an_unbroken_one(task, fold, kept):
    def folded(episodes, earlier=None):
        stream = mc.play(mc.uniform, episodes=episodes, seed=5)(TASKS[task])
        return attrs.evolve(FOLDS[fold], resume=earlier)(stream)

    span = mc.play(mc.uniform, episodes=1)(TASKS[task]).sampler.span
    result = None
    for episodes in (0, 7, span, span + 30, span + 30, span + 100):
        result = folded(episodes, kept(result) if result is not None else None)
    assert everything(result) == everything(folded(span + 100))


@pytest.mark.parametrize(
    ("task", "learner"),
    [
        pytest.param(task, learner, id=f"{name}-{learner}")
        for name, task in {**TASKS, "blackjack": blackjack.Blackjack()}.items()
        for learner in LEARNERS
        if not (learner.chooses_starts and task is STEPPED)
    ],
)
def test_a_resumed_run_equals_an_unbroken_one(task, learner, kept):
    total, run = 1000 if task is STEPPED else 70_000, None
    for episodes in (0, 1, 333, total // 2, total // 2, total):
        run = pipe(task, mc.control(learner, episodes=episodes, seed=9, resume=run and kept(run)))
    unbroken = pipe(task, mc.control(learner, episodes=total, seed=9))
    assert run == unbroken
    assert run.checkpoints == unbroken.checkpoints
    assert run.history.recent.tolist() == unbroken.history.recent.tolist()
    assert run.history.totals.sum(0) == pytest.approx(unbroken.history.totals.sum(0))


def test_a_stored_result_resumes_only_its_own_run(path):
    pipe(CORRIDOR, mc.control(mc.EpsilonGreedy(0.1), episodes=50), mc.save(path))
    stage = mc.control(mc.EpsilonGreedy(0.1), episodes=100, resume=mc.load(path))
    with pytest.raises(ValueError, match="different problems"):
        stage(TIMED)
    for change, why in [
        ({"seed": 1}, "seed 0 under 1"),
        ({"gamma": 0.5}, "different methods"),
        ({"episodes": 10}, "already has 50"),
    ]:
        with pytest.raises(ValueError, match=why):
            attrs.evolve(stage, **change)(CORRIDOR)


@pytest.mark.parametrize("kind", ["prediction", "run"])
def test_a_file_that_lies_about_its_problem_does_not_resume(kind, path):
    """The other way round, with the smaller task stored, kernels would write out of bounds."""

    def made(task, episodes, earlier=None):
        if kind == "run":
            return mc.control(mc.EpsilonGreedy(0.1), episodes=episodes, resume=earlier)(task)
        return mc.first_visit(resume=earlier)(mc.play(mc.uniform, episodes=episodes)(task))

    mc.save(path)(made(blackjack.Blackjack(), 0))
    header, arrays = unpacked(path)
    header["results"][0]["origin"]["problem"] = made(CORRIDOR, 0).origin.task_fingerprint
    with pytest.raises(ValueError, match="cannot resume"):
        made(CORRIDOR, 10, mc.load(pack(path, header, arrays)))


def started(code, path):
    prelude = f"""
import os, signal, sys
sys.path.insert(0, {str(Path(__file__).parent.parent)!r})
import mcpure as mc
from storage_cases import *
path = sys.argv[1]
"""
    return subprocess.Popen([sys.executable, "-c", prelude + code, path], stderr=subprocess.PIPE)


PIPELINES = {
    "prediction": "pipe(CORRIDOR, mc.play(onward, episodes=n), mc.first_visit(**options))",
    "run": "pipe(CORRIDOR, mc.control(mc.EpsilonGreedy(0.1), episodes=n, **options))",
}


@posix
@pytest.mark.parametrize(("kind", "stop"), [("prediction", "SIGKILL"), ("run", "SIGINT")])
def test_a_killed_run_resumes_from_its_checkpoint(kind, stop, path):
    options = """
signal.signal(signal.SIGINT, signal.default_int_handler)
n, options = 10**12, dict(checkpoint=mc.save(path), checkpoint_seconds=0.02)
"""
    with started(options + PIPELINES[kind], path) as process:
        try:
            while not path.exists():
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.01)
            process.send_signal(getattr(signal, stop))
            assert process.wait(60) != 0
        finally:
            process.kill()
    earlier = mc.load(path)
    assert earlier.episodes > 0
    names = {**globals(), "n": earlier.episodes + 1000}
    resumed = eval(PIPELINES[kind], names | {"options": {"resume": earlier}})
    assert resumed == eval(PIPELINES[kind], names | {"options": {}})


_LIMITED = """
import resource
results = mc.load(path) * 3
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize(path), os.path.getsize(path)))
"""


@pytest.fixture
def old(path):
    return pipe(CORRIDOR, mc.repeat(mc.control(LEARNERS[0], episodes=50), seeds=2), mc.save(path))


@posix
def test_a_kill_in_the_middle_of_a_save_leaves_the_old_file(path, old):
    fatal = "signal.signal(signal.SIGXFSZ, signal.SIG_DFL)\nmc.save(path)(results)"
    with started(_LIMITED + fatal, path) as process:
        assert process.wait() == -signal.SIGXFSZ
    (draft,) = path.parent.glob(".*.draft")
    assert draft.stat().st_size > 0
    assert mc.load(path) == old


@posix
def test_a_full_disk_is_an_error_that_names_the_file_and_leaves_the_old_one(path, old):
    with started(_LIMITED + "mc.save(path)(results)", path) as process:
        last_line = process.communicate()[1].decode().splitlines()[-1]
    assert last_line.startswith("OSError") and str(path) in last_line
    assert list(path.parent.iterdir()) == [path]
    assert mc.load(path) == old


def test_results_of_the_first_release_resume_on_a_model():
    prediction, run, *_ = mc.load(FORMAT_1)
    longer = mc.play(onward, episodes=50, seed=1)(CORRIDOR)
    assert mc.every_visit(0.9, resume=prediction)(longer) == mc.every_visit(0.9)(longer)
    learning = mc.control(mc.ExploringStarts(), episodes=50, seed=2)
    assert dict(attrs.evolve(learning, resume=run)(CORRIDOR).q) == dict(learning(CORRIDOR).q)


def test_results_of_the_first_release_go_on_if_their_simulator_has_an_identity():
    task = mc.Simulator(
        lambda rng: 0, [0, 1], lambda s, a, rng: (rng.random(), mc.END), identity="x"
    )
    prediction, _, run = mc.load(FORMAT_1.with_name("format1_identity.mcpure"))
    more = pipe(task, mc.play(mc.uniform, episodes=50, seed=1), mc.first_visit())
    assert mc.merge(prediction, more).episodes == 150
    assert mc.control(mc.EpsilonGreedy(0.1), episodes=150, resume=run)(task).q.visits.sum() == 150
