"""An agent is played as it trained: under its wrappers, and with their state."""

import shutil
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import (
    ClipReward,
    FlattenObservation,
    FrameStackObservation,
    NormalizeObservation,
    vector,
)
from pettingzoo.utils import BaseWrapper

import gridplay
import users
from gridplay import UsageError, evaluate, train
from gridplay.scripts.main import main
from helpers import FIXTURES, interrupt_after, read_metric, run_json, same_checkpoints
from toys import NIM

pytestmark = pytest.mark.usefixtures("no_pictures", "brief_calibration")

QUICK = {"steps": 1500, "num_envs": 8, "layers": 0, "learning_rate": 0.2, "gamma": 0}
UNSCALED = QUICK | {"standardise": False}  # so that only the wrapper makes Offset learnable
BRIEF = {"steps": 240, "num_envs": 4, "segment_steps": 5, "checkpoint_seconds": 0}
NORMALISED = [
    {"wrappers": [NormalizeObservation]},
    {"vector_wrappers": [vector.NormalizeObservation]},
    {"wrappers": [FlattenObservation, NormalizeObservation, partial(ClipReward, max_reward=0.5)]},
]


@pytest.fixture(autouse=True)
def ids(register):
    register("One-v0", users.One)
    register("Offset-v0", users.Offset)


class Centred(gym.ObservationWrapper):
    """A user's own running mean."""

    def __init__(self, env):
        super().__init__(env)
        self.mean, self.count = 0, 0
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, env.observation_space.shape)

    def observation(self, seen):
        self.count += 1
        self.mean = self.mean + (seen - self.mean) / self.count
        return seen - self.mean


class Novelty(gym.Wrapper):
    """A bonus for positions that were seldom seen, which only its `step` gives away."""

    def __init__(self, env):
        super().__init__(env)
        self.visits = {}

    def step(self, action):
        seen, reward, *rest = self.env.step(action)
        key = np.asarray(seen).tobytes()
        self.visits[key] = self.visits.get(key, 0) + 1
        return seen, reward + 1 / self.visits[key], *rest


class SwappedLate(gym.Wrapper):
    """Nothing but the last step of an episode shows what it does."""

    def step(self, action):
        return self.env.step(1 - action if self.unwrapped.time == 9 else action)


def normalised_offset():
    return ClipReward(NormalizeObservation(gym.make("Offset-v0")), 0, 0.5)


def own_loop(env, policy):
    total = 0
    for seed in range(5):
        (seen, info), is_over = env.reset(seed=seed), False
        while not is_over:
            seen, reward, is_over, _, info = env.step(policy(seen, info))
            total += reward
    return total / 5


def test_an_action_wrapper_comes_along_everywhere(capsys):
    run = train("One-v0", wrappers=[users.Swapped], eval_every=500, **QUICK)
    assert evaluate("One-v0", run.path, 2, trust=True).mean == 10
    assert evaluate("One-v0", run.policy, 2, wrappers=[users.Toll]).mean == 10
    assert read_metric(run.path, "eval/greedy_score")[1][-1] == 10
    env = users.Swapped(gym.make("One-v0"))
    assert own_loop(env, gridplay.make_policy(run.path, env)) == 10
    sweep = "sweep One-v0 --wrap py:users.Swapped --steps 1500 --learning-rate 0.2 --seeds 1"
    assert run_json(capsys, f"{sweep} --eval-episodes 2 --workers 0")["rows"][0]["mean"] == 10


def test_where_a_wrapper_cannot_come_along_the_run_refuses(capsys):
    run = train("One-v0", wrappers=[users.Swapped], **QUICK)
    for use in (
        lambda: gridplay.make_policy(run.path, gym.make("One-v0")),
        lambda: gridplay.rollout(gym.make_vec("One-v0", 2), run.path, steps=1),
        lambda: evaluate("One-v0", run.policy, wrappers=[FlattenObservation]),
        lambda: gridplay.load(run.path).module,
        lambda: train("One-v0", init=run.path, wrappers=[users.Toll]),
    ):
        with pytest.raises(UsageError, match="Swapped"):
            use()
    pytest.importorskip("onnxscript")
    assert main(["export", "One-v0", str(run.path), "--onnx", "a.onnx"]) == 2
    assert "Swapped, whose Python code cannot go into" in capsys.readouterr().err
    assert not Path("a.onnx").exists()


def test_a_wrapper_is_judged_by_all_of_training_and_not_by_a_first_look():
    late = train("One-v0", wrappers=[SwappedLate], **QUICK)
    assert evaluate("One-v0", late.policy, 2).mean == 9
    doubled = partial(
        gym.wrappers.TransformObservation, func=lambda x: 2 * x, observation_space=None
    )
    assert train("One-v0", wrappers=[doubled], steps=1).policy.needs_wrappers


def test_a_wrapper_that_only_ever_changed_rewards_leaves_the_run_free_of_it():
    run = train("nim", wrappers=[Novelty], steps=200)
    assert gridplay.arena("nim", [run.path, "random"], 2, workers=0).policies[0].forfeits == 0
    run = train("One-v0", wrappers=[Novelty], **QUICK)
    assert evaluate("One-v0", run.path, 2).mean == 10
    (_, scores), (_, given) = (read_metric(run.path, f"episode/{t}") for t in ("score", "return"))
    assert (scores <= 10).all()
    assert (given > scores).all()


@pytest.mark.parametrize("task", NORMALISED)
def test_running_statistics_are_part_of_the_agent(task, capsys):
    run = train("Offset-v0", **task, **UNSCALED, eval_every=750)
    assert read_metric(run.path, "eval/greedy_score")[1][-1] == 8
    assert evaluate("Offset-v0", run.path, 20).mean == 8
    assert evaluate("Offset-v0", run.path, 20, **task).mean == 8
    env = gym.make("Offset-v0")
    assert own_loop(env, gridplay.make_policy(run.path, env)) == 8
    numbers, mask = np.float32([[[997, 0]], [[998, 5]], [[1002, 5]]]), np.ones((3, 2), np.int8)
    logits = gridplay.load(run.path).module(numbers, mask)[0].detach().numpy()
    assert logits.argmax(1).tolist() == [0, 0, 1]
    onnxruntime = pytest.importorskip("onnxruntime")
    run_json(capsys, f"export Offset-v0 {run.path} --onnx a.onnx")
    inputs = {"observation": numbers, "action_mask": mask}
    exported = onnxruntime.InferenceSession("a.onnx").run(None, inputs)[0]
    np.testing.assert_allclose(exported, logits, atol=1e-3)


def test_a_users_own_normaliser_is_given_the_statistics_and_frozen():
    run = train("Offset-v0", wrappers=[NormalizeObservation], **UNSCALED)
    env = NormalizeObservation(gym.make("Offset-v0"))
    seen = env.reset(seed=0)
    policy = gridplay.make_policy(run.path, env)
    with pytest.raises(UsageError, match="reset the env after make_policy"):
        policy(*seen)
    count = env.obs_rms.count
    assert (own_loop(env, policy), env.obs_rms.count) == (8, count)
    assert count > 1500
    envs = vector.NormalizeObservation(gym.make_vec("Offset-v0", 3))
    gridplay.rollout(envs, "random", steps=3)
    parts = [gridplay.rollout(envs, run.path, steps=4) for _ in range(2)]
    assert [episode.score for episode in parts[1].episodes] == [8] * 3


def test_wrappers_inside_a_function_keep_their_state_and_their_reward_is_no_score():
    run = train(normalised_offset, **UNSCALED)
    assert evaluate(normalised_offset, run.path, 20).mean == 8
    assert evaluate("Offset-v0", run.path, 20).mean == 8


def test_a_users_own_state_is_saved():
    run = train("Offset-v0", wrappers=[Centred], **UNSCALED)
    assert evaluate("Offset-v0", run.path, 20, wrappers=[Centred]).mean == 8


def test_a_normalised_run_of_our_game_plays_it_bare():
    run = train("nim", wrappers=[NormalizeObservation], env={"pile": 3}, **QUICK | {"gamma": 1})
    result = gridplay.arena("nim", [run.path, "random"], 20, openings=0, workers=0)
    assert all(game.result == 1 for game in result.games if game.seats[0] == 0)
    with pytest.raises(UsageError, match="use the options that it was trained with"):
        evaluate("nim", run.path, env={"pile": 4})


@pytest.mark.parametrize(
    "task",
    [
        *NORMALISED,
        {"wrappers": [Novelty, Centred]},
        {"wrappers": [partial(FrameStackObservation, stack_size=3), gym.wrappers.NormalizeReward]},
        {"wrappers": [partial(gym.wrappers.TimeLimit, max_episode_steps=4)]},
        {"vector_wrappers": [vector.NormalizeReward]},
    ],
)
def test_a_wrappers_state_goes_on_when_the_run_resumes(task):
    settings = BRIEF | task | {"env": {"seat": "random", "pile": 30}}
    train("nim", "ppo", out="unbroken", **settings)
    with pytest.raises(KeyboardInterrupt):
        train("nim", "ppo", out="broken", on_update=interrupt_after(0.4), **settings)
    train(resume="broken", **task)
    assert same_checkpoints("unbroken", "broken", only="agent.")


def test_an_outside_run_resumes_and_starts_another_with_its_statistics():
    run = train("Offset-v0", wrappers=[NormalizeObservation], **UNSCALED)
    count = run.policy.agent_wrappers[0].state["obs_rms.count"]
    warm = train(init=run.path, steps=1, trust=True)
    for policy in (train(resume=run.path, steps=run.steps + 1, trust=True).policy, warm.policy):
        assert count < policy.agent_wrappers[0].state["obs_rms.count"] < count + 100
        assert evaluate("Offset-v0", policy, 20).mean == 8


def test_a_stored_run_of_format_4_plays_and_resumes():
    shutil.copytree(FIXTURES / "run-4", "run")
    assert evaluate("Offset-v0", "run", 20).mean == 8
    assert evaluate("Offset-v0", train(resume="run", steps=2000, trust=True).path, 20).mean == 8


@pytest.mark.parametrize(
    ("env_id", "name", "score"), [("Offset-v0", "normalised", 8), ("One-v0", "swapped", 10)]
)
def test_a_stored_run_that_holds_nothing_of_its_wrappers_finds_them_again(env_id, name, score):
    assert evaluate(env_id, FIXTURES / f"run-3-{name}", 20, trust=True).mean == score


class Generous(BaseWrapper):
    def step(self, action):
        self.env.step(action)
        self.rewards = {agent: 10 * own for agent, own in self.env.rewards.items()}
        self._cumulative_rewards = {a: 10 * own for a, own in self.env._cumulative_rewards.items()}


def test_a_pettingzoo_games_score_is_its_own_reward():
    seen, task = [], {"wrappers": [Generous], "env": {"opponent": lambda observation: 1}}
    evaluate(users.Gifts, lambda observation: 0, 1, on_episode=seen.append, **task)
    assert (seen[0].score, seen[0].total_reward) == (4, 40)


def test_a_rollout_scores_the_envs_own_reward_under_either_kind_of_wrapper():
    for envs in (
        gym.make_vec("One-v0", 2, wrappers=[users.Toll]),
        users.VectorToll(gym.make_vec("One-v0", 2, vectorization_mode="async")),
    ):
        episodes = gridplay.rollout(envs, lambda seen: 1, steps=22).episodes
        assert [(each.score, each.total_reward) for each in episodes] == [(10, -40)] * 4
        envs.close()


@pytest.mark.parametrize("wrapper", [users.Toll, Novelty, users.Mirrored])
def test_alphazero_refuses_a_wrapper_that_its_search_would_ignore(wrapper):
    with pytest.raises(UsageError, match=f"cannot train under {wrapper.__name__}"):
        train("nim", "alphazero", wrappers=[wrapper], steps=1)
    assert not Path("runs").exists()


def test_past_selves_and_searches_refuse_what_they_would_ignore():
    with pytest.raises(UsageError, match="cannot train under Mirrored"):
        train("nim", "ppo", wrappers=[users.Mirrored], opponent_pool=2, **BRIEF)
    run = train("nim", "ppo", wrappers=[users.Toll], env={"opponent": None}, **BRIEF)
    with pytest.raises(UsageError, match="not another reward"):
        gridplay.load(f"{run.path}:simulations=4")


@pytest.mark.parametrize("make", [partial(gym.make_vec, "One-v0"), partial(gym.make_vec, NIM)])
def test_a_rollout_does_not_go_on_from_an_observation_that_is_gone(make):
    envs = users.VectorToll(make(2))
    gridplay.rollout(envs, "random", steps=2)
    envs.reset()
    with pytest.raises(UsageError, match="reset or stepped since the last rollout"):
        gridplay.rollout(envs, "random", steps=2)
    assert gridplay.rollout(envs, "random", steps=2, seed=0).steps == 4


class Counting(gridplay.Policy):
    def __init__(self):
        self.resets = []

    def reset(self, games):
        self.resets += games.tolist()

    def act(self, turn):
        return np.ones(len(turn.games), int)


def test_make_policy_tells_a_policy_of_each_new_episode_in_any_env():
    env, counting = gym.make("One-v0"), Counting()
    assert own_loop(env, gridplay.make_policy(counting, env)) == 10
    assert counting.resets == [0] * 5
    envs, counting = gym.make_vec("One-v0", 2), Counting()
    policy, (seen, *_, infos) = gridplay.make_policy(counting, envs), envs.reset()
    for _ in range(23):
        seen, *_, infos = envs.step(policy(seen, infos))
    assert counting.resets == [0, 1] * 3
