"""Times gpuml, PyTorch and scikit-learn on the same scoring inputs, in one run, and prints a table.

    python3 benchmarks/peers/svm.py build/bin/gpuml_bench [WORKLOAD ...]

Each peer's first decision value must equal gpuml's. scikit-learn has one thread and would take hours, so it
scores the first rows only, and its time is scaled up.
"""

import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from common import run_workload
from numpy.typing import NDArray


@dataclass(frozen=True)
class Shape:
    rows: int
    features: int
    vectors: int
    gamma: float


WORKLOADS = {
    "score/fraud": Shape(6_362_620, 10, 1_609, 8.347),
    "score/mid": Shape(1_048_576, 128, 16_384, 1 / 16),
    "score/wide": Shape(262_144, 784, 8_192, 0.01),
}


@dataclass(frozen=True)
class Timing:
    milliseconds: float
    first_value: float


def uniform(seed: int, count: int) -> NDArray[np.float32]:
    """The numbers of uniform() in support/harness.hpp."""
    bits = np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(seed)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    values: NDArray[np.float32] = (bits >> np.uint64(40)).astype(np.float32) * np.float32(2**-24)
    return values


class Problem:
    def __init__(self, shape: Shape) -> None:
        self.gamma = shape.gamma
        self.rows = uniform(1, shape.rows * shape.features).reshape(shape.rows, -1)
        self.vectors = uniform(2, shape.vectors * shape.features).reshape(shape.vectors, -1)
        self.coefficients = 2 * uniform(3, shape.vectors) - 1


def median_time(call: Callable[[], float], runs: int) -> Timing:
    first_value = call()
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        call()
        times.append(1e3 * (time.perf_counter() - start))
    return Timing(statistics.median(times), first_value)


def time_gpuml(program: str, name: str) -> Timing | None:
    result = run_workload(program, name)
    return Timing(result["real_time"], result["first"]) if result else None


def time_pytorch(problem: Problem) -> Timing | None:
    try:
        import torch
    except ImportError:
        return None
    if not torch.cuda.is_available():
        return None
    rows, vectors, coefficients = (
        torch.from_numpy(array).cuda() for array in (problem.rows, problem.vectors, problem.coefficients)
    )
    norms = vectors.square().sum(1)

    def score(x: Any) -> Any:  # noqa: ANN401
        distances = x.square().sum(1, keepdim=True) + norms - 2 * x @ vectors.T
        return (torch.exp(-problem.gamma * distances) * coefficients).sum(1)

    compiled = torch.compile(score, dynamic=False)
    batches = rows.split(2**29 // len(vectors))
    return median_time(lambda: float(torch.cat([compiled(batch) for batch in batches])[0]), 5)


def time_sklearn(problem: Problem) -> Timing:
    from sklearn.svm import SVR

    # A regressor's predictions are its decision values. It is fitted only to be given these arrays.
    vectors = problem.vectors.astype(np.float64)
    model = SVR(gamma=problem.gamma).fit(vectors[:2], [0, 1])
    model.support_vectors_ = vectors
    model.support_ = np.arange(len(vectors), dtype=np.int32)
    model._n_support = np.array([len(vectors)] * 2, dtype=np.int32)
    model._dual_coef_ = problem.coefficients.astype(np.float64)[None, :]
    model._intercept_ = np.zeros(1)
    sample = problem.rows[: 10**9 // (vectors.size + 30 * len(vectors))]
    timing = median_time(lambda: float(model.predict(sample)[0]), 1)
    return Timing(timing.milliseconds * len(problem.rows) / len(sample), timing.first_value)


def main(program: str, names: list[str]) -> None:
    print("| Workload | gpuml, ms | torch.compile, ms | scikit-learn, ms (scaled up) |\n|---|---|---|---|")
    for name in names:
        problem = Problem(WORKLOADS[name])
        timings = [time_gpuml(program, name), time_pytorch(problem), time_sklearn(problem)]
        values = [timing.first_value for timing in timings if timing]
        if not np.allclose(values, values[-1], rtol=1e-3, atol=1e-3):
            sys.exit(f"{name}: the first decision values differ: {values}")
        cells = [f"{timing.milliseconds:,.1f}" if timing else "not run" for timing in timings]
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2:] or list(WORKLOADS))
