"""The pictures, and `gridplay watch`."""

import json
import shlex
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest
from PIL import Image, ImageColor

import gridplay
from gridplay.envs.core.game import picture_of
from gridplay.envs.rendering import drawing
from gridplay.envs.rendering.picture import Move, Scene, TextPicture
from gridplay.envs.task import Task
from gridplay.evaluation.replays.recording import draw, record
from gridplay.policies.specs import resolve_policy
from gridplay.scripts.main import main
from gridplay.scripts.ui.terminal import as_text
from helpers import CONTRACT_GAMES, FIXTURES
from toys import Nim

REPLAY = FIXTURES / "replay-1.json"


def after(state, name):
    game = state.game
    (action,) = (each for each in state.legal_actions() if game.action_name(each) == name)
    return Scene(state.result(action), Move(state, action))


@pytest.mark.parametrize("game", CONTRACT_GAMES)
def test_every_scene_of_a_game_can_be_told_and_the_last_move_shows(game):
    scenes = record(Task.of(game), resolve_policy("random", None), 0, 60)
    picture = picture_of(scenes[0].state.game)
    for scene in scenes[1:]:
        assert "last: " in as_text(picture.sketch(scene), 80).plain
    first, moved, unmarked = (draw(s).pixels() for s in (*scenes[:2], Scene(scenes[1].state)))
    assert first.shape == moved.shape == draw(scenes[-1]).pixels().shape
    assert not np.array_equal(moved, unmarked)


@pytest.mark.parametrize("name", ["gomoku", "jiaqi", "wargame", "nim"])
def test_the_two_sides_differ_in_shape_or_brightness_and_not_only_in_colour(name):
    picture, canvas = picture_of(gridplay.make_game(name)), drawing.Canvas()
    for player in range(2):
        picture.piece(canvas, 0, 0, player, 1)
    first, second = canvas.shapes
    greys = [ImageColor.getcolor(shape.fill, "L") for shape in canvas.shapes]
    assert first.kind != second.kind or abs(greys[0] - greys[1]) > 200


def test_what_is_left_of_a_tetris_piece_is_marked_where_it_fell():
    game = gridplay.make_game("tetris", width=4, height=5)
    scene = after(game.from_text("piece: I\n....\n....\n....\n.###\n..##"), "a1")
    lines = as_text(picture_of(game).sketch(scene), 80).plain.splitlines()
    assert lines[1] == "last: I at a1, clearing 1"
    assert [line[:8] for line in lines[3:7]] == [" . . . .", "[#]. . .", "[#]. . .", "[#]. # #"]


def test_an_attack_is_told_with_its_losses():
    game = gridplay.make_game("wargame", scenario="duel")
    rows = ".x1 .o1 . . . . .\n" + ".......\n" * 4
    scene = after(game.from_text(f"phase: attack\nx1: infantry\no1: infantry\n{rows}"), "b1")
    told = picture_of(game).last_move(scene)
    assert told == "last: Blue infantry on a1 attacks the infantry on b1: deals 4, takes 3"


def test_the_largest_scenario_fits_80_columns_and_a_wider_one_says_so():
    for name, options in (("wargame", {"scenario": "battle"}), ("snake", {"size": 64})):
        game = gridplay.make_game(name, **options)
        text = as_text(picture_of(game).sketch(Scene(game.new_state())), 80).plain
        assert ("needs 129 columns" in text, "Cut off" in text) == (name == "snake",) * 2
        assert max(map(len, text.splitlines())) <= 80


def test_a_users_game_is_shown_by_its_own_draw_or_failing_a_grid_as_text():
    class Painted(Nim):
        def draw(self, state):
            return np.full((30, 40, 3), (1, 2, state.left), np.uint8)

    class Flat(Nim):
        observation_spaces: ClassVar = {"board": np.zeros(12)}

    pixels = draw(Scene(Painted().new_state())).pixels()
    assert (pixels == (1, 2, 11)).all(axis=2).sum() == 30 * 40
    assert isinstance(picture := picture_of(Flat()), TextPicture)
    assert "left: 11" in as_text(picture.sketch(Scene(Flat().new_state())), 80).plain
    assert Flat().draw(Flat().new_state().record).ndim == 3


def test_a_replay_in_a_pipe_shows_turn_last_move_and_winner(capsys):
    assert main(["watch", str(REPLAY), "--at", "4"]) == 0
    assert capsys.readouterr().out == (
        "Black to move   connect 3\n"
        "last: White b2\n"
        " X X .  1\n"
        " O[O].  2\n"
        " . . .  3\n"
        " a b c\n"
        "Black: human   White: random\n\n"
        "Black wins (connected)   connect 3\n"
        "last: Black c1\n"
        " X X[X] 1\n"
        " O O .  2\n"
        " . . .  3\n"
        " a b c\n"
        "Black: human   White: random\n\n"
        "gomoku, seed 0: connected, Black wins, moves: 5\n"
    )


def test_each_policy_takes_its_seat_or_one_takes_both(capsys):
    def watch(policies):
        assert main(shlex.split(f"watch gomoku {policies} --env size=5 connect=4 --json")) == 0
        return json.loads(capsys.readouterr().out)

    assert (watch("greedy random")["score"], watch("random greedy")["score"]) == (1, -1)
    assert watch("random")["players"] == ["random", "random"]


@pytest.mark.parametrize(("flags", "frames"), [("", 6), ("--every 2", 4), ("--frames 2", 2)])
def test_a_gif_has_a_frame_for_each_position_shown(capsys, flags, frames):
    assert main(shlex.split(f"watch {REPLAY} --gif game.gif --fps 5 {flags}")) == 0
    with Image.open("game.gif") as gif:
        assert (gif.n_frames, gif.info["duration"]) == (frames, 200)
    assert ("show more" in capsys.readouterr().out) == ("--frames" in flags)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("watch tetrs random", "did you mean 'tetris'"),
        ("watch none.json", "cannot read none.json"),
        ("watch broken.json", "not valid JSON"),
        ("watch tetris", "name one policy"),
        ("watch tetris random random", "name one policy"),
        ("watch tetris random --at 3", "--at is a place in a replay"),
        ("watch tetris random --fps 0", "fps must be"),
        ("watch tetris random --gif broken.json", "name a .gif file"),
        ("watch tetris random --gif no/a.gif", "there is no folder"),
        ("watch tetris random --gif a.gif --frames 5001", "at most 5,000 frames"),
        ("watch tetris random --replays broken.json", "cannot write to broken.json"),
        ("watch tetris random --window", "there is no display"),
        ("watch gomoku random --env opponent=greedy", "takes no opponent"),
        ("watch mine random --import absent", "cannot import"),
        (f"watch {REPLAY} random", "takes no policy"),
        (f"watch {REPLAY} --at 6", "from -5 to 5"),
        (f"watch {REPLAY} --env size=9", "has its own options"),
        (f"analyze {REPLAY} random --at 5", "nothing to decide"),
        ("play tetris dt10", "has one player"),
        ("play gomoku --seat 2", "seat must be"),
        ("eval CartPole-v1 random --replays saved", "only gridplay's own games"),
    ],
)
def test_a_mistake_gives_one_line_and_status_2(capsys, monkeypatch, command, message):
    for name in ("SDL_VIDEODRIVER", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("sys.platform", "linux")
    Path("broken.json").write_text("{")
    assert main(shlex.split(command)) == 2
    out, err = capsys.readouterr()
    (line,) = (line for line in err.splitlines() if "compiling" not in line)
    assert message in line
    assert not out
    assert [path.name for path in Path().iterdir()] == ["broken.json"]
