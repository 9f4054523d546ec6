"""SVMs against scikit-learn's, which are LIBSVM's."""

import numpy as np
import pytest
import scipy.sparse
import sklearn.svm
from gpuml import from_sklearn, svm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


def problem(classes, is_sparse=False):
    """The classes first appear out of order, and are words."""
    x, y = make_classification(
        801, 11, n_informative=6, n_classes=classes, n_clusters_per_class=1, random_state=classes
    )
    x[abs(x) < 0.5] = 0
    words = np.array(list("dbeac"))[np.argsort(np.argsort(np.unique(y, return_index=True)[1]))][y]
    x = scipy.sparse.csr_matrix(x) if is_sparse else x
    return x[:401], words[:401], x[401:]


def dense(matrix):
    return matrix.toarray() if scipy.sparse.issparse(matrix) else matrix


def by_training_row(fitted):
    coefficients = np.zeros((fitted.dual_coef_.shape[0], fitted.shape_fit_[0]))
    coefficients[:, fitted.support_] = dense(fitted.dual_coef_)
    return coefficients


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(("name", "given"), [("SVC", {"class_weight": {"b": 3}}), ("NuSVC", {"nu": 0.7})])
def test_classifiers_match(name, given, classes, kernel, is_sparse):
    x, y, unseen = problem(classes, is_sparse)
    ours, theirs = (
        getattr(module, name)(kernel=kernel, tol=1e-6, **given).fit(x, y) for module in (svm, sklearn.svm)
    )
    assert_array_equal(ours.classes_, theirs.classes_)
    assert (ours.predict(unseen) != theirs.predict(unseen)).sum() <= 1
    assert abs(ours.n_support_ - theirs.n_support_).sum() <= 3
    assert_allclose(ours.intercept_, theirs.intercept_, atol=5e-3)
    assert_allclose(by_training_row(ours), by_training_row(theirs), atol=5e-3 * abs(theirs.dual_coef_).max())
    assert_array_equal(dense(ours.support_vectors_), dense(x[ours.support_]))
    if kernel == "linear":
        assert_allclose(dense(ours.coef_), dense(theirs.coef_), atol=5e-3)
    ours.decision_function_shape = theirs.decision_function_shape = "ovo"
    assert_allclose(ours.decision_function(unseen), theirs.decision_function(unseen), atol=5e-3)


@pytest.mark.parametrize("name", ["SVR", "NuSVR", "OneClassSVM"])
def test_the_other_types_match(name):
    x, _, unseen = problem(2)
    ours, theirs = (
        getattr(module, name)().fit(x, np.sin(x[:, 0]) + x[:, 1]) for module in (svm, sklearn.svm)
    )
    assert abs(len(ours.support_) - len(theirs.support_)) <= max(3, 0.02 * len(theirs.support_))
    assert_allclose(ours.intercept_, theirs.intercept_, atol=5e-3)
    method = "score_samples" if name == "OneClassSVM" else "predict"
    assert_allclose(getattr(ours, method)(unseen), getattr(theirs, method)(unseen), atol=5e-3)


def test_a_kernel_may_be_a_matrix_or_a_function():
    x, y, unseen = problem(3)
    expected = sklearn.svm.SVC(gamma=1 / 11).fit(x, y).predict(unseen)
    assert_array_equal(
        svm.SVC(kernel="precomputed").fit(rbf_kernel(x), y).predict(rbf_kernel(unseen, x)), expected
    )
    assert_array_equal(svm.SVC(kernel=rbf_kernel).fit(x, y).predict(unseen), expected)


@pytest.mark.parametrize("classes", [2, 5])
def test_probabilities_differ_only_by_their_folds(classes):
    x, y, unseen = problem(classes)
    ours, theirs = (module.SVC(probability=True, random_state=0).fit(x, y) for module in (svm, sklearn.svm))
    assert abs(ours.predict_proba(unseen) - theirs.predict_proba(unseen)).mean() < 0.02
    assert not hasattr(svm.SVC(), "predict_proba")


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(
    "theirs",
    [
        sklearn.svm.SVC(probability=True),
        sklearn.svm.SVC(kernel="sigmoid", gamma=0.01, break_ties=True),
        sklearn.svm.NuSVC(kernel="poly", nu=0.3, coef0=1),
        sklearn.svm.SVR(kernel="linear"),
        sklearn.svm.NuSVR(),
        sklearn.svm.OneClassSVM(),
    ],
)
def test_a_fitted_svm_is_taken_over(theirs, classes, is_sparse):
    x, y, unseen = problem(classes, is_sparse)
    ours = from_sklearn(theirs.fit(x, np.unique(y, return_inverse=True)[1]))
    for method in ("predict", "decision_function", "predict_proba", "score_samples"):
        assert hasattr(ours, method) == hasattr(theirs, method)
        if hasattr(theirs, method):
            expected = getattr(theirs, method)(unseen)
            # scikit-learn's old LIBSVM iterates towards two classes' probabilities, which have a closed form.
            bound = 2.5e-3 if (method, classes) == ("predict_proba", 2) else 1e-5
            assert np.linalg.norm(getattr(ours, method)(unseen) - expected) <= bound * np.linalg.norm(
                expected
            )


def test_awkward_arrays_give_the_plain_result():
    x, y, unseen = problem(3)
    expected = svm.SVC().fit(x, y).decision_function(unseen)
    rows, columns = np.nonzero(x[:, ::-1])
    halves = (
        np.repeat(x[rows, 10 - columns] / 2, 2),
        np.repeat(10 - columns, 2),
        2 * scipy.sparse.csr_matrix(x).indptr,
    )
    for awkward in (np.asfortranarray(x), x[::-1].copy()[::-1], x.tolist(), scipy.sparse.csr_matrix(halves)):
        assert_allclose(svm.SVC().fit(awkward, y).decision_function(unseen), expected, atol=5e-3)


def test_stopping_early_warns():
    x, y, _ = problem(2)
    with pytest.warns(ConvergenceWarning):
        assert svm.SVC(max_iter=3).fit(x, y).fit_status_ == 1
