"""Opponents, seats and the PettingZoo env, over every two-player game."""

import warnings

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, seed_test

import gridplay
from helpers import every_two_player_variant, legal_action
from toys import NIM


def take_most(state):
    return state.legal_actions()[-1]


@every_two_player_variant
def test_pettingzoo_accepts_the_env(env_id, options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it frowns on dict observations and on an empty board
        api_test(pettingzoo.make("aec", env_id, **options), num_cycles=60)
        seed_test(lambda: pettingzoo.make("aec", env_id, **options), num_cycles=30)


@every_two_player_variant
def test_all_adapters_play_the_same_game(env_id, options):
    aec, rng = pettingzoo.make("aec", env_id, **options), np.random.default_rng(0)
    single = gym.make(env_id, opponent=None, **options)
    aec.reset(seed=3)
    observation, info = single.reset(seed=3)
    while "end" not in info:
        mover = aec.agent_selection
        assert mover == f"player_{info['player']}"
        assert np.array_equal(aec.observe(mover)["observation"], observation)
        assert np.array_equal(aec.observe(mover)["action_mask"], info["action_mask"])
        action = legal_action(info["action_mask"], rng)
        aec.step(action)
        observation, reward, *_, info = single.step(action)
        assert aec.rewards[mover] == reward
        assert sum(aec.rewards.values()) == 0
    for seat, agent in enumerate(aec.agents):
        assert aec.infos[agent] | {"score": single.snapshot().utility(seat)} == aec.infos[agent]
        assert aec.infos[agent]["end"] == info["end"]


@every_two_player_variant
@pytest.mark.parametrize("seat", [0, 1, "random"])
def test_the_learner_is_paid_its_own_result(env_id, options, seat):
    options = {name: value for name, value in options.items() if name != "reward"}
    env, rng = gym.make(env_id, seat=seat, **options), np.random.default_rng(0)
    seats = set()
    for seed in range(8):
        _, info = env.reset(seed=seed)
        seats.add(own := env.snapshot().player)
        while "end" not in info:
            assert env.snapshot().player == own == info["player"]
            _, reward, *_, info = env.step(legal_action(info["action_mask"], rng))
        assert reward == info["score"] == env.snapshot().utility(own)
    assert seats == ({0, 1} if seat == "random" else {seat})


def test_an_opponent_takes_its_repeated_turns():
    env = gym.make(NIM, pile=7, opponent=take_most)
    env.reset(seed=0)
    assert env.step(0)[1:3] == (-1.0, True)  # six are left: three, and three again


def test_the_winner_gets_one_in_the_second_seat():
    env = gym.make(NIM, pile=3, seat=1, opponent=lambda observation: 0)
    env.reset(seed=0)
    _, reward, terminated, _, info = env.step(1)
    assert (reward, terminated, info["score"]) == (1.0, True, 1)


def test_an_opponent_that_plays_illegally_loses():
    env = gym.make(
        NIM, pile=2, opponent=lambda observation, info: int(info["action_mask"].argmin())
    )
    env.reset(seed=0)
    _, reward, _, _, info = env.step(0)
    assert (reward, info["end"]) == (1.0, "forfeit")


def test_a_forfeit_is_zero_sum_and_the_next_game_is_normal():
    env = pettingzoo.make("aec", NIM, pile=2)
    env.reset()
    env.step(0)
    env.step(2)
    assert env.rewards == {"player_0": 1.0, "player_1": -1.0}
    env.reset()
    assert env.agent_selection == "player_0"
    env.step(1)
    assert env.rewards == {"player_0": 1.0, "player_1": -1.0}


def test_make_policy_plays_in_a_pettingzoo_loop():
    env = pettingzoo.make("aec", NIM, pile=6)
    policy, rewards = gridplay.make_policy(take_most, env), {}
    env.reset()
    for agent in env.agent_iter():
        observation, rewards[agent], terminated, _, info = env.last()
        env.step(None if terminated else policy(observation, info))
    assert rewards == {"player_0": 1, "player_1": -1}
