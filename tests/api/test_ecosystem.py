"""Other libraries' wrappers and trainers, on our envs."""

import functools
from multiprocessing import get_all_start_methods
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.utils.env_checker import data_equivalence
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

from gridplay import UsageError
from gridplay.envs.rendering.renderer import METADATA
from gridplay.sb3 import NativeVecEnv
from helpers import ROOT, every_game, legal_action, run_python

IS_GYMNASIUM_1_1 = gym.__version__.startswith("1.1.")
TETRIS = "gridplay/Tetris-v0"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("example", "trainings"), [("sb3_ppo", 1), ("sb3_maskable_ppo", 2), ("torch_loop", 1)]
)
def test_an_outside_trainer_learns(example, trainings):
    """Each example asserts that it has."""
    assert len(run_python(ROOT / "examples" / f"{example}.py").splitlines()) == trainings


@pytest.mark.parametrize("start_method", [m for m in get_all_start_methods() if m != "fork"])
def test_maskable_ppo_gets_its_masks_from_subprocesses(start_method):
    make = functools.partial(gym.make, "gridplay:gridplay/Tetris-v0", height=6, illegal="raise")
    envs = SubprocVecEnv([lambda: Monitor(make())], start_method)
    model = MaskablePPO("MlpPolicy", envs, n_steps=64, n_epochs=1, seed=0).learn(64)
    envs.close()
    assert len(model.ep_info_buffer) > 3  # whole games, and `raise` met no illegal action


@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        (TETRIS, {"height": 6}),
        ("gridplay/Gomoku-v0", {"size": 5, "connect": 3, "mask_in_observation": True}),
    ],
)
def test_the_adapter_plays_what_single_envs_do(env_id, options):
    make = functools.partial(gym.make, env_id, max_episode_steps=6, **options)
    ours, theirs = NativeVecEnv(env_id, 3, max_episode_steps=6, **options), DummyVecEnv([make] * 3)
    ours.seed(5), theirs.seed(5)
    np.testing.assert_equal(ours.reset(), theirs.reset())
    rng, cuts = np.random.default_rng(0), set()
    for _ in range(100):
        masks = get_action_masks(ours)
        np.testing.assert_equal(masks, get_action_masks(theirs))
        actions = np.array([legal_action(mask, rng) for mask in masks])
        (*results, infos), (*expected, wanted) = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(results, expected)
        for info, other in zip(infos, wanted, strict=True):
            np.testing.assert_equal({name: info[name] for name in other}, other)
        cuts |= {info["TimeLimit.truncated"] for info in infos if "terminal_observation" in info}
    assert cuts == {False, True}
    for envs in (ours, theirs):
        envs.set_options([{}, {"unknown": 1}, {}])
    np.testing.assert_equal(ours.reset(), theirs.reset())
    np.testing.assert_equal(ours.reset_infos, theirs.reset_infos)


@pytest.mark.parametrize("mode", [None, "ansi", "rgb_array", "human"])
@pytest.mark.filterwarnings("ignore:.*render.mode")
def test_the_adapter_answers_as_single_envs_do(mode, monkeypatch):
    monkeypatch.setitem(METADATA, "render_fps", 1000)
    ours = NativeVecEnv(TETRIS, 2, render_mode=mode)
    theirs = DummyVecEnv([functools.partial(gym.make, TETRIS, render_mode=mode)] * 2)

    def answers(envs):
        envs.seed(0), envs.reset()
        found = [envs.get_attr(name) for name in ("action_space", "observation_space", "game")]
        found += [envs.metadata, envs.has_attr("absent"), envs.get_attr("action_masks", -1)[0]()]
        found += [envs.render(), envs.get_images(), envs.env_method("render", indices=[1])]
        with pytest.raises(IndexError):
            envs.get_attr("action_space", 2)
        envs.close()
        return found

    np.testing.assert_equal(answers(ours), answers(theirs))


def test_the_adapter_keeps_its_size():
    envs = NativeVecEnv("snake", 3)
    with pytest.raises(UsageError, match="has 3 games"):
        envs.num_envs = 2**63
    assert envs.num_envs == len(envs.reset()) == len(envs.get_attr("game")) == 3


def test_frameskip_is_refused_in_the_words_that_torchrl_looks_for():
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'"):
        gym.make(TETRIS, frameskip=1)


def test_the_adapter_resets_to_positions_and_renders():
    envs = NativeVecEnv("gomoku", 2, size=5, opponent=None, render_mode="rgb_array")
    position = envs.native.game.new_state().result(12)
    envs.set_options([{}, {"position": position.to_text()}])
    assert [board.sum() for board in envs.reset()[:, :2]] == [0, 1]
    assert envs.env_method("snapshot", indices=1) == [position]
    assert envs.render().ndim == 3
    with pytest.raises(UsageError, match="no single envs"):
        envs.env_method("reset")


@every_game
def test_gymnasiums_wrappers_stack_on_an_env(env_id):
    plain, env = gym.make(env_id), gym.make(env_id, max_episode_steps=20)
    env = wrappers.FrameStackObservation(wrappers.FlattenObservation(env), 2)
    env = wrappers.RecordEpisodeStatistics(env)
    before, info = plain.reset(seed=1)
    env.reset(seed=1)
    rng, rewards = np.random.default_rng(0), []
    while "episode" not in info:
        action = legal_action(env.get_wrapper_attr("action_masks")(), rng)
        (after, reward, *_), (stack, *_, info) = plain.step(action), env.step(action)
        assert stack in env.observation_space
        np.testing.assert_equal(stack, [before.ravel(), after.ravel()])
        before, rewards = after, [*rewards, reward]
    assert (info["episode"]["l"], info["episode"]["r"]) == (len(rewards), sum(rewards))


@pytest.mark.skipif(IS_GYMNASIUM_1_1, reason="its DictInfoToList cannot read episode statistics")
@every_game
def test_vector_wrappers_treat_the_native_batch_as_they_do_single_envs(env_id):
    def wrapped(mode):
        envs = gym.make_vec(env_id, 3, mode, max_episode_steps=5)
        envs = wrappers.vector.FlattenObservation(wrappers.vector.RecordEpisodeStatistics(envs))
        envs = wrappers.vector.NormalizeObservation(envs)
        return wrappers.vector.DictInfoToList(wrappers.vector.NormalizeReward(envs))

    native, singles = wrapped("vector_entry_point"), wrapped("sync")
    infos, rng, episodes = native.reset(seed=2)[1], np.random.default_rng(0), 0
    singles.reset(seed=2)
    for _ in range(14):
        actions = np.array([legal_action(info["action_mask"], rng) for info in infos])
        (*results, infos), (*expected, wanted) = native.step(actions), singles.step(actions)
        assert data_equivalence(tuple(results), tuple(expected))
        for info, other in zip(infos, wanted, strict=True):
            episodes += "episode" in info
            for key in "rl":
                assert info.get("episode", {}).get(key) == other.get("episode", {}).get(key)
    assert episodes >= 6


@pytest.mark.parametrize("batched", [False, True])
def test_record_video_films_each_step(batched):
    pytest.importorskip("moviepy")
    options = {"render_mode": "rgb_array", "max_episode_steps": 4, "illegal": "random"}
    if batched and IS_GYMNASIUM_1_1:
        pytest.skip("it films no vector env")
    if batched:
        env = wrappers.vector.RecordVideo(gym.make_vec(TETRIS, 2, **options), "videos")
    else:
        env = wrappers.RecordVideo(gym.make(TETRIS, **options), "videos")
    env.reset(seed=0)
    for _ in range(4):
        env.step([0, 9] if batched else 0)
    assert len({frame.tobytes() for frame in env.recorded_frames}) == 5
    env.close()
    assert Path("videos/rl-video-episode-0.mp4").read_bytes()[4:8] == b"ftyp"
