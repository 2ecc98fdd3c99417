"""A battle against the slow reference, and what its players cannot see."""

import gymnasium as gym
import numpy as np
import pytest

import gridplay
from gridplay.envs.games.tetris_modern.notation import coming_attacks
from helpers import FIXTURES
from references import tetris_modern as reference
from wells import offered, stack_in

ID = "gridplay/TetrisVersus-v0"
POSITION = (FIXTURES / "tetris_versus-position-1.txt").read_text()


def test_garbage_queues_cancels_and_rises_as_in_the_reference():
    env = gym.make(ID, opponent=None, reward="attack", pieces=80)
    player, seen = gridplay.make_policy("expert:nodes=600", env), env.reset(seed=0)
    wells, cancelled, holes = [reference.Well(), reference.Well()], 0, set()
    while not (before := env.unwrapped.snapshot()).terminal:
        own, other = wells[before.player], wells[1 - before.player]
        lines, attack, sent = own.lock(*offered(before)[action := player(*seen)][1:])
        other.incoming += [sent] * bool(sent)
        seen, cancelled = env.step(action)[::4], cancelled + attack - sent
        after = env.unwrapped.snapshot().record.wells
        stack = stack_in(after[before.player])
        parts = [] if lines else own.rising()
        for number, count in enumerate(parts):
            row = sum(parts[number + 1 :])
            (hole,) = (x for x in range(10) if (x, row) not in stack)
            garbage = {(x, y) for x in range(10) for y in range(count) if x != hole}
            own.stack, holes = {(x, y + count) for x, y in own.stack} | garbage, holes | {hole}
        assert stack == own.stack
        assert [coming_attacks(each) for each in after] == [each.incoming for each in wells]
    assert cancelled > 0
    assert len(holes) > 3


@pytest.mark.parametrize(("attacks", "score"), [((3, 2), 1), ((2, 2), 0), ((0, 1), -1)])
def test_at_the_limit_the_greater_attack_wins(attacks, score):
    game = gridplay.make_game("tetris_versus", pieces=1)
    lines = "blue attack: {}\norange attack: {}\n".format(*attacks)
    state = game.from_text(lines + game.new_state().to_text()).result(0)
    assert not state.terminal
    assert (state.result(0).terminal, state.result(0).utility(0)) == (True, score)


def test_whoever_tops_out_loses():
    state = gridplay.make_game("tetris_versus").new_state()
    while not state.terminal:
        middle = (
            [4 * 4 + 1, 4 * 4] if state.player else [4 * (3 * (state.record.wells[0].placed % 3))]
        )
        state = state.result(
            next(a for a in middle + state.legal_actions() if a in state.legal_actions())
        )
    assert state.utility(0) == 1


def test_no_position_foretells_a_piece_or_a_hole():
    envs = [gym.make(ID, opponent=None) for _ in range(6)]
    seen = [env.reset(seed=seed, options={"position": POSITION}) for seed, env in enumerate(envs)]
    assert len({env.unwrapped.snapshot().record.tobytes() for env in envs}) == 1
    assert envs[0].unwrapped.snapshot().to_text() == POSITION
    actions = {gridplay.make_policy("expert", e)(*s) for e, s in zip(envs, seen, strict=True)}
    assert len(actions) == 1
    boards = [env.step(0)[0] for env in envs]
    assert len(np.unique(boards, axis=0)) > 3
