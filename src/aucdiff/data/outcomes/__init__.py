"""What the models predict. Each file here is a type of outcome, and needs no entry elsewhere."""

from importlib import import_module
from pkgutil import iter_modules

from aucdiff.data.outcomes.outcome import OUTCOMES

__all__ = ["OUTCOMES"]

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
