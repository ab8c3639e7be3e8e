"""How good is this model, and is the gap to that one real?"""

import lazy_loader

__version__ = "0.3.1"

# The stub beside this file lists the names. They load on first use, so that importing aucdiff
# loads neither pandas nor numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
