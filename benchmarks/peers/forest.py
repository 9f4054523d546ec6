"""Times gpuml and scikit-learn on the forest workloads, in one run, and prints a table.

    python3 benchmarks/peers/forest.py build/bin/gpuml_bench [WORKLOAD ...]

scikit-learn uses every core, except against the one-thread CPU workload. It has no out-of-bag boosting, so
that peer is the formulas of docs/forests.md over its trees, with a thread a tree.
"""

import gzip
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from common import open_data, run_workload
from numpy.typing import NDArray
from sklearn.datasets import load_svmlight_files
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.tree import ExtraTreeClassifier

Matrix = Any
Reals = NDArray[np.float64]
TREES_A_ROUND = 8


@dataclass(frozen=True)
class Job:
    data: str
    rounds: int = 0  # 0: 100 bagged trees
    depth: int | None = None
    threads: int = -1
    predicts: bool = False
    best_of: int = 0  # a random forest of so many trees


WORKLOADS = {
    "forest/20ng-shallow": Job("20ng", 200, 4),
    "forest/20ng-boosted": Job("20ng", 50),
    "forest/reut90-boosted": Job("reut90", 50),
    "forest/20ng-bagged": Job("20ng"),
    "forest/fashion": Job("fashion"),
    "forest/predict": Job("20ng", 50, predicts=True),
    "cpu/forest/webkb": Job("webkb", threads=1),
    "cpu/forest/cover": Job("cover", threads=1, best_of=10),
}


def load(name: str) -> list[Matrix]:
    """Training rows and labels, then test rows and labels."""
    if name == "cover":
        cells = np.loadtxt(open_data("tables/covtype.csv"), delimiter=",", skiprows=1, dtype=np.float32)
        held_out = np.arange(len(cells)) % 5 == 0
        return [
            part
            for rows in (cells[~held_out], cells[held_out])
            for part in (rows[:, :-1].copy(), rows[:, -1])
        ]
    if name != "fashion":
        files = [open_data(f"text/{name}.{part}.svm") for part in ("train", "test")]
        arrays = list(load_svmlight_files(files, dtype=np.float32))
        for x in arrays[::2]:
            x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)
        return arrays
    folder = Path(os.environ.get("GPUML_FASHION_DIR", "/usr/share/datasets/fashion-mnist"))

    def values(file: str, header: int) -> NDArray[np.uint8]:
        return np.frombuffer(gzip.decompress((folder / file).read_bytes()), np.uint8, offset=header)

    arrays = []
    for part in ("train", "t10k"):
        pixels = values(f"{part}-images-idx3-ubyte.gz", 16).reshape(-1, 784)
        arrays += [pixels / np.float32(255), values(f"{part}-labels-idx1-ubyte.gz", 8)]
    return arrays


class BoostedTrees:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.voters: list[tuple[float, ExtraTreeClassifier]] = []

    def fit(self, x: Matrix, y: Reals) -> None:
        self.classes, labels = np.unique(y, return_inverse=True)
        columns = x.tocsc()
        rows = len(labels)
        weights = np.full(rows, 1 / rows)

        def grow(seed: int) -> tuple[ExtraTreeClassifier, NDArray[np.bool_], Reals]:
            counts = np.random.default_rng(seed).multinomial(rows, weights)
            tree = ExtraTreeClassifier(max_depth=self.job.depth, random_state=seed)
            tree.fit(columns, labels, sample_weight=counts)
            return tree, counts == 0, tree.predict_proba(x)

        with ThreadPoolExecutor(TREES_A_ROUND) as pool:
            for first in range(0, self.job.rounds * TREES_A_ROUND, TREES_A_ROUND):
                votes, lead, grown = np.zeros((rows, len(self.classes))), np.zeros(rows), []
                for tree, out, shares in list(pool.map(grow, range(first, first + TREES_A_ROUND))):
                    wrong = shares[out].argmax(1) != labels[out]
                    grown.append((float(np.exp(1 - np.average(wrong, weights=weights[out]))), tree))
                    votes[out] += grown[-1][0] * shares[out]
                    lead[out] += 2 * wrong - 1
                voted = votes.any(1)
                error = np.average(votes[voted].argmax(1) != labels[voted], weights=weights[voted])
                alpha = np.log((1 - error) / error * (len(self.classes) - 1))
                if not 0 < alpha < np.inf:
                    return
                self.voters += [(alpha * weight, tree) for weight, tree in grown]
                weights[lead > 0] *= np.exp(alpha)
                weights /= weights.sum()

    def predict(self, x: Matrix) -> Matrix:
        with ThreadPoolExecutor() as pool:
            votes = sum(pool.map(lambda voter: voter[0] * voter[1].predict_proba(x), self.voters))
        return self.classes[np.argmax(votes, 1)]


def time_sklearn(job: Job) -> tuple[float, float]:
    """Milliseconds, and micro-F1 in percent."""
    x, y, test_x, test_y = load(job.data)
    model = BoostedTrees(job) if job.rounds else ExtraTreesClassifier(n_jobs=job.threads, random_state=0)
    if job.best_of:
        model = RandomForestClassifier(job.best_of, n_jobs=job.threads, random_state=0)
    start = time.perf_counter()
    model.fit(x, y)
    fitted = time.perf_counter()
    predicted = model.predict(test_x)
    seconds = time.perf_counter() - fitted if job.predicts else fitted - start
    return 1e3 * seconds, 100 * float(np.mean(predicted == test_y))


def main(program: str, names: list[str]) -> None:
    print("| Workload | gpuml, ms | Micro-F1 | scikit-learn, ms | Micro-F1 |\n|---|---|---|---|---|")
    for name in names:
        ours = run_workload(program, name)
        cells = f"{ours['real_time']:,.1f} | {ours['micro_f1']:.1f}" if ours else "not run | "
        milliseconds, score = time_sklearn(WORKLOADS[name])
        print(f"| `{name}` | {cells} | {milliseconds:,.0f} | {score:.1f} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2:] or list(WORKLOADS))
