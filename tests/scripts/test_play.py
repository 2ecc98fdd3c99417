"""`gridplay play`, typed and in a window. The windows are SDL's own, on its dummy driver."""

import io
import json
import shlex
from collections import deque
from itertools import groupby
from pathlib import Path
from types import SimpleNamespace

import pygame
import pytest

import gridplay
from gridplay.envs.core.game import picture_of
from gridplay.envs.rendering.controls import ARROWS
from gridplay.envs.rendering.picture import Scene
from gridplay.envs.rendering.window import Window
from gridplay.evaluation.replays.format import read_replay
from gridplay.evaluation.replays.live_game import check_replay
from gridplay.scripts.main import main
from gridplay.scripts.ui import windows
from helpers import CONTRACT_GAMES, FIXTURES

NOUGHTS = "--env size=3 connect=3"


@pytest.fixture
def play(capsys, monkeypatch):
    """Run the command on typed lines; gives its games, with their moves by name, and the talk."""

    def play(command, *lines):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        assert main(shlex.split(f"play {command} --replays saved --json")) == 0
        out, talk = capsys.readouterr()
        games = json.loads(out)["games"]
        for game in games:
            check_replay(replay := read_replay(game["replay"]))
            game["names"] = " ".join(map(replay.game.action_name, replay.actions))
        return games, talk

    return play


@pytest.fixture
def user(monkeypatch):
    """Queue what a user does in a window, on a clock that moves only when they wait.

    A word is a key, a pair a click on that (row, column), and a number a wait in seconds.
    """
    steps, clock, real_inputs = deque(), SimpleNamespace(now=0.0), Window.inputs
    monkeypatch.setattr(windows, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def inputs(window, seconds=1):
        if seconds > 0:
            step = steps.popleft() if steps else "q"
            if isinstance(step, str):
                for kind in (pygame.KEYDOWN, pygame.KEYUP):
                    pygame.event.post(pygame.event.Event(kind, key=pygame.key.key_code(step)))
            elif isinstance(step, tuple):
                click(*step)
            else:
                clock.now += step
        return real_inputs(window, 0)

    def click(row, column, button=1):
        zoom = pygame.display.get_surface().get_width() / clock.canvas.image.width
        where = [zoom * pixels for pixels in clock.canvas._point(row, column)]
        pygame.event.post(pygame.event.Event(pygame.MOUSEBUTTONDOWN, pos=where, button=button))

    def user(game, *more):
        clock.canvas = picture_of(game).draw(Scene(game.new_state()))
        steps.extend(more)

    monkeypatch.setattr(Window, "inputs", inputs)
    return user


def test_two_people_type_a_game_and_mistakes_cost_nothing(play):
    lines = ("a1", "A1", "z9", "", " A2 ", "1", "moves", "b2", "c1", "c2")
    (game,), talk = play(f"gomoku human {NOUGHTS}", *lines)
    assert (game["names"], game["end"], game["score"]) == ("a1 a2 b1 b2 c1", "connected", 1)
    for said in ("a1 is not allowed", "'z9' is no move", "c1, b2, c2, a3, b3, c3", "game is over"):
        assert said in talk


def test_undo_takes_back_the_reply_too_and_hints_change_nothing(play):
    command = "gomoku random --seed 3 --seat 1 --hint greedy --env size=6"
    (plain,), _ = play(command, "a1", "f6")
    (winding,), talk = play(command, "undo", "hint", "f1", "undo", "a1", "hint", "f6")
    assert winding["names"] == plain["names"]
    assert (winding["moves"], winding["hints"], winding["undos"]) == (5, 2, 1)
    assert "no move of yours to undo" in talk


def test_undo_deals_the_same_pieces_again(play):
    def last_board(*lines):
        return play("tetris --seed 5 --env preview=3", *lines)[1].split("Lines:")[-1]

    assert last_board("a0", "e0") == last_board("a0", "b0", "c0", "undo", "undo", "e0")


def test_a_replay_can_be_taken_over_and_the_hint_finds_the_win(play):
    (game,), talk = play(f"{FIXTURES / 'replay-1.json'} random --hint greedy", "hint", "c1")
    assert "Hint: c1" in talk
    assert (game["names"], game["score"]) == ("a1 a2 b1 b2 c1", 1)


def test_a_typed_snake_goes_straight_on_enter_and_each_game_is_saved(play):
    games, _ = play("snake --seed 0 --env size=6", "w", "", "left", "new", "", "", "")
    assert [(game["seed"], game["names"], game["end"]) for game in games] == [
        (0, "up up left", "unfinished"),
        (1, "right right right", "hit_wall"),
    ]


def test_ctrl_c_keeps_the_game(monkeypatch, capsys):
    lines = iter(["b2"])

    def typing(prompt):
        for line in lines:
            return line
        raise KeyboardInterrupt

    monkeypatch.setattr("builtins.input", typing)
    assert main(shlex.split(f"play gomoku human --replays . {NOUGHTS}")) == 130
    assert "saved as gomoku-0001.json" in capsys.readouterr().err
    assert [read_replay(path).actions for path in Path().iterdir()] == [[4]]


@pytest.mark.parametrize("name", CONTRACT_GAMES)
def test_keys_reach_every_legal_move_and_the_pointer_each_that_has_a_place(name):
    game = gridplay.make_game(name, **({"size": 5, "skills": True} if name == "gomoku" else {}))
    state, controls = game.new_state(1), picture_of(game).controls(game)
    reached, waiting = set(), [controls.first_aim(state, None)]
    while waiting:
        reached.add(aim := waiting.pop())
        waiting += {
            controls.steer(state, aim, key) for key in [*ARROWS, "r", *controls.other_keys]
        } - reached
    assert reached == set(state.legal_actions())
    for action in reached:
        like = min(
            other for other in reached if controls.variant(other) == controls.variant(action)
        )
        if place := controls.place(state, action):
            like = action if controls.other_keys else like  # a modern piece has no variants
            assert controls.point(state, like, place) == action


def test_clicks_place_stones_and_a_right_click_turns_one_into_a_block(play, user):
    game = gridplay.make_game("gomoku", size=5, skills=True)
    taken, outside = (2, 2.4), (-1, 0)
    user(game, (2, 2), taken, outside, (0, 0, 3), (0, 1), (4, 4), "up", "left", "space", "u", "r")
    (played,), _ = play("gomoku human --window --env size=5 skills=true")
    assert (played["names"], played["undos"]) == ("c3 block b1 e5", 1)


def test_a_tetris_piece_is_moved_turned_and_dropped(play, user):
    Path("start.txt").write_text("piece: I\n" + "..........\n" * 20)
    user(gridplay.make_game("tetris"), "up", *["right"] * 9, "left", "down", (3, -0.4))
    (played,), _ = play("tetris --window --position start.txt")
    assert played["names"] == "i1 a0"


def test_a_wargame_unit_moves_then_attacks_and_the_opponent_answers(play, user):
    rows = ".x1 . . .o1 . . .\n" + ".......\n" * 4
    Path("start.txt").write_text(f"x1: armour\no1: armour\n{rows}")
    too_far, too_soon = (4, 6), (0, 1)
    user(gridplay.make_game("wargame", scenario="duel"), too_far, (0, 2), (0, 3), too_soon, 1)
    (played,), _ = play("wargame random --window --env scenario=duel --position start.txt")
    assert (played["names"][:6], played["moves"]) == ("c1 d1 ", 3)


@pytest.mark.parametrize(
    ("speed", "names"), [(1, "up left down down down"), (0, "up left down down down down")]
)
def test_snake_runs_by_the_clock_or_waits_for_each_key(play, user, speed, names):
    quick_u_turn, reverse, pause = ["up", "left", "down"], ["up"], ["space", 9]
    by_clock = [9, *quick_u_turn, 1, 1, *reverse, 1, 1, *pause]
    stepwise = [9, *quick_u_turn, 1, *reverse, "s", (14, 6), "space"]
    user(gridplay.make_game("snake"), *(by_clock if speed else stepwise))
    (played,), _ = play(f"snake --window --seed 0 --speed {speed}")
    assert played["names"] == names


def test_watching_in_a_window_can_be_paused_and_stepped(user, monkeypatch, capsys):
    game = gridplay.make_game("gomoku", size=3, connect=3)
    kind, stones = type(picture_of(game)), []
    user(game, 1, 1, "space", 9, "left", "left", "left", "right", "space", 1, 1)
    paint = kind.paint
    monkeypatch.setattr(
        kind, "paint", lambda *args: (stones.append(args[2].state.record.stones), paint(*args))
    )
    assert main(["watch", str(FIXTURES / "replay-1.json"), "--window", "--fps", "1"]) == 0
    assert [count for count, _ in groupby(stones)] == [0, 1, 2, 1, 0, 1, 2, 3, 4]


def test_repeats_of_a_key_that_was_let_go_meanwhile_are_dropped():
    window = Window("test")
    for kinds, expected in (("DDDU", [False]), ("DDD", [False, True])):
        for kind in kinds:
            event = pygame.KEYDOWN if kind == "D" else pygame.KEYUP
            pygame.event.post(pygame.event.Event(event, key=pygame.K_h))
        assert [each.is_repeat for each in window.inputs(0)] == expected
    window.close()


def test_play_begins_with_the_rules_and_marks_the_legal_moves(play):
    talk = play("jiaqi human", "e5", "a1", "a1")[1]
    assert talk.index("Sandwich: ") < talk.index("Black to place")
    assert " +   +   .   +   +  5" in talk
    assert "e5 is not allowed: the centre stays empty" in talk
    assert "a1 is not allowed: a stone stands there" in talk


def test_a_jiaqi_move_says_what_it_took_and_by_which_rule(play):
    """The manual's chain: c1 is sandwiched, and then guns a3."""
    rows = ["XO...", "X...", "O....", *["....", "....."] * 3]
    Path("start.txt").write_text("\n".join(rows))
    talk = play("jiaqi random --position start.txt", "e1")[1]
    assert "Black e1, taking c1 by sandwich and a3 by gun" in talk


def test_an_attack_is_forecast_and_a_refusal_has_its_reason(play):
    rows = ".x1 . .o1 . . . .\n" + "~......\n" + ".......\n" * 3
    Path("start.txt").write_text(f"x1: infantry\no1: infantry\n{rows}")
    command = "wargame human --env scenario=duel --position start.txt"
    talk = play(command, "a2", "g5", "c1", "b1", "b2")[1]
    for said in ("no unit enters water", "in 3 steps", "first move", "an enemy in range"):
        assert said in talk
    assert "Attacking the infantry on c1 deals 4 of its 10, and takes 3 of your 10." in talk
    assert "attack 3 x health 10 / (defence 8 + cover 0)" in talk
