import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

import gridplay
from gridplay import rollout
from toys import LADDER, NIM

TETRIS = "gridplay/Tetris-v0"
OPTIONS = {"height": 5, "max_episode_steps": 7}
PER_STEP = ("observations", "masks", "actions", "rewards", "players", "terminated", "truncated")
PER_STEP += ("next_observations", "next_masks", "next_players")


def other_batches(env_id, mode, **options):
    yield gym.make_vec(env_id, 3, "sync", {"autoreset_mode": mode}, **options)
    yield gym.vector.VectorWrapper(gym.make_vec(env_id, 3, autoreset_mode=mode, **options))
    yield gym.wrappers.vector.DictInfoToList(
        gym.make_vec(env_id, 3, autoreset_mode=mode, **options)
    )


def by_env(experience, name):
    values = getattr(experience, name)
    return [values[experience.valid[:, env], env].tolist() for env in range(values.shape[1])]


def bootstraps(experience):
    order = np.argsort(experience.cut.nonzero()[1], kind="stable")
    return experience.bootstrap_observations[order].tolist()


@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize(
    ("env_id", "options", "policy"),
    [
        (TETRIS, OPTIONS, "random"),
        (TETRIS, OPTIONS, "dt10"),
        (NIM, {"opponent": None}, ["random", lambda state: state.legal_actions()[-1]]),
        (NIM, {"seat": "random"}, "random"),
    ],
)
def test_every_kind_of_batch_gives_the_same_episodes_and_no_autoreset_step(
    env_id, options, policy, mode
):
    expected = rollout(gym.make_vec(env_id, 3, **options), policy, episodes=11, seed=0)
    assert expected.valid.sum() == sum(episode.steps for episode in expected.episodes)
    assert np.bincount([episode.env for episode in expected.episodes]).tolist() == [4, 4, 3]
    for envs in other_batches(env_id, mode, **options):
        found = rollout(envs, policy, episodes=11, seed=0)
        for name in PER_STEP:
            assert by_env(found, name) == by_env(expected, name), name
        assert bootstraps(found) == bootstraps(expected)
        assert sorted(found.episodes) == sorted(expected.episodes)


class Counter(gym.Env):
    """Counts up from a multiple of 10. The third step truncates, unless action 1 has terminated."""

    observation_space, action_space = gym.spaces.Discrete(10_000), gym.spaces.Discrete(3)
    count = 0

    def reset(self, seed=None, options=None):
        self.count = self.count // 10 * 10 + 10
        return self.count, {"action_mask": self.mask_at(self.count)}

    def step(self, action):
        self.count += 1
        info = {"action_mask": self.mask_at(self.count)}
        return self.count, 0.0, action == 1, self.count % 10 == 3, info

    @staticmethod
    def mask_at(count):
        return np.array([1, 1, count % 2], np.int8)


@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize("length", [{"steps": 25}, {"episodes": 20}])
def test_a_steps_next_observation_is_where_it_led_and_never_the_next_episodes_first(mode, length):
    envs = gym.vector.SyncVectorEnv([Counter] * 3, autoreset_mode=mode)
    envs.metadata["autoreset_mode"] = "shared with other envs, as in Gymnasium 1.1"
    played = rollout(envs, "random", seed=0, **length)
    assert played.terminated.any() and (played.truncated & ~played.terminated).any()
    assert np.array_equal(played.next_observations, played.observations + played.valid)
    assert np.array_equal(played.flat_next_masks[:, 2], played.flat_next_observations % 2)
    assert np.array_equal(played.bootstrap_observations, played.next_observations[played.cut])


def test_what_a_policy_works_out_is_kept_beside_its_actions():
    class Counting(gridplay.Policy):
        def act(self, turn):
            return turn.masks.argmax(axis=1), {"legal": turn.masks.sum(axis=1)}

    played = rollout(gym.make_vec(TETRIS, 3, "sync", **OPTIONS), Counting(), steps=20, seed=0)
    assert not played.valid.all()
    assert np.array_equal(played.extras["legal"], played.masks.sum(axis=2))


def test_segments_join_up():
    whole = rollout(gym.make_vec(TETRIS, 4, **OPTIONS), "random", steps=20, seed=1)
    envs = gym.make_vec(TETRIS, 4, **OPTIONS)
    envs.reset(seed=1)
    first, second = (rollout(envs, "random", steps=10) for _ in range(2))
    assert np.array_equal(
        np.concatenate([first.observations, second.observations]), whole.observations
    )
    assert first.episodes + second.episodes == whole.episodes
    running = ~(first.terminated | first.truncated)[-1]
    last = first.bootstrap_observations[-first.cut[-1].sum() :]
    assert np.array_equal(last[running[first.cut[-1]]], second.observations[0, running])


def test_a_cap_is_bootstrapped_from_its_final_observation_and_a_death_is_not():
    capped = rollout(gym.make_vec(LADDER, 1, pile=5, max_episode_steps=2), lambda _: 1, episodes=1)
    assert capped.cut.tolist() == [[False], [True]]
    assert capped.bootstrap_observations.ravel().tolist() == [0, 0, 0, 1, 0, 0]
    ended = rollout(gym.make_vec(LADDER, 1, pile=2, max_episode_steps=2), lambda _: 1, episodes=1)
    assert ended.truncated[-1, 0]
    assert not ended.cut.any()


def test_wrappers_reach_the_record_and_the_policy_but_not_a_named_observation():
    flat = gym.wrappers.vector.FlattenObservation(gym.make_vec(TETRIS, 2, **OPTIONS))
    shapes = set()

    def first_legal(observation, info):
        shapes.add(observation.shape)
        return info["action_mask"].argmax()

    assert rollout(flat, first_legal, steps=3).observations.shape == (3, 2, 100)
    assert shapes == {(100,)}
    plain = rollout(gym.make_vec(TETRIS, 2, **OPTIONS), "bcts", episodes=2, seed=0)
    assert np.array_equal(rollout(flat, "bcts", episodes=2, seed=0).actions, plain.actions)


def test_dict_observations_and_subprocess_envs():
    options = {"mask_in_observation": True, **OPTIONS}
    envs = gym.make_vec(TETRIS, 2, "async", {"context": "spawn"}, **options)
    found = rollout(envs, "dt10", episodes=2, seed=0)
    envs.close()
    assert np.array_equal(found.observations["action_mask"], found.masks)
    assert (
        found.episodes
        == rollout(gym.make_vec(TETRIS, 2, **options), "dt10", episodes=2, seed=0).episodes
    )


def test_an_outside_env_is_scored_by_its_return():
    experience = rollout(gym.make_vec("CartPole-v1", 3), "random", episodes=6, seed=0)
    assert [e.score for e in experience.episodes] == [e.steps for e in experience.episodes]
    assert (experience.rewards[experience.valid] == 1).all()  # an autoreset step pays 0
    assert rollout(gym.make_vec("Pendulum-v1", 2), "random", steps=3).actions.shape == (3, 2, 1)


def test_a_policy_hears_of_each_new_episode_once():
    class Listener(gridplay.Policy):
        starts = 0

        def reset(self, games):
            self.starts += len(games)

        def act(self, turn):
            return turn.masks.argmax(axis=1)

    policy = Listener()
    rollout(gym.make_vec(TETRIS, 3, **OPTIONS), policy, episodes=8)
    assert policy.starts == 8

    envs, policy = gym.make_vec(TETRIS, 3), Listener()
    rollout(envs, "random", steps=1)
    for _ in range(2):
        rollout(envs, policy, steps=1)
    assert policy.starts == 3  # on joining, and not again
    envs.reset()
    rollout(envs, policy, steps=1)
    assert policy.starts == 6


def test_a_snapshot_does_not_tell_the_next_piece():
    env = gym.make(TETRIS, randomizer="bag")
    coming = {}
    for seed in range(40):
        env.reset(seed=seed)
        coming.setdefault(env.snapshot().record.tobytes(), set()).add(env.step(0)[-1]["piece"])
    assert len(coming) == 7
    assert max(map(len, coming.values())) > 1
