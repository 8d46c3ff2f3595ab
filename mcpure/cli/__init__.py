"""The `mcpure` command: a thin layer on public names, which loads them only once it has work."""

import gc
import json
import os
import re
import sys
import warnings
from collections.abc import Sequence

from mcpure.cli.commands import parser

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


def _tell(kind: str, message: object) -> None:
    text = "; ".join([str(message) or type(message).__name__, *getattr(message, "__notes__", ())])
    colourless = re.sub(r"\x1b\[\d*m", "", text)  # Gymnasium paints its warnings.
    print(f"mcpure: {kind}:", *colourless.split(), file=sys.stderr)


def _run(argv: Sequence[str]) -> int:
    options = parser().parse_args(argv or ["--help"])
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: _tell("warning", message)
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
        named = isinstance(error, OSError) and error.filename
        _tell("error", f"{error.filename}: {error.strerror}" if named else error)  # type: ignore[attr-defined]
        return 1
    return 0
