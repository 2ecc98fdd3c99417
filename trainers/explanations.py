"""Why a policy chose a move: its analysis, and a heat map of its candidates."""

import math
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from ..envs.batch import POLICY_STREAM, Batch, as_actions
from ..envs.chance import split_rngs
from ..envs.errors import UsageError
from ..envs.options import whole_number
from ..envs.registry import game_class
from ..envs.state import State
from ..policies.opponent import PolicyOpponent
from ..policies.search.base import Analysis, Effort, Search
from .charts import chart
from .environments import make_batch
from .evaluation import options_for
from .specs import PolicyLike, resolve_policy


def explain(
    game: str,
    policy: PolicyLike,
    env: Mapping[str, Any],
    position: str | None,
    moves: Sequence[str],
    seed: int,
) -> tuple[State, Analysis]:
    """The position after `moves`, given by number or by name, and the policy's decision there."""
    kind = game_class(game)
    with closing(resolve_policy(policy, kind.name)) as player:
        options = options_for(game, player, env, trust=True)
        options |= {"opponent": None, "seat": 0} if kind.players > 1 else {}
        batch = make_batch(kind, 1, options | {"illegal": "raise"})
        batch.seed(batch.everyone, [whole_number("seed", seed, 0)])
        batch.start(batch.everyone, batch.read_position({"position": position}))
        _play_moves(batch, moves)
        state, rngs = batch.states[0], split_rngs(batch.rngs[POLICY_STREAM], batch.everyone)
        player.prepare(batch.game)
        if isinstance(player, Search):
            return state, player.explain(state, rngs)
        started = time.perf_counter()
        actions = PolicyOpponent(player)(batch, batch.everyone, np.ones(1, bool), rngs)
        effort = Effort(decisions=1, seconds=time.perf_counter() - started)
        action = int(as_actions(actions, 1)[0])
        state.result(action)  # refuses an illegal one
        return state, Analysis(action, math.nan, effort, line=[action])


def _play_moves(batch: Batch, moves: Sequence[str]) -> None:
    game = batch.game
    actions = {game.action_name(action).lower(): action for action in range(game.num_actions)}
    actions |= {str(action): action for action in range(game.num_actions)}
    for number, move in enumerate(moves, 1):
        action = actions.get(move.strip().lower())
        if action is None:
            raise UsageError(
                f"move {number}, {move!r:.40}, is no action (0 to {game.num_actions - 1})"
            )
        try:
            batch.step(batch.everyone, np.array([action]))
        except UsageError:
            raise UsageError(f"move {number}, {move}, is illegal") from None
        if batch.over[0]:
            raise UsageError(f"the game is over after move {number}: there is nothing to decide")


def heat_map(state: State, analysis: Analysis) -> np.ndarray | None:
    """The best candidate's value at each cell, NaN elsewhere; `None` if actions are not cells."""
    cells = [(state.game.action_cell(each.action), each.value) for each in analysis.candidates]
    if not any(cell for cell, _ in cells):
        return None
    values = np.full(state.observe().shape[-2:], np.nan)
    for cell, value in cells:
        if cell is not None:
            values[cell] = np.fmax(values[cell], value)
    return values


def save_heat_map(state: State, analysis: Analysis, title: str, path: Path) -> None:
    from ..envs.drawing import PLAYER_COLOURS, RED

    values = heat_map(state, analysis)
    if values is None:
        raise UsageError("there is no heat map: this policy gave no values for cells")
    colours = PLAYER_COLOURS[state.player], PLAYER_COLOURS[1 - state.player]
    with chart(path, title, width=10.5, height=5.6, beside=state.game.draw(state.record)) as axes:
        axes.figure.colorbar(
            axes.imshow(values, cmap="viridis"), label="value for the side to move", shrink=0.8
        )
        for plane, label, colour in zip(
            state.observe(), ("to move", "opponent"), colours, strict=False
        ):
            rows, columns = plane.nonzero()
            axes.scatter(
                columns, rows, 1200 / max(values.shape), colour, edgecolors="k", label=label
            )
        if (chosen := state.game.action_cell(analysis.action)) is not None:
            axes.scatter(
                *chosen[::-1],
                2000 / max(values.shape),
                RED,
                marker="*",
                edgecolors="w",
                label="chosen",
            )
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.02), ncols=3, frameon=False)
        axes.set(xticks=[], yticks=[], facecolor="0.92")
        axes.spines[:].set_visible(False)
