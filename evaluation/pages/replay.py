"""The page of one game, with a scrubber."""

from collections.abc import Sequence
from pathlib import Path

from ...common.markup import joined, tag
from .document import save_page
from .reels import Reel


def save_replay_page(
    path: Path, title: str, players: Sequence[str], notes: Sequence[str], reel: Reel, fps: float
) -> None:
    head = tag("p", " · ".join(players), class_="muted"), tag("p", " ".join(notes), class_="notice")
    body = joined([*head, tag("div", id="viewer")])
    save_page(path, title, body, {"reel": reel.packed(), "fps": fps}, "viewer", "replay")
