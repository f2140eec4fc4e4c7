"""Which variables belong together, which rows cluster in them, and whether to trust it."""

import lazy_loader

__version__ = "0.3.0"

# The names in `__init__.pyi` load on first use, so that importing the package stays quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
