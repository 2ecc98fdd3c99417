"""`tbp-gridplay`: any policy as a bot of the Tetris Bot Protocol, on standard input and output."""

import argparse
import gc
import sys
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout, suppress
from typing import Any

import numpy as np

from .... import __version__
from ....common.errors import UsageError
from ....envs.core.rng import make_rngs, split_rngs
from ....envs.core.state import State
from ....envs.games.tetris.notation import bag_letters, letters_of, rows_of
from ....envs.games.tetris.pieces import TURNS
from ....envs.games.tetris.rules import FULL_BAG, MAX_PREVIEW, bag_without
from ....envs.games.tetris_modern.game import TetrisModern
from ....envs.games.tetris_modern.notation import stack_of
from ....envs.games.tetris_modern.placements import packed
from ....envs.games.tetris_modern.rules import HOLD_ALONE
from ....envs.games.tetris_modern.srs import HEIGHT, fits
from ....envs.games.tetris_modern.well import NO_PIECE, lock
from ...policy import OBSERVATION, Policy, Turn, ask, require_bare
from ...programs import read_lines
from ...specs import resolve_policy
from . import protocol
from .protocol import Message, line_of, piece_named

_GAMES = [TetrisModern(preview=preview) for preview in range(MAX_PREVIEW + 1)]


class Session:
    """The frontend keeps the game. This follows it, and thinks when it is asked for a move."""

    def __init__(self, policy: Policy) -> None:
        self._policy, self._rngs = policy, make_rngs([0])
        self._well: Any = None  # but for its queue, which may be longer than a well's
        self._queue: list[int] = []

    def answers(self, lines: Iterable[str]) -> Iterator[str]:
        yield line_of("info", name="gridplay", version=__version__, author="gridplay", features=[])
        for message in filter(None, map(protocol.message_in, lines)):
            if (kind := message["type"]) == "quit":
                return
            try:
                self._follow(kind, message)
            except UsageError as error:  # the protocol has no word for it: no move will follow
                print(f"tbp-gridplay: bad {kind}: {error}", file=sys.stderr)
                self._well = None
            if kind == "rules":
                yield line_of("ready")
            elif kind == "suggest":
                yield line_of("suggestion", moves=self._moves())

    def _follow(self, kind: str, message: Message) -> None:
        if kind == "start":
            self._start(message)
        elif kind == "stop":
            self._well = None
        elif kind == "new_piece" and self._well is not None:
            self._queue.append(piece_named(message.get("piece")))
            self._well.bag = bag_without(self._well.bag, self._queue[-1])
        elif kind == "play" and self._well is not None:
            self._play(message.get("move"))

    def _start(self, message: Message) -> None:
        queue, held, randomizer = (message.get(key) for key in ("queue", "hold", "randomizer"))
        bag = randomizer.get("bag_state") if isinstance(randomizer, dict) else None
        if not isinstance(queue, list) or not isinstance(bag, list | None):
            raise UsageError("the queue and the bag must be lists of pieces")
        self._queue = list(map(piece_named, queue))
        lines = [
            f"hold: {letters_of([] if held is None else [piece_named(held)])}",
            f"bag: {letters_of(map(piece_named, bag or bag_letters(FULL_BAG)))}",
            f"combo: {message.get('combo', 0)!r}",
            f"back_to_back: {int(bool(message.get('back_to_back')))}",
            *protocol.rows_in(message.get("board")),
        ]
        self._well = np.array(_GAMES[0].from_text("\n".join(["piece: O", *lines])).record.wells)[0]
        self._policy.reset(np.arange(1))

    def _play(self, move: Any) -> None:
        """Whatever the frontend says was played, under its own rules."""
        well, (piece, turns, left, row) = self._well, protocol.read_move(move)
        if self._queue and piece != self._queue[0]:
            held, well.hold = int(well.hold), self._queue.pop(0)
            self._queue[:0] = [] if held == NO_PIECE else [held]
        if self._queue[:1] != [piece] or not fits(well.columns, TURNS * piece + turns, left, row):
            raise UsageError("that piece is not at hand, or does not fit there")
        spin = protocol.SPINS.index(move["spin"]) if move.get("spin") in protocol.SPINS else 0
        well.queue[0] = self._queue.pop(0)
        lock(well, packed(turns, left, row, spin))

    def _moves(self) -> list[Message]:
        if self._well is None or not self._queue or (state := self._state()).terminal:
            return []
        states, first = state.batch, np.arange(1)
        seen = states.observe("board") if self._policy.reads == OBSERVATION else None
        turn = Turn(seen, states.masks(), first, split_rngs(self._rngs, first))
        action, legal = ask(self._policy, turn, lambda: states, first)[0][0], state.legal_actions()
        action = legal[0] if action == HOLD_ALONE else action  # which is no move of the protocol
        return [protocol.move_of(state.record, action)] if action in legal else []

    def _state(self) -> State:
        well, shown = self._well, self._queue[: 1 + MAX_PREVIEW]
        lines = [
            f"piece: {letters_of(shown[:1])}",
            f"queue: {letters_of(shown[1:])}",
            f"hold: {letters_of([] if well.hold == NO_PIECE else [well.hold])}",
            f"bag: {bag_letters(well.bag)}",
            *(f"{name}: {well[name]}" for name in ("combo", "back_to_back")),
            *rows_of(stack_of(well, HEIGHT)),
        ]
        return _GAMES[len(shown) - 1].from_text("\n".join(lines))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policy", nargs="?", default="pretrained", help="default: pretrained")
    parser.add_argument("--seconds", type=float, help="that a search takes for a move")
    parser.add_argument("--trust", action="store_true", help="run the code that a run names")
    args, out = parser.parse_args(), sys.stdout
    try:
        with redirect_stdout(sys.stderr), suppress(KeyboardInterrupt, BrokenPipeError):
            policy = require_bare(resolve_policy(args.policy, TetrisModern, args.trust))
            policy = policy.with_budget(None, args.seconds)
            for game in _GAMES:
                policy.prepare(game)
                game.new_state().batch.masks()
            gc.freeze()  # or a collection might walk all of Numba's objects during a move
            for answer in Session(policy).answers(read_lines(sys.stdin.buffer, protocol.MAX_LINE)):
                print(answer, file=out, flush=True)
    except UsageError as error:
        print(f"tbp-gridplay: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
