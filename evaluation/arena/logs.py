"""A log for each entry of an arena that is a user's code, fit to be handed back to its author."""

import re
from collections.abc import Sequence
from pathlib import Path

from ...common.files import append_whole
from ...common.folders import make_folder
from ...common.paths import short_names, without_folders
from .entrants import Entrant
from .matches import Match

_MAX_STEM = 60
_OUTCOMES = {1: "won", 0: "drew", -1: "lost"}


class Logs:
    def __init__(self, arena: Path, entrants: Sequence[Entrant]) -> None:
        self._folder, self._entrants, self._stems = arena / "logs", entrants, list[str]()
        self._names = short_names(entrant.name for entrant in entrants)
        for number, name in enumerate(self._names, 1):
            stem = re.sub(r"[^\w .-]+", "_", name)[-_MAX_STEM:].lstrip(". ")
            while not stem or stem.lower() in map(str.lower, self._stems):
                stem += f"-{number}"
            self._stems.append(stem)
        self._begun: set[int] = set()

    def add(self, index: int, match: Match) -> None:
        for player, place in enumerate(match.seats):
            entrant, parts = self._entrants[place], []
            if not entrant.is_guest:
                continue
            if place not in self._begun:
                make_folder(self._folder)
                self._begun.add(place)
                if entrant.forfeit is not None:
                    parts += [f"It forfeits every game: {entrant.forfeit.reason}"]
                    parts += [entrant.forfeit.trace]
            if entrant.forfeit is None:
                parts += self._account(index, match, player)
            text = "".join(f"{without_folders(part).rstrip()}\n" for part in parts if part)
            append_whole(self._folder / f"{self._stems[place]}.log", text.encode(errors="replace"))

    def _account(self, index: int, match: Match, player: int) -> list[str]:
        rival = self._names[match.seats[1 - player]]
        title = f"== Game {index + 1}, as player {player + 1}, against {rival}"
        if player not in match.forfeiters:
            return [f"{title}: {_OUTCOMES[match.result * (1 - 2 * player)]}", match.logs[player]]
        printed, position = match.logs[player], match.position
        return [f"{title}: forfeited: {match.reason}", printed, match.traceback, position]
