"""Charts, and the page that holds them."""

import lazy_loader

# `charts` brings Altair with it, which the notebook forms do without.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["charts"])
