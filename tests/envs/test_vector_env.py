"""The native batch against Gymnasium's own vectoriser over the single env."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from gridplay import UsageError
from helpers import every_game, every_variant, legal_action

TETRIS = "gridplay/Tetris-v0"


def assert_same_infos(native, reference):
    assert native.keys() - {"end", "_end"} == reference.keys() - {"end", "_end"}
    for key, expected in reference.items():
        if key == "final_info":
            assert_same_infos(native[key], expected)
        elif not key.startswith("_"):
            for row in np.flatnonzero(reference[f"_{key}"]):
                assert native[f"_{key}"][row]
                assert np.array_equal(native[key][row], expected[row]), key


@every_variant
@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_env_i_plays_what_the_single_env_plays_under_seed_plus_i(env_id, options, mode):
    options = {"max_episode_steps": 12, **options}
    native = gym.make_vec(env_id, 5, autoreset_mode=mode, **options)
    reference = gym.make_vec(env_id, 5, "sync", {"autoreset_mode": mode}, **options)
    assert native.metadata["autoreset_mode"] is mode
    assert native.observation_space == reference.observation_space
    rng = np.random.default_rng(0)
    ours, theirs = native.reset(seed=7), reference.reset(seed=7)
    for _ in range(60):
        for own, expected in zip(ours[:-1], theirs[:-1], strict=True):
            assert own.dtype == expected.dtype
            assert np.array_equal(own, expected)
        assert_same_infos(ours[-1], theirs[-1])
        if mode is AutoresetMode.DISABLED and len(ours) == 5 and (done := ours[2] | ours[3]).any():
            ours = native.reset(options={"reset_mask": done})
            assert np.array_equal(ours[0], reference.reset(options={"reset_mask": done})[0])
        actions = np.array([legal_action(mask, rng) for mask in ours[-1]["action_mask"]])
        actions[0] = rng.integers(native.single_action_space.n)  # now and then illegal
        ours, theirs = native.step(actions), reference.step(actions)


def test_death_terminates_and_the_cap_truncates_and_both_can_hold():
    def stack_up(cap):
        envs = gym.make_vec(TETRIS, 1, height=4, width=4, max_episode_steps=cap)
        _, info = envs.reset(seed=0)
        for steps in range(1, 100):
            *_, terminated, truncated, info = envs.step(info["action_mask"].argmax(1))
            if terminated[0] or truncated[0]:
                return steps, terminated[0], truncated[0], info["end"][0]
        return None

    life = stack_up(None)[0]
    assert stack_up(life + 1) == (life, True, False, "topped_out")
    assert stack_up(life) == (life, True, True, "topped_out")
    assert stack_up(life - 1) == (life - 1, False, True, "step_limit")


@every_game
def test_bad_actions_leave_every_game_untouched(env_id):
    envs = gym.make_vec(env_id, 3)
    _, info = envs.reset(seed=0)
    before, good = list(envs.snapshot()), info["action_mask"].argmax(1)
    for bad in ([*good[:2], -1], [*good[:2], 10**6], good[:2], good * 1.0, None, good[:, None]):
        with pytest.raises(UsageError):
            envs.step(bad)
    assert list(envs.snapshot()) == before


@every_game
def test_a_copied_batch_goes_on_alone(env_id):
    envs = gym.make_vec(env_id, 3)
    actions = envs.reset(seed=0)[1]["action_mask"].argmax(1)
    twin, before = copy.deepcopy(envs), list(envs.snapshot())
    observations = envs.step(actions)[0]
    assert list(twin.snapshot()) == before
    assert np.array_equal(twin.step(actions)[0], observations)


def test_without_autoreset_a_finished_env_must_be_reset():
    envs = gym.make_vec(TETRIS, 2, autoreset_mode="Disabled", max_episode_steps=1)
    envs.reset(seed=0)
    envs.step([0, 0])
    with pytest.raises(UsageError, match="reset_mask"):
        envs.step([0, 0])


@pytest.mark.parametrize("count", [0, -1, 2.5, 10**9])
def test_an_impossible_batch_is_refused(count):
    with pytest.raises(UsageError, match="num_envs"):
        gym.make_vec(TETRIS, count)
