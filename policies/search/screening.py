"""What can be told of a position from the rules alone, in a few passes over its actions."""

from typing import Any

from ...envs.chance import Rng
from ...envs.compiled import jitable
from ...envs.game import RUNNING, Record, utility
from ...envs.primitives import copy_record
from .heuristics import Scratch, list_marked
from .playouts import count_wins

_PROBES = 2  # actions after which every reply is tried; one might itself be the only defence


@jitable
def screen(rules: Any, state: Record, rng: Rng, scratch: Scratch) -> int:
    """Mark in `scratch.mask` the actions worth searching. Returns 1 or -1 if the result is known.

    They are those that win at once, if any do; else those not seen to let the opponent win at once;
    else all.
    """
    if count_wins(rules, state, rng, scratch):
        return 1
    rules.write_mask(state, scratch.mask)
    after, actions = scratch.states[2], scratch.actions
    kept, probes, threat = 0, 0, -1
    for place in range(list_marked(scratch.mask, actions)):
        loses = False
        if threat >= 0 or probes < _PROBES:
            copy_record(after, state)
            rules.play(after, actions[place], rng)
            if after.end == RUNNING and after.player != state.player:
                if threat < 0:
                    probes, loses = probes + 1, count_wins(rules, after, rng, scratch) > 0
                    threat = scratch.mask.argmax() if loses else -1
                elif rules.allows(after, threat):
                    rules.play(after, threat, rng)
                    loses = after.end != RUNNING and utility(after, state.player) < 0
        if not loses:
            actions[kept], kept = actions[place], kept + 1
    scratch.mask[:] = 0
    if kept == 0:
        rules.write_mask(state, scratch.mask)
        return -1
    for action in actions[:kept]:
        scratch.mask[action] = 1
    return 0
