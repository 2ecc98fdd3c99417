"""What every learner must do, on every game that it claims."""

import shutil
from pathlib import Path

import gymnasium as gym
import pytest
import torch
from safetensors.torch import load_file

import gridplay
from gridplay import UsageError
from gridplay.envs.registry import GAMES
from gridplay.trainers.presets.choice import preset_files
from gridplay.trainers.runs.config import resolve_config
from helpers import BUILT_IN, FIXTURES, interrupt_after, read_metric, same_checkpoints
from toys import Nim

pytestmark = pytest.mark.usefixtures("no_pictures")

TINY = {"steps": 200, "num_envs": 4, "strength_games": 0, "checkpoint_seconds": 0}
SHORT = {
    "reinforce": {"episode_steps": 12},
    "a2c": {"segment_steps": 7},
    "ppo": {"segment_steps": 7, "minibatch": 16},
    "alphazero": {"segment_steps": 7, "simulations": 4},
    "dqn": {"segment_steps": 7, "learning_starts": 40, "buffer_size": 90, "gradient_steps": 2},
    "cem": {"episode_steps": 12, "elite_share": 0.5},
}
MODERN = ("tetris_modern", "tetris_versus")  # each learner would compile their rules again
CLAIMS = [
    pytest.param(algo, game, marks=[pytest.mark.slow] * (game in MODERN and algo != "ppo"))
    for algo in SHORT
    for game in BUILT_IN
    if algo != "alphazero" or GAMES[game].players == 2
]


def train_briefly(game, algo, **settings):
    return gridplay.train(game, algo, **TINY | SHORT[algo] | settings)


@pytest.mark.parametrize(("algo", "game"), CLAIMS)
def test_a_run_learns_something_resumes_exactly_and_plays(algo, game):
    train_briefly(game, algo, out="unbroken")
    with pytest.raises(KeyboardInterrupt):
        train_briefly(game, algo, out="broken", on_update=interrupt_after(0.4))
    assert not same_checkpoints("unbroken", "broken")
    gridplay.train(resume="broken")
    assert same_checkpoints("unbroken", "broken")
    spec = "broken:simulations=4" if algo == "alphazero" else "broken"
    assert "forfeit" not in gridplay.evaluate(game, spec, 2, env={"max_episode_steps": 20}).ends


@pytest.mark.parametrize("opponent", ["random", None])
def test_games_under_way_keep_their_seats_maps_and_step_counts(opponent):
    env = {"scenario": "random", "opponent": opponent} | ({"seat": "random"} if opponent else {})
    train_briefly("wargame", "ppo", out="unbroken", env=env, episode_steps=17)
    with pytest.raises(KeyboardInterrupt):
        stop = interrupt_after(0.3)
        train_briefly("wargame", "ppo", out="broken", env=env, episode_steps=17, on_update=stop)
    assert gridplay.train(resume="broken").episodes == 12
    assert same_checkpoints("unbroken", "broken")
    assert read_metric(Path("broken"), "episode/length")[1].tolist() == [17] * 3


@pytest.mark.parametrize("game", BUILT_IN)
def test_a_preset_named_after_a_learner_is_its_default(game):
    for name in preset_files(game):
        config = resolve_config({"game": game}, name)
        assert name not in SHORT or config == resolve_config({"game": game, "algo": name})


@pytest.mark.parametrize("algo", ["a2c", "ppo", "cem"])
def test_the_ladder_is_climbed(algo):
    rate = {} if algo == "cem" else {"learning_rate": 0.03}
    run = gridplay.train("ladder", algo, steps=6000, num_envs=20, layers=0, **rate)
    assert gridplay.evaluate("ladder", run.policy, 3).mean == 4


@pytest.mark.parametrize("algo", ["reinforce", "a2c", "ppo", "alphazero"])
def test_self_play_solves_nim_and_logs_its_strength(algo):
    settings = {"network": "mlp", "layers": 0, "learning_rate": 0.1, "num_envs": 16}
    settings |= {"steps": 8000, "strength_games": 32}
    if algo == "alphazero":
        settings |= {"steps": 1000, "segment_steps": 4, "simulations": 4}
    run = gridplay.train("nim", algo, env={"pile": 5, "opponent": None}, **settings)
    # Only taking three and then two wins against the best defence.
    env = {"opponent": "minimax:depth=9"}
    assert gridplay.evaluate("nim", f"{run.path}:simulations=0", 3, env=env).mean == 1
    against_random = read_metric(run.path, "strength/random")[1]
    assert against_random[-1] > 0.8  # perfect play still loses some games from the second seat
    assert len(read_metric(run.path, "strength/greedy")[1]) == len(against_random) > 5


def test_cem_learns_tetris():
    run = gridplay.train("tetris", "cem", steps=60_000, num_envs=50, episode_steps=100)
    assert gridplay.evaluate("tetris", run.policy, 20, env={"height": 7}).mean > 20  # random: 0.1


@pytest.mark.parametrize(
    ("game", "env", "kind", "other_board"),
    [
        ("gomoku", {"size": 5, "connect": 4, "skills": True}, "cnn", {"width": 7, "height": 6}),
        ("wargame", {"observation": "board", "scenario": "duel"}, "cnn", None),
        ("snake", {"observation": "board", "size": 5}, "patch_cnn", None),
        ("tetris", {"observation": "afterboards"}, "board_scorer", {"width": 6, "height": 12}),
        ("tetris", {"observation": "surfaces"}, "scorer", {"width": 6, "height": 12}),
        ("tetris", {"observation": "summary"}, "mlp", {"height": 12}),
    ],
)
@pytest.mark.parametrize("algo", ["reinforce", "ppo"])
def test_the_network_follows_from_the_observation(algo, game, env, kind, other_board):
    run = train_briefly(game, algo, env=env, network="auto", hidden=4, layers=2, steps=60)
    assert run.policy.agent.architecture.kind == kind
    options = (other_board or {}) | {"max_episode_steps": 9}
    assert "forfeit" not in gridplay.evaluate(game, run.path, 2, env=options).ends


def test_a_cnn_gives_each_action_the_output_of_its_own_cell():
    run = train_briefly("gomoku", "ppo", env={"size": 5, "skills": True}, network="cnn", layers=1)
    agent = run.policy.agent
    boards = torch.zeros(2, 6, 5, 5)
    boards[1, 0, 0, 4] = 1  # one 3x3 layer sees a corner only from the four cells around it
    logits = agent.logits(boards, torch.ones(2, 50, dtype=torch.bool))
    changed = ((logits[0] - logits[1]).abs() > 1e-7).nonzero().ravel().tolist()
    assert changed == [3, 4, 8, 9, 28, 29, 33, 34]


def test_a_cnn_sees_the_whole_board_where_actions_lie_along_one_edge(monkeypatch):
    monkeypatch.setattr(Nim, "action_cell", lambda self, action: (0, action))
    agent = train_briefly("nim", "ppo", layers=1).policy.agent
    logits = agent.logits(torch.eye(12)[-2:].view(2, 1, 1, 12), torch.ones(2, 3, dtype=torch.bool))
    assert not torch.allclose(*logits)


def test_a_critic_of_another_reward_may_not_guide_a_search():
    run = train_briefly("wargame", "a2c", env={"reward": "casualties"}, steps=10)
    with pytest.raises(UsageError, match="another reward"):
        gridplay.evaluate("wargame", f"{run.path}:simulations=4", 1)


@pytest.mark.parametrize("algo", ["a2c", "ppo", "alphazero", "dqn"])
def test_a_users_own_network_is_trained(algo):
    network = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(12, 3))
    before = network[1].weight.clone()
    train_briefly("nim", algo, network=network, out="run")
    assert not torch.equal(before, network[1].weight)
    assert torch.equal(
        load_file("run/checkpoint.safetensors")["agent.actor.1.weight"], network[1].weight
    )


def test_an_outside_env_resumes_with_new_games_even_in_segments_of_one_step():
    settings = {"steps": 100, "num_envs": 1, "segment_steps": 1}
    with pytest.raises(KeyboardInterrupt):
        train_briefly("FrozenLake-v1", "a2c", out="run", on_update=interrupt_after(0.5), **settings)
    assert gridplay.train(resume="run").steps == 100
    assert isinstance(gridplay.make_policy("run", gym.make("CartPole-v1")).policy, gridplay.Policy)


@pytest.mark.parametrize(
    ("game", "algo", "settings", "message"),
    [
        ("CartPole-v1", "alphazero", {}, "needs the rules"),
        ("nim", "alphazero", {"env": {"opponent": "random"}}, "opponent must be none"),
        ("nim", "cem", {"env": {"opponent": None}}, "fixed opponent"),
        ("nim", "cem", {"gamma": 0.5}, "no use for gamma"),
        ("nim", "cem", {"network": "cnn", "layers": 1}, "mlp or scorer"),
        ("CartPole-v1", "ppo", {"network": "cnn"}, "needs planes or an image"),
        ("nim", "ppo", {"network": "cnn", "layers": 0}, "at least 1"),
        ("nim", "ppo", {"network": "scorer"}, "a row of features"),
        ("nim", "ppo", {"baseline": "none"}, "unknown ppo option"),
    ],
)
def test_what_a_learner_cannot_do_is_refused_before_a_folder_is_made(game, algo, settings, message):
    with pytest.raises(UsageError, match=message):
        train_briefly(game, algo, out="run", **settings)
    assert not Path("run").exists()


def test_a_stored_run_with_games_under_way_resumes():
    shutil.copytree(FIXTURES / "run-1-unfinished", "run")
    stored = load_file("run/checkpoint.safetensors")["games.steps"].tolist()
    run = gridplay.train(resume="run")
    assert min(stored) > 0
    assert (run.steps, run.episodes) == (80, 4)  # one game each, which its limit of 20 cut
