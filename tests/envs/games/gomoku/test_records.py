import json
from dataclasses import replace
from pathlib import Path

import pytest

import gridplay
from gridplay import UsageError
from gridplay.evaluation.replays.format import ReplayFolder, read_record, read_replay, record_format
from gridplay.evaluation.replays.live_game import check_replay
from gridplay.scripts.main import main
from helpers import FIXTURES

HEADER = "Piskvorky 15x15, 11:11, 0\n"
FIVE = ";B[aa];W[ab];B[ba];W[bb];B[ca];W[cb];B[da];W[db];B[ea]"
OVERLINE = "1,1\n1,3\n2,1\n2,3\n3,1\n3,3\n5,1\n9,9\n6,1\n9,7\n4,1\n"  # Black's, on the last move


def opened(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    check_replay(replay := read_replay(name))
    return replay


def names(replay):
    return " ".join(map(replay.game.action_name, replay.actions))


def stones(replay):
    state = replay.game.from_text(replay.position)
    cells = enumerate(replay.game.board(state.record).ravel())
    return {replay.game.action_name(cell): ".XO"[who] for cell, who in cells if who}, state.player


def test_the_first_psq_still_opens_and_is_written_alike():
    check_replay(replay := read_replay(path := FIXTURES / "gomoku-record-1.psq"))
    assert replay.game == gridplay.make_game("gomoku", width=9, height=7, rule="exact")
    assert (names(replay), replay.result) == ("a1 a2 b1 b2 c1 c2 d1 i7 e1", ("connected", 1))
    written = replace(replay, players=["expert", "1,2"]).to_text("psq")
    assert written.splitlines() == path.read_text().splitlines()


def test_the_first_sgf_still_opens_and_is_written_alike():
    check_replay(replay := read_replay(path := FIXTURES / "gomoku-record-1.sgf"))
    assert replay.game == gridplay.make_game("gomoku", width=9, height=7, rule="renju")
    assert stones(replay) == ({"a1": "X", "b1": "X", "i7": "O"}, 1)
    assert (names(replay), replay.result) == ("c1 a2", ("forfeit", -1))
    assert replay.players == ["a[1] \\ 黑", "white"]
    assert replay.to_text("sgf") == path.read_text("utf-8")


@pytest.mark.parametrize(
    ("tail", "players", "rule", "result"),
    [
        ("", [], "freestyle", ("unfinished", 0)),
        ("-1\n", [], "freestyle", ("unfinished", 0)),
        (
            "\nŽofie.zip\n\n2048.exe\n-1\n\n",
            ["Žofie.zip", "2048.exe"],
            "freestyle",
            ("unfinished", 0),
        ),
        ("A\nB\n-1\n2,Standard2\n", ["A", "B"], "exact", ("forfeit", -1)),
        ("A\nB\n-1\n0,Renju\n", ["A", "B"], "renju", ("unfinished", 0)),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_what_follows_a_psqs_moves_is_understood(tail, players, rule, result, encoding):
    text = f"{HEADER}8,8,0\n9, 7, 1250\n{tail}".replace("\n", "\r\n")
    replay = opened("GAME.PSQ", text, encoding)
    assert (names(replay), replay.players) == ("h8 i7", players)
    assert (replay.game.rule, replay.result) == (rule, result)


def test_a_psq_says_which_player_began():
    assert opened("a.psq", "Piskvorky 9x9, 0:3, 1\n5,5,0\nA\nB\n-1").players == ["B", "A"]


def test_an_overline_tells_the_rule_or_loses_under_renju():
    assert opened("a.psq", HEADER + OVERLINE).result == ("connected", 1)
    assert opened("a.psq", HEADER + OVERLINE + "12,12\n").game.rule == "exact"
    lost = opened("a.psq", HEADER + OVERLINE + "-1\n2,Renju")
    assert (len(lost.actions), lost.result) == (10, ("forfeit", -1))


def test_an_sgfs_main_line_is_read_past_comments_and_variations(caplog):
    text = r"""mail header (1 of 2)
    ( ;GM[1] SZ[15] FF[3] C[a \] (;B[aa\]) ;W\\] PlayerBlack[Ann]
      ;B[hh]LB[aa:1][bb:2] ;W [ig] (;B[ii];W[](;)(;B[cc])) (;B[bb]) )
    (;GM[4];B[aa])"""
    replay = opened("a.sgf", text)
    assert (names(replay), replay.players, replay.position) == ("h8 i7 i9", ["Ann", ""], None)
    assert "holds several games" in caplog.text


@pytest.mark.parametrize(
    ("charset", "encoding", "name"),
    [
        ("gb2312", "gbk", "濤乚"),
        ("Shift_JIS", "sjis", "能表"),
        ("Shift_JIS", "cp932", "①ソ"),
        ("big5", "cp950", "許功"),
        ("ISO-8859-1", "cp1252", "Žofie Ã©"),
        ("CP936", "gbk", "黑方"),
    ],
)
def test_an_sgf_is_read_in_its_own_encoding(charset, encoding, name):
    """The second byte of some of these characters is a bracket or a backslash."""
    replay = opened(
        "a.sgf", f"(;PB[{name}]CA[{charset}]PW[x];B[hh]C[{name}];W[ii];B[jj])", encoding
    )
    assert (replay.players, names(replay)) == ([name, "x"], "h8 i9 j10")


@pytest.mark.parametrize("first", ["CA[UTF-8]", "", r"C[CA[big5\]]CA[utf8]"])
def test_only_the_first_games_encoding_counts(first):
    Path("a.sgf").write_bytes(f"(;{first}PB[黑];B[hh])(;CA[Shift_JIS]PB[x])".encode())
    assert read_replay("a.sgf").players == ["黑", ""]
    Path("a.sgf").write_bytes(
        "(;CA[UTF-8]PB[黑];B[hh])".encode() + "(;CA[sjis]PB[能])".encode("sjis")
    )
    assert read_replay("a.sgf").players == ["黑", ""]


@pytest.mark.parametrize(
    ("root", "encoding", "message"),
    [
        ("CA[UTF-8]C[Žofie]", "cp1252", "is not written in that encoding"),
        ("CA[gb2312]C[黑]", "utf-8", "is not written in that encoding"),
        ("CA[klingon]", "ascii", "'klingon', which is unknown"),
        ("C[ソ]", "cp932", "has no CA"),
    ],
)
def test_an_sgf_is_never_read_in_another_encoding(root, encoding, message):
    with pytest.raises(UsageError, match=message):
        opened("a.sgf", f"(;{root};B[hh];W[ii])", encoding)


def test_a_file_from_a_go_editor_opens_where_it_can_only_be_gomoku():
    assert opened("a.sgf", f"(;GM[1]{FIVE})").game.width == 19
    assert opened("a.sgf", "(;GM[1]SZ[19]RU[Renju];B[pd])").game.rule == "renju"
    Path("a.sgf").write_text("(;GM[1]SZ[19];B[pd])")
    assert read_record("a.sgf", record_format("a.sgf"), rule="freestyle").actions == [3 * 19 + 15]


def test_a_draw_is_written_as_one_and_opens():
    check_replay(replay := read_replay(path := FIXTURES / "gomoku-record-draw.sgf"))
    assert replay.result == ("board_full", 0)
    assert "RE[0]" in replay.to_text("sgf") == path.read_text("utf-8")


@pytest.mark.parametrize(
    ("nodes", "start", "player", "moves"),
    [
        ("AB[aa:ba]AW[cc]", {"a1": "X", "b1": "X", "c3": "O"}, 1, ""),
        ("AB[aa]PL[B]", {"a1": "X"}, 0, ""),
        ("AB[aa];B[bb];W[cc]", {"a1": "X"}, 0, "b2 c3"),
        (";B[aa];W[tt];B[bb];W[cc]", {"a1": "X"}, 0, "b2 c3"),
        (";B[aa];W[bb];AE[aa]AW[cc];B[aa]", {"b2": "O", "c3": "O"}, 0, "a1"),
        (";W[aa]", {}, 1, "a1"),
    ],
)
def test_set_up_stones_and_broken_turns_become_the_start(nodes, start, player, moves):
    replay = opened("a.sgf", f"(;GM[4]{nodes})")
    assert (stones(replay), names(replay)) == ((start, player), moves)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.psq", "", "must begin like 'Piskvorky"),
        ("a.psq", "Piskvorky 40x40, 0:0, 0", "width must be a whole number from 3 to 26"),
        ("a.psq", HEADER + "0,3,0", "column 0, row 3 is off the 15x15 board"),
        ("a.psq", HEADER + "3,3,0\n3,3,0", "move 2, c3, is taken"),
        ("a.psq", HEADER + "3,3,0\n4;4;0\n5,5,0", "move 2, '4;4;0', is not x,y,time"),
        ("a.psq", HEADER + OVERLINE + "9,1\n-1\n1,Freestyle", "over after 11 of its moves"),
        ("a.psq", HEADER + OVERLINE + "9,1\n-1\n1,Renju", "move 11, d1, is forbidden"),
        ("a.psq", HEADER + "-1\n1,Caro", "caro"),
        ("a.sgf", "{}", "it has no"),
        ("a.sgf", "(;B[hh]", "cut short"),
        ("a.sgf", "(;B[hh]\n;C[open", "line 2 cannot be read"),
        ("a.sgf", "(;B[h8])", "'h8' is no point"),
        ("a.sgf", "(;SZ[9];B[jj])", "off the 9x9 board"),
        ("a.sgf", "(;SZ[big])", "is no size"),
        ("a.sgf", "(;GM[1]SZ[19]KM[6.5];B[pd])", "no game of Gomoku"),
        ("a.sgf", "(;GM[1]SZ[19];B[pd];W[dp];B[pp];W[dd])", "may be a game of Go"),
        ("a.sgf", "(;GM[1];B[aa];W[ab];B[aa])", "may be a game of Go"),
        ("a.sgf", "(;SZ[9]RU[Japanese];B[ee])", "may be a game of Go"),
        (
            "a.sgf",
            f"(;RE[W+]{FIVE})",
            "records a win for White, but its moves give a win for Black",
        ),
        ("a.sgf", f"(;RE[0]{FIVE})", "records a draw, but"),
        ("a.psq", HEADER + OVERLINE + "-1\n2,Freestyle", "records a win for White"),
        pytest.param("a.psq", HEADER + "1,1" + ",  " * 5000 + "x", "is not x,y,time", id="long"),
        pytest.param("a.sgf", "(;AB" + "[aa:zz]" * 200 + ")", "more than 100,000", id="huge"),
    ],
)
def test_a_bad_record_is_refused_with_its_cause(name, text, message):
    with pytest.raises(UsageError, match=f"bad record {name}: .*{message}"):
        opened(name, text)


@pytest.mark.parametrize("kind", ["psq", "sgf"])
def test_saved_games_open_as_they_were_played(kind):
    options = {"env": {"size": 7, "rule": "exact", "seat": "random"}, "replays": "games"}
    usual = gridplay.evaluate("gomoku", "random", 4, **options).replays
    records = gridplay.evaluate("gomoku", "random", 4, **options, replay_format=kind).replays
    assert records == [str(Path("games", f"gomoku-000{n}.{kind}")) for n in range(5, 9)]
    assert [replace(read_replay(path), seed=0) for path in usual] == list(map(read_replay, records))


def test_what_a_format_cannot_hold_is_refused_before_play_or_kept_otherwise():
    with pytest.raises(UsageError, match="only gomoku with connect=5"):
        gridplay.evaluate("gomoku", "random", env={"connect": 4}, replays="a", replay_format="sgf")
    assert not Path("a").exists()
    replay = read_replay(FIXTURES / "gomoku-record-1.sgf")
    assert read_replay(ReplayFolder("a", replay.game, "psq").save(replay)) == replay


def test_the_commands_take_a_record_its_rule_and_moves_as_players_write_them(capsys):
    def analyzed(*words):
        assert main(["analyze", *words, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    Path("a.psq").write_text(HEADER + OVERLINE)
    assert analyzed("a.psq", "expert:nodes=99")["action_name"] == "d1"
    assert analyzed("a.psq", "expert:nodes=99", "--env", "rule=renju")["action_name"] != "d1"
    spellings = ["k10,j10,i9,j9,m7", "k10j10i9j9m7", "K10 J10  i9, j9 m7", "145 144 128 129 102"]
    found = [analyzed("gomoku", "random", "--moves", moves)["position"] for moves in spellings]
    assert found == [found[0]] * 4
    assert found[0].count("X") == 3
