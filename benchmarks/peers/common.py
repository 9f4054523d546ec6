"""What the peer scripts share: running one of gpuml's workloads, and finding its data."""

import json
import lzma
import os
import subprocess
from pathlib import Path
from typing import IO


def run_workload(program: str, name: str) -> dict[str, float] | None:
    """Its counters and its `real_time` in milliseconds, or None where it cannot run."""
    command = [program, f"--benchmark_filter=^{name}/", "--benchmark_format=json"]
    result: dict[str, float] = json.loads(subprocess.check_output(command))["benchmarks"][0]
    return None if result.get("skipped") else result


def open_data(name: str) -> IO[bytes]:
    path = Path(os.environ.get("GPUML_DATA_DIR", "../shared/data"), name)
    return path.open("rb") if path.exists() else lzma.open(f"{path}.xz")
