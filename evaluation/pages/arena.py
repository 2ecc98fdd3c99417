"""The page of an arena: standings and a cross-table, which lead to each game and each forfeit."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ...common.markup import Html, joined, table, tag
from ...common.options import describe_options
from ...envs.core.game import Game, picture_of
from ...envs.task import Task
from ..arena.matches import Match
from ..arena.standings import COLUMNS, ArenaResult
from ..replays.format import Replay, Result
from ..replays.live_game import LiveGame
from .document import save_page
from .reels import Reel

MAX_LISTED, MAX_FRAMES = 10_000, 100_000  # games; and positions, after which a game has its last

_RESULTS = {1: "1-0", 0: "½-½", -1: "0-1"}


def save_arena_page(path: Path, result: ArenaResult, game: Game) -> None:
    """If there are too many games, the forfeits come first."""
    names = [standing.name for standing in result.policies]
    listed = sorted(enumerate(result.games, 1), key=lambda each: not each[1].reason)[:MAX_LISTED]
    live, picture, reel, games = LiveGame(Task(game), 0), picture_of(game), Reel(), {}
    for number, match in listed:
        first, moves = len(reel), len(match.actions)
        live.restart(match.seed)
        if is_cut := first + moves >= MAX_FRAMES:
            live.skip(match.actions)
        if len(match.forfeiters) < 2:
            replay = Replay(game, match.seed, match.actions, Result(match.end, match.result))
            for scene in live.follow(replay):
                sketch, label = picture.sketch(scene), f"move {live.moves:,} of {moves:,}"
                if 0 < live.moves <= match.opening_moves:
                    last = sketch.last.replace("last:", "set opening:", 1)
                    sketch, label = sketch._replace(last=last), f"{label}, of the set opening"
                reel.add(sketch, label)
        games[number] = {
            "seats": match.seats,
            "forfeiters": [match.seats[player] for player in match.forfeiters],
            "title": f"Game {number}: {' against '.join(names[seat] for seat in match.seats)}",
            "frames": [first, len(reel) - first],
            "opening": match.opening_moves,
            "notes": _notes(match, is_cut),
            "forfeit": _forfeit(match, names),
            "details": "\n".join(filter(None, [match.traceback, match.position])),
        }
    played = f"{len(result.games):,} games, {result.distinct_games:,} distinct"
    notes = [played + ", until it was interrupted" * result.interrupted]
    notes += [f"{len(listed):,} are listed"] * (len(listed) < len(result.games))
    notes += ["some show only their last position"] * (len(reel) >= MAX_FRAMES)
    parts = [
        tag("p", "; ".join(notes), class_="muted"),
        tag("div", _standings(result), class_="wide"),
        *(tag("p", f"{name} was not entered: {cause}.") for name, cause in result.skipped.items()),
        tag("div", _cross_table(result), class_="wide cross"),
        tag("section", id="game", hidden=""),
        tag("div", _games(listed, names, picture.names), class_="wide", id="games"),
    ]
    title = f"{result.game} {describe_options(result.env)}".strip()
    data = {"reel": reel.packed(), "games": games, "names": names}
    save_page(path, title, joined(parts), data, "viewer", "arena")


def _notes(match: Match, is_cut: bool) -> list[str]:
    count = (
        "The first move is"
        if match.opening_moves == 1
        else f"The first {match.opening_moves} moves are"
    )
    opening = (
        f"{count} the opening, which the arena set, at random or from a list. No entrant chose it."
    )
    cut = "The page has room only for this game's last position."
    return [opening] * bool(match.opening_moves) + [cut] * is_cut


def _ranked(result: ArenaResult) -> list[int]:
    rows = result.policies
    return sorted(range(len(rows)), key=lambda place: (rows[place].rank, -rows[place].elo))


def _standings(result: ArenaResult) -> Html:
    rows = []
    for place in _ranked(result):
        each = result.policies[place]
        link = f"#forfeits-{place}"
        faults = (f"{count:,}: {reason}" for reason, count in each.faults.items())
        fault = joined(tag("div", tag("a", text, href=link)) for text in faults)
        name = tag("a", each.name, href=f"#entrant-{place}")
        rows.append([each.rank, name, *each.figures(), fault])
    return table("Standings", COLUMNS, rows)


def _cross_table(result: ArenaResult) -> Html:
    points, forfeited = defaultdict[tuple[int, ...], float](float), set()
    for match in result.games:
        for player, pair in enumerate([match.seats, match.seats[::-1]]):
            has_forfeited = player in match.forfeiters
            points[pair] += 0 if has_forfeited else (1 + match.result * (1 - 2 * player)) / 2
            forfeited |= {pair} if has_forfeited else set()

    def cell(own: int, other: int) -> Html | str:
        if (own, other) not in points:
            return ""
        lead = points[own, other] - points[other, own]
        text = f"{points[own, other]:g}" + "F" * ((own, other) in forfeited)
        look = "ahead" if lead > 0 else "behind" if lead < 0 else None
        return tag("a", text, href=f"#pair-{own}-{other}", class_=look)

    order = _ranked(result)
    rows = [
        [f"{number}. {result.policies[own].name}", *(cell(own, other) for other in order)]
        for number, own in enumerate(order, 1)
    ]
    columns = ["", *(f">{number}" for number in range(1, len(order) + 1))]
    return table("Each row's points against each column; F marks a forfeit", columns, rows)


def _games(listed: list[tuple[int, Match]], names: Sequence[str], sides: Sequence[str]) -> Html:
    rows = [
        [
            tag("a", number, href=f"#game-{number}"),
            *(names[seat] for seat in match.seats),
            "0-0" if len(match.forfeiters) == 2 else _RESULTS[match.result],
            match.opening_moves,
            len(match.actions),
            _forfeit(match, names) or match.end.replace("_", " "),
        ]
        for number, match in sorted(listed, key=lambda each: each[0])
    ]
    return table("Games", (">game", *sides, "result", ">opening", ">moves", "end"), rows)


def _forfeit(match: Match, names: Sequence[str]) -> str:
    losers = " and ".join(names[match.seats[player]] for player in match.forfeiters)
    return match.reason and f"{losers} forfeited: {match.reason}"
