"""An SVG chart of the median against the graph's size, for four everyday operations."""

import math
from collections.abc import Iterator
from html import escape

from scripts.benchmark.reads import SPAWN
from scripts.benchmark.results import Results, peers
from scripts.benchmark.servers import MMS

PANELS = ("create_entities", "open_nodes", "search_nodes", SPAWN)
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00")
DASHES = ("none", "7 3", "2 3", "9 3 2 3", "4 4")
LEFT, TOP, BOTTOM, WIDTH, HEIGHT, GAP = 70, 70, 55, 170, 240, 45


def chart(results: Results) -> str:
    figures = [f for f in results.figures if f.operation in PANELS and not f.problem]
    servers = [MMS, *peers(figures)]
    powers = [math.log10(f.median) for f in figures if f.server in servers] or [-3]
    decades = range(math.floor(min(powers)), math.floor(max(powers)) + 2)
    width, height = LEFT + len(PANELS) * (WIDTH + GAP), TOP + HEIGHT + BOTTOM
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" role="img" '
        'font-family="sans-serif" font-size="12" fill="#333">',
        "<title>Median time by the number of entities</title>",
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
        _text(width / 2, height - 10, "Entities. Median time; lower is better. Log scales."),
    ]
    for index, server in enumerate(servers):
        x = LEFT + index * 130
        parts += [_line([(x, 20), (x + 34, 20)], index), _text(x + 44, 24, server, "start")]
    for power in decades:
        label = f"{10.0**power:g} s" if power >= 0 else f"{10.0 ** (power + 3):g} ms"
        parts.append(_text(LEFT - 12, _y(power, decades) + 4, label, "end"))
    for index, operation in enumerate(PANELS):
        parts += _panel(results, operation, servers, LEFT + index * (WIDTH + GAP), decades)
    return "\n".join([*parts, "</svg>\n"])


def _panel(
    results: Results, operation: str, servers: list[str], left: int, decades: range
) -> Iterator[str]:
    sizes = results.sizes
    span = math.log(sizes[-1] / sizes[0]) or 1
    across = {size: left + WIDTH * math.log(size / sizes[0]) / span for size in sizes}
    yield _text(left + WIDTH / 2, TOP - 14, operation)
    for power in decades:
        yield f'<path d="M{left} {_y(power, decades):.0f}h{WIDTH}" stroke="#ddd"/>'
    for size, x in across.items():
        yield _text(x, TOP + HEIGHT + 18, f"{size:,}")
    for index, server in enumerate(servers):
        medians = {x: results.median(size, server, operation) for size, x in across.items()}
        yield _line([(x, _y(math.log10(m), decades)) for x, m in medians.items() if m], index)


def _y(power: float, decades: range) -> float:
    return TOP + HEIGHT * (decades[-1] - power) / (len(decades) - 1)


def _line(points: list[tuple[float, float]], series: int) -> str:
    colour, dashes = COLOURS[series % len(COLOURS)], DASHES[series % len(DASHES)]
    path = " ".join(f"{x:.0f},{y:.0f}" for x, y in points)
    dots = "".join(f'<circle cx="{x:.0f}" cy="{y:.0f}" r="3" fill="{colour}"/>' for x, y in points)
    style = f'fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}"'
    return f'<polyline points="{path}" {style}/>{dots}'


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(text)}</text>'
