"""Monte Carlo reinforcement learning as pure pipelines.

The public names are listed in `__init__.pyi`. Each loads its module when first used, so importing
mcpure costs next to nothing.
"""

import lazy_loader

from mcpure.core.version import VERSION

__version__ = VERSION
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
