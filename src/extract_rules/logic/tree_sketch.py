"""A single tree in words, as a rule keeps it to be drawn."""

from __future__ import annotations

from dataclasses import dataclass

CLASS_COLOURS = ("#fde3c8", "#d3e5f8", "#d5efd9", "#ecdcf5", "#fbf1bd", "#f9d9df", "#d2efee")
"""Pale enough for black text, and told apart by their labels as well."""


@dataclass(frozen=True)
class SketchNode:
    """A test with its `yes` and `no` children, or a leaf with the index of its class."""

    text: str
    samples: int
    children: tuple[int, ...] = ()
    label: int | None = None

    @property
    def colour(self) -> str:
        return "#ffffff" if self.label is None else CLASS_COLOURS[self.label % len(CLASS_COLOURS)]


@dataclass(frozen=True)
class TreeSketch:
    """Node 0 is the root, and children follow their parent."""

    nodes: tuple[SketchNode, ...]
