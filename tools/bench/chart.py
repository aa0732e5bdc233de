"""Draws the warm runs in bench.py's --json file as an SVG, on standard output."""

import argparse
import json
from pathlib import Path
from xml.sax.saxutils import escape

# The label, the program and its figure, and the colour.
BARS = [
    ("libtorch", "libtorch", "run_us", "#c4c9d0"),
    ("libtorch in a CUDA graph", "libtorch", "graph_us", "#7d8794"),
    ("aoti-package", "default", "run_us", "#1b6ec2"),
]
WIDTH, LEFT, LONGEST, BAR, GAP, TOP = 720, 130, 500, 16, 16, 56


def label(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(text)}</text>'


def box(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{BAR - 2}" fill="{colour}"/>'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path)
    models = json.loads(parser.parse_args().json.read_text())["models"]
    parts = [label(LEFT, 18, "Warm run, shorter is better; each model has its own scale")]
    x = LEFT
    for name, _, _, colour in BARS:
        parts += [box(x, 28, BAR - 2, colour), label(x + BAR + 3, 40, name)]
        x += 7 * len(name) + 40
    y = TOP
    for model, result in models.items():
        figures = result["figures"]  # A build whose answers failed has none.
        times = [figures.get(program, {}).get(figure, 0) for _, program, figure, _ in BARS]
        parts.append(label(LEFT - 10, y + BAR + 12, model, "end"))
        for time, (_, _, _, colour) in zip(times, BARS, strict=True):
            width = LONGEST * time / max(times)
            text = f"{time:,.{1 if time < 100 else 0}f} µs" if time else "not measured"
            parts += [box(LEFT, y, width, colour), label(LEFT + width + 6, y + 12, text)]
            y += BAR
        y += GAP
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}"', end=" ")
    print('font-family="sans-serif" font-size="13">')
    print(f'<rect width="{WIDTH}" height="{y}" fill="white"/>', *parts, "</svg>", sep="\n")


if __name__ == "__main__":
    main()
