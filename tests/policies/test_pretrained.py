"""The agents that ship, and the options of a run."""

import pytest
import torch

import gridplay
from gridplay import UsageError
from gridplay.policies.registry import GAMES_FOLDER, home_of, pretrained_folder
from gridplay.policies.specs import prepared_policy
from gridplay.trainers.runs.config import read_config, resolve_config
from helpers import BUILT_IN, FIXTURES


@pytest.mark.parametrize("game", sorted(set(map(home_of, BUILT_IN))))
def test_a_shipped_agent_is_what_its_preset_trains(game):
    shipped = read_config(gridplay.open_run(pretrained_folder(game)), False).as_table()
    last_stage = {"init": "runs/second", "learning_rate": 0.0005, "steps": 13_000_000, "seed": 2}
    preset = resolve_config({"game": game}, "pretrained").as_table()
    assert shipped == preset | (last_stage if game == "tetris" else {})


def test_the_shipped_agents_are_small():
    assert sum(path.stat().st_size for path in GAMES_FOLDER.rglob("*.safetensors")) < 1e7


@pytest.mark.parametrize(
    ("game", "options", "env", "least"),
    [
        ("tetris", "", {"height": 10, "max_episode_steps": 500}, 160),
        ("snake", "", {}, 40),
        ("gomoku", "simulations=16,", {}, 0.9),
        ("gomoku", "simulations=0,", {"size": 13}, 0.9),
        ("jiaqi", "simulations=16,", {}, 0.8),
        ("wargame", "simulations=0,", {}, 0.9),
        ("tetris_modern", "simulations=500,", {"max_episode_steps": 100}, 40),
        ("tetris_versus", "simulations=0,", {"opponent": "expert:nodes=1", "pieces": 60}, 0.5),
    ],
)
def test_a_shipped_agent_plays_well_and_its_untrained_network_does_not(game, options, env, least):
    generator = torch.get_rng_state()
    assert gridplay.evaluate(game, f"Pretrained:{options}", 12, env=env).mean > least
    untrained = "pretrained:untrained=true,simulations=0"
    assert gridplay.evaluate(game, untrained, 12, env=env).mean < least
    assert torch.equal(torch.get_rng_state(), generator)


def test_a_guided_search_keeps_to_an_arenas_budget():
    policies = ["pretrained", "random"]
    result = gridplay.arena("gomoku", policies, games=2, nodes=5, workers=0, env={"size": 7})
    assert 0 < next(p for p in result.policies if p.name == "pretrained").nodes_per_move <= 5


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (f"{FIXTURES}/run-1:simulations=5", "a search needs values from"),
        (f"{FIXTURES}/run-1:simulation=5", "unknown run option"),
        ("pretrained:simulations=-1", "simulations must be"),
    ],
)
def test_a_runs_options_are_checked(spec, message):
    with pytest.raises(UsageError, match=message):
        gridplay.evaluate("tetris", spec, 1)


@pytest.mark.parametrize(
    ("env", "reads"),
    [
        ({"size": 9}, "board"),
        ({"size": 9, "skills": True}, "threats"),
        ({"size": 6, "connect": 4}, "threats"),
    ],
)
def test_gomokus_pretrained_plays_under_any_options(env, reads):
    policy = prepared_policy("pretrained", gridplay.make_game("gomoku", **env))
    assert (policy.simulations, policy.network.reads) == (100, reads)
    assert policy.module.agent is policy.network.agent
    for spec in ("pretrained:simulations=8", "alphabeta:depth=1,evaluation=pretrained"):
        assert gridplay.evaluate("gomoku", spec, 4, env=env).mean == 1
