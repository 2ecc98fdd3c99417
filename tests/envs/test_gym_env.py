"""The Gymnasium contract, over every game."""

import copy
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from stable_baselines3.common.env_checker import check_env as check_sb3

from gridplay import UsageError
from gridplay.envs.rendering.renderer import METADATA
from helpers import every_game, every_variant, legal_action, transcript


def same(first, second):
    return data_equivalence(tuple(first), tuple(second), exact=True)


def reach_an_illegal_action(env):
    """Play on until some action is refused by the rules; returns it."""
    rng, (_, info) = np.random.default_rng(0), env.reset(seed=0)
    while True:
        for action in np.flatnonzero(info["action_mask"] == 0)[::-1]:
            try:
                env.snapshot().result(action)
            except UsageError:
                return int(action)
        *_, terminated, truncated, info = env.step(legal_action(info["action_mask"], rng))
        if terminated or truncated:
            _, info = env.reset()


@every_game
def test_checkers_are_silent(env_id, monkeypatch):
    monkeypatch.setitem(METADATA, "render_fps", 1000)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(env_id))
        check_sb3(gym.make(env_id))


@every_variant
def test_every_observation_is_in_its_space(env_id, options):
    for kind in gym.make(env_id, **options).game.observation_spaces:
        env = gym.make(env_id, observation=kind, mask_in_observation=True, **options)
        for observation, *_, info in transcript(env, env.reset(seed=1)[1], 150):
            assert observation in env.observation_space
            assert info["action_mask"].dtype == np.int8
            assert np.array_equal(observation["action_mask"], info["action_mask"])


@every_variant
def test_one_seed_is_one_game_even_after_a_half_played_one(env_id, options):
    env = gym.make(env_id, **options)
    start = env.reset(seed=5)
    first = transcript(env, start[1], 60)
    assert same(start, env.reset(seed=5))
    assert same(first, transcript(env, start[1], 60))
    assert not same(first, transcript(env, env.reset(seed=6)[1], 60))


def test_an_unseeded_game_follows_gymnasiums_own_generator():
    def pieces(env, **seed):
        return [step[-1]["piece"] for step in transcript(env, env.reset(**seed)[1], 30)]

    first, second = (gym.make("gridplay/Tetris-v0") for _ in range(2))
    assert pieces(first) == pieces(second, seed=first.np_random_seed)
    first.np_random, second.np_random = np.random.default_rng(1), np.random.default_rng(1)
    assert pieces(first) == pieces(second)
    first.np_random, second.np_random = np.random.default_rng(1), np.random.default_rng(2)
    assert pieces(first) != pieces(second)


@every_game
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_identically_and_independently(env_id, duplicate):
    env = gym.make(env_id)
    info = transcript(env, env.reset(seed=2)[1], 3)[-1][-1]
    twin = duplicate(env)
    assert same(transcript(env, info, 60), transcript(twin, info, 60))


@every_game
def test_what_was_returned_never_changes(env_id):
    env = gym.make(env_id, mask_in_observation=True)
    early = transcript(env, env.reset(seed=0)[1], 2)
    kept, snapshot = copy.deepcopy(early), env.snapshot()
    text = snapshot.to_text()
    transcript(env, early[-1][-1], 30)
    assert same(early, kept)
    assert snapshot.to_text() == text


@every_variant
def test_unmasked_random_play_never_raises(env_id, options):
    env = gym.make(env_id, **options)
    env.reset(seed=0)
    env.action_space.seed(0)
    for _ in range(200):
        _, reward, terminated, truncated, info = env.step(env.action_space.sample())
        assert (type(reward), type(terminated), type(truncated)) == (float, bool, bool)
        assert ("end" in info) == (terminated or truncated)
        if terminated or truncated:
            env.reset()


@every_game
def test_an_illegal_action_forfeits_and_the_next_game_is_normal(env_id):
    env = gym.make(env_id)
    _, reward, terminated, truncated, info = env.step(reach_an_illegal_action(env))
    assert (reward, terminated, truncated) == (env.game.forfeit_reward, True, False)
    assert info["end"] == "forfeit"
    assert not info["action_mask"].any()
    fresh = gym.make(env_id)
    assert same(*(transcript(each, each.reset(seed=3)[1], 30) for each in (env, fresh)))


@every_game
def test_an_illegal_action_can_be_replaced_or_refused(env_id):
    env = gym.make(env_id, illegal="random")
    info = env.step(reach_an_illegal_action(env))[-1]
    assert info["illegal_moves"] == 1
    assert info.get("end") != "forfeit"

    env = gym.make(env_id, illegal="raise")
    action, before = reach_an_illegal_action(env), env.snapshot()
    with pytest.raises(ValueError, match="illegal"):
        env.step(action)
    assert env.snapshot() == before


@every_game
def test_an_action_outside_the_space_changes_nothing(env_id):
    env = gym.make(env_id)
    env.reset(seed=0)
    before = env.snapshot()
    for action in (
        -1,
        env.action_space.n,
        2**70,
        1.0,
        np.nan,
        None,
        "1",
        [0],
        np.zeros(2, int),
        True,
    ):
        with pytest.raises(ValueError, match="whole number from 0"):
            env.step(action)
    assert env.snapshot() == before


@every_game
def test_steps_out_of_order_are_refused(env_id):
    env = gym.make(env_id)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)
    env.step(reach_an_illegal_action(env))
    with pytest.raises(UsageError, match="reset"):
        env.step(0)


@every_variant
def test_the_text_of_a_position_is_lossless(env_id, options):
    env, rng = gym.make(env_id, **options), np.random.default_rng(0)
    game = env.game
    state = game.new_state(1)
    for _ in range(120):
        untidy = "\ufeff\r\n" + state.to_text().swapcase().replace("\n", "  \r\n\r\n")
        loaded = game.from_text(untidy)
        assert loaded.to_text() == state.to_text()
        assert loaded.legal_actions() == state.legal_actions()
        for kind in game.views:
            assert np.array_equal(loaded.observe(kind), state.observe(kind))
        if state.terminal:
            state = game.new_state(2)
            continue
        action = rng.choice(state.legal_actions())
        state = state.result(action, seed=0)
        if not game.chance:
            assert loaded.result(action) == state


@every_game
def test_reset_loads_a_position(env_id):
    env = gym.make(env_id)
    observation = transcript(env, env.reset(seed=4)[1], 2)[-1][0]
    other = gym.make(env_id)
    loaded, _ = other.reset(options={"position": env.snapshot().to_text(), "unknown": 1})
    assert np.array_equal(loaded, observation)
    with pytest.raises(UsageError, match="position"):
        other.reset(options={"position": "nonsense"})
    assert other.snapshot() == env.snapshot()


@every_variant
def test_pictures_keep_one_size(env_id, options):
    env = gym.make(env_id, render_mode="rgb_array", **options)
    _, info = env.reset(seed=0)
    first = env.render()
    env.step(legal_action(info["action_mask"], np.random.default_rng(0)))
    assert (first.dtype, first.shape[2]) == (np.uint8, 3)
    assert env.render().shape == first.shape
    assert not np.array_equal(env.render(), first)


@every_game
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"obsevation": "board"}, "did you mean 'observation'"),
        ({"observation": "picture"}, "choose from board"),
        ({"illegal": "skip"}, "illegal must be 'forfeit' or 'random' or 'raise'"),
        ({"mask_in_observation": "yes"}, "mask_in_observation must be true or false"),
    ],
)
def test_a_bad_option_is_named(env_id, options, message):
    with pytest.raises(ValueError, match=message):
        gym.make(env_id, **options)
