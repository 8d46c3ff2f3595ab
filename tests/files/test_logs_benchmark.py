"""The benchmark's three ways agree with each other."""

import subprocess
import sys
from pathlib import Path


def test_mcpure_a_loop_and_pandas_give_the_same_values():
    script = Path(__file__).parent.parents[1] / "pipelines" / "benchmark_logs.py"
    command = [sys.executable, script, "--quick"]
    assert b"All three agree" in subprocess.run(command, capture_output=True, check=True).stdout
