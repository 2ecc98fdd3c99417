import json
from functools import reduce

import pytest

from gridplay import UsageError
from gridplay.envs.core.state import State
from gridplay.evaluation.suite import load_suite, read_suite, score_policy
from gridplay.scripts.main import main
from helpers import FIXTURES
from references.gomoku_prover import Position, loses, wins

SUITE = load_suite("gomoku")
SHORT = [problem for problem in SUITE.problems if problem.plies <= 7]


def test_every_position_is_legal_unfinished_and_different():
    lists = SUITE.openings + [problem.actions for problem in SUITE.problems]
    states = {reduce(State.result, actions, SUITE.game.new_state()) for actions in lists}
    assert len(states) == len(lists)
    assert not any(state.terminal for state in states)
    assert {problem.kind for problem in SHORT} == {"attack", "defence"}


@pytest.mark.parametrize("problem", SHORT, ids=lambda problem: problem.name)
def test_an_independent_prover_agrees_on_the_short_problems(problem):
    position, favourites = reduce(Position.play, problem.actions, Position()), {}
    for move in problem.answers:
        assert not wins(position.play(move), 5, {})
    if problem.kind == "attack":
        assert any(loses(position.play(move), problem.plies - 1, {}) for move in problem.answers)
    else:
        for move in set(position.empty()) - set(problem.answers):
            assert wins(position.play(move), problem.plies - 1, favourites)


def test_the_first_format_still_loads_and_any_policy_is_scored():
    suite = read_suite("gomoku", FIXTURES / "gomoku-suite-1.toml")
    assert suite.openings == [[4], [0, 4]]
    score = score_policy(suite, lambda observation, info: int(info["action_mask"].argmax()))
    assert (score.solved, score.total) == ({"attack": 1, "defence": 0}, {"attack": 1, "defence": 1})
    assert score.missed == {"defence-1": 1}
    with pytest.raises(UsageError, match="choose from gomoku"):
        load_suite("tetris")


def test_the_command_ranks_the_expert_above_random(capsys):
    assert main(["suite", "gomoku", "expert:nodes=20000", "random", "--json"]) == 0
    expert, random = json.loads(capsys.readouterr().out)["policies"]
    assert sum(expert["solved"].values()) >= 0.9 * len(SUITE.problems)
    assert sum(random["solved"].values()) <= 5
    assert main(["suite", "gomoku", "random"]) == 0
    assert "attack (of " in capsys.readouterr().out
