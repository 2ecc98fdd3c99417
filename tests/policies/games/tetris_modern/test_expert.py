"""The beam search."""

import numpy as np
import pytest

import gridplay
from gridplay import UsageError
from gridplay.envs.core.rng import make_rngs
from gridplay.envs.games.tetris_modern.features import NUMBERS
from gridplay.policies.games.tetris_modern.expert import WEIGHTS
from gridplay.policies.specs import prepared_policy
from wells import board


def analyze(spec, state):
    return prepared_policy(spec, state.game).analyze(state, make_rngs([0]))


def test_with_room_for_every_line_it_is_a_full_search():
    game = gridplay.make_game("tetris_modern", hold=False, preview=1)
    state = game.from_text(f"piece: J\nqueue: T\n{board('#...######', '##.#######')}")
    weights, values = np.array([WEIGHTS[name] for name in NUMBERS]), {}
    for action in state.legal_actions():
        after = state.result(action)
        later = (after.observe("counts") @ weights)[after.legal_actions()].max()
        values[action] = state.observe("counts")[action, :2] @ weights[:2] + 0.99 * later
    found = analyze("expert", state)
    assert {each.action: each.value for each in found.candidates} == pytest.approx(values, abs=1e-4)
    assert found.action == max(values, key=values.get)


def test_it_finds_a_perfect_clear_through_the_hold():
    game = gridplay.make_game("tetris_modern", preview=3)
    state = game.from_text(f"piece: S\nqueue: JJZ\n{board('######....', '######....')}")
    for _ in range(2):
        state = state.result(analyze("expert", state).action)
    assert state.utility() >= 10


def test_looking_ahead_pays():
    env = {"max_episode_steps": 150}
    shallow, deep = (
        gridplay.evaluate("tetris_modern", f"expert:nodes={n}", 2, env=env) for n in (1, 4000)
    )
    assert deep.mean > 1.3 * shallow.mean > 20


def test_it_keeps_to_its_nodes_and_refuses_what_it_cannot_play():
    found = analyze("expert:nodes=2000", gridplay.make_game("tetris_modern").new_state())
    assert 1500 < found.stats.nodes < 2100
    with pytest.raises(UsageError, match="actions=keys"):
        gridplay.evaluate("tetris_modern", "expert", 1, env={"actions": "keys"})


def test_a_run_of_td_learns_and_can_be_its_evaluation_in_a_battle():
    run = gridplay.train("tetris_modern", steps=30_000, learning_rate=0.003)
    env = {"garbage": 0, "max_episode_steps": 100}
    assert np.mean(gridplay.evaluate("tetris_modern", run.policy, 6, env=env).steps) > 60
    spec = f"expert:nodes=300,evaluation={run.path}"
    assert gridplay.arena("tetris_versus", [spec, "random"], 2, workers=0).pairs[0].wins == 2
    with pytest.raises(UsageError, match="small network"):
        gridplay.evaluate(
            "tetris_modern",
            "expert:evaluation=" + str(gridplay.train("tetris", "td", steps=1).path),
            1,
        )
