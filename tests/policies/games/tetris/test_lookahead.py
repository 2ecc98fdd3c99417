import gymnasium as gym
import numpy as np
import pytest

import gridplay
from gridplay import UsageError
from gridplay.policies.games.tetris.controllers import Dt10
from helpers import FIXTURES
from references import tetris as reference


def scores(board, piece):
    legal = np.flatnonzero(reference.mask(board, piece))
    return {a: np.dot(reference.afterstate(board, piece, a), Dt10.weights) for a in legal}


def worths(board, piece, coming):
    """Of the three best placements: the move's own terms, plus the mean of the next best."""
    own, found = scores(board, piece), {}
    for action in sorted(own, key=lambda action: -round(own[action], 3))[:3]:
        after, _, *move = reference.place(board, piece, action)
        best = [max(scores(after, other).values(), default=-1e6) for other in coming]
        found[action] = np.dot(move, Dt10.weights[:2]) + np.mean(best)
    return found


@pytest.mark.parametrize("options", [{}, {"preview": 2}, {"randomizer": "bag"}])
def test_it_plays_as_the_slow_reference_does(options):
    env = gym.make("gridplay/Tetris-v0", width=5, height=6, **options)
    policy, plain = gridplay.make_policy("lookahead:top=3", env), gridplay.make_policy("dt10", env)
    (planes, info), differences = env.reset(seed=0), 0
    for _ in range(40):
        record = env.unwrapped.snapshot().record
        coming = [piece for piece in range(7) if record.bag >> piece & 1]
        coming = [record.preview[0]] if "preview" in options else coming
        expected = worths(planes[0].astype(bool).tolist(), info["piece"], coming)
        action = policy(planes, info)
        assert expected[action] == pytest.approx(max(expected.values()), abs=1e-2)
        differences += action != plain(planes, info)
        planes, _, over, _, info = env.step(action)
        planes, info = env.reset() if over else (planes, info)
    assert differences


def test_with_one_candidate_it_is_its_scorer_and_with_more_better():
    def lines(spec):
        return gridplay.evaluate("tetris", spec, 100, env={"height": 6}).scores

    run = FIXTURES / "run-1"
    assert lines(f"lookahead:scorer={run},top=1") == lines(run)
    assert lines("lookahead:scorer=bcts,margin=0") == lines("bcts")
    assert sum(lines("lookahead")) > 1.3 * sum(lines("dt10"))


@pytest.mark.parametrize(
    ("scorer", "message"), [("random", "needs a scorer"), ("py:os.getcwd", "name or a run folder")]
)
def test_it_refuses_what_scores_no_placements(scorer, message):
    with pytest.raises(UsageError, match=message):
        gridplay.evaluate("tetris", f"lookahead:scorer={scorer}", 1)
