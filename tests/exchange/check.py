"""Holds gpuml's ONNX and Treelite files to the libraries that read and write them.

It works in the current folder, with the gpuml command on the path.
"""

import subprocess
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import onnx
import onnxruntime
import treelite
import xgboost
from numpy.typing import NDArray
from sklearn import ensemble

Reals = NDArray[Any]
CATEGORIES = [1, 2]


def made_up(rows: int, seed: int, levels: int) -> tuple[Reals, Reals]:
    """Rows with missing values, two categories and values on thresholds, and a signal."""
    draw = np.random.default_rng(seed)
    x = draw.standard_normal((rows, 5)).astype(np.float32)
    x[:, 1] = draw.integers(6, size=rows)
    x[:, 2] = draw.integers(levels, size=rows)
    x[:, 3] = draw.integers(-4, 5, size=rows) / (2 if seed == 0 else 4)
    signal = x[:, 0] + x[:, 1] % 2 + x[:, 2] % 3 + x[:, 3] + 0.3 * draw.standard_normal(rows)
    gaps = draw.random(x.shape) < 0.1
    x[gaps] = np.nan
    return x, signal + 2 * gaps[:, 0]


X, SIGNAL = made_up(1500, 0, 70)
TEST, _ = made_up(500, 1, 80)
TARGETS = {0: np.exp(SIGNAL / 4), 2: (SIGNAL > 1.5).astype(int), 4: np.digitize(SIGNAL, [0, 1.5, 3])}


def gpuml(*words: str) -> None:
    subprocess.run(["gpuml", *words], check=True, stdout=subprocess.DEVNULL)


def predicted(model: str, classes: int) -> Reals:
    """A column of values, or each class's probabilities."""
    options = ["--probabilities"] if classes else []
    gpuml("forest-predict", *options, "--label", "none", "test.npy", model, "out")
    found = np.loadtxt("out", skiprows=1 if classes else 0, ndmin=2)
    return found[:, 1:] if classes else found


def agree(name: str, found: Reals, expected: Reals) -> None:
    found, expected = found.reshape(len(TEST), -1), expected.reshape(len(TEST), -1)
    width = min(found.shape[1], expected.shape[1])  # a binary model may give its second class alone
    np.testing.assert_allclose(found[:, -width:], expected[:, -width:], rtol=2e-5, atol=2e-6, err_msg=name)


def check_exports(name: str, model: str, classes: int) -> None:
    expected = predicted(model, classes)
    gpuml("forest-convert", model, "export.onnx")
    onnx.checker.check_model("export.onnx", full_check=True)
    results = onnxruntime.InferenceSession("export.onnx").run(None, {"X": TEST})
    agree(f"{name} in ONNX Runtime", results[-1], expected)
    if classes:
        agree(f"{name}'s labels", expected[np.arange(len(TEST)), results[0]], expected.max(axis=1))
    gpuml("forest-convert", model, "export.tl")
    agree(
        f"{name} in Treelite", treelite.gtil.predict(treelite.Model.deserialize("export.tl"), TEST), expected
    )
    gpuml("forest-convert", "export.tl", "back.forest")
    agree(f"{name}, there and back", predicted("back.forest", classes), expected)


def check_own_forests() -> None:
    for classes, options in [
        (2, "--threshold binned --trees 7"),
        (4, "--method bagged --trees 7 --min-leaf 4"),
        (4, "--threshold best --rounds 3 --max-depth 5"),
        (0, "--regression --threshold best --trees 7"),
    ]:
        np.save("train.npy", np.column_stack([TARGETS[classes], X]))
        gpuml("forest-train", *options.split(), "--categorical", "3,4", "train.npy", "own")
        check_exports(options, "own", classes)


def check_import(name: str, theirs: treelite.Model, expected: Reals, classes: int) -> None:
    theirs.serialize("theirs.tl")
    agree(name, predicted("theirs.tl", classes), expected)
    check_exports(name, "theirs.tl", classes)


def check_scikit_learn() -> None:
    for classes, model in [
        (4, ensemble.RandomForestClassifier(7, min_samples_leaf=3, random_state=0)),
        (2, ensemble.ExtraTreesClassifier(7, random_state=0)),
        (0, ensemble.RandomForestRegressor(7, random_state=0)),
        (4, ensemble.HistGradientBoostingClassifier(max_iter=6)),
    ]:
        model.fit(X, TARGETS[classes])
        expected = model.predict_proba(TEST) if classes else model.predict(TEST)
        check_import(type(model).__name__, treelite.sklearn.import_model(model), expected, classes)


def check_xgboost() -> None:
    kinds = {"feature_types": ["q", "c", "c", "q", "q"], "enable_categorical": True}
    for classes, settings in [
        (2, {"objective": "binary:logistic"}),
        (4, {"objective": "multi:softprob", "num_class": 4}),
        (0, {"objective": "reg:squarederror"}),
        (0, {"objective": "count:poisson"}),
    ]:
        booster = xgboost.train(settings, xgboost.DMatrix(X, TARGETS[classes], **kinds), 8)
        expected = booster.predict(xgboost.DMatrix(TEST, **kinds))
        check_import(f"XGBoost {settings}", treelite.frontend.from_xgboost(booster), expected, classes)


def check_lightgbm() -> None:
    for classes, settings in [
        (2, {"objective": "binary", "sigmoid": 0.7}),
        (4, {"objective": "multiclass", "num_class": 4}),
        (4, {"objective": "multiclassova", "num_class": 4}),
        (0, {"objective": "regression", "boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.6}),
    ]:
        rows = lightgbm.Dataset(X, TARGETS[classes], categorical_feature=CATEGORIES)
        booster = lightgbm.train({**settings, "verbose": -1, "min_data_per_group": 5}, rows, 8)
        theirs = treelite.frontend.from_lightgbm(booster)
        check_import(f"LightGBM {settings}", theirs, booster.predict(TEST), classes)


def check_refusals() -> None:
    complete = np.nan_to_num(X)
    for model, cause in [
        (ensemble.RandomForestRegressor(2).fit(complete, complete[:, :2]), "2 targets"),
        (ensemble.IsolationForest(n_estimators=2).fit(complete), "exponential_standard_ratio"),
    ]:
        Path("odd.tl").write_bytes(treelite.sklearn.import_model(model).serialize_bytes())
        result = subprocess.run(["gpuml", "forest-convert", "odd.tl", "odd.forest"], capture_output=True)
        assert result.returncode == 1 and cause in result.stderr.decode(), result


if __name__ == "__main__":
    np.save("test.npy", TEST)
    check_own_forests()
    check_scikit_learn()
    check_xgboost()
    check_lightgbm()
    check_refusals()
    print("All agree")
