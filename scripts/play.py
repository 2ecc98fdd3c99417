"""`gridplay play`."""

import argparse
import secrets
from typing import Any

from ..common.errors import UsageError
from ..common.options import Options, option
from ..evaluation.replays.format import JSON, check_format_holds, replay_folder
from .flags import add_flags, add_replays_argument, read_flags
from .sources import Source, add_source_arguments, describe_game
from .ui import terminal, web, windows
from .ui.session import PERSON, PlaySession, hint_policy_spec
from .ui.web_play import WebPlay

DEFAULT_SEED = "a new one each time"
_PORT = 8765
_FRESH_SEEDS = 1_000_000  # few enough to be typed again


class _Choices(Options):
    seat: int | None = option(
        None, "0 begins a game, and 1 is second (default: whoever is to move)", 0, 1
    )
    speed: float = option(
        6.0, "moves a second of a game that runs by the clock, if not typed; 0 waits for you", 0, 60
    )
    port: int | None = option(None, f"for --web (default {_PORT}); 0 finds a free one", 0, 65535)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser, "its last decision")
    text = "a policy spec, or `human` for a second person (default: the game's expert)"
    parser.add_argument("opponent", nargs="?", metavar="OPPONENT", help=text)
    screen = parser.add_mutually_exclusive_group()
    screen.add_argument("--window", action="store_true", help="in a window (the gui extra)")
    screen.add_argument("--web", action="store_true", help="in a browser (the web extra)")
    parser.add_argument("--hint", metavar="POLICY", help="who gives hints (default: the expert)")
    add_flags(parser, _Choices)
    add_replays_argument(parser)


def run(args: argparse.Namespace) -> dict[str, Any]:
    choices = read_flags(args, _Choices)
    with Source(args) as source:
        if source.players == 1 and (args.opponent or choices.seat):
            raise UsageError(f"{source.name} has one player: it takes no opponent or --seat")
        if source.replay and args.seed is not None:
            raise UsageError("a replay has its own seed: drop --seed")
        window = source.enter_context(windows.open_window(source.name)) if args.window else None
        if choices.port is not None and not args.web:
            raise UsageError("--port is for --web")
        port = _PORT if choices.port is None else choices.port
        listener = source.enter_context(web.listen(port)) if args.web else None
        usual = hint_policy_spec(source.name)
        rival = (args.opponent or usual if source.players > 1 else None) or PERSON
        opponent = None if rival.strip().lower() == PERSON else source.policy(rival)
        hint_policy = source.policy(spec) if (spec := args.hint or usual) else None
        seed = secrets.randbelow(_FRESH_SEEDS) if args.seed is None else args.seed
        live = source.start(seed, at=source.replay.last_decision if source.replay else 0)
        if opponent is not None:
            opponent.prepare(live.game)
        own = live.state.player if choices.seat is None else choices.seat
        names = [PERSON if seat == own else rival for seat in range(source.players)]
        seats = [None if seat == own else opponent for seat in range(source.players)]
        check_format_holds(kind := args.replay_format or JSON, live.game)
        only_downloads = args.web and args.replays is None
        folder = (
            None if only_downloads else replay_folder(args.replays, live.game, args.replay_format)
        )
        session = PlaySession(live, names, seats, hint_policy, folder)
        try:
            if listener is not None:
                play, page = WebPlay(session), web.play_page(session, choices.speed)
                with web.serving(listener, play, page, kind) as address:
                    print(f"Play at {address} (Ctrl-C stops the server)", flush=True)
                    play.run()
            elif window is not None:
                windows.WindowPlay(window, session, choices.speed).run()
            else:
                terminal.TypedPlay(session).run()
        except KeyboardInterrupt:
            session.put_away()
            lines = (f"\n{describe_game(source.name, game)}" for game in session.games)
            raise KeyboardInterrupt(*lines) from None
        finally:
            session.put_away()
    return {"game": source.name, "players": names, "games": session.games}


def show(result: dict[str, Any]) -> None:
    for game in result["games"]:
        print(describe_game(result["game"], game))
