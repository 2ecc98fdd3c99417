"""What users are handed cannot be turned against the compiled code. See also test_stress.py."""

import copy
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import gymnasium as gym
import numpy as np
import pytest

import gridplay
from gridplay import UsageError
from gridplay.envs.core.rng import make_rngs
from gridplay.policies.choice import best_actions
from gridplay.policies.specs import prepared_policy
from helpers import BUILT_IN


def snapshot(name, count=4, **options):
    envs = gym.make_vec(f"gridplay/{name.title().replace('_', '')}-v0", count, **options)
    envs.reset(seed=0)
    return envs.snapshot()


def turn_in(states):
    games = np.arange(len(states))
    return gridplay.Turn(states, states.masks(), games, make_rngs(games))


def test_a_state_never_changes():
    state = gridplay.make_game("tetris").new_state()
    text = state.to_text()
    for each in (state, copy.deepcopy(state)):
        with pytest.raises(ValueError, match="read-only"):
            each.record["piece"] = 10**9
        with pytest.raises(ValueError, match="read-only"):
            each.record.columns[0] = 1
        with pytest.raises(ValueError, match="WRITEABLE"):
            each.batch.records.setflags(write=True)
        with pytest.raises(AttributeError):
            each.game = gridplay.make_game("tetris", width=4)
        assert each.to_text() == text


def test_an_edited_record_is_checked_and_completed():
    game = gridplay.make_game("gomoku", size=3, connect=3)
    record = game.new_state().record.copy()
    record.cells[:2] = 1
    assert game.state_of(record).result(2).utility(0) == 1
    record.cells[0] = 7
    with pytest.raises(UsageError, match="no position of gomoku"):
        game.state_of(record)
    with pytest.raises(UsageError, match="expected a record of gomoku"):
        game.state_of(gridplay.make_game("snake").new_state().record)
    with pytest.raises(UsageError, match="snake"):
        gridplay.make_game("snake", size=4).state_of(gridplay.make_game("snake").new_state().record)


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_sound_record_gives_its_state(name):
    state = snapshot(name)[0]
    assert state.game.state_of(state.record) == state


def test_a_snapshots_rows_are_indexed_as_an_arrays_are():
    states = snapshot("tetris")
    for look in (states.masks, lambda games=None: states.observe("board", games)):
        for games in ([3, 0], [-1, -4], np.array([3, 0], np.uint8)):
            assert np.array_equal(look(games), look()[[3, 0]])
        for games in (np.array([4]), [-5], [0.5], [[0]], 0):
            with pytest.raises(IndexError):
                look(games)


def test_a_snapshot_checks_its_other_arguments():
    states, rngs = snapshot("jiaqi"), make_rngs(range(4))
    for call, message in [
        (lambda: states.observe("board", None, [0, 0]), r"observers of shape \(4,\)"),
        (lambda: states.observe("board", None, [0, 0, 2, 0]), "no player 2"),
        (lambda: states.observe("board", masks=np.zeros((4, 3), np.int8)), r"shape \(4, 41\)"),
        (lambda: states.after([0], rngs), r"actions of shape \(4,\)"),
        (lambda: states.after([0] * 4, rngs[:3]), "4 generators"),
        (lambda: states.after([41] * 4, rngs), "41 is illegal"),
    ]:
        with pytest.raises(UsageError, match=message):
            call()


class Last(gridplay.Policy):
    def act(self, turn):
        return turn.masks.cumsum(axis=1).argmax(axis=1)


class Vandal(Last):
    def reset(self, games):
        games += 1000

    def act(self, turn):
        actions = super().act(turn)
        turn.games += 1
        turn.masks[:] = turn.inputs[:] = turn.seeds[:] = 9
        turn.games = turn.masks = None
        return actions


@pytest.mark.parametrize("mode", ["vector_entry_point", "sync"])
@pytest.mark.parametrize("seats", [1, 2])
def test_a_policy_may_overwrite_all_that_it_is_shown(seats, mode):
    def played(kind):
        opponent = kind() if seats == 1 else None
        envs = gym.make_vec("gridplay/Jiaqi-v0", 3, mode, opponent=opponent)
        found = gridplay.rollout(envs, [kind() for _ in range(seats)], episodes=4, seed=0)
        return found.observations, found.masks, found.actions, found.valid, found.episodes

    np.testing.assert_equal(played(Vandal), played(Last))


@pytest.mark.parametrize(
    ("name", "spec"), [("snake", "bfs"), ("jiaqi", "greedy"), ("tetris", "lookahead")]
)
def test_our_policies_check_a_turn_that_a_user_made(name, spec):
    turn = turn_in(snapshot(name))
    policy, state = prepared_policy(spec, turn.inputs.game), turn.inputs[0]
    while not state.terminal:
        state = state.result(state.legal_actions()[0])
    for bad, message in [
        (replace(turn, rngs=turn.rngs[:1]), "4 generators"),
        (replace(turn, inputs=turn.masks), "reads states"),
        (turn_in(state.batch), "the game is over"),
    ]:
        with pytest.raises(UsageError, match=message):
            policy.act(bad)


def test_masks_and_places_are_checked_too():
    turn = turn_in(snapshot("snake"))
    with pytest.raises(IndexError, match="-9"):
        prepared_policy("bfs", turn.inputs.game).act(replace(turn, games=turn.games - 9))
    only = np.eye(4)[::-1]
    assert prepared_policy("random", None).act(replace(turn, masks=only)).tolist() == [3, 2, 1, 0]
    with pytest.raises(UsageError, match=r"masks of shape \(4, 5\)"):
        best_actions(np.zeros((4, 5)), turn.masks)


def test_one_games_rules_never_read_anothers_records():
    makers = [
        partial(gym.make, "gridplay/Tetris-v0", reward=each) for each in ("lines", "survival")
    ]
    with pytest.raises(UsageError, match="same options"):
        gridplay.rollout(gym.vector.SyncVectorEnv(makers), "dt10", steps=1)


def test_threads_take_turns_at_a_batch():
    shared, alone = (gym.make_vec("gridplay/Snake-v0", 512, illegal="random") for _ in range(2))
    shared.reset(seed=0), alone.reset(seed=0)
    with ThreadPoolExecutor(2) as threads:
        results = threads.map(lambda actions: shared.step(actions)[0], np.zeros((200, 512), int))
        seen = sorted(hash(boards.tobytes()) for boards in results)
    assert seen == sorted(hash(alone.step([0] * 512)[0].tobytes()) for _ in range(200))
