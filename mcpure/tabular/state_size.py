"""How much a state holds."""

import gc
import sys


def compares_by_identity(value: object) -> bool:
    return type(value).__eq__ is object.__eq__


def words_in(state: object) -> int:
    """Roughly, in words of 8 bytes. An object that compares by identity counts as a pointer."""
    words, pending, seen = 0, [state], set()
    while pending:
        part = pending.pop()
        words += 1
        if isinstance(part, int | str | bytes):
            words += max(sys.getsizeof(part) - 64, 0) // 8
        elif not compares_by_identity(part) and id(part) not in seen:
            seen.add(id(part))
            pending += gc.get_referents(part)
    return words
