"""Reads every cell of a sheet as text, in any of its spellings, and names the place of a fault."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from mcpure.core.checks import LARGEST_REWARD, brief
from mcpure.files.logs.database import Database
from mcpure.files.logs.sheets import FLAGS, LABELS, NUMBERS, Cell, Sheet

_UNRECORDED = "('', 'na', 'n/a', 'nan', 'none', 'null')"
_OTHER = {".": ",", ",": "."}
_EXPECTED = "{called} is {text}; expected "
_DOUBTFUL = (
    "the mark in {text} could be a decimal mark or set thousands apart, and no other number shows "
    'which; give decimal="," or decimal="."'
)
_CUT = (
    "episode {episode} is marked as cut short ({count:,} in all), so its returns lack their end. "
    'Give cut_short="keep" if the limit is part of the task, or cut_short="drop" to leave such '
    "episodes out, which favours short ones"
)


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


def _text(cell: Cell) -> str:
    text = f"coalesce({cell.sql}::VARCHAR, '')"
    padded = f"ascii({text}) <= 32 OR ascii({text}) = 160 OR suffix({text}, ' ')"
    trimmed = f"trim({text}, ' \t\xa0')"
    return text if cell.role in LABELS else f"if({padded}, {trimmed}, {text})"


class _Check(NamedTuple):
    role: str
    fails: str
    why: str
    """A format with the fields `called`, `text`, `episode` and `count`."""


class Failed(Exception):
    """The arguments are a row and the check that it fails."""


def passing(chunks: Iterable[Any], checks: list[_Check]) -> Iterator[Any]:
    """The chunks, up to a row whose `failed` is the number of a check, counting from 1."""
    first = 0
    for chunk in chunks:
        if (failed := chunk["failed"]).any():
            row = int(failed.nonzero()[0][0])
            raise Failed(first + row, checks[failed[row] - 1])
        yield chunk
        first += len(failed)


class Careful:
    """In `table`, cell `i` is `c{i}`, and `n` is the row's number in the sheet."""

    def __init__(self, database: Database, sheet: Sheet) -> None:
        self._run, self._sheet = database.run, sheet
        self._column = {cell.role: f"c{i}" for i, cell in enumerate(sheet.cells)}
        self._numeric = {role: self._column[role] for role in NUMBERS if role in self._column}
        self.flags = {role: _flag(self._column[role]) for role in FLAGS if role in self._column}
        texts = ", ".join(f"{_text(cell)} AS c{i}" for i, cell in enumerate(sheet.cells))
        numbered = f"SELECT *, row_number() OVER () - 1 AS n FROM {sheet.rows}"
        filled = f"n >= {sheet.first} AND NOT ({sheet.blank})"
        self.table = f"(SELECT n, {texts} FROM ({numbered}) WHERE {filled})"
        parts = [f"c{i}" for i, cell in enumerate(sheet.cells) if cell.role == "episode"]
        self._episode = f"concat_ws(', ', {', '.join(parts)})"

    def _at(self, row: int, shown: str = "NULL") -> tuple[int, Any]:
        """For a row of `table`: its `n`, and what `shown` is there."""
        [(n, value)] = self._run(f"SELECT n, {shown} FROM {self.table} LIMIT 1 OFFSET {row}")
        return n, value

    def certain_mark(self) -> str | None:
        """The decimal mark that the first number with only one reading has."""
        cases = " ".join(
            f"WHEN if(contains({text}, '{mark}'), {_number(text, mark)} IS NOT NULL "
            f"AND {_number(text, other)} IS NULL, false) THEN '{mark}'"
            for text in self._numeric.values()
            for mark, other in _OTHER.items()
        )
        marks = f"SELECT CASE {cases} END AS mark FROM {self.table} WHERE mark IS NOT NULL"
        return next((mark for (mark,) in self._run(f"{marks} LIMIT 1")), None)

    def numbers(self, decimal: str | None) -> dict[str, str]:
        """SQL for each of them, by role."""
        numbers = {role: _number(text, decimal or ".") for role, text in self._numeric.items()}
        if step := numbers.get("step"):  # A double would round a clock's nanoseconds.
            huge = f"SELECT abs({step}) BETWEEN 2 ** 53 AND 2 ** 62 FROM {self.table} LIMIT 1"
            if self._run(huge) == [(True,)]:
                numbers["step"] = f"try_cast({self._numeric['step']} AS BIGINT)"
        return numbers

    def checks(self, decimal: str | None, cut_short: str | None) -> list[_Check]:
        """They refer to the `numbers` by role. Without `decimal`, nothing has shown the mark."""
        checks, spelled = [], f"with {decimal or '.'!r} for a decimal mark"
        for role, text in self._numeric.items():
            if role == "probability":
                sound = f"if({role} BETWEEN 5e-324 AND 1, true, lower({text}) IN {_UNRECORDED})"
                expected = f"a number above 0 and at most 1, {spelled}"
            else:
                sound = f"abs({role}) <= {LARGEST_REWARD!r}"
                expected = f"a finite number, at most {LARGEST_REWARD:g} in size, {spelled}"
            if decimal is None:
                marks = ".," if self._sheet.points_may_group else ","
                doubtful = " OR ".join(f"contains({text}, '{mark}')" for mark in marks)
                checks.append(_Check(role, f"({doubtful}) AND {role} IS NOT NULL", _DOUBTFUL))
            checks.append(_Check(role, f"({sound}) IS NOT TRUE", _EXPECTED + expected))
        for role, sql in self.flags.items():
            expected = "true or false, yes or no, or 1 or 0"
            checks.append(_Check(role, f"{sql} IS NULL", _EXPECTED + expected))
        if cut_short is None and "truncated" in self.flags:
            checks.append(_Check("truncated", self.flags["truncated"], _CUT))
        return checks

    def failure(self, row: int, check: _Check) -> ValueError:
        n, (text, episode) = self._at(row, f"[{self._column[check.role]}, {self._episode}]")
        called = next(cell.called for cell in self._sheet.cells if cell.role == check.role)
        counting = f"SELECT count(DISTINCT {self._episode}) FROM {self.table} WHERE {check.fails}"
        count = self._run(counting)[0][0] if check.why == _CUT else None
        why = check.why if text else "{called} is missing"
        return self._sheet.fault(
            n, why.format(called=called, text=brief(text), episode=episode, count=count)
        )

    def fault(self, row: int, cell: Cell, what: str) -> ValueError:
        return self._sheet.fault(self._at(row)[0], f"{cell.called} {what}")

    def repeat(self, earlier: int, later: int) -> ValueError:
        n, (step, episode) = self._at(later, f"[{self._column['step']}, {self._episode}]")
        return self._sheet.fault(
            n,
            f"step {step} of episode {episode} is repeated from "
            f"{self._sheet.place(self._at(earlier)[0])}. If episodes are told apart by several "
            'columns, list them: episode=["run", "episode"]',
        )
