"""The built-in optimizers. Importing this package registers those of every module in it.

In their docstrings k counts steps from 1, g is the gradient at x, a.b is a dot product, and a hat
marks Adam's bias correction: m_hat = m / (1 - beta1^k). State starts at 0 unless it says otherwise.
"""

import importlib
import pkgutil

DEFAULT_OPTIMIZERS = ("sgd", "adagrad", "sgdm", "adam", "dmadam")
# These lead the display order. The others follow by file name.
_FIRST = ("classic", "variants", "adaptive", "adam_family", "signed")

for _name in (*_FIRST, *sorted(module.name for module in pkgutil.iter_modules(__path__))):
    importlib.import_module(f".{_name}", __name__)

__all__ = ["DEFAULT_OPTIMIZERS"]
