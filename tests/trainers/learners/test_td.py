"""`td`, its backups, and 2048 as a user's own game."""

import functools
import runpy
import shutil
from dataclasses import dataclass
from typing import ClassVar

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import gridplay
from gridplay import UsageError
from gridplay.envs.core.outcomes import outcomes_of
from gridplay.envs.registry import GAMES
from helpers import FIXTURES, ROOT, interrupt_after, same_checkpoints

pytestmark = pytest.mark.usefixtures("no_pictures")

LEDGE, GAMMA = 4, 0.9
GUSTS = np.array([[0.5, 0.4, 0.1], [0.2, 0.2, 0.6]])  # of 0, 1 or 2 cells, after each action


@dataclass
class LedgeRules(gridplay.Rules):
    """Action 0 steps back from the edge, and action 1 stays for a reward. Then the wind blows."""

    def start(self, state, rng):
        state.cell = state.action = 0

    def allows(self, state, action):
        return True

    def play(self, state, action, rng):
        point = gridplay.random_below(rng, 10) / 10 + 0.05
        gust = int(GUSTS[action].cumsum().searchsorted(point))
        return self.to_afterstate(state, action) + self.apply_outcome(state, gust)

    def to_afterstate(self, state, action):
        state.cell, state.action = max(0, state.cell + action - 1), action
        return float(action)

    def write_outcomes(self, state, probabilities):
        probabilities[:] = GUSTS[state.action]

    def apply_outcome(self, state, outcome):
        state.cell += outcome
        state.end = int(state.cell >= LEDGE)
        return -1.0 * state.end


class Moves(gridplay.View):
    def has_row_per_action(self):
        return True

    def categories(self, game):
        return [2 * LEDGE]

    def space(self, game):
        return spaces.Box(0, 2 * LEDGE + 3, (2, 2), np.float32)

    def write(self, rules, state, player, out):
        out[:, 0] = 2 * state.cell + np.arange(2)


class Cell(gridplay.View):
    def space(self, game):
        return spaces.MultiBinary(LEDGE + 2)

    def write(self, rules, state, player, out):
        out[state.cell] = 1


class Ledge(gridplay.Game):
    name = "ledge"
    chance = True
    num_actions, num_outcomes = 2, 3
    ends: ClassVar = {1: "fell"}
    fields: ClassVar = {"cell": np.int64, "action": np.int64}
    views: ClassVar = {"board": Cell(), "moves": Moves()}

    def make_rules(self):
        return LedgeRules()


gridplay.register_game(Ledge)


def value_iteration(objective):
    values = np.zeros((LEDGE, 2))
    for _ in range(300):
        best = values.max(axis=1)
        for cell, action in np.ndindex(values.shape):
            cells = max(0, cell + action - 1) + np.arange(3)
            if objective == "risk":
                risks = [1 if c >= LEDGE else GAMMA * np.exp(-best[c]) for c in cells]
                values[cell, action] = -np.log(GUSTS[action] @ risks)
            else:
                worths = [-1 if c >= LEDGE else GAMMA * best[c] for c in cells]
                values[cell, action] = action + GUSTS[action] @ worths
    return values


@pytest.mark.parametrize(
    ("objective", "observation", "focus"),
    [("return", "moves", 0), ("return", "board", 0), ("risk", "moves", 0), ("risk", "moves", 2)],
)
def test_it_learns_the_values_of_value_iteration_however_chance_is_steered(
    objective, observation, focus
):
    settings = {"num_envs": 32, "segment_steps": 1, "layers": 0, "standardise": False}
    settings |= {"objective": objective, "focus": focus, "gamma": GAMMA, "random_share": 0.5}
    env = {"observation": observation}
    run = gridplay.train("ledge", "td", env=env, steps=12_000, learning_rate=0.1, **settings)
    states = [Ledge().from_text(f"cell: {cell}\naction: 0") for cell in range(LEDGE)]
    seen = np.array([state.observe(observation) for state in states])
    logits, values = gridplay.load(run.path).module(seen, np.ones((LEDGE, 2)))
    np.testing.assert_allclose(logits.detach(), value_iteration(objective), atol=0.05)
    np.testing.assert_allclose(values.detach(), value_iteration(objective).max(axis=1), atol=0.05)


def test_focus_keeps_play_in_danger():
    def deaths(focus):
        settings = {"objective": "risk", "focus": focus, "gamma": GAMMA, "learning_rate": 0}
        return gridplay.train("ledge", "td", steps=3000, num_envs=32, **settings).episodes

    assert deaths(1) > 2 * deaths(0) > 0


def assert_play_draws_the_listed_outcomes(game, moves, draws=300):
    state, rng = game.new_state(), np.random.default_rng(0)
    for move in range(moves):
        state = game.new_state(move) if state.terminal else state
        action = int(rng.choice(state.legal_actions()))
        listed = outcomes_of(state.batch, np.array([action]))
        odds = dict(
            zip(
                map(str, listed.states), listed.probabilities[listed.probabilities > 0], strict=True
            )
        )
        if move == moves - 1:
            drawn = [str(state.result(action, seed)) for seed in range(draws)]
            for text, probability in odds.items():
                assert drawn.count(text) / draws == pytest.approx(probability, abs=0.07)
        state = state.result(action, move)
        assert str(state) in odds


@pytest.mark.parametrize("options", [{}, {"randomizer": "bag", "preview": 2}])
def test_tetris_lists_what_its_play_draws(options):
    assert_play_draws_the_listed_outcomes(gridplay.make_game("tetris", height=6, **options), 60)


def test_tetris_learns_resumes_exactly_and_gains_from_lookahead():
    train = functools.partial(
        gridplay.train, "tetris", "td", env={"width": 6, "height": 6}, steps=12_000
    )
    run = train(num_envs=64, minibatch=64, hidden=16, learning_rate=0.01, checkpoint_seconds=1)
    with pytest.raises(KeyboardInterrupt):
        settings = {"num_envs": 64, "minibatch": 64, "hidden": 16, "learning_rate": 0.01}
        train(out="broken", on_update=interrupt_after(0.9), checkpoint_seconds=1, **settings)
    assert same_checkpoints(run.path, gridplay.train(resume="broken").path)
    plain, ahead, never = (
        gridplay.evaluate("tetris", spec, 60)
        for spec in ("broken", "lookahead:scorer=broken", "lookahead:scorer=broken,below=-99")
    )
    assert ahead.mean > plain.mean > 5 * gridplay.evaluate("tetris", "random", env=plain.env).mean
    assert never.scores == plain.scores


def test_a_stored_run_plays_and_resumes():
    path = shutil.copytree(FIXTURES / "run-3-td", "run")
    assert gridplay.load(path).objective == "risk"
    assert gridplay.evaluate("tetris", path, 20).mean > 2
    assert gridplay.train(resume=path, steps=9000).steps >= 9000


@pytest.mark.parametrize(
    ("game", "settings", "message"),
    [
        ("snake", {"objective": "risk"}, "outcomes"),
        ("CartPole-v1", {}, "only gridplay's games; try dqn"),
        (
            "ledge",
            {"wrappers": [gym.wrappers.RecordEpisodeStatistics], "num_envs": 2},
            "no wrappers",
        ),
        ("ledge", {"objective": "risk", "gamma": 1}, "gamma must lie between"),
    ],
)
def test_what_it_cannot_learn_is_refused(game, settings, message):
    with pytest.raises(UsageError, match=message):
        gridplay.train(game, "td", **settings)


def test_probabilities_that_do_not_add_up_are_named(monkeypatch):
    monkeypatch.setattr(LedgeRules, "write_outcomes", lambda *args: args[2].fill(0.5))
    with pytest.raises(UsageError, match="write_outcomes must give probabilities that add up to 1"):
        gridplay.train("ledge", "td", num_envs=2)


@pytest.mark.slow
def test_2048_follows_its_rules_and_is_learned(monkeypatch, capsys):
    monkeypatch.setitem(
        GAMES, "game2048", GAMES["ledge"]._replace(env_id="x/y-v0")
    )  # removed again
    monkeypatch.setattr("sys.argv", ["game_2048.py", "40000"])
    names = runpy.run_path(str(ROOT / "examples" / "game_2048.py"), run_name="__main__")
    game, board = names["Game2048"](), np.array([1, 1, 1, 1, 2, 0, 2, 3, 0, 0, 0, 1, 1, 2, 3, 4])
    assert game.rules.slide(board, 0) == 4 + 4 + 8
    assert board.tolist() == [2, 2, 0, 0, 3, 3, 0, 0, 1, 0, 0, 0, 1, 2, 3, 4]
    assert_play_draws_the_listed_outcomes(game, 40)
    random, learned = (
        gridplay.evaluate(game, each, 30).mean for each in ("random", names["run"].policy)
    )
    assert 800 < random < 1400  # about 1,090 is well known
    assert learned > 3 * random
