"""`arena`: a round robin between policies, or a gauntlet."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain, cycle, islice
from pathlib import Path
from typing import Any

from ...common.errors import UsageError
from ...common.files import output_file, user_path
from ...common.folders import claimed, locked, require_free
from ...common.options import (
    describe_options,
    guess_value,
    plain_values,
    whole_number,
)
from ...common.seeds import Stream, game_seeds
from ...common.workers.pool import Pool
from ...common.workers.processes import Lost
from ...envs.core.game import Game
from ...envs.registry import game_class
from ...envs.task import Task, merge_options
from ...policies.policy import Policy
from ...policies.specs import PolicyLike, resolve_policy, spec_of
from ...rollouts.environments import warm_up
from ..pages.arena import save_arena_page
from ..pages.document import SUFFIXES
from ..replays.format import Replay, Result, replay_folder
from ..replays.notation import read_openings
from ..suite import load_suite
from ..tasks import capped, shared_task
from . import reports
from .entrants import IMPORT_SECONDS, Entrant, admit, digest_of, named_entries, with_earlier
from .journal import finished_games
from .matches import Match, Referee, checked_opening, random_openings
from .plans import LEAST_OWN_TIMEOUT, LEAST_TIMEOUT, ArenaPlan, ArenaSettings
from .players import warm_up_states
from .sprt import SequentialTest
from .standings import ArenaResult, add_up

Openings = int | str | Path | Sequence[Sequence[int]] | None
OnGame = Callable[[Match, int, int], None]

_log = logging.getLogger(__name__)


class ArenaInterrupted(KeyboardInterrupt):
    """Ctrl-C; `result` holds the games that had finished."""

    def __init__(self, result: ArenaResult) -> None:
        super().__init__()
        self.result = result


def arena(
    game: str | Game | None = None,
    policies: Sequence[PolicyLike] = (),
    games: int | None = None,
    *,
    seed: int | None = None,
    env: Mapping[str, Any] | None = None,
    seconds: float | None = None,
    nodes: int | None = None,
    openings: Openings = None,
    gauntlet: bool = False,
    sprt: tuple[float, float] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    timeout: float | None = None,
    out: str | Path | None = None,
    resume: str | Path | None = None,
    replays: str | Path | None = None,
    replay_format: str | None = None,
    html: str | Path | None = None,
    trust: bool = False,
    on_game: OnGame | None = None,
) -> ArenaResult:
    """Hold a tournament. Each opening is played twice, with the seats swapped.

    A policy that raises, hangs or plays illegally loses that game, and one that cannot be imported
    loses them all.

    Args:
        game: A two-player game, or its name.
        policies: The entrants. A folder that is no run enters each Python file in it, and each
            student's subfolder, as an `agent:`.
        games: How many games each pair plays, by default 20.
        seed: The seed of the openings and of the policies' choices.
        env: The game's options, by their names.
        seconds: The time that a search has for each move.
        nodes: The positions that a search may try for each move.
        openings: A number of random moves, `"suite"`, a file, or lists of actions.
        gauntlet: Whether the only pairs are those of the first policy with each of the others.
        sprt: Two Elo differences. Two policies then stop once it is clear by which of those the
            first one leads. `games` is only a cap, so give some thousands.
        workers: How many processes play. By default there is one for each core.
        ray: The address of a Ray cluster, to play there.
        timeout: The seconds after which a policy that has not moved loses the game.
        out: A folder for the reports.
        resume: The `out` of an arena to go on with. No finished game is played again. It takes more
            `games`, and `policies` that enter late or that the folder could not name.
        replays: A folder to save the games in.
        replay_format: `"json"`, or a format of the game's own, such as `"sgf"`.
        html: A file for a page that shows the standings and every game.
        trust: Whether to import the code that a run or a resumed arena names.
        on_game: A function that is given each game as it finishes, how many have, and how many
            there are.
    """
    pool = Pool(workers=workers, ray=ray)
    named = [policies] if isinstance(policies, str | Path) else policies
    fixed: dict[str, Any] = {"seconds": seconds, "nodes": nodes, "timeout": timeout}
    count: dict[str, Any] = {} if games is None else {"games": games}
    with ExitStack() as stack:
        if resume is not None:
            fixed |= {"seed": seed, "env": env or None, "openings": openings, "sprt": sprt}
            fixed |= {"out": out, "gauntlet": gauntlet or None, "replay_format": replay_format}
            for name in (name for name, value in fixed.items() if value is not None):
                raise UsageError(f"a resumed arena keeps its own settings, so it takes no {name}")
            plan = ArenaPlan.load(folder := user_path(resume))
            stack.enter_context(locked(folder, reports.ARENA))
            plan.settings = replace(plan.settings, **count)
            plan.replays, plan.html = _text(replays) or plan.replays, _text(html) or plan.html
            if game is not None and Task.of(game).label != plan.game:
                raise UsageError(f"{folder} is an arena of {plan.game}, not {Task.of(game).label}")
            return _play(plan, Task.of(plan.game, plan.env), named, folder, pool, trust, on_game)
        if game is None:
            raise UsageError("name a game and its policies, or an arena to resume")
        settings, task = ArenaSettings(gauntlet=gauntlet, **fixed, **count), Task.of(game, env)
        if out is not None:
            require_free(user_path(out), reports.ARENA)
        starts = str(openings) if isinstance(openings, Path) else _plain(openings)
        files = _text(replays), replay_format, _text(html)
        plan = ArenaPlan(task.label, {}, settings, seed or 0, starts, sprt, *files)
        return _play(
            plan, task, named, None if out is None else user_path(out), pool, trust, on_game
        )


def _play(
    plan: ArenaPlan,
    task: Task,
    policies: Sequence[PolicyLike],
    out: Path | None,
    pool: Pool,
    trust: bool,
    on_game: OnGame | None,
) -> ArenaResult:
    """The games of the plan that `out` does not hold yet, with these policies added to it."""
    settings, is_new, page = plan.settings, not plan.stages, _page(plan.html, out)
    entrants = _admit(plan, task, policies, pool, trust)
    names, seated = [each.name for each in entrants], [each.policy for each in entrants]
    task = shared_task(task, seated)  # a late run's own options give way to those of the plan
    options, task = task.options, warm_up(capped(task).with_options(opponent=None), seated)
    game = task.source
    if is_new:
        plan.env, plan.shown = (
            merge_options(game.as_dict(), plain_values(options)),
            plain_values(options),
        )
    if any(each.is_guest for each in entrants):
        warm_up_states(game)
    test = None if plan.sprt is None else SequentialTest(plan.sprt, game)
    schedule, seeds = (
        plan.schedule(),
        game_seeds(plan.seed, Stream.ARENA, (settings.games + 1) // 2),
    )
    starts, more_starts = list[tuple[int, ...]](), _starts(game, plan.openings, seeds)
    finished = {} if is_new or out is None else finished_games(out, schedule)
    waiting = [index for index in range(len(schedule)) if index not in finished]
    waiting = [] if test is not None and test.is_over(finished) else waiting

    def start_of(number: int) -> list[int]:
        while len(starts) <= number // 2:
            starts.append(next(more_starts))
        return list(starts[number // 2])

    def match_at(job: int) -> Match:
        i, j, number = schedule[waiting[job]].tolist()
        start = start_of(number)
        return Match((j, i) if number % 2 else (i, j), seeds[number // 2], len(start), start)

    for index, match in finished.items() if isinstance(plan.openings, str) else ():
        if match.actions[: match.opening_moves] != start_of(schedule[index, 2]):
            raise UsageError(f"the openings in {plan.openings} have changed since the arena began")

    interrupted = False
    with ExitStack() as stack:
        replays = replay_folder(plan.replays, game, plan.replay_format)
        if out is not None and is_new:
            stack.enter_context(claimed(out, reports.ARENA))
        log = None if out is None else reports.game_log(out, plan, entrants, finished)
        for policy in seated:
            stack.callback(policy.close)
        guests_timeout = None if pool.workers == 0 else settings.timeout_over(LEAST_TIMEOUT)
        setup = partial(Referee, task, entrants, guests_timeout)
        own_timeout = settings.timeout_over(LEAST_OWN_TIMEOUT)
        results = pool.run(setup, match_at, len(waiting), timeout=own_timeout)
        try:
            for job, match in results:
                if isinstance(match, Lost):
                    match = match_at(job).forfeited(match.owner, match.reason)
                finished[waiting[job]] = match
                try:
                    if replays is not None and len(match.forfeiters) < 2:
                        match.replay = replays.save(_as_replay(match, game, names), job)
                finally:
                    if log is not None:
                        log(waiting[job], match)
                match.logs = ("", "")
                if on_game is not None:
                    on_game(match, len(finished), len(schedule))
                if test is not None and test.is_over(finished):
                    break
        except KeyboardInterrupt:
            interrupted = True
        finally:
            results.close()
        matches = [finished[index] for index in sorted(finished)]
        pairs = plan.pairs(len(entrants))
        result = add_up(game, plan.shown, entrants, pairs, matches, interrupted)
        result = replace(result, sprt=test.result if test else None, skipped=plan.skipped)
        if out is not None:
            reports.save_reports(result.shareable(), out)
    if page is not None:
        save_arena_page(page, result.shareable(), game)
    if interrupted:
        raise ArenaInterrupted(result)
    return result


def _admit(
    plan: ArenaPlan, task: Task, policies: Sequence[PolicyLike], pool: Pool, trust: bool
) -> list[Entrant]:
    """Those of the plan, and then the new ones, which it takes in."""
    kind = task.native or game_class(task.label)
    if kind.players != 2:
        raise UsageError(f"{kind.name} has one player: score policies with eval instead")
    given, skipped = named_entries(policies, kind)
    for name, cause in skipped.items():
        _log.warning("%s is not entered: %s", name, cause)
    entries = with_earlier(plan.specs, given, trust)
    plan.grow(len(entries))
    make, patience = partial(_budgeted, kind, trust, plan.settings), plan.settings.timeout or 0
    entrants = [admit(*entry, make, pool, max(IMPORT_SECONDS, patience)) for entry in entries]
    digests = [digest_of(source, each) for (_, source), each in zip(entries, entrants, strict=True)]
    for (name, _), then, now in zip(entries, plan.digests, digests, strict=False):
        if then != now:
            raise UsageError(
                f"{name} has changed since this arena began, so its games would mix two players: "
                "put it back, and enter the new one under another name"
            )
    plan.specs = [[name, spec_of(source)] for name, source in entries]
    plan.digests, plan.skipped = digests, plan.skipped | skipped
    return entrants


def _page(html: str | None, out: Path | None) -> Path | None:
    """It may go into the folder `out`, which is not made yet."""
    is_in_out = bool(html and out and user_path(html).parent.resolve() == out.resolve())
    return None if html is None else output_file(html, "page", *SUFFIXES, in_new_folder=is_in_out)


def _plain(value: Any) -> Any:
    """What was typed on the command line, as the number that it may be."""
    return plain_values({"value": value})["value"] if isinstance(value, str) else value


def _text(path: str | Path | None) -> str | None:
    return None if path is None else str(path)


def _budgeted(kind: type[Game], trust: bool, limits: ArenaSettings, source: PolicyLike) -> Policy:
    return resolve_policy(source, kind, trust).with_budget(limits.nodes, limits.seconds)


def _as_replay(match: Match, game: Game, names: Sequence[str]) -> Replay:
    result, players = Result(match.end, match.result), [names[seat] for seat in match.seats]
    return Replay(game, match.seed, match.actions, result, players)


def _starts(game: Game, openings: object, seeds: Sequence[int]) -> Iterator[tuple[int, ...]]:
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
