"""A game's suite of openings and of positions with known answers, and a policy's score on it.

The file is policies/games/<game>/suite.toml. A position is the actions that lead to it.
"""

import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..common.errors import unknown
from ..common.reading import check_format, read_toml_file
from ..common.seeds import Stream, game_seeds
from ..envs.core.batch import POLICY_STREAM
from ..envs.core.game import Game
from ..envs.core.rng import make_rngs
from ..envs.registry import GAMES, make_game
from ..envs.task import Task
from ..policies.registry import GAMES_FOLDER
from ..policies.specs import PolicyLike, prepared_policy
from .replays.live_game import LiveGame

FORMAT_VERSION = 1


@dataclass
class Problem:
    name: str
    kind: str  # scores are given for each kind
    actions: list[int]
    answers: list[int]
    plies: int  # the longest that its proof runs


@dataclass
class Suite:
    game: Game
    env: dict[str, Any]  # the options that it holds for
    version: int  # of its content: scores compare only within one
    openings: list[list[int]]
    problems: list[Problem]


@dataclass
class SuiteScore:
    solved: dict[str, int]  # by kind
    total: dict[str, int]
    missed: dict[str, int]  # the action played, by the problem's name
    ms_per_move: float


def load_suite(game: str) -> Suite:
    paths = {name: path for name in GAMES if (path := GAMES_FOLDER / name / "suite.toml").is_file()}
    if game.lower() not in paths:
        raise unknown("suite", game, paths)
    return read_suite(game.lower(), paths[game.lower()])


def read_suite(game: str, path: Path) -> Suite:
    table = read_toml_file(path)
    check_format(table.get("format"), FORMAT_VERSION)
    problems = [Problem(**problem) for problem in table["problems"]]
    env = table["env"]
    return Suite(make_game(game, **env), env, table["version"], table["openings"], problems)


def score_policy(suite: Suite, policy: PolicyLike, seed: int = 0) -> SuiteScore:
    """Ask for one move in each problem, as in a new game."""
    kinds = dict.fromkeys((problem.kind for problem in suite.problems), 0)
    score = SuiteScore(dict(kinds), dict(kinds), {}, 0.0)
    seeds = game_seeds(seed, Stream.EVALUATION, len(suite.problems))
    live = LiveGame(Task(suite.game), seed)
    live.state.observe(), live.state.legal_actions()  # compiles off the clock
    with closing(prepared_policy(policy, suite.game)) as player:
        for problem, own_seed in zip(suite.problems, seeds, strict=True):
            live.restart(own_seed)
            live.skip(problem.actions)
            started = time.perf_counter()
            action = live.ask(player, make_rngs([own_seed], POLICY_STREAM))
            score.ms_per_move += 1000 * (time.perf_counter() - started) / len(suite.problems)
            score.total[problem.kind] += 1
            if action in problem.answers:
                score.solved[problem.kind] += 1
            else:
                score.missed[problem.name] = action
    return score
