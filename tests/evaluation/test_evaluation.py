import numpy as np
import pytest

from gridplay import UsageError, evaluate, make_game
from gridplay.common.seeds import Stream, game_seeds
from toys import Ladder


def test_an_episode_does_not_depend_on_how_many_are_played():
    many = evaluate("tetris", "random", 1100, env={"height": 6})
    assert evaluate(make_game("tetris", height=6), "random", 20).steps == many.steps[:20]
    assert many.steps[:50] != many.steps[1024:1074]


def test_mean_and_interval_of_a_game_with_a_known_distribution():
    result = evaluate(Ladder(), "random", 2000)  # 1 with probability 3/4, else 4
    assert result.ci95[0] < 1.75 < result.ci95[1]
    assert np.diff(result.ci95) == pytest.approx(2 * 1.96 * (27 / 16 / 2000) ** 0.5, rel=0.06)


def test_capped_games_are_counted():
    result = evaluate("tetris", "dt10", 30, env={"height": 5, "max_episode_steps": 40})
    assert 0 < result.capped == result.ends.count("step_limit") < 30
    assert max(result.steps) == 40


def test_no_two_seeds_or_purposes_share_a_game():
    seeds = [s for seed in range(3) for stream in Stream for s in game_seeds(seed, stream, 500)]
    assert len(set(seeds)) == len(seeds)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("dt1O", "did you mean 'dt10'"),
        ("dt10:depth=2", "unknown dt10 option 'depth'"),
        ("dt10:depth", "expected key=value"),
        ("py:no_such_module.agent", "cannot import"),
        ("runs/missing", "not a run folder"),
        (3, "a policy is a spec"),
    ],
)
def test_a_bad_policy_is_named(policy, message):
    with pytest.raises(UsageError, match=message):
        evaluate("tetris", policy, 1)
