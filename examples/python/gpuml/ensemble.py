"""Forests, with the parameters and attributes of `sklearn.ensemble`.

Each has one target, and no `estimators_`. These must keep their defaults: `min_weight_fraction_leaf`,
`max_leaf_nodes`, `min_impurity_decrease`, `verbose`, `warm_start`, `ccp_alpha`, `max_samples` and
`monotonic_cst`. NaN is a missing value. CuPy and PyTorch rows give results on their GPU.
"""

import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, ClassVar, Literal, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags, compute_sample_weight
from sklearn.utils.validation import check_is_fitted

from . import _native
from ._arrays import (
    Array,
    Doubles,
    Rows,
    checked_rows,
    checked_targets,
    checked_weights,
    executor,
    number_classes,
)
from ._forest import Categories, Forest
from ._parameters import choice, flag, number, refuse_unless_default, seed_from, whole

__all__ = [
    "BoostedTreesClassifier",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
]

_THRESHOLDS = ("random", "best", "binned")


def _count(name: str, value: Any, least: int, total: int, rounding: Callable[[float], int]) -> int:
    """A whole number, or a share of the total."""
    if isinstance(value, Integral):
        return whole(name, value, least)
    if not 0 < number(name, value) <= 1:
        raise ValueError(f"{name} must be a whole number, or a share above 0 and at most 1, not {value!r}")
    return max(least, rounding(value * total))


@dataclass(eq=False, repr=False, kw_only=True)
class _Trees(BaseEstimator):
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    max_features: float | Literal["sqrt", "log2"] | None = "sqrt"
    oob_score: bool | Callable[[Any, Any], float] = False
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = None
    categorical_features: Any = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def _rows(self, X: Array, *, fitting: bool = False) -> Rows:
        if fitting:
            chosen = self.categorical_features
            self._categories = None if chosen is None else Categories(X, chosen)
            self.is_categorical_ = (
                self._categories.mask if self._categories and self._categories.columns else None
            )
        else:
            check_is_fitted(self, "_forest")
        return checked_rows(
            self, self._categories.encode(X) if self._categories else X, reset=fitting, allow_nan=True
        )

    def _threads(self) -> int:
        return 0 if self.n_jobs is None else int(effective_n_jobs(self.n_jobs))

    def _limits(self, rows: Rows) -> tuple[int, int, int, int]:
        if isinstance(self.max_features, str):
            rule = (math.sqrt, math.log2)[choice("max_features", self.max_features, ("sqrt", "log2"))]
            candidates = max(1, int(rule(rows.columns)))
        else:
            wanted = 1.0 if self.max_features is None else self.max_features
            candidates = min(rows.columns, _count("max_features", wanted, 1, rows.columns, math.floor))
        return (
            0 if self.max_depth is None else whole("max_depth", self.max_depth, 1),
            _count("min_samples_split", self.min_samples_split, 2, rows.count, math.ceil),
            _count("min_samples_leaf", self.min_samples_leaf, 1, rows.count, math.ceil),
            candidates,
        )

    def _recipe(self, criterion: int, rows: Rows) -> _native.Recipe:
        raise NotImplementedError

    def _train(self, criterion: int, rows: Rows, y: Doubles, weights: Doubles | None) -> dict[str, Any]:
        found = _native.train_forest(
            executor(rows.device, self._threads()),
            rows.native(),
            y,
            self._recipe(criterion, rows),
            weights,
            self._categories.columns if self._categories else [],
            callable(self.oob_score) or flag("oob_score", self.oob_score),
            seed_from(self.random_state),
        )
        self._adopt(found)
        return found

    def _adopt(self, found: dict[str, Any]) -> None:
        for earlier_fit in ("oob_score_", "oob_decision_function_", "oob_prediction_"):
            self.__dict__.pop(earlier_fit, None)
        self._forest = Forest(found["model"])
        self.feature_importances_ = self._forest.model.importances()
        self.n_outputs_ = 1

    def _judge(self, y: Doubles, predictions: Doubles, usual: Callable[[Any, Any], float]) -> None:
        is_judged = ~np.isnan(predictions)
        if not is_judged.all():
            warnings.warn("every tree drew some of the rows, so oob_score_ leaves those out", stacklevel=3)
        metric = self.oob_score if callable(self.oob_score) else usual
        self.oob_score_ = metric(y[is_judged], predictions[is_judged]) if is_judged.any() else math.nan


@dataclass(eq=False, repr=False, kw_only=True)
class _Classifier(ClassifierMixin, _Trees):
    criterion: Literal["gini", "entropy", "log_loss"] = "gini"
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None

    def fit(self, X: Array, y: Array, sample_weight: Array = None) -> Self:
        """Grows the trees."""
        criterion = min(1, choice("criterion", self.criterion, ("gini", "entropy", "log_loss")))
        rows = self._rows(X, fitting=True)
        y = checked_targets(self, y, rows.count)
        classes, numbers = number_classes(y)
        weights = checked_weights(sample_weight, rows.count)
        if self.class_weight is not None:
            if isinstance(self.class_weight, str):
                choice("class_weight", self.class_weight, ("balanced",))
            weights = compute_sample_weight(self.class_weight, y) * (1 if weights is None else weights)
        found = self._train(criterion, rows, numbers, weights)
        self.classes_, self.n_classes_ = classes, len(classes)
        if self.oob_score:
            self.oob_decision_function_ = self._all_classes(
                Rows(found["probabilities"].reshape(rows.count, -1))
            )
            self._judge(numbers, found["predictions"], accuracy_score)
        return self

    def _all_classes(self, shares: Rows) -> Array:
        """The trees lack a class whose rows all had no weight."""
        if shares.columns == self.n_classes_:
            return shares.array
        widened = shares.empty(self.n_classes_)
        widened[:] = 0
        widened[:, self._forest.model.labels()] = shares.array
        return widened

    def predict(self, X: Array) -> Array:
        """Each row's most probable class."""
        rows = self._rows(X)
        self._forest.predict(rows, self._threads(), labels=(numbers := rows.empty(whole=True)))
        return rows.pick(self.classes_, numbers)

    def predict_proba(self, X: Array) -> Array:
        """Each class's share of the trees' votes."""
        rows = self._rows(X)
        shares = rows.empty(len(self._forest.model.labels()))
        self._forest.predict(rows, self._threads(), probabilities=shares)
        return self._all_classes(Rows(shares))

    def predict_log_proba(self, X: Array) -> Array:
        """The logarithms of `predict_proba`."""
        shares = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return Rows(shares).library.log(shares)


@dataclass(eq=False, repr=False, kw_only=True)
class _Regressor(RegressorMixin, _Trees):
    criterion: Literal["squared_error"] = "squared_error"
    max_features: float | Literal["sqrt", "log2"] | None = 1.0

    def fit(self, X: Array, y: Array, sample_weight: Array = None) -> Self:
        """Grows the trees."""
        criterion = 2 + choice("criterion", self.criterion, ("squared_error",))
        rows = self._rows(X, fitting=True)
        y = np.ascontiguousarray(checked_targets(self, y, rows.count), np.float64)
        found = self._train(criterion, rows, y, checked_weights(sample_weight, rows.count))
        if self.oob_score:
            self.oob_prediction_ = found["predictions"]
            self._judge(y, found["predictions"], r2_score)
        return self

    def predict(self, X: Array) -> Array:
        """The mean of the trees' values for each row."""
        rows = self._rows(X)
        self._forest.predict(rows, self._threads(), labels=(values := rows.empty()))
        return values


@dataclass(eq=False, repr=False)
class _Bagging:
    n_estimators: int = 100
    _: KW_ONLY
    bootstrap: bool = False
    min_weight_fraction_leaf: float = 0.0
    max_leaf_nodes: None = None
    min_impurity_decrease: float = 0.0
    verbose: int = 0
    warm_start: bool = False
    ccp_alpha: float = 0.0
    max_samples: None = None
    monotonic_cst: None = None

    _limits: ClassVar[Callable[[Any, Rows], tuple[int, int, int, int]]]

    def _threshold(self) -> str:
        return "random"

    def _recipe(self, criterion: int, rows: Rows) -> _native.Recipe:
        refuse_unless_default(self, "min_weight_fraction_leaf", "max_leaf_nodes", "min_impurity_decrease")
        refuse_unless_default(self, "verbose", "warm_start", "ccp_alpha", "max_samples", "monotonic_cst")
        trees, bootstrap = whole("n_estimators", self.n_estimators, 1), flag("bootstrap", self.bootstrap)
        return _native.Recipe(
            _THRESHOLDS.index(self._threshold()), criterion, *self._limits(rows), trees, bootstrap
        )


@dataclass(eq=False, repr=False, kw_only=True)
class _RandomForest(_Bagging):
    bootstrap: bool = True
    binned: bool = False

    def _threshold(self) -> str:
        return "binned" if flag("binned", self.binned) else "best"


@dataclass(eq=False, repr=False)
class ExtraTreesClassifier(_Bagging, _Classifier):
    """Trees with random thresholds, as `sklearn.ensemble.ExtraTreesClassifier`."""


@dataclass(eq=False, repr=False)
class ExtraTreesRegressor(_Bagging, _Regressor):
    """Trees with random thresholds, as `sklearn.ensemble.ExtraTreesRegressor`."""


@dataclass(eq=False, repr=False)
class RandomForestClassifier(_RandomForest, _Classifier):
    """As `sklearn.ensemble.RandomForestClassifier`.

    `binned=True` tries only the edges of 255 quantile bins, which is several times faster on large tables.
    """


@dataclass(eq=False, repr=False)
class RandomForestRegressor(_RandomForest, _Regressor):
    """As `sklearn.ensemble.RandomForestRegressor`.

    `binned=True` tries only the edges of 255 quantile bins, which is several times faster on large tables.
    """


@dataclass(eq=False, repr=False)
class BoostedTreesClassifier(_Classifier):
    """Rounds of small forests, each drawing more of the rows that the last got wrong. It suits text.

    There are up to `n_estimators` rounds of `trees_per_round` trees, and `learning_rate` multiplies each
    round's weight. `splitter` is "random", "best" or "binned". `estimator_errors_` and `estimator_weights_`
    have a value for each round that was kept. The other parameters are those of `ExtraTreesClassifier`.
    """

    n_estimators: int = 200
    _: KW_ONLY
    trees_per_round: int = 8
    learning_rate: float = 1.0
    splitter: Literal["random", "best", "binned"] = "random"

    def _recipe(self, criterion: int, rows: Rows) -> _native.Recipe:
        return _native.Recipe(
            choice("splitter", self.splitter, _THRESHOLDS),
            criterion,
            *self._limits(rows),
            whole("trees_per_round", self.trees_per_round, 1),
            rounds=whole("n_estimators", self.n_estimators, 1),
            rate=number("learning_rate", self.learning_rate),
        )

    def _adopt(self, found: dict[str, Any]) -> None:
        super()._adopt(found)
        self.estimator_errors_, self.estimator_weights_ = found["rounds"].reshape(-1, 2).T
