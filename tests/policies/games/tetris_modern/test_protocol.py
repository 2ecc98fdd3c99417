"""The Tetris Bot Protocol, from both ends."""

import json
import shlex
import sys
from pathlib import Path

import pytest

import gridplay
from gridplay.envs.games.tetris_modern.game import TetrisModern
from gridplay.envs.games.tetris_modern.moves import action_for
from gridplay.policies.games.tetris_modern import protocol
from gridplay.policies.games.tetris_modern.bot import Session
from gridplay.policies.specs import prepared_policy
from wells import board, offered

EMPTY = [[None] * 10] * 40
FAULTY = """
import json, sys, time
print(json.dumps({"type": "info"}), flush=True)
for line in sys.stdin:
    kind = json.loads(line)["type"]
    if kind == "rules":
        print("loading...", json.dumps({"type": "ready"}), sep="\\n", flush=True)
    if kind == "suggest":
        exec(sys.argv[1])
        sys.stdout.flush()
"""


def place(piece, orientation, x, y, spin="none"):
    return {"location": {"type": piece, "orientation": orientation, "x": x, "y": y}, "spin": spin}


def talk(*messages, policy="expert:nodes=2000"):
    session = Session(prepared_policy(policy, TetrisModern()))
    lines = [each if isinstance(each, str) else json.dumps(each) for each in messages]
    return [json.loads(line) for line in session.answers(lines)]


@pytest.mark.parametrize(
    ("piece", "orientation", "x", "y", "cells"),
    [  # the centres, as the protocol's text describes them
        ("O", "north", 0, 0, {(0, 0), (1, 0), (0, 1), (1, 1)}),
        ("O", "south", 1, 1, {(0, 0), (1, 0), (0, 1), (1, 1)}),
        ("I", "east", 9, 2, {(9, 0), (9, 1), (9, 2), (9, 3)}),
        ("I", "west", 9, 1, {(9, 0), (9, 1), (9, 2), (9, 3)}),
        ("I", "south", 2, 0, {(0, 0), (1, 0), (2, 0), (3, 0)}),
        ("T", "east", 0, 1, {(0, 0), (0, 1), (0, 2), (1, 1)}),
    ],
)
def test_a_location_names_these_cells(piece, orientation, x, y, cells):
    state = TetrisModern(preview=0).from_text(f"piece: {piece}\n{board()}")
    action = action_for(state.record, *protocol.read_move(place(piece, orientation, x, y)))
    assert offered(state)[action][1] == cells


def test_the_bot_follows_a_game_through_play_and_new_piece():
    rows = [
        [None if c == "." else "G" for c in row]
        for row in ("##.#######", "#...######", "#.........")
    ]
    start = {"type": "start", "hold": None, "queue": ["Z", "O"], "board": rows + EMPTY[3:]}
    info, ready, suggestion, after_stop = talk(
        {"type": "rules"},
        "not json",
        {"type": "unheard_of"},
        start | {"combo": 0, "back_to_back": False},
        {"type": "play", "move": place("O", "north", 3, 2)},  # by the hold; it makes the overhang
        {"type": "new_piece", "piece": "T"},
        {"type": "new_piece", "piece": "S"},
        {"type": "suggest"},
        {"type": "stop"},
        {"type": "suggest"},
        {"type": "quit"},
        {"type": "rules"},
    )
    assert (info["type"], ready["type"], after_stop["moves"]) == ("info", "ready", [])
    assert suggestion["moves"] == [place("T", "south", 2, 1, "full")]


@pytest.mark.parametrize("fault", [{"board": []}, {"queue": ["X"]}, {"combo": -1}, {"hold": 3}])
def test_a_bad_start_is_named_and_gets_no_move(fault, capsys):
    start = {"type": "start", "hold": None, "queue": ["T"], "board": EMPTY}
    assert talk(start | fault, {"type": "suggest"}, policy="random")[-1]["moves"] == []
    assert "bad start" in capsys.readouterr().err


def test_our_bot_as_an_engine_plays_what_its_policy_plays():
    bot = [sys.executable, "-m", "gridplay.policies.games.tetris_modern.bot", "expert:nodes=400"]
    env = {"preview": 5, "pieces": 12}
    entrants = [f"engine:{shlex.join(bot)}", "expert:nodes=400"]
    result = gridplay.arena("tetris_versus", entrants, 2, env=env, seconds=0.05, workers=0)
    assert result.games[0].actions[:12] == result.games[1].actions[:12]
    assert [(game.end, game.reason) for game in result.games] == [("piece_limit", "")] * 2


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("time.sleep(60)", "gave no answer within"),
        ("sys.exit(3)", "exit status 3"),
        ("print('oops'); sys.exit()", "it last said 'oops'"),
        ("print(json.dumps({'type': 'suggestion', 'moves': []}))", "suggested no move"),
        ("print(json.dumps({'type': 'suggestion', 'moves': [7]}))", "none of its moves"),
        (
            f"print(json.dumps({{'type': 'suggestion', 'moves': [{place('T', 'north', 4, 9)}]}}))",
            "none of its",
        ),
    ],
)
def test_a_faulty_bot_forfeits_with_the_reason(fault, reason, monkeypatch):
    monkeypatch.setattr("gridplay.policies.programs.GRACE_SECONDS", 0.5)
    monkeypatch.setattr("gridplay.policies.programs.END_SECONDS", 0.2)
    Path("bot.py").write_text(FAULTY)
    entrants = [f"engine:bot.py {shlex.quote(fault)}", "random"]
    result = gridplay.arena("tetris_versus", entrants, 2, seconds=0.01, workers=0)
    assert result.pairs[0].losses == 2
    assert reason in result.games[0].reason
