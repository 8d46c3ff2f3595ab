"""Reads every cell as text, in any of its spellings, and names the place of a row's error."""

from functools import cached_property
from typing import Any

from mcpure.core.checks import brief
from mcpure.files.logs.columns import FLAGS, LABELS, NUMBERS
from mcpure.files.logs.database import Database
from mcpure.files.logs.raw_table import Column, RawTable, RowError

_UNRECORDED = "('', 'na', 'n/a', 'nan', 'none', 'null')"
_OTHER = {".": ",", ",": "."}
_DOUBTFUL = (
    "the mark in {text} could be a decimal mark or set thousands apart, and no other number shows "
    'which; give decimal="," or decimal="."'
)


def _spoilt(text: str) -> str:
    """SQL for `text`, changed so that DuckDB takes neither 1_5 nor +-1 for a number."""
    return f"replace(replace({text}::VARCHAR, '_', '!'), '+-', '!')"


def _number(text: str, decimal: str) -> str:
    """SQL for the number that `text` spells, perhaps with thousands set apart, or null."""
    marks = f"{_OTHER[decimal]} ''’\xa0\u202f"
    grouped = f"[+−-]?[1-9][0-9]{{0,2}}([{marks}][0-9]{{3}})+([{decimal}][0-9]*)?"
    digits = (
        f"CASE WHEN regexp_full_match({text}, '{grouped}') THEN translate({text}, '{marks}', '') "
        f"WHEN NOT contains({text}, '{_OTHER[decimal]}') THEN {text} END"
    )
    plain = f"replace(replace({digits}, '−', '-'), ',', '.')"
    return f"try_cast({_spoilt(plain)} AS DOUBLE)"


def _flag(text: str) -> str:
    """SQL for the flag that `text` spells, or null."""
    return (
        f"CASE WHEN lower({text}) IN {_UNRECORDED} THEN false ELSE coalesce(try_cast({text} AS "
        f"BOOLEAN), {_number(text, '.')} <> 0, {_number(text, ',')} <> 0) END"
    )


def _text(column: Column) -> str:
    text = f"coalesce({column.sql}::VARCHAR, '')"
    padded = f"ascii({text}) <= 32 OR ascii({text}) = 160 OR suffix({text}, ' ')"
    trimmed = f"if({padded}, trim({text}, ' \t\xa0'), {text})"
    if column.role in ("episode", *LABELS):
        return trimmed if column.role == "episode" else text
    # An array of one number prints as [-1.].
    unwrapped = rf"regexp_replace({trimmed}, '^\[+ *([^][ ,]+) *\]+$', '\1')"
    return f"if(contains({text}, '['), {unwrapped}, {trimmed})"


class ValidatingParser:
    def __init__(self, database: Database, table: RawTable, decimal: str | None) -> None:
        self._run, self.table = database.run, table
        texts = ", ".join(f"{_text(column)} AS t{i}" for i, column in enumerate(table.columns))
        numbered = f"SELECT *, row_number() OVER () - 1 AS n FROM {table.rows}"
        self._texts = f"(SELECT n, {texts} FROM ({numbered}) WHERE NOT ({table.blank}))"
        self._given_mark = decimal

    @cached_property
    def decimal(self) -> str | None:
        """The mark that was given, or else that of the first number with only one reading."""
        if self._given_mark:
            return self._given_mark
        cases = " ".join(
            f"WHEN if(contains(t{i}, '{mark}'), {_number(f't{i}', mark)} IS NOT NULL "
            f"AND {_number(f't{i}', other)} IS NULL, false) THEN '{mark}'"
            for i, column in enumerate(self.table.columns)
            if column.role in NUMBERS
            for mark, other in _OTHER.items()
        )
        marks = f"SELECT CASE {cases} END AS mark FROM {self._texts} WHERE mark IS NOT NULL"
        return next((mark for (mark,) in self._run(f"{marks} LIMIT 1")), None)

    def _doubtful(self, text: str) -> str:
        """SQL for whether `text` is a number whose mark could mean two things."""
        marks = ".," if self.table.points_may_group else ","
        marked = f"regexp_matches({text}, '[{marks}]') AND {_number(text, '.')} IS NOT NULL"
        return "false" if self.decimal else marked

    def _value(self, role: str, text: str) -> str:
        """SQL for what a cell holds. One that cannot be read gets a value that is not allowed."""
        if role in FLAGS:
            return f"coalesce(({_flag(text)})::TINYINT, 2::TINYINT)"
        number = f"if({self._doubtful(text)}, NULL, {_number(text, self.decimal or '.')})"
        if role == "probability":
            return f"coalesce({number}, if(lower({text}) IN {_UNRECORDED}, NULL, -1))"
        if role == "step":
            return self._step(text, number)
        return number if role in NUMBERS else text

    def _step(self, text: str, number: str) -> str:
        """The first row shows whether steps are dates, a clock's nanoseconds or plain numbers."""
        dated = f"regexp_matches({text}, '^[0-9]{{4}}[-/][0-9]+[-/]')"
        is_date, is_huge = self._at(0, f"{dated}, abs({number}) BETWEEN 2 ** 53 AND 2 ** 62")
        if is_date:
            self._run("SET TimeZone = 'UTC'")  # Where clocks change, local times fall out of order.
            return f"if({dated}, epoch_us(try_cast({text} AS TIMESTAMPTZ)), NULL)"
        return (
            f"try_cast({_spoilt(text)} AS BIGINT)" if is_huge else number
        )  # A double would round.

    def query(self) -> str:
        values = (self._value(c.role, f"t{i}") for i, c in enumerate(self.table.columns))
        return f"SELECT {', '.join(values)} FROM {self._texts}"

    def _at(self, row: int, shown: str) -> Any:
        return self._run(f"SELECT {shown} FROM {self._texts} LIMIT 1 OFFSET {row}")[0]

    def place(self, row: int) -> str:
        return self.table.place(*self._at(row, "n"))

    def explain(self, error: RowError, row: int) -> ValueError:
        """The error, which is in this row of the table, in the user's terms."""
        columns, why = self.table.columns, error.why
        cells = list(zip(columns, self._at(row, "* EXCLUDE (n)"), strict=True))
        name, step = (
            ", ".join(text for column, text in cells if column.role == role)
            for role in ("episode", "step")
        )
        episode = f"episode {name}" if name else "the episode"
        facts = error.facts | {"episode": episode, "step": step}
        if error.column is not None:
            column, text = cells[error.column]
            facts |= {"called": column.called, "text": brief(text), "mark": self.decimal or "."}
            if not text:
                why = "{called} is missing"
            elif column.role in NUMBERS and self._at(row, self._doubtful(f"t{error.column}"))[0]:
                why = _DOUBTFUL
        return ValueError(f"{self.table.name}, {self.place(row)}: {why.format(**facts)}")
