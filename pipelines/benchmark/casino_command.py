"""`mcpure casino`, from start to page, once its code is compiled."""

import subprocess
import sys
import tempfile
from functools import partial

from timing import once, row, sized


def strategy_edge_and_page() -> None:
    rounds = sized(50_000_000)
    line = f"-m mcpure casino --decks 6 --hit-soft-17 --rounds {rounds} --report"
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, *line.split(), f"{folder}/casino.html"]
        run = partial(subprocess.run, command, check=True, capture_output=True)
        run()  # Compiles.
        seconds = once(lambda _: run())
    row("mcpure casino --decks 6 --hit-soft-17, the second time", f"{seconds:.1f} s")
