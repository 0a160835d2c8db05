"""Image problems by Bayesian energy minimisation: `clean = gibbs.denoise(noisy)`."""
import pkgutil
import sys

from . import jobs
from .client import Client, Error, InputError
from .jobs import *  # noqa: F401, F403
from .results import Progress, Result

# Stubs that protoc generates elsewhere, as gibbs.v1, stay importable beside this package.
__path__ = pkgutil.extend_path(list(sys.modules[__name__].__path__), __name__)

__all__ = ["Client", "Error", "InputError", "Progress", "Result"]
__all__ += jobs.__all__
