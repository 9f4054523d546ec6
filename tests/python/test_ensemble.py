"""Forests against scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
import sklearn.ensemble
from gpuml import ensemble, from_sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification, make_friedman1

NAMES = ["RandomForestClassifier", "ExtraTreesClassifier", "RandomForestRegressor", "ExtraTreesRegressor"]


def problem(name):
    if name.endswith("Regressor"):
        x, y = make_friedman1(3001, random_state=1)
    else:
        x, y = make_classification(3001, 10, n_informative=5, n_classes=3, random_state=1)
    x[np.random.default_rng(1).random(x.shape) < 0.02] = np.nan
    return x[:1501], y[:1501], x[1501:], y[1501:]


@pytest.mark.parametrize("name", NAMES)
def test_scores_and_importances_are_scikit_learns_but_for_chance(name):
    x, y, unseen, truth = problem(name)
    ours, theirs = (
        getattr(module, name)(bootstrap=True, oob_score=True, min_samples_leaf=2, random_state=0).fit(x, y)
        for module in (ensemble, sklearn.ensemble)
    )
    assert ours.score(unseen, truth) > theirs.score(unseen, truth) - 0.02
    assert ours.oob_score_ == pytest.approx(theirs.oob_score_, abs=0.03)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=0.03)


@pytest.mark.parametrize("name", NAMES)
def test_a_second_fit_forgets_the_first_ones_out_of_bag_results(name):
    x, y, _, _ = problem(name)
    model = getattr(ensemble, name)(40, bootstrap=True, oob_score=True, random_state=0).fit(x, y)
    model.set_params(oob_score=False).fit(x, y)
    assert [key for key in vars(model) if key.startswith("oob_")] == ["oob_score"]


@pytest.mark.parametrize("name", NAMES)
def test_a_fitted_forest_is_taken_over(name):
    x, y, unseen, _ = problem(name)
    theirs = getattr(sklearn.ensemble, name)(16, max_depth=9, random_state=0).fit(x, y)
    method = "predict" if name.endswith("Regressor") else "predict_proba"
    assert_allclose(getattr(from_sklearn(theirs), method)(unseen), getattr(theirs, method)(unseen), rtol=1e-6)


def test_other_estimators_are_not():
    with pytest.raises(TypeError, match="GradientBoostingRegressor"):
        from_sklearn(sklearn.ensemble.GradientBoostingRegressor())
    with pytest.raises(ValueError, match="not fitted"):
        from_sklearn(sklearn.ensemble.ExtraTreesRegressor())


def test_a_seed_gives_one_forest_on_any_number_of_threads():
    x, y, unseen, _ = problem("Classifier")
    first, second, other = (
        ensemble.BoostedTreesClassifier(5, random_state=seed, n_jobs=jobs).fit(x, y)
        for seed, jobs in ((1, 1), (1, 3), (2, 1))
    )
    assert_array_equal(first.predict_proba(unseen), second.predict_proba(unseen))
    assert not np.array_equal(first.estimator_weights_, other.estimator_weights_)


@pytest.mark.parametrize("chosen", ["from_dtype", ["town"], [1], [False, True]])
def test_a_stump_splits_a_set_of_levels(chosen):
    towns = np.array([*"abcdefgh", None] * 30)
    frame = pd.DataFrame({"noise": np.arange(270) % 7, "town": pd.Categorical(towns)})
    y = np.array([town in ("a", "d", "g", None) for town in towns])
    forest = ensemble.RandomForestClassifier(3, max_depth=1, max_features=None, categorical_features=chosen)
    assert_array_equal(forest.fit(frame, y).predict(frame), y)
    assert_array_equal(
        forest.predict(pd.DataFrame({"noise": [0, 0], "town": ["b", "unseen"]})), [False, True]
    )


def test_a_class_without_weight_keeps_its_column():
    x, y, unseen, _ = problem("Classifier")
    shares = ensemble.ExtraTreesClassifier(5, class_weight={0: 1, 1: 0, 2: 1}).fit(x, y).predict_proba(unseen)
    assert shares.shape == (1500, 3)
    assert not shares[:, 1].any()
    assert_allclose(shares.sum(axis=1), 1)
