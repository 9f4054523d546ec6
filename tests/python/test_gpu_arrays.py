"""CuPy's and PyTorch's arrays stay on their GPU."""

import os

import numpy as np
import pytest
from gpuml import ensemble, svm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_classification

X, Y = make_classification(2001, 13, n_informative=6, n_classes=3, random_state=1)
X = X.astype(np.float32)


class Library:
    def __init__(self, name):
        self.module = __import__(name) if os.environ.get("GPUML_REQUIRE_GPU") else pytest.importorskip(name)
        self.is_torch = name == "torch"
        if not self.module.cuda.is_available():
            (pytest.fail if os.environ.get("GPUML_REQUIRE_GPU") else pytest.skip)("there is no GPU")

    def to_gpu(self, array):
        return self.module.tensor(array, device="cuda") if self.is_torch else self.module.asarray(array)

    def to_host(self, array):
        return array.cpu().numpy() if self.is_torch and array.is_cuda else array.get()

    def side_stream(self):
        cuda = self.module.cuda
        return cuda.stream(cuda.Stream()) if self.is_torch else cuda.Stream(non_blocking=True)


@pytest.fixture(params=["cupy", "torch"])
def library(request):
    return Library(request.param)


@pytest.mark.parametrize(
    "estimator",
    [
        svm.SVC(probability=True, random_state=1),
        svm.SVR(),
        svm.OneClassSVM(),
        ensemble.RandomForestClassifier(9, random_state=1),
        ensemble.ExtraTreesRegressor(9, random_state=1),
    ],
)
def test_results_are_the_hosts(library, estimator):
    on_host = clone(estimator).fit(X, Y)
    on_gpu = clone(estimator).fit(library.to_gpu(X), library.to_gpu(Y))
    by_columns = library.to_gpu(X.T.copy()).T
    for method in ("predict", "decision_function", "predict_proba", "predict_log_proba"):
        if hasattr(estimator, method):
            expected = getattr(on_host, method)(X)
            assert_allclose(
                library.to_host(getattr(on_host, method)(by_columns)), expected, rtol=1e-4, atol=1e-3
            )
    assert (
        np.isclose(library.to_host(on_gpu.predict(by_columns)), on_host.predict(X), atol=5e-3).mean() > 0.995
    )


def test_rows_are_read_after_the_work_that_makes_them(library):
    model = svm.SVC().fit(X, Y)
    rows, source, slow = (library.to_gpu(array) for array in (0 * X, X, np.eye(4096, dtype=np.float32)))
    model.predict(rows)
    with library.side_stream():
        for _ in range(30):
            slow = slow @ slow
        rows += source * slow[0, 0]
        assert_array_equal(library.to_host(model.predict(rows)), model.predict(X))


def test_other_types_are_read_and_bad_arrays_refused(library):
    whole = (4 * abs(X)).astype(np.uint8)
    model = svm.SVC().fit(whole, np.array(["a", "b", "c"])[Y])
    for dtype in (np.uint8, np.int32, np.float16, np.float64):
        assert_array_equal(model.predict(library.to_gpu(whole.astype(dtype))), model.predict(whole))
    for bad, cause in ((X * np.nan, "row 0"), (X[0], "matrix"), (X[:, :5], "features")):
        with pytest.raises(ValueError, match=cause):
            model.predict(library.to_gpu(bad))
