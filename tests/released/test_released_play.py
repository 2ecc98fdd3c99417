"""Seeded games: what the envs return, and what the policies play."""

import hashlib
import json
import random
from collections import defaultdict
from pathlib import Path

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest

import gridplay

PINNED = json.loads((Path(__file__).parents[1] / "fixtures/released/play.json").read_text())
STEPS = 300


def env_id(game):
    return f"gridplay/{game.title()}-v0"


def digest(values):
    """Of shapes and values, to four places. The odd offset keeps round numbers off the edges."""
    total = hashlib.sha256()
    for value in map(np.asarray, values):
        if value.dtype.kind != "U":
            value = np.floor(value.astype(float) * 1e4 + 0.377).astype("<i8")
        total.update(str(value.shape).encode() + value.tobytes())
    return total.hexdigest()[:8]


def legal_action(mask, rng):
    legal = np.flatnonzero(mask)
    return int(legal[int(rng.random() * len(legal))]) if len(legal) else 0


def playthrough(game, options, kind, guide):
    """Random legal play. Alone that scores nothing, so a `guide` makes most of the moves."""
    env = gym.make(env_id(game), observation=kind, **options)
    observation, info = env.reset(seed=1)
    policy = gridplay.make_policy(guide, env) if guide else None
    rng, seen = random.Random(2), defaultdict(list)
    for _ in range(STEPS):
        is_guided = policy and rng.random() < 0.85
        action = policy(observation, info) if is_guided else legal_action(info["action_mask"], rng)
        seen[kind].append(observation)
        observation, reward, terminated, truncated, info = env.step(action)
        seen["rewards"].append(reward)
        seen["scores"].append(info["score"])
        seen["masks"].append(info["action_mask"])
        seen["players"].append(info.get("player", 0))
        seen["ends"].append([terminated, truncated])
        if terminated or truncated:
            seen["ends"].append(info["end"])
            seen[kind].append(observation)
            observation, info = env.reset()
    found = {name: digest(values) for name, values in seen.items()}
    return found | {kind: f"{observation.dtype} {found[kind]}"}


def batch_playthrough(game):
    envs, rng, seen = gym.make_vec(env_id(game), 3, max_episode_steps=25), random.Random(2), []
    infos = envs.reset(seed=1)[1]
    for _ in range(60):
        actions = np.array([legal_action(mask, rng) for mask in infos["action_mask"]])
        *results, infos = envs.step(actions)
        seen += [*results, infos["action_mask"], infos["score"]]
    return digest(seen)


def pettingzoo_playthrough(game):
    env, rng, seen = pettingzoo.make("aec", env_id(game)), random.Random(2), []
    env.reset(seed=1)
    for agent in env.agent_iter():
        observation, reward, *over, _ = env.last()
        seen += [agent, observation["observation"], observation["action_mask"], reward, over]
        env.step(None if any(over) else legal_action(observation["action_mask"], rng))
    return digest(seen)


def actions_of(game, spec, options, moves):
    env = gym.make(env_id(game), **options)
    observation, info = env.reset(seed=3)
    policy, actions = gridplay.make_policy(spec, env, seed=4), []
    for _ in range(moves):
        actions.append(policy(observation, info))
        observation, _, terminated, truncated, info = env.step(actions[-1])
        if terminated or truncated:
            observation, info = env.reset()
    return " ".join(map(str, actions))


def evaluation():
    result = gridplay.evaluate("tetris", "dt10", 4, seed=5, env={"height": 6})
    return [result.mean, result.capped, result.scores, result.steps, result.ends]


def arena():
    policies = ["random", "alphabeta", "mcts"]
    result = gridplay.arena("gomoku", policies, 2, seed=6, nodes=200, env={"size": 7}, workers=0)
    games = [[list(g.seats), g.seed, g.result, g.end, digest(g.actions)] for g in result.games]
    return [*games, *([p.name, p.wins, p.draws, p.losses] for p in result.policies)]


def watched(command, line):
    result = command(f"watch {line} --replays games")
    actions = json.loads(Path(result["replay"]).read_text())["actions"]
    return [*(result[key] for key in ("end", "score", "moves", "complete")), digest(actions)]


@pytest.mark.parametrize("case", PINNED["games"], ids=lambda case: case["game"])
def test_a_game(case):
    for kind in case["observations"].split():
        found = playthrough(case["game"], case["options"], kind, case["guide"])
        assert found == {name: case["digests"][name] for name in found}


@pytest.mark.parametrize("game", PINNED["batches"])
def test_a_batch(game):
    assert batch_playthrough(game) == PINNED["batches"][game]


@pytest.mark.parametrize("game", PINNED["pettingzoo"])
def test_a_pettingzoo_game(game):
    assert pettingzoo_playthrough(game) == PINNED["pettingzoo"][game]


@pytest.mark.parametrize("name", PINNED["policies"])
def test_a_policy(name):
    options, actions = PINNED["policies"][name]
    assert actions_of(*name.split(), options, len(actions.split())) == actions


def test_an_evaluation():
    assert evaluation() == PINNED["evaluation"]


def test_an_arena():
    assert arena() == PINNED["arena"]


@pytest.mark.parametrize("line", PINNED["watch"])
def test_watching(command, line):
    assert watched(command, line) == PINNED["watch"][line]
