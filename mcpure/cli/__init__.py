"""The `mcpure` command: a thin layer on public names, which loads them only once it has work."""

import gc
import json
import os
import re
import sys
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout

from mcpure.cli.commands import parser
from mcpure.cli.imports import users_line

_INTERRUPTED, _PIPE_CLOSED = 130, 141  # What a shell reports for SIGINT and SIGPIPE.


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, by default this process's own, and give its exit status."""
    if argv is not None:
        return _run(argv)
    # Imports make many objects and no garbage, so collecting during them, or at exit, is wasted.
    gc.set_threshold(1_000_000)
    # Nothing here multiplies dense matrices, and BLAS's threads spin while the imports go on.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        return _run(sys.argv[1:])
    finally:
        gc.freeze()


def _described(error: Exception) -> str:
    """Our own errors explain themselves. One from the user's code needs its kind and its line."""
    text = str(error)
    if isinstance(error, OSError) and error.filename:
        text = f"{error.filename}: {error.strerror}"
    if line := users_line(error):
        text = f"{line}: {type(error).__name__}: {text}"
    return "; ".join([text or type(error).__name__, *getattr(error, "__notes__", ())])


def _tell(kind: str, text: str) -> None:
    colourless = re.sub(r"\x1b\[\d*m", "", text)  # Gymnasium paints its warnings.
    print(f"mcpure: {kind}:", *colourless.split(), file=sys.stderr)


def _run(argv: Sequence[str]) -> int:
    options = parser().parse_args(argv or ["--help"])
    try:
        # What the user's own code prints must not spoil the JSON.
        with warnings.catch_warnings(), redirect_stdout(sys.stderr):
            warnings.showwarning = lambda message, *_: _tell("warning", str(message))
            summary = options.run(options)
        text = json.dumps(summary.data(), allow_nan=False) if options.json else summary.text()
        encoding = sys.stdout.encoding or "utf-8"
        print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:  # Python would complain again as it flushed at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except Exception as error:
        if options.traceback:
            raise
        _tell("error", _described(error))
        return 1
    return 0
