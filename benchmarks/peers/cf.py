"""Times gpuml's neighbour lists beside a peer's, on the same ratings, in one run, and prints a table.

    python3 benchmarks/peers/cf.py build/bin/gpuml_bench [WORKLOAD ...]

On a GPU the peer is PyTorch's int8 product of the ratings made dense, and a top-k. On the CPU it is SciPy's
sparse product and a top-k, on one thread. The sum of all the lists' similarities must equal gpuml's.
"""

import os
import sys
import tempfile
import time
from typing import Any

import numpy as np
import scipy.sparse
from common import run_workload

WORKLOADS = ["cf/ml10m", "cf/netflix", "cf/ml25m", "cpu/cf/ml10m"]
LIST_SIZE = 75
Ratings = Any


def time_scipy(ratings: Ratings) -> tuple[float, float]:
    """Milliseconds, and the sum of the similarities."""
    start = time.perf_counter()
    by_item = ratings.T.tocsr()
    norms = np.sqrt(np.asarray(by_item.power(2).sum(1), np.float32).ravel()).clip(1e-30)
    total = 0.0
    for first in range(0, len(norms), 1024):
        block = (
            (by_item[first : first + 1024] @ ratings).toarray() / norms[first : first + 1024, None] / norms
        )
        np.fill_diagonal(block[:, first:], 0)
        best = np.take_along_axis(block, np.argpartition(-block, LIST_SIZE)[:, :LIST_SIZE], 1)
        total += float(np.sort(best).sum(dtype=np.float64))
    return 1e3 * (time.perf_counter() - start), total


def time_pytorch(ratings: Ratings) -> tuple[float, float]:
    import torch

    users = torch.from_numpy(ratings.tocoo().row).cuda()
    items = torch.from_numpy(ratings.indices).cuda()
    halves = torch.from_numpy(2 * ratings.data).cuda()
    width, height = (-(-size // 128) * 128 for size in ratings.shape)

    def build() -> float:
        dense = torch.zeros(height, width, dtype=torch.int8, device="cuda")
        dense[items, users] = halves.to(torch.int8)
        scales = (
            torch.zeros(height, device="cuda").index_add_(0, items, halves * halves).clamp_(min=1).rsqrt()
        )
        sums = []
        for first in range(0, height, 4096):
            block = torch._int_mm(dense[first : first + 4096], dense.T) * scales
            block[:, first:].diagonal().zero_()
            sums.append((block.topk(LIST_SIZE).values * scales[first : first + 4096, None]).double().sum())
        return float(sum(sums))

    build()
    start = time.perf_counter()
    total = build()
    return 1e3 * (time.perf_counter() - start), total


def main(program: str, names: list[str]) -> None:
    print("| Workload | gpuml, ms | Peer, ms |\n|---|---|---|")
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["GPUML_RATINGS_COPY"] = folder
            ours = run_workload(program, name)
            if not ours:
                continue
            arrays = (("values", np.float32), ("indices", np.int32), ("offsets", np.int64))
            ratings = scipy.sparse.csr_matrix(
                tuple(np.fromfile(f"{folder}/{file}", kind) for file, kind in arrays)
            )
        milliseconds, total = (time_scipy if name.startswith("cpu/") else time_pytorch)(ratings)
        if abs(total / ours["score_sum"] - 1) > 1e-5:
            sys.exit(f"{name}: the sums of the similarities differ: {total} and {ours['score_sum']}")
        print(f"| `{name}` | {ours['real_time']:,.1f} | {milliseconds:,.1f} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2:] or WORKLOADS)
