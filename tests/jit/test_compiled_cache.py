"""Compiled code is kept between runs, and a bad cache costs only time."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import mcpure as mc

CODE = """
import numpy as np
from mcpure.tabular.argmax import argmax_by_group
print(argmax_by_group(np.array([1.0, 3.0, 2.0]), np.array([0, 3]))[0])
"""


def run(code, **variables):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)


def test_a_damaged_or_unwritable_cache_file_is_compiled_afresh(tmp_path):
    assert run(CODE, NUMBA_CACHE_DIR=str(tmp_path)).stdout == "1\n"
    (file,) = tmp_path.glob("kernels/*")
    file.write_bytes(b"")
    assert run(CODE, NUMBA_CACHE_DIR=str(tmp_path)).stdout == "1\n" and file.stat().st_size
    file.unlink()
    file.mkdir()
    assert run(CODE, NUMBA_CACHE_DIR=str(tmp_path)).stdout == "1\n"


def test_an_edit_to_a_callees_file_changes_the_key(tmp_path):
    shutil.copytree(Path(mc.__file__).parent, tmp_path / "mcpure")
    code = f"""
import sys; sys.path.insert(0, {str(tmp_path)!r})
import mcpure.algorithms.first_visit
from mcpure.jit.cache import source_digest
print(source_digest("mcpure.algorithms.first_visit").hex())
"""
    before = run(code).stdout
    with (tmp_path / "mcpure" / "statistics" / "moments.py").open("a") as file:
        file.write("# An edit.\n")
    assert len(after := run(code).stdout) == len(before) == 65 and after != before


def test_without_a_compiler_the_error_names_the_setting():
    assert "NUMBA_DISABLE_JIT set; unset it" in run(CODE, NUMBA_DISABLE_JIT="1").stderr
