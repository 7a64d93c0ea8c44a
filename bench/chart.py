"""Draws docs/cpu.svg from the first table of docs/performance.md."""

from __future__ import annotations

from itertools import dropwhile, takewhile
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
SERIES = {"WGSL": ("This project", "#1f6feb"), "PoCL": ("PoCL", "#d29922"), "lavapipe": ("lavapipe", "#8b949e")}
LEFT, TOP, UNIT, BAR, ROW = 110, 52, 320, 9, 36


def read_table() -> dict[str, dict[str, float]]:
    lines = dropwhile(lambda line: not line.startswith("|"), (DOCS / "performance.md").read_text().splitlines())
    header, _, *rows = (
        [cell.strip() for cell in line.strip("|").split("|")]
        for line in takewhile(lambda line: "**" not in line, lines)
    )
    return {row[0]: dict(zip(header[1:], map(float, row[1:]), strict=True)) for row in rows}


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{words}</text>'


def bar(x: float, y: float, width: float, color: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="{BAR}" fill="{color}"/>'


def draw(table: dict[str, dict[str, float]]) -> str:
    height, ispc = TOP + ROW * len(table), LEFT + UNIT
    parts = ['<rect width="100%" height="100%" fill="white"/>', text(ispc, TOP - 10, "the speed of ISPC", "middle")]
    for index, (label, color) in enumerate(SERIES.values()):
        parts += [bar(LEFT + 110 * index, 10, BAR, color), text(LEFT + 110 * index + 14, 19, label)]
    for row, (name, times) in enumerate(table.items()):
        parts.append(text(LEFT - 8, TOP + ROW * row + 18, name, "end"))
        for index, (column, (_, color)) in enumerate(SERIES.items()):
            parts.append(bar(LEFT, TOP + ROW * row + BAR * index, UNIT * times["ISPC"] / times[column], color))
    parts.append(f'<path d="M{ispc} {TOP - 6}V{height}" stroke="black" stroke-dasharray="4"/>')
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="640" height="{height}" font-family="sans-serif" font-size="13">'
    return "\n".join([opening, *parts, "</svg>\n"])


if __name__ == "__main__":
    (DOCS / "cpu.svg").write_text(draw(read_table()))
