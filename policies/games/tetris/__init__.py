"""Policies for Tetris."""

from collections.abc import Mapping
from typing import Any

POLICIES = {
    "dellacherie": "controllers:Dellacherie",
    "bcts": "controllers:Bcts",
    "dt10": "controllers:Dt10",
    "lookahead": "lookahead:Lookahead",
}
HINT_POLICY = "dt10"


def pretrained_for(options: Mapping[str, Any]) -> str:
    """The strongest agent has a table for each of ten columns. A linear one plays all the rest."""
    width, height = options.get("width", 10), options.get("height", 10)
    return "pretrained" if width == 10 and height in range(10, 100) else "pretrained-any-size"
