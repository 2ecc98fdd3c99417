"""Why a policy chose a move: its analysis, and a heat map of its candidates."""

import math
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..common.charts import chart
from ..common.errors import UsageError
from ..common.options import whole_number
from ..envs.core.batch import POLICY_STREAM
from ..envs.core.game import game_of, picture_of
from ..envs.core.rng import make_rngs, split_rngs
from ..envs.core.state import State
from ..envs.rendering.colours import RED
from ..envs.rendering.controls import actions_by_name, plain_name
from ..policies.policy import Policy
from ..policies.search.base import Analysis, Search, SearchStats
from .replays.live_game import LiveGame
from .replays.notation import split_moves


def explain(live: LiveGame, policy: Policy, seed: int, tree_size: int = 0) -> Analysis:
    """The policy's decision in the live's position; with that many nodes of its tree, if any."""
    if live.over:
        raise UsageError(f"the game is over after move {live.moves}: there is nothing to decide")
    stream = make_rngs([whole_number("seed", seed, 0)], POLICY_STREAM)
    state, rngs = live.state, split_rngs(stream, np.arange(1))
    policy.prepare(live.game)
    if isinstance(policy, Search):
        return policy.explain(state, rngs, tree_size)
    started = time.perf_counter()
    action = live.ask(policy, rngs)
    stats = SearchStats(decisions=1, seconds=time.perf_counter() - started)
    state.result(action)  # refuses an illegal one
    return Analysis(action, math.nan, stats, line=[action])


def play_moves(live: LiveGame, moves: Sequence[str]) -> None:
    """Play moves that are given by number or by name."""
    actions = actions_by_name(live.game)
    for number, move in enumerate(split_moves(",".join(moves), actions), 1):
        action = actions.get(plain_name(move))
        if action is None:
            last = live.game.num_actions - 1
            raise UsageError(f"move {number}, {move!r:.40}, is no action (0 to {last})")
        if live.over:
            raise UsageError(f"the game is over before move {number}, {move}")
        if not live.allows(action):
            raise UsageError(f"move {number}, {move}, is illegal")
        live.move(action)


class HeatMap(NamedTuple):
    values: np.ndarray  # [height, width] of the best candidate at each cell; NaN where none is
    is_bound: np.ndarray  # where the true value may be lower, by any amount


def heat_map(state: State, analysis: Analysis) -> HeatMap | None:
    """`None` if actions are not cells."""
    shape = state.observe().shape[-2:]
    heat = HeatMap(np.full(shape, np.nan), np.zeros(shape, bool))
    for each in sorted(analysis.candidates, key=lambda each: (each.value, not each.is_bound)):
        if (cell := state.game.action_cell(each.action)) is not None:
            heat.values[cell], heat.is_bound[cell] = each.value, each.is_bound
    return None if np.isnan(heat.values).all() else heat


def save_heat_map(state: State, analysis: Analysis, title: str, path: Path) -> None:
    """Only values get a colour. Bounds cannot be ranked, so they are written out instead."""
    if (heat := heat_map(state, analysis)) is None:
        raise UsageError("there is no heat map: this policy gave no values for cells")
    values, is_bound = heat
    if is_bound.any():
        title += "\n≤ is only a bound: the search cut that move off"
    with chart(path, title, width=10.5, height=5.6, beside=state.game.draw(state.record)) as axes:
        scale = {"vmin": np.nanmin(values), "vmax": np.nanmax(values)}
        painted = axes.imshow(np.where(is_bound, np.nan, values), cmap="viridis", **scale)
        axes.figure.colorbar(painted, label="value for the side to move", shrink=0.8)
        for row, column in zip(*is_bound.nonzero(), strict=True):
            text, size = f"≤\n{values[row, column]:z.2f}", min(10, 85 / max(values.shape))
            axes.text(column, row, text, ha="center", va="center", fontsize=size)
        sides = {"to move": state.player, "opponent": 1 - state.player}
        sides = sides if state.game.players == 2 else {}  # one player's planes are no stones
        for plane, (label, player) in zip(state.observe(), sides.items(), strict=False):
            rows, columns = plane.nonzero()
            colour, marker = picture_of(game_of(state)).looks[player]
            look = {"c": colour, "marker": marker, "edgecolors": "k"}
            axes.scatter(columns, rows, 1200 / max(values.shape), label=label, **look)
        if (chosen := state.game.action_cell(analysis.action)) is not None:
            look = {"c": RED, "marker": "*", "edgecolors": "w"}
            axes.scatter(*chosen[::-1], 2000 / max(values.shape), label="chosen", **look)
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.02), ncols=3, frameon=False)
        axes.set(xticks=[], yticks=[], facecolor="0.92")
        axes.spines[:].set_visible(False)
