"""Two-player PettingZoo games that are not ours."""

from functools import partial

import gymnasium as gym
import pettingzoo
import pytest
from gymnasium import spaces

import users
from gridplay import UsageError, evaluate, make_policy, train
from helpers import read_metric
from toys import NIM

pytestmark = pytest.mark.usefixtures("no_pictures", "brief_calibration")

TICTACTOE = "classic/tictactoe-v3"
QUICK = {"steps": 1500, "num_envs": 16, "layers": 0, "learning_rate": 0.1, "strength_games": 4}


def first_free(observation):
    return observation["action_mask"].argmax()


@pytest.mark.parametrize(("seat", "score", "steps"), [(0, 1, 4), (1, -1, 3)])
def test_each_seat_gets_its_own_result(seat, score, steps):
    # Filling the cells in order gives the first player a diagonal with the seventh move.
    found = evaluate(TICTACTOE, first_free, 2, env={"opponent": first_free, "seat": seat})
    assert (found.scores, found.steps) == ([score] * 2, [steps] * 2)


def test_both_seats_and_a_random_one():
    both = evaluate(TICTACTOE, first_free, 1, env={"opponent": None})
    assert (both.scores, both.steps) == ([1], [7])
    either = partial(
        evaluate, TICTACTOE, first_free, 20, env={"opponent": first_free, "seat": "random"}
    )
    assert set(either().scores) == {1, -1}
    assert either().scores == either(workers=1).scores != either(seed=1).scores


def test_with_both_seats_the_score_is_the_first_players():
    moves = iter([0, 3, 1, 4, 8, 5])  # the second player fills the middle column
    assert evaluate(TICTACTOE, lambda _: next(moves), 1, env={"opponent": None}).scores == [-1]


def test_random_play_gives_the_first_player_the_known_edge():
    edge = 0.585 - 0.288  # its wins less its losses, over all games
    assert evaluate(TICTACTOE, "random", 600).mean == pytest.approx(edge, abs=0.11)  # 3 errors


@pytest.mark.parametrize("algo", ["reinforce", "a2c", "ppo", "dqn"])
@pytest.mark.parametrize("opponent", ["random", None])
def test_a_game_that_is_not_zero_sum_is_learned(algo, opponent):
    env = {"opponent": opponent} | ({"seat": "random"} if opponent else {})
    settings = QUICK | ({} if algo == "reinforce" else {"segment_steps": 4})
    run = train(users.Gifts, algo, env=env, **settings)
    for seat, own in ((0, 3), (1, 3)):  # giving earns 3, and a miser gives nothing
        against = {"opponent": lambda observation: 0, "seat": seat}
        assert evaluate(users.Gifts, run.path, 2, env=against).mean == own
    assert len(read_metric(run.path, "strength/random")[1]) > 5 or opponent


def test_ppo_learns_tictactoe_by_its_id_and_plays_in_pettingzoos_own_loop():
    run = train(TICTACTOE, "ppo", steps=8000, segment_steps=16, learning_rate=0.01)
    assert evaluate(TICTACTOE, run.path, 100).mean > 0.65  # random: 0.3
    env = pettingzoo.make("aec", TICTACTOE)
    policy, rewards = make_policy(run.path, env), {}
    env.reset(seed=0)
    for agent in env.agent_iter():
        observation, rewards[agent], terminated, truncated, info = env.last()
        assert not truncated  # as it would be after an illegal move
        env.step(None if terminated else policy(observation, info))
    assert sum(rewards.values()) == 0


def test_our_own_game_is_still_ours_behind_pettingzoo(pictures):
    make = partial(pettingzoo.make, "aec", NIM, pile=5)
    settings = QUICK | {"network": "mlp", "num_envs": 8, "env": {"opponent": None}}
    run = train(make, "a2c", segment_steps=4, **settings)
    assert (run.path / "play.gif").exists()
    for game in (make, "nim"):
        found = evaluate(game, run.path, 2, env={"opponent": "minimax:depth=9"})
        assert (found.scores, found.ends) == ([1, 1], ["took_last"] * 2)


class Unequal(users.Gifts):
    def observation_space(self, agent):
        return spaces.Discrete(2 if agent == "anne" else 3)


class Crowd(users.Gifts):
    possible_agents = ("anne", "bob", "cy")


def test_agents_with_spaces_of_their_own_train_in_a_fixed_seat():
    assert train(Unequal, env={"seat": 1}, steps=10).policy.agent.architecture.shape == (3,)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: evaluate(TICTACTOE, "mcts"), "mcts needs the rules"),
        (lambda: train(TICTACTOE, env={"opponent": "greedy"}), "greedy needs the rules"),
        (lambda: evaluate(TICTACTOE, lambda state: state.legal_actions()[0]), "reads the state"),
        (lambda: train(TICTACTOE, "alphazero"), "one of gridplay's games"),
        (lambda: train(TICTACTOE, env={"opponent": None, "seat": 1}), "seat needs an opponent"),
        (lambda: train(TICTACTOE, env={"seat": 2}), "seat must be"),
        (lambda: train(TICTACTOE, wrappers=[gym.wrappers.TimeAwareObservation]), "AECEnv"),
        (lambda: train(Unequal, env={"opponent": None}), "spaces differ"),
        (lambda: train(Crowd), "two agents, not 3"),
    ],
)
def test_what_cannot_play_it_says_so(use, message):
    with pytest.raises(UsageError, match=message):
        use()
