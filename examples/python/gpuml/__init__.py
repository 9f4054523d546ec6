"""SVMs and forests as scikit-learn estimators, and an item-based recommender.

Work runs on the first GPU, or on the one that holds its arrays. Without a GPU it runs on the CPU.
"""

from importlib.metadata import version

from . import cf, ensemble, svm
from ._convert import from_sklearn

__all__ = ["__version__", "cf", "ensemble", "from_sklearn", "svm"]
__version__ = version("gpuml")
