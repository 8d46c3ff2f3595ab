"""Intermediate results are those of shorter runs."""

import pytest
from oracle import assert_close, simulator_of
from toolz import take
from worlds import corridor

import mcpure as mc

TASKS = [corridor(), simulator_of(corridor())]


@pytest.mark.parametrize("task", TASKS, ids=["model", "simulator"])
@pytest.mark.parametrize("form", [lambda stream: stream, list], ids=["stream", "list"])
def test_a_fold_as_it_goes(task, form):
    def episodes(count):
        return form(mc.play(mc.uniform, episodes=count)(task))

    results = list(mc.scan(mc.first_visit(), every=100)(episodes(250)))
    assert [result.episodes for result in results] == [100, 200, 250]
    for result in results:
        assert_close(result, mc.first_visit()(episodes(result.episodes)))


def test_stops_beyond_a_span_change_no_bit():
    def stream(count):
        return mc.play(mc.uniform, episodes=count)(TASKS[1])

    results = list(mc.scan(mc.first_visit(), every=1500)(stream(3000)))
    assert results == [mc.first_visit()(stream(count)) for count in (1500, 3000)]


@pytest.mark.parametrize("task", TASKS, ids=["model", "simulator"])
def test_control_as_it_goes(task):
    def stage(count):
        return mc.control(mc.EpsilonGreedy(0.2), episodes=count)

    runs = list(mc.scan(stage(100), every=40)(task))
    assert runs == [stage(count)(task) for count in (40, 80, 100)]


def test_it_is_lazy():
    endless = mc.play(mc.uniform, episodes=10**15)(TASKS[0])
    first, second = take(2, mc.scan(mc.first_visit())(endless))
    assert 0 < first.episodes < second.episodes
    assert mc.exact.of(first).episode_return == mc.exact.of(second).episode_return
