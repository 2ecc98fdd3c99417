from pathlib import Path

import pytest

import gridplay
from gridplay import UsageError
from gridplay.envs.rendering.controls import actions_by_name
from gridplay.evaluation.replays.format import read_replay
from gridplay.evaluation.replays.notation import read_openings, split_moves
from gridplay.scripts.main import main

GAME = gridplay.make_game("gomoku")


def test_both_notations_name_the_same_cells():
    lines = ["h8i9j7", "H8 I9 J7", "", "# a note", "0,0, 1,1, 2,-1", '"0,0,1,1,+2,-1",  # again']
    Path("book.txt").write_text("\r\n".join(lines), "utf-8-sig", newline="")
    assert read_openings("book.txt", GAME, 9) == [[112, 128, 99]] * 4
    wide = gridplay.make_game("gomoku", width=20, height=10)
    assert read_openings("book.txt", wide, 3)[2] == [110, 131, 92]


@pytest.mark.parametrize("number", ["{} ", "{}. ", "{})", "({}) ", "{},", "{}:\t"])
def test_a_lines_number_is_no_move(number):
    Path("book.txt").write_text("".join(f"{number.format(n)}h8 i9 j7\n" for n in (1, 2)))
    assert read_openings("book.txt", GAME, 9) == [[112, 128, 99]] * 2
    Path("book.txt").write_text("1. h8 i9 2. j7\n2. 0,0, 1,1, 2,-1")
    assert read_openings("book.txt", GAME, 9) == [[112, 128, 99]] * 2


def test_a_name_may_have_spaces_of_its_own():
    names = actions_by_name(gridplay.make_game("gomoku", skills=True))
    moves = split_moves("block h8 h1h12 1 12, z9 a1;a2", names)
    assert list(moves) == ["block h8", "h1", "h12", "1", "12", "z9 a1", "a2"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("h8p9", "line 2: 'p9' is no move on this board"),
        ("112 i9", "line 2: 112 may be a move or the line's number"),
        ("h8 h8", "line 2: h8 is illegal"),
        ("0,0, 1", "line 2: offsets come in pairs"),
        ("0,0, 8,0", "line 2: 8,0 is off the 15x15 board"),
        ("a1a2b1b2c1c2d1d2e1", "line 2: e1 ends the game"),
        ("", "holds no openings"),
    ],
)
def test_a_bad_line_is_named(line, message):
    Path("book.txt").write_text(f"# openings\n{line}\n")
    with pytest.raises(UsageError, match=message):
        read_openings("book.txt", GAME, 9)


def test_an_arena_plays_each_line_from_both_seats_and_saves_records():
    Path("book.txt").write_text("c3d4\n0,0, -1,0, 2,2\n")
    words = "arena gomoku random random --env size=5 --games 6 --workers 0 --openings book.txt"
    assert main([*words.split(), "--replays", "games", "--replay-format", "SGF"]) == 0
    games = [read_replay(path).actions for path in sorted(Path("games").glob("*.sgf"))]
    assert [game[:2] for game in games] == [[12, 18]] * 2 + [[12, 11]] * 2 + [[12, 18]] * 2
