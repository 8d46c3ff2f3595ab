"""States and actions are stored with their types, and loading them runs nothing."""

import dataclasses
import enum
import subprocess
import sys
import uuid
from collections import namedtuple
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from storage_cases import (
    Cell,
    Way,
    again,
    everything,
    pack,
    predicted,
    seen_in,
    unpacked,
)

import mcpure as mc
from mcpure.envs import blackjack, cards

GAME = blackjack.Blackjack()


def in_a_fresh_process(code, *arguments):
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


class Level(enum.IntEnum):
    LOW = 1


class Word(enum.StrEnum):
    UP = "up"


class Odd(enum.Enum):
    THING = slice(1)


class Doors(enum.Flag):
    NORTH = 1
    SOUTH = 2


@dataclasses.dataclass(frozen=True)
class Point:
    x: int
    way: Way
    note: str = dataclasses.field(default="", compare=False)


@attrs.frozen(cache_hash=True)
class Box:
    _content: object


Counted = namedtuple("Counted", "count index")

LABELS = [
    *(None, True, -7, 2**300, 0.1, 1.0, float("inf"), 1 + 2j, "", "</script>\0\ud800", b"\xff"),
    *(Fraction(1, 3), Decimal("1.50"), range(3), uuid.UUID(int=5), timedelta(1, 2, 3)),
    *(date(2020, 1, 2), time(3, 4), datetime(2020, 1, 2, 3, tzinfo=UTC)),
    *(np.int8(3), np.uint64(2**63), np.float32(0.1), np.float64("-inf"), np.True_),
    *(np.str_("a"), np.bytes_(b"a"), np.complex64(1j), np.datetime64("2020-01-02")),
    *((), (1, ("a", None)), frozenset(), frozenset({1, (2, 3)})),
    *(Way.ON, Level.LOW, Word.UP, Odd.THING, Doors.NORTH | Doors.SOUTH, Doors(0), mc.END),
    *(Cell(1, True), Counted(1, 2), Point(1, Way.ON, "n"), Box(Box((Cell(0, False),)))),
    *(blackjack.State(20, 10, False), cards.Hand.of(1, 10)),
]


@pytest.mark.parametrize("label", LABELS, ids=lambda label: type(label).__name__)
def test_states_and_actions_keep_their_types(label, path):
    loaded = again(seen_in(label), path)
    assert loaded.q[label, label].mean == 1
    assert [everything(state) for state in loaded] == [everything(label)]
    assert repr(list(loaded)) == repr([label])


_atoms = st.one_of(
    st.none(), st.integers(), st.floats(allow_nan=False), st.text(), st.binary(),
    st.sampled_from([Way.ON, Level.LOW, np.int32(4)]),
)  # fmt: skip
_labels = st.recursive(
    _atoms,
    lambda inner: (
        st.lists(inner, max_size=3).map(tuple)
        | st.frozensets(inner, max_size=3)
        | st.builds(Box, inner)
        | st.builds(Cell, inner, inner)
    ),
    max_leaves=6,
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(_labels, max_size=4, unique_by=repr))
def test_any_nesting_comes_back(tmp_path_factory, labels):
    labels = [(number, label) for number, label in enumerate(labels)]
    result = seen_in(*labels)
    loaded = again(result, tmp_path_factory.getbasetemp() / "nested.mcpure")
    assert loaded == result
    assert all(label in loaded for label in labels)


def test_a_class_defined_in_a_function_comes_back(path):
    @attrs.frozen
    class Local:
        x: int

    assert [type(state) for state in again(seen_in(Local(1)), path)] == [Local]


def test_no_constructor_runs_on_loading(path):
    made = []

    @dataclasses.dataclass(frozen=True)
    class Noisy:
        x: int

        def __post_init__(self):
            made.append(self)

    state = Noisy(1)
    assert state in again(seen_in(state), path)
    assert len(made) == 1


def test_a_fresh_process_imports_nothing_and_still_has_fields_and_look_ups(path):
    mc.save(path)((predicted(GAME), seen_in(*LABELS[-14:])))
    code = f"""
import pickle, sys
sys.path[:0] = {[str(folder) for folder in Path(__file__).parents[:2]]!r}
import mcpure as mc
game, mixed = pickle.loads(pickle.dumps(mc.load(sys.argv[1])))
mc.save(sys.argv[1])((game, mixed))
assert not {{"test_storage_labels", "storage_cases", "mcpure.envs.blackjack"}} & set(sys.modules)
state = next(iter(game))
assert (state.player_sum, state.dealer_card, state.usable_ace) == state
assert state._fields == ("player_sum", "dealer_card", "usable_ace")
assert next(s for s in mixed if repr(s).startswith("Counted")).index == 2
assert next(s for s in mixed if repr(s).startswith("Point")).way.name == "ON"
print(game.origin.table.digest, state)
from test_storage_labels import LABELS
assert [repr(state) for state in mixed] == [repr(label) for label in LABELS[-14:]]
assert all((label, label) in mixed.q for label in LABELS[-14:])
"""
    table = mc.tabulate(GAME)
    assert in_a_fresh_process(code, path) == f"{table.digest} {next(iter(predicted(GAME)))}\n"
    assert everything(tuple(mc.load(path)[1])) == everything(tuple(LABELS[-14:]))


def test_a_file_cannot_make_anything_run(path, tmp_path, monkeypatch):
    (tmp_path / "trap.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    mc.save(path)(seen_in(Box(str(tmp_path / "made"))))
    header, arrays = unpacked(path)
    for module, name in [("trap", "Box"), ("os", "mkdir"), ("subprocess", "Popen")]:
        header["classes"][0].update(module=module, name=name)
        (state,) = mc.load(pack(path, header, arrays))
        assert type(state).__name__ == "StandIn"
    assert "trap" not in sys.modules
    assert not (tmp_path / "made").exists()


@dataclasses.dataclass(frozen=True)
class Secretive:
    x: int

    def __post_init__(self):
        object.__setattr__(self, "double", 2 * self.x)


def _nested(depth):
    return (_nested(depth - 1),) if depth else ()


@pytest.mark.parametrize(
    ("label", "why"),
    [
        (object(), "objects of type object"),
        ((1, len), "objects of type builtin_function"),
        (Secretive(1), "from its fields alone"),
        (_nested(150), "levels deep"),
    ],
)
def test_what_cannot_be_stored_is_named_and_the_old_file_stays(label, why, path):
    old = mc.save(path)(seen_in("a"))
    with pytest.raises(TypeError, match=f"cannot store the state or action .*{why}"):
        mc.save(path)(seen_in(label))
    assert mc.load(path) == old


def test_the_deepest_state_that_is_saved_also_loads(path):
    assert _nested(100) in again(seen_in(_nested(100)), path)
