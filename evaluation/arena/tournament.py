"""`arena`: a round robin between policies."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain, combinations, cycle, islice
from pathlib import Path
from typing import Any

from ...common.errors import UsageError
from ...common.files import output_file, user_path
from ...common.folders import require_free
from ...common.options import (
    Options,
    describe_options,
    guess_value,
    option,
    plain_values,
    whole_number,
)
from ...common.seeds import Stream, game_seeds
from ...common.workers.pool import Pool
from ...common.workers.processes import Lost
from ...envs.core.game import Game
from ...envs.registry import game_class
from ...envs.task import Task
from ...policies.policy import Policy
from ...policies.specs import PolicyLike, resolve_policy
from ...rollouts.environments import warm_up
from ..pages.arena import save_arena_page
from ..pages.document import SUFFIXES
from ..replays.format import Replay, Result, replay_folder
from ..replays.notation import read_openings
from ..suite import load_suite
from ..tasks import capped, shared_task
from . import reports
from .entrants import IMPORT_SECONDS, admit, named_entries
from .matches import Match, Referee, checked_opening, random_openings
from .players import warm_up_states
from .sprt import SequentialTest
from .standings import ArenaResult, add_up

Openings = int | str | Path | Sequence[Sequence[int]] | None

MAX_GAMES = 1_000_000
DEFAULT_GAMES, DEFAULT_SPRT_GAMES = 20, 20_000
MAX_POLICIES = 100
DEFAULT_TIMEOUT = 60.0
_LEAST_TIMEOUT, _LEAST_OWN_TIMEOUT = 0.25, 5.0  # a busy machine may hold any process up

_log = logging.getLogger(__name__)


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
        f"at least {_LEAST_TIMEOUT}, and for gridplay's own policies {_LEAST_OWN_TIMEOUT:g})",
        0.01,
        1e9,
    )

    def timeout_over(self, least: float) -> float:
        return self.timeout or (max(least, 10 * self.seconds) if self.seconds else DEFAULT_TIMEOUT)


class ArenaInterrupted(KeyboardInterrupt):
    """Ctrl-C; `result` holds the games that had finished."""

    def __init__(self, result: ArenaResult) -> None:
        super().__init__()
        self.result = result


def arena(
    game: str | Game,
    policies: Sequence[PolicyLike],
    games: int = DEFAULT_GAMES,
    *,
    seed: int = 0,
    env: Mapping[str, Any] | None = None,
    seconds: float | None = None,
    nodes: int | None = None,
    openings: Openings = None,
    sprt: tuple[float, float] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    timeout: float | None = None,
    out: str | Path | None = None,
    replays: str | Path | None = None,
    replay_format: str | None = None,
    html: str | Path | None = None,
    trust: bool = False,
    on_game: Callable[[Match, int, int], None] | None = None,
) -> ArenaResult:
    """Every pair plays `games` games; each opening is played twice, with the seats swapped.

    `openings` is a number of random moves, `"suite"`, a file, or lists of actions. `out` is a
    folder for the reports, and `replays` one for the games. A policy that raises, hangs or plays
    illegally loses that game, and one that cannot be imported loses them all. A folder that is no
    run enters each Python file, or student's subfolder, as an `agent:`. `html` names a page.
    With `sprt=(elo0, elo1)`, two policies stop once it is clear which of those the first one leads
    by. `games` is then a cap, so give some thousands.
    The games are shared among `workers` (default: one a core), here or on the cluster at `ray`.
    `on_game` is given each game as it finishes, how many have, and how many there are.
    """
    settings = ArenaSettings(games=games, seconds=seconds, nodes=nodes, timeout=timeout)
    pool = Pool(workers=workers, ray=ray)
    task, out = Task.of(game, env), None if out is None else user_path(out)
    if out is not None:
        require_free(out, reports.ARENA)
    # The folder `out` is not made yet.
    is_in_out = bool(html and out and user_path(html).parent.resolve() == out.resolve())
    page = None if html is None else output_file(html, "page", *SUFFIXES, in_new_folder=is_in_out)
    kind = task.native or game_class(task.label)
    if kind.players != 2:
        raise UsageError(f"{kind.name} has one player: score policies with eval instead")
    named = [policies] if isinstance(policies, str | Path) else policies
    entries, skipped = named_entries(named, kind)
    for name, cause in skipped.items():
        _log.warning("%s is not entered: %s", name, cause)
    if not 2 <= len(entries) <= MAX_POLICIES:
        raise UsageError(f"an arena needs from 2 to {MAX_POLICIES} policies")
    if sprt is not None and len(entries) != 2:
        raise UsageError(f"sprt compares two policies, not {len(entries)}")
    pairs = list(combinations(range(len(entries)), 2))
    if (total := settings.games * len(pairs)) > MAX_GAMES:
        raise UsageError(f"an arena plays at most {MAX_GAMES:,} games in all")
    make, patience = partial(_budgeted, kind, trust, settings), settings.timeout or 0
    entrants = [admit(*entry, make, pool, max(IMPORT_SECONDS, patience)) for entry in entries]
    names, seated = [each.name for each in entrants], [each.policy for each in entrants]
    task = shared_task(task, seated)
    options, task = task.options, warm_up(capped(task).with_options(opponent=None), seated)
    if any(each.is_guest for each in entrants):
        warm_up_states(task.source)
    test = None if sprt is None else SequentialTest(sprt, task.source)
    seeds = game_seeds(seed, Stream.ARENA, (settings.games + 1) // 2)
    starts, more_starts = list[tuple[int, ...]](), _starts(task.source, openings, seeds)

    def match_at(index: int) -> Match:
        """Round by round, so that an interrupted arena is still a fair one."""
        number, pair = divmod(index, len(pairs))
        while len(starts) <= number // 2:
            starts.append(next(more_starts))
        (i, j), start = pairs[pair], starts[number // 2]
        return Match((j, i) if number % 2 else (i, j), seeds[number // 2], len(start), list(start))

    finished: dict[int, Match] = {}
    interrupted = False
    with ExitStack() as stack:
        folder = replay_folder(replays, task.source, replay_format)
        log = None if out is None else stack.enter_context(reports.game_log(out, entrants))
        for policy in seated:
            stack.callback(policy.close)
        guests_timeout = None if pool.workers == 0 else settings.timeout_over(_LEAST_TIMEOUT)
        setup = partial(Referee, task, entrants, guests_timeout)
        own_timeout = settings.timeout_over(_LEAST_OWN_TIMEOUT)
        results = pool.run(setup, match_at, total, timeout=own_timeout)
        try:
            for index, match in results:
                if isinstance(match, Lost):
                    match = match_at(index).forfeited(match.owner, match.reason)
                finished[index] = match
                if log is not None:
                    log(index, match)
                match.logs = ("", "")
                if folder is not None and len(match.forfeiters) < 2:
                    match.replay = folder.save(_as_replay(match, task.source, names), index)
                if on_game is not None:
                    on_game(match, len(finished), total)
                if test is not None and test.is_over(finished):
                    break
        except KeyboardInterrupt:
            interrupted = True
        finally:
            results.close()
        matches = [finished[index] for index in sorted(finished)]
        result = add_up(task.source, plain_values(options), entrants, matches, interrupted)
        result = replace(result, sprt=test.result if test else None, skipped=skipped)
        if out is not None:
            reports.save_reports(result.shareable(), out)
    if page is not None:
        save_arena_page(page, result.shareable(), task.source)
    if interrupted:
        raise ArenaInterrupted(result)
    return result


def _budgeted(kind: type[Game], trust: bool, limits: ArenaSettings, source: PolicyLike) -> Policy:
    return resolve_policy(source, kind, trust).with_budget(limits.nodes, limits.seconds)


def _as_replay(match: Match, game: Game, names: Sequence[str]) -> Replay:
    result, players = Result(match.end, match.result), [names[seat] for seat in match.seats]
    return Replay(game, match.seed, match.actions, result, players)


def _starts(game: Game, openings: Openings, seeds: Sequence[int]) -> Iterator[tuple[int, ...]]:
    """The opening moves for each seed. Random ones are drawn as they are needed."""
    if isinstance(openings, str) and openings.strip().lower() == "suite":
        suite = load_suite(game.name)
        if suite.game != game:
            raise UsageError(f"the suite's openings are for {describe_options(suite.env)}")
        openings = suite.openings
    elif isinstance(openings, str | Path) and isinstance(guess_value(str(openings)), str):
        openings = read_openings(openings, game, len(seeds))
    if isinstance(openings, list | tuple) and len(openings):
        checked = (checked_opening(game, *each) for each in zip(cycle(openings), seeds))
        return chain(list(islice(checked, len(openings))), checked)
    moves = None if openings is None else whole_number("openings", openings, 0, 1000)
    return random_openings(game, moves, seeds)
