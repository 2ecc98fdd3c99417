"""Where `watch`, `play` and `analyze` get their game: from its name and flags, or from a replay."""

import argparse
from collections.abc import Mapping
from contextlib import ExitStack, closing
from typing import Any

from ..common.errors import UsageError, unknown
from ..common.files import user_path
from ..common.options import parse_pairs, whole_number
from ..common.reading import read_text_file
from ..common.seeds import global_generators
from ..envs.registry import GAMES, find_name, game_class
from ..envs.rendering.picture import player_names
from ..envs.task import Task
from ..evaluation.replays.format import Replay, read_record, read_replay, record_format
from ..evaluation.replays.live_game import LiveGame, check_replay
from ..evaluation.tasks import shared_task
from ..policies.policy import Policy
from ..policies.specs import resolve_policy
from .flags import add_env_argument, add_game_argument


def add_source_arguments(parser: argparse.ArgumentParser, usual_place: str) -> None:
    add_game_argument(parser, "a game, or a replay file")
    parser.add_argument("--position", metavar="FILE", help="start from this position's text")
    text = f"in a replay, start after N moves, or -N from its end (default: {usual_place})"
    parser.add_argument("--at", type=int, metavar="N", help=text)
    add_env_argument(parser)


def describe_game(name: str, game: Mapping[str, Any]) -> str:
    """One line on how a game that was watched or played came out."""
    kind, score, parts = game_class(name), game["score"], [game["end"].replace("_", " ")]
    if kind.players == 1:
        parts.append(f"{kind.score_name}: {score:,}")
    elif score:
        parts.append(f"{player_names(kind)[score < 0]} wins")
    parts += [f"{key}: {game[key]:,}" for key in ("moves", "hints", "undos") if game.get(key)]
    saved = f"; saved as {game['replay']}" if game["replay"] else ""
    return f"{name}, seed {game['seed']}: {', '.join(parts)}{saved}"


class Source(ExitStack):
    """Name the policies first, since a run brings its env options; leaving closes them."""

    def __init__(self, args: argparse.Namespace) -> None:
        super().__init__()
        self._args, self._policies = args, list[Policy]()
        name, env = find_name(args.game), parse_pairs(args.env)
        self.replay = None if name else _checked_replay(args.game, env)
        self.name = self.replay.game.name if self.replay else str(name)
        self.players = GAMES[self.name].players
        if self.replay and (env or args.position is not None):
            raise UsageError("a replay has its own options and start: drop --env and --position")
        if not self.replay and args.at is not None:
            raise UsageError("--at is a place in a replay: give one in place of the game")

    def policy(self, spec: str) -> Policy:
        policy = resolve_policy(spec, game_class(self.name), self._args.trust)
        self._policies.append(self.enter_context(closing(policy)))
        return policy

    def start(self, seed: int, at: int = 0) -> LiveGame:
        """`seed` is for a new game, and `at` for a replay if the user has named no place."""
        args, replay = self._args, self.replay
        self.enter_context(global_generators(seed))
        env = replay.game.as_dict() if replay else parse_pairs(args.env)
        task = shared_task(Task.of(self.name, env), self._policies)
        if replay is None:
            position = None if args.position is None else read_text_file(args.position)
            return LiveGame(task, seed, position)
        live, length = LiveGame.before(replay), len(replay.actions)
        at = at if args.at is None else whole_number("--at", args.at, -length, length)
        live.skip(replay.actions[:at])
        return live


def _checked_replay(path: str, env: dict[str, Any]) -> Replay:
    """A record may be given options that it does not state, which are then taken out of `env`."""
    if form := record_format(path):
        return read_record(path, form, **{key: env.pop(key) for key in form.options if key in env})
    if path.isidentifier() and not user_path(path).exists():
        raise unknown("game", path, [*GAMES, "a replay file"])
    check_replay(replay := read_replay(path), path)
    return replay
