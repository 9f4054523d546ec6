"""Draws the sweeps of docs/benchmarks.md, from the points that they print.

build/bin/gpuml_bench --benchmark_filter=^sweep/ 2> points.txt
python3 benchmarks/plot_sweeps.py points.txt
"""

import math
import re
import sys
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"
POINT = re.compile(r"^sweep/(\w+): (.+?) +(\S+) +\S+ ms +(\S+) ps", re.MULTILINE)
COLUMNS, WIDTH, HEIGHT = 3, 290, 130
PLOT_HEIGHT = 78
STEEPEST = 1.5

Series = list[tuple[float, float]]


def brief(number: float) -> str:
    if number >= 1e6:
        return f"{number / 1e6:.3g}M"
    return f"{number / 1e3:.3g}k" if number >= 1e4 else f"{number:.4g}"


def panel(name: str, series: Series) -> list[str]:
    """Points are evenly spaced. Costs are on a log scale, with the highest at the top."""
    costs = [cost for _, cost in series]
    decades = math.log10(max(costs) / min(costs))
    step = PLOT_HEIGHT / max(decades, 1)
    places = [
        (20 + 240 * i / max(len(costs) - 1, 1), 28 + step * math.log10(max(costs) / cost))
        for i, cost in enumerate(costs)
    ]
    parts = [
        f'<text x="10" y="15" font-size="12">{name}: {brief(min(costs))} to {brief(max(costs))} ps</text>',
        '<path d="M10 110H270" stroke="#ccc"/>',
    ]
    for i, ((point, cost), (x, y)) in enumerate(zip(series, places, strict=True)):
        if i > 0:
            colour = "#c62828" if cost > STEEPEST * costs[i - 1] else "#2a78b5"
            last_x, last_y = places[i - 1]
            parts.append(f'<path d="M{last_x:.0f} {last_y:.0f}L{x:.0f} {y:.0f}" stroke="{colour}"/>')
        parts.append(f'<circle cx="{x:.0f}" cy="{y:.0f}" r="2"/>')
        if len(series) <= 9 or i % 2 == 0:
            parts.append(f'<text x="{x:.0f}" y="121" text-anchor="middle">{brief(point)}</text>')
    return parts


def chart(sweep: dict[str, Series]) -> str:
    height = HEIGHT * math.ceil(len(sweep) / COLUMNS)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{COLUMNS * WIDTH}" height="{height}" '
        'font-family="sans-serif" font-size="9" stroke-width="1.5">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for i, (name, series) in enumerate(sweep.items()):
        place = f"translate({WIDTH * (i % COLUMNS)} {HEIGHT * (i // COLUMNS)})"
        lines.append(f'<g transform="{place}">{"".join(panel(name, series))}</g>')
    return "\n".join([*lines, "</svg>\n"])


def main(path: str) -> None:
    sweeps: dict[str, dict[str, Series]] = {}
    for sweep, name, point, cost in POINT.findall(Path(path).read_text()):
        sweeps.setdefault(sweep, {}).setdefault(name, []).append((float(point), float(cost)))
    for sweep, series in sweeps.items():
        (DOCS / f"sweep-{sweep}.svg").write_text(chart(series))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
