"""Support vector machines, with the parameters and attributes of `sklearn.svm`.

`cache_size` and `verbose` must keep their defaults. Rows may be CuPy or PyTorch arrays on a GPU, and results
are then too.
"""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
import scipy.sparse
from sklearn.base import BaseEstimator, ClassifierMixin, OutlierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, compute_class_weight
from sklearn.utils.metaestimators import available_if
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
from ._machine import KERNELS, PRECOMPUTED, Machine, old_pairs
from ._parameters import choice, flag, number, refuse_unless_default, seed_from, whole

__all__ = ["SVC", "SVR", "NuSVC", "NuSVR", "OneClassSVM"]


@dataclass(eq=False, repr=False, kw_only=True)
class _SVM(BaseEstimator):
    kernel: str | Callable[[Any, Any], Any] = "rbf"
    degree: int = 3
    gamma: float | Literal["scale", "auto"] = "scale"
    coef0: float = 0.0
    shrinking: bool = True
    tol: float = 1e-3
    cache_size: float = 200
    verbose: bool = False
    max_iter: int = -1

    _type: ClassVar[int]  # as LIBSVM's -s

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = True
        return tags

    def _rows(self, X: Array, *, fitting: bool = False) -> Rows:
        if not fitting:
            check_is_fitted(self, "_machine")
        if not callable(self.kernel):
            return checked_rows(self, X, reset=fitting)
        if fitting:
            self._training_rows = X
        values = self.kernel(X, self._training_rows)
        return checked_rows(BaseEstimator(), values, reset=True)

    def _kernel_for(self, rows: Rows) -> tuple[int, int, float, float]:
        kind = PRECOMPUTED if callable(self.kernel) else choice("kernel", self.kernel, KERNELS)
        if kind == PRECOMPUTED and rows.count != rows.columns:
            raise ValueError(
                f"a precomputed kernel must be a square matrix, not {rows.count} x {rows.columns}"
            )
        if isinstance(self.gamma, str):
            is_scaled = choice("gamma", self.gamma, ("auto", "scale")) == 1 and 0 < kind < PRECOMPUTED
            spread = rows.columns * (rows.variance() if is_scaled else 1.0)
            gamma = 1 / spread if 0 < spread < np.inf else 1.0
        elif not (gamma := number("gamma", self.gamma)) > 0 and 0 < kind < PRECOMPUTED:
            raise ValueError(f"gamma must be above 0, not {gamma}")
        return kind, whole("degree", self.degree, 0), gamma, number("coef0", self.coef0)

    def _train(
        self,
        rows: Rows,
        y: Doubles | None,
        weights: Array,
        class_weights: Sequence[float] = (),
        seed: int | None = None,
    ) -> dict[str, Any]:
        """With a seed it fits probabilities too."""
        refuse_unless_default(self, "cache_size", "verbose")
        kernel = self._kernel_for(rows)
        c, nu, epsilon = (number(name, getattr(self, name, 0.5)) for name in ("C", "nu", "epsilon"))
        found = _native.train_svm(
            executor(rows.device),
            rows.native(),
            y,
            _native.Kernel(*kernel),
            _native.Formulation(self._type, c, nu, epsilon, class_weights),
            checked_weights(weights, rows.count),
            number("tol", self.tol),
            2**40 if self.max_iter == -1 else whole("max_iter", self.max_iter, 1),
            flag("shrinking", self.shrinking),
            seed is not None,
            seed or 1,
        )
        if len(found["labels"]) == 1:
            raise ValueError("a classifier needs rows of at least two classes, but these have one class")
        if not found["converged"]:
            warnings.warn(
                f"the solver stopped early, with max_iter={self.max_iter}", ConvergenceWarning, stacklevel=3
            )
        self._adopt(Machine.trained(self._type, kernel, rows.columns, found))
        self.n_iter_: Any = int(found["iterations"][0])
        self.fit_status_ = 0 if found["converged"] else 1
        self.shape_fit_ = (rows.count, rows.columns)
        return found

    def _adopt(self, machine: Machine) -> None:
        sign = -1.0 if len(machine.class_sizes) == 2 else 1.0  # scikit-learn favours the second of two
        self._machine = machine
        self.support_ = machine.rows
        self.n_support_ = (
            machine.class_sizes if len(machine.class_sizes) else np.array([len(machine.rows)])
        ).astype(np.int32)
        self.intercept_ = -sign * machine.rho
        self.dual_coef_ = sign * machine.coefficients
        if scipy.sparse.issparse(machine.stored_vectors):
            self.dual_coef_ = scipy.sparse.csr_matrix(self.dual_coef_)

    def _values(self, X: Array) -> Array:
        rows = self._rows(X)
        self._machine.score(rows, values=(values := rows.empty()))
        return values

    @property
    def support_vectors_(self) -> Array:
        """One a row, on the host. Empty with a precomputed kernel."""
        check_is_fitted(self, "_machine")
        is_stored = self._machine.kernel[0] != PRECOMPUTED
        return self._machine.vectors().astype(np.float64) if is_stored else np.empty((0, 0))

    @property
    def coef_(self) -> Array:
        """With the linear kernel, the features' weights: a row for each pair of classes."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available with the linear kernel")
        vectors, machine = self.support_vectors_, self._machine
        if len(machine.class_sizes) <= 2:
            return self.dual_coef_ @ vectors
        ends = np.cumsum(machine.class_sizes)
        # [i, j] is class i's part of its pair with the j-th other class.
        parts = np.array(
            [
                machine.coefficients[:, a:b] @ vectors[a:b]
                for a, b in zip(ends - machine.class_sizes, ends, strict=True)
            ]
        )
        first, second = np.triu_indices(len(ends), 1)
        weights = parts[first, second - 1] + parts[second, first]
        return scipy.sparse.csr_matrix(weights) if scipy.sparse.issparse(vectors) else weights


def _gives_probabilities(estimator: "_Classifier") -> bool:
    if estimator.probability in (False, "deprecated"):
        raise AttributeError("predict_proba is not available when probability=False")
    return True


@dataclass(eq=False, repr=False, kw_only=True)
class _Classifier(ClassifierMixin, _SVM):
    probability: bool | Literal["deprecated"] = False
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None
    decision_function_shape: Literal["ovr", "ovo"] = "ovr"
    break_ties: bool = False
    random_state: int | np.random.RandomState | None = None

    def fit(self, X: Array, y: Array, sample_weight: Array = None) -> Self:
        """Trains a machine for each pair of classes. A class whose rows all have no weight is left out."""
        choice("decision_function_shape", self.decision_function_shape, ("ovr", "ovo"))
        if flag("break_ties", self.break_ties) and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        calibrates = self.probability != "deprecated" and flag("probability", self.probability)
        rows = self._rows(X, fitting=True)
        y = checked_targets(self, y, rows.count)
        classes, numbers = number_classes(y)
        weights, factors = np.ones(len(classes)), []
        if self.class_weight is not None:
            weights = compute_class_weight(self.class_weight, classes=classes, y=y)
            factors = weights.tolist()
        found = self._train(
            rows, numbers, sample_weight, factors, seed_from(self.random_state) if calibrates else None
        )
        present = np.sort(found["labels"])
        self.classes_, self.class_weight_ = classes[present], weights[present]
        self.n_iter_ = found["iterations"][old_pairs(np.argsort(found["labels"]))[0]]
        return self

    def _adopt(self, machine: Machine) -> None:
        super()._adopt(machine)
        self.probA_, self.probB_ = machine.platt.T

    def predict(self, X: Array) -> Array:
        """Each row's class, by the pairs' votes."""
        rows = self._rows(X)
        if self.break_ties and len(self.classes_) > 2:
            return rows.pick(self.classes_, self._decisions(rows).argmax(1))
        self._machine.score(rows, labels=(numbers := rows.empty(whole=True)))
        return rows.pick(self.classes_, numbers)

    def decision_function(self, X: Array) -> Array:
        """With two classes one value a row, and otherwise one a class or, for "ovo", one a pair."""
        return self._decisions(self._rows(X))

    def _decisions(self, rows: Rows) -> Array:
        count = len(self.classes_)
        self._machine.score(rows, values=(values := rows.empty(len(self._machine.rho))))
        if count == 2:
            return -values[:, 0]
        if self.decision_function_shape == "ovo":
            return values
        votes, margins = rows.empty(count), rows.empty(count)
        votes[:] = margins[:] = 0
        for first in range(count - 1):
            own, values = values[:, : count - 1 - first], values[:, count - 1 - first :]
            votes[:, first] += (own >= 0).sum(1)
            votes[:, first + 1 :] += own < 0
            margins[:, first] += own.sum(1)
            margins[:, first + 1 :] -= own
        # Margins settle ties, and never outweigh a vote.
        return votes + margins / (3 * (abs(margins) + 1))

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Array) -> Array:
        """Each class's probability, by Platt's scaling."""
        rows = self._rows(X)
        self._machine.score(rows, probabilities=(shares := rows.empty(len(self.classes_))))
        return shares

    @available_if(_gives_probabilities)
    def predict_log_proba(self, X: Array) -> Array:
        """The logarithms of `predict_proba`."""
        shares = self.predict_proba(X)
        return Rows(shares).library.log(shares)


@dataclass(eq=False, repr=False, kw_only=True)
class SVC(_Classifier):
    """Classification with a cost `C` for each error, as `sklearn.svm.SVC`."""

    C: float = 1.0

    _type = 0


@dataclass(eq=False, repr=False, kw_only=True)
class NuSVC(_Classifier):
    """Classification with at most the share `nu` of errors, as `sklearn.svm.NuSVC`."""

    nu: float = 0.5

    _type = 1

    def fit(self, X: Array, y: Array, sample_weight: Array = None) -> Self:
        """Trains a machine for each pair of classes."""
        refuse_unless_default(self, "class_weight")
        return super().fit(X, y, sample_weight)


@dataclass(eq=False, repr=False, kw_only=True)
class OneClassSVM(OutlierMixin, _SVM):
    """Finds a region that all but the share `nu` of the rows lie in, as `sklearn.svm.OneClassSVM`."""

    nu: float = 0.5

    _type = 2

    def fit(self, X: Array, y: None = None, sample_weight: Array = None) -> Self:
        """Finds the region. `y` is only there for pipelines."""
        self._train(self._rows(X, fitting=True), None, sample_weight)
        return self

    def _adopt(self, machine: Machine) -> None:
        super()._adopt(machine)
        self.offset_ = machine.rho.copy()

    def predict(self, X: Array) -> Array:
        """1 for each row inside the region, and -1 for the others."""
        rows = self._rows(X)
        self._machine.score(rows, labels=(labels := rows.empty(whole=True)))
        return labels

    def decision_function(self, X: Array) -> Array:
        """Above 0 inside the region."""
        return self._values(X)

    def score_samples(self, X: Array) -> Array:
        """`decision_function` plus `offset_`."""
        return self._values(X) + float(self.offset_[0])


@dataclass(eq=False, repr=False, kw_only=True)
class _Regressor(RegressorMixin, _SVM):
    C: float = 1.0

    def fit(self, X: Array, y: Array, sample_weight: Array = None) -> Self:
        """Trains on one target a row."""
        rows = self._rows(X, fitting=True)
        self._train(
            rows, np.ascontiguousarray(checked_targets(self, y, rows.count), np.float64), sample_weight
        )
        return self

    def predict(self, X: Array) -> Array:
        """Each row's value."""
        return self._values(X)


@dataclass(eq=False, repr=False, kw_only=True)
class SVR(_Regressor):
    """Regression that ignores errors up to `epsilon`, as `sklearn.svm.SVR`."""

    epsilon: float = 0.1

    _type = 3


@dataclass(eq=False, repr=False, kw_only=True)
class NuSVR(_Regressor):
    """Regression that chooses its own epsilon, as `sklearn.svm.NuSVR`."""

    nu: float = 0.5

    _type = 4
