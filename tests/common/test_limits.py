"""What is too large, too long or cannot be written is refused, and nothing is lost."""

import signal
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
import torch
from gymnasium.error import ResetNeeded

import gridplay
from gridplay.common import limits
from gridplay.common.errors import UsageError
from gridplay.common.reading import parse_toml, read_text_file
from gridplay.envs.core import kernels
from gridplay.envs.core.rng import make_rngs
from gridplay.envs.jit.compiled import kernel
from gridplay.learners import REINFORCE
from gridplay.policies.games.gomoku.protocol import MAX_LINE
from gridplay.policies.programs import read_lines
from gridplay.policies.runs import checkpoint as checkpoints
from helpers import FIXTURES, run_json, same_checkpoints

TETRIS, GOMOKU = "gridplay/Tetris-v0", "gridplay/Gomoku-v0"
LADDER = {"steps": 200, "num_envs": 4, "network": "mlp", "hidden": 1, "critic_hidden": 1}


@pytest.fixture
def machine(monkeypatch):
    """Call it with the mebibytes that the machine is to have."""
    return lambda size: monkeypatch.setattr(limits, "machine_bytes", lambda: size * 2**20)


@contextmanager
def files_of_at_most(size):
    """As on a full disk, a write stops short and then fails."""
    resource = pytest.importorskip("resource")
    before, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.getsignal(signal.SIGXFSZ)
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize(
    ("game", "settings", "remedy"),
    [
        ("tetris", {"episode_steps": 10**9}, "num_envs or episode_steps"),
        ("snake", {"algo": "ppo", "segment_steps": 10**6}, "num_envs or segment_steps"),
        (
            "snake",
            {"algo": "a2c", "hidden": 512, "num_envs": 2048, "env": {"observation": "board"}},
            "smaller board or network",
        ),
    ],
)
def test_a_run_too_large_for_memory_is_refused_before_it_has_a_folder(
    game, settings, remedy, machine
):
    machine(1024)
    with pytest.raises(UsageError, match=remedy):
        gridplay.train(game, out="run", **settings)
    assert not Path("run").exists()


def test_a_rollout_too_large_for_memory_is_refused_at_once_or_as_its_episodes_grow(machine):
    envs = gym.make_vec(TETRIS, 64)
    with pytest.raises(UsageError, match="1,000,000,000,000 steps in 64 envs"):
        gridplay.rollout(envs, "random", steps=10**12)
    machine(8)
    assert len(gridplay.rollout(envs, "random", episodes=64, seed=0).episodes) == 64
    with pytest.raises(UsageError, match="truncate episodes sooner"):
        gridplay.rollout(envs, "random", episodes=10**12, seed=0)


def test_a_network_or_a_table_too_large_for_memory_is_refused(machine):
    policy = gridplay.load(FIXTURES / "run-1")
    shape = policy.agent.architecture.shape
    machine(1)
    with pytest.raises(UsageError, match="fewer games at once"):
        policy.scores(np.zeros((1000, *shape)), np.ones((1000, shape[0])))
    with pytest.raises(UsageError, match="lower megabytes"):
        gridplay.evaluate("gomoku", "expert", 1)


def test_a_checkpoint_past_the_limit_is_not_opened(monkeypatch):
    monkeypatch.setattr(checkpoints, "MAX_BYTES", 1000)
    with pytest.raises(UsageError, match="larger than the limit"):
        gridplay.load(FIXTURES / "run-1")


@pytest.mark.parametrize(
    "text",
    ["a." * 400_000 + "b = 1", "[" + "a . " * 200_000 + "b]", "x = 0x" + "f" * 5000],
    ids=["key", "table", "number"],
)
def test_toml_that_python_cannot_cope_with_is_refused(text):
    with pytest.raises(UsageError, match="far too long, in line 2"):
        parse_toml(f"# first\n{text}", "it")


@pytest.mark.parametrize("path", ["a/\0", "a/\ud800", "a/" + "棋" * 300, "a/" * 3000], ids=range(4))
def test_what_cannot_be_a_path_is_refused_wherever_one_is_taken(path):
    for use in (
        read_text_file,
        gridplay.load,
        lambda path: gridplay.train(resume=path),
        lambda path: gridplay.evaluate("tetris", "random", 1, replays=path),
        lambda path: gridplay.arena("nim", ["random", "mcts"], games=2, out=path),
    ):
        with pytest.raises(UsageError, match=r"is not a path|is too long"):
            use(path)


def test_a_message_is_one_short_line_that_a_terminal_does_not_obey():
    assert str(UsageError("no 棋\u3000盘\n\x1b[2J")) == "no 棋\u3000盘 \\x1b[2J"
    said = str(UsageError(f"cannot read {'x' * 10**5}: gone"))
    assert len(said) == 1200 and said.startswith("cannot read") and said.endswith(": gone")


def test_the_end_of_a_long_gomocup_line_is_no_line_of_its_own():
    Path("said").write_bytes(b"\xef\xbb\xbfOK\r\n" + b"M" * MAX_LINE + b"7,7\r\n 8,8 ")
    with Path("said").open("rb") as stream:
        assert list(filter(None, read_lines(stream, MAX_LINE))) == ["OK", "M" * MAX_LINE, "8,8"]


def test_untidy_files_in_a_folder_with_spaces_and_chinese_read_like_clean_ones(capsys):
    (folder := Path("我的 棋盘")).mkdir()

    def untidy(name, text):
        lines = [f"  {line.upper()} \t\r\n\r\n" for line in text.splitlines()]
        (folder / name).write_bytes("".join(["\ufeff", *lines]).encode())
        return folder / name

    clean = 'game = "ladder"\nsteps = 100\nbaseline = "recent"'
    Path("clean.toml").write_text(clean)
    gridplay.train(config="clean.toml", out="clean")
    run = gridplay.train(config=untidy("设置 1.toml", clean), out=folder / "第 1 次").path
    assert same_checkpoints("clean", run)
    assert run_json(capsys, f"eval ladder '{run}:sample=true' --workers 0 --episodes 2")["scores"]
    for name, options in {
        "tetris": {"width": 6, "height": 5, "preview": 2, "randomizer": "bag"},
        "snake": {"width": 6, "height": 5},
        "gomoku": {"width": 5, "height": 3, "connect": 4, "skills": True},
        "jiaqi": {},
    }.items():
        text = (FIXTURES / f"{name}-position-1.txt").read_text()
        read = read_text_file(untidy("局面 1.txt", text))
        game = gridplay.make_game(name, **options)
        assert game.from_text(read) == game.from_text(text)


def test_a_full_disk_stops_a_run_with_one_line_and_it_goes_on_later():
    gridplay.train("ladder", out="unbroken", **LADDER)
    begin = partial(gridplay.train, "ladder", out="run", checkpoint_seconds=0, **LADDER)
    resume = partial(gridplay.train, resume="run")
    for size, train, file in [
        (100, begin, "config"),
        (1500, begin, "check"),
        (8000, resume, "event"),
    ]:
        with files_of_at_most(size), pytest.raises(UsageError, match=f"cannot write to run.{file}"):
            train()
        assert not list(Path("run").glob(".*.partial"))
    gridplay.load("run")
    assert same_checkpoints("unbroken", resume().path)


def test_a_full_disk_leaves_no_half_of_a_replay_or_of_an_arenas_row():
    gridplay.arena("nim", ["random", "random:"], games=2, workers=0)  # compiles
    with files_of_at_most(100), pytest.raises(UsageError, match="cannot write to replays"):
        gridplay.evaluate("nim", "random", 1, replays="replays")
    assert not list(Path("replays").iterdir())
    with files_of_at_most(3000), pytest.raises(UsageError, match=r"games\.jsonl"):
        gridplay.arena("nim", ["random", "random:"], games=20, workers=0, out="arena")
    assert Path("arena/games.csv").read_bytes().endswith(b"\r\n")
    assert Path("arena/games.jsonl").read_bytes().endswith(b"}\n")


def test_weights_that_a_step_ruins_are_never_saved_though_its_loss_was_finite(monkeypatch):
    def ruinous_update(learner, played, update=REINFORCE.update):
        metrics = update(learner, played)
        learner.agent.actor[0].bias.data[0] = torch.inf
        return metrics

    monkeypatch.setattr(REINFORCE, "update", ruinous_update)
    with pytest.raises(UsageError, match=r"diverged \(agent\.actor\.0\.bias is not finite"):
        gridplay.train("ladder", out="run", **LADDER | {"steps": 1})
    gridplay.load("run")


def test_a_pettingzoo_env_used_out_of_order_says_so():
    env = pettingzoo.make("aec", GOMOKU)
    for use in (env.last, lambda: env.step(0), lambda: env.observe("player_0")):
        with pytest.raises(ResetNeeded):
            use()
    env.reset(seed=0)
    for action in (-1, 225, 2**70, 1.0, np.nan, None, [0]):
        with pytest.raises(UsageError, match="whole number from 0 to 224"):
            env.step(action)
    with pytest.raises(UsageError, match="unknown agent"):
        env.observe("player_2")
    assert env.last()[0]["action_mask"].all()


@pytest.mark.parametrize("reply", [lambda: -1, lambda: None, lambda: 1 / 0], ids=range(3))
def test_after_an_opponents_fault_the_caller_does_not_get_its_turn(reply):
    env = gym.make(GOMOKU, opponent=lambda observation: reply())
    env.reset(seed=0)
    with pytest.raises((UsageError, ZeroDivisionError)):
        env.step(0)
    with pytest.raises(ResetNeeded):
        env.step(1)
    assert env.reset()[1]["action_mask"].all()


def test_ragged_actions_odd_reset_options_and_a_batch_too_large_are_named(machine):
    envs = gym.make_vec(TETRIS, 2)
    with pytest.raises(UsageError, match="must be a dict"):
        envs.reset(options="piece: I")
    envs.reset(seed=0)
    with pytest.raises(UsageError, match=r"shape \(2,\)"):
        envs.step([0, [1, 2]])
    machine(100)
    with pytest.raises(UsageError, match="num_envs=10000 would take"):
        gym.make_vec(TETRIS, 10_000, observation="afterboards")


def test_a_damaged_or_full_cache_costs_only_a_compilation(monkeypatch, tmp_path):
    def choice():  # a new kernel knows nothing but what is on the disk
        actions = np.zeros(1, np.int64)
        choose = kernel(kernels.choose_randomly.__wrapped__)
        choose(np.array([[0, 0, 1]], np.int8), make_rngs([0]), actions)
        return actions.item()

    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    with files_of_at_most(100):
        assert choice() == 2
    assert choice() == 2
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(index.read_bytes()[:40])
    assert choice() == 2
    assert index.stat().st_size > 400
