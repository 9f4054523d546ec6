"""A fitted forest, and the coding of its categories."""

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.preprocessing import OrdinalEncoder
from sklearn.utils import _safe_indexing

from . import _native
from ._arrays import Array, Rows, executor, gpu_of
from ._files import from_bytes, to_bytes


class Forest:
    """It pickles as a model file."""

    def __init__(self, model: _native.Forest) -> None:
        self.model = model
        self.predictors: dict[tuple[int | None, int], _native.Predictor] = {}

    def predict(self, rows: Rows, threads: int, **outputs: Array) -> None:
        if (place := (rows.device, threads)) not in self.predictors:
            self.predictors[place] = _native.Predictor(executor(*place), self.model)
        lent = {name: rows.lend(array) for name, array in outputs.items()}
        self.predictors[place].predict(rows.native(), **lent)

    def __getstate__(self) -> bytes:
        return to_bytes(self.model.save)

    def __setstate__(self, content: bytes) -> None:
        self.model, self.predictors = from_bytes(_native.Forest.load, content), {}


class Categories:
    """Numbers the levels of some columns. A level that training never saw is missing."""

    def __init__(self, X: Array, chosen: Any) -> None:
        self.mask = _chosen_columns(_table(X), chosen)
        self.columns: list[int] = np.flatnonzero(self.mask).tolist()
        self.encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
        if self.columns:
            self.encoder.fit(self._levels(_table(X)))

    def _levels(self, X: Array) -> Array:
        levels = _safe_indexing(X, self.columns, axis=1)
        return levels.to_numpy(dtype=object, na_value=np.nan) if hasattr(levels, "iloc") else levels

    def encode(self, X: Array) -> Array:
        X = _table(X)
        if not self.columns or X.shape[1] != len(self.mask):
            return X  # the check that follows names a wrong width
        codes = self.encoder.transform(self._levels(X))
        X = X.copy() if hasattr(X, "iloc") else X.astype(object if X.dtype.kind in "OSU" else np.float64)
        for column, levels in zip(self.columns, codes.T, strict=True):
            if hasattr(X, "iloc"):
                X.isetitem(column, levels)
            else:
                X[:, column] = levels
        return X


def _table(X: Array) -> Array:
    if gpu_of(X) is not None or scipy.sparse.issparse(X):
        raise TypeError("categorical_features needs a pandas frame or a dense array on the host")
    X = X if hasattr(X, "iloc") else np.asarray(X, dtype=None if hasattr(X, "dtype") else object)
    if X.ndim != 2:
        raise ValueError(f"X must have two dimensions, not {X.ndim}")
    return X


def _chosen_columns(X: Array, chosen: Any) -> NDArray[np.bool_]:
    mask = np.zeros(X.shape[1], dtype=bool)
    if isinstance(chosen, str) and chosen == "from_dtype":
        mask[:] = [kind.name == "category" for kind in X.dtypes] if hasattr(X, "iloc") else False
        return mask
    places = np.asarray(chosen)
    if places.dtype.kind in "OU" and places.ndim == 1 and hasattr(X, "iloc"):
        places = X.columns.get_indexer(places)
    is_mask = places.dtype == bool and places.shape == mask.shape
    are_places = (
        places.dtype.kind in "iu" and places.ndim == 1 and ((places >= 0) & (places < len(mask))).all()
    )
    if is_mask or are_places:
        mask[places] = True
    elif places.size > 0:
        raise ValueError(
            f"categorical_features must be 'from_dtype', a mask or some of X's columns, not {chosen!r}"
        )
    return mask
