"""Checks an estimator's arrays, and makes its results where its rows are."""

import copy
import functools
import sys
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, validate_data

from . import _native

Array: TypeAlias = Any
"""A NumPy, CuPy or PyTorch array. As an argument, also a sparse matrix, a data frame or a list."""

Doubles: TypeAlias = NDArray[np.float64]

_DLPACK_CUDA = (2, 13)  # device and managed memory
_READ_IN_PLACE = ("float64", "float32", "float16", "bfloat16", "uint8")


def gpu_of(array: Array) -> int | None:
    """The GPU that holds an array, if one does."""
    kind, device = array.__dlpack_device__() if hasattr(array, "__dlpack_device__") else (None, None)
    return device if kind in _DLPACK_CUDA else None


def to_host(array: Array) -> Array:
    if gpu_of(array) is None:
        return array
    return array.detach().cpu().numpy() if hasattr(array, "detach") else array.get()


@functools.cache
def _executor(device: int, threads: int) -> _native.Executor:
    return _native.Executor(device, threads)


def executor(device: int | None = None, threads: int = 0) -> _native.Executor:
    """Estimators share these, since each has threads and a memory pool."""
    return _executor(device or (0 if _native.gpu_count() > 0 else -1), threads)


class Rows:
    """A matrix that gpuml reads where it lies."""

    def __init__(self, array: Array) -> None:
        self.device = gpu_of(array)
        self.library: Any = np if self.device is None else _library_of(array)
        self.is_sparse: bool = scipy.sparse.issparse(array)
        if self.is_sparse and not array.has_canonical_format:
            array = array.copy()
            array.sum_duplicates()
        elif self.device is not None:
            array = array.detach() if hasattr(array, "detach") else array
            if str(array.dtype).removeprefix("torch.") not in _READ_IN_PLACE:
                array = self.library.asarray(array, dtype=self.library.float64)
        if any(stride < 0 or stride % array.itemsize for stride in getattr(array, "strides", ())):
            array = array.copy()
        self.array = array
        self.count: int = array.shape[0]
        self.columns: int = array.shape[1]

    def native(self) -> _native.Rows:
        array = self.array
        if self.is_sparse:
            parts = (np.ascontiguousarray(part) for part in (array.indptr, array.indices, array.data))
            return _native.Rows(next(parts), next(parts), next(parts), self.columns)
        return _native.Rows(self.lend(array))

    def lend(self, array: Array) -> object:
        """Executors keep in order with stream 1, the default, so the lender orders its own before that."""
        return array if self.device is None else array.__dlpack__(stream=1)

    def empty(self, *columns: int, whole: bool = False) -> Array:
        """Room for each row's results: integers, or on a GPU floats unless the rows are doubles."""
        is_double = self.device is None or self.array.dtype == self.library.float64
        dtype = self.library.int64 if whole else self.library.float64 if is_double else self.library.float32
        if self.library.__name__ == "cupy":
            with self.array.device:
                return self.library.empty((self.count, *columns), dtype=dtype)
        where = {} if self.device is None else {"device": self.array.device}
        return self.library.empty((self.count, *columns), dtype=dtype, **where)

    def pick(self, classes: Array, numbers: Array) -> Array:
        """A GPU has no texts, so such labels come back on the host."""
        if self.device is None or classes.dtype.kind not in "biuf":
            return classes[to_host(numbers)]
        if self.library.__name__ == "cupy":
            with self.array.device:
                return self.library.asarray(classes)[numbers]
        return self.library.tensor(classes, device=self.array.device)[numbers]

    def variance(self) -> float:
        array = self.array
        if self.is_sparse:
            return float(array.multiply(array).mean() - array.mean() ** 2)
        if self.library.__name__ == "torch":
            return float((array if array.element_size() >= 4 else array.float()).var(correction=0))
        return float(array.var(dtype=self.library.float64))


def _library_of(array: Array) -> Any:
    for name, kind in (("cupy", "ndarray"), ("torch", "Tensor")):
        if name in sys.modules and isinstance(array, getattr(sys.modules[name], kind)):
            return sys.modules[name]
    raise TypeError(f"on a GPU, gpuml takes CuPy and PyTorch arrays, not {type(array).__name__}")


def checked_rows(estimator: BaseEstimator, X: Array, *, reset: bool, allow_nan: bool = False) -> Rows:
    """gpuml itself checks the values of an array that is on a GPU."""
    if gpu_of(X) is None:
        finite = "allow-nan" if allow_nan else True
        types = [np.float64, np.float32]
        return Rows(
            validate_data(
                estimator, X, reset=reset, accept_sparse="csr", dtype=types, ensure_all_finite=finite
            )
        )
    if X.ndim != 2 or 0 in X.shape or "complex" in str(X.dtype):
        raise ValueError(
            f"X must be a real matrix with rows and columns, but is {X.dtype} of shape {tuple(X.shape)}"
        )
    return Rows(validate_data(estimator, X, reset=reset, skip_check_array=True))


def checked_targets(estimator: BaseEstimator, y: Array, count: int) -> Array:
    y = to_host(y)
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "iuf" and np.isfinite(y).all()):
        # A check without X would make the estimator forget its features' names.
        y = validate_data(copy.copy(estimator), y=y)
    if len(y) != count:
        raise ValueError(f"X and y have inconsistent numbers of samples: {count} and {len(y)}")
    return y


def number_classes(y: Array) -> tuple[Array, Doubles]:
    """The classes, ascending, and each row's place among them."""
    classes = np.unique(y)
    # scikit-learn's checks take a tenth of a small fit's time, so plainly sound targets skip them.
    if len(classes) > 20 or classes.dtype.kind not in "iuf" or (classes % 1).any():
        check_classification_targets(y)
    return classes, np.asarray(np.searchsorted(classes, y), np.float64)


def checked_weights(weights: Array, count: int) -> Doubles | None:
    if weights is None:
        return None
    weights = np.full(count, weights) if np.isscalar(weights) else to_host(weights)
    checked: Doubles = check_array(
        weights, ensure_2d=False, dtype=np.float64, order="C", input_name="sample_weight"
    )
    if checked.shape != (count,):
        raise ValueError(f"sample_weight has the shape {checked.shape}, but there are {count} rows")
    if not checked.any():
        raise ValueError("every sample weight is zero")
    return checked
