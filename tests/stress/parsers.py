"""Fuzzing. Damaged input gives a one-line `UsageError`, or else it is read and can be used."""

import json
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path
from random import Random
from unittest import mock

import numpy as np
import safetensors.numpy

import gridplay
from gridplay.common.errors import UsageError
from gridplay.envs.core.rng import make_rngs
from gridplay.envs.core.state import State
from gridplay.envs.registry import game_class
from gridplay.envs.task import Task
from gridplay.evaluation.replays.format import read_replay
from gridplay.evaluation.replays.live_game import check_replay
from gridplay.policies.games.gomoku.brain import Brain
from gridplay.policies.games.gomoku.expert import Expert
from gridplay.policies.runs.run import CHECKPOINT
from gridplay.policies.search.base import Analysis, SearchStats
from gridplay.policies.specs import prepared_policy, resolve_policy
from gridplay.trainers.presets.choice import preset_files
from gridplay.trainers.runs.config import read_config, resolve_config
from gridplay.trainers.sweeps.plans import read_plan
from gridplay.trainers.sweeps.scores import stored_score
from gridplay.trainers.trainer import Trainer

from .mutations import mutate_bytes, mutate_text, mutate_tree
from .sizes import SEARCHERS, SIZES

FIXTURES = Path(__file__).parents[2] / "tests" / "fixtures"
FOLDER = Path("my 棋盘 files")

_CONTROL = re.compile(r"[\x00-\x1f\u2028]")
_SPECS = [
    ("gomoku", "mcts:simulations=500,rollout=tactical,exploration=0.7"),
    ("gomoku", "expert:depth=3,megabytes=8,seconds=0.5"),
    ("jiaqi", "alphabeta:depth=full,ordering=false,nodes=1e4"),
    ("wargame", "expectimax:depth=2,enemy=greedy"),
    ("snake", "bfs:safety=no"),
    ("tetris", "lookahead:scorer=dt10,top=3"),
    ("tetris", "runs/first:sample=true"),
    ("gomoku", "engine:nowhere/pbrain-absent"),  # an engine is not started until it plays
]
_SESSION = (
    "START 15\nINFO timeout_turn 100\nINFO rule 1\nBEGIN\nTURN 7,7\nTAKEBACK 7,7\nRESTART\n"
    "RECTSTART 9,7\nINFO time_left 900\nBOARD\n1,1,1\n2,2,2\n3,1,2\nDONE\nABOUT\nEND\n"
)
_searcher = cache(prepared_policy)


def _file(name: str, text: str) -> Path:
    (path := FOLDER / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(errors="surrogatepass"))
    return path


def _damaged_json(path: Path, rng: Random) -> str:
    text = path.read_text()
    as_tree = rng.random() < 0.5
    return json.dumps(mutate_tree(json.loads(text), rng)) if as_tree else mutate_text(text, rng)


def _play_on(state: State, rng: Random, moves: int) -> State:
    for _ in range(moves):
        if not state.terminal:
            state = state.result(rng.choice(state.legal_actions()))
    return state


def _use(state: State, rng: Random, moves: int = 5) -> None:
    """Whatever was accepted can be observed and played on, and stays a possible position."""
    for each in (state, _play_on(state, rng, moves)):
        for kind, space in each.game.observation_spaces.items():
            assert each.observe(kind) in space, f"{kind} of\n{each}"
        try:
            assert each.game.from_text(each.to_text()) == each
        except UsageError as error:
            raise AssertionError(f"{error}:\n{each}") from None


@cache
def _sound_state(name: str, size: str, moves: int) -> State:
    game = gridplay.make_game(name, **SIZES[name][size])
    return _play_on(game.new_state(moves), Random(moves), moves)


def position(rng: Random) -> None:
    size, moves = rng.choice(["smallest", "default"]), rng.choice([0, 2, 5, 15, 45, 90, 300])
    sound = _sound_state(rng.choice(list(SIZES)), size, moves)
    _use(sound.game.from_text(mutate_text(sound.to_text(), rng)), rng)


def typed_position(rng: Random) -> None:
    """Cells swapped at will and a number as great as is allowed, which play would never reach."""
    name, size = rng.choice(list(SIZES)), rng.choice(list(SIZES["tetris"]))
    sound = _sound_state(name, size, rng.choice([0, 5, 15, 45]))
    *fields, board = re.split(r"(.*:.*\n)", sound.to_text())
    cells = re.findall(r"\S(?:[xo]\d+)?|\s+", board)
    places = [place for place, cell in enumerate(cells) if cell.strip()]
    for _ in range(rng.choice([0, 1, 3, 300])):
        one, other = rng.sample(places, 2)
        cells[one], cells[other] = cells[other], cells[one] if rng.random() < 0.5 else cells[other]
    text = "".join(fields + cells)
    line = rng.choice(re.findall(r"^(?!score).* \d+$", text, re.MULTILINE))
    try:
        sound.game.from_text(text.replace(line, f"{line}{'9' * 20}", 1))
    except UsageError as error:
        if limit := re.search(r"from -?\d+ to (\d+)", str(error)):
            text = text.replace(line, f"{line.rpartition(' ')[0]} {limit[1]}", 1)
    _use(state := sound.game.from_text(text), rng, moves=30)
    if not state.terminal:
        turn = gridplay.Turn(state.batch, state.batch.masks(), np.arange(1), make_rngs([0]))
        assert (
            _searcher(rng.choice(SEARCHERS[name]), state.game).act(turn)[0] in state.legal_actions()
        )


def scenario(rng: Random) -> None:
    text = mutate_text((FIXTURES / "wargame-scenario-1.toml").read_text(), rng)
    given = rng.choice([text, _file("map.toml", text), mutate_text("maps/duel", rng)])
    _use(gridplay.make_game("wargame", scenario=given).new_state(), rng)


def config(rng: Random) -> None:
    game = rng.choice(list(SIZES))
    sound = resolve_config({"game": game}, rng.choice(list(preset_files(game)))).to_toml()
    read = resolve_config({}, file=_file("config.toml", mutate_text(sound, rng)))
    resolve_config({}, file=_file("config.toml", read.to_toml()))


def policy_spec(rng: Random) -> None:
    game, spec = rng.choice(_SPECS)
    resolve_policy(mutate_text(spec, rng), game_class(game)).close()


def replay(rng: Random) -> None:
    check_replay(read_replay(_file("replay.json", _damaged_json(FIXTURES / "replay-1.json", rng))))


def sweep(rng: Random) -> None:
    names = ["sweep.json", "gamma=1/seed-0/score.json"]
    for name in names:
        _file(name, (FIXTURES / "sweep-1" / name).read_text())
    name = rng.choice(names)
    _file(name, _damaged_json(FIXTURES / "sweep-1" / name, rng))
    score = stored_score(
        FOLDER / "gamma=1/seed-0", read_plan(FOLDER, trust=False), Task.of("tetris")
    )
    assert score is None or np.isfinite(score.mean)


class _FirstMove(Expert):
    """The protocol is under test, so it does not search."""

    def prepare(self, game: object) -> None:
        pass

    def search(self, state: State, *_: object) -> Analysis:
        return Analysis(state.legal_actions()[0], 0.0, SearchStats())


def gomocup(rng: Random) -> None:
    with mock.patch("gridplay.policies.games.gomoku.brain.Expert", _FirstMove):
        answers = list(Brain(mutate_text(_SESSION, rng).split("\n")).answers())
    assert all(len(answer.splitlines()) == 1 for answer in answers), answers
    if refusals := [each for each in answers if each.startswith(("ERROR", "UNKNOWN"))]:
        raise UsageError(refusals[0])


def _damaged_checkpoint(path: Path, rng: Random) -> bytes:
    with safetensors.safe_open(path, "np") as file:
        header, tensors = json.loads(file.metadata()["gridplay"]), safetensors.numpy.load_file(path)
    if (choice := rng.random()) < 0.2:
        return mutate_bytes(path.read_bytes(), rng)
    if choice < 0.55:
        header = mutate_tree(header, rng)
    else:
        part = rng.choice(sorted({name.partition(".")[0] for name in tensors}))
        old = tensors.pop(name := rng.choice(sorted(n for n in tensors if n.startswith(part))))
        others = [old, old.ravel()[:1], old.ravel()[:0], np.stack([old, old]), old.astype(bool)]
        others += [np.full_like(old, 0), np.full(old.shape, -1).astype(old.dtype), old * np.nan]
        names = [name] * 4 + [f"{name}x", name.replace("0", "x"), f"{part}.other"]
        tensors[rng.choice(names)] = np.array(rng.choice(others))
    return safetensors.numpy.save(tensors, {"gridplay": json.dumps(header)})


def checkpoint(rng: Random) -> None:
    """Either it is loaded and plays, or it is resumed for one update."""
    sound, run = FIXTURES / rng.choice(["run-1", "run-1-unfinished", "run-2-plain"]), FOLDER / "run"
    shutil.copytree(sound, run, dirs_exist_ok=True)
    (run / CHECKPOINT).write_bytes(_damaged_checkpoint(sound / CHECKPOINT, rng))
    config = read_config(run := gridplay.open_run(run))
    if rng.random() < 0.3:
        with closing(gridplay.load(run)) as policy:
            gridplay.evaluate(config.task.name, policy, 1, env={"max_episode_steps": 2})
        return
    with ExitStack() as stack:
        Trainer(config, config.loaded(run), run.read_checkpoint(), stack).learn_once()


# With how many inputs each gets.
PARSERS: dict[Callable[[Random], None], int] = {
    position: 20_000,
    typed_position: 3_000,
    scenario: 6_000,
    config: 4_000,
    policy_spec: 10_000,
    replay: 6_000,
    sweep: 4_000,
    gomocup: 2_000,
    checkpoint: 1_000,
}


def fuzz(parser: Callable[[Random], None], count: int) -> int:
    """How many inputs were refused."""
    refused = 0
    for seed in range(count):
        try:
            parser(Random(seed))
        except UsageError as error:
            refused += 1
            said = str(error)
            assert not _CONTROL.search(said) and len(said) < 2000, f"seed {seed}: {said!r:.2000}"
        except Exception as error:
            error.add_note(f"in {parser.__name__}(Random({seed}))")
            raise
    return refused


def run() -> Iterator[str]:
    for parser, count in PARSERS.items():
        yield f"{parser.__name__}: {fuzz(parser, count):,} of {count:,} refused, the rest usable"
