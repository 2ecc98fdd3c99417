"""Sketches as a browser takes them; see assets/sketch.js."""

import base64
import gzip
import json
from collections.abc import Iterable
from typing import Any

from ...envs.rendering.drawing import Shape, Sketch


def shape_json(shape: Shape) -> list[Any]:
    numbers = [round(float(number), 3) for place in shape.points for number in place]
    return [shape.kind, numbers, shape.fill, shape.edge, round(shape.size, 3), shape.text]


def sketch_json(sketch: Sketch) -> dict[str, Any]:
    badge, shapes = (list(map(shape_json, each)) for each in (sketch.badge, sketch.shapes))
    return _frame(sketch, badge, shapes)


class Reel:
    """Many sketches in little room. Each shape is kept once, and the whole is compressed.

    Shapes and frames have a line each, so that a page reads only those that it shows.
    """

    def __init__(self) -> None:
        self._shapes: dict[Shape, int] = {}
        self._frames: list[str] = []

    def __len__(self) -> int:
        return len(self._frames)

    def add(self, sketch: Sketch, label: str = "") -> int:
        """Returns the frame's number."""
        frame = _frame(sketch, self._numbers(sketch.badge), self._numbers(sketch.shapes))
        self._frames.append(_line(frame | {"label": label}))
        return len(self) - 1

    def packed(self) -> str:
        lines = [str(len(self._shapes)), *map(_line, map(shape_json, self._shapes)), *self._frames]
        return base64.b64encode(gzip.compress("\n".join(lines).encode(), 6, mtime=0)).decode()

    def _numbers(self, shapes: Iterable[Shape]) -> list[int]:
        return [self._shapes.setdefault(shape, len(self._shapes)) for shape in shapes]


def _frame(sketch: Sketch, badge: list[Any], shapes: list[Any]) -> dict[str, Any]:
    captions = {"title": sketch.title, "note": sketch.note, "last": sketch.last}
    extent = [round(side, 2) for side in sketch.extent]
    return captions | {"extent": extent, "badge": badge, "shapes": shapes}


def _line(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))
