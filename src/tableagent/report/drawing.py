"""A strategy as Mermaid text or an SVG picture."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from markupsafe import Markup

from tableagent.records import Diagram, Link, Step
from tableagent.report.layout import END, LINE_HEIGHT, START, Box, Layout, Route, lay_out
from tableagent.report.path import links_taken
from tableagent.report.templating import render

_ARROW = 6


def mermaid(diagram: Diagram) -> str:
    # Numbered, since a node's own name may be a Mermaid keyword such as `end`.
    ids = {name: f"n{number}" for number, name in enumerate(diagram.nodes, 1)}
    lines = ["flowchart TD", f"{START}([start])"]
    lines += [f"{key}[{_quote(name)}]" for name, key in ids.items()] + [f"{END}([finish])"]
    for link in diagram.links:
        arrow = f"-.->|{_quote(link.label)}|" if link.label else "-->"
        lines.append(f"{ids.get(link.source, START)} {arrow} {ids.get(link.target, END)}")
    return "\n    ".join(lines) + "\n"


def _quote(text: str) -> str:
    return '"' + re.sub(r"[^\w ,.'?()-]", lambda found: f"#{ord(found[0])};", text) + '"'


def svg(
    diagram: Diagram,
    steps: Sequence[Step] = (),
    *,
    running: Sequence[str] | None = None,
    panels: str | None = None,
) -> Markup:
    """Draw a strategy, and the way that `steps` took through it.

    `running` names the nodes at work in a run that hasn't ended. `panels` leads the ids of the
    elements that a click on a node opens.
    """
    layout = _layout(tuple(diagram.nodes), tuple(diagram.links))
    taken = links_taken(diagram, steps, running or (), ended=running is None)
    return render(
        "graph.html",
        name=diagram.name,
        layout=layout,
        lines=[(route, *_trace_out(route), taken[route.link]) for route in layout.routes],
        reached={name for link in taken for name in (link.source, link.target)},
        steps=steps,
        running=running or (),
        panels=panels,
        line_height=LINE_HEIGHT,
    )


@lru_cache(maxsize=32)
def _layout(nodes: tuple[str, ...], links: tuple[Link, ...]) -> Layout:
    return lay_out(Diagram(name="", nodes=list(nodes), links=list(links)))


def _trace_out(route: Route) -> tuple[str, str]:
    """The SVG paths of a link's line and its arrowhead."""
    top, *between, bottom = route.boxes
    start = _port(top, route.boxes[1], top.below), top.y + top.height / 2
    if route.link.source == route.link.target:
        x, y = start
        reach = bottom.y - bottom.height / 2 + 4
        line = f"M{x - 8:.1f} {y}C{x - 14:.1f} {reach} {x + 8:.1f} {reach} {x + 8:.1f} {y + _ARROW}"
        return line, _arrowhead(x + 8, y, -1)

    points = [start]
    for box in between:
        points += [(box.x, box.y - box.height / 2), (box.x, box.y + box.height / 2)]
    points.append((_port(bottom, between[-1], bottom.above), bottom.y - bottom.height / 2))
    heading = -1 if route.goes_back else 1
    *points, (x, y) = points[::heading]
    points.append((x, y - heading * (_ARROW - 1)))
    return _smooth(points), _arrowhead(x, y, heading)


def _port(node: Box, neighbour: Box, neighbours: list[Box]) -> float:
    """Where a link meets a node: as straight below or above as leaves room for the others."""
    order = sorted(neighbours, key=lambda box: box.x)
    reach = node.width / 2 - 14
    spacing = min(14, 2 * reach / len(order))
    place = order.index(neighbour)
    least = node.x - reach + spacing * place
    most = node.x + reach - spacing * (len(order) - 1 - place)
    return min(max(neighbour.x, least), most)


def _smooth(points: list[tuple[float, float]]) -> str:
    """A curve that rounds off the corners of a line through the points."""
    (x, y), *_, (last_x, last_y) = points
    path = f"M{x:.1f} {y:.1f}"
    for (x, y), (next_x, next_y) in pairwise(points[1:]):
        path += f"Q{x:.1f} {y:.1f} {(x + next_x) / 2:.1f} {(y + next_y) / 2:.1f}"
    return f"{path}L{last_x:.1f} {last_y:.1f}"


def _arrowhead(x: float, y: float, heading: int) -> str:
    return f"M{x:.1f} {y:.1f}l-3.5 {-heading * _ARROW}h7z"
