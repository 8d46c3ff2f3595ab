"""Writing episodes and reading them back changes nothing, in any format."""

import csv
import dataclasses
import enum
import math
import pickle
import random

import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toolz import pipe, take

import mcpure as mc
from mcpure.envs import blackjack
from mcpure.files.logs import cells

pytestmark = pytest.mark.filterwarnings("ignore:nearly all")

FORMATS = ["csv", "tsv", "jsonl", "parquet"]
AWKWARD = [
    *(1, "1", -1, "-1", 1.5, "1.5", "1,5", 2**70, 1e-7, 1e22, math.inf, -math.inf, "inf", "1e5"),
    *(False, "False", "true", None, "None", "null", "NA", "nan", "", " ", " a", "a", "007", "#"),
    *("=1+1", "+1", "@a", "\t=1", "a,b", "a;b", 'say "a"', "it's", "'a'", "a\nb", "a\r", "\0"),
    *("\\", "é", "\ud800", "\ufeff", "a\xa0b", "MARCH1", "1-2", "(1, 2)", "[1]", "reward"),
    *("e\u0301", "\u212b", "\u00c5"),
    *((), (5,), (1, 2), ("1", (None, 2.5), True), b"\xff", frozenset(), frozenset({1, "1"})),
]

scalars = st.one_of(
    st.integers(0, len(AWKWARD) - 1).map(lambda number: AWKWARD[number]),
    st.integers(),
    st.floats(allow_nan=False),
    st.text(st.characters(), max_size=6),
    st.text("aeE01.-+ ,'\"()[]", max_size=5),
    st.binary(max_size=3),
)
labels = st.deferred(
    lambda: st.one_of(
        scalars, scalars, st.lists(labels, max_size=2).map(tuple), st.frozensets(labels, max_size=2)
    )
)
steps = st.tuples(
    labels, labels, st.floats(-1e75, 1e75), st.none() | st.floats(0, 1, exclude_min=True)
)
logs = st.lists(
    st.builds(mc.Episode.from_steps, st.lists(steps, min_size=1, max_size=4), st.booleans()),
    min_size=1,
    max_size=5,
)


def through(episodes, folder, format):
    if format == "frame":
        return mc.read_episodes(mc.to_frame(episodes))
    return pipe(episodes, mc.write_episodes(folder / f"log.{format}"), mc.read_episodes)


def hands(episodes, seed=0):
    return pipe(blackjack.Blackjack(), mc.play(mc.uniform, episodes=episodes, seed=seed))


def visiting(states):
    return [mc.Episode.from_steps([(state, state, n)]) for n, state in enumerate(states)]


@given(labels)
def test_a_label_reads_back_with_its_type(label):
    for back in cells.from_cell(cells.to_cell(label)), cells.json_reader()(cells.to_json(label)):
        assert back == label and type(back) is type(label)


@pytest.mark.parametrize("format", [*FORMATS, "frame"])
@settings(max_examples=25, deadline=None)
@given(episodes=logs)
def test_any_episodes_read_back_equal(tmp_path_factory, format, episodes):
    assert list(through(episodes, tmp_path_factory.mktemp("log"), format)) == episodes


@pytest.mark.parametrize("format", [*FORMATS, "frame", "json", "csv.gz", "jsonl.gz"])
def test_awkward_labels_stay_apart(tmp_path, format):
    back = list(through(visiting(AWKWARD), tmp_path, format))
    assert back == visiting(AWKWARD)
    assert [type(episode.states[0]) for episode in back] == list(map(type, AWKWARD))


@pytest.mark.parametrize("format", ["parquet", "frame"])
@pytest.mark.parametrize(
    "states", [["", "1", " ", "null"], [3, -4], [0.1, 1e-300], [True, False], [None], [2**63, -1]]
)
def test_columns_of_one_type_keep_it(tmp_path, format, states):
    back = [episode.states[0] for episode in through(visiting(states), tmp_path, format)]
    assert list(map(repr, back)) == list(map(repr, states))


@pytest.mark.parametrize("format", FORMATS)
def test_rewards_and_probabilities_keep_every_bit(tmp_path, format):
    bits = np.random.default_rng(0).integers(1, 0x3FF0000000000000, 5000).view(np.float64)
    steps = [("s", 0, -x * 1e70, x) for x in bits.tolist()]
    [back] = through([mc.Episode.from_steps(steps)], tmp_path, format)
    assert [(s.reward.hex(), s.probability) for s in back] == [(s[2].hex(), s[3]) for s in steps]


def test_every_format_gives_the_streams_estimates(tmp_path):
    stream = hands(120_000)  # More than one chunk, and more than one batch.
    logs = [through(stream, tmp_path, format) for format in [*FORMATS, "frame"]]
    assert list(take(3000, logs[0])) == list(take(3000, stream))
    for fold in mc.first_visit(0.9), mc.every_visit(), mc.off_policy(blackjack.stick_at(20)):
        direct, (first, *others) = fold(stream), map(fold, logs)
        assert all(other.statistics == first.statistics for other in others)
        assert first.episodes == direct.episodes and set(first.q) == set(direct.q)
        for pair, estimate in direct.q.items():
            assert first.q[pair].count == estimate.count
            assert first.q[pair].mean == pytest.approx(estimate.mean, abs=1e-12)


def test_an_episode_longer_than_any_chunk_stays_whole(tmp_path):
    lengths = [2, 300_000, 1]
    size = sum(lengths)
    rows = {"episode": np.repeat([0, 1, 2], lengths), "state": np.arange(size) % 50_000}
    log = mc.read_episodes(rows | {"action": np.zeros(size, int), "reward": np.ones(size)})
    values = mc.first_visit()(through(log, tmp_path, "csv"))
    assert (values.episodes, len(values.v)) == (3, 50_000)
    assert values.v[49_999].mean == 300_002 - 49_999


def test_neither_writing_nor_folding_makes_a_record(tmp_path, monkeypatch):
    monkeypatch.setattr(mc.Transition, "__init__", None)
    assert mc.first_visit()(through(hands(500), tmp_path, "csv")).episodes == 500


@pytest.mark.parametrize("format", [*FORMATS, "frame"])
def test_episodes_ended_by_the_tasks_limit_read_back_complete(tmp_path, format):
    episodes = [mc.Episode.from_steps([("a", 0, 1), ("b", 0, 1)], cut) for cut in (False, True)]
    log = through(iter(episodes), tmp_path, format)
    assert list(log) == episodes
    assert mc.first_visit()(log).timed_out == 0.5


@given(st.lists(st.integers() | st.booleans(), max_size=5).map(tuple))
def test_flat_tuples_read_back_with_their_types(state):
    assert repr(cells.from_cell(cells.to_cell(state))) == repr(state)


def test_a_spreadsheet_finds_only_words_and_quoted_text(tmp_path):
    risky = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "007", "1-2", "1e5", "MARCH1", "TRUE", "NA"]
    path = mc.write_episodes(tmp_path / "log.csv")(visiting([*risky, "left"]))
    with path.open(newline="") as file:
        assert [row["state"] for row in csv.DictReader(file)] == [*map(repr, risky), "left"]


class Colour(enum.Enum):
    RED = 1


class Move(enum.IntEnum):
    UP = 1


@dataclasses.dataclass(frozen=True)
class Point:
    x: int


def test_labels_that_equal_built_in_ones_are_written_as_those(tmp_path):
    episodes = visiting([Move.UP, np.int64(7), (np.float32(0.1), np.True_), np.str_("a")])
    assert list(through(episodes, tmp_path, "csv")) == episodes


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("state", [Colour.RED, Point(1), math.nan, (1, object()), 1j])
def test_a_state_that_would_not_read_back_is_refused(tmp_path, format, state):
    path = tmp_path / f"log.{format}"
    path.write_text("earlier")
    with pytest.raises(TypeError, match="would not read back the same"):
        mc.write_episodes(path)(visiting(["fine", state]))
    assert path.read_text() == "earlier" and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("episodes", "message"),
    [
        ([*visiting("a"), mc.Episode(())], "episode 1 has no steps"),
        (visiting(["a" * 600_000]), "over 500,000 bytes"),
        (visiting([10**1500]), "too deep or too long"),
        ({"a": 1}, "expected episodes"),
    ],
)
def test_what_a_log_cannot_hold_is_refused(tmp_path, episodes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mc.write_episodes(tmp_path / "log.csv")(episodes)
    assert not list(tmp_path.iterdir())


def test_a_source_that_cannot_be_read_is_not_blamed_on_the_log(tmp_path):
    episodes = ((tmp_path / name).read_text() for name in ["absent.txt"])
    with pytest.raises(FileNotFoundError, match=r"absent\.txt"):
        mc.write_episodes(tmp_path / "log.csv")(episodes)


def test_a_log_can_be_written_over_itself(tmp_path):
    assert list(through(through(hands(50), tmp_path, "csv"), tmp_path, "csv")) == list(hands(50))


def test_a_log_is_a_lazy_frozen_value(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("not yet a log")
    log = mc.read_episodes(path)
    mc.write_episodes(path)(hands(50))
    assert list(zip(log, log, strict=True)) == [(episode, episode) for episode in hands(50)]
    assert len(log) == 50 and log == mc.read_episodes(path)
    assert list(pickle.loads(pickle.dumps(log))) == list(log)
    path.unlink()
    assert list(log) == list(hands(50))
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        log.decimal = ","


def test_results_from_copies_of_a_log_do_not_merge(tmp_path):
    result = mc.first_visit()(through(hands(200), tmp_path, "csv"))
    header, *rows = (tmp_path / "log.csv").read_text().splitlines()
    random.Random(0).shuffle(rows)
    (tmp_path / "shuffled.csv").write_text("\n".join([header, *rows]))
    for copy in mc.read_episodes(tmp_path / "shuffled.csv"), through(hands(200), tmp_path, "jsonl"):
        with pytest.raises(ValueError, match="share episodes"):
            mc.merge(result, mc.first_visit()(copy))
    other = mc.first_visit()(through(hands(200, seed=1), tmp_path, "csv"))
    assert mc.merge(result, other).episodes == 400


def test_any_difference_in_the_steps_makes_another_log(tmp_path):
    a, b = ("a", 0, 1.0), ("b", 0, 1.0)
    variations = [[[a, b]], [[b, a]], [[a], [b]], [[a, a]], [[a], [a]], [[a]], [[(*a, 0.5)]]]
    variations += [[[("a", 1, 1.0)]], [[("a", 0, 2.0)]]]
    logs = (map(mc.Episode.from_steps, variation) for variation in variations)
    assert len({through(log, tmp_path, "frame").provenance.seed for log in logs}) == len(variations)
