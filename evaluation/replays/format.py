"""The replay file: all that it takes to play one game again, and how that game ended."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from ...common.errors import UsageError, unknown, within
from ...common.files import user_path, write_if_absent
from ...common.folders import make_folder
from ...common.options import Typed, whole_number
from ...common.paths import short_names
from ...common.reading import check_format, lower_keys, read_text_file
from ...envs.core.batch import STEP_LIMIT
from ...envs.core.game import Game, game_of
from ...envs.core.positions import MAX_COUNT
from ...envs.core.record_files import RecordedGame, RecordFormat
from ...envs.registry import GAMES, find_name, game_class

_log = logging.getLogger(__name__)

JSON, FORMAT_VERSION = "json", 1
MAX_MOVES = 100_000_000
MAX_BYTES, MAX_RECORD_BYTES = 600_000_000, 10_000_000

# Besides the rules' own endings. After any of these the moves leave a game that is still running.
FORFEITED, UNFINISHED = "forfeit", "unfinished"
OUTSIDE_ENDS = (FORFEITED, STEP_LIMIT, UNFINISHED)

_REQUIRED = ("format", "id", "seed", "actions", "result")
_OPTIONAL = ("options", "position", "players")
_KINDS: dict[type, str] = {dict: "an object", list: "a list", str: "text"}
_MAX_NAME = 200


class Result(NamedTuple):
    end: str
    score: int  # with two players, player 0's result

    def __str__(self) -> str:
        return f"{self.end} with score {self.score}"


@dataclass(frozen=True)
class Replay:
    game: Game
    seed: int
    actions: Sequence[int]  # the moves that were really made, by both players
    result: Result
    players: Sequence[str] = ()  # only names: nothing is ever made from them
    position: str | None = None  # the text of the start, if it was not the game's own

    @property
    def last_decision(self) -> int:
        """How many moves lead to the last position in which someone had to move."""
        return max(0, len(self.actions) - (self.result.end not in OUTSIDE_ENDS))

    def to_json(self) -> str:
        """A line for each key."""
        name = self.game.name
        values = {
            "format": FORMAT_VERSION,
            "id": GAMES[name].env_id if name in GAMES else name,
            "options": self.game.as_dict(),
            "seed": self.seed,
            **({} if self.position is None else {"position": self.position}),
            "players": [player[:_MAX_NAME] for player in short_names(self.players)],
            "result": self.result._asdict(),
        }
        lines = [f'  "{key}": {json.dumps(value)},\n' for key, value in values.items()]
        return f'{{\n{"".join(lines)}  "actions": [{",".join(map(str, self.actions))}]\n}}\n'

    def format_for(self, kind: str) -> str:
        """That one, unless it cannot begin from a position, as this game does."""
        form = _format_named(kind)
        if not (form and form.stand_in and self.position is not None):
            return kind
        text = "%s cannot begin from a position, so this game is saved as %s"
        _log.warning(text, kind, form.stand_in)
        return form.stand_in

    def to_text(self, kind: str) -> str:
        """As `json`, or in one of the game's own record formats."""
        if (form := _format_named(kind)) is None:
            return self.to_json()
        game, text, (end, score) = self.game, self.position, self.result
        start = game.new_state(self.seed) if text is None else game.from_text(text)
        names = [_printable(player[:_MAX_NAME]) for player in short_names(self.players)]
        ending = None if end in OUTSIDE_ENDS else end
        return form.write(RecordedGame(start, self.actions, ending, score, names, self.seed))


def _record_formats() -> dict[str, str]:
    """Those of all games, since only its suffix tells whose a file is."""
    games = (entry.load() for entry in GAMES.values())
    return {suffix: source for game in games for suffix, source in game._record_formats.items()}


def _format_named(kind: str) -> RecordFormat | None:
    source = None if kind == JSON else _record_formats().get(kind)
    return resolve_name(source)() if source else None


def record_format(path: str | Path) -> RecordFormat | None:
    """That of a file in one of the games' own formats."""
    return _format_named(Path(path).suffix[1:].lower())


def read_record(path: str | Path, form: RecordFormat, **options: Any) -> Replay:
    with within(f"bad record {path}"):
        start, actions, end, score, players, seed = form.read(path, MAX_RECORD_BYTES, **options)
    game = game_of(start)
    result = Result(end or (FORFEITED if score and game.players > 1 else UNFINISHED), score)
    names = [_printable(name[:_MAX_NAME]) for name in players]
    position = None if start == game.new_state() else start.to_text()
    return Replay(game, seed, actions, result, names, position)


def read_replay(path: str | Path) -> Replay:
    """A well-formed replay. Whether it still gives its result is for a `LiveGame` to find out."""
    if form := record_format(path):
        return read_record(path, form)
    text = read_text_file(path, MAX_BYTES)
    try:
        return _from_values(json.loads(text, object_pairs_hook=_as_object))
    except UsageError as error:
        raise UsageError(f"bad replay {path}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not a replay: it is not valid JSON: {error}") from None


def _as_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(values := dict(pairs)) < len(pairs):
        raise UsageError("a key is given twice")
    return values


def _from_values(given: Any) -> Replay:
    values = lower_keys(_of_type("the file", given, dict))
    check_format(values.get("format", 1), FORMAT_VERSION)
    for key in _REQUIRED:
        if key not in values:
            raise UsageError(f"it has no {key!r}")
    for key in values.keys() - {*_REQUIRED, *_OPTIONAL}:
        raise unknown("key", key, _REQUIRED + _OPTIONAL)
    values = {key: value for key, value in values.items() if key in _REQUIRED or value is not None}
    game = _game(_of_type("id", values["id"], str), values.get("options", {}))
    players = _of_type("players", values.get("players", []), list)
    if len(players) not in (0, game.players):
        raise UsageError(f"{game.name} takes {game.players} players' names, not {len(players)}")
    return Replay(
        game,
        _number("seed", values["seed"], 0),
        _actions(_of_type("actions", values["actions"], list), game),
        _result(lower_keys(_of_type("result", values["result"], dict))),
        [_printable(_of_type("a player", name, str)[:_MAX_NAME]) for name in players],
        _of_type("position", values["position"], str) if "position" in values else None,
    )


def _game(env_id: str, options: Any) -> Game:
    # An id once followed the name of a user's class, and replays keep it.
    classes = {f"gridplay/{getattr(e.source, '__name__', '')}-v0": k for k, e in GAMES.items()}
    if find_name(env_id := find_name(env_id) or classes.get(env_id, env_id)) is None:
        raise UsageError(f"no game has the id {env_id!r:.80}; for one of your own, pass --import")
    kind, given = game_class(env_id), lower_keys(_of_type("options", options, dict))
    return kind.build({name: _loosely(value) for name, value in given.items()}, kind.name)


def _actions(given: list[Any], game: Game) -> list[int]:
    if len(given) > MAX_MOVES:
        raise UsageError(f"it has {len(given):,} moves; the limit is {MAX_MOVES:,}")
    last = game.num_actions - 1
    for index, action in enumerate(given):
        if type(action) is not int or not 0 <= action <= last:
            given[index] = _number(f"move {index + 1}", action, 0, last)
    return given


def _result(values: dict[str, Any]) -> Result:
    if values.keys() != set(Result._fields):
        raise UsageError("result must hold an end and a score")
    end = _printable(_of_type("end", values["end"], str).strip().lower()[:_MAX_NAME])
    return Result(end, _number("score", values["score"], -MAX_COUNT, MAX_COUNT))


def _number(name: str, value: Any, low: int, high: int | None = None) -> int:
    return whole_number(name, _loosely(value), low, high)


def _loosely(value: Any) -> Any:
    """Tools that rewrite JSON may quote a number."""
    return Typed(value) if isinstance(value, str) else value


def _of_type(name: str, value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise UsageError(f"{name} must be {_KINDS[kind]}, not {value!r:.40}")
    return value


def _printable(text: str) -> str:
    """A terminal would obey control characters."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def check_format_holds(kind: str, game: Game) -> None:
    if form := _format_named(kind):
        form.check(game)
    elif kind != JSON:
        raise unknown("replay format", kind, [JSON, *_record_formats()])


class ReplayFolder:
    """Replays as `GAME-0001.json`, numbered on from those that are there: none is overwritten."""

    def __init__(self, folder: str | Path, game: Game, kind: str) -> None:
        check_format_holds(kind, game)
        self._folder, self._game, self._kind = user_path(folder), game.name, kind
        make_folder(self._folder)
        names = [path.stem for path in self._folder.glob(f"{game.name}-*.*")]
        endings = (name.rpartition("-")[2] for name in names)
        self._first = 1 + max((int(end) for end in endings if end.isdecimal()), default=0)

    def save(self, replay: Replay, index: int = 0) -> str | None:
        """The file of the `index`th game from now; `None` for one past the limit on moves."""
        if len(replay.actions) > MAX_MOVES:
            return None
        kind = replay.format_for(self._kind)
        paths = (self._folder / f"{self._game}-{n:04}.{kind}" for n in count(self._first + index))
        data = replay.to_text(kind).encode()
        return str(next(path for path in paths if write_if_absent(path, data)))


def replay_folder(folder: str | Path | None, game: Any, kind: str | None) -> ReplayFolder | None:
    """What the arguments `replays` and `replay_format` ask for."""
    if folder is None and kind is not None:
        raise UsageError("a replay format needs a folder to save in: give --replays too")
    return None if folder is None else ReplayFolder(folder, game, kind or JSON)
