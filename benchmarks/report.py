"""Puts the benchmarks' results into the tables of docs/benchmarks.md, and draws its chart.

    build/bin/gpuml_bench --benchmark_out=results.json
    python3 benchmarks/report.py results.json [MORE.json ...]

A table's row is a workload, its job, gpuml's time, a peer, the peer's time, and their ratio. A peer that is
named like a workload is timed by it too. Other peers' times come from the scripts in peers/, and are kept.
A workload that failed its check gets no time.
"""

import json
import math
import sys
from pathlib import Path
from xml.sax.saxutils import escape

PAGE = Path(__file__).parent.parent / "docs/benchmarks.md"
MILLISECONDS = {"us": 1e-3, "ms": 1.0}


def read_times(paths: list[str]) -> dict[str, str]:
    times = {}
    for path in paths:
        for run in json.loads(Path(path).read_text())["benchmarks"]:
            name = run["name"].split("/iterations")[0]
            if run.get("error_occurred"):
                print(f"{name} failed: {run['error_message']}", file=sys.stderr)
                times[name] = ""
            elif not run.get("skipped"):
                times[name] = as_text(run["real_time"] * MILLISECONDS[run["time_unit"]])
    return times


def as_text(milliseconds: float) -> str:
    if milliseconds < 0.1:
        return f"{1e3 * milliseconds:.0f} us"
    return f"{milliseconds:,.{2 if milliseconds < 1 else 1 if milliseconds < 100 else 0}f} ms"


def as_milliseconds(cell: str) -> float:
    number, unit = cell.split()[:2]
    return float(number.replace(",", "")) * MILLISECONDS[unit]


def chart(bars: list[tuple[str, str, float]]) -> str:
    left, decade, step = 190, 150, 20
    bottom = 50 + step * len(bars)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="860" height="{bottom + 25}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{left}" y="24" font-size="14">Times faster than the peer (* a separate run)</text>',
    ]
    for power in range(4):
        x = left + decade * power
        parts.append(f'<path d="M{x} 40V{bottom}" stroke="#ddd"/>')
        parts.append(f'<text x="{x}" y="{bottom + 15}" text-anchor="middle">{10**power}x</text>')
    for row, (name, peer, ratio) in enumerate(bars):
        y, length = 46 + step * row, decade * math.log10(ratio)
        parts += [
            f'<text x="{left - 8}" y="{y + 11}" text-anchor="end">{name}</text>',
            f'<rect x="{left + min(length, 0):.0f}" y="{y}" width="{abs(length):.0f}" height="14" '
            'fill="#2a78b5"/>',
            f'<text x="{left + max(length, 0) + 6:.0f}" y="{y + 11}">{ratio:,.1f}x {escape(peer)}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])


def main(paths: list[str]) -> None:
    times = read_times(paths)
    lines, bars = PAGE.read_text().splitlines(), []
    for number, line in enumerate(lines):
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        if len(cells) != 6 or not cells[0].startswith("`"):
            continue
        name, peer = cells[0].strip("`"), cells[3].strip("`")
        for column, workload in ((2, name), (4, peer)):
            if workload in times:
                cells[column] = times[workload]
        cells[5] = ""
        if cells[2] and cells[4]:
            ratio = as_milliseconds(cells[4]) / as_milliseconds(cells[2])
            cells[5] = f"{ratio:,.1f}"
            bars.append((name, peer.replace("\\", ""), ratio))
        lines[number] = f"| {' | '.join(cells)} |".replace("  ", " ")
    PAGE.write_text("\n".join(lines) + "\n")
    PAGE.with_suffix(".svg").write_text(chart(bars))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(sys.argv[1:])
