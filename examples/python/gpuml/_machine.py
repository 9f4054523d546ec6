"""A fitted SVM in LIBSVM's conventions, with its classes ascending as in scikit-learn."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from . import _native
from ._arrays import Array, Doubles, Rows, executor

KERNELS = ("linear", "poly", "rbf", "sigmoid", "precomputed")
PRECOMPUTED = KERNELS.index("precomputed")


@dataclass(eq=False)
class Machine:
    type: int  # as LIBSVM's -s
    kernel: tuple[int, int, float, float]  # as its -t, -d, -g and -r
    columns: int
    rows: NDArray[np.int32]  # of the support vectors, in training
    stored_vectors: Array
    coefficients: Doubles
    rho: Doubles
    class_sizes: NDArray[np.int64]
    platt: Doubles  # a and b for each pair
    order: NDArray[np.intp] | None = None  # of stored_vectors, which a fit does not stop to move
    scorers: dict[int | None, _native.Scorer] = field(default_factory=dict)

    @classmethod
    def trained(
        cls, type: int, kernel: tuple[int, int, float, float], columns: int, found: dict[str, Any]
    ) -> Self:
        rows, vectors = found["rows"], found["vectors"]
        if kernel[0] == PRECOMPUTED:
            vectors = None
        elif isinstance(vectors, tuple):
            vectors = scipy.sparse.csr_matrix(vectors, shape=(len(rows), columns))
        coefficients = found["coefficients"].reshape(max(len(found["labels"]) - 1, 1), len(rows))
        platt = found["platt"].reshape(-1, 2)
        machine = cls(
            type, kernel, columns, rows, vectors, coefficients, found["rho"], found["class_sizes"], platt
        )
        if len(found["labels"]) > 0:
            machine._sort_classes(np.argsort(found["labels"]))
        return machine

    def _sort_classes(self, old: NDArray[np.intp]) -> None:
        """Class i was old[i]. A pair whose classes change places changes its sign."""
        starts = np.concatenate([[0], np.cumsum(self.class_sizes)])
        blocks = []
        for new, own in enumerate(old):
            others = np.delete(old, new)
            block = self.coefficients[others - (others > own), starts[own] : starts[own + 1]]
            is_turned = (others > own) != (np.arange(len(others)) >= new)
            blocks.append(block * np.where(is_turned, -1.0, 1.0)[:, None])
        self.coefficients = np.hstack(blocks)
        self.order = np.concatenate([np.arange(starts[own], starts[own + 1]) for own in old])
        self.rows, self.class_sizes = self.rows[self.order], self.class_sizes[old]
        pairs, signs = old_pairs(old)
        self.rho = self.rho[pairs] * signs
        if len(self.platt) > 0:
            self.platt = np.column_stack([self.platt[pairs, 0], self.platt[pairs, 1] * signs])

    def vectors(self) -> Array:
        """With a precomputed kernel, each picks its own column."""
        if self.kernel[0] == PRECOMPUTED:
            count = len(self.rows)
            parts = (np.ones(count), self.rows, np.arange(count + 1))
            return scipy.sparse.csr_matrix(parts, shape=(count, self.columns))
        return self.stored_vectors if self.order is None else self.stored_vectors[self.order]

    def score(self, rows: Rows, **outputs: Array) -> None:
        if rows.device not in self.scorers:
            arrays = (self.coefficients.ravel(), self.rho, self.class_sizes, self.platt.ravel())
            model = (self.type, _native.Kernel(*self.kernel), Rows(self.vectors()).native(), *arrays)
            self.scorers[rows.device] = _native.Scorer(executor(rows.device), *model)
        lent = {name: rows.lend(array) for name, array in outputs.items()}
        self.scorers[rows.device].predict(rows.native(), **lent)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"scorers": {}}


def old_pairs(old: NDArray[np.intp]) -> tuple[NDArray[np.intp], Doubles]:
    """Each pair's earlier number, and -1 if its classes have changed places."""
    first, second = (old[side] for side in np.triu_indices(len(old), 1))
    low, high = np.minimum(first, second), np.maximum(first, second)
    return low * (2 * len(old) - low - 3) // 2 + high - 1, np.where(first < second, 1.0, -1.0)
