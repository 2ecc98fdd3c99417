"""`observation="pixels"`, `dtype="float32"` and `constant_info=True`."""

from typing import ClassVar

import gymnasium as gym
import numpy as np
import pettingzoo
import pettingzoo.test
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from stable_baselines3 import PPO

import gridplay
from gridplay.envs.core.pixels import paint
from gridplay.envs.registry import GAMES
from gridplay.sb3 import NativeVecEnv
from helpers import BUILT_IN, TWO_PLAYER_GAMES, every_game, every_variant, legal_action
from stress.sizes import SIZES
from toys import Nim, OneHot

SKY, ORANGE, GROUND = [0x56, 0xB4, 0xE9], [0xE6, 0x9F, 0x00], [0x22, 0x27, 0x30]


def played(env_id, steps=40, count=8, **options):
    """What a batch returns under seeded legal play, in both seats."""
    seats = {"opponent": None} if gym.make(env_id).game.players > 1 else {}
    envs, rng = gym.make_vec(env_id, count, **seats, **options), np.random.default_rng(0)
    results = [envs.reset(seed=0)]
    for _ in range(steps):
        masks = results[-1][-1]["action_mask"]
        results.append(envs.step([legal_action(mask, rng) for mask in masks]))
    assert all(result[0] in envs.observation_space for result in results)
    return results


def observed(env_id, **options):
    return np.concatenate([result[0] for result in played(env_id, **options)])


def distinct(*arrays):
    return len({tuple(row.tobytes() for row in rows) for rows in zip(*arrays, strict=True)})


def assert_pixels_show_the_board(env_id, options, steps):
    boards = observed(env_id, steps=steps, **options)
    pictures = observed(env_id, steps=steps, observation="pixels", **options)
    assert (pictures.dtype, pictures.shape[3]) == (np.uint8, 3)
    assert distinct(boards) == distinct(pictures) == distinct(boards, pictures) > 1
    # Nor does one sprite hide another: all that a cell was seen to hold looks different.
    cells = np.moveaxis(boards, 1, 3).reshape(-1, boards.shape[1])
    cells = cells[np.unique(cells @ 2 ** np.arange(cells.shape[1]), return_index=True)[1]]
    filled = np.broadcast_to(cells[:, :, None, None], (len(cells), *boards.shape[1:])).copy()
    view = gym.make(env_id, **options).game.view("pixels")
    assert distinct(paint(view, filled, None)) == len(cells)


@every_variant
def test_pixels_show_all_that_the_board_shows(env_id, options):
    assert_pixels_show_the_board(env_id, options, 100)


@pytest.mark.parametrize("size", ["smallest", "largest"])
@pytest.mark.parametrize("name", BUILT_IN)
def test_they_do_at_the_extreme_sizes_too(name, size):
    assert_pixels_show_the_board(GAMES[name].env_id, SIZES[name][size], 12)


def test_a_stone_is_drawn_in_its_cell_in_the_observers_colours():
    state = gridplay.make_game("gomoku").new_state().result(2 * 15 + 7)
    expected = np.full((75, 75, 3), GROUND)
    expected[10:14, 35:39] = SKY
    assert np.array_equal(state.observe("pixels", player=0)[:75, :75], expected)
    assert state.observe("pixels", player=1)[11, 36].tolist() == ORANGE
    out = np.zeros((76, 76, 3), np.uint8)
    state.game.view("pixels").write(state.game.rules, state.record, 0, out)
    assert np.array_equal(out, state.observe("pixels", player=0))


def test_threads_draw_the_same_pixels():
    options = {"steps": 3, "count": 200, "observation": "pixels"}
    one, two = (observed("gridplay/Jiaqi-v0", num_threads=n, **options) for n in (1, 2))
    assert np.array_equal(one, two)


@pytest.mark.parametrize("name", BUILT_IN)
def test_pixels_go_into_a_cnn_policy_as_they_are(name):
    envs = NativeVecEnv(name, 2, observation="pixels", illegal="random", **SIZES[name]["smallest"])
    model = PPO("CnnPolicy", envs, n_steps=4, batch_size=8, n_epochs=1, seed=0, device="cpu")
    assert model.learn(8).observation_space.shape[0] == 3
    assert max(gridplay.make_game(name).observation_spaces["pixels"].shape) < 200


def test_a_users_numbers_are_drawn_as_brightness_if_they_are_bounded():
    class Count(OneHot):
        def space(self, game):
            return spaces.Box(0, 20 if game.pile < 20 else np.inf, (1,), np.float32)

        def write(self, rules, state, player, out):
            out[0] = state.left

    class Counted(Nim):
        views: ClassVar = {"board": Count()}

    pictures = [Counted(pile=pile).new_state().observe("pixels") for pile in range(1, 20)]
    assert (np.diff([int(picture[0, 0, 2]) for picture in pictures]) > 0).all()
    assert list(Counted(pile=20).observation_spaces) == ["board"]
    with pytest.raises(gridplay.UsageError, match="bounded board"):
        Counted(pile=20).new_state().observe("pixels")


@every_game
def test_float32_is_the_same_board_in_a_box(env_id):
    boards, floats = observed(env_id), observed(env_id, dtype="float32")
    assert floats.dtype == np.float32
    assert np.array_equal(boards, floats)
    env = gym.make(env_id, dtype=np.float32, mask_in_observation=True)
    assert env.observation_space["observation"] == spaces.Box(0, 1, boards.shape[1:], np.float32)
    assert env.reset(seed=0)[0] in env.observation_space


@every_game
@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_constant_info_gives_a_batch_the_same_keys_at_every_step(env_id, mode):
    options = {"steps": 7, "max_episode_steps": 3, "autoreset_mode": mode}
    usual, constant = played(env_id, **options), played(env_id, constant_info=True, **options)
    keys = {frozenset(key for key in info if "final_" not in key) for *_, info in constant}
    assert len(keys) == 1
    for (*_, info), (*_, expected) in zip(constant, usual, strict=True):
        assert info["_end"].all()
        last, wanted = (each.get("final_info", each) for each in (info, expected))
        assert last["end"].tolist() == [end or "" for end in wanted.get("end", [None] * 8)]


@every_game
def test_constant_info_names_an_end_only_at_the_end(env_id):
    env = gym.make(env_id, constant_info=True)
    infos, rng, over = [env.reset(seed=0)[1]], np.random.default_rng(0), False
    while not over:
        *_, terminated, truncated, info = env.step(legal_action(infos[-1]["action_mask"], rng))
        infos, over = [*infos, info], terminated or truncated
    assert all(info.keys() == infos[0].keys() for info in infos)
    assert [info["end"] for info in infos[:-1]] == [""] * (len(infos) - 1)
    assert infos[-1]["end"] in env.game.ends.values()


@pytest.mark.filterwarnings("ignore::UserWarning")  # PettingZoo's advice on any Dict observation
@pytest.mark.parametrize("name", TWO_PLAYER_GAMES)
@pytest.mark.parametrize("kind", ["board", "pixels"])
def test_pettingzoo_envs_take_the_options(name, kind):
    options = {"observation": kind, "dtype": "float32" if kind == "board" else None}
    env = pettingzoo.make("aec", GAMES[name].env_id, constant_info=True, **options)
    pettingzoo.test.api_test(env, 20)
    env.reset(seed=0)
    seen, *_, info = env.last()
    assert seen["observation"].dtype == (np.float32 if kind == "board" else np.uint8)
    assert np.array_equal(seen["observation"], env.snapshot().observe(kind))
    assert info["end"] == ""


@pytest.mark.parametrize("options", [{"observation": "pixels"}, {"dtype": "float32"}], ids=str)
def test_our_trainer_and_evaluation_take_the_options(options, no_pictures):
    env = {"size": 3, "connect": 3, "constant_info": True, "opponent": "random", **options}
    run = gridplay.train("gomoku", "ppo", env=env, steps=64, num_envs=4, hidden=4)
    result = gridplay.evaluate("gomoku", run.path, 6)
    assert result.env.items() >= options.items()
    assert set(result.ends) <= {"connected", "board_full"}
