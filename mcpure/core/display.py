"""Rich forms in notebooks, for records that know nothing of how they are drawn."""

from importlib import import_module


class Shown:
    """A record that a notebook shows as HTML."""

    __slots__ = ()

    def _repr_html_(self) -> str | None:
        # By name, and only when a notebook asks, since the forms are on the top floor.
        form: str | None = import_module("mcpure.reporting.notebook").html(self)
        return form
