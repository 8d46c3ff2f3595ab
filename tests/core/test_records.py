"""Records are values: equal by content, picklable, brief, and unchangeable."""

import copy
import pickle

import attrs
import numpy as np
import pytest
from toolz import pipe

import mcpure as mc
from mcpure.envs import blackjack
from mcpure.envs.cards import ACE, Hand


def examples():
    game, playing = blackjack.Blackjack(), mc.play(blackjack.stick_at(20), episodes=200)
    values, run = (
        pipe(game, playing, mc.first_visit()),
        mc.control(mc.AdaptiveStarts(), episodes=9000)(game),
    )
    episode = next(iter(playing(game)))
    return [
        *(
            ACE,
            Hand.of(1, 5),
            blackjack.State(20, 10, False),
            blackjack.GYMNASIUM,
            game,
            episode,
            episode[0],
        ),
        *(playing, playing(game), mc.first_visit(0.5), mc.off_policy(mc.uniform), mc.until(0.1)),
        *(mc.control(mc.EpsilonGreedy(mc.Harmonic()), episodes=5), mc.tabulate(game)),
        *(values, values.v, values.episode_return, values.convergence(), mc.first_visit()([])),
        *(run, run.q, run.policy, run.history, mc.exact.solve(game), mc.exact.of(values).v),
    ]


def arrays_in(value):
    if isinstance(value, np.ndarray):
        yield value
    elif attrs.has(type(value)):
        for field in attrs.fields(type(value)):
            if field.name != "sampler":
                yield from arrays_in(getattr(value, field.name))


@pytest.mark.parametrize("number", range(25))
def test_a_record_is_a_value(number):
    record, twin = examples()[number], examples()[number]
    assert len(repr(record)) < 300 and "0x" not in repr(record)
    for other in (twin, pickle.loads(pickle.dumps(record)), copy.deepcopy(record)):
        assert other == record and type(other) is type(record)
        with pytest.raises(attrs.exceptions.FrozenInstanceError):
            setattr(other, attrs.fields(type(other))[0].name, None)
        for array in arrays_in(other):
            with pytest.raises(ValueError, match="WRITEABLE"):
                array.flags.writeable = True


def test_results_are_read_only_mappings():
    values = pipe(
        blackjack.Blackjack(), mc.play(blackjack.stick_at(20), episodes=5000), mc.first_visit()
    )
    assert (
        dict(values) == dict(values.v)
        and values[20, 10, False] == values.v[blackjack.State(20, 10, False)]
    )
    with pytest.raises(TypeError):
        values.v[20, 10, False] = 0
