"""A damaged or hostile file is refused with its cause, or else is safe to use."""

import copy
import os
import pickle
import struct
import subprocess
import sys
import tempfile
import warnings
import zipfile
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from storage_cases import FORMAT_1, everything, pack, unpacked

import mcpure as mc

SOUND = FORMAT_1.read_bytes()
HEADER, ARRAYS = unpacked(FORMAT_1)


def refused(path, why):
    with pytest.raises(ValueError, match=why) as caught:
        mc.load(path)
    assert str(path) in str(caught.value)


def test_a_file_cut_anywhere_is_refused(path):
    for size in [*range(2, 60), *range(60, len(SOUND), 211), len(SOUND) - 1]:
        path.write_bytes(SOUND[:size])
        refused(path, "cut short or corrupt")


def test_foreign_files_are_named_as_such(path):
    np.savez(arrays := BytesIO(), a=[1])
    for content in (b"episode,state\n", pickle.dumps([1]), arrays.getvalue(), b"{}"):
        path.write_bytes(content)
        refused(path, r"not a result stored by mc\.save")
    path.write_bytes(b"")
    refused(path, "it is empty")


def test_what_is_no_file_is_refused(path):
    with pytest.raises(FileNotFoundError):
        mc.load(path)
    with pytest.raises(OSError, match="not an ordinary file"):
        mc.load(path.parent)


def test_a_newer_format_asks_for_an_upgrade(path):
    refused(pack(path, {"format": 2, "written_by": "9.0"}, {}), r"format 2.*9\.0.*Upgrade")


def test_a_zip_bomb_is_refused_unopened(path):
    refused(pack(path, b" " * 10**7, {}, zipfile.ZIP_DEFLATED), "compressed")


def test_sizes_beyond_the_file_are_refused(path):
    data = bytearray(SOUND)
    struct.pack_into("<II", data, data.index(b"PK\x01\x02") + 20, 2**31, 2**31)
    path.write_bytes(data)
    refused(path, "claims more than it holds")
    about = {"descr": "<f8", "fortran_order": False, "shape": (10**15,)}
    np.lib.format.write_array_header_1_0(absurd := BytesIO(), about)
    name = HEADER["tables"][0]["reward"]
    refused(pack(path, HEADER, ARRAYS | {name: absurd.getvalue()}), "not of the size")


def test_pickles_deep_nesting_and_reused_arrays_are_refused(path):
    name = HEADER["tables"][0]["reward"]
    refused(pack(path, HEADER, ARRAYS | {name: np.array([print])}), "wrong type of number")
    refused(pack(path, b"[" * 10**6, {}), "corrupt")
    refused(pack(path, HEADER | {"results": HEADER["results"] * 2}, ARRAYS), "used twice")


def at(data, place):
    for key in place:
        data = data[key]
    return data


@pytest.mark.parametrize(
    ("place", "value", "why"),
    [
        (("indexes", 0, "state_of"), 3, "state_of has an entry out of range"),
        (("indexes", 0, "state_of"), 0, "a pair is listed twice"),
        (("indexes", 0, "action_of"), 2, "action_of has an entry out of range"),
        (("tables", 0, "observation"), 3, "observation has an entry out of range"),
        (("tables", 0, "observation"), 0, "a state has no row"),
        (("tables", 0, "successor"), 3, "successor has an entry out of range"),
        (("tables", 0, "successor"), -2, "successor has an entry out of range"),
        (("tables", 0, "first_outcome"), 1, "first_outcome does not rise"),
        (("tables", 0, "probability"), 0.5, "probability does not sum to 1"),
        (("tables", 0, "initial"), 0.5, "initial does not sum to 1"),
        (("tables", 0, "reward"), np.nan, "reward has an entry out of range"),
        (("results", 0, "origin", "behaviour"), -1, "behaviour has an entry out of range"),
        (("results", 1, "memory", "score"), np.nan, "score has an entry out of range"),
        (("results", 1, "memory", "starts"), -1, "starts has an entry out of range"),
        (("results", 1, "history", "ends"), 13, "does not end with the run"),
        (("results", 1, "history", "greedy"), 2, "greedy has an entry out of range"),
    ],
)
def test_a_number_out_of_range_is_named(place, value, why, path):
    name = at(HEADER, place)
    changed = ARRAYS[name].copy()
    changed[-1] = value
    refused(pack(path, HEADER, ARRAYS | {name: changed}), why)


def test_no_array_that_kernels_index_can_change_its_size(path):
    results = HEADER["results"]
    free = {result["history"]["recent"] for result in results if "history" in result}
    free |= {r[k]["trace"] for r in results for k in ("statistics", "settled") if k in r}
    for name in {name for name, array in ARRAYS.items() if array.size} - free:
        refused(pack(path, HEADER, ARRAYS | {name: ARRAYS[name][..., :-1].copy()}), "corrupt")


def places(data, here=()):
    yield here
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(len(data)):
            yield from places(data[key], (*here, key))


PLACES = list(places(HEADER))[1:]
_TAGS = "instance frozenset fraction decimal numpy.bytes numpy.int8"
_OTHERS = "inf run enum attrs __class__ 1e999999999"
_words = st.sampled_from([*list(ARRAYS)[:9], *_TAGS.split(), *_OTHERS.split(), ""])
_json = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 4) | st.integers() | st.floats() | _words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_words, inner, max_size=1),
    max_leaves=4,
)


def use(results):
    """Take whatever was loaded through the kernels that read it."""
    for result in results if isinstance(results, tuple) else (results,):
        repr(result), dict(result.q)
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            if isinstance(result, mc.Run):
                result.checkpoints, result.history.learning_curve()
            else:
                result.convergence()
            table = result.origin.table
            if table is not None and (table.time_limit or 0) < 100:
                dict(mc.exact.of(result).v), mc.exact.solve(table, 0.9)


def fuzz(path, examples):
    often = settings(
        max_examples=examples, derandomize=True, deadline=None, database=None,
        suppress_health_check=list(HealthCheck),
    )  # fmt: skip
    sound = everything(mc.load(FORMAT_1))

    def loaded():
        try:
            return mc.load(path)
        except ValueError as error:
            assert str(error).startswith(f"cannot load {path}")
            return ()

    @often
    @given(st.integers(0, len(SOUND)), st.binary(max_size=8), st.integers(0, 8), st.booleans())
    def changed_bytes_never_change_the_result(start, new, lost, from_the_end):
        start = len(SOUND) - start % 3000 if from_the_end else start
        path.write_bytes(SOUND[:start] + new + SOUND[start + min(lost, len(new) + 1) :])
        results = loaded()
        assert results == () or everything(results) == sound

    @often
    @given(
        st.lists(st.tuples(st.sampled_from(PLACES), _json | st.just(...)), min_size=1, max_size=2)
    )
    def a_changed_header_is_refused_or_safe(changes):
        header = copy.deepcopy(HEADER)
        for (*parent, key), value in changes:
            with suppress(LookupError, TypeError):
                if value is ...:
                    del at(header, parent)[key]
                else:
                    at(header, parent)[key] = value
        pack(path, header, ARRAYS)
        use(loaded())

    @often
    @given(
        st.sampled_from([name for name, array in ARRAYS.items() if array.size]),
        st.integers(0, 999),
        st.integers(-2, 7) | st.floats(),
    )
    def a_changed_array_is_refused_or_safe(name, position, value):
        array = ARRAYS[name].copy()
        flat = array.reshape(-1).view(float if array.dtype.names else array.dtype)
        with np.errstate(all="ignore"):
            flat[position % len(flat)] = np.array(value).astype(flat.dtype)
        pack(path, HEADER, ARRAYS | {name: array})
        use(loaded())

    changed_bytes_never_change_the_result()
    a_changed_header_is_refused_or_safe()
    a_changed_array_is_refused_or_safe()


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits on memory")
def test_fuzzing_under_a_cap_on_memory_and_time():
    """In a process of its own, which a kernel's stray write or a runaway would end."""
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, __file__, "200"]
    done = subprocess.run(command, capture_output=True, text=True, env=variables)
    assert done.returncode == 0, done.stdout + done.stderr


if __name__ == "__main__":
    import resource

    use(mc.load(FORMAT_1))  # Libraries and kernels are loaded before the cap is set.
    examples = int(sys.argv[1])
    size = int(Path("/proc/self/statm").read_text().split()[0]) * os.sysconf("SC_PAGE_SIZE")
    seconds = int(os.times().user + os.times().system) + 60 + examples // 5
    resource.setrlimit(resource.RLIMIT_AS, (size + 2**29, size + 2**29))
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    with tempfile.TemporaryDirectory() as folder:
        fuzz(Path(folder) / "fuzzed.mcpure", examples)
