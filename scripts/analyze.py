"""`gridplay analyze`."""

import argparse
import math
import re
from dataclasses import asdict
from typing import Any

from ..common.errors import UsageError
from ..common.files import output_file
from ..common.options import whole_number
from ..common.paths import short_names
from ..envs.core.state import State
from ..evaluation.explanations import explain, heat_map, play_moves, save_heat_map
from ..evaluation.pages.analysis import Decision, save_analysis_page
from ..evaluation.pages.document import SUFFIXES
from ..evaluation.search_trees import signed, tree_extent, tree_json, tree_lines
from ..policies.search.base import Analysis
from .flags import add_html_argument
from .sources import Source, add_source_arguments
from .ui.console import print_table

_SHOWN_CANDIDATES = 10
_TREE_SIZE, _MAX_TREE_SIZE = 2000, 100_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser, "its last decision")
    parser.add_argument("policy", metavar="POLICY", help="a policy spec, such as alphabeta:depth=4")
    text = "play these first, by number or name"
    parser.add_argument("--moves", default="", metavar="A,B,...", help=text)
    text = "draw the candidates' values into this file"
    parser.add_argument("--heatmap", metavar="PNG", help=text)
    parser.add_argument("--tree", action="store_true", help="give the tree that was searched")
    text = f"the most nodes of it to keep (default {_TREE_SIZE:,})"
    parser.add_argument("--tree-size", type=int, default=_TREE_SIZE, metavar="N", help=text)
    text = "a second policy for the same position, such as minimax beside alphabeta"
    parser.add_argument("--compare", metavar="POLICY", help=text)
    add_html_argument(parser, "the heat map and the tree")


def run(args: argparse.Namespace) -> dict[str, Any]:
    moves = [move for move in re.split("[,;\uff0c]", args.moves) if move.strip()]
    picture = None if args.heatmap is None else output_file(args.heatmap, "chart")
    page = None if args.html is None else output_file(args.html, "page", *SUFFIXES)
    size = whole_number("--tree-size", args.tree_size, 1, _MAX_TREE_SIZE)
    size *= bool(args.tree or page)
    specs, seed = [args.policy, *filter(None, [args.compare])], args.seed or 0
    with Source(args) as source:
        policies, replay = list(map(source.policy, specs)), source.replay
        live = source.start(seed, at=replay.last_decision if replay else 0)
        played = replay.actions[live.moves :][:1] if replay and not moves else []
        play_moves(live, moves)
        state, analyses = live.state, [explain(live, each, seed, size) for each in policies]
    if args.tree and analyses[0].tree is None:
        searches = "greedy, minimax, alphabeta, mcts, expectimax and a run with simulations"
        raise UsageError(f"{args.policy} gives no tree; {searches} do")
    name, decisions = state.game.action_name, list(map(_decision, specs, [state] * 2, analyses))
    if picture is not None:
        title = f"{args.policy} plays {name(analyses[0].action)}"
        save_heat_map(state, analyses[0], title, picture)
    if page is not None:
        named = [
            each | {"policy": name}
            for each, name in zip(decisions, short_names(specs), strict=True)
        ]
        save_analysis_page(page, live.scene, list(map(Decision, analyses, named)))
    return {
        "position": state.to_text(),
        **decisions[0],
        "moves": live.moves,
        "played": played[0] if played else None,
        "played_name": name(played[0]) if played else None,
        "compared": decisions[1] if args.compare else None,
        "html": args.html,
    }


def _decision(spec: str, state: State, analysis: Analysis) -> dict[str, Any]:
    name, heat, tree = state.game.action_name, heat_map(state, analysis), analysis.tree
    nodes = [node for _, node in tree.walk()] if tree else []
    return {
        "policy": spec,
        "action": analysis.action,
        "action_name": name(analysis.action),
        "value": _known(analysis.value),
        **{key: value for key, value in asdict(analysis.stats).items() if key != "decisions"},
        "line": analysis.line,
        "line_names": list(map(name, analysis.line)),
        "candidates": [
            {"action": each.action, "name": name(each.action), "value": each.value, **each.notes}
            for each in analysis.candidates
        ],
        "heat_map": None
        if heat is None
        else [list(map(_known, row)) for row in heat.values.tolist()],
        "heat_map_bounds": None if heat is None else heat.is_bound.tolist(),
        "tree": tree and tree_json(tree, state),
        "tree_nodes": len(nodes),
        "tree_truncated": any(node.is_truncated for node in nodes),
    }


def _known(value: float) -> float | None:
    return None if math.isnan(value) else value


def show(result: dict[str, Any]) -> None:
    print(result["position"])
    _show_decision(result, with_tree=not result["html"])
    if other := result["compared"]:
        print(f"\n{other['policy']}, in the same position")
        _show_decision(other | {"played": None}, with_tree=not result["html"])
        rows = [
            [each["policy"], each["action_name"], _cell("value", each["value"])]
            + [f"{each[name]:,}" for name in ("nodes", "cutoffs")]
            for each in (result, other)
        ]
        print_table("\nCompared", ("policy", "plays", ">value", ">nodes", ">cutoffs"), rows)
    if result["html"]:
        print(f"Wrote {result['html']}")


def _show_decision(result: dict[str, Any], with_tree: bool) -> None:
    value = result["value"]
    worth = "" if value is None else f", worth {signed(value)} to the side to move"
    print(f"Plays {result['action_name']} (action {result['action']}){worth}")
    if result["played"] is not None:
        print(f"Move {result['moves'] + 1} of the replay was {result['played_name']}")
    if len(result["line"]) > 1:
        print("Expects", ", ".join(result["line_names"]))
    counted = ("nodes", "cutoffs", "simulations")
    work = [f"{result[name]:,} {name}" for name in counted if result[name]]
    work += [f"depth {result['depth']}"] if result["depth"] else []
    print("Took", ", ".join([*work, f"{1000 * result['seconds']:,.1f} ms"]), end="\n\n")
    if candidates := result["candidates"][:_SHOWN_CANDIDATES]:
        columns = list(dict.fromkeys(key for each in candidates for key in each))
        rows = [[_cell(key, each.get(key, "")) for key in columns] for each in candidates]
        title = f"The best {len(candidates)} of {len(result['candidates'])} candidates"
        title += ", as far as bounds can tell" * ("bound" in columns)
        print_table(title, [f">{column}" for column in columns], rows)
    if result["heat_map"]:
        print("Values x 100" + "; <N is at most N" * any(map(any, result["heat_map_bounds"])))
        for row in zip(result["heat_map"], result["heat_map_bounds"], strict=True):
            print("".join(f"{text:>5}" for text in map(_heat_cell, *row)))
    if result["tree"] and with_tree:
        print(f"\nThe tree, with values for the side to move at its root. {tree_extent(result)}")
        print(*tree_lines(result["tree"]), sep="\n")


def _heat_cell(value: float | None, is_bound: bool) -> str:
    return "." if value is None else f"{'<' * is_bound}{100 * value:z.0f}"


def _cell(key: str, value: Any) -> str:
    if key == "value":
        return "" if value is None else signed(value)
    return f"{value:z.4g}" if isinstance(value, float) else str(value)
