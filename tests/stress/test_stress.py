"""Small versions of `make stress`, which share its code."""

import signal
import sys
import time
from functools import partial

import pytest
from numba.core.dispatcher import Dispatcher

import gridplay
from gridplay.envs.core.rng import make_rngs
from gridplay.envs.jit.compiled import kernel
from gridplay.policies.search.base import Budget
from gridplay.policies.specs import prepared_policy
from helpers import BUILT_IN

if sys.platform != "linux":
    pytest.skip("the stress checks need Linux", allow_module_level=True)

from stress import growth, interrupts, kills, misuse, parsers, steps, writers
from stress.sizes import SEARCHERS, SIZES


def test_every_game_is_stressed():
    assert set(BUILT_IN) == SIZES.keys() == steps.INVARIANTS.keys() == interrupts.HEAVY.keys()
    assert set(BUILT_IN) == SEARCHERS.keys()


@pytest.mark.parametrize("size", steps.SHARES)
@pytest.mark.parametrize("name", BUILT_IN)
def test_random_steps_keep_the_invariants_and_the_adapters_agree(name, size):
    _, illegal_moves, _ = steps.play_randomly(name, size, "random", 3200, envs=32)
    assert illegal_moves > 0
    steps.play_randomly(name, size, "forfeit", 1600, envs=32)


@pytest.mark.parametrize("parser", parsers.PARSERS, ids=lambda parser: parser.__name__)
def test_damaged_input_is_refused_in_one_line_or_usable(parser):
    count = parsers.PARSERS[parser] // 30
    assert 0 < parsers.fuzz(parser, count) < count


@pytest.mark.parametrize("name", BUILT_IN)
def test_no_misuse_reaches_compiled_code(name):
    assert misuse.in_a_child(misuse.misuse, name, 1) > misuse.TARGETS


@pytest.mark.parametrize("name", ["tetris", "snake", "gomoku"])
def test_threads_may_share_envs_and_a_policy(name):
    assert misuse.in_a_child(misuse.share_among_threads, name, 60) > 60


def test_a_run_that_is_killed_again_and_again_ends_as_an_unbroken_one():
    kills.kill_repeatedly(3)


@pytest.mark.slow
@pytest.mark.parametrize("name", writers.COMMANDS)
def test_a_killed_command_leaves_whole_files_and_runs_again(name):
    assert writers.kill_and_mend(name, 3) > 0


def test_of_two_runs_aimed_at_one_folder_one_trains():
    kills.race_for_one_folder(2)


def test_ctrl_c_ends_the_command_and_its_workers():
    interrupts.interrupt_the_command()


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_ctrl_c_that_lands_in_a_finaliser_while_compiling_is_not_lost(monkeypatch):
    class Finalised:
        def __del__(self):
            raise KeyboardInterrupt

    def compile_for_a_while(*_):
        Finalised()
        for _ in range(6000):
            time.sleep(0.01)

    monkeypatch.setattr(Dispatcher, "compile", compile_for_a_while)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    try:
        with pytest.raises(KeyboardInterrupt):
            kernel(lambda: None)()
    finally:
        signal.signal(signal.SIGINT, before)


def test_a_leaf_of_many_playouts_is_searched_in_slices_and_gives_the_same_value(monkeypatch):
    state = gridplay.make_game("gomoku", size=3, connect=3).new_state()
    policy = prepared_policy("minimax:depth=1,evaluation=random,playouts=300", state.game)

    def analysis():
        found = policy.analyze(state, make_rngs([0]))
        return found.action, found.value, found.stats.nodes

    def one_draw_at_a_time(budget, advance, nodes_used):
        slices.append(1 + sum(1 for _ in iter(partial(advance, 1), True)))
        return True

    usual, slices = analysis(), []
    monkeypatch.setattr(Budget, "spend", one_draw_at_a_time)
    assert analysis() == usual
    assert slices[-1] >= 300 * usual[-1] > 0


def test_memory_grows_no_faster_than_a_batch():
    assert 5 < growth.memory_ratio(partial(growth.batch, "gomoku")) < growth.MEMORY_LIMIT
