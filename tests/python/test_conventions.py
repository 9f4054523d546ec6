"""The estimators work wherever scikit-learn's do."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn.ensemble
import sklearn.svm
from gpuml import ensemble, svm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils._test_common.instance_generator import PER_ESTIMATOR_XFAIL_CHECKS
from sklearn.utils.estimator_checks import parametrize_with_checks

KINDS = [getattr(module, name) for module in (svm, ensemble) for name in module.__all__]


def twin_of(kind):
    return getattr(sklearn.svm, kind.__name__, None) or getattr(sklearn.ensemble, kind.__name__, None)


def expected_failures(estimator):
    """Those of scikit-learn's own estimator, and those that docs/python.md lists."""
    failures = dict(PER_ESTIMATOR_XFAIL_CHECKS.get(twin_of(type(estimator)), {}))
    if type(estimator).__module__ == ensemble.__name__:
        for layout in ("dense", "sparse"):
            failures[f"check_sample_weight_equivalence_on_{layout}_data"] = (
                "repeats draw other random numbers"
            )
        if hasattr(estimator, "min_weight_fraction_leaf"):
            failures["check_class_weight_classifiers"] = "it sets min_weight_fraction_leaf"
    return failures


@parametrize_with_checks(
    [kind(n_estimators=10) if kind.__module__ == ensemble.__name__ else kind() for kind in KINDS],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if twin_of(kind)])
def test_parameters_have_scikit_learns_names_and_defaults(kind):
    ours = inspect.signature(kind).parameters
    for name, theirs in inspect.signature(twin_of(kind)).parameters.items():
        assert ours[name].kind == theirs.kind
        assert theirs.default in (ours[name].default, "deprecated")


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (svm.SVC, "cache_size", 1000),
        (svm.SVC, "kernel", "cubic"),
        (svm.SVC, "C", -1),
        (svm.SVC, "gamma", 0),
        (svm.SVR, "verbose", True),
        (svm.NuSVC, "class_weight", "balanced"),
        (ensemble.RandomForestClassifier, "max_leaf_nodes", 10),
        (ensemble.RandomForestClassifier, "class_weight", "balanced_subsample"),
        (ensemble.RandomForestRegressor, "criterion", "poisson"),
        (ensemble.ExtraTreesRegressor, "monotonic_cst", np.ones(4)),
        (ensemble.ExtraTreesClassifier, "max_features", 1.5),
        (ensemble.ExtraTreesClassifier, "categorical_features", [4]),
        (ensemble.BoostedTreesClassifier, "n_estimators", 0),
    ],
)
def test_a_parameter_that_cannot_be_used_is_named(kind, name, value):
    with pytest.raises(ValueError, match=f"(?i){name}"):
        kind(**{name: value}).fit(*load_iris(return_X_y=True))


def test_a_search_over_a_pipeline_runs_in_two_processes():
    x, y = load_iris(return_X_y=True)
    grid = {"svc__C": [0.01, 1, 30], "svc__gamma": [0.1, 2]}
    ours, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), module.SVC()), grid, n_jobs=jobs).fit(x, y)
        for module, jobs in ((svm, 2), (sklearn.svm, 1))
    )
    np.testing.assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])


def test_calibration_gives_scikit_learns_probabilities():
    x, y = load_iris(return_X_y=True)
    ours, theirs = (CalibratedClassifierCV(module.SVC(tol=1e-5)).fit(x, y) for module in (svm, sklearn.svm))
    np.testing.assert_allclose(ours.predict_proba(x), theirs.predict_proba(x), atol=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_frames_keep_their_names_and_models_their_results(kind):
    x, y = load_iris(return_X_y=True, as_frame=True)
    fitted = clone(kind()).fit(x, y)
    assert list(fitted.feature_names_in_) == list(x.columns)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(x), fitted.predict(x))
    with pytest.raises(ValueError, match="feature names"):
        fitted.predict(pd.DataFrame(x.to_numpy(), columns=x.columns[::-1]))
