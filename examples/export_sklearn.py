"""Exports a scikit-learn Pipeline(StandardScaler(), SVC()) as a LIBSVM model and a range file.

Run as a script, it fits one on the wine data and writes it, with the data and its own predictions:

    python3 export_sklearn.py FOLDER
    gpuml svm-predict --range FOLDER/wine.range FOLDER/wine.csv FOLDER/wine.model predictions.txt
"""

import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from sklearn.datasets import load_wine
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC


def words(values: Iterable[float]) -> str:
    return " ".join(f"{value:.17g}" for value in values)


def range_text(scaler: StandardScaler) -> str:
    """Standardising maps [mean - deviation, mean + deviation] onto [-1, 1]."""
    count = scaler.n_features_in_
    means = scaler.mean_ if scaler.with_mean else np.zeros(count)
    scales = scaler.scale_ if scaler.with_std else np.ones(count)
    lines = [f"{j + 1} {words([means[j] - scales[j], means[j] + scales[j]])}" for j in range(count)]
    return "\n".join(["x", "-1 1", *lines, ""])


def model_text(svc: SVC) -> str:
    """For an SVC fitted on dense rows, with integer labels and a built-in kernel."""
    # With two classes, scikit-learn publishes LIBSVM's values negated.
    sign = -1 if len(svc.classes_) == 2 else 1
    lines = [
        "svm_type c_svc",
        f"kernel_type {'polynomial' if svc.kernel == 'poly' else svc.kernel}",
        f"degree {svc.degree}",
        f"gamma {svc._gamma:.17g}",
        f"coef0 {svc.coef0:.17g}",
        f"nr_class {len(svc.classes_)}",
        f"total_sv {len(svc.support_)}",
        f"rho {words(-sign * svc.intercept_)}",
        f"label {words(svc.classes_)}",
        f"nr_sv {words(svc.n_support_)}",
        "SV",
    ]
    for coefficients, vector in zip(sign * svc.dual_coef_.T, svc.support_vectors_, strict=True):
        items = " ".join(f"{j + 1}:{value:.17g}" for j, value in enumerate(vector))
        lines.append(f"{words(coefficients)} {items}")
    return "\n".join([*lines, ""])


def export(pipeline: Pipeline, model_path: Path, range_path: Path) -> None:
    range_path.write_text(range_text(pipeline[0]))
    model_path.write_text(model_text(pipeline[1]))


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    x, y = load_wine(return_X_y=True)
    for name, labels in (("wine", y), ("wine_binary", (y == 1).astype(int))):
        pipeline = make_pipeline(StandardScaler(), SVC()).fit(x[::4], labels[::4])
        export(pipeline, folder / f"{name}.model", folder / f"{name}.range")
        np.savetxt(folder / f"{name}.csv", np.column_stack([labels, x]), fmt="%.17g", delimiter=",")
        np.savetxt(folder / f"{name}.expected", pipeline.predict(x), fmt="%d")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
