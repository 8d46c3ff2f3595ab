"""How charts spell what to do."""

import re
from collections.abc import Mapping

from mcpure.casino.hand_names import Row, plain
from mcpure.core.checks import brief
from mcpure.envs.casino.chart import Play
from mcpure.envs.casino.layout import SYMBOLS
from mcpure.envs.casino.rules import DOUBLE, HIT, SPLIT, STICK, SURRENDER, Rules

Legend = Mapping[str, str | Play]
"""What a chart's own codes mean, as in {"X": "surrender/hit"}."""

AS_TOTAL: Play = ()
"""For a pair: whatever the row of its total says."""

_SPELLINGS = {
    STICK: ("s", "st", "stand", "stay", "stick"),
    HIT: ("h", "hit"),
    DOUBLE: ("d", "db", "dd", "dbl", "double", "double down"),
    SPLIT: ("p", "sp", "spl", "split"),
    SURRENDER: ("r", "sr", "su", "sur", "surr", "surrender"),
}
_ACTIONS = {word: action for action, words in _SPELLINGS.items() for word in words}
_ELSE = re.compile(
    r"(?: if (?:allowed|possible))?(?: ?[/,;>] ?| )(?:or else |else |otherwise |or )?"
)
_YES_OR_NO = {"y": (SPLIT,), "yes": (SPLIT,), "n": AS_TOTAL, "no": AS_TOTAL}
_ACES = Row("pair", 1)


def _actions(code: str) -> Play | None:
    """The actions that a code names, in its order."""
    if code in _ACTIONS:
        return (_ACTIONS[code],)
    if joined := re.fullmatch(r"(d|p|r|sr|su)([hsdp]|sp)", code):
        return _ACTIONS[joined[1]], _ACTIONS[joined[2]]
    words = _ELSE.split(code.replace("double down", "double"))
    return tuple(_ACTIONS[word] for word in words) if set(words) <= set(_ACTIONS) else None


def as_legend(legend: Legend | None) -> dict[str, Play]:
    if not isinstance(legend, Mapping | None):
        raise TypeError(f"a legend is a dict such as {{'X': 'surrender/hit'}}, not {brief(legend)}")
    plays = {}
    for code, meaning in (legend or {}).items():
        text = "/".join(map(str, meaning)) if isinstance(meaning, tuple | list) else str(meaning)
        if (play := _actions(plain(text))) is None:
            raise ValueError(
                f"the legend explains {brief(code)} as {brief(meaning)}; expected one of "
                f"{', '.join(_SPELLINGS)}, or one with its fallback, such as 'double/hit'"
            )
        plays[str(code).strip()] = play
    return plays


def is_code(text: str, legend: Mapping[str, Play]) -> bool:
    return bool(text) and (
        text in legend or plain(text) in _YES_OR_NO or bool(_actions(plain(text)))
    )


def _is_last(action: str, row: Row) -> bool:
    """Whether it is legal whenever the row decides. Aces that were split may be unable to hit."""
    return action in (STICK, SPLIT) or (action == HIT and row != _ACES)


def _with_fallback(play: Play, row: Row) -> Play:
    grid, total = row.total
    if play[-1:] == (DOUBLE,):
        return (*play, STICK if grid == "soft" and total >= 18 else HIT)
    if play[-1:] == (SURRENDER,):
        return (*play, STICK if total >= 17 else HIT)
    return play


def _unexplained(text: str, why: str) -> ValueError:
    return ValueError(f"{why}; say what it means, as in legend={{{text[:20]!r}: 'double/hit'}}")


def _usual(text: str, row: Row, rules: Rules | None) -> Play:
    code = plain(text)
    if row.grid == "pair" and code in _YES_OR_NO:
        return _YES_OR_NO[code]
    if row.grid == "pair" and re.fullmatch("p/?[hsd]|y/n", code):
        if rules is None:
            raise ValueError(
                f"{text!r} splits only if a split hand may double; give the game's rules=, "
                f"or say what to do, as in legend={{{text!r}: 'split'}}"
            )
        return (SPLIT,) if rules.double_after_split else _actions(code[-1]) or AS_TOTAL
    if (play := _actions(code)) is None:
        raise _unexplained(text, f"{brief(text)} is no known play" if text else "it is empty")
    if any(action != SPLIT and _is_last(action, row) for action in play[:-1]):
        raise _unexplained(text, f"{text!r} is ambiguous, since to {play[0]} needs no fallback")
    return play


def play_of(text: str, row: Row, legend: Mapping[str, Play], rules: Rules | None) -> Play:
    """What a code says in a row, with a fallback if its last action can be illegal.

    >>> play_of("D", Row("soft", 18), {}, None), play_of("Rp", Row("pair", 8), {}, None)
    (('double', 'stick'), ('surrender', 'split'))
    """
    play = legend[text] if text in legend else _usual(text, row, rules)
    if SPLIT in play and row.grid != "pair":
        raise _unexplained(text, f"{text!r} is to split, but the hand is no pair")
    return _with_fallback(play, row)


def code_of(play: Play, row: Row) -> str:
    """The usual code, without the actions that the row can never come to.

    >>> code_of(("double", "hit"), Row("hard", 11)), code_of(("hit", "split"), Row("pair", 1))
    ('Dh', 'H/P')
    """
    if strangers := [action for action in play if action not in _SPELLINGS]:
        raise ValueError(f"{brief(strangers[0])} is no action for the row {row.label}")
    possible = [action for action in (*play, STICK) if action != SPLIT or row.grid == "pair"]
    last = next(at for at, action in enumerate(possible) if _is_last(action, row))
    code = "/".join(SYMBOLS[action] for action in dict.fromkeys(possible[: last + 1]))
    code = code.replace("H/S", "H")
    return code[0] + code[2].lower() if re.fullmatch("[DR]/[HSP]", code) else code
