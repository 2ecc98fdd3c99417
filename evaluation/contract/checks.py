"""What must hold of every start, position, move and ending."""

import math
from dataclasses import dataclass, field, replace
from functools import cache
from numbers import Real
from typing import Any

import numpy as np

from ...common.errors import UsageError, as_usage_error
from ...common.seeds import Stream, game_seeds
from ...envs.core.game import Game
from ...envs.core.rng import make_rngs
from ...envs.core.rules import RUNNING, Record, utility
from ...envs.core.state import State, unchecked_state
from ...envs.jit.compiled import is_compiled
from ...policies.search.evaluations import MAX_PLAYOUT_MOVES
from .probes import Breach, blank, copy_of, mask_of, observed, played, require, same, started
from .symmetries import mirrors_of

CHECKED_MOVES = 200  # of one game; of a longer one, only the ending is checked besides


@dataclass
class Report:
    games: int = 0
    positions: int = 0
    check: str | None = None  # the part of the contract that is broken
    fault: str | None = None
    position: str | None = None  # which shows it
    seed: int | None = None
    actions: list[int] = field(default_factory=list)  # that lead there from the start


def check_game(game: Game, positions: int, seed: int) -> Report:
    """Play until that many positions have been checked, or up to the first fault."""
    report, checker = Report(), _Checker(game)
    for number, game_seed in enumerate(game_seeds(seed, Stream.EVALUATION, positions)):
        report.games += 1
        try:
            report.positions += checker.play(game_seed, is_prolonged=number % 2 == 1)
        except Exception as error:
            told = str(as_usage_error(error) or f"{type(error).__name__}: {error}")
            report.check, report.fault = error.args if type(error) is Breach else ("errors", told)
            report.position, report.actions = checker.position(), checker.actions
            report.seed = game_seed
        if report.fault or report.positions >= positions:
            break
    return report


class _Checker:
    def __init__(self, game: Game) -> None:
        self._game, self.actions = game, list[int]()
        self._record: Record | None = None

    def position(self) -> str | None:
        """Its fields, if its text is the very thing that fails."""
        if (record := self._record) is None:
            return None
        try:
            return self._text(record)
        except Exception:
            return "".join(f"{name}: {record[name].tolist()}\n" for name in record.dtype.names)

    def play(self, seed: int, is_prolonged: bool) -> int:
        """One game, and how many positions were checked. Prolonging one reaches rare endings."""
        game, rng, self.actions = self._game, np.random.default_rng(seed), []
        self._record = record = self._start(seed)
        mirrors = list(mirrors_of(game, record))
        while record.end == RUNNING and len(self.actions) < CHECKED_MOVES:
            self._check_position(record)
            legal = rng.permutation(self._legal(record)).tolist()
            chance = int(rng.integers(2**62))
            lasting = (a for a in legal if played(game, record, a, chance)[0].end == RUNNING)
            action = next(lasting, legal[0]) if is_prolonged else legal[0]
            following = self._check_move(record, action, chance)
            self.actions.append(action)
            self._record = record = following
            for mirror in mirrors:
                mirror.follow(action, record)
        checked = len(self.actions) + 1
        self._check_position(record)
        self._check_ending(unchecked_state(game, record), rng)
        return checked

    def _start(self, seed: int) -> Record:
        game, used = self._game, self._record
        names = list(map(game.action_name, range(game.num_actions)))
        require(len(set(names)) == len(names), "actions", "two actions have one name")
        self._record = start = started(game, blank(game), seed)
        fault = "one seed gives two different starts: draw from `rng` alone"
        require(same(start, started(game, blank(game), seed)), "repeatability", fault)
        if used is not None:
            self._record = again = started(game, used, seed)
            fault = "`start` leaves something of the last game: it must set every field"
            is_new = all(np.array_equal(again[name], start[name]) for name in game.info_fields)
            require(is_new and self._looks(again) == self._looks(start), "repeatability", fault)
        require(start.end == RUNNING, "endings", "the game is over at its start")
        return start

    def _check_position(self, record: Record) -> None:
        game, before = self._game, record.tobytes()
        require(0 <= record.player < game.players, "turns", f"`player` is {record.player}")
        is_declared = record.end == RUNNING or record.end in game.ends
        require(is_declared, "endings", f"`end` is {record.end}, which is no key of `ends`")
        low, high = game.score_range
        is_within = (low is None or low <= record.score) and (high is None or record.score <= high)
        require(is_within, "endings", f"the score {record.score} is outside {low} to {high}")
        if game.players == 2 and record.end == RUNNING:
            require(record.score == 0, "endings", "there is a score, but `end` is not set")
            estimate = game.rules.estimate(record)
            require(-1 <= estimate <= 1, "estimates", f"`estimate` gives {estimate}, past -1 to 1")
        looks = self._looks(record)
        require(record.tobytes() == before, "copies", "looking at a position changes it")
        try:
            read = game.from_text(self._text(record))
        except UsageError as error:
            raise Breach("text", f"its own text is refused: {error}") from None
        for part, found in self._looks(copy_of(read.record)).items():
            require(found == looks[part], "text", f"read back from its text, its {part} differs")

    def _legal(self, record: Record) -> list[int]:
        game, before, mask = self._game, record.tobytes(), mask_of(self._game, record)
        # A mask may leave out an action that only repeats another, such as a square piece's turns.
        result = cache(lambda action: self._text(played(game, record, action, 0)[0]))
        for action, mark in enumerate(mask.tolist()):
            if mark != (is_allowed := bool(game.rules.allows(record, action))):
                if mark == 0 and result(action) in map(result, mask.nonzero()[0].tolist()):
                    continue
                found = f"`allows` says {is_allowed}, but `write_mask` marks {mark}"
                raise Breach("masks", f"for the action {game.action_name(action)}, {found}")
        require(mask.any(), "endings", "there is no legal move, and `end` is not set")
        drawn = game.rules.random_action(record, make_rngs([len(self.actions)])[0], mask.copy())
        require(mask[drawn], "masks", f"`random_action` gives the illegal action {drawn}")
        require(record.tobytes() == before, "copies", "asking for legal moves changes a position")
        return mask.nonzero()[0].tolist()

    def _check_move(self, record: Record, action: int, chance: int) -> Record:
        game, move = self._game, f"the move {self._game.action_name(action)}"
        after, reward = played(game, record, action, chance)
        is_number = isinstance(reward, Real) and math.isfinite(reward)
        require(is_number, "rewards", f"{move} returns {reward!r:.40}, which is no reward")
        again, same_reward = played(game, record, action, chance)
        fault = f"{move} has two results: keep all state in the record, and draw from `rng` alone"
        require(same(after, again) and reward == same_reward, "repeatability", fault)
        copied, fault = replace(game), f"{move} has another result in a copy of the game"
        elsewhere = played(copied, record, action, chance)[0]
        require(same(after, elsewhere), "copies", f"{fault}: keep all state in the record")
        if not game.chance:
            fault = f"{move} depends on `rng`, but the game does not declare `chance`"
            require(same(after, played(game, record, action, 0)[0]), "repeatability", fault)
        if is_compiled(game.rules):
            compiled = unchecked_state(game, record).result(action, chance).record
            fault = f"{move} has another result when it is compiled: is there an overflow?"
            require(same(after, compiled), "repeatability", fault)
        if game.players == 2:
            has_passed = after.end != RUNNING or after.player != record.player
            fault = f"{move} keeps the turn, but the game does not declare `repeated_turns`"
            require(has_passed or game.repeated_turns, "turns", fault)
            due = utility(after, record.player)
            fault = f"{move} is rewarded {reward}, but the mover's result is {due}"
            require(reward == due or not game.pays_result, "rewards", fault)
        return after

    def _check_ending(self, state: State, rng: np.random.Generator) -> None:
        """A game of one player may go on for ever."""
        while self._game.players == 2 and not state.terminal:
            fault = f"random play has not ended after {MAX_PLAYOUT_MOVES:,} moves"
            require(len(self.actions) < MAX_PLAYOUT_MOVES, "endings", fault)
            legal = state.batch.masks()[0].nonzero()[0]
            require(len(legal), "endings", "there is no legal move, and `end` is not set")
            self.actions.append(int(rng.choice(legal)))
            state = state.result(self.actions[-1])
            self._record = state.record

    def _text(self, record: Record) -> str:
        return unchecked_state(self._game, record).to_text()

    def _looks(self, record: Record) -> dict[str, Any]:
        """All that can be seen of a position. Its observations are checked on the way."""
        game = self._game
        looks: dict[str, Any] = {"text": self._text(record)}
        if record.end == RUNNING:
            looks["mask"] = mask_of(game, record).tobytes()
        for kind in game.views:
            for player in range(game.players):
                seen, space = observed(game, record, kind, player), game.observation_spaces[kind]
                fault = f"player {player}'s {kind!r} observation, from {seen.min()} to {seen.max()}"
                require(seen in space, "observations", f"{fault}, is outside {space}")
                looks[f"{kind!r} observation for player {player}"] = seen.tobytes()
        return looks
