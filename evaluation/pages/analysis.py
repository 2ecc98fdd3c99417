"""The page of `analyze`: each decision's heat map and candidates, and its tree to step through."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...common.markup import Html, joined, table, tag
from ...envs.core.game import game_of, picture_of
from ...envs.core.state import State
from ...envs.rendering import colours
from ...envs.rendering.drawing import Canvas, Sketch
from ...envs.rendering.picture import Move, Picture, Scene
from ...policies.search.base import Analysis
from ...policies.search.trees import Node
from ..explanations import HeatMap, heat_map
from ..search_trees import positions, signed, tree_extent
from .document import save_page
from .reels import Reel

_SHOWN_CANDIDATES = 8
_SHADES = ("#440154", "#414487", "#2a788e", "#22a884", "#7ad151", "#fde725")  # viridis
_BOUND = "#d5d8dd"


class Decision(NamedTuple):
    analysis: Analysis
    summary: dict[str, Any]  # as `analyze --json` gives it


def save_analysis_page(path: Path, scene: Scene, decisions: Sequence[Decision]) -> None:
    picture, reel, shown = picture_of(game_of(scene.state)), Reel(), []
    for analysis, summary in decisions:
        sketch = picture.sketch(scene._replace(aim=analysis.action))
        heat = reel.add(_with_heat(sketch, heat_map(scene.state, analysis)))
        shown.append({"heat": heat, "first": len(reel), "tree": summary["tree"]})
        for each in _tree_sketches(picture, scene, analysis.tree) if analysis.tree else ():
            reel.add(each)
    summaries = [decision.summary for decision in decisions]
    body = joined([_comparison(summaries), tag("div", *map(_section, summaries), class_="columns")])
    title = f"{scene.state.game.name}: {' and '.join(each['policy'] for each in summaries)}"
    save_page(path, title, body, {"reel": reel.packed(), "decisions": shown}, "analysis")


def _tree_sketches(picture: Picture, scene: Scene, root: Node) -> Iterator[Sketch]:
    path = list[State]()
    for depth, node, state in positions(root, scene.state):
        path[depth:] = [state]
        if node.action is None:
            yield picture.sketch(scene)
        elif node.step is None or "outcome" in node.notes:
            yield picture.sketch(Scene(state, Move(path[-2], node.action)))
        else:
            yield picture.sketch(Scene(state, aim=node.action))._replace(last=node.name or "")


def _with_heat(sketch: Sketch, heat: HeatMap | None) -> Sketch:
    """Values are written out, times 100. Bounds cannot be ranked, so they get no colour."""
    if heat is None:
        return sketch
    canvas, low, high = Canvas(), np.nanmin(heat.values), np.nanmax(heat.values)
    for row, column in np.argwhere(~np.isnan(heat.values)).tolist():
        value, is_bound = heat.values[row, column], bool(heat.is_bound[row, column])
        shade = round((value - low) / (high - low) * (len(_SHADES) - 1)) if high > low else -1
        canvas.square(row, column, _BOUND if is_bound else _SHADES[shade], 0.8)
        ink = colours.WHITE if 0 <= shade < 3 and not is_bound else colours.BLACK
        canvas.text(row, column, f"{'≤' * is_bound}{100 * value:z.0f}", ink, 0.32)
    return sketch._replace(shapes=[*sketch.shapes, *canvas.shapes])


def _comparison(summaries: Sequence[dict[str, Any]]) -> Html:
    counts = [key for key in ("nodes", "cutoffs", "depth") if any(each[key] for each in summaries)]
    rows = [
        [each["policy"], each["action_name"], _value(each["value"])]
        + [f"{each[key]:,}" for key in counts]
        for each in summaries
    ]
    columns = ("policy", "plays", ">value", *(f">{key}" for key in counts))
    return tag("div", table("Values are for the side to move", columns, rows), class_="wide")


def _section(summary: dict[str, Any]) -> Html:
    candidates = sorted(summary["candidates"][:_SHOWN_CANDIDATES], key=lambda each: -each["value"])
    keys = [key for key in dict.fromkeys(k for each in candidates for k in each) if key != "action"]
    rows = [[_value(each.get(key, "")) for key in keys] for each in candidates]
    caption = f"{len(candidates)} of {len(summary['candidates'])} candidates"
    key = "Values x 100, and corners around the move chosen. ≤ marks a bound."
    values = [
        tag("div", class_="heat"),
        tag(
            "div",
            tag("p", key if summary["heat_map"] else "", class_="muted"),
            table(caption, [f">{key}" for key in keys], rows) if rows else "",
            class_="wide",
        ),
    ]
    line = " → ".join(summary["line_names"] or [summary["action_name"]])
    expected = tag("p", f"The expected line of play: {line}", class_="line")
    parts = [tag("h2", summary["policy"]), expected, tag("div", *values, class_="pair")]
    if summary["tree"]:
        note = f"Values are for the side to move at the root. {tree_extent(summary)}"
        parts += [
            tag("h3", "The tree"),
            tag("p", note, class_="muted"),
            tag("div", class_="search"),
        ]
    return tag("section", *parts, class_="decision")


def _value(value: Any) -> str:
    if isinstance(value, float):
        return signed(value).removeprefix("+")
    return "" if value is None else str(value)
