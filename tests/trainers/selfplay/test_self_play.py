"""Self-play: the opponent pool, the replay window, Elo over training, and actors."""

import os
import signal
from collections import defaultdict
from contextlib import closing
from multiprocessing import active_children

import gymnasium as gym
import numpy as np
import pytest
import torch

import gridplay
from gridplay import UsageError
from gridplay.evaluation.arena.ratings import elo_over_first
from gridplay.learners import ReplayBuffer
from gridplay.policies.networks.architecture import Architecture
from gridplay.policies.networks.kinds import make_agent
from gridplay.rollouts.loop import Episode
from gridplay.trainers.learners.alphazero import last_rows
from gridplay.trainers.learners.registry import LEARNERS, LearnerEntry
from gridplay.trainers.selfplay.opponents import OpponentPool
from helpers import interrupt_after, read_metric, run_json, same_checkpoints
from traced import Traced

pytestmark = pytest.mark.usefixtures("no_pictures")
SMALL = {"env": {"size": 3, "connect": 3}, "network": "mlp", "hidden": 32, "layers": 1}
SMALL |= {"num_envs": 16, "steps": 1500, "checkpoint_seconds": 0, "strength_games": 0}
POOL = {"opponent_pool": 2, "pool_updates": 2}
WINDOW = {"buffer_size": 600, "simulations": 4, "segment_steps": 8}


def train(algo, **settings):
    return gridplay.train("gomoku", algo, **SMALL | settings)


@pytest.mark.parametrize(
    ("algo", "settings"),
    [
        ("reinforce", POOL),
        ("ppo", POOL | {"segment_steps": 7, "strength_games": 4, "checkpoint_every": 400}),
        ("alphazero", WINDOW),
        ("alphazero", WINDOW | {"reuse_tree": True, "settle_nodes": True}),
        (
            "alphazero",
            WINDOW | {"network": "cnn", "hidden": 4, "ownership_weight": 1, "steps": 600},
        ),
    ],
)
def test_it_resumes_exactly(algo, settings):
    whole = train(algo, **settings)
    with pytest.raises(KeyboardInterrupt):
        train(algo, out="broken", on_update=interrupt_after(0.6), **settings)
    assert same_checkpoints(whole.path, gridplay.train(resume="broken").path)


def test_the_ownership_target_is_the_movers_last_turn_in_a_game_that_ended():
    options = {"size": 3, "connect": 3, "opponent": None, "max_episode_steps": 8}
    with closing(gym.make_vec("gridplay/Gomoku-v0", 12, **options)) as envs:
        played = gridplay.rollout(envs, "random", steps=20, seed=0)
    steps, expected = np.argwhere(played.valid).tolist(), []
    for time, env in steps:
        done = np.flatnonzero((played.terminated | played.truncated)[time:, env])
        end = time + done[0] if len(done) else -1
        has_ended = end >= 0 and played.terminated[end, env]
        expected.append(steps.index([end - (end - time) % 2, env]) if has_ended else -1)
    assert played.truncated.any() and max(expected) > 0
    assert last_rows(played).tolist() == expected
    with pytest.raises(UsageError, match="needs a CNN"):
        train("alphazero", ownership_weight=1)


def test_the_pool_favours_the_rival_that_wins_and_drops_the_one_that_loses():
    torch.manual_seed(0)
    agent = make_agent(Architecture("mlp", (2,), 2, 2, 0))
    pool = OpponentPool(agent, 3, 4000)

    def add(mark):
        agent.actor[0].bias.data.fill_(mark)
        pool.add_agent()
        state = pool.state_dict()
        marks = [mark, *(state[f"{place}.actor.0.bias"][0].item() for place in (1, 2, 3))]
        return np.array(marks)[state["rival_of"]], state["rival_of"].numpy() == 0

    rivals, _ = [add(mark) for mark in (1, 2, 3)][-1]
    scores = {1: -1, 2: 1, 3: 0}  # the learner's
    pool.record([Episode(env, scores[mark], 0, 1, "") for env, mark in enumerate(rivals)])
    rivals, is_itself = add(4)
    fractions = [np.mean(rivals[~is_itself] == mark) for mark in (1, 2, 3, 4)]
    assert is_itself.mean() == 0.25
    assert fractions == pytest.approx([4 / 6, 0, 1 / 6, 1 / 6], abs=0.03)


@pytest.mark.parametrize(
    "task", [{"game": "tetris"}, {"game": "gomoku", "env": {"opponent": "greedy"}}]
)
def test_a_pool_needs_self_play(task):
    with pytest.raises(UsageError, match="opponent_pool is self-play"):
        gridplay.train(opponent_pool=2, **task)


def test_the_window_is_the_latest_part_of_the_run_as_far_as_it_is_kept():
    buffer, seen = ReplayBuffer(30, {"n": np.zeros(1, int)}, ""), []
    for first in range(0, 200, 10):
        buffer.add({"n": np.arange(first, first + 10)})
        seen.append(set(buffer.take("n", buffer.draw_recent(2000, 0.25, 10))))
    assert [seen[n] for n in (1, 7, 19)] == [
        {*range(*ends)} for ends in ((10, 20), (60, 80), (170, 200))
    ]


def test_ratings_add_up_along_a_chain_and_so_do_their_variances():
    points = np.array([[0, 24.5, 0], [74.5, 0, 24.5], [0, 74.5, 0]])  # 3 to 1, with the added draw
    elos, errors = elo_over_first(points)
    assert elos == pytest.approx(400 * np.log10([1, 3, 9]))
    assert errors == pytest.approx(400 / np.log(10) * np.sqrt(np.arange(3) / (100 * 0.75 * 0.25)))


def test_a_history_is_rated_as_it_goes_and_afterwards(capsys):
    settings = {"steps": 12_000, "num_envs": 64, "learning_rate": 0.02, "minibatch": 128}
    run = train("ppo", out="run", checkpoint_every=3000, **settings | {"strength_games": 100})
    assert same_checkpoints(run.path, train("ppo", **settings).path, only="agent.")
    (steps, elos), (_, lows) = (read_metric(run.path, f"elo/{tag}") for tag in ("rating", "low"))
    assert len(steps) == 4
    assert 0 < lows[-1] < elos[-1] > elos[0]
    (curve,) = run_json(capsys, "plot run --tag elo/rating")["curves"]
    assert curve["low"] == pytest.approx(lows)
    result = run_json(capsys, "arena gomoku run:checkpoint=all,sample=true random --workers 0")
    names = [f"run:checkpoint={each},sample=true" for each in steps]
    assert [each["name"] for each in result["policies"]] == [*names, "random"]


def test_alphazero_with_a_window_learns_to_draw_tictactoe():
    settings = {"steps": 48_000, "learning_rate": 0.01, "random_share": 0, "simulations": 16}
    run = train("alphazero", **WINDOW | settings | {"checkpoint_seconds": 1000})
    lengths = read_metric(run.path, "episode/length")[1]
    assert lengths[:3].mean() < 8.5 < lengths[-50:].mean()  # a draw takes 9 moves


def test_actors_play_with_new_weights_and_a_dead_one_is_replaced(monkeypatch):
    """Actors finish in any order, so this asserts only what holds in every order."""
    monkeypatch.setitem(LEARNERS, "traced", LearnerEntry(Traced.Settings, Traced))
    traces, killed = defaultdict(list), []

    def on_update(update):
        traces[int(update.figures["actor"])].append(update.figures)
        proven = [actor for actor, trace in traces.items() if len(trace) >= 3]
        if len(proven) == 2 and not killed:
            killed.append(proven[0])
            os.kill(proven[0], getattr(signal, "SIGKILL", signal.SIGTERM))
        if len(proven) == 3:
            update.stop()

    settings = WINDOW | {"env": SMALL["env"] | {"opponent": None}, "steps": 10**6}
    run = train("traced", workers=2, on_update=on_update, **settings)
    assert len(traces) == 3 and os.getpid() not in traces
    assert not active_children()
    held = [each["held"] for trace in traces.values() for each in trace]
    assert len(set(held)) == len(held) == run.steps / (16 * 8)
    for trace in traces.values():  # an actor gets the weights as it hands in a segment
        assert [each["played"] for each in trace[1:]] == [each["held"] for each in trace[:-1]]


def test_actors_can_be_spawned_and_their_run_goes_on_without_them(spawned):
    train("alphazero", out="run", workers=1, **WINDOW | {"steps": 256})
    assert gridplay.train(resume="run", steps=512).steps == 512
    with pytest.raises(UsageError, match="only alphazero plays on workers"):
        train("ppo", workers=2)
