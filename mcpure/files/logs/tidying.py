"""From a sheet to a spool: with numbers read as DuckDB reads them, and else with more care.

The quick way gives up at the first cell that is out of the ordinary, and explains nothing.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import Any

import duckdb
from attrs import evolve

from mcpure.files.logs.careful import Careful, Failed, passing
from mcpure.files.logs.chunks import chunks_of
from mcpure.files.logs.database import Database
from mcpure.files.logs.ordering import NamesFall, Repeated, Unordered, as_they_come, in_order
from mcpure.files.logs.scanning import CUT_SHORT, TIMED_OUT
from mcpure.files.logs.sheets import FLAGS, NUMBERS, TEXTS, Cell, Sheet
from mcpure.files.logs.spool import Spool
from mcpure.files.logs.steps import Pairs, Steps, Untidy, steps_of

_SAMPLE = 2000  # Rows.


def spooled(database: Database, sheet: Sheet, cut_short: str | None, decimal: str | None) -> Spool:
    mark = decimal or (_early_mark(database, sheet) if sheet.points_may_group else ".")
    selected = _quickly_read(sheet.cells, cut_short, mark)
    for table in sheet.quick(mark == "."):
        with suppress(Untidy, duckdb.Error):
            return _spool(database, sheet, f"SELECT {selected} FROM {table}")
    return _carefully(database, sheet, cut_short, decimal)


def _early_mark(database: Database, sheet: Sheet) -> str | None:
    top = evolve(sheet, rows=f"(FROM {sheet.rows} LIMIT {_SAMPLE})")
    return Careful(database, top).certain_mark()


def _spool(
    database: Database, sheet: Sheet, query: str, checked: Callable[[Any], Any] = iter
) -> Spool:
    """Tries the cheaper orders first. One that fails mostly does so in its first chunk."""

    def read(ordered: Callable[[Iterable[Steps]], Iterable[Steps]]) -> Spool:
        pairs = Pairs(sheet.cells)
        with closing(chunks_of(database.sql, query)) as chunks:
            steps = ordered(steps_of(checked(chunks), sheet.cells, pairs))
            spool = Spool(steps, pairs, moved=ordered is in_order)
        return Spool(spool.uncut(), pairs, moved=True) if spool.any_cut else spool

    with suppress(Unordered):
        with suppress(NamesFall):
            return read(as_they_come)
        return read(partial(as_they_come, names_rise=False))
    return read(in_order)


def _mark(flags: dict[str, str], cut_short: str | None) -> list[str]:
    cut = {"keep": TIMED_OUT, "drop": CUT_SHORT, None: "error('cut short')"}[cut_short]
    bits = {"timed_out": TIMED_OUT, "truncated": cut}
    terms = [f"if({sql}, {bits[role]}, 0)" for role, sql in flags.items()]
    return [f"({' | '.join(terms)})::UTINYINT AS mark"] if terms else []


def _quickly_read(cells: Sequence[Cell], cut_short: str | None, decimal: str | None) -> str:
    """SQL for the columns. It fails on a number with any mark but `decimal`.

    Steps are rounded, which is quicker. That keeps their order or else makes a repeat.
    """
    spoilt = "replace({}::VARCHAR, '.', '!')"
    number = {".": "{}", ",": f"replace({spoilt}, ',', '.')", None: spoilt}[decimal].format
    selected = [
        *(f"{c.sql}::VARCHAR AS t{i}" for i, c in enumerate(cells) if c.role in TEXTS),
        *(f"{number(c.sql)}::{NUMBERS[c.role]} AS {c.role}" for c in cells if c.role in NUMBERS),
        *_mark({c.role: f"{c.sql}::BOOLEAN" for c in cells if c.role in FLAGS}, cut_short),
    ]
    return ", ".join(selected)


def _carefully(
    database: Database, sheet: Sheet, cut_short: str | None, decimal: str | None
) -> Spool:
    careful = Careful(database, sheet)
    decimal = decimal or careful.certain_mark()
    numbers, checks = careful.numbers(decimal), careful.checks(decimal, cut_short)
    cases = " ".join(f"WHEN {check.fails} THEN {i}" for i, check in enumerate(checks, 1))
    selected = [
        *(f"c{i} AS t{i}" for i, c in enumerate(sheet.cells) if c.role in TEXTS),
        *numbers,
        *_mark(careful.flags, cut_short or "keep"),  # If it is None, a check refuses them.
        f"(CASE {cases} ELSE 0 END)::UTINYINT AS failed",
    ]
    read = ", ".join(f"{sql} AS {role}" for role, sql in numbers.items())
    query = f"SELECT {', '.join(selected)} FROM (SELECT *, {read} FROM {careful.table})"
    try:
        spool = _spool(database, sheet, query, partial(passing, checks=checks))
    except Failed as failed:
        raise careful.failure(*failed.args) from None
    except Repeated as rows:
        raise careful.repeat(*rows.args) from None
    except Untidy as fault:
        raise careful.fault(*fault.args) from None
    sheet.expect_whole_rows()
    return spool
