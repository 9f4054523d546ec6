"""Times the Python package on CuPy's and PyTorch's arrays beside the same work in C++, and prints a table.

python3 benchmarks/peers/package.py build/bin/gpuml_bench
"""

import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import cupy
import gpuml
import numpy as np
import sklearn.svm
import torch
from common import open_data, run_workload
from forest import load
from numpy.typing import NDArray
from sklearn.datasets import load_svmlight_file
from svm import WORKLOADS, Problem

Array = NDArray[np.float32]


def median_ms(call: Callable[[], object]) -> float:
    times = []
    for _ in range(10):
        start = time.perf_counter()
        call()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[1:])


def regressor_of(problem: Problem) -> gpuml.svm.SVR:
    """The workload's model was never trained, so it comes by way of scikit-learn's attributes."""
    count, features = problem.vectors.shape
    fitted = sklearn.svm.SVR()
    fitted._gamma, fitted.n_features_in_, fitted.support_ = problem.gamma, features, np.arange(count)
    fitted.support_vectors_, fitted.dual_coef_ = problem.vectors, problem.coefficients[None].astype(float)
    fitted.intercept_ = np.zeros(1)
    regressor: gpuml.svm.SVR = gpuml.from_sklearn(fitted)
    return regressor


def report(workload: str, call: Callable[..., object], *arrays: Array) -> None:
    result = run_workload(sys.argv[1], workload)
    if result is None:
        return
    cells = [workload, f"{result['real_time']:.2f}", f"{1.1 * result['real_time'] + 1:.2f}"]
    for to_gpu in (cupy.asarray, partial(torch.tensor, device="cuda")):
        cells.append(f"{median_ms(partial(call, *map(to_gpu, arrays))):.2f}")
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    print("| Workload | C++, ms | Allowed | CuPy | PyTorch |\n|---|---|---|---|---|")
    x, y = load_svmlight_file(open_data("svm/a9a"), dtype=np.float32)
    report("train/a9a-dense", gpuml.svm.SVC(gamma="auto").fit, x.toarray(), y)
    report("train/fashion", gpuml.svm.SVC(C=10, gamma=0.01).fit, *load("fashion")[:2])
    problem = Problem(WORKLOADS["score/mid"])
    report("score/mid", regressor_of(problem).predict, problem.rows)


if __name__ == "__main__":
    main()
