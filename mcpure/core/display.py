"""Rich forms in notebooks, for records that know nothing of how they are drawn."""

from collections.abc import Callable

renderers: list[Callable[[object], str | None]] = []
"""Each gives a value's HTML, or None. The package's top floor supplies them."""


class Shown:
    """A record that a notebook shows as HTML."""

    __slots__ = ()

    def _repr_html_(self) -> str | None:
        return next(filter(None, (render(self) for render in renderers)), None)
