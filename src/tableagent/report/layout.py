"""Place a strategy's nodes in rows and route its links between them (Sugiyama's method)."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations, pairwise
from statistics import fmean

from tableagent.records import Diagram, Link

START, END = "START", "END"
LINE_HEIGHT = 12
_GAP = 14
_MARGIN = 10
_SWEEPS = 8


@dataclass(eq=False)
class Box:
    """A node, or a place that a link passes through. `x` and `y` are its centre."""

    width: float
    height: float
    row: int = 0
    x: float = 0
    y: float = 0
    above: list[Box] = field(default_factory=list)
    below: list[Box] = field(default_factory=list)


@dataclass(frozen=True)
class Route:
    link: Link
    boxes: list[Box]
    """From the top down, so from target to source if the link goes back."""
    goes_back: bool
    label: list[str]
    label_box: Box


@dataclass(frozen=True)
class Layout:
    nodes: dict[str, Box]
    routes: list[Route]
    width: float
    height: float


def lay_out(diagram: Diagram) -> Layout:
    ends = [name for link in diagram.links for name in (link.source, link.target)]
    names = dict.fromkeys([START, *diagram.nodes, *ends, END])
    nodes = {name: _node_box(name) for name in names}
    backward = _backward_links(diagram.links, names)
    _assign_rows(nodes, diagram.links, backward)
    routes = [_route(link, nodes, link in backward) for link in diagram.links]

    boxes = dict.fromkeys([*nodes.values(), *(box for route in routes for box in route.boxes)])
    depth = max(box.row for box in boxes)
    rows = _untangle([[box for box in boxes if box.row == row] for row in range(depth + 1)])
    return Layout(nodes, routes, _place_across(rows), _place_down(rows))


def _node_box(name: str) -> Box:
    return Box(56, 22) if name in (START, END) else Box(max(112, 7.6 * len(name) + 24), 40)


def _backward_links(links: Sequence[Link], names: Iterable[str]) -> set[Link]:
    """The links that close a loop, in a depth-first walk."""
    backward: set[Link] = set()
    seen: set[str] = set()

    def walk(path: list[str]) -> None:
        seen.add(path[-1])
        for link in (link for link in links if link.source == path[-1]):
            if link.target in path:
                backward.add(link)
            elif link.target not in seen:
                walk([*path, link.target])

    for name in names:
        if name not in seen:
            walk([name])
    return backward


def _assign_rows(nodes: dict[str, Box], links: Sequence[Link], backward: set[Link]) -> None:
    """Nodes take the even rows, which leaves the odd ones for labels."""
    forward = [(nodes[link.source], nodes[link.target]) for link in links if link not in backward]
    for _ in nodes:
        for source, target in forward:
            target.row = max(target.row, source.row + 2)
    nodes[END].row = max(box.row for name, box in nodes.items() if name != END) + 2


def _route(link: Link, nodes: dict[str, Box], goes_back: bool) -> Route:
    source, target = nodes[link.source], nodes[link.target]
    top, bottom = (target, source) if goes_back else (source, target)
    if top is bottom:
        boxes = [top, Box(0, 0, top.row + 1)]
    else:
        boxes = [top, *(Box(0, 0, row) for row in range(top.row + 1, bottom.row)), bottom]
    for upper, lower in pairwise(boxes):
        upper.below.append(lower)
        lower.above.append(upper)

    label = textwrap.wrap(link.label or "", 16)
    label_box = boxes[-2] if goes_back and top is not bottom else boxes[1]
    label_box.width = 5.6 * max(map(len, label), default=0)
    label_box.height = LINE_HEIGHT * len(label)
    return Route(link, boxes, goes_back, label, label_box)


def _untangle(rows: list[list[Box]]) -> list[list[Box]]:
    """Sort each row by its neighbours' places, down and up in turn; keep the fewest crossings."""
    tried = [rows]
    for sweep in range(_SWEEPS):
        down = sweep % 2 == 0
        rows = [list(row) for row in rows]
        for fixed, row in pairwise(rows if down else rows[::-1]):
            pull = {
                box: fmean([fixed.index(each) for each in box_neighbours] or [place])
                for place, box in enumerate(row)
                for box_neighbours in [box.above if down else box.below]
            }
            if sweep % 4 >= 2:
                row.reverse()  # Ties then fall the other way, which can undo a crossing.
            row.sort(key=pull.__getitem__)
        tried.append(rows)
    return min(tried, key=_crossings)


def _crossings(rows: list[list[Box]]) -> int:
    count = 0
    for upper, lower in pairwise(rows):
        lines = [(at, lower.index(each)) for at, box in enumerate(upper) for each in box.below]
        count += sum((a - c) * (b - d) < 0 for (a, b), (c, d) in combinations(lines, 2))
    return count


def _place_across(rows: list[list[Box]]) -> float:
    for _ in range(_SWEEPS * 3):
        for row in rows + rows[::-1]:
            _pack(row, [fmean([each.x for each in box.above + box.below] or [0]) for box in row])
    boxes = [box for row in rows for box in row]
    left = min(box.x - box.width / 2 for box in boxes) - _MARGIN
    for box in boxes:
        box.x -= left
    return max(box.x + box.width / 2 for box in boxes) + _MARGIN


def _pack(row: list[Box], wanted: list[float]) -> None:
    """Move boxes as near to where they want to be as their order and widths allow."""
    offsets = [0.0]
    for left, right in pairwise(row):
        offsets.append(offsets[-1] + (left.width + right.width) / 2 + _GAP)
    groups: list[list[float]] = []
    for x, offset in zip(wanted, offsets, strict=False):
        groups.append([x - offset])
        while len(groups) > 1 and fmean(groups[-2]) > fmean(groups[-1]):
            groups[-2:] = [groups[-2] + groups[-1]]
    shifts = [fmean(group) for group in groups for _ in group]
    for box, offset, shift in zip(row, offsets, shifts, strict=False):
        box.x = offset + shift


def _place_down(rows: list[list[Box]]) -> float:
    y: float = _MARGIN
    for row in rows:
        height = max((box.height for box in row), default=0)
        for box in row:
            box.y = y + height / 2
            box.height = box.height or height
        labelled = any(box.width for box in row) and row[0].row % 2
        y += height + (16 if labelled else 12)
    return y
