"""A stored control run."""

import json

import numpy as np

from mcpure.core.estimate import Estimate
from mcpure.files.stored.archive import expect
from mcpure.files.stored.checks import HUGE, expect_cells, expect_within
from mcpure.files.stored.codecs import FLAG, TEXT, array, each, number, optional, record, row
from mcpure.files.stored.origin import AN_INDEX, CELL, CODES, COUNT, FLOATS, INTS, ORIGIN
from mcpure.results.evaluation import Evaluation
from mcpure.results.history import History
from mcpure.results.run import NamedArray, Run, StoredState
from mcpure.statistics.moments import MOMENTS

_MOST_BINS = 4000


def _check_history(it: History) -> None:
    bins = len(it.ends)
    expect(bins <= _MOST_BINS and it.totals.shape == (bins, 4), "the bins have the wrong shape")
    expect_within("totals", it.totals, bins, [-HUGE, 0, 0, 0], [HUGE, 2.0**63, 2.0**63, 2.0**63])
    if it.scores is not None:
        expect(it.scores.shape == (bins, 2), "the scores have the wrong shape")
        expect_within("scores", it.scores, bins, [-HUGE, 0], [HUGE, 2.0**63])
    for name, numbers in (("ends", it.ends), ("checkpoints", it.checkpoints)):
        rising = (numbers > np.append(0, numbers)[:-1]).all()
        expect(rising, f"{name} does not rise")


def _check_run(it: Run) -> None:
    memory, past, model, pairs = (
        it.learner_state,
        it.history,
        it.origin.table,
        len(it.index.state_of),
    )
    expect(it.index.complete and len(it.origin.seeds) == 1, "the run lacks actions or a seed")
    expect(max(it.abandoned, it.timed_out_episodes) <= it.episodes, "episodes are miscounted")
    expect_within("value", memory.value, pairs, -np.inf, HUGE)
    expect_within("score", memory.score, pairs, -np.inf, HUGE)
    expect_cells("moments", memory.moments, (pairs,))
    if memory.fewest_steps is not None:
        expect_within("fewest_steps", memory.fewest_steps, pairs, 0, 2**32)
    if model is None:
        generator = isinstance(json.loads(memory.random_state or "null"), dict)
        expect(generator, "a simulator's run lacks its generator")
    else:
        expect(it.index is model.index, "the index is not the table's")
    if memory.starts is not None:
        known = pairs if model else min(len(memory.starts), pairs)  # A simulator may show more.
        expect_within("starts", memory.starts, known, 0, HUGE / max(pairs, 1))
        expect(memory.starts.any(), "starts has no weight")
    expect(past.ends.max(initial=0) == it.episodes, "the history does not end with the run")
    expect(past.checkpoints.max(initial=0) <= it.episodes, "a checkpoint lies after the end")
    expect(past.greedy.shape[1] == len(it.index.states), "greedy does not fit the states")
    expect_within(
        "greedy", past.greedy, len(past.checkpoints), -1, np.diff(it.index.first_pair) - 1
    )


_LEARNER_STATE = record(
    StoredState,
    {
        "value": FLOATS,
        "score": FLOATS,
        "moments": array(CELL, 1, MOMENTS),
        "fewest_steps": optional(CODES),
        "caution": number(0, 100),
        "starts": optional(FLOATS),
        "chose_starts": FLAG,
        "round_ends": optional(COUNT),
        "patience": COUNT,
        "fruitless": COUNT,
        "random_state": optional(TEXT),
        "own_arrays": each(record(NamedArray, {"name": TEXT, "values": FLOATS})),
    },
    defaulted=frozenset({"own_arrays", "round_ends", "fewest_steps", "caution", "chose_starts"}),
    patience="loop_check_horizon",
    fruitless="consecutive_truncations",
)
_HISTORY = record(
    History,
    {
        "ends": INTS,
        "totals": array("<f8", 2),
        "recent": FLOATS,
        "checkpoints": INTS,
        "greedy": array("<i4", 2),
        "scores": optional(array("<f8", 2)),
    },
    _check_history,
    defaulted=frozenset({"scores"}),
)
_ESTIMATE = record(
    Estimate,
    {
        "mean": number(-HUGE, HUGE),
        "stderr": number(0),
        "count": COUNT,
        "effective": number(0, HUGE),
        "skew_term": number(),
        "bounds": row(number(), number()),
    },
)
_EVALUATION = record(
    Evaluation,
    {
        "episodes": COUNT,
        "episode_return": optional(_ESTIMATE),
        "score": optional(_ESTIMATE),
        "timed_out": number(0, 1),
    },
)
RUN = record(
    Run,
    {
        "origin": ORIGIN,
        "index": AN_INDEX,
        "memory": _LEARNER_STATE,
        "history": _HISTORY,
        "episodes": COUNT,
        "abandoned": COUNT,
        "timed_out_episodes": COUNT,
        "evaluation": optional(_EVALUATION),
    },
    _check_run,
    defaulted=frozenset({"evaluation"}),
    memory="learner_state",
)
