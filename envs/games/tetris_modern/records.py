"""Whole games as fumen: a page for each piece, under a quiz that lists all the pieces dealt."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import numpy as np

from ....common.errors import UsageError, within
from ....common.reading import read_text_file
from ...core.batch import Batch, EnvOptions
from ...core.record_files import RecordedGame, RecordFormat
from ...core.spec import GameSpec
from ...core.state import State
from ..tetris.notation import letters_of
from ..tetris.pieces import NAMES
from . import fumen
from .fumen import Page, Piece
from .game import TetrisModern
from .moves import action_for, piece_placed
from .placements import unpacked
from .rules import HOLD_ALONE
from .well import NO_PIECE

_QUIZ_ROOM = fumen.MAX_COMMENT - 100  # for letters; the rest is for its signs, which are escaped


class Fumen(RecordFormat):
    def check(self, game: GameSpec) -> None:
        if not isinstance(game, TetrisModern) or game.by_keys or game.garbage:
            raise UsageError("a fumen holds only tetris_modern, by placements and with no garbage")

    def read(self, path: str | Path, limit: int, **options: Any) -> RecordedGame:
        pages = fumen.decode(read_text_file(path, limit))
        placed = [page.piece.piece for page in pages if page.piece and page.locks]
        sequence = pages[0].quiz()[1] or letters_of(placed)
        game = TetrisModern(sequence=sequence)
        text = fumen.position_text(pages[0], game.preview, sequence)
        state = start = game.from_text(f"dealt: {1 + game.preview}\n{text}")
        actions = []
        for number, page in enumerate(pages, 1):
            if page.piece and page.locks:
                with within(f"page {number}"):
                    actions.append(_action_of(page, page.piece, state))
                state = state.result(actions[-1])
        end = game.end_names.get(int(state.record.end))
        return RecordedGame(start, actions, end, state.utility(), [])

    def write(self, recorded: RecordedGame) -> str:
        first, pages, later = recorded.start.record.wells[0], list[Page](), list[int]()
        for before, action, after in _moves(recorded):
            queue, dealt = after.wells[0].queue, after.wells[0].dealt - before.wells[0].dealt
            later += queue[queue != NO_PIECE][-dealt:].tolist()
            if action != HOLD_ALONE:
                piece = Piece(
                    piece_placed(before, action), *unpacked(int(before.placements[action]))[:3]
                )
                if piece.cells()[0].min() < 0:  # it has topped out, above the field
                    break
                field = pages[-1].following_field() if pages else fumen.field_of(first)
                pages.append(Page(field, piece))
        pages = pages or [fumen.page_of(first)]
        if len(later) <= _QUIZ_ROOM:  # without a quiz, the pieces are dealt as they are placed
            pages[0] = pages[0]._replace(comment=fumen.quiz_of(first, letters_of(later)))
        return fumen.encode(pages) + "\n"


def _moves(recorded: RecordedGame) -> Iterator[tuple[Any, int, Any]]:
    """Each action, between the records before and after it."""
    batch = Batch(cast(TetrisModern, recorded.start.game), EnvOptions(), 1)
    batch.seed(batch.everyone, [recorded.seed])
    batch.start(batch.everyone, recorded.start.batch.records)
    for action in recorded.actions:
        before = batch.states[0].record
        batch.step(batch.everyone, np.array([action]))
        yield before, action, batch.states[0].record


def _action_of(page: Page, piece: Piece, state: State) -> int:
    if state.terminal:
        raise UsageError("the game is already over")
    if not np.array_equal(page.field[:-1] > 0, fumen.field_of(state.record.wells[0])[:-1] > 0):
        raise UsageError("its field is edited, so the pages are not one game")
    if (action := action_for(state.record, *piece)) is None:
        raise UsageError(f"the {NAMES[piece.piece]} is not at hand, or no keys bring it there")
    return action
