from collections.abc import Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]

def gpu_count() -> int: ...

class Executor:
    def __init__(self, device: int, threads: int, /) -> None: ...

class Rows:
    @overload
    def __init__(self, values: object, /) -> None: ...
    @overload
    def __init__(self, offsets: object, indices: object, values: object, columns: int, /) -> None: ...

class Kernel:
    def __init__(self, type: int, degree: int, gamma: float, coef0: float, /) -> None: ...

class Formulation:
    def __init__(
        self, type: int, c: float, nu: float, epsilon: float, class_weights: Sequence[float], /
    ) -> None: ...

def train_svm(
    executor: Executor,
    x: Rows,
    y: Doubles | None,
    kernel: Kernel,
    formulation: Formulation,
    weights: Doubles | None,
    tolerance: float,
    max_iterations: int,
    shrinking: bool,
    probability: bool,
    seed: int,
) -> dict[str, Any]: ...

class Scorer:
    def __init__(
        self,
        executor: Executor,
        type: int,
        kernel: Kernel,
        vectors: Rows,
        coefficients: Doubles,
        rho: Doubles,
        class_sizes: NDArray[np.int64],
        platt: Doubles,
        /,
    ) -> None: ...
    def predict(
        self, x: Rows, labels: object = None, values: object = None, probabilities: object = None
    ) -> None: ...

class Recipe:
    def __init__(
        self,
        threshold: int,
        criterion: int,
        max_depth: int,
        min_split: int,
        min_leaf: int,
        candidates: int,
        trees: int,
        bootstrap: bool = True,
        rounds: int | None = None,
        rate: float = 1.0,
    ) -> None: ...

class Forest:
    @staticmethod
    def load(path: str, /) -> Forest: ...
    @staticmethod
    def load_treelite(path: str, /) -> Forest: ...
    def save(self, path: str, /) -> None: ...
    def labels(self) -> list[int]: ...
    def importances(self) -> Doubles: ...

def train_forest(
    executor: Executor,
    x: Rows,
    y: Doubles,
    recipe: Recipe,
    weights: Doubles | None,
    categorical: Sequence[int],
    out_of_bag: bool,
    seed: int,
) -> dict[str, Any]: ...

class Predictor:
    def __init__(self, executor: Executor, model: Forest, /) -> None: ...
    def predict(self, x: Rows, labels: object = None, probabilities: object = None) -> None: ...

class Events:
    @overload
    def __init__(self) -> None: ...
    @overload
    def __init__(
        self,
        user_ids: Sequence[str],
        users: NDArray[np.int32],
        item_ids: Sequence[str],
        items: NDArray[np.int32],
        values: NDArray[np.float32],
        times: Doubles,
        /,
    ) -> None: ...

class Settings:
    def __init__(
        self,
        list_size: int,
        shrink: float,
        min_support: int,
        neighbours: int,
        centring: int,
        bias_damping: float,
        damping: float,
        ranking: int,
        implicit: bool,
        half_life: float,
        repeats: bool,
        /,
    ) -> None: ...

class Recommender:
    @staticmethod
    def build(executor: Executor, events: Events, similarity: int, settings: Settings, /) -> Recommender: ...
    @staticmethod
    def load(executor: Executor, path: str, /) -> Recommender: ...
    def save(self, path: str, /) -> None: ...
    def updated(
        self, added: Events, removed: Events, users: Sequence[str], items: Sequence[str], /
    ) -> Recommender: ...
    def lists(
        self, ids: Sequence[str], similar: bool, top: int, allow: Sequence[str] | None, deny: Sequence[str]
    ) -> tuple[NDArray[np.int32], NDArray[np.float32]]: ...
    def predict(self, pairs: Events, /) -> Doubles: ...
    def users(self) -> list[str]: ...
    def items(self) -> list[str]: ...
