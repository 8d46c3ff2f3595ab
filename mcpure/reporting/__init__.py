"""Charts, and the page that holds them."""

from importlib import import_module


def __getattr__(name: str) -> object:
    # `charts` brings Altair with it, which the notebook forms do without.
    if name == "charts":
        return import_module(f"{__name__}.charts")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
