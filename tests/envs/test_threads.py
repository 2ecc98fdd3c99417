"""`num_threads` changes no result, and survives errors, copies and forks."""

import ctypes
import os
import pickle
import threading
import time

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

import gridplay
from gridplay import UsageError
from gridplay.envs.jit import threads
from gridplay.envs.jit.closures import add_atomically
from gridplay.envs.jit.compiled import jitable, kernel
from gridplay.envs.jit.threads import BUSY, MIN_ROWS, map_on_threads, over_rows, thread_pool
from gridplay.policies.search.base import Budget
from gridplay.policies.specs import prepared_policy
from helpers import every_game, legal_action

TETRIS = "gridplay/Tetris-v0"
GAMES = 3 * MIN_ROWS + 5  # enough for three threads, in unequal parts
PATIENCE = 60  # seconds, after which a missing thread fails a test


@pytest.fixture(autouse=True)
def four_cores(monkeypatch):
    monkeypatch.setattr(threads, "available_cores", lambda: 4)


def play(envs, steps=25):
    rng, seen = np.random.default_rng(0), [envs.reset(seed=3)]
    for _ in range(steps):
        actions = np.array([legal_action(mask, rng) for mask in seen[-1][-1]["action_mask"]])
        actions[-1] = rng.integers(envs.single_action_space.n)  # now and then illegal
        seen.append(envs.step(actions))
    return seen


def meet_on_two_threads():
    """Returns only if two jobs run at once."""
    both = threading.Barrier(2, timeout=PATIENCE)
    return sorted(map_on_threads(lambda job: both.wait(), 2, 2))


@every_game
@pytest.mark.parametrize(
    ("mode", "illegal"), [(AutoresetMode.NEXT_STEP, "forfeit"), (AutoresetMode.SAME_STEP, "random")]
)
def test_a_batch_plays_the_same_on_any_number_of_threads(env_id, mode, illegal):
    options = {"autoreset_mode": mode, "illegal": illegal, "max_episode_steps": 9}
    alone, shared = (play(gym.make_vec(env_id, GAMES, num_threads=n, **options)) for n in (1, 3))
    assert data_equivalence(alone, shared, exact=True)


def test_one_bad_action_stops_every_threads_games():
    envs = gym.make_vec(TETRIS, GAMES, num_threads=4, illegal="raise")
    masks = envs.reset(seed=0)[1]["action_mask"]
    masks = envs.step(masks.argmax(1))[-1]["action_mask"]
    before, actions = list(envs.snapshot()), masks.argmax(1)
    for bad in (-1, masks.shape[1] - 4):  # unturned, in the last column, every piece sticks out
        with pytest.raises(UsageError):
            envs.step([*actions[:-1], bad])
    assert list(envs.snapshot()) == before


@pytest.mark.parametrize("spec", ["mcts:simulations=300", "alphabeta:depth=3", "expert:nodes=2000"])
def test_a_search_plays_and_counts_the_same_on_any_number_of_threads(spec):
    def outcome(count):
        envs = gym.make_vec("gridplay/Gomoku-v0", 7, size=9, opponent=None)
        search = prepared_policy(f"{spec},num_threads={count}", envs.game)
        gridplay.rollout(envs, "random", steps=6, seed=0)
        actions = gridplay.rollout(envs, search, steps=4).actions
        stats = pickle.loads(pickle.dumps(search)).stats
        return actions.tolist(), vars(stats) | {"seconds": 0}

    assert outcome(1) == outcome(3)


@jitable
def _visit(visits, bad_row, first, end):
    for row in range(first, end):
        if row == bad_row:
            raise IndexError
        visits[row] += 1
    return end - first


@kernel
def visit_all(pool, visits, bad_row):
    return over_rows(pool, len(visits), _visit, (visits, bad_row))


@jitable
def _meet(arrivals, first, end):
    """The first chunk waits for a second to begin, and says whether one did."""
    if add_atomically(arrivals, 0, 1) == 0:
        for _ in range(10**9):
            if add_atomically(arrivals, 0, 0) > 1:
                return 1
    return 0


@kernel
def meet_in_a_kernel(pool, arrivals):
    return over_rows(pool, 2 * MIN_ROWS, _meet, (arrivals,))


def wait_until_the_pool_is_free():
    """After a very short search it is busy until the last worker has woken."""
    busy, deadline = ctypes.c_void_p(int(thread_pool(2)[0, BUSY])), time.monotonic() + PATIENCE
    while not ctypes.pythonapi.PyThread_acquire_lock(busy, 0):
        assert time.monotonic() < deadline
        time.sleep(0)
    ctypes.pythonapi.PyThread_release_lock(busy)


def pool_works_together():
    wait_until_the_pool_is_free()
    return meet_in_a_kernel(thread_pool(2), np.zeros(1, np.int64)) == 1


def test_a_pool_works_together_whether_it_was_awake_or_asleep():
    for pause in (0, 0, 0.05):
        time.sleep(pause)
        assert pool_works_together()


def test_a_pool_visits_every_row_once_though_several_callers_want_it():
    def call(seed):
        for rows in np.random.default_rng(seed).integers(0, 6 * MIN_ROWS, 500):
            visits = np.zeros(rows, np.int64)
            assert visit_all(thread_pool(4), visits, -1) == rows
            assert (visits == 1).all()

    map_on_threads(call, 3, 3)


def test_steps_and_searches_take_turns_on_the_same_threads():
    thread_pool(4)
    started = threading.active_count()
    for _ in range(20):
        assert meet_on_two_threads() == [0, 1]
        assert pool_works_together()
        assert map_on_threads(abs, 4, 4) == [0, 1, 2, 3]  # over before most workers wake
        assert visit_all(thread_pool(4), np.zeros(GAMES, np.int64), -1) == GAMES
        wait_until_the_pool_is_free()
    assert threading.active_count() == started


def test_idle_workers_sleep():
    assert pool_works_together() and meet_on_two_threads() == [0, 1]
    time.sleep(0.05)
    before = time.process_time()
    time.sleep(0.2)
    assert time.process_time() - before < 0.05


def test_an_error_in_a_shared_kernel_reaches_the_caller_and_the_pool_goes_on():
    for bad_row in (0, GAMES - 1):
        with pytest.raises(RuntimeError, match="num_threads=1 shows"):
            visit_all(thread_pool(2), np.zeros(GAMES, np.int64), bad_row)
    assert pool_works_together()


def test_ctrl_c_stops_the_searches_on_other_threads():
    both, ended = threading.Barrier(2, timeout=PATIENCE), []

    def work(job):
        both.wait()
        if threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt
        ended.append(Budget(None, PATIENCE).spend(lambda nodes: time.sleep(0.005), lambda: 0))

    with pytest.raises(KeyboardInterrupt):
        map_on_threads(work, 2, 2)
    assert not ended
    assert meet_on_two_threads() == [0, 1]


def test_an_error_on_another_thread_reaches_the_caller():
    both = threading.Barrier(2, timeout=PATIENCE)

    def work(job):
        both.wait()
        if threading.current_thread() is not threading.main_thread():
            raise UsageError("from a worker")

    with pytest.raises(UsageError, match="from a worker"):
        map_on_threads(work, 2, 2)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_copy_and_a_forked_child_go_on_with_threads_of_their_own():
    envs = gym.make_vec(TETRIS, GAMES, num_threads=2)
    expected = play(envs)
    assert pool_works_together()
    assert data_equivalence(play(pickle.loads(pickle.dumps(envs))), expected, exact=True)
    if (child := os.fork()) == 0:
        status = 1
        try:
            # Its workers begin in Python, move into compiled code, and are called out again.
            assert meet_on_two_threads() == [0, 1] and pool_works_together()
            assert meet_on_two_threads() == [0, 1]
            status = int(not data_equivalence(play(envs), expected, exact=True))
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0


def test_the_count_is_checked_and_may_be_all():
    assert gym.make_vec(TETRIS, 2, num_threads="ALL").reset(seed=0)
    assert [threads.thread_count(asked) for asked in (3, 9, "all")] == [3, 4, 4]
    for count in (0, 257, 1.5, "many", None):
        with pytest.raises(UsageError, match="num_threads"):
            gym.make_vec(TETRIS, 2, num_threads=count)
