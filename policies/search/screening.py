"""Looking one move ahead for each player, by the rules alone, before a position is searched."""

from typing import Any

from ...envs.core.rng import Rng
from ...envs.core.rules import RUNNING, Record
from ...envs.jit.compiled import jitable
from ...envs.jit.primitives import copy_record
from .evaluations import Scratch, count_wins, list_marked, wins_at_once

_PROBES = 2  # actions that are tried for a threat; one might itself be the only defence


@jitable
def screen_by_trial(rules: Any, state: Record, rng: Rng, scratch: Scratch) -> int:
    """`MoveOrdering.screen`, by playing each action on a copy."""
    if count_wins(rules, state, rng, scratch):
        return 1
    rules.write_mask(state, scratch.mask)
    actions, kept, probes, threat = scratch.actions, 0, 0, -1
    for action in actions[: list_marked(scratch.mask, actions)]:
        if threat >= 0 or probes < _PROBES:
            after = scratch.states[2]
            copy_record(after, state)
            rules.play(after, action, rng)
            if after.end == RUNNING and after.player != state.player:
                probes += 1
                still_open = threat >= 0 and rules.allows(after, threat)
                if still_open and wins_at_once(rules, after, threat, rng, scratch):
                    continue
                if count_wins(rules, after, rng, scratch):
                    threat = int(scratch.mask.argmax())
                    continue
        actions[kept], kept = action, kept + 1
    scratch.mask[:] = 0
    if kept == 0:
        rules.write_mask(state, scratch.mask)
        return -1
    for action in actions[:kept]:
        scratch.mask[action] = 1
    return 0
