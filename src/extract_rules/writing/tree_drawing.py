"""A tree as SVG, laid out by pushing subtrees together until their outlines touch."""

from __future__ import annotations

import textwrap
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field

from markupsafe import Markup

from extract_rules.logic.tree_sketch import SketchNode, TreeSketch
from extract_rules.wording import counted
from extract_rules.writing.markup import tag

_MOST_TESTS_DRAWN = 40
_LINE_CHARACTERS, _MOST_LINES = 24, 6
_CHARACTER_WIDTH, _LINE_HEIGHT, _PADDING = 7.3, 16, 8
_SIBLING_GAP, _LEVEL_GAP, _MARGIN = 14, 38, 2
_SMALLEST_SCALE = 0.7


@dataclass(eq=False)
class _Box:
    node: SketchNode
    lines: list[str]
    caption: str
    depth: int
    children: list[_Box] = field(default_factory=list)
    x: float = 0.0
    """The centre: at first relative to the parent's, then absolute."""
    y: float = 0.0
    outline: list[tuple[float, float]] = field(default_factory=list)
    """How far the subtree reaches to the left and right of this box, level by level."""

    @property
    def width(self) -> float:
        cells = max(len(self.caption) * 0.8, *map(_cells, self.lines))
        return cells * _CHARACTER_WIDTH + 2 * _PADDING

    @property
    def height(self) -> float:
        return (len(self.lines) + bool(self.caption)) * _LINE_HEIGHT + _PADDING + 2


def draw(tree: TreeSketch) -> Markup:
    boxes = _boxes(tree)
    for box in reversed(boxes):
        _fit_children(box)
    width, height = _place(boxes)
    return tag(
        "svg",
        [_branches(box) for box in boxes],
        map(_box, boxes),
        class_="tree",
        role="img",
        aria_label="The decision tree",
        viewBox=f"0 0 {width:.0f} {height:.0f}",
        style=f"max-width:{width:.0f}px;min-width:{width * _SMALLEST_SCALE:.0f}px",
    )


def _boxes(tree: TreeSketch) -> list[_Box]:
    """Breadth first. Past the limit, a box stands for a whole subtree."""
    leaves = [1] * len(tree.nodes)
    for index in reversed(range(len(tree.nodes))):
        leaves[index] = sum(leaves[child] for child in tree.nodes[index].children) or 1
    boxes: list[_Box] = []
    queue: list[tuple[int, _Box | None]] = [(0, None)]
    for index, parent in queue:
        node = tree.nodes[index]
        opened = len(queue) <= 2 * _MOST_TESTS_DRAWN
        text = node.text if opened or not node.children else f"{leaves[index]:,} more leaves"
        lines = textwrap.wrap(text, _LINE_CHARACTERS, max_lines=_MOST_LINES, placeholder=" …")
        caption = counted(node.samples, "example") if node.samples and not node.children else ""
        box = _Box(node, lines or [""], caption, 0 if parent is None else parent.depth + 1)
        boxes.append(box)
        if parent is not None:
            parent.children.append(box)
        if opened:
            queue += [(child, box) for child in node.children]
    return boxes


def _fit_children(box: _Box) -> None:
    box.outline = [(-box.width / 2, box.width / 2)]
    if not box.children:
        return
    left, right = box.children
    facing = zip(left.outline, right.outline, strict=False)
    apart = max(a[1] - b[0] for a, b in facing) + _SIBLING_GAP
    left.x, right.x = -apart / 2, apart / 2
    for level in range(max(len(left.outline), len(right.outline))):
        there = [child for child in box.children if level < len(child.outline)]
        first, last = there[0], there[-1]
        box.outline.append((first.x + first.outline[level][0], last.x + last.outline[level][1]))


def _place(boxes: list[_Box]) -> tuple[float, float]:
    """Make the positions absolute, and return the size of the picture."""
    root = boxes[0]
    root.x = _MARGIN - min(left for left, _ in root.outline)
    tops = [float(_MARGIN)]
    for depth in range(len(root.outline)):
        tallest = max(box.height for box in boxes if box.depth == depth)
        tops.append(tops[-1] + tallest + _LEVEL_GAP)
    for box in boxes:
        box.y = tops[box.depth]
        for child in box.children:
            child.x += box.x
    width = root.x + max(right for _, right in root.outline) + _MARGIN
    return width, tops[-1] - _LEVEL_GAP + _MARGIN


def _branches(box: _Box) -> Iterator[Markup]:
    for child, answer in zip(box.children, ("yes", "no"), strict=False):
        bend = child.y - _LEVEL_GAP * 0.68
        path = f"M{box.x:.1f} {box.y + box.height:.1f}V{bend:.1f}H{child.x:.1f}V{child.y:.1f}"
        yield tag("path", d=path, class_="branch")
        yield tag("text", answer, x=child.x + 5, y=child.y - 8, class_="answer")


def _box(box: _Box) -> Markup:
    rows = [(line, None) for line in box.lines] + [(box.caption, "caption")] * bool(box.caption)
    left = box.x - box.width / 2
    return tag(
        "g",
        tag("title", box.node.text),
        tag(
            "rect", x=left, y=box.y, width=box.width, height=box.height, rx=5, fill=box.node.colour
        ),
        (
            tag("text", line, x=box.x, y=box.y + (row + 1) * _LINE_HEIGHT + 1, class_=style)
            for row, (line, style) in enumerate(rows)
        ),
        class_="node leaf" if box.node.label is not None else "node",
    )


def _cells(line: str) -> float:
    return sum(1.7 if unicodedata.east_asian_width(c) in "WF" else 1 for c in line)
