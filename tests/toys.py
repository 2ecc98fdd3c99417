"""Tiny plain-Python games whose answers can be worked out by hand."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from gymnasium import spaces

import gridplay


class OneHot(gridplay.View):
    def space(self, game):
        return spaces.MultiBinary((1, 1, game.pile + 1))

    def write(self, rules, state, player, out):
        out[0, 0, state.left] = 1


@dataclass
class NimRules(gridplay.Rules):
    pile: int

    def start(self, state, rng):
        state.left = self.pile

    def allows(self, state, action):
        return action < state.left

    def play(self, state, action, rng):
        state.left -= action + 1
        if state.left == 0:
            state.end, state.score = 1, 1 - 2 * state.player
            return 1.0
        if action != 2:
            state.player = 1 - state.player
        return 0.0


class Nim(gridplay.Game):
    """Take one, two or three; whoever takes the last wins. Taking three earns another turn."""

    name = "nim"
    players = 2
    repeated_turns = True
    ends: ClassVar = {1: "took_last"}
    fields: ClassVar = {"left": np.int64}
    views: ClassVar = {"board": OneHot()}
    num_actions = 3

    pile: int = gridplay.option(11, "counters at the start", 1, 30)

    def make_rules(self):
        return NimRules(self.pile)


@dataclass
class LadderRules(gridplay.Rules):
    pile: int

    def start(self, state, rng):
        state.left = self.pile

    def allows(self, state, action):
        return action < 2

    def play(self, state, action, rng):
        state.left -= 1
        reward = 1 if action == 0 else 4 if state.left == 0 else 0
        state.score += reward
        state.end = int(action == 0 or state.left == 0)
        return reward


class Ladder(gridplay.Game):
    """Action 0 steps off for 1; action 1 climbs, and the top pays 4. Action 2 is never legal."""

    name = "ladder"
    ends: ClassVar = {1: "stopped"}
    fields: ClassVar = {"left": np.int64}
    views: ClassVar = {"board": OneHot()}
    num_actions = 3

    pile: int = gridplay.option(2, "rungs", 1, 30)

    def make_rules(self):
        return LadderRules(self.pile)


@dataclass
class DiceRules(gridplay.Rules):
    pile: int
    players: int
    stake: float

    def start(self, state, rng):
        state.left = self.pile

    def allows(self, state, action):
        return True

    def play(self, state, action, rng):
        reward = self.to_afterstate(state, action)
        return reward + self.apply_outcome(
            state, action and 1 + (gridplay.random_below(rng, 4) == 0)
        )

    def to_afterstate(self, state, action):
        state.rolls = action
        return 0.0

    def write_outcomes(self, state, probabilities):
        probabilities[:] = (0, 0.75, 0.25) if state.rolls else (1, 0, 0)

    def apply_outcome(self, state, outcome):
        state.left, state.rolls, mover = state.left - 1 - outcome, 0, state.player
        result, state.player = np.sign(state.left + 0.5), (mover + 1) % self.players
        if state.left > 0:
            return 0.0
        state.left, state.end, state.score = 0, 1, result * (1 - 2 * mover)
        return self.stake * result


class Dice(gridplay.Game):
    """Take one, or roll to take two (three times in four) or three. Taking just the last wins."""

    name = "dice"
    players = 2
    chance = True
    num_actions, num_outcomes = 2, 3
    ends: ClassVar = {1: "emptied"}
    fields: ClassVar = {"left": np.int64, "rolls": np.int64}
    views: ClassVar = {"board": OneHot()}

    pile: int = gridplay.option(6, "counters at the start", 1, 30)
    stake: float = gridplay.option(1.0, "the reward for winning", 0)

    def make_rules(self):
        return DiceRules(self.pile, self.players, self.stake)


class HiddenDice(Dice):
    """It does not list its outcomes."""

    name = "hidden_dice"
    num_outcomes = 0


class SoloDice(Dice):
    name = "solo_dice"
    players = 1


for _game in (Dice, HiddenDice, SoloDice):
    gridplay.register_game(_game)
NIM = gridplay.register_game(Nim)
LADDER = gridplay.register_game(Ladder)
