"""`gridplay watch`."""

import argparse
import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any

from ..common.errors import UsageError
from ..common.files import output_file, user_path
from ..common.options import Options, option
from ..envs.core.game import picture_of
from ..envs.rendering.picture import Scene
from ..evaluation.pages.document import SUFFIXES
from ..evaluation.pages.reels import Reel
from ..evaluation.pages.replay import save_replay_page
from ..evaluation.replays.format import FORFEITED, Replay, replay_folder
from ..evaluation.replays.live_game import LiveGame
from ..evaluation.replays.recording import save_gif
from .flags import add_flags, add_html_argument, add_replays_argument, read_flags
from .sources import Source, add_source_arguments, describe_game
from .ui import terminal, windows
from .ui.console import progress_display
from .ui.session import name_players

_USUAL_FRAMES, _MAX_GIF_FRAMES = 1000, 5000
_USUAL_PAGE_FRAMES, _MAX_PAGE_FRAMES = 20_000, 100_000
_FPS = {1: 8.0, 2: 3.0}  # by the number of players


class _Pace(Options):
    fps: float | None = option(
        None, "pictures a second (default 8, or 3 for two players)", 0.1, 1000
    )
    every: int = option(1, "show only every Nth position, and the last", 1, 10**6)
    frames: int | None = option(
        None,
        f"stop after N pictures (default: {_USUAL_FRAMES:,} for a GIF or a pipe, "
        f"{_USUAL_PAGE_FRAMES:,} for a page)",
        1,
        10**9,
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser, "its start")
    text = "one for each seat, or one for both"
    parser.add_argument("policies", nargs="*", metavar="POLICY", help=text)
    screen = parser.add_mutually_exclusive_group()
    screen.add_argument("--window", action="store_true", help="in a window (the gui extra)")
    screen.add_argument("--gif", metavar="FILE", help="into a GIF; needs no display")
    add_html_argument(screen, "the game")
    add_flags(parser, _Pace)
    add_replays_argument(parser)


def run(args: argparse.Namespace) -> dict[str, Any]:
    pace = read_flags(args, _Pace)
    with Source(args) as source:
        _check(args, source, pace)
        policies, replay = list(map(source.policy, args.policies)), source.replay
        live = source.start(args.seed or 0)
        for policy in policies:
            policy.prepare(live.game)
        names = replay.players if replay else (args.policies * source.players)[: source.players]
        folder = replay_folder(args.replays, live.game, args.replay_format)
        scenes = live.follow(replay) if replay else live.play_out(policies)
        try:
            _present(args, pace, scenes, live, names, replay)
        finally:
            saved = folder.save(live.replay(names)) if folder and live.moves else None
    is_whole = replay is not None and live.moves == len(replay.actions)
    result = replay.result if replay and is_whole else live.result
    return {
        "game": source.name,
        "players": names,
        "seed": live.seed,
        **result._asdict(),
        "moves": live.moves,
        "complete": is_whole or live.over,
        "gif": args.gif,
        "html": args.html,
        "replay": saved,
    }


def _check(args: argparse.Namespace, source: Source, pace: _Pace) -> None:
    if source.replay and (args.policies or args.replays or args.seed is not None):
        raise UsageError("a replay is played already: it takes no policy, --seed or --replays")
    if not source.replay and not 1 <= len(args.policies) <= source.players:
        wanted = "one policy" if source.players == 1 else "one policy for both seats, or two"
        raise UsageError(f"name {wanted}; `gridplay list {source.name}` shows them")
    if args.html is not None:
        if (pace.frames or 0) > _MAX_PAGE_FRAMES:
            raise UsageError(f"a page has at most {_MAX_PAGE_FRAMES:,} frames; --every skips some")
        output_file(args.html, "page", *SUFFIXES)
    if args.gif is None:
        return
    if (pace.frames or 0) > _MAX_GIF_FRAMES:
        raise UsageError(f"a GIF has at most {_MAX_GIF_FRAMES:,} frames; --every skips positions")
    output_file(args.gif, "animation", ".gif")


def _present(
    args: argparse.Namespace,
    pace: _Pace,
    scenes: Iterator[Scene],
    live: LiveGame,
    names: Any,
    replay: Replay | None,
) -> None:
    game, is_live = live.game, args.window or (args.gif is None and sys.stdout.isatty())
    usual = _USUAL_PAGE_FRAMES if args.html is not None else None if is_live else _USUAL_FRAMES
    frames = pace.frames or usual
    scenes = islice(_thinned(scenes, pace.every), frames)
    fps, footer = pace.fps or _FPS[game.players], name_players(game, names)
    if args.window:
        with windows.open_window(game.name) as window:
            windows.watch(window, scenes, picture_of(game), fps, footer)
    elif args.html is not None:
        picture, reel = picture_of(game), Reel()
        for scene in _with_progress(scenes, frames or 1):
            reel.add(picture.sketch(scene), f"move {live.moves:,}")
        title, notes = f"{game.name}, seed {live.seed}", _omissions(live, replay, pace.every)
        save_replay_page(user_path(args.html), title, footer, notes, reel, fps)
    elif args.gif is None:
        terminal.watch(scenes, picture_of(game), fps, footer)
    else:
        save_gif(_with_progress(scenes, frames or 1), user_path(args.gif), fps, footer)


def _omissions(live: LiveGame, replay: Replay | None, every: int) -> list[str]:
    """What a page lacks, once its positions have been drawn."""
    notes = [f"It shows only one position in {every:,}."] * (every > 1)
    if replay and live.moves < len(replay.actions):
        return [*notes, f"It is cut off after {live.moves:,} of {len(replay.actions):,} moves."]
    if not live.state.terminal and (replay is None or replay.result.end != FORFEITED):
        return [*notes, f"It is cut off after {live.moves:,} moves: the game was not over."]
    return notes


def _thinned(scenes: Iterator[Scene], every: int) -> Iterator[Scene]:
    for number, scene in enumerate(scenes):
        if number % every == 0:
            yield scene
    if number % every:
        yield scene


def _with_progress(scenes: Iterator[Scene], most: int) -> Iterator[Scene]:
    with progress_display("drawing") as show_progress:
        for number, scene in enumerate(scenes, 1):
            show_progress(number / most, f"{number:,} of at most {most:,} frames")
            yield scene


def show(result: dict[str, Any]) -> None:
    print(describe_game(result["game"], result))
    if file := result["gif"] or result["html"]:
        advice = "" if result["complete"] else "; --frames and --every show more"
        print(f"Wrote {file}{advice}")
