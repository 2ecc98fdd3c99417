"""`engine:COMMAND`: an outside bot that speaks the Tetris Bot Protocol, as a policy."""

import json
import time
from contextlib import suppress

from ....common.errors import UsageError
from ....envs.core.game import Game
from ....envs.core.state import State
from ....envs.games.tetris_modern.game import WellGame
from ....envs.games.tetris_modern.moves import action_for
from ...programs import START_SECONDS, Program, ProgramPolicy
from .protocol import MAX_LINE, SEVEN_BAG, Message, line_of, message_in, read_move, start_line


class Bot(Program):
    line_end, farewell, longest_line = "\n", line_of("quit"), MAX_LINE

    def wait_for(self, kind: str, seconds: float) -> Message:
        """As the protocol asks, messages of other kinds are ignored."""
        heard = self.lines(seconds)
        while (message := message_in(line := next(heard)) or {}).get("type") != kind:
            if message.get("type") == "error":
                raise UsageError(f"it gave the error {message.get('reason')!r:.80}")
            self.stray = line or self.stray
        return message


class Engine(ProgramPolicy):
    """The bot gets each position whole, so it sees risen garbage, and thinks only on its turn."""

    def prepare(self, game: Game | None) -> None:
        if not isinstance(game, WellGame) or game.by_keys or not (game.hold and game.preview):
            raise UsageError("a bot of this protocol needs placements, the hold and a preview")
        with self._watched():
            self._started()

    def move(self, state: State) -> int:
        bot, record = self._started(), state.record
        bot.tell([start_line(record.wells[state.player])])
        time.sleep(self.seconds)
        bot.tell([line_of("suggest")])
        moves = bot.wait_for("suggestion", self.patience).get("moves")
        bot.tell([line_of("stop")])
        if not moves or not isinstance(moves, list):
            raise UsageError("it suggested no move")
        for move in moves:
            with suppress(UsageError):
                if (action := action_for(record, *read_move(move))) is not None:
                    return action
        raise UsageError(f"none of its moves can be played, such as {json.dumps(moves[0]):.200}")

    def _started(self) -> Bot:
        if self._program is None:
            self._program = bot = Bot(self.command)
            bot.wait_for("info", START_SECONDS)
            bot.tell([line_of("rules", randomizer=SEVEN_BAG)])
            bot.wait_for("ready", START_SECONDS)
        return self._program
