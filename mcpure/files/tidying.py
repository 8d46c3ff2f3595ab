"""From a sheet to a spool: in one quick pass if the log is clean, and else with every check.

The quick pass gives up at the first thing that is out of the ordinary and explains nothing. The
careful one reads all cells as text, names the place of any fault, and sorts the rows.
"""

from collections.abc import Sequence
from contextlib import closing, suppress
from typing import Any

import duckdb
from attrs import evolve

from mcpure.core.checks import LARGEST_REWARD, brief
from mcpure.files.chunks import chunks_of
from mcpure.files.database import Database, quoted
from mcpure.files.scanning import CUT_SHORT, TIMED_OUT
from mcpure.files.sheets import LABELS, Sheet
from mcpure.files.spool import BadLabel, NamesFall, Spool, Untidy

_NUMBERS = ("step", "reward", "probability")
_FLAGS = ("timed_out", "truncated")
_UNRECORDED = "('', 'na', 'n/a', 'nan', 'none', 'null')"
_SAMPLE = 2000  # Rows.
_OTHER = {".": ",", ",": "."}


def spooled(database: Database, sheet: Sheet, cut_short: str | None, decimal: str | None) -> Spool:
    if sheet.quick:
        mark = decimal or (_early_mark(database, sheet) if sheet.points_may_group else ".")
        query = _quick_query(sheet, cut_short, mark)
        with suppress(Untidy, duckdb.Error):
            try:
                return _spool(database, sheet, query)
            except NamesFall:
                return _spool(database, sheet, query, any_order=True)
    return _Careful(database, sheet).spool(cut_short, decimal)


def _early_mark(database: Database, sheet: Sheet) -> str | None:
    top = evolve(sheet, rows=f"(FROM {sheet.rows} LIMIT {_SAMPLE})")
    return _Careful(database, top).certain_mark()


def _spool(database: Database, sheet: Sheet, query: str, any_order: bool = False) -> Spool:
    with closing(chunks_of(database.sql, query)) as chunks:
        return Spool(chunks, sheet.cells, any_order)


def _episode(parts: Sequence[str]) -> str:
    """SQL for an episode's name, which is null if any part of it is."""
    return " || ', ' || ".join(
        part if len(parts) == 1 else f"to_json(nullif({part}, ''))::VARCHAR" for part in parts
    )


def _mark(flags: dict[str, str], cut_short: str | None) -> list[str]:
    bits = {"timed_out": TIMED_OUT, "truncated": TIMED_OUT if cut_short == "keep" else CUT_SHORT}
    terms = [f"if({sql}, {bits[role]}, 0)" for role, sql in flags.items()]
    return [f"({' | '.join(terms)})::UTINYINT AS mark"] if terms else []


def _quick_query(sheet: Sheet, cut_short: str | None, decimal: str | None) -> str:
    """It fails on a number with any mark but `decimal`."""
    cells, table = sheet.cells, (sheet.parsed if decimal == "." else None) or sheet.quick
    spoilt = "replace({}::VARCHAR, '.', '!')"
    number = {".": "{}", ",": f"replace({spoilt}, ',', '.')", None: spoilt}[decimal].format
    selected = [
        _episode([f"{cell.sql}::VARCHAR" for cell in cells if cell.role == "episode"]) + " episode",
        *(f"{cell.sql}::VARCHAR AS c{i}" for i, cell in enumerate(cells) if cell.role in LABELS),
        *(f"{number(c.sql)}::DOUBLE AS {c.role}" for c in cells if c.role in _NUMBERS),
        *_mark({c.role: f"{c.sql}::BOOLEAN" for c in cells if c.role in _FLAGS}, cut_short),
    ]
    return f"SELECT {', '.join(selected)} FROM {table}"


def _grouped(text: str, decimal: str) -> str:
    """SQL for whether a number has its thousands set apart, as 1,234.5 has."""
    group = f"[{_OTHER[decimal]} ''’\xa0\u202f]"
    pattern = f"[+−-]?[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+([{decimal}][0-9]*)?"
    return f"regexp_full_match({text}, '{pattern}')"


def _number(text: str, decimal: str) -> str:
    """SQL for the number that `text` spells, or null."""
    other = _OTHER[decimal]
    plain = f"replace(replace({text}, '−', '-'), ',', '.')"
    ungrouped = f"replace(translate({text}, '−{other} ''’\xa0\u202f', '-'), ',', '.')"
    return (
        f"coalesce(try_cast(if(contains({text}, '{other}'), NULL, {plain}) AS DOUBLE), "
        f"try_cast(if({_grouped(text, decimal)}, {ungrouped}, NULL) AS DOUBLE))"
    )


def _flag(text: str) -> str:
    """SQL for the flag that `text` spells, or null."""
    return (
        f"CASE WHEN lower({text}) IN {_UNRECORDED} THEN false ELSE coalesce(try_cast({text} AS "
        f"BOOLEAN), try_cast(replace({text}, ',', '.') AS DOUBLE) <> 0) END"
    )


class _Careful:
    """Holds the sheet's cells as text in the view `steps`, where `n` is the row's number."""

    def __init__(self, database: Database, sheet: Sheet) -> None:
        self._database, self._run, self._sheet = database, database.run, sheet
        self._column = {cell.role: f"c{i}" for i, cell in enumerate(sheet.cells)}
        self._numeric = [self._column[role] for role in _NUMBERS if role in self._column]
        self._title = {cell.role: cell.title for cell in sheet.cells}
        texts = {
            f"c{i}": (_text if cell.role in LABELS else _trimmed)(cell.sql)
            for i, cell in enumerate(sheet.cells)
        }
        selected = ", ".join(f"{sql} AS {name}" for name, sql in texts.items())
        self._run(
            f"CREATE OR REPLACE TABLE cells AS SELECT {selected}, {sheet.blank} AS blank, "
            f"{_trimmed(sheet.excess)} AS excess, {sheet.multiline} AS multiline FROM {sheet.rows}"
        )
        name = _episode([f"c{i}" for i, cell in enumerate(sheet.cells) if cell.role == "episode"])
        self._run(
            f"CREATE OR REPLACE VIEW steps AS SELECT *, rowid AS n, {name} AS episode FROM cells "
            f"WHERE rowid >= {sheet.first} AND NOT blank"
        )

    def _first(self, condition: str, shown: str = "NULL") -> tuple[int, Any] | None:
        """The first row that meets `condition`, and what `shown` is there."""
        found = self._run(f"SELECT n, {shown} FROM steps WHERE {condition} ORDER BY n LIMIT 1")
        return found[0] if found else None

    def _refuse(self, role: str, condition: str, expected: str) -> None:
        if found := self._first(condition, self._column[role]):
            row, text = found
            seen = f"is {brief(text)}; expected {expected}" if text else "is missing"
            raise self._sheet.fault(row, f"{self._called(role, self._title[role])} {seen}")

    @staticmethod
    def _called(role: str, title: str) -> str:
        return f"the {role}" + f" (column {title!r})" * (title.casefold() != role)

    def certain_mark(self) -> str | None:
        """The mark that the first number with only one reading has."""
        votes = []
        for text in self._numeric:
            for mark, other in _OTHER.items():
                certain = f"{_number(text, mark)} IS NOT NULL AND {_number(text, other)} IS NULL"
                if found := self._first(f"if(contains({text}, '{mark}'), {certain}, false)"):
                    votes.append((found[0], mark))
        return min(votes)[1] if votes else None

    def _decimal(self) -> str:
        if mark := self.certain_mark():
            return mark
        doubtful = "[.,]" if self._sheet.points_may_group else ","
        for text in self._numeric:
            readable = f"{_number(text, '.')} IS NOT NULL"
            if found := self._first(f"regexp_matches({text}, '{doubtful}') AND {readable}", text):
                raise self._sheet.fault(
                    found[0],
                    f"the mark in {found[1]!r} could be a decimal mark or set thousands apart, and "
                    'no other number shows which; give decimal="," or decimal="."',
                )
        return "."

    def _numbers(self, decimal: str) -> dict[str, str]:
        """SQL for each number, all of which have been checked."""
        numbers = {r: _number(self._column[r], decimal) for r in _NUMBERS if r in self._column}
        spelled = f"with {decimal!r} for a decimal mark"
        for role, sql in numbers.items():
            if role == "probability":
                sound = (
                    f"lower({self._column[role]}) IN {_UNRECORDED} OR {sql} BETWEEN 5e-324 AND 1"
                )
                expected = f"a number above 0 and at most 1, {spelled}"
            else:
                sound = f"abs({sql}) <= {LARGEST_REWARD!r}"
                expected = f"a finite number, at most {LARGEST_REWARD:g} in size, {spelled}"
            self._refuse(role, f"({sound}) IS NOT TRUE", expected)
        return numbers

    def _flags(self, cut_short: str | None) -> dict[str, str]:
        flags = {role: _flag(self._column[role]) for role in _FLAGS if role in self._column}
        for role, sql in flags.items():
            self._refuse(role, f"{sql} IS NULL", "true or false, yes or no, or 1 or 0")
        cut = flags.get("truncated", "false")
        if cut_short is None and (found := self._first(cut, "episode")):
            [(count,)] = self._run(f"SELECT count(DISTINCT episode) FROM steps WHERE {cut}")
            raise self._sheet.fault(
                found[0],
                f"episode {found[1]} is marked as cut short ({count:,} in all), so its returns "
                'lack their end. Give cut_short="keep" if the limit is part of the task, or '
                'cut_short="drop" to leave such episodes out, which favours short ones',
            )
        return flags

    def spool(self, cut_short: str | None, decimal: str | None) -> Spool:
        sheet = self._sheet
        if self._first("multiline"):
            sheet.expect_closed_quotes()
        if found := self._first("excess <> ''", "excess"):
            raise sheet.fault(
                found[0],
                f"the row has more cells than the header, from {brief(found[1])} on; a cell that "
                "holds the separator, as a tuple or a decimal comma may, needs quotes around it",
            )
        numbers = self._numbers(decimal or self._decimal())
        if found := self._first("coalesce(episode, '') = ''"):
            raise sheet.fault(found[0], "the episode is missing")
        flags = self._flags(cut_short)
        dropped = flags.get("truncated", "false") if cut_short == "drop" else "false"
        selected = [
            *(f"c{i}" for i, cell in enumerate(sheet.cells) if cell.role in LABELS),
            *(f"{sql} AS {role}" for role, sql in numbers.items()),
            *_mark(flags, cut_short),
        ]
        self._run(
            f"CREATE TABLE sorted AS SELECT opening, n, {', '.join(selected)} FROM steps JOIN "
            f"(SELECT episode, min(n) AS opening FROM steps GROUP BY episode "
            f"HAVING NOT bool_or({dropped})) USING (episode) "
            f"ORDER BY opening, {'step, ' * ('step' in numbers)}n"
        )
        query = "SELECT opening::VARCHAR AS episode, * EXCLUDE (opening, n) FROM sorted"
        try:
            return _spool(self._database, sheet, query)
        except BadLabel as bad:
            number, text, what = bad.args
            [(row,)] = self._run(f"SELECT min(n) FROM sorted WHERE c{number} = {quoted(text)}")
            cell = sheet.cells[number]
            raise sheet.fault(row, f"{self._called(cell.role, cell.title)} {what}") from None
        except Untidy:  # All else has been checked.
            raise self._repeated_step() from None

    def _repeated_step(self) -> ValueError:
        [(earlier, later)] = self._run(
            "SELECT lag(n) OVER (PARTITION BY opening, step ORDER BY n) AS earlier, n FROM sorted "
            "QUALIFY earlier IS NOT NULL ORDER BY n LIMIT 1"
        )
        [(step, episode)] = self._run(
            f"SELECT {self._column['step']}, episode FROM steps WHERE n = {later}"
        )
        return self._sheet.fault(
            later,
            f"step {step} of episode {episode} is repeated from {self._sheet.place(earlier)}. If "
            'episodes are told apart by several columns, list them: episode=["run", "episode"]',
        )


def _text(sql: str) -> str:
    return f"coalesce({sql}::VARCHAR, '')"


def _trimmed(sql: str) -> str:
    return f"trim(replace({_text(sql)}, chr(9), ' '))"
