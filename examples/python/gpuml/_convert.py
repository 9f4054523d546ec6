"""Takes over scikit-learn's fitted SVMs and forests."""

import struct
from typing import Any

import numpy as np
import scipy.sparse
import sklearn.ensemble
import sklearn.svm
from numpy.typing import ArrayLike, DTypeLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import check_is_fitted

from . import _native, ensemble, svm
from ._files import from_bytes
from ._machine import KERNELS, Machine

_COPIED = (
    "n_features_in_",
    "feature_names_in_",
    "classes_",
    "class_weight_",
    "n_classes_",
    "n_iter_",
    "fit_status_",
    "shape_fit_",
)


def from_sklearn(estimator: BaseEstimator) -> Any:
    """The gpuml estimator of the same name, which predicts as the fitted `estimator` does."""
    for theirs, ours, adopt in (
        (sklearn.svm, svm, _adopt_machine),
        (sklearn.ensemble, ensemble, _adopt_trees),
    ):
        for name in ours.__all__:
            if type(estimator) is getattr(theirs, name, None):
                check_is_fitted(estimator)
                made = getattr(ours, name)()
                known = made.get_params()
                made.set_params(
                    **{key: value for key, value in estimator.get_params().items() if key in known}
                )
                vars(made).update(
                    {key: getattr(estimator, key) for key in _COPIED if hasattr(estimator, key)}
                )
                adopt(made, estimator)
                return made
    raise TypeError(
        f"from_sklearn takes an SVM, a random forest or extra trees, not {type(estimator).__name__}"
    )


def _adopt_machine(made: Any, fitted: Any) -> None:
    if callable(fitted.kernel):
        raise ValueError("from_sklearn cannot take a callable kernel; fit with kernel='precomputed'")
    classifies = is_classifier(fitted)
    sign = -1.0 if classifies and len(fitted.classes_) == 2 else 1.0
    coefficients = (
        fitted.dual_coef_.toarray() if scipy.sparse.issparse(fitted.dual_coef_) else fitted.dual_coef_
    )
    if classifies and len(fitted.n_support_) != len(fitted.classes_):
        raise ValueError("from_sklearn cannot take an SVM with a class that had no weight")
    machine = Machine(
        type=made._type,
        kernel=(KERNELS.index(fitted.kernel), int(fitted.degree), float(fitted._gamma), float(fitted.coef0)),
        columns=fitted.n_features_in_,
        rows=fitted.support_.copy(),
        stored_vectors=None if fitted.kernel == "precomputed" else fitted.support_vectors_.copy(),
        coefficients=sign * coefficients,
        rho=-sign * fitted.intercept_,
        class_sizes=np.array(fitted.n_support_ if classifies else [], dtype=np.int64),
        platt=np.column_stack([fitted._probA, fitted._probB]) if classifies else np.empty((0, 2)),
    )
    made._adopt(machine)


def _adopt_trees(made: Any, fitted: Any) -> None:
    if fitted.n_outputs_ != 1 or getattr(fitted, "is_categorical_", None) is not None:
        raise ValueError("from_sklearn takes a forest with one target and no categorical features")
    classes = len(fitted.classes_) if is_classifier(fitted) else 0
    trees = [member.tree_ for member in fitted.estimators_]
    parts = [
        _treelite_header(len(trees), fitted.n_features_in_, classes),
        *(_treelite_tree(tree, classes) for tree in trees),
    ]
    made._adopt({"model": from_bytes(_native.Forest.load_treelite, b"".join(parts))})
    made._categories = made.is_categorical_ = None
    made.feature_importances_ = fitted.feature_importances_


def _array(values: ArrayLike, dtype: DTypeLike) -> bytes:
    array = np.asarray(values, dtype=dtype)
    return struct.pack("<Q", array.size) + array.tobytes()


def _treelite_header(trees: int, features: int, classes: int) -> bytes:
    """Version 4, in doubles, with one target that is the mean of the trees."""
    doubles, task, width = 3, 2 if classes else 1, max(classes, 1)
    return b"".join(
        [
            struct.pack("<3i2BQi2Bi", 4, 0, 0, doubles, doubles, trees, features, task, True, 1),
            *(
                _array(values, "<i4")
                for values in ([width], [1, width], [0] * trees, [-1 if classes else 0] * trees)
            ),
            _array(list(b"identity_multiclass" if classes else b"identity"), "u1"),
            struct.pack("<2f", 1, 1),
            _array([0] * width, "<f8"),
            struct.pack("<Qi", 0, 0),
        ]
    )


def _treelite_tree(tree: Any, classes: int) -> bytes:
    is_leaf = tree.children_left < 0
    less_or_equal, none = 3, np.zeros(tree.node_count)
    shares = tree.value[is_leaf, 0, :classes]
    ends = np.cumsum(is_leaf * classes)
    return b"".join(
        [
            struct.pack("<iB", tree.node_count, False),
            _array(~is_leaf, "u1"),
            *(_array(values, "<i4") for values in (tree.children_left, tree.children_right, tree.feature)),
            _array(tree.missing_go_to_left, "u1"),
            *(_array(values, "<f8") for values in (tree.value[:, 0, 0], tree.threshold)),
            *(_array(values, "u1") for values in (~is_leaf * less_or_equal, none)),
            _array(shares / shares.sum(axis=1, keepdims=True), "<f8"),
            *(_array(values, "<u8") for values in (ends - is_leaf * classes, ends, none[:0], none, none)),
            struct.pack("<6Q2i", *[0] * 8),  # no statistics and no extensions
        ]
    )
