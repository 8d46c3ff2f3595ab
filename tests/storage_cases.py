"""Small tasks for the tests of stored results and clusters. They pickle, by being named here.

Run as a script, it writes tests/data/format1.mcpure, which must never change once released.
"""

import enum
import json
import zipfile
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import attrs
import numpy as np
from toolz import pipe

import mcpure as mc
from mcpure.core.layout import Axis, Layout, Move, Place
from mcpure.core.policy import TimedPolicy

FORMAT_1 = Path(__file__).parent / "data" / "format1.mcpure"


class Cell(NamedTuple):
    column: int
    lit: bool


class Way(enum.Enum):
    BACK = -1
    ON = 1


def _moved(cell, by):
    column = max(cell.column + by, 0)
    return (1.0, mc.END) if column == 3 else (-0.1, Cell(column, column % 2 == 1))


def _outcomes(cell, way):
    return {_moved(cell, way.value): 0.75, _moved(cell, -way.value): 0.25}


def _layout(cells):
    return Layout(
        columns=Axis("Column", "012"),
        rows=Axis("Row", [""]),
        places=[Place(cell, cell.column, 0) for cell in cells],
        moves=[Move(way, way.name, way.name[0]) for way in Way],
    )


def _reset(rng):
    return Cell(0, False)


def _step(cell, way, rng):
    forward = (way is Way.ON) == (rng.random() < 0.75)
    return _moved(cell, 1 if forward else -1)


def onward(cell):
    return {Way.ON: 0.9, Way.BACK: 0.1}


CORRIDOR = mc.Model({Cell(0, False): 1}, Way, _outcomes, layout=_layout, name="corridor")
STEPPED = mc.Simulator(_reset, Way, _step, name="stepped corridor")
TIMED = attrs.evolve(CORRIDOR, time_limit=4)
WAVERING = TimedPolicy(mc.Policy({}).otherwise(policy) for policy in (onward, mc.uniform) * 2)


def specimens():
    """A prediction and a run on a table, and the same on a simulator."""
    return (
        pipe(CORRIDOR, mc.play(onward, episodes=12, seed=1), mc.every_visit(0.9)),
        pipe(CORRIDOR, mc.control(mc.ExploringStarts(), episodes=12, seed=2)),
        pipe(STEPPED, mc.play(mc.uniform, episodes=12, seed=3), mc.off_policy(onward, "ordinary")),
        pipe(STEPPED, mc.control(mc.EpsilonGreedy(0.2), episodes=12, seed=4)),
    )


def everything(value):
    """All that a record holds, even the fields that `==` skips, with the types of its states."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, tuple):
        return type(value), [everything(part) for part in value]
    if attrs.has(type(value)):
        return {f.name: everything(getattr(value, f.name)) for f in attrs.fields(type(value))}
    return type(value), value


def unpacked(path):
    """A stored result's header and arrays, read with no help from mcpure."""
    with np.load(path, allow_pickle=False) as members:
        arrays = {f"{name}.npy": members[name] for name in members if name != "mcpure.json"}
        return json.loads(members["mcpure.json"]), arrays


def pack(path, header, arrays, compression=zipfile.ZIP_STORED):
    """The inverse of `unpacked`. Bytes are written as they are."""
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("mcpure.json", header if isinstance(header, bytes) else json.dumps(header))
        for name, array in arrays.items():
            if not isinstance(array, bytes):
                np.save(buffer := BytesIO(), array)
                array = buffer.getvalue()
            archive.writestr(name, array)
    return path


if __name__ == "__main__":
    import storage_cases

    mc.save(FORMAT_1)(storage_cases.specimens())


def again(result, path):
    assert mc.save(path)(result) is result
    return mc.load(path)


def seen_in(*states):
    return mc.first_visit()([mc.Episode.from_steps([(state, state, 1.0)]) for state in states])


def predicted(environment, policy=mc.uniform, episodes=300, seed=0):
    return pipe(environment, mc.play(policy, episodes=episodes, seed=seed), mc.first_visit())
