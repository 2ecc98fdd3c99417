"""Outside envs: their mistakes are named as theirs, and their habits are no obstacle."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces

import gridplay
import users
from gridplay import UsageError, evaluate, train
from gridplay.envs.registry import GAMES
from gridplay.evaluation.replays.format import read_replay
from gridplay.trainers.learners.registry import LEARNERS, LearnerEntry
from helpers import run_json
from toys import Ladder

pytestmark = pytest.mark.usefixtures("no_pictures", "brief_calibration")

QUICK = {"steps": 2000, "num_envs": 16, "layers": 0, "learning_rate": 0.1}
BOX = spaces.Box(-1, 1, (2,))


class Faulty(users.One):
    """Its third step gives these in place of the usual."""

    def __init__(self, space=None, **given):
        self.observation_space, self.given = space or self.observation_space, given

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return gym.wrappers.utils.create_zero_array(self.observation_space), {}

    def step(self, action):
        seen, (_, reward, over, *_) = self.observation_space.sample(), super().step(action)
        own = {"seen": seen, "reward": reward, "info": {}} | (self.given if self.time == 3 else {})
        return own["seen"], own["reward"], over, False, own["info"]


@pytest.mark.parametrize("use", [partial(train, algo="ppo"), partial(evaluate, policy="random")])
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"reward": np.nan}, "a reward of nan"),
        ({"reward": -np.inf}, "a reward of -inf"),
        ({"seen": -1}, r"an observation with -1, outside Discrete\(3\)"),
        ({"seen": 3}, "an observation with 3, outside"),
        ({"space": BOX, "seen": np.float32([0, np.nan])}, "an observation with nan, which is not"),
        ({"space": spaces.MultiBinary(2), "seen": np.int8([0, 2])}, "an observation with 2, out"),
        (
            {"space": spaces.Dict(a=spaces.MultiDiscrete([2, 5])), "seen": {"a": [2, 4]}},
            "an observation with 2 in a,",
        ),
        ({"info": {"action_mask": np.int8([0, 0])}}, "an action mask with no legal action"),
    ],
)
def test_an_envs_mistake_is_named_at_its_step(use, fault, message):
    with pytest.raises(UsageError, match=f"^at step 3 of an episode, the env gave {message}"):
        use(partial(Faulty, **fault))


def test_a_wrapper_may_be_the_one_to_blame_and_cannot_hide_a_reward():
    spoil = partial(gym.wrappers.TransformReward, func=lambda reward: np.nan)
    with pytest.raises(UsageError, match="the env or one of its wrappers gave a reward of nan"):
        evaluate(users.One, "random", wrappers=[spoil])
    clip = partial(gym.wrappers.ClipReward, max_reward=1)
    with pytest.raises(UsageError, match="the env gave a reward of inf"):
        evaluate(partial(Faulty, reward=np.inf), "random", wrappers=[clip])


@pytest.mark.parametrize("seen", [0.5, [1, 2], None])
def test_an_observation_of_another_shape_or_type_is_the_envs_mistake(seen):
    with pytest.raises(UsageError, match="does not fit its observation_space, Discrete"):
        evaluate(partial(Faulty, seen=seen), "random")


def test_make_policy_refuses_an_observation_outside_the_space():
    policy = gridplay.make_policy(train(users.One, steps=1).path, users.One())
    with pytest.raises(UsageError, match="an observation with -1"):
        policy(-1)


class Untidy(users.One):
    """It seeds as MinAtar does, and its last observation is no state at all."""

    def reset(self, seed=None, options=None):
        np.random.RandomState(seed)
        return super().reset(seed=seed)

    def step(self, action):
        _, reward, over, *rest = super().step(action)
        return -1 if over else 0, reward, over, *rest


@pytest.mark.parametrize("algo", ["reinforce", "ppo", "dqn", "cem"])
def test_seeds_fit_a_random_state_and_a_terminal_observation_is_not_read(algo):
    run = train(Untidy, algo, steps=1500, eval_every=1000)
    assert evaluate(Untidy, run.path, 3).mean == evaluate(Untidy, run.path, deaths=3).mean == 10


class Pair(gym.Env):
    """One step, rewarded for repeating `a`, while `b` shows the opposite."""

    action_space = spaces.Discrete(2)

    def __init__(self, order):
        self.observation_space = spaces.Dict([(key, spaces.Discrete(2)) for key in order])

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        a = int(self.np_random.integers(2))
        self.seen = {key: a if key == "a" else 1 - a for key in self.observation_space}
        return self.seen, {}

    def step(self, action):
        return self.seen, float(action == self.seen["a"]), True, False, {}


def test_a_dicts_parts_are_read_by_key_in_any_order():
    run = train(partial(Pair, "ba"), **QUICK)
    for order in ("ab", "ba"):
        assert evaluate(partial(Pair, order), run.path, 20).mean == 1
        env = Pair(order)
        assert env.step(gridplay.make_policy(run.path, env)(*env.reset(seed=0)))[1] == 1
    with pytest.raises(UsageError, match="reads the parts b, a of an observation"):
        evaluate(partial(Pair, "ac"), run.path)


class Orders(gym.Space):
    """As MiniGrid's missions are: text, in a space that says nothing of flattening."""

    TEXTS = ("put the red key by the blue box", "put the blue key by the red box")

    def sample(self, mask=None):
        return self.TEXTS[0]

    def contains(self, text):
        return text in self.TEXTS

    def __eq__(self, other):
        return isinstance(other, Orders)


class Errand(gym.Env):
    """Only the order of the mission's words tells which action pays."""

    observation_space = spaces.Dict(mission=Orders(), image=spaces.Box(0, 255, (3, 3, 3), np.uint8))
    action_space = spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.which = int(self.np_random.integers(2))
        self.seen = {"mission": Orders.TEXTS[self.which], "image": np.ones((3, 3, 3), np.uint8)}
        return self.seen, {}

    def step(self, action):
        return self.seen, float(action == self.which), True, False, {}


def test_a_mission_in_words_is_read():
    run = train(Errand, **QUICK)
    assert evaluate(Errand, run.path, 20).mean == 1
    policy = gridplay.make_policy(run.path, env := Errand())
    assert [env.step(policy(*env.reset(seed=seed)))[1] for seed in range(6)] == [1] * 6


class Lamp(gym.Env):
    """A picture, in which the channel that is lit says which action pays."""

    action_space = spaces.Discrete(3)

    def __init__(self, shape):
        self.observation_space = spaces.Box(0, 255, shape, np.uint8)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.lit, self.seen = (
            self.np_random.integers(3),
            np.zeros(self.observation_space.shape, np.uint8),
        )
        np.moveaxis(self.seen, self.seen.shape.index(3), 0)[self.lit] = 255
        return self.seen, {}

    def step(self, action):
        return self.seen, float(action == self.lit), True, False, {}


def channels_of(run):
    agent = run.policy.agent
    return agent.actor.patches.in_features / agent.architecture.patch**2


@pytest.mark.parametrize("shape", [(5, 5, 3), (3, 5, 5), (6, 9, 3), (3, 6, 9), (2, 2, 3)])
def test_a_cnn_finds_an_images_channels_first_or_last(shape):
    run = train(partial(Lamp, shape), network="cnn", hidden=8, steps=1500)
    assert (channels_of(run), evaluate(partial(Lamp, shape), run.path, 9).mean) == (3, 1)


def test_a_large_image_is_cut_into_patches():
    run = train(partial(Lamp, (84, 96, 3)), network="cnn", hidden=8, steps=1, num_envs=2)
    assert (channels_of(run), run.policy.agent.architecture.patch) == (3, 7)


def test_our_pixels_have_three_channels():
    env, settings = {"observation": "pixels", "size": 5}, {"num_envs": 2, "segment_steps": 2}
    assert channels_of(train("snake", "ppo", network="cnn", env=env, steps=1, **settings)) == 3


def test_a_game_ends_by_name_under_numpy_to_torch():
    envs = gym.wrappers.vector.NumpyToTorch(gym.make_vec("gridplay/Tetris-v0", 2, height=4))
    assert [each.end for each in gridplay.rollout(envs, "random", episodes=2).episodes] == [
        "topped_out"
    ] * 2
    env = gym.wrappers.NumpyToTorch(gym.make("gridplay/Tetris-v0", height=4))
    env.reset(seed=0)
    while "end" not in (info := env.step(torch.tensor(0))[-1]):
        pass
    assert info["end"] in ("forfeit", "topped_out")


def test_an_episode_that_a_time_limit_ends_has_its_end_and_so_has_its_replay():
    limit = partial(gym.wrappers.TimeLimit, max_episode_steps=3)
    found = evaluate("tetris", "dt10", 2, wrappers=[limit], replays="games")
    assert (
        found.ends == [read_replay(path).result.end for path in found.replays] == ["step_limit"] * 2
    )


def test_a_batch_resets_in_part_and_reports_its_seeds_as_gymnasiums_own_does():
    modes, found = ("vector_entry_point", "sync"), []
    for envs in (gym.make_vec("gridplay/Tetris-v0", 3, vectorization_mode=mode) for mode in modes):
        envs.reset(seed=5)
        assert envs.np_random_seed == (5, 6, 7)
        found.append(
            envs.reset(seed=[1, 2, 3], options={"reset_mask": np.array([False, True, False])})
        )
        assert envs.np_random_seed == (5, 2, 7)
    np.testing.assert_equal(*found)


def test_minari_recovers_an_env_that_was_registered_by_its_class(register, capsys, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", "sets")
    run_json(capsys, f"export {register('One-v0', users.One)} random --minari one-v0 --episodes 2")
    assert type(minari.load_dataset("one-v0").recover_environment().unwrapped) is users.One


def test_a_games_id_follows_its_name_and_an_old_replay_still_finds_it(monkeypatch, tmp_path):
    class Steps(Ladder):
        name = "tall_ladder"

    monkeypatch.setitem(GAMES, "tall_ladder", GAMES["ladder"])  # so that both are removed again
    monkeypatch.setitem(gym.registry, "gridplay/TallLadder-v0", gym.spec("CartPole-v1"))
    assert gridplay.register_game(Steps) == "gridplay/TallLadder-v0"
    path = tmp_path / evaluate("tall_ladder", "random", 1, replays="games").replays[0]
    path.write_text(path.read_text().replace("TallLadder", "Steps"))
    assert read_replay(path).game == Steps()


def test_cem_refuses_an_observation_of_categories():
    with pytest.raises(UsageError, match="columns needs tables of embeddings"):
        train("tetris", "cem", env={"observation": "columns"})


def test_a_subclass_of_a_learner_takes_its_parents_preset_but_for_its_own_defaults(monkeypatch):
    class Same(LEARNERS["ppo"].load()):
        pass

    class Slower(Same):
        class Settings(Same.Settings):
            learning_rate = 0.0

    weights = {}
    for name, learner in (("ppo", None), ("same", Same), ("slower", Slower)):
        if learner:
            monkeypatch.setitem(LEARNERS, name, LearnerEntry(learner.Settings, learner))
        run = train("snake", name, steps=1, num_envs=4)
        weights[name] = run.policy.agent.actor[-1].weight
    assert torch.equal(weights["same"], weights["ppo"])
    assert (weights["ppo"].any(), weights["slower"].any()) == (True, False)
