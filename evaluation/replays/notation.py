"""Moves as people type them: with commas, spaces or nothing between, and in files of openings."""

import re
from collections.abc import Container, Iterator
from itertools import islice
from pathlib import Path

from ...common.errors import UsageError, within
from ...common.reading import read_text_file
from ...envs.core.game import Game
from ...envs.rendering.controls import actions_by_name, plain_name

_MOST_WORDS = 16  # in one move's name
_NUMBERS = re.compile(r"[-+\d\s,;]+")
_NUMBERING = re.compile(r"(?<![^\s,;])\(?\d{1,9}[.):\u3001](?!\d)")


def split_moves(text: str, names: Container[str]) -> Iterator[str]:
    """The longest known name at each place. Where none fits, all up to the next comma."""
    for part in re.split("[,;\uff0c]", text):
        words, first = re.findall(r"\s*(?:\d+|[^\W\d]+|\S)", part.strip()), 0
        while first < len(words):
            end = len(words)
            for last in range(first + 1, min(first + _MOST_WORDS, len(words)) + 1):
                name = plain_name("".join(words[first:last]))
                if name in names and (last == first + 1 or not name.isdecimal()):
                    end = last
            yield "".join(words[first:end]).strip()
            first = end


def read_openings(path: str | Path, game: Game, most: int) -> list[list[int]]:
    """The first so many, one a line: moves by name, or in the game's own numeric notation."""
    lines = (line.partition("#")[0].strip("\"',; \t") for line in read_text_file(path).split("\n"))
    names, openings = actions_by_name(game), list[list[int]]()
    for number, line in islice((each for each in enumerate(lines, 1) if each[1].strip()), most):
        with within(f"{path}, line {number}"):
            line = _without_numbering(line, names, len(openings))
            actions = game._numeric_opening(line) if _NUMBERS.fullmatch(line) else None
            if actions is None:
                actions = [_named(move, names) for move in split_moves(line, names)]
            _check(game, actions)
        openings.append(actions)
    if not openings:
        raise UsageError(f"{path} holds no openings")
    return openings


def _without_numbering(line: str, names: dict[str, int], earlier: int) -> str:
    """`1.` and `1)` number a line or a move. So may a bare number, before named moves."""
    line = _NUMBERING.sub(" ", line).strip()
    found = re.fullmatch(r"(\d{1,9})[\s,;]++(.*)", line)
    if not found or _NUMBERS.fullmatch(line) or all(map(str.isdecimal, names)):
        return line
    if int(found[1]) not in (earlier, earlier + 1):
        raise UsageError(
            f"{found[1]} may be a move or the line's number: write {found[1]}. or name the move"
        )
    return found[2]


def _named(move: str, names: dict[str, int]) -> int:
    if plain_name(move) not in names:
        raise UsageError(f"{move!r:.40} is no move on this board")
    return names[plain_name(move)]


def _check(game: Game, actions: list[int]) -> None:
    state = game.new_state()
    for action in actions:
        if action not in state.legal_actions():
            raise UsageError(f"{game.action_name(action)} is illegal")
        if (state := state.result(action)).terminal:
            raise UsageError(f"{game.action_name(action)} ends the game")
