"""Vega, Vega-Lite and vega-embed as one script, so that a page opens offline."""

import gzip
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import altair as alt
import vl_convert

from mcpure.atomic import replacing
from mcpure.cache import user_cache

# Given code of our own, vl-convert bundles without starting its JavaScript engine, which
# reserves many gigabytes of addresses and aborts the process where they are limited.
_EXPORTS = "Object.assign(window, {vega, vegaLite, vegaEmbed});"


def vega_lite_version(wanted: str, offered: Sequence[str]) -> str:
    """The newest version on offer that is no newer than Altair's, or else the oldest.

    >>> vega_lite_version("v6.4.1", ["5.8", "5.21", "6.1"]), vega_lite_version("v5.20.1", ["5.21"])
    ('6.1', '5.21')
    """

    def release(version: str) -> list[int]:
        return [int(part) for part in version.lstrip("v").split(".")[:2]]

    older = [version for version in offered if release(version) <= release(wanted)]
    return max(older, key=release) if older else min(offered, key=release)


def kept_in(folders: Sequence[Path]) -> str:
    """The script, from the first of `folders` that has it whole, or else built and put there."""
    version = vega_lite_version(alt.SCHEMA_VERSION, vl_convert.get_vegalite_versions())
    name = f"vega-lite-{version}-by-{vl_convert.__version__}.js.gz"  # type: ignore[attr-defined]
    for folder in folders:
        with suppress(OSError, EOFError, zlib.error):  # gzip's checksum catches a damaged copy.
            if kept := gzip.decompress((folder / name).read_bytes()):
                return kept.decode()
    built = vl_convert.javascript_bundle(_EXPORTS, version)
    for folder in folders:
        with suppress(OSError):
            with replacing(folder / name) as draft:
                draft.write_bytes(gzip.compress(built.encode(), 1))
            break
    return built


@cache
def script() -> str:
    """Building it takes longer than all the rest of a report, so it is kept on disk."""
    return kept_in([*filter(None, [user_cache()]), Path(__file__).with_name("__pycache__")])
