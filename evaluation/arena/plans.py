"""What an arena is to play, and how it is kept in the arena's folder so that it can go on."""

import json
import os
from dataclasses import asdict, dataclass, field, fields
from itertools import combinations
from pathlib import Path
from typing import Any, Self
from uuid import UUID, uuid4

import numpy as np

from ...common.errors import UsageError
from ...common.files import write_atomically
from ...common.folders import make_folder
from ...common.options import Options, option, whole_number
from ...common.paths import shareable
from ...common.reading import check_format, read_text_file

FORMAT_VERSION = 1
PLAN = "arena.json"
MAX_GAMES, MAX_POLICIES = 1_000_000, 100
DEFAULT_GAMES, DEFAULT_SPRT_GAMES = 20, 20_000
DEFAULT_TIMEOUT = 60.0
LEAST_TIMEOUT, LEAST_OWN_TIMEOUT = 0.25, 5.0  # a busy machine may hold any process up
_MAX_BYTES = 100_000_000


class ArenaSettings(Options):
    games: int = option(
        DEFAULT_GAMES,
        f"games a pair, half in each seat (default {DEFAULT_GAMES}; "
        f"with --sprt, at most {DEFAULT_SPRT_GAMES:,})",
        1,
        MAX_GAMES,
    )
    seconds: float | None = option(None, "every search's time for a move", 0.0001, 1e6)
    nodes: int | None = option(None, "every search's nodes for a move", 1, 2**62)
    timeout: float | None = option(
        None,
        "seconds after which a move forfeits (default 60, or 10 x --seconds: "
        f"at least {LEAST_TIMEOUT}, and for gridplay's own policies {LEAST_OWN_TIMEOUT:g})",
        0.01,
        1e9,
    )
    gauntlet: bool = option(
        False, "the first policy meets each of the others, and they meet only it"
    )

    def timeout_over(self, least: float) -> float:
        return self.timeout or (max(least, 10 * self.seconds) if self.seconds else DEFAULT_TIMEOUT)


@dataclass
class ArenaPlan:
    """An arena grows in *stages*, each a count of entrants and of games a pair.

    A stage's games come after those of the earlier ones, so every game keeps its number.
    """

    game: str
    env: dict  # all the options
    settings: ArenaSettings
    seed: int
    openings: object
    sprt: object
    replays: str | None
    replay_format: str | None
    html: str | None
    shown: dict = field(default_factory=dict)  # those of them that the reports name
    specs: list = field(default_factory=list)  # each entrant's name and its spec
    digests: list = field(default_factory=list)  # of each one's weights or file
    skipped: dict = field(default_factory=dict)
    stages: list = field(default_factory=list)

    def grow(self, entrants: int) -> None:
        """To so many entrants, and to the `settings`' games."""
        if not 2 <= entrants <= MAX_POLICIES:
            raise UsageError(f"an arena needs from 2 to {MAX_POLICIES} policies")
        if self.sprt is not None and entrants != 2:
            raise UsageError(f"sprt compares two policies, not {entrants}")
        if self.settings.games * len(self.pairs(entrants)) > MAX_GAMES:
            raise UsageError(f"an arena plays at most {MAX_GAMES:,} games in all")
        stage = [entrants, self.settings.games]
        if self.stages and stage[1] < self.stages[-1][1]:
            raise UsageError(f"games can only grow: this arena has {self.stages[-1][1]} a pair")
        self.stages += [stage] * (stage not in self.stages)

    def pairs(self, entrants: int) -> list[tuple[int, int]]:
        everyone = combinations(range(entrants), 2)
        return [pair for pair in everyone if pair[0] == 0 or not self.settings.gauntlet]

    def schedule(self) -> np.ndarray:
        """A row for each game: its two entrants, and which of their games it is.

        A stage goes round by round, so that an interrupted arena is still a fair one.
        """
        parts, earlier = [], (0, 0)
        for entrants, games in self.stages:
            pairs = np.array(self.pairs(entrants))
            rows = np.column_stack(
                [np.tile(pairs, (games, 1)), np.arange(games).repeat(len(pairs))]
            )
            parts.append(rows[(rows[:, 1:] >= earlier).any(axis=1)])
            earlier = entrants, games
        return np.concatenate(parts)

    def save(self, folder: Path) -> None:
        """The folder may be passed on, so a plan with absolute paths is also kept privately."""
        stored = {"format": FORMAT_VERSION, **asdict(self), "settings": self.settings.as_dict()}
        stored = json.loads(json.dumps(stored, default=_plain))
        if shareable(stored) != stored:
            stored["private"] = uuid4().hex
            make_folder((file := _private_file(stored["private"])).parent)
            write_atomically(file, json.dumps(stored).encode())
        write_atomically(folder / PLAN, f"{json.dumps(shareable(stored))}\n".encode())

    @classmethod
    def load(cls, folder: Path) -> Self:
        if not (folder / PLAN).is_file():
            raise UsageError(f"{folder} is no arena that can go on: it has no {PLAN}")
        try:
            stored = json.loads(read_text_file(folder / PLAN, _MAX_BYTES))
            if stored.get("private") and (file := _private_file(stored["private"])).is_file():
                stored = json.loads(read_text_file(file, _MAX_BYTES))
            stored.pop("private", None)
            check_format(stored.pop("format"), FORMAT_VERSION)
            plan = cls(**stored | {"settings": ArenaSettings(**stored["settings"])})
            plan._check()
        except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
            raise UsageError(f"{folder / PLAN} is damaged, or newer: {error}") from None
        return plan

    def _check(self) -> None:
        for each in fields(self):
            if not isinstance(getattr(self, each.name), each.type):  # type: ignore[arg-type]
                raise UsageError(f"{each.name} is of the wrong type")
        self.specs, earlier = [[str(name), str(spec)] for name, spec in self.specs], (2, 1)
        for entrants, games in self.stages:
            whole_number("entrants", entrants, earlier[0], min(len(self.specs), MAX_POLICIES))
            whole_number("games", games, earlier[1], MAX_GAMES // len(self.pairs(entrants)))
            earlier = entrants, games
        if not self.stages[-1][0] == len(self.specs) == len(self.digests):
            raise UsageError("its entrants are not those of its last stage")


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


def _private_file(name: str) -> Path:
    state = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"
    return Path(state, "gridplay", "arenas", f"{UUID(name).hex}.json")
