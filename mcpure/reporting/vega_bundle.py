"""Vega, Vega-Lite and vega-embed as one script, so that a page opens offline."""

import gzip
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

import altair as alt
import vl_convert

from mcpure.atomic import replacing
from mcpure.cache import user_cache


def _shelves() -> list[Path]:
    return [*filter(None, [user_cache()]), Path(__file__).with_name("__pycache__")]


@cache
def script() -> str:
    """Building it takes longer than all the rest of a report, so it is kept on disk."""
    vega_lite = "_".join(alt.SCHEMA_VERSION.split(".")[:2])
    name = f"vega-lite-{vega_lite}-by-{vl_convert.__version__}.js.gz"  # type: ignore[attr-defined]
    for shelf in _shelves():
        with suppress(OSError, EOFError, zlib.error):  # gzip's checksum catches a damaged copy.
            if kept := gzip.decompress((shelf / name).read_bytes()):
                return kept.decode()
    built = vl_convert.javascript_bundle(vl_version=vega_lite)  # type: ignore[call-arg]
    for shelf in _shelves():
        with suppress(OSError):
            with replacing(shelf / name) as draft:
                draft.write_bytes(gzip.compress(built.encode(), 1))
            break
    return built
