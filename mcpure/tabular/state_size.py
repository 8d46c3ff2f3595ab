"""How much a state holds."""

import gc
import sys


def compares_by_identity(value: object) -> bool:
    return type(value).__eq__ is object.__eq__


def bytes_in(state: object) -> int:
    """Roughly. Objects that compare by identity, and small atoms, are taken to be shared."""
    total, pending, seen = 0, [state], set()
    while pending:
        part = pending.pop()
        if isinstance(part, int | float | str | bytes):
            total += max(sys.getsizeof(part) - 64, 0)
        elif not compares_by_identity(part) and id(part) not in seen:
            seen.add(id(part))
            total += sys.getsizeof(part)
            pending += gc.get_referents(part)
    return total
