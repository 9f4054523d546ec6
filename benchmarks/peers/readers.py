"""Times gpuml's readers beside scikit-learn's and pandas's, on one thread and the same files.

python3 benchmarks/peers/readers.py build/bin/gpuml_bench
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import pandas
from common import run_workload
from sklearn.datasets import load_svmlight_file


def main(program: str) -> None:
    folder = Path(program).parent.parent
    peers: dict[str, Callable[[], object]] = {
        "read/libsvm": lambda: load_svmlight_file(str(folder / "rows.libsvm")),
        "read/csv": lambda: pandas.read_csv(folder / "rows.csv", header=None),
    }
    print("| Workload | gpuml, ms | Peer, ms |\n|---|---|---|")
    for name, read in peers.items():
        ours = run_workload(program, name) or {}
        seconds = []
        for _ in range(3):
            start = time.perf_counter()
            read()
            seconds.append(time.perf_counter() - start)
        print(f"| `{name}` | {ours['real_time']:,.1f} | {1e3 * sorted(seconds)[1]:,.1f} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
